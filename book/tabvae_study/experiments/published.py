"""Figures measured by others, and the recorded runs that compare with them."""

import pandas as pd

from ..harness.records import book_folder, read_records, recorded_keys
from .catalogue import RECORDS
from .protocol import FRESH_SEEDS, paper_seed


def published(name: str) -> pd.DataFrame:
    """Lewis et al.'s "table-1" or "table-2", or "peers": other imputers' scores, which no chapter uses."""
    return pd.read_csv(book_folder() / "reference" / f"{name}.csv")


def whole_seeds(record: str) -> list[int]:
    """The fresh splits on which a record of the authors' networks has all its runs."""
    wanted = RECORDS[record][1]
    made = recorded_keys(record, wanted[0])
    return [seed for seed in FRESH_SEEDS if all(key in made for key in wanted if key["seed"] == seed)]


def provisional() -> bool:
    """The rule for a verdict was fixed after seeds 0 to 4 had been scored, so only fresh splits can confirm one."""
    return any(whole_seeds(f"authors-{part}") != list(FRESH_SEEDS) for part in ("imputation", "acquisition", "elbo"))


def on_paper_split(record: str) -> pd.DataFrame:
    rows = read_records(record)
    return rows[rows.seed == rows.dataset.map(paper_seed)]


def on_whole_splits(record: str) -> pd.DataFrame:
    """The authors' networks on each split that they have finished. The paper's is numbered 0, for Boston too."""
    rows = read_records(record)
    return pd.concat([on_paper_split(record).assign(seed=0), rows[rows.seed.isin(whole_seeds(record))]])


def over_splits(record: str) -> pd.DataFrame:
    """A record in which to compare splits: that of the short fits, for as long as the verdicts are provisional."""
    return read_records(f"approximate/{record}" if record.startswith("authors-") and provisional() else record)


def on_five_splits(record: str) -> pd.DataFrame:
    """Seeds 0 to 4; or for the authors' networks 5 to 9, once the records have them all."""
    rows = over_splits(record)
    return rows[rows.seed.isin(FRESH_SEEDS if record.startswith("authors-") and not provisional() else range(5))]
