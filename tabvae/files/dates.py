"""Dates and clock times as text, in both directions."""

import re
import warnings
from collections.abc import Callable, Mapping
from itertools import product

import pandas as pd
from pandas.tseries.api import guess_datetime_format

from ..messages import Options, brief, either
from .options import ColumnOptions, assume

MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[A-Za-z]*\.?"
ISO_DATE = r"\d{4}[-/.]\d{1,2}[-/.]\d{1,2}([ T].*)?"
DATE = rf"({ISO_DATE}|(\d\d?[-/.]\d\d?[-/.]\d\d+|\d\d?[-/ ]?{MONTH}[-/ ]?\d\d+|{MONTH}[- ]\d\d?,?[- ]\d\d+)([ T].*)?)"
SHORT_YEAR = re.compile(r"^((?!\d{4})\w+[-/. ]+\w+[-/., ]+|\d\d?[A-Za-z]{3})(\d\d)\b")
LATEST_YEAR = 2068
"""By default a year of two digits is no later than this, as in pandas."""
ZONE = r".*:[\d.]+( ?(?:Z|UTC|[+-]\d\d:?\d\d))"
"""A time that ends in a zone, which is the one group."""
CLOCK = r"(\d+):([0-5]\d)(?::([0-5]\d)(?:\.(\d+))?)?( ?[AaPp][Mm])?"
"""Such as 08:30, 8:30 PM or 26:05:00. Times of day are read as durations too."""
EXAMPLES = 20


def parsed(text: pd.Series, form: str, dayfirst: bool = False) -> pd.Series:
    """NaT where a cell does not fit the format. Times in several zones are put in UTC."""
    utc = text.dropna().str.extract(f"{ZONE}$", expand=False).nunique(dropna=False) > 1
    text = text.str.replace(r"(?i)(sep)t\b", r"\1", regex=True)  # British spreadsheets write Sept
    return pd.to_datetime(text, format=form, dayfirst=dayfirst, utc=utc, errors="coerce")


def formats_that_fit(text: pd.Series) -> list[str]:
    """The formats that read every cell, with any that has the day first at the front."""
    forms = set()
    with warnings.catch_warnings(action="ignore"):  # pandas warns when a date cannot have the order that is tried
        for example in text.drop_duplicates().head(EXAMPLES):
            # pandas guesses from neither a month in capitals, a two-digit year nor most times of a 12-hour clock
            example = re.sub(MONTH, lambda month: month[0].title(), example)
            example, short = SHORT_YEAR.subn(r"\g<1>20\2", re.sub(r"\d\d?(:[\d:. ]+)(?i:[AP]M)", r"11\1AM", example))
            guesses = filter(None, (guess_datetime_format(example, dayfirst) for dayfirst in (False, True)))
            forms |= {form.replace("%Y", "%y") if short else form for form in guesses if not re.match("%Y.?%d", form)}
    return [form for form in sorted(forms) if parsed(text, form).notna().all()]


def read_dates(text: pd.Series, options: ColumnOptions, named: bool) -> pd.Series:
    """Dates that begin with the year need no format. Others get the only one that fits, or any if `named` as dates."""
    form, dayfirst, year_first = options["date_format"], bool(options["dayfirst"]), text.str.fullmatch(ISO_DATE)
    others = text[~year_first]
    if not form and (named or dayfirst):
        form = (formats_that_fit(text) or ["mixed"])[0 if dayfirst else -1]
    elif not form and (forms := formats_that_fit(others)) and len({tuple(parsed(others, f)) for f in forms}) == 1:
        form = forms[0]
        assume(
            f"Column {brief(options.name)} has dates such as {brief(others.iloc[0])}", date_format={options.name: form}
        )
    values = parsed(text, form, dayfirst) if form else parsed(text.where(year_first), "mixed")
    if values.isna().any():  # a workbook can hold real dates beside some that were typed as text
        iso = parsed(text.where(year_first), "mixed")
        values = iso if year_first.all() else values.fillna(iso)
    if values.isna().any():
        raise refusal(text, options)
    short = text.str.match(SHORT_YEAR.pattern) & ("%Y" not in (form or "%Y"))
    return values.mask(short, in_century(values[short], text[short], options)) if short.any() else values


