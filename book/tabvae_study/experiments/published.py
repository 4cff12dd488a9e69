"""Figures measured by others, and the recorded runs that compare with them."""

import pandas as pd

from ..harness.records import book_folder, read_records, recorded_keys
from .catalogue import RECORDS
from .protocol import FRESH_SEEDS, paper_seed


def published(name: str) -> pd.DataFrame:
    """Lewis et al.'s "table-1" or "table-2", or "peers": other imputers' scores, which no chapter uses."""
    return pd.read_csv(book_folder() / "reference" / f"{name}.csv")


def is_whole(record: str, fresh: bool) -> bool:
    """Whether a record of the authors' networks has all its runs on the fresh splits, or else all on the paper's."""
    wanted = [key for key in RECORDS[record][1] if (key["seed"] in FRESH_SEEDS) == fresh]
    made = recorded_keys(record, wanted[0])
    return all(key in made for key in wanted)


def provisional() -> bool:
    """The rule for a verdict was fixed after seeds 0 to 4 had been scored, so only fresh splits can confirm one."""
    return not all(is_whole(f"authors-{part}", fresh=True) for part in ("imputation", "acquisition", "elbo"))


def on_paper_split(record: str) -> pd.DataFrame:
    """Short fits stand in for the authors' networks until those have the whole split, so no table mixes the two."""
    short = record.startswith("authors-") and not is_whole(record, fresh=False)
    rows = read_records(f"approximate/{record}" if short else record)
    return rows[rows.seed == rows.dataset.map(paper_seed)]


def over_splits(record: str) -> pd.DataFrame:
    """A record in which to compare splits: that of the short fits, for as long as the verdicts are provisional."""
    return read_records(f"approximate/{record}" if record.startswith("authors-") and provisional() else record)


def on_five_splits(record: str) -> pd.DataFrame:
    """Seeds 0 to 4; or for the authors' networks 5 to 9, once the records have them all."""
    rows = over_splits(record)
    return rows[rows.seed.isin(FRESH_SEEDS if record.startswith("authors-") and not provisional() else range(5))]
