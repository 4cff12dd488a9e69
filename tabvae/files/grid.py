"""The table in a text file or a workbook. Its cells keep the numbers of their rows in the file, from 0."""

import math
from collections import Counter
from collections.abc import Callable, Hashable
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
from pandas.io.parsers import TextParser

from ..messages import Message, Options
from ..schema.spelling import GAPS
from .cells import Row, cells_at, check_unchanged
from .column import read_columns
from .layout import TOP_ROWS, find_footer, find_header
from .numbers import Marks, find_marks
from .options import listed

STRAY = 1 / 3
"""A column with no name, and cells in at most this share of the rows, is no part of the table."""

Rows = dict[int, Row]
Fills = dict[Hashable, pd.Series]
"""Each column's new values, indexed by their rows."""


def written(cells: Row) -> int:
    """How many of the cells are not empty."""
    return len(cells) - cells.count("")


def is_unnamed(name: object) -> bool:
    return str(name).startswith("Unnamed: ")


class Grid:
    """`cells` and `values` have all the table's rows, and `rows` lists those that are not empty.

    The `source` is a `TextFile` or a `Workbook`. `positions` says where each column stands in it, `columns` reads
    them, and `index` names those that are to be the index.
    """

    def __init__(self, source: Any, options: dict[str, Any], check_width: Callable[[int], None]) -> None:
        self.source, self.options, self.file = source, options, source.path.name
        if "usecols" not in options:
            check_width(max(map(written, source.first_rows()), default=0))
        header, body = self.split()
        self.has_names, positions = bool(header) or "names" in options, self.find_columns(header, body)
        index = listed(options.get("index_col")) if options.get("index_col") is not False else []
        self.index = [list(positions)[key] if isinstance(key, int) else key for key in index]
        counts = Counter(j for row in body.values() for j, cell in enumerate(row) if cell != "")
        fewest = STRAY * max(counts.values(), default=0)
        self.positions = {name: j for name, j in positions.items() if not is_unnamed(name) or counts[j] > fewest}
        cells = cells_at(source.rows, body, self.positions)
        rows = cells[(cells != "").any(axis=1)]
        if not {"decimal", "thousands"} & set(options):
            options |= find_marks(rows)
        if not {"skipfooter", "nrows", "usecols"} & set(options):
            end = find_footer(rows, Marks.of(options), len(source.rows), self.file)
            cells, rows = cells[cells.index < end], rows[rows.index < end]
        self.cells, self.rows, self.columns = cells, rows.index, read_columns(rows, self.positions, options)
        self.values = pd.DataFrame({name: column.values for name, column in self.columns.items()}, cells.index)
        if backend := options.get("dtype_backend"):
            self.values = self.values.convert_dtypes(dtype_backend=backend)

    def split(self) -> tuple[list[Row], Rows]:
        """The header's rows, and those below them. Blank lines, comments and skipped rows are neither."""
        options, skip, comment = self.options, self.options.get("skiprows"), self.options.get("comment") or ()
        skipped = skip if callable(skip) else set(range(skip) if isinstance(skip, int) else listed(skip)).__contains__
        numbered = enumerate(self.source.rows[: -options.get("skipfooter", 0) or None])
        rows = {n: row for n, row in numbered if row and not skipped(n) and not str(row[0]).startswith(comment)}
        if not (top := list(islice((n for n, row in rows.items() if written(row)), TOP_ROWS))):
            raise ValueError(f"{self.file} is not one table: it has no rows to read.")
        if {"header", "names", "index_col", "usecols"} & set(options):
            if (header := options.get("header", "infer")) == "infer":
                header = None if "names" in options else 0
            lines = top[:1] if header == 0 else [list(rows)[k] for k in listed(header)]
        else:
            gaps = [*GAPS, *map(str, listed(options.get("na_values")))]
            lines = [find_header({n: list(map(str, rows[n])) for n in top}, self.file, gaps)]
        first = lines[-1] + 1 if lines else top[0]
        widest = len(rows[first - 1]) if lines and options.get("on_bad_lines", "error") != "error" else math.inf
        below = [n for n, row in rows.items() if n >= first and len(row) <= widest]
        return [rows[n] for n in lines], {n: rows[n] for n in below[: options.get("nrows")]}

    def find_columns(self, header: list[Row], body: Rows) -> dict[Hashable, int]:
        """Where each column stands. pandas names and picks them: it is given the header above a row of positions."""
        layout = {name: self.options[name] for name in ("names", "usecols") if name in self.options}
        width = max(map(len, [*header, *islice(body.values(), 1), layout.get("names", [])]))
        if long := [n for n, row in body.items() if len(row) > width]:
            cause = f"{self.file} is not one table: line {long[0] + 1} has more cells than the header."
            advice = "Quote any cell that holds the separator; or for another separator, pass ", Options(sep=...)
            raise ValueError(Message(f"{cause} ", *advice, "."))
        named, row_names = len(layout.get("names", header[0] if header else range(width))), {}
        if named < width and self.options.get("index_col") is not False and "usecols" not in layout:
            self.options["index_col"], row_names = 0, {"Unnamed: 0": 0}  # as R writes them
        lines = [*header, [j + len(row_names) for j in range(named)]]
        places = TextParser(lines, header=list(range(len(header))) if header[1:] else 0 if header else None, **layout)
        return row_names | places.read().iloc[0].to_dict()

    def filled_cells(self, fills: Fills) -> pd.DataFrame:
        cells = self.cells.copy()
        for name, values in fills.items():
            cells.loc[values.index, name] = self.columns[name].spell(values)
        return cells

    def exported(self, values: pd.DataFrame, fills: Fills, for_r: bool) -> pd.DataFrame:
        """The filled `values` as a text file or a workbook should hold them."""
        cells = self.filled_cells(fills)
        return pd.DataFrame({name: self.columns[name].exported(values[name], cells[name], for_r) for name in cells})

    def copy(self, path: Path, fills: Fills) -> None:
        """Write the file again with the `fills` in their places, and read back its observed cells and its new text."""
        columns, positions = self.columns, self.positions
        observed = {positions[name]: column.cells.index for name, column in columns.items()}
        spelled = {name: columns[name].spell(values) for name, values in fills.items()}
        self.source.copy(path, {positions[name]: cells for name, cells in spelled.items()}, observed)
        given = pd.DataFrame({name: column.cells for name, column in columns.items()}, self.rows)
        given = given.combine_first(pd.DataFrame({name: spelled[name] for name in fills if columns[name].is_text}))
        again = type(self.source)(path, path.read_bytes(), self.options | self.source.settled)
        check_unchanged(given[list(columns)], cells_at(again.rows, self.rows, positions))
