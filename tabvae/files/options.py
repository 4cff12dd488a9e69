"""The options for reading, and the warnings and errors that advise them."""

import warnings
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

from pandas.api.types import is_list_like

from ..messages import LONGEST_QUOTE, Message, Options, brief

OURS = {
    *("skiprows", "skipfooter", "nrows", "header", "names", "usecols", "index_col"),
    *("na_values", "keep_default_na", "na_filter", "true_values", "false_values", "decimal", "thousands"),
    *("dtype", "dtype_backend", "converters", "parse_dates", "date_format", "dayfirst", "latest_year"),
}
"""The options that say where the table is and what its cells mean. The others steer pandas' parser."""


class Doubt(UserWarning):
    """The file can be read in two ways, and the usual one was taken. The message names the options that settle it."""


class Assumption(UserWarning):
    """The file has one reading, which was taken. The message says what was assumed."""


def doubt(*parts: str | Options) -> None:
    warnings.warn(Message(*parts), Doubt, stacklevel=2)


def assume(cause: str, *advice: str | Options, **options: object) -> None:
    """Say that the file is read with these options, which the user can pass to make it quiet."""
    warnings.warn(Message(f"{cause}, so it was read with ", Options(options), *advice, "."), Assumption, stacklevel=2)


def for_pandas(options: dict[str, Any]) -> dict[str, Any]:
    if in_parts := [name for name in ("chunksize", "iterator") if options.get(name)]:
        raise TypeError(f"A table is read whole, so there is no option {in_parts[0]!r}.")
    return {name: value for name, value in options.items() if name not in OURS}


def listed(option: Any) -> list[Any]:
    return [] if option is None else list(option) if is_list_like(option) else [option]


class ColumnOptions:
    """Each of the `given` options is one value for all the columns, or a mapping from names or positions to theirs."""

    def __init__(self, given: dict[str, Any], name: Hashable, position: int) -> None:
        self.given, self.name, self.keys = given, name, [name, str(name), position]

    def __getitem__(self, option: str) -> Any:
        value = self.given.get(option)
        return next((value[key] for key in self.keys if key in value), None) if isinstance(value, Mapping) else value

    def as_gaps(self, words: Iterable[str]) -> Options:
        """The option that makes these words gaps as well. Where the usual ones are labels, it names this column."""
        given, every = self.given.get("na_values"), [*listed(self["na_values"]), *sorted(set(words))[:20]]
        if isinstance(given, Mapping) or (given is None and self["keep_default_na"] is False):
            return Options(na_values={**(given or {}), self.name: every})
        return Options(na_values=every)

    def refusal(self, *cause_and_advice: str | Options) -> ValueError:
        """An error about this column, which ends by saying how to keep it as text."""
        given = self.given.get("dtype")
        as_text = Options(dtype={**(given if isinstance(given, Mapping) else {}), self.name: "category"})
        parts = f"Column {brief(self.name)} ", *cause_and_advice, "; or to keep them as text, ", as_text, "."
        return ValueError(Message(*parts))

    def stray(self, kind: str, cells: Iterable[str]) -> ValueError:
        """The error for a few `cells` that are not of the column's `kind`."""
        cause = f"looks like {kind}, but has {brief(next(iter(cells)))}. If that is a gap, "
        words = [cell for cell in cells if len(cell) < LONGEST_QUOTE]
        return self.refusal(cause, Message("pass ", self.as_gaps(words)) if words else "empty its cell")
