"""A table that remembers its file, so that only its gaps change when it is written."""

import os
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from ..schema.columns import put
from ..schema.frames import check_width
from ..schema.spelling import rounded
from ..storage import PathLike, atomic
from .grid import Fills, Grid, is_unnamed
from .parquet import copy_parquet, read_parquet
from .text import TextFile
from .workbook import Workbook
from .writing import TEXT, check_rows, with_index, write_frame

EXCEL = (".xlsx", ".xlsm", ".xls", ".ods")
THROUGH_PANDAS = {".dta": "read_stata", ".sav": "read_spss", ".sas7bdat": "read_sas", ".xpt": "read_sas"}


def read_table(path: PathLike, **options: Any) -> pd.DataFrame:
    """Read a CSV, TSV, Parquet, Excel or OpenDocument file; `options` are those of pandas' reader.

    Whole numbers with gaps stay whole, year-first dates become dates, codes keep their leading zeros, and empty rows
    are dropped. A file with one reading is read so, and a warning says what was assumed. Where there are two, an
    error or a warning names the option that settles it.
    """
    return TableFile(path, **options).table


def readable_suffix(path: Path) -> str:
    if reader := THROUGH_PANDAS.get(path.suffix.lower()):
        lines = f"table = pandas.{reader}({str(path)!r}); table.to_parquet({str(path.with_suffix('.parquet'))!r})"
        raise ValueError(f"Cannot read {path.name}. Convert it in Python, which keeps its labels: {lines}")
    if path.suffix.lower() not in (*TEXT, *EXCEL, ".parquet"):
        raise ValueError(f"Cannot read {path.name}: the name must end in one of {', '.join(TEXT + EXCEL)} or .parquet.")
    return path.suffix.lower()


