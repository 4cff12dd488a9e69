"""Figures measured by others, and the recorded runs that compare with them."""

import pandas as pd

from ..harness.records import book_folder, read_records
from .protocol import paper_seed

ON_VISIBLE_CELLS = ["boston", "concrete", "iris", "wine", "yacht"]
"""The tables on which the authors' code scores P-PVAE's visible cells only."""


def published(name: str) -> pd.DataFrame:
    """Lewis et al.'s "table-1" or "table-2", or "their-code": five cells of Table 1 from a run of their code."""
    return pd.read_csv(book_folder() / "reference" / f"{name}.csv")


def paper_fits(elbo: str = "all") -> pd.DataFrame:
    """The authors' networks on the paper's split, trained as the search chose. Only P-PVAE has another `elbo`."""
    return read_records("paper-imputation").query("elbo == @elbo")


def on_paper_split(record: str) -> pd.DataFrame:
    rows = read_records(record)
    return rows[rows.seed == rows.dataset.map(paper_seed)]


def on_five_splits(record: str) -> pd.DataFrame:
    return read_records(record).query("seed < 5")
