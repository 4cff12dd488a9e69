"""Finding a column that never exceeds another, such as the dates of an admission and of a discharge."""

import numpy as np

from .formula import BY_CHANCE, EXACT, Formula, complete_rows, some_rows

MOST_ORDERS = 100


def find_orders(values: np.ndarray, comparable: np.ndarray, steps: np.ndarray) -> list[Formula]:
    """The orders among the pairs of columns that are `comparable`, less those that follow from two others."""
    some, pairs = some_rows(values), len(steps) ** 2
    never_above = np.array([~(column[:, None] > some).any(0) for column in some.T])
    overlap = np.nanmax(values, 0)[:, None] > np.nanmin(values, 0)
    evidence = np.zeros(comparable.shape)
    for pair in np.argwhere(comparable & overlap & never_above & ~never_above.T):
        evidence[tuple(pair)] = evidence_of(*complete_rows(values[:, pair]).T)
    holds = evidence > np.log(pairs / BY_CHANCE)
    direct = holds & ~(holds @ holds)
    strongest = np.argwhere(direct)[np.argsort(-evidence[direct], kind="stable")][:MOST_ORDERS]
    return [order_of(values, pair, steps[pair].max()) for pair in strongest]


def evidence_of(lower: np.ndarray, upper: np.ndarray) -> float:
    """Minus the log of the chance that no `lower` value would exceed its `upper` one, if they were paired at random."""
    if (lower > upper).any():
        return 0.0
    taken = np.arange(len(lower))  # from the least upper value on, each takes one of the lower ones that are left
    fitting = np.sort(lower).searchsorted(np.sort(upper), "right") - taken
    return -np.log(fitting / (len(lower) - taken)).sum()


def order_of(values: np.ndarray, pair: np.ndarray, step: float) -> Formula:
    """Columns that are never equal stay a step apart, unless that could push the lower one below zero."""
    lower, upper = complete_rows(values[:, pair]).T
    margin = min((upper - lower).min(), step or EXACT * upper.std(), abs(np.nanmin(values[:, pair[1]])))
    return Formula("order", pair.tolist(), [-1.0, 1.0], float(margin) * (1 - EXACT))  # spare a float's error
