"""Writing a table alone, in the format that a file's suffix names, and checking that no cell has changed."""

import datetime
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import pandas as pd
from pandas.api.types import is_scalar

from ..messages import brief
from ..storage import PathLike, atomic
from .text import AS_WRITTEN

TEXT = (".csv", ".tsv", ".txt")
WRITABLE = (*TEXT, ".xlsx", ".ods", ".parquet")
MOST_ROWS = 1_048_576

Fills = dict[Hashable, pd.Series]
"""Each column's new values, indexed by their rows."""


def write_table(frame: pd.DataFrame, path: PathLike) -> None:
    """Write a CSV, TSV, Parquet, Excel or OpenDocument file, atomically. A named index is written too.

    In a workbook, text never becomes a formula. What a sheet cannot hold becomes text: a number of over 15 digits, a
    date before 1900, a time with a zone. The file is read back, and is not kept if any cell differs.
    """
    write_frame(frame, Path(path), {})


def write_frame(frame: pd.DataFrame, path: Path, formats: dict[Any, Any], header: bool = True, gap: str = "") -> None:
    """`formats` holds the number formats of some columns, which an .xlsx file keeps."""
    if (suffix := path.suffix.lower()) not in WRITABLE:
        raise ValueError(f"Cannot write {path.name}: the name must end in one of {', '.join(WRITABLE)}.")
    check_rows(len(frame), path)
    given, above = with_index(frame), header * frame.columns.nlevels
    with atomic(path) as temporary:
        if suffix in TEXT:
            given, sep = given.apply(as_text), "\t" if suffix == ".tsv" else ","
            given.to_csv(temporary, sep=sep, na_rep=gap, header=header, index=False)
            found = pd.read_csv(temporary, sep=sep, names=range(given.shape[1] or 1), **AS_WRITTEN)
        elif suffix == ".parquet":
            from .parquet import Parquet

            frame.to_parquet(temporary)
            found, above = Parquet(path, temporary.read_bytes(), {}).values, 0
        else:
            from .workbook import Workbook, storable, write_sheet

            given = pd.concat([storable(values) for _, values in given.items()], axis=1)
            write_sheet(given, temporary, header, formats)
            found = Workbook(temporary, temporary.read_bytes(), {}).cells(range(above + len(given)), given.shape[1])
        for j, (name, cells) in enumerate(given.set_axis(given.index + above).items()):
            check_unchanged(name, cells, found.iloc[:, j])


def as_text(values: pd.Series) -> pd.Series:
    return (values.map(str, na_action="ignore") if values.dtype == object else values).astype("string")


def with_index(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with the named levels of its index as its first columns, and its rows numbered."""
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return (frame.reset_index(named) if named else frame).reset_index(drop=True)


def check_rows(rows: int, path: Path) -> None:
    if path.suffix.lower() in (".xlsx", ".ods") and rows >= MOST_ROWS:
        cause = f"{path.name} would have {rows:,} rows, and a sheet holds {MOST_ROWS:,}"
        raise ValueError(f"{cause}; write CSV or Parquet.")


def check_unchanged(name: Hashable, given: pd.Series, found: pd.Series) -> None:
    """Name the first of a column's `given` cells that is `found` otherwise. Both are indexed by their rows, from 0."""
    given = given.dropna()
    for n, cell, other in zip(given.index, given.tolist(), found.reindex(given.index).tolist(), strict=True):
        if isinstance(cell, datetime.timedelta) and isinstance(other, datetime.time):  # a sheet has one type for both
            other = pd.Timedelta(str(other))
        if is_scalar(cell) and (other is pd.NA or cell != other and str(cell).strip() != str(other)):
            cause = f"In row {n + 1} of column {brief(name)}, {brief(cell)} would be read back as {brief(other)}"
            raise ValueError(f"{cause}, so nothing was written. Choose another format.")
