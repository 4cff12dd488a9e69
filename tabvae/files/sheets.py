"""A workbook's XML: the few cells that calamine misreads, and putting values in. Rows and columns count from 0."""

import copy
import datetime
import posixpath
import re
import shutil
from collections.abc import Iterable, Iterator
from io import BytesIO
from numbers import Number
from pathlib import Path
from typing import Any
from urllib.parse import unquote
from zipfile import ZipFile

import numpy as np
import pandas as pd
from lxml import etree
from openpyxl.utils import column_index_from_string, get_column_letter
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, to_excel

Element = Any
Changes = dict[str, Element | None]
"""Some parts' new content. None removes a part."""

MOST_MEGABYTES = 250
WRITTEN_CELL = re.compile(rb"""<(?:\w+:)?c\b[^>]*\br=["']([A-Z]+)(\d+)[^>]*(?<!/)>(?!</)""")
TO_ESCAPE = re.compile(r"[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
BEFORE_CALC_PR = ("{*}sheets", "{*}functionGroups", "{*}externalReferences", "{*}definedNames")
"""Excel insists on the order of a workbook's elements."""
NO_MACROS = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet.main+xml"


class Archive(ZipFile):
    """The zip archive of a workbook. A part's name is matched in any letter case."""

    def __init__(self, content: bytes) -> None:
        super().__init__(BytesIO(content))
        if (megabytes := sum(part.file_size for part in self.infolist()) / 1e6) > MOST_MEGABYTES:
            raise ValueError(f"it unpacks to {megabytes:,.0f} MB, and the limit is {MOST_MEGABYTES}; save it as CSV")
        if damaged := self.testzip():  # as is any part that is larger than it claims
            raise ValueError(f"its part {damaged} is damaged")

    def parsed(self, name: str) -> Element:
        part = {part.casefold(): part for part in self.namelist()}[name.casefold()]
        return etree.fromstring(self.read(part), etree.XMLParser(resolve_entities=False, huge_tree=True))

    def copy(self, path: Path, changes: Changes) -> None:
        changes = {name.casefold(): root for name, root in changes.items()}
        with ZipFile(path, "w") as archive:
            for part in self.infolist():
                if (name := part.filename.casefold()) not in changes:
                    with self.open(part) as source, archive.open(copy.copy(part), "w") as target:
                        shutil.copyfileobj(source, target)
                elif (root := changes[name]) is not None:
                    archive.writestr(copy.copy(part), etree.tostring(root, xml_declaration=True, encoding="UTF-8"))


def escaped(cell: Any) -> Any:
    """An .xlsx file writes a control character as _x000B_, and so must also escape text that looks like that."""
    return TO_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", cell) if isinstance(cell, str) else cell


def beside(element: Element, name: str) -> str:
    """The tag `name`, in the element's namespace."""
    return etree.QName(etree.QName(element).namespace, name).text


def links_of(part: str) -> str:
    return posixpath.join(posixpath.dirname(part), "_rels", f"{posixpath.basename(part)}.rels")


class OpenXMLSheet:
    """A sheet of an .xlsx or .xlsm file."""

    def __init__(self, archive: Archive, name: str) -> None:
        self.archive = archive
        self.book_part = self.linked("", "*[substring-after(@Type, 'relationships/')=$key]", "officeDocument")
        self.book = archive.parsed(self.book_part)
        [link] = self.book.xpath("*/*[local-name()='sheet'][@name=$name]/@*[local-name()='id']", name=name)
        self.part = self.linked(self.book_part, "*[@Id=$key]", link)
        self.epoch = MAC_EPOCH if self.book.xpath("*[@date1904='1' or @date1904='true']") else WINDOWS_EPOCH
        self.sheet, self.rows, number = archive.parsed(self.part), {}, 0
        for row in self.sheet.iterfind("{*}sheetData/{*}row"):
            number = int(row.get("r", number + 1))
            self.rows[number - 1] = row

    @staticmethod
    def corners(archive: Archive) -> Iterator[tuple[int, int]]:
        """How many rows and columns each sheet spans."""
        for part in (name for name in archive.namelist() if name.lower().endswith(".xml")):
            rows, letters = 0, {b"A"}
            for cell in WRITTEN_CELL.finditer(archive.read(part)):
                rows = int(cell[2])
                letters.add(cell[1])
            yield rows, max(column_index_from_string(column.decode()) for column in letters)

    def linked(self, part: str, link: str, key: str) -> str:
        """The part to which one of a `part`'s links leads."""
        [target] = self.archive.parsed(links_of(part)).xpath(f"{link}/@Target", key=key)
        return posixpath.normpath(posixpath.join("/", posixpath.dirname(part), unquote(target))).lstrip("/")

    def correct(self, rows: list[list[Any]]) -> None:
        """calamine reads a date before the workbook's first day, which is a negative number, as a time of day."""
        for n, j in ((n, j) for n, row in enumerate(rows) for j, cell in enumerate(row) if type(cell) is datetime.time):
            if (days := self.cell(n, j).findtext("{*}v", "")).startswith("-") and float(days) <= -1:
                rows[n][j] = self.epoch + datetime.timedelta(seconds=round(86_400 * float(days), 3))

    def cell(self, n: int, j: int) -> Element:
        """The cell's element, which is made if the row lacks it. One with no address follows its neighbour."""
        row, column, place = self.rows[n], 0, 0
        for cell in row.findall("{*}c"):
            column = column_index_from_string(cell.get("r").rstrip("0123456789")) if cell.get("r") else column + 1
            if column == j + 1:
                return cell
            place += column <= j
        row.insert(place, cell := row.makeelement(beside(row, "c"), r=f"{get_column_letter(j + 1)}{n + 1}"))
        return cell

    def put(self, n: int, j: int, value: Any, like: int) -> bool:
        """Set a value, in the style of the column's row `like` if it needs one. Returns whether a formula is there."""
        cell, style = self.cell(n, j), self.cell(like, j).get("s")
        if isinstance(value, datetime.datetime) and value.year < max(1900, self.epoch.year):
            value = str(value).removesuffix(" 00:00:00")  # Excel has no number for it
        is_time = isinstance(value, datetime.date | datetime.time | datetime.timedelta)
        if style and (is_time or cell.get("s", "0") == "0"):
            cell.set("s", style)
        cell[:] = formulas = cell.findall("{*}f")
        if isinstance(value, bool | np.bool_):
            kind, text = "b", str(int(value))
        elif is_time or isinstance(value, Number):
            kind, text = "n", str(to_excel(value, self.epoch) if is_time else value)
        else:
            kind, text = "str" if formulas else "inlineStr", escaped(str(value))
        cell.set("t", kind)
        holder = etree.SubElement(cell, beside(cell, "is")) if kind == "inlineStr" else cell
        etree.SubElement(holder, beside(cell, "t" if kind == "inlineStr" else "v")).text = text
        return bool(formulas)

    def changes(self, suffix: str) -> Changes:
        """The workbook asks to be recalculated on opening, and an .xlsx file has no macros."""
        if (calculation := self.book.find("{*}calcPr")) is None:
            *_, last = self.book.iterchildren(*BEFORE_CALC_PR)
            last.addnext(calculation := self.book.makeelement(beside(self.book, "calcPr")))
        calculation.set("fullCalcOnLoad", "1")
        changes = {self.book_part: self.book, self.part: self.sheet}
        types, links = self.archive.parsed("[Content_Types].xml"), self.archive.parsed(links_of(self.book_part))
        if suffix == ".xlsx" and (marked := types.xpath("*[contains(@ContentType, 'macroEnabled.main')]")):
            marked[0].set("ContentType", NO_MACROS)
            for root in types, links:
                root[:] = root.xpath("*[not(@*[contains(., 'vbaProject')])]")
            changes |= {name: None for name in self.archive.namelist() if "vbaProject" in name}
            changes |= {"[Content_Types].xml": types, links_of(self.book_part): links}
        return changes


TABLE, OFFICE, TEXT = (f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("table", "office", "text"))
ROWS, COLUMNS = f"{TABLE}number-rows-repeated", f"{TABLE}number-columns-repeated"


ERROR = re.compile(r"#\D.*|\w+:5\d\d")
"""Such as #DIV/0! or Err:502, in any language."""


def runs(elements: Iterable[Element], repeats: str) -> Iterator[tuple[range, Element]]:
    """Each row or cell that has a value or is merged, with its places. A run of empty ones may be very long."""
    start = 0
    for element in list(elements):
        places = range(start, start := start + int(element.get(repeats, 1)))
        if any(
            each.get(f"{OFFICE}value-type") or each.get(f"{TABLE}number-rows-spanned") for each in (element, *element)
        ):
            yield places, element


class OpenDocumentSheet:
    """A sheet of an .ods file, in which one element may stand for a run of equal rows or cells."""

    def __init__(self, archive: Archive, name: str) -> None:
        self.root, self.rows = archive.parsed("content.xml"), {}
        table = next(table for table in self.root.iter(f"{TABLE}table") if table.get(f"{TABLE}name") == name)
        for places, row in runs(table.iter(f"{TABLE}table-row"), ROWS):
            for n in places:
                self.rows[n] = split_off(row, 0, ROWS)
                row = row.getnext()

    def merged(self) -> Iterator[tuple[tuple[int, int], tuple[int, int]]]:
        """The first and the last cell of each merged area, as calamine gives them for the other formats."""
        for n, row in self.rows.items():
            for places, cell in runs(row, COLUMNS):
                down, across = (int(cell.get(f"{TABLE}number-{way}-spanned", 1)) for way in ("rows", "columns"))
                if down * across > 1:
                    yield (n, places[0]), (n + down - 1, places[0] + across - 1)

    @staticmethod
    def corners(archive: Archive) -> Iterator[tuple[int, int]]:
        """How many rows and columns each sheet spans."""
        for table in archive.parsed("content.xml").iter(f"{TABLE}table"):
            if rows := list(runs(table.iter(f"{TABLE}table-row"), ROWS)):
                yield rows[-1][0].stop, max(places.stop for _, row in rows for places, _ in runs(row, COLUMNS))

    def correct(self, rows: list[list[Any]]) -> None:
        """calamine reads an error as the 0 that is stored with it, and a duration of a day or more as text."""
        for n, row in self.rows.items():
            for j, cell in ((j, cell) for places, cell in runs(row, COLUMNS) for j in places):
                is_error = cell.get(f"{TABLE}formula") and ERROR.fullmatch(cell.findtext(f"{TEXT}p", ""))
                if is_error and cell.get(f"{OFFICE}value-type") != "string":
                    rows[n][j] = ""
                elif (duration := cell.get(f"{OFFICE}time-value")) and isinstance(rows[n][j], str):
                    rows[n][j] = pd.Timedelta(re.sub("[PT]", "", duration).lower()).to_pytimedelta()  # as PT126H05M00S

    def cell(self, n: int, j: int) -> Element:
        row, column = self.rows[n], 0
        for cell in row:
            if j < (end := column + int(cell.get(COLUMNS, 1))):
                return split_off(cell, j - column, COLUMNS)
            column = end
        padding = etree.SubElement(row, f"{TABLE}table-cell", {COLUMNS: str(j + 1 - column)})
        return split_off(padding, j - column, COLUMNS)

    def put(self, n: int, j: int, value: Any, like: int) -> bool:
        """Set a value, in the style of the column's row `like` if it has none. Returns whether a formula is there."""
        cell, model = self.cell(n, j), self.cell(like, j)
        if isinstance(value, bool | np.bool_):
            kind, field, text = "boolean", "boolean-value", str(value).lower()
        elif isinstance(value, datetime.date):
            kind, field, text = "date", "date-value", value.isoformat()
        elif isinstance(value, datetime.time | datetime.timedelta):
            total = pd.Timedelta(str(value)).total_seconds()
            minutes, seconds = divmod(abs(total), 60)
            kind, field = "time", "time-value"
            text = f"{'-' * (total < 0)}PT{minutes // 60:02.0f}H{minutes % 60:02.0f}M{seconds:02g}S"
        else:
            kind, field = ("float", "value") if isinstance(value, Number) else ("string", "string-value")
            text = str(value)
        styles = {name: setting for name, setting in model.attrib.items() if name == f"{TABLE}style-name"}
        own = {name: setting for name, setting in cell.attrib.items() if name.startswith(TABLE)}
        cell.attrib.clear()
        cell.attrib.update(styles | own | {f"{OFFICE}value-type": kind, OFFICE + field: text})
        cell[:] = [child for child in cell if child.tag != f"{TEXT}p"]
        etree.SubElement(cell, f"{TEXT}p").text = text.upper() if kind == "boolean" else str(value)
        return f"{TABLE}formula" in own

    def changes(self, suffix: str) -> Changes:
        return {"content.xml": self.root}


def split_off(run: Element, offset: int, repeats: str) -> Element:
    """One member of a run, as an element of its own between what is left of the run on either side."""
    after = int(run.attrib.pop(repeats, 1)) - offset - 1
    for count, add in ((offset, run.addprevious), (after, run.addnext)):
        if count:
            add(rest := copy.deepcopy(run))
            rest.set(repeats, str(count))
    return run
