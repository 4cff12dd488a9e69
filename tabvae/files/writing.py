"""Writing a table alone, in the format that a file's suffix names."""

from pathlib import Path
from typing import Any

import pandas as pd

from ..storage import PathLike, atomic
from .cells import check_unchanged
from .text import write_text

TEXT = (".csv", ".tsv", ".txt")
WRITABLE = (*TEXT, ".xlsx", ".ods", ".parquet")
MOST_ROWS = 1_048_576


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
    with atomic(path) as temporary:
        if suffix in TEXT:
            write_text(with_index(frame), temporary, header, gap)
        elif suffix == ".parquet":
            from .parquet import Parquet

            frame.to_parquet(temporary)
            check_unchanged(with_index(frame), with_index(Parquet(path, temporary.read_bytes(), {}).table))
        else:
            from .new_workbook import write_sheet

            write_sheet(with_index(frame), temporary, header, formats)


def with_index(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with the named levels of its index as its first columns, and its rows numbered."""
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return (frame.reset_index(named) if named else frame).reset_index(drop=True)


def check_rows(rows: int, path: Path) -> None:
    if path.suffix.lower() in (".xlsx", ".ods") and rows >= MOST_ROWS:
        cause = f"{path.name} would have {rows:,} rows, and a sheet holds {MOST_ROWS:,}"
        raise ValueError(f"{cause}; write CSV or Parquet.")
