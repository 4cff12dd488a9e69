"""Excel and OpenDocument workbooks, whose cells have types of their own."""

import datetime
import re
import warnings
from decimal import Decimal
from io import BytesIO
from pathlib import Path
from typing import Any

import pandas as pd
from openpyxl.utils import column_index_from_string, get_column_letter
from pandas.api.types import infer_dtype
from python_calamine import CalamineWorkbook

from ..messages import Message, Options, brief
from .archive import Archive
from .cells import as_text, check_table
from .layout import TOP_ROWS, find_sheet
from .sheets import OpenDocumentSheet, OpenXMLSheet, escaped

MOST_CELLS = 20_000_000
"""calamine holds every cell up to a sheet's last row and column, whether it is written or not."""
MOST_DIGITS, MOST_CHARACTERS = 15, 32_767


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
            self.archive = Archive(content) if content.startswith(b"PK") else None  # an .xls file is no archive
            is_open = self.archive is not None and "content.xml" in self.archive.namelist()
            self.kind: Any = OpenDocumentSheet if is_open else OpenXMLSheet
            for height, width in self.kind.corners(self.archive) if self.archive else ():
                if height * width > MOST_CELLS:
                    cause = f"a sheet reaches {get_column_letter(width)}{height}, and the limit is {MOST_CELLS:,} cells"
                    raise ValueError(f"{cause}; clear any stray cell far from the table")
            book = CalamineWorkbook.from_filelike(BytesIO(content))
            names = [name for k, name in enumerate(book.sheet_names) if chosen in (None, k, name)]
            tops = {
                name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(False, TOP_ROWS) for name in names
            }
        except Exception as error:  # each library has errors of its own
            raise ValueError(f"{path.name} cannot be read as a workbook ({error}).") from error
        if not names:
            advice = Options(sheet_name=...), f" one of {book.sheet_names}."
            raise ValueError(Message(f"{path.name} has no sheet {chosen!r}; pass ", *advice))
        self.name = find_sheet(tops, path.name) if names[1:] else names[0]
        self.settled = {"sheet_name": self.name}
        sheet = book.get_sheet_by_name(self.name, load_merged_cells=not is_open)
        rows = sheet.to_python(skip_empty_area=False)
        self.rows = [["" if cell == "" else typed(cell) for cell in row] for row in rows]
        if self.archive:
            (xml := self.kind(self.archive, self.name)).correct(self.rows)
        self.merged = list(xml.merged()) if is_open else sheet.merged_cell_ranges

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


def fits(cell: Any) -> bool:
    """Whether a sheet has a type that holds this value exactly. Its times count milliseconds from 1900, in no zone."""
    if isinstance(cell, datetime.datetime):
        return cell.tzinfo is None and cell.year >= 1900 and cell == pd.Timestamp(cell).floor("ms")
    if isinstance(cell, datetime.timedelta):
        return cell == pd.Timedelta(cell).floor("ms")
    if isinstance(cell, int | Decimal):
        return len(Decimal(cell).as_tuple().digits) <= MOST_DIGITS
    return isinstance(cell, str | float)


def storable(values: pd.Series) -> pd.Series:
    """A column as a sheet can hold it: as text, unless every cell fits."""
    cells = [typed(cell) if type(cell) is datetime.date else cell for cell in values.dropna().tolist()]
    if any(isinstance(cell, str) and len(cell) > MOST_CHARACTERS for cell in cells):
        cause = f"Column {brief(values.name)} has a cell of over {MOST_CHARACTERS:,} characters, which no sheet holds"
        raise ValueError(f"{cause}; write CSV or Parquet.")
    if not all(map(fits, cells)):
        return as_text(values)
    cells = [float(cell) if isinstance(cell, Decimal) else cell for cell in cells]
    return pd.Series(cells, values.dropna().index, object, values.name).reindex(values.index)


def write_sheet(frame: pd.DataFrame, path: Path, header: bool, formats: dict[Any, str]) -> None:
    frame = pd.concat([storable(values) for _, values in frame.items()], axis=1)
    if path.suffix.lower() == ".ods":
        spoiled = frame.map(lambda cell: isinstance(cell, datetime.timedelta) or bool(re.search("[\t\r]", str(cell))))
        frame.mask(spoiled, "?").to_excel(path, index=False, header=header, engine="odf")
        if spoiled.any(axis=None):  # odfpy writes a duration as a plain number, and mangles those characters
            again = frame.where(spoiled).set_axis(frame.index + header)
            cells = {j: values.dropna() for j, (_, values) in enumerate(again.items())}
            Workbook(path, path.read_bytes(), {}).copy(path, cells, dict.fromkeys(cells, []))
    else:
        with pd.ExcelWriter(path, engine="openpyxl") as writer:
            frame.map(escaped).rename(columns=escaped).to_excel(writer, index=False, header=header)
            for (name, values), cells in zip(frame.items(), writer.book.active.columns, strict=False):
                number_format = "[h]:mm:ss" if infer_dtype(values) == "timedelta" else formats.get(name)
                for cell in cells:
                    keep_as_given(cell, number_format)
    check_table(frame, Workbook(path, path.read_bytes(), {}).rows, header)


def keep_as_given(cell: Any, number_format: str | None) -> None:
    """Text stays text. openpyxl writes a number's first 16 digits unless it gets them as text; a float can need 17."""
    if cell.data_type in "fe":
        cell.data_type = "s"
    elif cell.data_type == "n" and cell.value is not None and not cell.is_date:
        cell.value, cell.data_type = str(cell.value), "n"
        cell.number_format = number_format or cell.number_format
