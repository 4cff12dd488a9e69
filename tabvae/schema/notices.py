"""Warnings about tables that can be filled, but whose fills would mislead."""

import math
import re
import warnings
from collections.abc import Hashable, Iterator

import numpy as np
import pandas as pd

from ..messages import Message, Options, brief
from .columns import Labels, Numbers, as_numbers
from .table import Schema

CODE = re.compile(r"-?(9+[678]?|88+|77+)(\.9+)?|-[178]")
"""The numbers that surveys and instruments write for "no answer"."""

MOST_PAIRED_COLUMNS = 300
FEWEST_UNASKED = 10
BY_CHANCE = 1e-4
"""How often a table whose gaps fall at random may get a warning about an unasked question."""

FAR = 0.25
"""A value is far outside a column's range if it is beyond it by this share of the range."""

Limits = dict[Hashable, tuple[float, float]]


def warn_of_codes(frame: pd.DataFrame, schema: Schema) -> None:
    for column in (column for column in schema.numbers if column.kind == "number"):
        if codes := codes_in(as_numbers(frame[column.name].dropna(), "number")):
            warnings.warn(
                f"Column {column.name!r} holds {' and '.join(f'{code:g}' for code in codes)}, far from its other "
                "values. If that is a code for a missing value, replace it with NaN; it is now taken as a real number.",
                stacklevel=3,
            )


def codes_in(numbers: np.ndarray) -> list[float]:
    """Repeated numbers such as -99 that lie a whole range away from the rest, or are the only ones far below zero."""
    values, counts = np.unique(numbers, return_counts=True)
    repeated = counts > 1
    repeated[3:-3] = False  # codes are among the three lowest values, or the three highest
    suspects = [value for value in values[repeated] if CODE.fullmatch(f"{value:.12g}")]
    rest = np.setdiff1d(values, suspects)
    if len(rest) < 3:
        return []
    low, high = rest[0], rest[-1]
    return [v for v in suspects if max(low - v, v - high) >= high - low or (v <= -9 and low >= 0)]


def warn_of_unasked(schema: Schema, x: np.ndarray, observed: np.ndarray) -> None:
    """Warn of columns that are missing in all rows of some kind, such as the distance driven by those with no car."""
    if x.shape[1] <= MOST_PAIRED_COLUMNS and (found := list(unasked(schema, x, observed))):
        more = f" The same goes for {len(found) - 3} more columns." if len(found) > 3 else ""
        warnings.warn(
            Message(
                f"{' '.join(found[:3])}{more} No row shows what belongs in those gaps, so their fills and intervals "
                "are guesses. If the question did not apply, leave them empty with ",
                Options(where=...),
                ".",
            ),
            stacklevel=3,
        )


def unasked(schema: Schema, x: np.ndarray, observed: np.ndarray) -> Iterator[str]:
    """For each such column, a sentence about the commonest kind of row that never has it."""
    log_chance = math.log(BY_CHANCE / x.shape[1] ** 2)
    for j in np.flatnonzero(~observed.all(0)):
        found = []
        for k, other in enumerate(schema.modelled):
            given, answered = x[observed[:, k], k], observed[observed[:, k], j]
            if answered.any() and not answered.all():
                fewest = max(log_chance / math.log(1 - answered.mean()), FEWEST_UNASKED)
                kinds = unanswered_kinds(other, given, answered)
                found += [(rows, kind, other) for rows, kind in kinds if rows >= fewest]
        if found:
            rows, kind, other = max(reversed(found), key=lambda entry: entry[0])  # of equals, a label is the clearest
            yield f"Column {schema.modelled[j].name!r} is missing in all {rows} rows where {other.name!r} {kind}."


def unanswered_kinds(column: Numbers | Labels, given: np.ndarray, answered: np.ndarray) -> list[tuple[int, str]]:
    """The kinds of value that no `answered` row has, with how many rows have each."""
    if isinstance(column, Labels):
        counts = np.bincount(given.astype(int))
        counts[given[answered].astype(int)] = 0
        return [(int(counts.max()), f"is {brief(column.labels[counts.argmax()])}")]
    low, high = given[answered].min(), given[answered].max()
    return [(int((given < low).sum()), "has its lowest values"), (int((given > high).sum()), "has its highest values")]


def widened(low: float, high: float, share: float) -> tuple[float, float]:
    return low - share * (high - low), high + share * (high - low)


def usual_limits(schema: Schema) -> Limits:
    return {column.name: widened(column.low, column.high, FAR) for column in schema.numbers}


def far_values(frame: pd.DataFrame, schema: Schema, limits: Limits, usual: str, effect: str) -> np.ndarray:
    """Which rows have a number beyond its column's `limits`. Each such column gets a warning."""
    rows = np.zeros(len(frame), bool)
    for column in schema.numbers:
        values, (low, high) = as_numbers(frame[column.name], column.kind), limits[column.name]
        far = (values < low) | (values > high)
        if far.any():
            example = frame[column.name][far].iloc[0]
            cause = f"Column {column.name!r} has {far.sum()} value(s) far outside {usual}, such as {example}."
            warnings.warn(f"{cause} {effect}", stacklevel=3)
        rows |= far
    return rows
