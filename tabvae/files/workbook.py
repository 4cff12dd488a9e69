"""Excel and OpenDocument workbooks, whose cells have types of their own."""

import datetime
import math
import warnings
from io import BytesIO
from pathlib import Path
from typing import Any

import pandas as pd
from openpyxl.utils import column_index_from_string, get_column_letter
from python_calamine import CalamineWorkbook, SheetTypeEnum

from ..messages import Message, Options
from .archive import Archive
from .layout import TOP_ROWS, find_sheet
from .sheets import OpenDocumentSheet, OpenXMLSheet

MOST_CELLS = 20_000_000
"""calamine holds every cell up to a sheet's last row and column, whether it is written or not."""


def typed(cell: Any) -> Any:
    """calamine gives every number as a float, and a time at midnight as a date."""
    if type(cell) is str:
        return cell.strip()
    if type(cell) is datetime.date:
        return datetime.datetime(cell.year, cell.month, cell.day)
    return int(cell) if type(cell) is float and cell.is_integer() and abs(cell) < 2**53 else cell


class Workbook:
    """The `rows` of one sheet. `options` are those of `pd.read_excel`. An error value reads as an empty cell."""

    def __init__(self, path: Path, content: bytes, options: dict[str, Any]) -> None:
        self.path, chosen = path, options.get("sheet_name")
        if isinstance(letters := options.get("usecols"), str):  # such as "A,C:E"
            ends = [[column_index_from_string(end.strip()) for end in span.split(":")] for span in letters.split(",")]
            options["usecols"] = [j for span in ends for j in range(span[0] - 1, span[-1])]
        try:
            book = self.opened(content)
            every = [sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
            names = [name for k, name in enumerate(every) if chosen in (None, k, name)]
            sheets = {name: book.get_sheet_by_name(name, load_merged_cells=not self.is_ods) for name in names}
        except Exception as error:  # each library has errors of its own
            raise ValueError(f"{path.name} cannot be read as a workbook ({error}).") from error
        if not sheets:
            advice = Options(sheet_name=...), f" one of {every}."
            raise ValueError(Message(f"{path.name} has no sheet {chosen!r}; pass ", *advice))
        tops = {name: sheet.to_python(skip_empty_area=False, nrows=TOP_ROWS) for name, sheet in sheets.items()}
        self.name = find_sheet(tops, path.name) if len(sheets) > 1 else names[0]
        self.settled = {"sheet_name": self.name}
        rows = sheets[self.name].to_python(skip_empty_area=False)
        self.rows = [["" if cell == "" else typed(cell) for cell in row] for row in rows]
        if self.archive and (self.is_ods or any(datetime.time in map(type, row) for row in rows)):
            (xml := self.kind(self.archive, self.name)).correct(self.rows)
        self.merged = list(xml.merged()) if self.is_ods else sheets[self.name].merged_cell_ranges

    def opened(self, content: bytes) -> CalamineWorkbook:
        """The workbook, once it is known to fit in memory. An .xls file is no archive, and is always small enough."""
        self.archive = Archive(content) if content.startswith(b"PK") else None
        self.is_ods = self.archive is not None and "content.xml" in self.archive.namelist()
        self.kind: Any = OpenDocumentSheet if self.is_ods else OpenXMLSheet
        corners = list(self.kind.corners(self.archive)) if self.archive else []
        if sum(map(math.prod, corners)) > MOST_CELLS:
            height, width = max(corners, key=math.prod)
            cause = f"a sheet spans {height:,} rows and {width:,} columns, and the limit is {MOST_CELLS:,} cells in all"
            raise ValueError(f"{cause}; clear any stray cell far from the table")
        return CalamineWorkbook.from_filelike(BytesIO(content))

    def first_rows(self) -> list[list[Any]]:
        return self.rows[:TOP_ROWS]

    def check_unmerged(self, rows: pd.Index) -> None:
        for area in self.merged:
            if any(n in rows for n, _ in area):
                cells = ":".join(f"{get_column_letter(j + 1)}{n + 1}" for n, j in area)
                raise ValueError(f"The cells {cells} of {self.path.name} are merged, and look like gaps; unmerge them.")

    def copies_to(self, suffix: str) -> bool:
        own = self.path.suffix.lower()
        return self.archive is not None and (own == suffix or (own, suffix) == (".xlsm", ".xlsx"))

    def copy(self, path: Path, fills: dict[int, pd.Series], observed: dict[int, list[int]]) -> None:
        """Write the workbook with each column's `fills`. Only that sheet's XML is edited, so all else survives."""
        assert self.archive is not None
        sheet, formulas = self.kind(self.archive, self.name), 0
        for j, cells in fills.items():
            formulas += sum(sheet.put(n, j, value, like=next(iter(observed[j]), n)) for n, value in cells.items())
        if formulas:
            message = f"{formulas} filled cell(s) hold a formula, which is kept and will replace the fill."
            warnings.warn(message, stacklevel=2)
        self.archive.copy(path, sheet.changes(path.suffix.lower()))