def in_century(values: pd.Series, text: pd.Series, options: ColumnOptions) -> pd.Series:
    """Dates whose years have two digits. The usual century is stated, unless their format is given and all are past."""
    if latest := options["latest_year"]:
        return values.map(lambda date: date + pd.DateOffset(years=(int(latest) - date.year) // 100 * 100))
    last, today = values.idxmax(), pd.Timestamp.now(values.dt.tz)
    if not options["date_format"] or values[last] > today:
        year, cause = values[last].year, f"Column {brief(options.name)} has dates with no century"
        other = Options(latest_year=today.year if year > today.year else year - 100)
        effect = f", which puts {brief(text[last])} in {year}; for the century before, pass "
        assume(cause, effect, other, latest_year=LATEST_YEAR)
    return values


def refusal(text: pd.Series, options: ColumnOptions) -> ValueError:
    """The error for dates that cannot be read. Its advice keeps the formats that other columns were given."""
    if forms := formats_that_fit(text):
        given = options.given.get("date_format")
        others = [key for key in options.given["parse_dates"] if key not in options.keys]
        settled = given if isinstance(given, Mapping) else dict.fromkeys(others, given) if given else {}
        choices = [Options(date_format={**settled, options.name: form} if settled else form) for form in forms]
        choices[0] = Options(parse_dates=[*others, options.name], **choices[0])
        return options.refusal(f"has dates such as {brief(text.iloc[0])}. Pass ", either(choices))
    if len(strays := text[parsed(text, "mixed").isna()]):
        return options.stray("dates", strays)
    mixed, dayfirst = Options(date_format="mixed"), Options(dayfirst=True)
    return options.refusal("has dates in several formats. Pass ", mixed, ", and if days come first, ", dayfirst)


def spell_dates(values: pd.Series, like: pd.Series, known: pd.Series, form: str | None) -> list[str]:
    """The values in the format that best turns the `known` dates into their cells, `like`, and in the first's zone."""
    zone = "".join(re.findall(f"{ZONE}$", like.iloc[0]))
    decimals = len("".join(re.findall(r":\d\d\.(\d+)", like.iloc[0])))

    def written(date: pd.Timestamp, form: str, unpadded: str, case: Callable[[str], str]) -> str:
        date = date.tz_convert(pd.Timestamp(f"2000-01-01 00:00{zone}").tz) if zone else date
        form = re.sub(" ?%[zZ]|Z$", zone, form).replace("%f", f"{date.microsecond:06}000"[:decimals])
        for field in unpadded:  # strftime's own %-d does not exist on Windows
            form = form.replace(f"%{field}", str(int(date.strftime(f"%{field}"))))
        return case(date.strftime(form))

    def agreement(style: tuple) -> int:
        return sum(written(date, *style) == cell for date, cell in zip(known.head(100), like, strict=False))

    forms = [
        f for f in (form, *formats_that_fit(like.head(EXAMPLES)), *formats_that_fit(like.head(1))) if f and "%" in f
    ]
    styles = product([*forms, "%Y-%m-%d %H:%M:%S"], ("", "d", "dm", "dmHI"), (str, str.upper, str.lower))
    best: tuple = max(styles, key=agreement)
    return [written(date, *best) for date in values]


def read_clocks(text: pd.Series) -> pd.Series:
    hours, minutes, seconds, fraction, half = (part for _, part in text.str.extract(CLOCK).fillna("").items())
    hours = hours.astype(int)
    hours = hours.where(half == "", hours % 12 + 12 * half.str.contains("[Pp]").astype(int))
    seconds = ("0" + seconds + "." + fraction).astype(float)
    return pd.to_timedelta(3600 * hours + 60 * minutes.astype(int) + seconds, "s")


def spell_clocks(values: pd.Series, like: pd.Series) -> list[str]:
    """The values with the padding, the seconds and the kind of clock that the cells `like` have."""
    parts = like.str.extract(CLOCK).fillna("")
    padding, has_seconds, decimals = parts[0].str.len().min(), (parts[2] != "").any(), parts[3].str.len().max()
    half, cells = parts[4].max(), []
    for value in values:
        minutes, seconds = divmod(round(value.total_seconds(), decimals), 60)
        hours, minutes = divmod(int(minutes), 60)
        ending = f":{seconds:0{2 + decimals + bool(decimals)}.{decimals}f}" if has_seconds else ""
        if half:
            letter = "AP"[hours >= 12] if half.isupper() else "ap"[hours >= 12]
            hours, ending = (hours - 1) % 12 + 1, ending + half[:-2] + letter + half[-1]
        cells.append(f"{hours:0{padding}}:{minutes:02}{ending}")
    return cells
