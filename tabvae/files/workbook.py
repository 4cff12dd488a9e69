"""Excel and OpenDocument workbooks, whose cells have types of their own."""

import warnings
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import Any
from zipfile import ZipFile, is_zipfile

import pandas as pd
from pandas.api.types import infer_dtype

from ..messages import Message, Options
from .layout import TOP_ROWS, Row, find_sheet

SHEET_DIGITS = 15
"""A spreadsheet rounds a number that has more digits."""
MOST_ROWS, MOST_CHARACTERS = 1_048_576, 32_767


def as_rows(cells: pd.DataFrame) -> list[Row]:
    return [[str(cell).strip() for cell in row] for row in cells.to_numpy().tolist()]


class Workbook:
    """One sheet of a workbook. `options` are those of `pd.read_excel`. An error value reads as an empty cell."""

    def __init__(self, path: Path, content: bytes, options: dict[str, Any]) -> None:
        self.path, self.content = path, content
        self.engine, chosen = options.pop("engine", None) or "calamine", options.pop("sheet_name", None)
        sheets = {name: as_rows(sheet) for name, sheet in self.read(None, header=None, nrows=TOP_ROWS).items()}
        self.sheet = find_sheet(sheets, path.name) if chosen is None else dict(enumerate(sheets)).get(chosen, chosen)
        if self.sheet not in sheets:
            advice = Options(sheet_name=...), f" one of {list(sheets)}."
            raise ValueError(Message(f"{path.name} has no sheet {chosen!r}; pass ", *advice))

    def read(self, sheet: str | None, **options: Any) -> Any:
        options = {"engine": self.engine, "dtype": object, "na_filter": False} | options
        try:
            return pd.read_excel(BytesIO(self.content), sheet, **options)
        except (ImportError, TypeError):
            raise
        except Exception as error:  # each format's library has errors of its own
            raise ValueError(f"{self.path.name} cannot be read as a workbook ({error}).") from error

    def cells(self, options: dict[str, Any]) -> pd.DataFrame:
        cells = self.read(self.sheet, **options)
        return cells.where(cells.notna(), "")

    def rows(self, limit: int | None = None) -> Iterator[Row]:
        yield from as_rows(self.cells({"header": None, "nrows": limit}))

    def copies_to(self, suffix: str) -> bool:
        own = self.path.suffix.lower()
        return is_zipfile(BytesIO(self.content)) and (own == suffix or (own, suffix) == (".xlsm", ".xlsx"))

    def copy(self, path: Path, fills: dict[int, pd.Series], observed: dict[int, list[int]]) -> None:
        """Write the workbook with each column's `fills`. Only that sheet's XML is edited, so all else survives."""
        from .sheets import OpenDocumentSheet, OpenXMLSheet

        with ZipFile(BytesIO(self.content)) as source, ZipFile(path, "w") as copy:
            parts = {name: source.read(name) for name in source.namelist()}
            sheet = (OpenDocumentSheet if "content.xml" in parts else OpenXMLSheet)(parts, self.sheet)
            lines = {n for column in observed.values() for n in column}
            if merged := [name for name, rows in sheet.merged() if lines & {rows[0], rows[-1]}]:
                cause = f"The cells {merged[0]} of {self.path.name} are merged, and look like gaps"
                raise ValueError(f"{cause}; unmerge them.")
            kept = [
                sheet.put(n, j, value, like=next(iter(observed[j]), n))
                for j, cells in fills.items()
                for n, value in cells.items()
            ]
            if any(kept):
                message = f"{sum(kept)} filled cell(s) hold a formula, which is kept and will replace the fill."
                warnings.warn(message, stacklevel=2)
            for name, content in sheet.saved(path.suffix.lower()).items():
                copy.writestr(source.getinfo(name), content)


def check_rows(rows: int, path: Path) -> None:
    if path.suffix.lower() in (".xlsx", ".ods") and rows >= MOST_ROWS:
        raise ValueError(
            f"{path.name} would have {rows:,} rows, and a sheet holds {MOST_ROWS:,}; write CSV or Parquet."
        )


def write_sheet(frame: pd.DataFrame, path: Path, header: bool, formats: dict[Any, str]) -> None:
    """`formats` holds the number formats of some columns, which an .xlsx file keeps."""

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
