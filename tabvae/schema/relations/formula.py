"""One relation among columns of numbers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

EXACT = 1e-5
"""How far a row may be from a relation, in deviations. It allows for float32."""
BY_CHANCE = 1e-4
"""How often a table of unrelated columns may seem to have a relation of one kind."""


@dataclass(frozen=True)
class Formula:
    """What the values x of some `columns` obey, by the `kind` of formula, with the `weights` w and the `constant` c.

        sum:      Σ w x = c
        product:  Π x^w = c, to within each column's `rounding`
        order:    Σ w x ≥ c, where w is (-1, 1)

    The last column is the one that follows from the others.
    """

    kind: str
    columns: Sequence[int]
    weights: Sequence[float]
    constant: float
    rounding: Sequence[float] = ()

    def spread(self, width: int) -> np.ndarray:
        """The weights of all `width` columns, with 0 for those that take no part."""
        return np.bincount(self.columns, self.weights, width)

    def excess(self, values: np.ndarray, exactly: bool) -> tuple[np.ndarray, np.ndarray]:
        """By how much each row misses a product or an order, and the gradient of that.

        A product's divisors move to its right side, so that zeros and negative numbers need no care.
        """
        own, weights, gradient = values[:, self.columns], np.array(self.weights), np.zeros_like(values)
        if self.kind == "order":
            gradient[:, self.columns] = weights
            return np.minimum(own @ weights - self.constant, 0), gradient
        left, left_gradient = multiplied(own, weights.clip(0))
        right, right_gradient = multiplied(own, (-weights).clip(0))
        excess, gradient[:, self.columns] = left - self.constant * right, left_gradient - self.constant * right_gradient
        allowed = 0 if exactly else abs(gradient[:, self.columns]) @ self.rounding
        return excess * (abs(excess) > allowed), gradient

    def describe(self, names: list[str]) -> str:
        *others, last = (names[j] for j in self.columns)
        terms = zip(others, self.weights, strict=False)
        if self.kind == "order":
            return f"{others[0]} never exceeds {last}"
        if self.kind == "product":
            divisors_last = sorted(terms, key=lambda term: term[1] > 0)
            factors = "".join(f" {'/' if power > 0 else '×'} {raised(name, power)}" for name, power in divisors_last)
            return f"{raised(last, self.weights[-1])} = " + f"{self.constant:g}{factors}".removeprefix("1 × ")
        parts = [signed(name, -weight) for name, weight in terms] + [f"{self.constant:+g}"] * bool(self.constant)
        return f"{last} = {' '.join(parts).removeprefix('+')}"


def multiplied(values: np.ndarray, powers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Π x^p for each row, and its gradient."""
    lowered = (powers - np.eye(len(powers))).clip(0)
    return (values**powers).prod(1), powers * (values[:, None] ** lowered).prod(2)


def signed(name: str, weight: float) -> str:
    factor = f"{weight:+g}"
    return f"{factor[0]}{name}" if factor[1:] == "1" else f"{factor} {name}"


def raised(name: str, power: float) -> str:
    return name if abs(power) == 1 else f"{name}^{abs(power):g}"


def complete_rows(values: np.ndarray) -> np.ndarray:
    return values[~np.isnan(values).any(1)]


def some_rows(values: np.ndarray, most: int = 2000) -> np.ndarray:
    """Enough rows to suggest a relation, which all rows must then bear out."""
    return values[:: len(values) // most + 1]


def independent(formulas: list[Formula], scale: np.ndarray) -> list[Formula]:
    """Those sums, or products, that do not follow from earlier ones. `scale` puts the columns on one footing."""
    kept: list[Formula] = []
    directions = np.empty((0, len(scale)))
    for formula in formulas:
        direction = formula.spread(len(scale)) * scale
        extended = np.vstack([directions, direction / np.linalg.norm(direction)])
        if np.linalg.matrix_rank(extended, EXACT) == len(extended):
            kept, directions = [*kept, formula], extended
    return kept
