"""Excel and OpenDocument workbooks, whose cells have types of their own."""

import datetime
import warnings
from io import BytesIO
from pathlib import Path
from typing import Any
from zipfile import ZipFile, is_zipfile

import pandas as pd

from ..messages import Message, Options
from .layout import TOP_ROWS, find_sheet


def typed(cell: Any) -> Any:
    """calamine gives every number as a float, and a time at midnight as a date."""
    if type(cell) is float and cell.is_integer():
        return int(cell)
    if type(cell) is datetime.date:
        return datetime.datetime(cell.year, cell.month, cell.day)
    return cell.strip() if type(cell) is str else cell


class Workbook:
    """The `rows` of one sheet. `options` are those of `pd.read_excel`. An error value reads as an empty cell."""

    def __init__(self, path: Path, content: bytes, options: dict[str, Any]) -> None:
        from python_calamine import CalamineError, CalamineWorkbook

        self.path, self.content, chosen = path, content, options.get("sheet_name")
        try:
            book = CalamineWorkbook.from_filelike(BytesIO(content))
            sheets = {name: book.get_sheet_by_name(name) for name in book.sheet_names}
        except CalamineError as error:
            raise ValueError(f"{path.name} cannot be read as a workbook ({error}).") from error
        if chosen is None:
            tops = {name: sheet.to_python(False, TOP_ROWS) for name, sheet in sheets.items()}
            chosen = find_sheet({name: [list(map(str, row)) for row in top] for name, top in tops.items()}, path.name)
        self.sheet = dict(enumerate(sheets)).get(chosen, chosen)
        if self.sheet not in sheets:
            advice = Options(sheet_name=...), f" one of {list(sheets)}."
            raise ValueError(Message(f"{path.name} has no sheet {chosen!r}; pass ", *advice))
        self.rows = [list(map(typed, row)) for row in sheets[self.sheet].to_python(skip_empty_area=False)]

    def first_rows(self) -> list[list[Any]]:
        return self.rows[:TOP_ROWS]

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
