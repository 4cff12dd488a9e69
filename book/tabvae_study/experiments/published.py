"""Figures measured by others, and the recorded runs that compare with them."""

import pandas as pd

from ..harness.records import book_folder, read_records
from .protocol import FRESH_SEEDS, paper_seed


def published(name: str) -> pd.DataFrame:
    """Lewis et al.'s "table-1" or "table-2", or "peers": other imputers' scores, which no chapter uses."""
    return pd.read_csv(book_folder() / "reference" / f"{name}.csv")


def on_paper_split(record: str) -> pd.DataFrame:
    rows = read_records(record)
    return rows[rows.seed == rows.dataset.map(paper_seed)]


def has_fresh_splits(record: str) -> bool:
    """Whether each of a record's tables and models has been run on all the fresh splits."""
    seeds = read_records(record).groupby(["dataset", "model"]).seed
    return record.startswith("authors-") and bool(seeds.agg(set(FRESH_SEEDS).issubset).all())


def on_five_splits(record: str) -> pd.DataFrame:
    """Seeds 0 to 4; or for the authors' networks 5 to 9, once the record has them all."""
    rows = read_records(record)
    return rows[rows.seed.isin(FRESH_SEEDS if has_fresh_splits(record) else range(5))]
