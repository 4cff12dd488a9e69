"""Figures measured by others, and the recorded runs that compare with them."""

from collections.abc import Sequence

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


def keep_paper_split(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows.seed == rows.dataset.map(paper_seed)]


def on_paper_split(record: str) -> pd.DataFrame:
    return keep_paper_split(read_records(record))


def on_whole_splits(record: str) -> pd.DataFrame:
    """The authors' networks on each split that they have finished. The paper's is numbered 0, for Boston too."""
    rows = read_records(record)
    return pd.concat([keep_paper_split(rows).assign(seed=0), rows[rows.seed.isin(whole_seeds(record))]])


def compared(record: str) -> tuple[str, Sequence[int]]:
    """The record and the five seeds on which to compare splits. Short fits stand in while verdicts are provisional."""
    if not record.startswith("authors-"):
        return record, range(5)
    return (f"approximate/{record}", range(5)) if provisional() else (record, FRESH_SEEDS)


def over_splits(record: str) -> pd.DataFrame:
    """All the rows of the record that is `compared`, with the paper's split."""
    return read_records(compared(record)[0])


def on_five_splits(record: str) -> pd.DataFrame:
    name, seeds = compared(record)
    rows = read_records(name)
    return rows[rows.seed.isin(seeds)]
