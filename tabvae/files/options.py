"""The options that say what a column's cells mean, and the advice that adds to them."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

from pandas.api.types import is_list_like

from ..messages import LONGEST_QUOTE, Message, Options, brief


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
