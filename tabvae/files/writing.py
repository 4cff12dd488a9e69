"""Writing a table alone, in the format that a file's suffix names."""

from pathlib import Path
from typing import Any

import pandas as pd
from pandas.api.types import infer_dtype

from ..storage import PathLike, atomic

TEXT = (".csv", ".tsv", ".txt")
WRITABLE = (*TEXT, ".xlsx", ".ods", ".parquet")
MOST_ROWS, MOST_CHARACTERS = 1_048_576, 32_767
SHEET_DIGITS = 15
"""A spreadsheet rounds a number that has more digits."""


def write_table(frame: pd.DataFrame, path: PathLike) -> None:
    """Write a CSV, TSV, Parquet, Excel or OpenDocument file, atomically. A named index is written too.

    In a workbook, text never becomes a formula; whole numbers of over 15 digits, and times with a zone, become text.
    """
    write_frame(frame, Path(path), {})


def write_frame(frame: pd.DataFrame, path: Path, formats: dict[Any, Any], header: bool = True, gap: str = "") -> None:
    """`formats` holds the number formats of some columns, which an .xlsx file keeps."""
    if (suffix := path.suffix.lower()) not in WRITABLE:
        raise ValueError(f"Cannot write {path.name}: the name must end in one of {', '.join(WRITABLE)}.")
    check_rows(len(frame), path)
    with atomic(path) as temporary:
        if suffix == ".parquet":
            frame.to_parquet(temporary)
        elif suffix in TEXT:
            sep = "\t" if suffix == ".tsv" else ","
            with_index(frame).to_csv(temporary, sep=sep, na_rep=gap, header=header, index=False)
        else:
            write_sheet(with_index(frame), temporary, header, formats)


def with_index(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with the named levels of its index as its first columns, and its rows numbered."""
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return (frame.reset_index(named) if named else frame).reset_index(drop=True)


def check_rows(rows: int, path: Path) -> None:
    if path.suffix.lower() in (".xlsx", ".ods") and rows >= MOST_ROWS:
        raise ValueError(
            f"{path.name} would have {rows:,} rows, and a sheet holds {MOST_ROWS:,}; write CSV or Parquet."
        )


def write_sheet(frame: pd.DataFrame, path: Path, header: bool, formats: dict[Any, str]) -> None:

    def storable(values: pd.Series) -> pd.Series:
        if infer_dtype(values) == "string" and values.str.len().max() > MOST_CHARACTERS:
            cause = f"Column {values.name!r} has a cell of over {MOST_CHARACTERS:,} characters, which no sheet holds"
            raise ValueError(f"{cause}; write CSV or Parquet.")
        long = infer_dtype(values) == "integer" and any(abs(int(n)) >= 10**SHEET_DIGITS for n in values.dropna())
        return values.astype("string") if long or getattr(values.dtype, "tz", None) else values

    frame = pd.concat([storable(values) for _, values in frame.items()], axis=1)
    formats = dict.fromkeys(frame.select_dtypes("timedelta"), "[h]:mm:ss") | formats
    with path.open("wb") as file:
        writer = pd.ExcelWriter(file, engine="odf" if path.suffix.lower() == ".ods" else "openpyxl")
        try:
            frame.to_excel(writer, index=False, header=header)
        except Exception as error:  # each format's library has errors of its own
            raise ValueError(f"A workbook cannot hold this table ({error!r}); write CSV or Parquet.") from error
        if writer.engine == "openpyxl":
            for name, cells in zip(frame, writer.book.active.columns, strict=False):
                for cell in cells:
                    keep_as_given(cell, formats.get(name))
        writer.close()


def keep_as_given(cell: Any, number_format: str | None) -> None:
    """Text stays text. openpyxl writes a number's first 16 digits unless it gets them as text; a float can need 17."""
    if cell.data_type in "fe":
        cell.data_type = "s"
    elif cell.data_type == "n" and cell.value is not None and not cell.is_date:
        cell.value, cell.data_type = str(cell.value), "n"
        cell.number_format = number_format or cell.number_format
