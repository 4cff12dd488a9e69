"""Figures measured by others, to set beside ours."""

import pandas as pd

from .protocol import paper_seed
from .records import book_folder, read_records


def published(name: str) -> pd.DataFrame:
    """ "table-1" or "table-2" of Lewis et al., or "peers", the scores that row attention set out to beat."""
    return pd.read_csv(book_folder() / "reference" / f"{name}.csv")


def on_paper_split(record: str) -> pd.DataFrame:
    rows = read_records(record)
    return rows[rows.seed == rows.dataset.map(paper_seed)]
