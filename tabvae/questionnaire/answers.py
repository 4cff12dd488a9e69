"""What a column expects as an answer, and how typed text becomes one."""

import datetime
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..schema.columns import Labels, Numbers

WORDS = {"yes": True, "true": True, "no": False, "false": False}
"""These answer a column of booleans, or of 0 and 1."""


class Range(NamedTuple):
    """The lowest and the highest value that a column had at fit. An answer may lie outside."""

    low: Any
    high: Any


def expected(column: Numbers | Labels) -> list[Any] | Range:
    if isinstance(column, Labels):
        return list(column.labels)
    return Range(*column.typed(np.array([column.low, column.high]), pd.Series(dtype=float)))


def understood(value: Any, column: Numbers | Labels) -> Any:
    """The value that an answer stands for. Blank text means "don't know", as None does."""
    if not pd.api.types.is_scalar(value) and not (isinstance(column, Labels) and isinstance(value, tuple)):
        raise ValueError(f"Column {column.name!r} takes one value, not {value!r}.")
    if not isinstance(value, str) or (isinstance(column, Labels) and value in column.labels):
        return value
    if not value.strip():
        return None
    return as_label(value, column.labels) if isinstance(column, Labels) else as_number(value.strip(), column)


def as_label(value: Any, labels: Sequence[Any]) -> Any:
    """The one label that is spelt like `value`, whatever its case; or else the value itself."""
    if not isinstance(value, str):
        return value
    word = value.strip().casefold()
    meanings: list[Any] = [WORDS[word]] if word in WORDS and set(labels) == {0, 1} else []
    with suppress(ValueError):
        meanings.append(float(word))
    alike = [label for label in labels if str(label).strip().casefold() == word or label in meanings]
    return alike[0] if len(alike) == 1 else value


def as_number(text: str, column: Numbers) -> Any:
    with suppress(ValueError):
        if column.kind == "number":
            return float(text)
        if column.kind == "date":
            return datetime.datetime.fromisoformat(text)  # other spellings leave the day and the month in doubt
        if column.kind == "time":
            return datetime.time.fromisoformat(text)
        if not text.isdigit():  # pandas would take those for nanoseconds
            return pd.Timedelta(text)
    example = {"number": "58 or 1.5", "date": "2019-11-07", "duration": "90 min", "time": "08:30"}[column.kind]
    raise ValueError(f"Column {column.name!r} must hold {column.kind}s, such as {example}, but the answer is {text!r}.")
