"""Which values a column of numbers can take: on its steps, within its range, and outside its empty bands."""

import math

import numpy as np

from .spelling import decimals_of

GRID = 128
"""Values are spread this many by rank and as many by size, so that both crowds and long tails are resolved."""

NEARBY = 5
WIDE = 2.0
"""A gap between two values is an empty band if it is `WIDE` times the span of the `NEARBY` values on its two sides.

In a smooth column, that happens to one gap in (1 + WIDE) ** (2 NEARBY), or 59,000.
"""

FEW, REPEATS = 64, 5
"""A column with so `FEW` distinct values, each seen this often on average, takes no others."""

OUTER, WILD = 0.01, 3
"""Among this share of the values at either end, a gap of `WILD` times the range of the rest sets off wild ones."""
FEWEST_FOR_WILD = 20


def without_wild(numbers: np.ndarray) -> np.ndarray:
    """The sorted `numbers`, less any stray typing error or code, whose smallest chance would swamp every mean."""
    numbers, outer = np.sort(numbers), math.ceil(OUTER * len(numbers))
    if len(numbers) < FEWEST_FOR_WILD or numbers[outer] == numbers[-outer - 1]:
        return numbers
    first, last, gaps = outer, len(numbers) - outer - 1, np.diff(numbers)
    while last < len(gaps) and gaps[last] <= WILD * (numbers[last] - numbers[first]):
        last += 1
    while first > 0 and gaps[first - 1] <= WILD * (numbers[last] - numbers[first]):
        first -= 1
    return numbers[first : last + 1]


def possible_values(numbers: np.ndarray, even: np.ndarray) -> np.ndarray:
    """A sorted grid of values like the observed `numbers`; `even` holds `GRID` that span the range evenly."""
    numbers = np.sort(numbers)
    distinct = np.unique(numbers)
    if len(distinct) <= min(FEW, len(numbers) / REPEATS) or len(distinct) == 1:
        return distinct
    grid = on_steps(np.concatenate([np.quantile(numbers, np.linspace(0, 1, GRID)), even]), distinct)
    grid = grid.clip(numbers[0], numbers[-1])
    gap = np.searchsorted(numbers, grid).clip(1) - 1
    below, above = numbers[gap], numbers[gap + 1]
    nearest = np.where(grid - below < above - grid, below, above)
    return np.unique(np.concatenate([numbers[[0, -1]], np.where(empty_bands(numbers)[gap], nearest, grid)]))


def empty_bands(numbers: np.ndarray) -> np.ndarray:
    """For each gap between sorted `numbers`, whether it is too wide for chance."""
    padded, gaps = np.pad(numbers, NEARBY, mode="edge"), np.diff(numbers)
    around = padded[2 * NEARBY + 1 :] - padded[: -2 * NEARBY - 1] - gaps
    return gaps > WIDE * around


def steps_of(numbers: np.ndarray) -> tuple[int, int] | None:
    """The decimals of the observed `numbers`, and the largest step, in the last of those, on which they lie."""
    distinct = np.unique(numbers[~np.isnan(numbers)])
    if (decimals := decimals_of(distinct)) is None:
        return None
    whole = (distinct * 10.0**decimals).round().astype(np.int64)
    return decimals, max(int(np.gcd.reduce(np.diff(whole))), 1)


def step_size(steps: tuple[int, int] | None) -> float:
    return 0.0 if steps is None else steps[1] / 10 ** steps[0]


def rounded_to(values: np.ndarray, origin: float, steps: tuple[int, int] | None) -> np.ndarray:
    if steps is None:
        return values
    unit, step = 10.0 ** steps[0], steps[1]
    start = np.round(origin * unit)
    return (start + ((values * unit - start) / step).round() * step) / unit


def on_steps(grid: np.ndarray, distinct: np.ndarray) -> np.ndarray:
    """`grid`, rounded to the largest step on which all the `distinct` values lie: 0.1, 0.25, 1, 50, or none."""
    return rounded_to(grid, distinct[0], steps_of(distinct))
