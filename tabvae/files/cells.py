"""What every format needs to write a table's cells, and to check that none of them has changed."""

import datetime
import sys
from collections.abc import Hashable

import numpy as np
import pandas as pd
from pandas.api.types import is_scalar

from ..messages import brief

Fills = dict[Hashable, pd.Series]
"""Each column's new values, indexed by their rows."""


def as_text(values: pd.Series) -> pd.Series:
    with np.printoptions(threshold=sys.maxsize, linewidth=sys.maxsize, floatmode="unique"):  # a cell may hold an array
        return (values.map(str, na_action="ignore") if values.dtype == object else values).astype("string")


def with_index(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with the named levels of its index as its first columns, and its rows numbered."""
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return (frame.reset_index(named) if named else frame).reset_index(drop=True)


def check_unchanged(name: Hashable, given: pd.Series, found: pd.Series) -> None:
    """Name the first of a column's `given` cells that is `found` otherwise. Both are indexed by their rows, from 0."""
    given = given.dropna()
    for n, cell, other in zip(given.index, given.tolist(), found.reindex(given.index).tolist(), strict=True):
        if isinstance(cell, datetime.timedelta) and isinstance(other, datetime.time):  # a sheet has one type for both
            other = pd.Timedelta(str(other))
        if is_scalar(cell) and (other is pd.NA or cell != other and str(cell).strip() != str(other)):
            cause = f"In row {n + 1} of column {brief(name)}, {brief(cell)} would be read back as {brief(other)}"
            raise ValueError(f"{cause}, so nothing was written. Choose another format.")
