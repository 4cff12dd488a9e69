"""The table in a text file or a workbook, with each cell as it is written and where it stands."""

from collections.abc import Callable, Hashable, Iterable
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .column import GAPS, OPTIONS, listed, read_columns
from .layout import TOP_ROWS, Row, find_footer, find_header
from .text import TextFile
from .workbook import Workbook, as_rows

Fills = dict[Hashable, pd.Series]
"""Each column's new values, indexed by their rows."""


class Grid:
    """`cells` has a row for each of the table's, and `rows` lists those that are not empty. `columns` reads them."""

    def __init__(
        self, source: TextFile | Workbook, options: dict[str, Any], check_width: Callable[[int], None]
    ) -> None:
        self.source, self.options = source, options
        self.has_header = options.get("header", None if "names" in options else 0) is not None
        self.cells, self.index = self.find_cells()
        written = np.frompyfunc(lambda cell: str(cell).strip(), 1, 1)(self.cells.to_numpy(object)) != ""
        check_width(int(written.any(0).sum()))
        self.rows = self.cells.index[written.any(1)]
        if not {"skipfooter", "nrows", "usecols"} & set(options):
            last = as_rows(self.cells.loc[self.rows[-TOP_ROWS:]])
            if footer := find_footer(last, source.rows(), source.path.name):
                self.cells, self.rows = self.cells[: self.rows[-footer]], self.rows[:-footer]
        self.columns = read_columns(self.cells.loc[self.rows], options)

    def find_cells(self) -> tuple[pd.DataFrame, list[Hashable]]:
        """The cells, and the columns among them that are to be the index."""
        layout = {name: value for name, value in self.options.items() if name not in OPTIONS}
        skip, file = layout.get("skiprows") or 0, self.source.path.name
        if not (top := dict(self.unskipped(self.source.rows(TOP_ROWS + (skip if isinstance(skip, int) else 0))))):
            raise ValueError(f"{file} is not one table: it has no rows to read.")
        first = min(top)
        if not {"header", "names", "index_col", "usecols"} & set(layout):
            first = find_header(top, file, [*GAPS, *map(str, listed(self.options.get("na_values")))])
        if layout.get("header") in (None, 0) and not callable(skip):  # past any title and empty rows
            later = [n for n in listed(skip) if n > first and not isinstance(skip, int)]
            self.options["skiprows"] = layout["skiprows"] = [*range(first), *later] if later else first
        index = [] if layout.get("index_col") is False else listed(layout.pop("index_col", None))
        cells = self.source.cells(layout)
        if not cells.index.equals(pd.RangeIndex(len(cells))):  # rows that are longer than the header begin with a name
            cells, index = cells.reset_index(names="Unnamed: 0"), [0]
        stripped = cells.rename(columns=lambda name: name.strip() if isinstance(name, str) else name)
        cells = stripped if stripped.columns.is_unique else cells
        return cells, [cells.columns[key] if isinstance(key, int) else key for key in index]

    def unskipped(self, rows: Iterable[Row]) -> Iterable[tuple[int, Row]]:
        """The numbered rows that are neither empty, nor comments, nor skipped."""
        skip, comment = self.options.get("skiprows"), self.options.get("comment") or ()
        skipped = skip if callable(skip) else (range(skip) if isinstance(skip, int) else listed(skip)).__contains__
        return ((n, row) for n, row in enumerate(rows) if any(row) and not (skipped(n) or row[0].startswith(comment)))

    def values(self) -> pd.DataFrame:
        """The values of all the `cells`."""
        values = pd.DataFrame({name: column.values.reindex(self.cells.index) for name, column in self.columns.items()})
        if backend := self.options.get("dtype_backend"):
            return values.convert_dtypes(dtype_backend=backend)
        return values

    def filled_cells(self, fills: Fills) -> pd.DataFrame:
        cells = self.cells[list(self.columns)].astype(object)
        for name, values in fills.items():
            cells.loc[values.index, name] = self.columns[name].spell(values)
        return cells

    def exported(self, values: pd.DataFrame, fills: Fills, as_text: bool) -> pd.DataFrame:
        """The filled `values` for another format, with the file's own text where a value would say something else."""
        cells, values = self.filled_cells(fills), values.copy()
        for name, column in self.columns.items():
            spelled = cells[name].astype("string").str.strip().where(values[name].notna())
            if column.is_spelled_time:
                values[name] = spelled
            elif as_text and column.is_spelled_number:
                values[name] = column.marks.plain(spelled)
        return values

    @cached_property
    def lines(self) -> pd.Series | None:
        """Where each of the `rows` stands in the file; None if an option such as `usecols` has changed their cells."""
        lines, candidates = [], islice(self.unskipped(self.source.rows()), self.has_header, None)
        for cells in as_rows(self.cells.loc[self.rows]):
            lines.append(next((n for n, row in candidates if (row + [""] * len(cells))[: len(cells)] == cells), None))
        return None if None in lines else pd.Series(lines, self.rows, dtype=int)

    def copy(self, path: Path, fills: Fills) -> None:
        """Write the file again, with the `fills` in their places."""
        assert self.lines is not None
        cells, observed = {}, {}
        for name, column in self.columns.items():
            observed[column.position] = self.lines[column.cells.index].tolist()
            if name in fills:
                cells[column.position] = column.spell(fills[name]).rename(self.lines)
        self.source.copy(path, cells, observed)
