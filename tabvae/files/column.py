"""One column of a file: from its cells to their values, and from new values to cells that look like the others."""

import warnings
from collections.abc import Hashable, Mapping
from typing import Any

import pandas as pd
from pandas.api.types import infer_dtype, is_list_like, is_numeric_dtype, is_string_dtype, pandas_dtype

from ..messages import Message, Options, either
from ..schema.guess import stray_among_numbers
from . import clocks, dates
from .doubt import assume, doubt
from .numbers import SPACES, Marks, marks_that_fit

DASHES = ["-", "–", "—"]
GAPS = ["", "NA", "N/A", "n/a", "na", "N/a", "NaN", "nan", "NAN", "NULL", "null", "#N/A", "<NA>", "?", *DASHES]
"""What a gap may look like. pandas would add "None", which is a label in many tables."""
GAPS_AMONG_NUMBERS = [".", "..", "--", "#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"]
"""What Stata and SAS write for a gap, and a spreadsheet for an error."""
BOOLEANS = {"True": True, "TRUE": True, "true": True, "False": False, "FALSE": False, "false": False}
MOSTLY = 0.9

OPTIONS = {"decimal", "thousands", "na_values", "keep_default_na", "na_filter", "true_values", "false_values"}
OPTIONS |= {"dtype", "dtype_backend", "converters", "parse_dates", "date_format", "dayfirst"}
"""The options of pandas' readers that say what a cell means. The others say where the cells are."""


def listed(option: Any) -> list[Any]:
    return [] if option is None else list(option) if is_list_like(option) else [option]


def is_unnamed(name: object) -> bool:
    return str(name).startswith("Unnamed: ")


def named_dates(options: dict[str, Any]) -> list[Any]:
    return [key for key in listed(options.get("parse_dates")) if not isinstance(key, bool)]


def read_columns(cells: pd.DataFrame, options: dict[str, Any]) -> dict[Hashable, "Column"]:
    """Every column that has a name or a value."""
    known = {*cells, *map(str, cells), *range(cells.shape[1])}
    named = [key for name in OPTIONS if isinstance(options.get(name), Mapping) for key in options[name]]
    if unknown := [key for key in named + named_dates(options) if key not in known]:
        doubt(f"The options name the column {unknown[0]!r}, but the columns are {list(cells)[:30]}.")
    if not {"decimal", "thousands"} & set(options):
        options = options | find_marks(cells)
    columns = [Column(values, j, options) for j, (_, values) in enumerate(cells.items())]
    sure_gaps = {word for column in columns if not column.has_labels for word in column.gap_words}
    if words := sorted(sure_gaps.intersection(GAPS_AMONG_NUMBERS) - set(listed(options.get("na_values")))):
        assume(f"The file has {words[0]!r} among its numbers", na_values=words)
    for column in columns:
        if column.has_labels:
            column.warn_of_labels(sure_gaps)
    return {column.name: column for column in columns if len(column.cells) or not is_unnamed(column.name)}


def distinct_text(cells: pd.Series) -> pd.Series:
    """The different cells that are text, and no word for a gap."""
    text = cells[[isinstance(cell, str) for cell in cells]].astype("string").str.strip()
    return text[~text.isin([*GAPS, *GAPS_AMONG_NUMBERS])].drop_duplicates()


def find_marks(cells: pd.DataFrame) -> Options:
    """The decimal mark and the thousands separator, if the columns of numbers allow only one reading."""
    texts = [distinct_text(values) for _, values in cells.items()]
    texts = [text for text in texts if text.str.fullmatch(rf"[-+\d.,'eE{SPACES}]+").all()]
    odd = [text for text in texts if not Marks().match(text).all() and marks_that_fit(text)]
    if not odd:
        return Options()
    fitting = marks_that_fit(pd.concat([*odd, *(text for text in texts if Marks().match(text).all())]))
    if len(fitting) != 1:
        return Options()
    example = odd[0][~Marks().match(odd[0])].iloc[0]
    assume(f"The file has numbers such as {example!r}", **fitting[0].options)
    return fitting[0].options


