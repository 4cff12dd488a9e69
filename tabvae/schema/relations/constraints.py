"""Formulas that share columns, and how the fills of a row are moved until all of them hold."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import connected_components

from ..possible import rounded_to, step_size, steps_of
from .fills import Fills
from .formula import Formula
from .orders import find_orders
from .products import find_products
from .sums import EXACT, find_sums

MOST_TOGETHER = 10
"""More sums than this among the same columns, or more products, are left alone: each gap costs their number cubed."""

YIELDING = 1000.0
"""Where both are missing, a sum's total moves this much more readily than its parts."""
BESIDE_A_SUM = 1e-3
"""The priority of a product or an order. Where it and a sum cannot both hold exactly, the sum does."""
TINY = 1e-9
EXACT_ROUNDS, ROUNDS_IN_RANGE, ROUNDS = 3, 40, 45
"""The first rounds make no allowance for rounding. The last give up the ranges, in rows that cannot keep them."""
BLOCK_CELLS = 1_000_000


@dataclass(frozen=True)
class Constraints:
    """Each of the `columns` has a `scale`, a range from `low` to `high`, and the `steps` that its values lie on."""

    columns: Sequence[int]
    formulas: Sequence[Formula]
    scale: Sequence[float]
    low: Sequence[float]
    high: Sequence[float]
    steps: Sequence[tuple[int, int] | None]

    @staticmethod
    def of(values: np.ndarray, formulas: list[Formula]) -> "Constraints":
        columns = sorted({j for formula in formulas for j in formula.columns})
        used = values[:, columns]
        scale, low, high = (measure(used, 0).tolist() for measure in (np.nanstd, np.nanmin, np.nanmax))
        return Constraints(columns, formulas, scale, low, high, [steps_of(column) for column in used.T])

    def enforced(self, fills: Fills) -> Fills:
        """The free cells move until the formulas hold, and none is then free."""
        values = fills.values.copy()
        holed = np.flatnonzero(fills.free.any(1) & np.isfinite(values).all(1))
        block = BLOCK_CELLS // (len(self.formulas) * len(self.columns))
        for start in range(0, len(holed), block):
            rows = holed[start : start + block]
            values[rows] = self.settled(*(array[rows] for array in fills))
        return fills._replace(values=values, free=np.zeros_like(fills.free))

    def settled(self, values: np.ndarray, free: np.ndarray, least: np.ndarray) -> np.ndarray:
        """Fix one gap at a time on its column's steps, and let those that are still `free` make up the difference.

        Coarse columns go first, and those that follow from others last. An order leaves alone a fill that obeys it.
        """
        guesses, in_equation = values.copy(), self.weights[self.kinds != "order"].any(0)
        low, high = np.minimum(self.low, guesses).clip(least), np.maximum(self.high, guesses)
        coarseness = np.divide([step_size(steps) for steps in self.steps], self.scale)
        for j in np.lexsort((-coarseness, self.are_last("sum") | self.are_last("product"))):
            if (rows := free[:, j].copy()).any():
                values[rows] = self.projected(values[rows], free[rows], low[rows], high[rows])
                moved = rows & (in_equation[j] | (values[:, j] != guesses[:, j]))
                values[moved, j] = self.on_steps(j, values[moved], free[moved])
                free[:, j] = False
        return values

    def projected(self, values: np.ndarray, free: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """The nearest values that meet the formulas, between `low` and `high` if that can be, by Newton's method.

        Products take turns: two that are rounded may have no exact solution in common but zero. An order that was
        just met is held so while others are mended, and a chain of them thus moves as one.
        """
        is_sum, is_product, is_order = (self.kinds == kind for kind in ("sum", "product", "order"))
        weights, give = self.weights, self.give(free)
        movable, active = free @ (weights != 0).T, np.zeros((len(values), len(weights)), bool)
        turns, rows = max(is_product.sum(), 1), np.arange(len(values))
        for count in range(ROUNDS * turns):
            clipped = free[rows] & (count < ROUNDS_IN_RANGE * turns)
            values[rows] = np.where(clipped, values[rows].clip(low[rows], high[rows]), values[rows])
            excess, gradient, rounding = self.measured(values[rows], weights)
            allowed = TINY + rounding * (count >= EXACT_ROUNDS * turns)
            broken = movable[rows] & (np.where(is_order, -excess, abs(excess)) > allowed)
            equations_hold = ~broken[:, ~is_order].any(1, keepdims=True)
            just_met = active[rows] & is_order & (excess < TINY) & equations_hold
            waiting = is_product & (is_product.cumsum() != count % turns + 1)
            active[rows] = (broken | is_sum | just_met) & ~waiting
            unsettled = broken.any(1)
            if not len(rows := rows[unsettled]):
                break
            priority = active[rows] * np.where(is_sum, 1, BESIDE_A_SUM)
            values[rows] -= give[rows] * solved(gradient[unsettled] * give[rows, None], excess[unsettled], priority)
        return values

    def measured(self, values: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each row and formula, in deviations: the excess, its gradient, and the excess that rounding allows."""
        excess = values @ weights.T - [formula.constant for formula in self.formulas]
        gradient, rounding = np.tile(weights, (len(values), 1, 1)), np.zeros_like(excess)
        for k in np.flatnonzero(self.kinds == "product").tolist():
            product = self.formulas[k]
            places = np.searchsorted(self.columns, product.columns)
            excess[:, k], gradient[:, k, places] = product.excess(values[:, places])
            rounding[:, k] = abs(gradient[:, k, places]) @ product.rounding
        size = np.sqrt(gradient**2 @ np.square(self.scale))
        size[size == 0] = 1
        return excess / size, gradient / size[..., None], rounding / size

    def on_steps(self, j: int, values: np.ndarray, free: np.ndarray) -> np.ndarray:
        """Column `j` rounded to its steps, unless that would break a sum; and the other way, if it would an order."""
        floor, ceiling = np.full(len(values), -np.inf), np.full(len(values), np.inf)
        for order in (formula for formula in self.formulas if formula.kind == "order"):
            lower, upper = np.searchsorted(self.columns, order.columns)
            if j == upper:
                floor = np.where(free[:, lower], floor, np.maximum(floor, values[:, lower]))
            if j == lower:
                ceiling = np.where(free[:, upper], ceiling, np.minimum(ceiling, values[:, upper]))
        exact = values[:, j]
        rounded = rounded_to(exact, self.low[j], self.steps[j])
        inward = step_size(self.steps[j]) * (1.0 * (rounded < floor) - (rounded > ceiling))
        rounded = rounded_to(rounded + inward, self.low[j], self.steps[j]).clip(floor, ceiling)
        weights = self.weights[self.kinds == "sum"]
        sums = weights / np.linalg.norm(weights * self.scale, axis=1, keepdims=True) * self.give(free)[:, None]
        has_no_choice = (np.linalg.pinv(sums, TINY)[:, j] * sums[..., j]).sum(1) > 1 - TINY
        return np.where(has_no_choice & (abs(rounded - exact) > EXACT * self.scale[j]), exact, rounded)

    def give(self, free: np.ndarray) -> np.ndarray:
        """How readily each cell moves."""
        return free * self.scale * np.where(self.are_last("sum"), YIELDING**0.5, 1)

    @property
    def kinds(self) -> np.ndarray:
        return np.array([formula.kind for formula in self.formulas])

    @property
    def weights(self) -> np.ndarray:
        """Those of all the formulas, (formulas, columns)."""
        width = self.columns[-1] + 1
        return np.array([np.bincount(f.columns, f.weights, width) for f in self.formulas])[:, self.columns]

    def are_last(self, kind: str) -> np.ndarray:
        """Which columns follow from others by a formula of this kind."""
        return np.isin(self.columns, [formula.columns[-1] for formula in self.formulas if formula.kind == kind])

    def describe(self, names: list[str]) -> Iterator[str]:
        return (formula.describe(names) for formula in self.formulas)


def solved(system: np.ndarray, excess: np.ndarray, priority: np.ndarray) -> np.ndarray:
    """For each row, the shortest x of those that best meet `system @ x = excess`, weighted by `priority`."""
    needed = np.argsort(-priority, axis=1, kind="stable")[:, : (priority > 0).sum(1).max()]
    system = np.take_along_axis(system * priority[..., None], needed[..., None], 1)
    return (np.linalg.pinv(system, TINY) @ np.take_along_axis(excess * priority, needed, 1)[..., None])[..., 0]


def find_constraints(values: np.ndarray, kinds: np.ndarray) -> tuple[Constraints, ...]:
    """The formulas among the columns of `values`, which have NaN for a gap.

    Each column's kind is that of its `Numbers`, or "flag" for the labels 0 and 1, or "label".
    """
    usable = (np.nanmin(values, 0) < np.nanmax(values, 0)) & (kinds != "label")
    steps = np.array([step_size(steps_of(column)) for column in values.T])
    sums = find_sums(values, np.flatnonzero(usable).tolist(), steps)
    usable[[j for formula in in_crowds(sums) for j in formula.columns]] = False
    products = find_products(values, np.flatnonzero(usable & (kinds == "number")).tolist(), steps)
    products = [product for product in products if not any(set(product.columns) <= set(s.columns) for s in sums)]
    comparable = (kinds[:, None] == kinds) & (kinds != "flag") & usable[:, None] & usable
    for equation in sums + products:  # with the columns' ranges, it says more than an order would
        comparable[np.ix_(equation.columns, equation.columns)] = False
    crowded = in_crowds(sums) + in_crowds(products)
    equations = [formula for formula in sums + products if formula not in crowded]
    return tuple(Constraints.of(values, group) for group in linked(equations + find_orders(values, comparable, steps)))


def in_crowds(formulas: list[Formula]) -> list[Formula]:
    """Those of which too many share columns."""
    return [formula for group in linked(formulas) if len(group) > MOST_TOGETHER for formula in group]


def linked(formulas: list[Formula]) -> list[list[Formula]]:
    """The formulas, in groups that have no column in common."""
    share = [[bool(set(one.columns) & set(other.columns)) for one in formulas] for other in formulas]
    count, group = connected_components(np.reshape(share, (len(formulas), len(formulas))))
    return [[formulas[k] for k in np.flatnonzero(group == number)] for number in range(count)]
