"""Putting values into the XML of one sheet, in a workbook's archive. Rows and columns count from 0."""

import copy
import datetime
import posixpath
from collections.abc import Iterator
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd
from lxml import etree
from openpyxl.utils import column_index_from_string, get_column_letter, range_boundaries
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, to_excel

Parts = dict[str, bytes]
Element = Any

BEFORE_CALC_PR = ("{*}sheets", "{*}functionGroups", "{*}externalReferences", "{*}definedNames")
"""Excel insists on the order of a workbook's elements."""
MACROS, NO_MACROS = b"ms-excel.sheet.macroEnabled.main", b"openxmlformats-officedocument.spreadsheetml.sheet.main"


def parsed(content: bytes) -> Element:
    return etree.fromstring(content, etree.XMLParser(resolve_entities=False, huge_tree=True))


def serialised(root: Element) -> bytes:
    return etree.tostring(root, xml_declaration=True, encoding="UTF-8", standalone=True)


def beside(element: Element, name: str) -> str:
    """The tag `name`, in the element's namespace."""
    return etree.QName(etree.QName(element).namespace, name).text


class OpenXMLSheet:
    """A sheet of an .xlsx or .xlsm file."""

    BOOK, LINKS = "xl/workbook.xml", "xl/_rels/workbook.xml.rels"

    def __init__(self, parts: Parts, name: str) -> None:
        self.parts, self.book, self.links = parts, parsed(parts[self.BOOK]), parsed(parts[self.LINKS])
        [link] = self.book.xpath("*/*[local-name()='sheet'][@name=$name]/@*[local-name()='id']", name=name)
        [target] = self.links.xpath("*[@Id=$link]/@Target", link=link)
        self.part = posixpath.normpath(posixpath.join("/xl", target)).lstrip("/")
        self.sheet = parsed(parts[self.part])
        self.epoch = MAC_EPOCH if self.book.xpath("*[@date1904='1' or @date1904='true']") else WINDOWS_EPOCH
        self.rows, number = {}, 0
        for row in self.sheet.iterfind("{*}sheetData/{*}row"):
            number = int(row.get("r", number + 1))
            self.rows[number - 1] = row

    def merged(self) -> Iterator[tuple[str, range]]:
        for area in self.sheet.iterfind("{*}mergeCells/{*}mergeCell"):
            _, first, _, last = range_boundaries(area.get("ref"))
            yield area.get("ref"), range(first - 1, last)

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
        is_time = isinstance(value, datetime.date | datetime.time | datetime.timedelta)
        if style and (is_time or cell.get("s", "0") == "0"):
            cell.set("s", style)
        cell[:] = formulas = cell.findall("{*}f")
        if isinstance(value, bool | np.bool_):
            kind, text = "b", str(int(value))
        elif is_time or isinstance(value, Number):
            kind, text = "n", str(to_excel(value, self.epoch) if is_time else value)
        else:
            kind, text = "str" if formulas else "inlineStr", str(value)
        cell.set("t", kind)
        holder = etree.SubElement(cell, beside(cell, "is")) if kind == "inlineStr" else cell
        etree.SubElement(holder, beside(cell, "t" if kind == "inlineStr" else "v")).text = text
        return bool(formulas)

    def saved(self, suffix: str) -> Parts:
        """All the parts. The workbook asks to be recalculated on opening, and an .xlsx file has no macros."""
        if (calculation := self.book.find("{*}calcPr")) is None:
            *_, last = self.book.iterchildren(*BEFORE_CALC_PR)
            last.addnext(calculation := self.book.makeelement(beside(self.book, "calcPr")))
        calculation.set("fullCalcOnLoad", "1")
        parts = self.parts | {self.BOOK: serialised(self.book), self.part: serialised(self.sheet)}
        if suffix == ".xlsm" or MACROS not in parts["[Content_Types].xml"]:
            return parts
        for name in (self.LINKS, "[Content_Types].xml"):
            root = parsed(parts[name].replace(MACROS, NO_MACROS))
            root[:] = [entry for entry in root if "vbaProject" not in "".join(entry.attrib.values())]
            parts[name] = serialised(root)
        return {name: content for name, content in parts.items() if "vbaProject" not in name}


TABLE, OFFICE, TEXT = (f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("table", "office", "text"))
ROWS, COLUMNS = f"{TABLE}number-rows-repeated", f"{TABLE}number-columns-repeated"


class OpenDocumentSheet:
    """A sheet of an .ods file, in which one element may stand for a run of equal rows or cells."""

    def __init__(self, parts: Parts, name: str) -> None:
        self.parts, self.root = parts, parsed(parts["content.xml"])
        table = next(table for table in self.root.iter(f"{TABLE}table") if table.get(f"{TABLE}name") == name)
        self.rows, number = {}, 0
        for row in list(table.iter(f"{TABLE}table-row")):
            repeats = int(row.get(ROWS, 1))
            if row.find(f"*[@{OFFICE}value-type]") is not None:  # a run of empty rows may be a million long
                for k in range(repeats):
                    self.rows[number + k] = row = split_off(row, 0, ROWS)
                    row = row.getnext()
            number += repeats

    def merged(self) -> Iterator[tuple[str, range]]:
        for n, row in self.rows.items():
            for cell in row:
                down, across = (int(cell.get(f"{TABLE}number-{way}-spanned", 1)) for way in ("rows", "columns"))
                if down * across > 1:
                    yield f"in row {n + 1}", range(n, n + down)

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
            minutes, seconds = divmod(pd.Timedelta(str(value)).total_seconds(), 60)
            kind, field, text = "time", "time-value", f"PT{minutes // 60:02.0f}H{minutes % 60:02.0f}M{seconds:02g}S"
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

    def saved(self, suffix: str) -> Parts:
        return self.parts | {"content.xml": serialised(self.root)}


def split_off(run: Element, offset: int, repeats: str) -> Element:
    """One member of a run, as an element of its own between what is left of the run on either side."""
    after = int(run.attrib.pop(repeats, 1)) - offset - 1
    for count, add in ((offset, run.addprevious), (after, run.addnext)):
        if count:
            add(rest := copy.deepcopy(run))
            rest.set(repeats, str(count))
    return run
