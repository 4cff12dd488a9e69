"""The table in a text file or a workbook. Its cells keep the numbers of their rows in the file, from 0."""

from collections.abc import Callable, Hashable
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
from pandas.io.parsers import TextParser

from ..schema.spelling import GAPS
from .cells import Fills, check_unchanged
from .column import read_columns
from .layout import TOP_ROWS, find_footer, find_header
from .numbers import Marks, find_marks
from .options import listed

STRAY = 1 / 3
"""A column with no name, and cells in at most this share of the rows, is no part of the table."""


def is_unnamed(name: object) -> bool:
    return str(name).startswith("Unnamed: ")


class Grid:
    """`cells` and `values` have all the table's rows, and `rows` lists those that are not empty, which the `table` has.

    The `source` is a `TextFile` or a `Workbook`. `positions` says where each column stands in it, and `columns` reads
    them. The table `is_whole` unless `usecols` leaves a column out.
    """

    def __init__(self, source: Any, check_width: Callable[[int], None]) -> None:
        self.source, self.options, self.file = source, source.options, source.path.name
        options = self.options
        if "usecols" not in options:
            check_width(max((len(row) - row.count("") for row in source.first_rows()), default=0))
        header, body = self.find_rows()
        self.has_names = bool(header) or "names" in options
        positions, self.width = self.find_columns(header, body)
        self.is_whole = "usecols" not in options or len(positions) == self.width
        cells = source.cells(body, self.width).iloc[: options.get("nrows")]
        counts = (cells.to_numpy() != "").sum(axis=0)
        fewest = STRAY * counts.max()
        self.positions = {name: j for name, j in positions.items() if not is_unnamed(name) or counts[j] > fewest}
        cells = cells[list(self.positions.values())].set_axis(list(self.positions), axis=1)
        rows = cells[(cells.to_numpy() != "").any(axis=1)]
        if not {"decimal", "thousands"} & set(options):
            options |= find_marks(rows)
        if not {"skipfooter", "nrows", "usecols"} & set(options):
            end = find_footer(rows, Marks.of(options), len(source.rows), self.file)
            cells, rows = cells[cells.index < end], rows[rows.index < end]
        self.cells, self.rows, self.columns = cells, rows.index, read_columns(rows, self.positions, options)
        self.values = pd.DataFrame({name: column.values for name, column in self.columns.items()}, cells.index)
        if backend := options.get("dtype_backend"):
            self.values = self.values.convert_dtypes(dtype_backend=backend)
        self.table = self.values.loc[self.rows].reset_index(drop=True)
        if keys := [key for key in listed(options.get("index_col")) if key is not False]:
            index = [list(positions)[key] if isinstance(key, int) else key for key in keys]
            self.table = self.table.set_index(index)
            self.table.index.names = [None if is_unnamed(name) else name for name in index]

    def find_rows(self) -> tuple[list[int], list[int]]:
        """The numbers of the header's rows, and of those below them. Comments and skipped rows are neither."""
        options, skip, comment = self.options, self.options.get("skiprows"), self.options.get("comment", ())
        skipped = skip if callable(skip) else set(range(skip) if isinstance(skip, int) else listed(skip)).__contains__
        rows = self.source.rows[: -options.get("skipfooter", 0) or None]
        lines = [n for n, row in enumerate(rows) if row and not skipped(n) and not str(row[0]).startswith(comment)]
        written = (n for n in lines if rows[n].count("") < len(rows[n]))
        if not (top := {n: [str(cell).strip() for cell in rows[n]] for n in islice(written, TOP_ROWS)}):
            raise ValueError(f"{self.file} is not one table: it has no rows to read.")
        if not {"header", "names", "index_col", "usecols"} & set(options):
            header = [find_header(top, self.file, [*GAPS, *map(str, listed(options.get("na_values")))])]
        else:
            if (given := options.get("header", "infer")) == "infer":
                given = None if "names" in options else 0
            if max(listed(given), default=0) >= len(lines):
                raise ValueError(f"{self.file} has only {len(lines)} rows, so its header cannot be row {given}.")
            header = [min(top)] if given == 0 else [lines[k] for k in listed(given)]
        first = header[-1] + 1 if header else min(top)
        most = None if "on_bad_lines" in options else options.get("nrows")  # lines that are dropped do not count
        return header, [n for n in lines if n >= first][:most]

    def find_columns(self, header: list[int], body: list[int]) -> tuple[dict[Hashable, int], int]:
        """Where each column stands, and the table's width.

        pandas names and picks the columns: it is given the header above a row of their positions.
        """
        options, lengths = self.options, [len(self.source.rows[n]) for n in header + body[:1]]
        layout = {name: options[name] for name in ("names", "usecols") if name in options}
        named = len(options["names"]) if "names" in options else lengths[0]
        width, row_names = max(named, *lengths), {}
        if named < width and options.get("index_col") is not False and "usecols" not in options:
            options["index_col"], row_names = 0, {"Unnamed: 0": 0}  # as R writes them
        lines = self.source.cells(header, width).to_numpy()[:, :named].tolist()
        lines.append([j + len(row_names) for j in range(named)])
        places = TextParser(lines, header=list(range(len(header))) if header[1:] else 0 if header else None, **layout)
        return row_names | places.read().iloc[0].to_dict(), width

    def filled_cells(self, fills: Fills) -> pd.DataFrame:
        cells = self.cells.copy()
        for name, values in fills.items():
            cells.loc[values.index, name] = self.columns[name].spell(values)
        return cells

    def copies_to(self, suffix: str) -> bool:
        return self.is_whole and self.source.copies_to(suffix)

    def copy(self, path: Path, fills: Fills) -> None:
        """Write the file again with the `fills` in their places, and read back its observed cells and its new text."""
        columns, positions = self.columns, self.positions
        observed = {positions[name]: column.cells.index for name, column in columns.items()}
        spelled = {name: columns[name].spell(values) for name, values in fills.items()}
        self.source.copy(path, {positions[name]: cells for name, cells in spelled.items()}, observed)
        found = type(self.source)(path, path.read_bytes(), self.options).cells(self.rows.tolist(), self.width)
        for name, column in columns.items():
            check_unchanged(name, column.cells, found[positions[name]])
            if column.is_text and name in spelled:
                check_unchanged(name, spelled[name], found[positions[name]])
