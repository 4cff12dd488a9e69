"""Writing a table alone, in the format that a file's suffix names."""

from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from ..storage import PathLike, atomic
from .cells import as_text, check_unchanged, with_index
from .text import AS_WRITTEN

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
    given, above = with_index(frame), header * frame.columns.nlevels
    with atomic(path) as temporary:
        if suffix in TEXT:
            given, sep = given.apply(as_text), "\t" if suffix == ".tsv" else ","
            write = partial(given.to_csv, sep=sep, na_rep=gap, header=header, index=False)
            has_returns = "\r" in write(lineterminator="\n")  # Python quotes only those that its line ends have too
            write(temporary, lineterminator="\r\n" if has_returns else None)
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


def check_rows(rows: int, path: Path) -> None:
    if path.suffix.lower() in (".xlsx", ".ods") and rows >= MOST_ROWS:
        cause = f"{path.name} would have {rows:,} rows, and a sheet holds {MOST_ROWS:,}"
        raise ValueError(f"{cause}; write CSV or Parquet.")
