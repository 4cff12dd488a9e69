"""Excel and OpenDocument workbooks, whose cells have types of their own."""

import datetime
import math
import re
import warnings
from collections.abc import Sequence
from decimal import Decimal
from inspect import signature
from io import BytesIO
from pathlib import Path
from typing import Any

import pandas as pd
from openpyxl.utils import column_index_from_string, get_column_letter
from pandas.api.types import infer_dtype
from python_calamine import CalamineWorkbook, SheetTypeEnum

from ..messages import Message, Options, brief
from .cells import as_text
from .layout import TOP_ROWS, find_sheet
from .options import for_pandas
from .sheets import Archive, OpenDocumentSheet, OpenXMLSheet, escaped

MOST_DIGITS, MOST_CHARACTERS = 15, 32_767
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
        signature(pd.read_excel).bind_partial(**for_pandas(options))  # it refuses any other by name
        self.path, self.options, chosen = path, options, options.get("sheet_name")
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
        self.name = options["sheet_name"] = find_sheet(tops, path.name) if len(sheets) > 1 else names[0]
        if engine := {name: options[name] for name in ("engine", "engine_kwargs") if name in options}:
            sheet = pd.read_excel(BytesIO(content), self.name, header=None, dtype=object, na_filter=False, **engine)
            rows = sheet.where(sheet.notna(), "").to_numpy().tolist()
        else:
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

    def cells(self, lines: Sequence[int], width: int) -> pd.DataFrame:
        return pd.DataFrame(self.rows, dtype=object).reindex(index=lines, columns=range(width), fill_value="")

    def check_unmerged(self, rows: pd.Index) -> None:
        for area in self.merged:
            if any(n in rows for n, _ in area):
                cells = ":".join(f"{get_column_letter(j + 1)}{n + 1}" for n, j in area)
                raise ValueError(f"The cells {cells} of {self.path.name} are merged, and look like gaps; unmerge them.")

    def copies_to(self, suffix: str) -> bool:
        own = self.path.suffix.lower()
        return self.archive is not None and (own == suffix or (own, suffix) == (".xlsm", ".xlsx"))

    def copy(self, path: Path, fills: dict[int, pd.Series], observed: dict[int, Any]) -> None:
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
    """A new workbook with `storable` columns. pandas writes it, and the cells that it would change are mended."""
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


def keep_as_given(cell: Any, number_format: str | None) -> None:
    """Text stays text. openpyxl writes a number's first 16 digits unless it gets them as text; a float can need 17."""
    if cell.data_type in "fe":
        cell.data_type = "s"
    elif cell.data_type == "n" and cell.value is not None and not cell.is_date:
        cell.value, cell.data_type = str(cell.value), "n"
        cell.number_format = number_format or cell.number_format
