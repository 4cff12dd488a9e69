"""Cells as they stand in a file, and the check that writing changed none of them."""

import datetime
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import pandas as pd
from pandas.api.types import is_scalar

from ..messages import brief

Row = Sequence[Any]


def as_text(values: pd.Series) -> pd.Series:
    return (values.map(str, na_action="ignore") if values.dtype == object else values).astype("string")


def cells_at(rows: Sequence[Row], lines: Iterable[int], positions: Mapping[Hashable, int]) -> pd.DataFrame:
    """Some of the `rows`, and in them the cells at each column's position. A cell that is not there is empty."""
    chosen = {n: rows[n] if n < len(rows) else () for n in lines}
    cells = {name: [row[j] if j < len(row) else "" for row in chosen.values()] for name, j in positions.items()}
    return pd.DataFrame(cells, list(chosen), dtype=object)


def check_unchanged(given: pd.DataFrame, found: pd.DataFrame) -> None:
    """Name the first of the `given` cells that is `found` otherwise in the written file. Rows are numbered from 0."""
    for (name, cells), (_, others) in zip(given.items(), found.items(), strict=True):
        observed = cells.notna().to_numpy()
        for n, cell, other in zip(cells.index[observed], cells[observed], others[observed], strict=True):
            if is_scalar(cell) and not is_same(cell, other):
                cause = f"In row {n + 1} of column {brief(name)}, {brief(cell)} would be read back as {brief(other)}"
                raise ValueError(f"{cause}, so nothing was written. Choose another format.")


def check_table(given: pd.DataFrame, rows: Sequence[Row], header: bool) -> None:
    """`check_unchanged`, for a file whose `rows` are the table alone."""
    lines = given.index + header * given.columns.nlevels
    check_unchanged(given.set_axis(lines), cells_at(rows, lines, dict(enumerate(range(given.shape[1])))))


def is_same(cell: Any, other: Any) -> bool:
    if isinstance(cell, datetime.timedelta) and isinstance(other, datetime.time):  # a sheet has one type for both
        other = pd.Timedelta(str(other))
    return other is not pd.NA and (cell == other or str(cell).strip() == str(other))