def are_codes(labels: pd.Series, longest: int) -> bool:
    """Whether most labels are a few capitals, such as EU."""
    return labels.str.fullmatch(f"[A-Z][A-Z0-9]{{1,{longest - 1}}}").astype(float).mean() > 0.5


class Column:
    """The observed `cells` as the file has them, their `text` and their `values`, and the `gap_words` of the rest."""

    def __init__(self, cells: pd.Series, position: int, options: dict[str, Any]) -> None:
        self.name, self.position, self.options = cells.name, position, options
        self.keys = [self.name, str(self.name), position]
        self.marks = Marks(options.get("decimal", "."), options.get("thousands"))
        text = cells
        if cells.dtype == object:  # a workbook's numbers, as its text would spell them
            text = cells.map(lambda cell: str(cell).replace(".", self.marks.decimal) if type(cell) is float else cell)
        text = text.astype("string").str.strip()
        missing = self.find_gaps(text)
        self.gap_words = sorted(set(text[missing]) - {""})
        self.cells, self.text = cells[~missing], text[~missing]
        self.values = self.read()
        self.has_labels = str(self.values.dtype) in ("string", "category")

    def option(self, name: str) -> Any:
        """An option is one value for all the columns, or a mapping from some names or positions to theirs."""
        value = self.options.get(name)
        return next((value[key] for key in self.keys if key in value), None) if isinstance(value, Mapping) else value

    def find_gaps(self, text: pd.Series) -> pd.Series:
        """An empty cell is always a gap, and a minus sign beside plus signs is a label."""
        usual = {None: GAPS, True: [*GAPS, "None"], False: []}[self.option("keep_default_na")]
        if text.isin(["+", "++", "+++"]).any():
            usual = [word for word in usual if word not in DASHES]
        others = text[~text.isin([*GAPS, *GAPS_AMONG_NUMBERS])]
        if usual and len(others) and others.str.match(r"[-+]?[.,]?\d").all():
            usual = usual + GAPS_AMONG_NUMBERS
        own = listed(self.option("na_values"))
        missing = text.isin(["", *usual, *map(str, own)])
        if codes := pd.to_numeric(pd.Series(own, dtype=object), errors="coerce").dropna().tolist():  # -99 is -99.0 too
            missing |= pd.to_numeric(self.marks.plain(text), errors="coerce").isin(codes).astype(bool)
        return missing & self.options.get("na_filter", True)

    def read(self) -> pd.Series:
        cells, text, dtype = self.cells, self.text, self.option("dtype")
        typed = len(cells) > 0 and not any(isinstance(cell, str) for cell in cells)
        if converter := self.option("converters"):
            return cells.astype(object).map(converter)
        if any(key in self.keys for key in named_dates(self.options)) and infer_dtype(cells) != "datetime":
            return self.read_dates(named=True)
        if dtype is None:
            return cells.infer_objects().convert_dtypes() if typed else self.guess()
        if dtype == "category" or is_string_dtype(pandas_dtype(dtype)):
            return (cells.infer_objects() if typed else text).astype(dtype)
        return (self.marks.read(text) if self.marks.match(text).all() else self.guess()).astype(dtype)

    def guess(self) -> pd.Series:
        text, booleans = self.text, BOOLEANS | dict.fromkeys(listed(self.option("true_values")), True)
        booleans |= dict.fromkeys(listed(self.option("false_values")), False)
        if text.empty:
            return text.astype("Int64")
        if text.isin(booleans).all():
            return text.map(booleans).astype("boolean")
        if text.str.fullmatch(dates.DATE).mean() > MOSTLY:
            return self.read_dates(named=False)
        if text.str.fullmatch(clocks.CLOCK).all():
            return clocks.read(text)
        numbers = self.marks.match(text)
        has_zeros = text.str.match(r"0\d").any() and (numbers | text.str.fullmatch(r"[A-Z]?\d[\d.]*")).all()
        if has_zeros or text.str.fullmatch(r"\+\d+").all():
            return text.astype("category")  # codes, such as 01067, 038.9 beside V45.8, or +44
        if numbers.all():
            self.doubt_numbering()
            return self.marks.read(text)
        if stray_among_numbers(text.str.replace(f"[{SPACES}]", " ", regex=True).value_counts()) is not None:
            raise ValueError(self.advice_on_numbers(text[~numbers]))
        return text

    def doubt_numbering(self) -> None:
        """Sections and versions run 1.9, 1.10, 1.11, and never have a 1.05."""
        text = self.text
        tenths = text[text.str.fullmatch(r"\d+\.[1-9]0")]
        if len(tenths) and text.str.fullmatch(r"\d+\.(0|[1-9]\d?)").all() and text.str.fullmatch(r"\d+\.\d").any():
            numbers, labels = (Options(dtype={self.name: kind}) for kind in ("float", "category"))
            cause = f"Column {self.name!r} has {tenths.iloc[0]!r} beside shorter numbers, as sections do."
            doubt(f"{cause} If they are labels, pass ", labels, "; if they are numbers, ", numbers, ".")

    def read_dates(self, named: bool) -> pd.Series:
        """Dates that begin with the year need no format. Others get the only one that fits, or any if `named`."""
        text, form, dayfirst = self.text, self.option("date_format"), bool(self.option("dayfirst"))
        year_first = text.str.fullmatch(dates.ISO_DATE)
        if not form and (named or dayfirst):
            fitting = dates.formats_that_fit(text) or ["mixed"]
            form = fitting[0 if dayfirst else -1]
        elif not (form or year_first.all()) and (form := dates.only_format(text[~year_first])):
            example = text[~year_first].iloc[0]
            assume(f"Column {self.name!r} has dates such as {example!r}", date_format={self.name: form})
        values = dates.read(text, form, dayfirst) if form else None
        if values is None or values.isna().any():  # a workbook can hold real dates beside some that were typed as text
            iso = dates.read(text.where(year_first), "mixed")
            values = iso if values is None or year_first.all() else values.fillna(iso)
        if values.isna().any():
            raise ValueError(self.advice_on_dates())
        return values

    def spell(self, fills: pd.Series) -> pd.Series:
        """Cells for these values. One that the column has keeps its commonest spelling, and typed cells stay typed."""
        counts = self.cells.groupby([self.values.to_numpy(object), self.cells.to_numpy(object)], sort=False).size()
        known = {value: cell.strip() if isinstance(cell, str) else cell for value, cell in counts.sort_values().index}
        new = fills[[value not in known for value in fills]].drop_duplicates()
        if len(new) and len(self.cells) and infer_dtype(self.cells) == "string":
            if is_numeric_dtype(self.values):
                known |= zip(new, self.marks.spell(new, self.text), strict=True)
            elif self.values.dtype.kind == "M":
                known |= zip(new, dates.spell(new, self.text, self.values, self.option("date_format")), strict=True)
            elif self.values.dtype.kind == "m":
                known |= zip(new, clocks.spell(new, self.text), strict=True)
        return pd.Series([known.get(value, value) for value in fills.astype(object)], fills.index, dtype=object)

    @property
    def is_spelled_time(self) -> bool:
        """Whether the cells are clock times or times with a zone, which only their own text keeps as they are."""
        is_time = self.values.dtype.kind == "m" or getattr(self.values.dtype, "tz", None) is not None
        return is_time and infer_dtype(self.cells) == "string"

    @property
    def is_spelled_number(self) -> bool:
        return self.values.dtype.kind == "f" and infer_dtype(self.cells) == "string"

    @property
    def number_format(self) -> str | None:
        """A workbook's format that shows the numbers as the file does, if they all have the same decimals."""
        decimals = self.marks.plain(self.text).str.extract(r"\.(\d+)$", expand=False).str.len()
        alike = decimals.nunique(dropna=False) == 1 and decimals.all(skipna=False)
        return "0." + "0" * decimals.iloc[0] if alike else None

    def warn_of_labels(self, sure_gaps: set[str]) -> None:
        """Warn of a gap word that may be a label, such as NA beside EU, and of a label that is spelled in two ways.

        The first is a doubt, unless the file also has that word among its numbers: the `sure_gaps`. Among codes of two
        letters, NA is always one.
        """
        labels = self.text.drop_duplicates()
        suspects = [*DASHES, "NA"] if are_codes(labels, longest=5) else DASHES
        for word in sorted(set(self.gap_words) & set(suspects) - set(listed(self.option("na_values")))):
            cause = f"In column {self.name!r}, {word!r} may be a label, but by default it marks a gap."
            advice = Options(keep_default_na=False), "; if it is a gap, ", self.as_gaps([word])
            message = Message(f"{cause} To keep it, pass ", *advice, ".")
            if word in sure_gaps and not (word == "NA" and are_codes(labels, longest=2)):
                warnings.warn(message, stacklevel=2)
            else:
                doubt(message)
        if self.option("keep_default_na") is not False and labels.isin(["."]).any():
            advice = self.as_gaps(["."]), "; if it is a label, ", Options(keep_default_na=False)
            doubt(f"Column {self.name!r} has '.' among its labels. If that is a gap, pass ", *advice, ".")
        keys = labels.str.normalize("NFKC").str.casefold().str.replace(r"\s+", " ", regex=True).str.removesuffix(".")
        if keys.duplicated().any():
            one, other, *_ = labels[keys == keys[keys.duplicated()].iloc[0]]
            cause = f"Column {self.name!r} has both {one!r} and {other!r}, which count as two labels."
            warnings.warn(f"{cause} If they are one, spell them alike.", stacklevel=2)

    def advice_on_numbers(self, strays: pd.Series) -> Message:
        if fitting := marks_that_fit(self.text):
            advice = Message("Pass ", either(marks.options for marks in fitting))
        elif len(words := strays[~strays.str.match(r"[^#]*\d")]):
            strays, advice = words, Message("If that is a gap, pass ", self.as_gaps(words))
        else:
            advice = Message("Leave only the number in each such cell")
        return Message(f"Column {self.name!r} looks like numbers, but has {strays.iloc[0]!r}. ", advice, self.as_text())

    def advice_on_dates(self) -> Message:
        text, name, given = self.text, self.name, self.options.get("date_format")
        if forms := dates.formats_that_fit(text):
            others = [key for key in named_dates(self.options) if key not in self.keys]
            settled = given if isinstance(given, Mapping) else dict.fromkeys(others, given) if given else {}
            mends = [Options(date_format={**settled, name: form} if settled else form) for form in forms]
            mends[0] = Options(parse_dates=[*others, name], **mends[0])
            advice = Message(f"has dates such as {text.iloc[0]!r}. Pass ", either(mends))
        elif len(strays := text[dates.read(text, "mixed").isna()]):
            cause = f"looks like dates, but has {strays.iloc[0]!r}."
            advice = Message(f"{cause} If that is a gap, pass ", self.as_gaps(strays))
        else:
            mixed, dayfirst = Options(date_format="mixed"), Options(dayfirst=True)
            advice = Message("has dates in several formats. Pass ", mixed, ", and if days come first, ", dayfirst)
        return Message(f"Column {name!r} ", advice, self.as_text())

    def as_gaps(self, words: Any) -> Options:
        """The option that makes these words gaps as well. Where the usual ones are labels, it names this column."""
        given, every = self.options.get("na_values"), [*listed(self.option("na_values")), *sorted(set(words))[:20]]
        if isinstance(given, Mapping) or (given is None and self.option("keep_default_na") is False):
            return Options(na_values={**(given or {}), self.name: every})
        return Options(na_values=every)

    def as_text(self) -> Message:
        given = self.options.get("dtype")
        types = {**(given if isinstance(given, Mapping) else {}), self.name: "category"}
        return Message("; or to keep them as text, ", Options(dtype=types), ".")
