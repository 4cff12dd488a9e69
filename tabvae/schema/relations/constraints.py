"""Formulas that share columns, and how the fills of a row are moved until all of them hold."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..possible import rounded_to, step_size, steps_of
from .formula import EXACT, Formula

YIELDING = 1000.0
"""Where both are missing, a sum's total moves this much more readily than its parts."""
LEAST_GIVE = 1e-3
"""A cell that is pushed out of its range then moves half as readily, down to this share of its scale."""
STAGES = ((3, True, True), (37, True, False), (5, False, False))
"""The rounds of each stage of a projection, whether it keeps to the ranges, and whether it aims at exact products.

Two rounded products may have no exact solution in common, and some rows have no solution within the ranges.
"""
TINY = 1e-9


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

    def enforce(self, values: np.ndarray, free: np.ndarray, least: np.ndarray) -> None:
        """Fix one gap at a time on its column's steps, and let those that are still `free` make up the difference.

        Coarse columns go first, then those that follow from others. One that has only orders to obey comes last, and
        moves only if it breaks them.
        """
        equations, margins = self.of_kind("sum", "product"), self.margins()
        in_equation = self.among([j for formula in equations for j in formula.columns])
        follows = self.among([formula.columns[-1] for formula in equations])
        step_sizes = np.array([step_size(steps) for steps in self.steps])
        turns = np.lexsort((-step_sizes / self.scale, follows))
        free &= np.isfinite(values).all(1, keepdims=True)
        for product in self.of_kind("product"):  # if it is known not to be zero, no factor may be
            last = product.columns[-1]
            is_nonzero = (~free[:, [last]] & (values[:, [last]] != 0)) & self.among(product.columns)
            np.maximum(least, step_sizes, out=least, where=is_nonzero & np.equal(self.low, 0))
        for j in turns[in_equation[turns]]:
            rows = free[:, j].copy()
            moved, is_forced = self.projected(values[rows], free[rows], least[rows], margins)
            rounded = self.rounded(j, moved, free[rows], margins)
            breaks_a_sum = is_forced[:, j] & (abs(rounded - moved[:, j]) > EXACT * self.scale[j])
            moved[:, j] = np.where(breaks_a_sum, moved[:, j], rounded)
            values[rows], free[:, j] = np.where(in_equation, moved, values[rows]), False
        for j in turns[~in_equation[turns]]:
            rows = free[:, j] & (values[:, j] != values[:, j].clip(*limits(j, values, free, margins)))
            values[rows, j], free[:, j] = self.rounded(j, values[rows], free[rows], margins), False

    def projected(
        self, values: np.ndarray, free: np.ndarray, least: np.ndarray, margins: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Nearby values that meet the formulas, and which cells the sums leave no choice.

        This is the method of alternating projections. Each round clips the free cells to their ranges, and moves them
        the least that meets all the sums. Then each product and order takes a Newton step that keeps the sums. In
        the last stage it keeps the earlier products too, since two that share a column can undo each other's steps.
        """
        sums, others, scale = self.of_kind("sum"), self.of_kind("product", "order"), np.array(self.scale)
        weights = np.reshape([formula.spread(len(scale)) for formula in sums], (-1, len(scale)))
        floor, ceiling = np.stack([limits(j, values, free, margins) for j in range(len(scale))], axis=2)
        low, high = np.maximum(self.low, least).clip(floor, ceiling), np.clip(self.high, floor, ceiling)
        give = free * scale * np.where(self.among([formula.columns[-1] for formula in sums]), YIELDING**0.5, 1)
        moves = least_moves(weights, give, scale)
        is_forced = (moves * weights.T).sum(2) > 1 - TINY
        for rounds, in_range, exactly in STAGES:
            for _ in range(rounds):
                before, values = values, np.where(free & in_range, values.clip(low, high), values)
                if others:  # among sums alone, the fills of saved models rest on a give that stays
                    give = np.where(values == before, give, np.maximum(give / 2, LEAST_GIVE * scale))
                    moves = least_moves(weights, give, scale)
                values -= np.einsum("rcs,rs->rc", moves, values @ weights.T - [formula.constant for formula in sums])
                kept: list[tuple[np.ndarray, np.ndarray]] = []  # each product's gradient, and the move along it
                for formula in others:
                    excess, gradient = formula.excess(values, exactly)
                    direction = gradient * give**2
                    direction -= np.einsum("rcs,rs->rc", moves, direction @ weights.T)
                    for earlier, move in kept:
                        direction -= move * (direction * earlier).sum(1, keepdims=True)
                    slope = (direction * gradient).sum(1)
                    can_move = slope > TINY * gradient**2 @ scale**2
                    move = direction / np.where(can_move, slope, np.inf)[:, None]
                    values -= move * excess[:, None]
                    if formula.kind == "product" and not exactly:
                        kept.append((gradient, move))
                if (abs(values - before) < TINY * scale).all():
                    break
        return values, is_forced

    def rounded(self, j: int, values: np.ndarray, free: np.ndarray, margins: np.ndarray) -> np.ndarray:
        """Column `j` on the nearest steps that its orders allow. Where they allow none, it may equal a neighbour."""
        floor, ceiling = limits(j, values, free, margins)
        nearest = rounded_to(values[:, j].clip(floor, ceiling), self.low[j], self.steps[j])
        inward = step_size(self.steps[j]) * np.sign(nearest.clip(floor, ceiling) - nearest)
        stepped = rounded_to(nearest + inward, self.low[j], self.steps[j])
        return stepped.clip(*limits(j, values, free, margins.clip(max=0)))

    def margins(self) -> np.ndarray:
        """How far column j must lie above column i, by an order or a chain of them; minus infinity if there is none."""
        margins = np.full((len(self.columns), len(self.columns)), -np.inf)
        for order in self.of_kind("order"):
            margins[*order.columns] = order.constant
        for between in range(len(margins)):
            margins = np.maximum(margins, margins[:, [between]] + margins[between])
        return margins

    def of_kind(self, *kinds: str) -> list[Formula]:
        """These formulas, with their columns numbered as they stand among ours."""
        chosen = (formula for formula in self.formulas if formula.kind in kinds)
        return [replace(formula, columns=[self.columns.index(j) for j in formula.columns]) for formula in chosen]

    def among(self, places: Sequence[int]) -> np.ndarray:
        return np.isin(range(len(self.columns)), places)

    def describe(self, names: list[str]) -> Iterator[str]:
        return (formula.describe(names) for formula in self.formulas)


def limits(j: int, values: np.ndarray, free: np.ndarray, margins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The floor and the ceiling that the orders set for column `j`, given the cells that are not free."""
    below, above = np.isfinite(margins[:, j]), np.isfinite(margins[j])
    floor = (values[:, below] + margins[below, j]).max(1, where=~free[:, below], initial=-np.inf)
    return floor, (values[:, above] - margins[j, above]).min(1, where=~free[:, above], initial=np.inf)


def least_moves(weights: np.ndarray, give: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """For cells of this `give`, the least move that adds 1 to a sum and keeps the others, (rows, columns, sums)."""
    sizes = np.linalg.norm(weights * scale, axis=1)
    return give[..., None] * np.linalg.pinv(weights / sizes[:, None] * give[:, None], TINY) / sizes
