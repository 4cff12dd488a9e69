"""A table that remembers its file, so that only its gaps change when it is written."""

import os
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
from pandas.api.types import is_hashable

from ..messages import Message, Options, brief
from ..schema.columns import put
from ..schema.frames import check_width
from ..schema.spelling import rounded
from ..storage import PathLike, atomic
from .cells import Fills
from .grid import Grid, is_unnamed
from .text import TextFile
from .writing import TEXT, check_rows, write_frame

EXCEL = (".xlsx", ".xlsm", ".xls", ".ods")
THROUGH_PANDAS = {".dta": "read_stata", ".sav": "read_spss", ".sas7bdat": "read_sas", ".xpt": "read_sas"}


def read_table(path: PathLike, **options: Any) -> pd.DataFrame:
    """Read a CSV, TSV, Parquet, Excel or OpenDocument file; `options` are those of pandas' reader.

    Whole numbers with gaps stay whole, year-first dates become dates, codes keep their leading zeros, and empty rows
    are dropped. A file with one reading is read so, and a warning says what was assumed. Where there are two, an
    error or a warning names the option that settles it.
    """
    return TableFile(path, **options).table


def opened(path: Path, options: dict[str, Any], check_width: Callable[[int], None]) -> Any:
    """A `Grid` or a `Parquet`. Workbooks and Parquet need libraries that may not be installed."""
    if reader := THROUGH_PANDAS.get(suffix := path.suffix.lower()):
        lines = f"table = pandas.{reader}({str(path)!r}); table.to_parquet({str(path.with_suffix('.parquet'))!r})"
        raise ValueError(f"Cannot read {path.name}. Convert it in Python, which keeps its labels: {lines}")
    if suffix == ".parquet":
        from .parquet import Parquet

        return Parquet(path, path.read_bytes(), options)
    if suffix in EXCEL:
        from .workbook import Workbook

        return Grid(Workbook(path, path.read_bytes(), options), check_width)
    if suffix not in TEXT:
        raise ValueError(f"Cannot read {path.name}: the name must end in one of {', '.join(TEXT + EXCEL)} or .parquet.")
    return Grid(TextFile(path, path.read_bytes(), options), check_width)


def identity(path: Path) -> tuple[int, ...]:
    """What stays the same under any of a file's names. The number of a deleted file is given out again."""
    status = path.stat()
    return status.st_dev, status.st_ino, status.st_mtime_ns