class TableFile:
    """A file's `table`, as :func:`read_table` gives it, and the means to write that file again with its gaps filled.

    `gap_words` lists, for each column, the words that were taken for gaps. The file is read once, so a later change to
    it changes nothing here. `check_width` is given the number of columns before they are read, and may refuse it.
    """

    def __init__(self, path: PathLike, *, check_width: Callable[[int], None] = check_width, **options: Any) -> None:
        self.path, self._options, self._grid = Path(path), options, None
        self._suffix = readable_suffix(self.path)
        self._content = self.path.read_bytes()
        if self._suffix == ".parquet":
            self.table, self.gap_words = read_parquet(self.path.name, self._content, options), {}
            self._values, self._rows = with_index(self.table), pd.RangeIndex(len(self.table))
        else:
            source = (TextFile if self._suffix in TEXT else Workbook)(self.path, self._content, options)
            self._grid = grid = Grid(source, options, check_width)
            self._values, self._rows = grid.values, grid.rows  # `_values` has the empty rows, and the index
            self.gap_words = {name: column.gap_words for name, column in grid.columns.items()}
            self.table = self._values.loc[grid.rows].reset_index(drop=True)
            if grid.index:
                self.table = self.table.set_index(grid.index)
                self.table.index.names = [None if is_unnamed(name) else name for name in grid.index]

    def write(self, filled: pd.DataFrame, path: PathLike) -> None:
        """Write the file with `filled`'s values in its gaps, rounded and spelled like their columns.

        In the file's own format all else is copied. Another suffix gives the table alone, in that format.
        """
        path, fills, grid = self._output(path), self._fills(filled), self._grid
        suffixes = {self._suffix, path.suffix.lower()}
        if suffixes == {".parquet"} and not self._options:
            with atomic(path) as temporary:
                copy_parquet(self._content, temporary, fills)
        elif grid and grid.source.copies_to(path.suffix.lower()):
            with atomic(path) as temporary:
                grid.copy(temporary, fills)
        else:
            alike = suffixes <= set(TEXT) or suffixes <= set(EXCEL)
            table = grid.filled_cells(fills) if grid and alike else self._exported(fills, path)
            if path.suffix.lower() != ".parquet":
                table = table.rename(columns=lambda name: "" if is_unnamed(name) else name)
            write_frame(table.reset_index(drop=True), path, self._formats(), header=grid is None or grid.has_names)

    def write_many(self, tables: Sequence[pd.DataFrame], path: PathLike) -> None:
        """Write completed tables one below another, for R's `mice::as.mids`. Text is as `read.csv` expects it.

        `.imp` numbers the tables, with 0 for the one that has the gaps, and `.id` numbers the rows from 1.
        """
        if taken := {".imp", ".id"} & set(self._values):
            raise ValueError(f"{self.path.name} already has a column {taken.pop()!r}, which a long file needs.")
        path, ids = self._output(path), range(1, len(self.table) + 1)
        exported = [self._exported(self._fills(table), path) for table in [self.table, *tables]]
        parts = [table.loc[self._rows].set_axis(ids) for table in exported]
        long = pd.concat(dict(enumerate(parts)), names=[".imp", ".id"]).reset_index()
        if path.suffix.lower() in TEXT:
            for name in long.select_dtypes("bool"):
                long[name] = long[name].astype("string").str.upper()
            if lost := [name for name, values in long.items() if values.astype(object).eq("NA").any()]:
                cause = f"Column {lost[0]!r} has the label 'NA', which the long file also writes for a gap"
                warnings.warn(f"{cause}. Rename that label, or write .xlsx or .parquet.", stacklevel=2)
        write_frame(long, path, self._formats(), gap="NA")

    def marks(self, filled: pd.DataFrame) -> pd.DataFrame:
        """True for each cell that `filled` fills. It has the rows and columns of the file, with its empty rows."""
        return (self._values.isna() & self._filled_values(self._fills(filled)).notna()).reset_index(drop=True)

    def check_output(self, path: PathLike, many: int = 0) -> None:
        """Raise now what `write`, or `write_many` of `many` tables, would raise later, by a scratch write."""
        path = self._output(path)
        check_rows(len(self.table) * (many + 1), path)
        if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
            cause = "it is a folder, or is read-only" if path.parent.is_dir() else "its folder does not exist"
            raise ValueError(f"Cannot write {path}: {cause}.")
        with TemporaryDirectory(dir=path.resolve().parent) as folder, warnings.catch_warnings(action="ignore"):
            if many:
                self.write_many([], Path(folder, path.name))
            else:
                self.write(self.table, Path(folder, path.name))

    def _output(self, path: PathLike) -> Path:
        if Path(path).exists() and self.path.exists() and self.path.samefile(path):
            raise ValueError(f"The output is the input file, {path}; choose another name.")
        return Path(path)

    def _fills(self, filled: pd.DataFrame) -> Fills:
        if not (filled.index.equals(self.table.index) and filled.columns.equals(self.table.columns)):
            raise ValueError(f"The filled table must have the rows and columns that were read from {self.path.name}.")
        fills = {}
        for name, values in self.table.items():
            if (new := (values.isna() & filled[name].notna()).to_numpy()).any():
                fills[name] = rounded(filled[name][new], values.dropna()).set_axis(self._rows[new])
        return fills

    def _formats(self) -> dict[Any, str | None]:
        columns = self._grid.columns.items() if self._grid else ()
        return {name: column.number_format for name, column in columns if column.number_format}

    def _exported(self, fills: Fills, path: Path) -> pd.DataFrame:
        """The filled table, as a file of another format should hold it."""
        values, suffix = self._filled_values(fills), path.suffix.lower()
        return self._grid.exported(values, fills, suffix in TEXT) if self._grid and suffix != ".parquet" else values

    def _filled_values(self, fills: Fills) -> pd.DataFrame:
        table = self._values.copy()
        for name, values in fills.items():
            table[name] = put(table[name], table.index.isin(values.index), values)
        return table
