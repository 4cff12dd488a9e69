"""Redrawing the rows that a user's rule calls impossible."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from .donors import Matcher, nearest

SLACKS = [0.0] * 20 + np.geomspace(0.03, 4, 45).tolist()
"""For each redraw, how many standard deviations a value may stray from what its donors offer."""
STRAYS = 12
"""How often it tries that. A stray costs far less than a redraw."""

NAMED_ROWS = 10

Grids = dict[int, np.ndarray]
Failing = Callable[[np.ndarray], np.ndarray]
"""Which rows of an encoded table break the rule."""


def broken_rows(verdict: Any, index: pd.Index) -> np.ndarray:
    """Which rows the result of a user's rule marks as false. `pd.NA`, which an empty gap can give, is no objection."""
    if np.shape(verdict) != (len(index),):
        raise ValueError(
            f"valid must return one boolean for each of the {len(index)} rows, but its result has the shape "
            f"{np.shape(verdict)}."
        )
    if isinstance(verdict, pd.Series) and not verdict.index.equals(index):
        raise ValueError("valid must return its booleans in the table's order, with the table's own index.")
    verdict = pd.Series(verdict).convert_dtypes()
    if not pd.api.types.is_bool_dtype(verdict):
        raise ValueError(f"valid must return booleans, not values of the type {verdict.dtype}.")
    return ~verdict.to_numpy(bool, na_value=True)


def redraw(
    table: np.ndarray,
    weights: np.ndarray,
    matchers: list[Matcher],
    grids: Grids,
    failing: Failing,
    has_gaps: np.ndarray,
) -> np.ndarray:
    """`table`, with the gaps of its failing rows drawn again until they pass, or the attempts run out.

    If the donors offer nothing that passes, numbers stray ever further over their `grids`, and labels are picked
    blindly. That meets a rule such as an end after the very latest start.
    """
    strayed = np.zeros_like(has_gaps)
    for slack in SLACKS:
        if not (rows := failing(table) & has_gaps).any():
            break
        for matcher in matchers:
            table = drawn_again(table, weights, rows, matcher)
        offered = table.copy()
        for _ in range(STRAYS if slack else 0):
            if not (rows := failing(table) & has_gaps).any():
                break
            strayed |= rows
            for matcher in matchers:
                stray(table, offered, rows, matcher, grids, slack)
    if not strayed.any() or failing(table).any():
        return table

    for matcher in matchers:  # the columns that the rule does not concern have strayed too, and can come back
        proposal = drawn_again(table, weights, strayed, matcher)
        if matcher.column.sources is None:  # or the rows of one subject would part ways
            proposal = np.where(failing(proposal)[:, None], table, proposal)
        table = table if failing(proposal).any() else proposal
    return table


def drawn_again(table: np.ndarray, weights: np.ndarray, chosen: np.ndarray, matcher: Matcher) -> np.ndarray:
    """`table`, with one column's gaps redrawn in the `chosen` rows."""
    column, table = matcher.column, table.copy()
    if len(rows := column.gaps[chosen[column.gaps]]):
        column.put(table, rows, matcher.draw(table, weights, rows, matcher.generator.random(len(rows))))
    return table


def stray(
    table: np.ndarray, offered: np.ndarray, chosen: np.ndarray, matcher: Matcher, grids: Grids, slack: float
) -> None:
    """In the `chosen` rows, half of one column's gaps take the value `offered`, and the others stray from it."""
    column, generator = matcher.column, matcher.generator
    rows = column.gaps[chosen[column.gaps]]
    values = offered[rows, column.position]
    if column.position in grids:
        strays = nearest(grids[column.position], generator.normal(values, slack * column.values.std()))
    else:
        strays = generator.choice(column.distinct, len(rows))
    column.put(table, rows, np.where(generator.random(len(rows)) < 0.5, strays, values))


def refuse(broken: np.ndarray, has_gaps: np.ndarray, index: pd.Index) -> None:
    """Raise an error that names the `broken` rows, if there are any."""

    def named(rows: np.ndarray) -> str:
        more = f" and {rows.sum() - NAMED_ROWS} more" if rows.sum() > NAMED_ROWS else ""
        return f"{index[rows][:NAMED_ROWS].tolist()}{more}"

    causes = []
    if (rows := broken & ~has_gaps).any():
        causes.append(f"The rows {named(rows)} fail it as they were given, and have no gap to redraw.")
    if (rows := broken & has_gaps).any():
        causes.append(f"The rows {named(rows)} still fail it after {len(SLACKS)} redraws of their gaps.")
    if causes:
        raise ValueError(f"valid cannot be met. {' '.join(causes)} Correct or drop those rows, or loosen the rule.")