class TableFile:
    """A file's `table`, as :func:`read_table` gives it, and the means to write that file again with its gaps filled.

    `gap_words` lists, for each column, the words that were taken for gaps. The file is read once, so a later change to
    it changes nothing here. `check_width` is given the number of columns before they are read, and may refuse it.
    """

    def __init__(self, path: PathLike, *, check_width: Callable[[int], None] = check_width, **options: Any) -> None:
        options = {name: value for name, value in options.items() if value is not None or name == "header"}
        self.path, self._stored = Path(path), opened(Path(path), options, check_width)
        self._place, self._identity = self.path.resolve(), identity(self.path)
        self.table, self._values, self._rows = self._stored.table, self._stored.values, self._stored.rows
        self.gap_words = {name: column.gap_words for name, column in self._stored.columns.items()}

    def write(self, filled: pd.DataFrame, path: PathLike) -> None:
        """Write the file with `filled`'s values in its gaps, rounded and spelled like their columns.

        In the file's own format all else is copied. Another suffix gives the table alone, in that format, and so does
        leaving a column out with `usecols`. The new file is read back, and is not kept if an observed cell differs.
        """
        path, fills, stored = self._output(path), self._fills(filled), self._stored
        own, suffix = self.path.suffix.lower(), path.suffix.lower()
        if stored.copies_to(suffix):
            with atomic(path) as temporary:
                stored.copy(temporary, fills)
            return
        if {own, suffix} <= set(TEXT) or {own, suffix} <= set(EXCEL):
            table = stored.filled_cells(fills)
        else:
            table = self._exported(fills, suffix)
        if suffix != ".parquet":
            table = table.rename(columns=lambda name: "" if is_unnamed(name) else name)
        write_frame(table.reset_index(drop=True), path, self._formats(), header=stored.has_names)
        if own == suffix != ".parquet":
            warnings.warn(f"{path.name} holds the table alone, without any title, notes or styles.", stacklevel=2)

    def write_many(self, tables: Sequence[pd.DataFrame], path: PathLike) -> None:
        """Write completed tables one below another, for R's `mice::as.mids`. Text is as `read.csv` expects it.

        `.imp` numbers the tables, with 0 for the one that has the gaps, and `.id` numbers the rows from 1.
        """
        if taken := {".imp", ".id"} & set(self._values):
            raise ValueError(f"{self.path.name} already has a column {taken.pop()!r}, which a long file needs.")
        path, ids = self._output(path), range(1, len(self.table) + 1)
        suffix = path.suffix.lower()
        exported = [self._exported(self._fills(table), suffix, for_r=suffix in TEXT) for table in [self.table, *tables]]
        parts = [table.loc[self._rows].set_axis(ids) for table in exported]
        long = pd.concat(dict(enumerate(parts)), names=[".imp", ".id"]).reset_index()
        if suffix in TEXT:
            for name in long.select_dtypes("bool"):
                long[name] = long[name].astype("string").str.upper()
            if lost := [name for name, values in long.items() if values.astype(object).eq("NA").any()]:
                cause = f"Column {brief(lost[0])} has the label 'NA', which R would read as a gap"
                raise ValueError(f"{cause}. Rename that label, or write .xlsx or .parquet.")
        write_frame(long, path, self._formats(), gap="NA")

    def marks(self, filled: pd.DataFrame) -> pd.DataFrame:
        """True for each cell that `filled` fills. It has the rows and columns of the file, with its empty rows."""
        return (self._values.isna() & self._filled_values(self._fills(filled)).notna()).reset_index(drop=True)

    def check_output(self, path: PathLike, many: int = 0, overwrite: bool = True) -> None:
        """Raise now what `write`, or `write_many` of `many` tables, would raise later, by a scratch write.

        With `overwrite=False`, a file that is already there is refused too.
        """
        path = self._output(path)
        check_rows(len(self.table) * (many + 1), path)
        if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
            cause = "it is a folder, or is read-only" if path.parent.is_dir() else "its folder does not exist"
            raise ValueError(f"Cannot write {path}: {cause}.")
        if path.exists() and not overwrite:
            raise ValueError(Message(f"{path} exists. Choose another name, or pass ", Options(overwrite=True), "."))
        trial = self.table.apply(lambda values: values.ffill().bfill() if all(map(is_hashable, values)) else values)
        with TemporaryDirectory(dir=path.resolve().parent) as folder, warnings.catch_warnings(action="ignore"):
            if many:
                self.write_many([trial], Path(folder, path.name))
            else:
                self.write(trial, Path(folder, path.name))

    def _output(self, path: PathLike) -> Path:
        path, inputs = Path(path), [self._identity, self._place.exists() and identity(self._place)]
        if path.exists() and identity(path) in inputs:
            raise ValueError(f"The output is the input file, {path}; choose another name.")
        if self.path.suffix.lower() in EXCEL:
            self._stored.source.check_unmerged(self._rows)
        return path

    def _fills(self, filled: pd.DataFrame) -> Fills:
        if not (filled.index.equals(self.table.index) and filled.columns.equals(self.table.columns)):
            raise ValueError(f"The filled table must have the rows and columns that were read from {self.path.name}.")
        fills = {}
        for name, values in self.table.items():
            if (new := (values.isna() & filled[name].notna()).to_numpy()).any():
                fills[name] = rounded(filled[name][new], values.dropna()).set_axis(self._rows[new])
        return fills

    def _formats(self) -> dict[Any, str | None]:
        return {name: column.number_format for name, column in self._stored.columns.items()}

    def _exported(self, fills: Fills, suffix: str, for_r: bool = False) -> pd.DataFrame:
        """The filled table, as a file of another format should hold it."""
        table = self._filled_values(fills)
        if suffix != ".parquet":
            for name, column in self._stored.columns.items():
                table[name] = column.exported(table[name], fills.get(name), for_r)
        return table

    def _filled_values(self, fills: Fills) -> pd.DataFrame:
        table = self._values.copy()
        for name, values in fills.items():
            table[name] = put(table[name], table.index.isin(values.index), values)
        return table
