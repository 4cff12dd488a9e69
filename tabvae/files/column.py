"""One column of a file: from its cells to their values, and from new values to cells that look like the others."""

import datetime
import warnings
from collections.abc import Hashable, Mapping
from typing import Any

import pandas as pd
from pandas.api.types import infer_dtype, is_numeric_dtype, is_string_dtype, pandas_dtype

from ..messages import brief
from ..schema.spelling import GAPS_AMONG_NUMBERS, is_among
from . import clocks, dates
from .doubt import assume, doubt
from .gaps import doubt_gaps, find_gaps
from .layout import MOSTLY
from .numbers import Marks, read_numbers_or_labels
from .options import ColumnOptions, listed


def read_columns(cells: pd.DataFrame, positions: dict[Hashable, int], given: dict[str, Any]) -> dict[Any, "Column"]:
    """Each column on its own, but for what holds in the whole file: its words for a gap."""
    options = given | {"parse_dates": [key for key in listed(given.get("parse_dates")) if not isinstance(key, bool)]}
    known = {*cells, *map(str, cells), *positions.values()}
    named = [key for value in options.values() if isinstance(value, Mapping) for key in value]
    if unknown := [key for key in named + options["parse_dates"] if key not in known]:
        doubt(f"The options name {unknown[0]!r}, but the columns are {', '.join(map(brief, cells.columns[:30]))}.")
    columns = {name: Column(cells[name], ColumnOptions(options, name, j)) for name, j in positions.items()}
    sure_gaps = {word for column in columns.values() if not column.has_labels for word in column.gap_words}
    if words := sorted(sure_gaps.intersection(GAPS_AMONG_NUMBERS) - set(listed(options.get("na_values")))):
        assume(f"The file has {words[0]!r} among its numbers", na_values=words)
    for column in columns.values():
        if column.has_labels:
            column.warn_of_labels(sure_gaps)
    return columns


class Column:
    """The observed `cells` as the file has them, their `text` and their `values`, and the `gap_words` of the rest."""

    def __init__(self, cells: pd.Series, options: ColumnOptions) -> None:
        self.options, self.marks = options, Marks.of(options.given)
        text = self.marks.text(cells)
        missing = find_gaps(text, options)
        self.gap_words = sorted(set(text[missing]) - {""})
        self.cells, self.text = cells[~missing], text[~missing]
        self.is_text = infer_dtype(self.cells) == "string"
        self.values = self.read()
        self.has_labels = str(self.values.dtype) in ("string", "category")

    def read(self) -> pd.Series:
        """The values, as the options say or else as the cells show."""
        cells, text, options = self.cells, self.text, self.options
        typed, dtype = len(cells) > 0 and not any(isinstance(cell, str) for cell in cells), options["dtype"]
        if converter := options["converters"]:
            return cells.map(converter)
        if set(options.keys) & set(options.given["parse_dates"]) and infer_dtype(cells) != "datetime":
            return dates.read(text, options, named=True)
        if typed and set(map(type, cells)) == {datetime.time, datetime.timedelta}:  # durations, some under a day
            return pd.to_timedelta(cells.map(lambda cell: str(cell) if type(cell) is datetime.time else cell))
        if dtype is None:
            return cells.infer_objects().convert_dtypes() if typed else self.guess()
        if dtype == "category" or is_string_dtype(pandas_dtype(dtype)):
            return (cells.infer_objects() if typed else text).astype(dtype)
        return (self.marks.read(text) if self.marks.match(text).all() else self.guess()).astype(dtype)

    def guess(self) -> pd.Series:
        text = self.text
        if text.empty:
            return text.astype("Int64")
        true, false = (is_among(text, [word, *listed(self.options[f"{word}_values"])]) for word in ("true", "false"))
        if (true | false).all():
            return true.astype("boolean")
        if text.str.fullmatch(dates.DATE).mean() > MOSTLY:
            return dates.read(text, self.options, named=False)
        if text.str.fullmatch(clocks.CLOCK).all():
            return clocks.read(text)
        return read_numbers_or_labels(text, self.options)

    def warn_of_labels(self, sure_gaps: set[str]) -> None:
        """Speak of words that may be gaps or labels, and of a label that is spelled in two ways."""
        labels = self.text.drop_duplicates()
        doubt_gaps(labels, self.gap_words, sure_gaps, self.options)
        keys = labels.str.normalize("NFKC").str.casefold().str.replace(r"\s+", " ", regex=True).str.removesuffix(".")
        if keys.duplicated().any():
            one, other, *_ = labels[keys == keys[keys.duplicated()].iloc[0]]
            cause = f"Column {brief(self.options.name)} has both {brief(one)} and {brief(other)}"
            warnings.warn(f"{cause}, which count as two labels. If they are one, spell them alike.", stacklevel=2)

    def spell(self, fills: pd.Series) -> pd.Series:
        """Cells for these values. One that the column has keeps its commonest spelling, and typed cells stay typed."""
        counts = self.cells.groupby([self.values.to_numpy(object), self.cells.to_numpy(object)], sort=False).size()
        known = dict(counts.sort_values().index.tolist())
        new = fills[[value not in known for value in fills]].drop_duplicates()
        if len(new) and self.is_text:
            if is_numeric_dtype(self.values):
                known |= zip(new, self.marks.spell(new, self.text), strict=True)
            elif self.values.dtype.kind == "M":
                known |= zip(new, dates.spell(new, self.text, self.values, self.options["date_format"]), strict=True)
            elif self.values.dtype.kind == "m":
                known |= zip(new, clocks.spell(new, self.text), strict=True)
        return pd.Series([known.get(value, value) for value in fills.astype(object)], fills.index, dtype=object)

    def exported(self, values: pd.Series, cells: pd.Series, for_r: bool) -> pd.Series:
        """The `values` for another format, or the text of their `cells` where a value would say something else."""
        text = cells.astype("string").where(values.notna())
        if for_r and values.dtype.kind in "if":
            return self.marks.plain(text) if self.is_text and values.dtype.kind == "f" else values
        says_more = values.dtype.kind == "m" or getattr(values.dtype, "tz", None) or self.text.str.endswith("%").any()
        return text if self.is_text and says_more else values

    @property
    def number_format(self) -> str | None:
        """A workbook's format that shows the numbers as the file's text does, if they all have the same decimals."""
        decimals = set(self.marks.decimals(self.text)) if self.is_text and self.values.dtype.kind == "f" else ()
        return "0." + "0" * max(decimals) if len(decimals) == 1 and max(decimals) else None
