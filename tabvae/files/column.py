"""One column of a file: from its cells to their values, and from new values to cells that look like the others."""

import datetime
import warnings
from collections.abc import Hashable, Mapping
from typing import Any

import pandas as pd
from pandas.api.types import infer_dtype, is_numeric_dtype, is_string_dtype, pandas_dtype

from ..messages import Message, Options, brief
from ..schema.spelling import DASHES, GAPS, GAPS_AMONG_NUMBERS, is_among
from .dates import CLOCK, DATE, read_clocks, read_dates, spell_clocks, spell_dates
from .layout import MOSTLY
from .numbers import Marks, read_numbers_or_labels
from .options import ColumnOptions, assume, doubt, listed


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
        formats = options.given.get("date_format")
        dated = {*options.given["parse_dates"], *(formats if isinstance(formats, Mapping) else ())}
        if dated.intersection(options.keys) and infer_dtype(cells) != "datetime":
            return read_dates(text, options, named=True)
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
        true, false = ([word, *listed(self.options[f"{word}_values"])] for word in ("true", "false"))
        if is_among(text.drop_duplicates(), true + false).all():
            return is_among(text, true).astype("boolean")
        if text.str.fullmatch(DATE).mean() > MOSTLY:
            return read_dates(text, self.options, named=False)
        if text.str.fullmatch(CLOCK).all():
            return read_clocks(text)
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
        new = fills[[value not in known for value in fills.tolist()]].drop_duplicates()
        if len(new) and self.is_text:
            if is_numeric_dtype(self.values):
                known |= zip(new, self.marks.spell(new, self.text), strict=True)
            elif self.values.dtype.kind == "M":
                known |= zip(new, spell_dates(new, self.text, self.values, self.options["date_format"]), strict=True)
            elif self.values.dtype.kind == "m":
                known |= zip(new, spell_clocks(new, self.text), strict=True)
        return pd.Series([known.get(value, value) for value in fills.astype(object)], fills.index, dtype=object)

    def exported(self, values: pd.Series, fills: pd.Series | None, for_r: bool) -> pd.Series:
        """The filled `values` for another format, or their cells' text where a value would say something else."""
        kind, has_zone = values.dtype.kind, getattr(values.dtype, "tz", None)
        keeps_text = kind == "f" if for_r and kind in "if" else self.text.str.endswith("%").any()
        if not (self.is_text and (keeps_text or kind == "m" or has_zone)):
            return values
        text = pd.concat([self.text, None if fills is None else self.spell(fills).astype("string")])
        return self.marks.plain(text) if for_r and kind == "f" else text

    @property
    def number_format(self) -> str | None:
        """A workbook's format that shows the numbers as the file's text does, if they all have the same decimals."""
        decimals = set(self.marks.decimals(self.text)) if self.is_text and self.values.dtype.kind == "f" else ()
        return "0." + "0" * max(decimals) if len(decimals) == 1 and max(decimals) else None


def find_gaps(text: pd.Series, options: ColumnOptions) -> pd.Series:
    """An empty cell is always a gap, and a minus sign beside plus signs is a label."""
    usual = {None: GAPS, True: [*GAPS, "None"], False: []}[options["keep_default_na"]]
    if text.isin(["+", "++", "+++"]).any():
        usual = [word for word in usual if word not in DASHES]
    words = text.drop_duplicates()
    others = words[~is_among(words, [*GAPS, *GAPS_AMONG_NUMBERS])]
    if usual and len(others) and others.str.match(r"[-+−]?[.,]?\d").all():
        usual = usual + GAPS_AMONG_NUMBERS
    own = listed(options["na_values"])
    missing = text.isin(words[is_among(words, ["", *usual, *map(str, own)])])
    if codes := pd.to_numeric(pd.Series(own, dtype=object), errors="coerce").dropna().tolist():  # -99 is -99.0 too
        missing |= Marks.of(options.given).floats(text).isin(codes)
    return missing & (options["na_filter"] is not False)


def are_codes(labels: pd.Series, longest: int) -> bool:
    """Whether most labels are a few capitals, such as EU."""
    return labels.str.fullmatch(f"[A-Z][A-Z0-9]{{1,{longest - 1}}}").astype(float).mean() > 0.5


def doubt_gaps(labels: pd.Series, gap_words: list[str], sure_gaps: set[str], options: ColumnOptions) -> None:
    """Speak of a gap word that may be one of the `labels`, such as NA beside EU, and of a label that may be a gap.

    It is a doubt, unless the file also has that word among its numbers: the `sure_gaps`. Among codes of two letters,
    NA is always one.
    """
    name, keep = options.name, Options(keep_default_na=False)
    suspects = [*DASHES, "NA"] if are_codes(labels, longest=5) else DASHES
    if labels.str.fullmatch("[A-Z][a-z]?").astype(float).mean() > 0.5:
        suspects = [*suspects, "Na"]  # beside K and Mg
    for word in sorted(set(gap_words) & set(suspects) - set(listed(options["na_values"]))):
        cause = f"In column {brief(name)}, {word!r} may be a label, but by default it marks a gap."
        message = Message(f"{cause} To keep it, pass ", keep, "; if it is a gap, ", options.as_gaps([word]), ".")
        if word in sure_gaps and not (word == "NA" and are_codes(labels, longest=2)):
            warnings.warn(message, stacklevel=2)
        else:
            doubt(message)
    if options["keep_default_na"] is not False and labels.isin(["."]).any():
        cause = f"Column {brief(name)} has '.' among its labels."
        doubt(f"{cause} If that is a gap, pass ", options.as_gaps(["."]), "; if it is a label, ", keep, ".")
