"""Exact linear relations, such as a total and its parts: how they are found, and how filled rows are held to them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.linalg import null_space, qr
from scipy.sparse.csgraph import connected_components

from .possible import rounded_to, steps_of

SPARE_ROWS = 8
"""A relation needs so many more distinct rows than it has columns, or else `FEWEST_ROWS` that merely repeat."""
FEWEST_ROWS, FEWEST_UNUSUAL = 20, 5
"""Each of its columns must also depart from its commonest value in `FEWEST_UNUSUAL` of them."""
EXACT = 1e-5
"""How far a row may be from a relation, in deviations. It allows for float32."""
SEARCHED_ROWS = 2000
MOST_TOGETHER = 10
"""More relations than this among the same columns are left alone, since each gap costs their number cubed."""

YIELDING = 1000.0
"""Where both are missing, a total moves this much more readily than its parts."""
ROUNDS, BLOCK_ROWS = 40, 10_000


@dataclass(frozen=True)
class Sums:
    """Relations that share columns. Each row of `weights`, times the `columns`' values, equals its `constant`.

    A relation's `total` is the place among the `columns` of the one that follows from the others. Each column has a
    `scale`, a range from `low` to `high`, and the `steps` that its values lie on.
    """

    columns: Sequence[int]
    weights: Sequence[Sequence[float]]
    constants: Sequence[float]
    totals: Sequence[int]
    scale: Sequence[float]
    low: Sequence[float]
    high: Sequence[float]
    steps: Sequence[tuple[int, int] | None]

    def enforced(self, values: np.ndarray, free: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The `values`, (rows, columns), with the `free` ones moved until the relations hold; none is then free."""
        values, holed = values.copy(), np.flatnonzero(free.any(1) & np.isfinite(values).all(1))
        for start in range(0, len(holed), BLOCK_ROWS):
            rows = holed[start : start + BLOCK_ROWS]
            values[rows] = self.settled(values[rows], free[rows])
        return values, np.zeros_like(free)

    def settled(self, values: np.ndarray, free: np.ndarray) -> np.ndarray:
        """Fix one gap at a time on its column's steps, and let those that are still `free` make up the difference."""
        sizes = [0 if steps is None else steps[1] / 10 ** steps[0] for steps in self.steps]
        coarseness = np.divide(sizes, self.scale)
        for j in sorted(range(len(self.columns)), key=lambda j: (j in self.totals, -coarseness[j])):
            if not (rows := free[:, j].copy()).any():
                continue
            values[rows], pinned = self.projected(values[rows], free[rows])
            exact = values[rows, j]
            rounded = rounded_to(exact, self.low[j], self.steps[j])
            off_steps = pinned[:, j] & (abs(rounded - exact) > EXACT * self.scale[j])
            values[rows, j], free[rows, j] = np.where(off_steps, exact, rounded), False
        return values

    def projected(self, values: np.ndarray, free: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The nearest values that meet the relations, within their ranges if that can be; and which have no choice."""
        weights, scale = np.array(self.weights), np.array(self.scale)
        give = free * scale * np.where(np.isin(range(len(scale)), self.totals), YIELDING**0.5, 1)
        sizes = np.linalg.norm(weights * scale, axis=1)
        system = weights / sizes[:, None] * give[:, None]  # (rows, relations, columns)
        inverse = np.linalg.pinv(system, 1e-9)
        for _ in range(ROUNDS):
            values = np.where(free, values.clip(self.low, self.high), values)
            excess = (values @ weights.T - self.constants) / sizes
            values = values - give * (inverse @ excess[..., None])[..., 0]
            if ((self.low <= values) & (values <= self.high))[free].all():
                break
        return values, (inverse * system.mT).sum(-1) > 1 - 1e-9

    def describe(self, names: list[str]) -> Iterator[str]:
        for weights, constant, total in zip(self.weights, self.constants, self.totals, strict=True):
            parts = [(weight, names[self.columns[k]]) for k, weight in enumerate(weights) if weight and k != total]
            terms = [signed(-weight, name) for weight, name in parts]
            text = " ".join([*terms, f"{constant:+g}"] if constant else terms)
            yield f"{names[self.columns[total]]} = {text.removeprefix('+')}"


def signed(weight: float, name: str) -> str:
    factor = f"{weight:+g}"
    return f"{factor[0]}{name}" if factor[1:] == "1" else f"{factor} {name}"


def find_sums(values: np.ndarray, countable: np.ndarray) -> tuple[Sums, ...]:
    """The relations among the `countable` columns of `values`, which have NaN for a gap."""
    varying = [j for j in countable if np.nanmin(values[:, j]) < np.nanmax(values[:, j])]
    some = values[:: len(values) // SEARCHED_ROWS + 1]
    found: list[np.ndarray] = []
    for columns in searchable(some, varying):
        for support in supports(some, columns):
            if (weights := weights_of(values, support)) is not None:
                scaled = np.array([*found, weights])[:, :-1] * np.nan_to_num(np.nanstd(values, 0))
                if np.linalg.matrix_rank(scaled / np.linalg.norm(scaled, axis=1)[:, None], EXACT) > len(found):
                    found.append(weights)
    if not found:
        return ()
    relations = np.array(found)
    uses = relations[:, :-1] != 0
    count, group = connected_components(uses @ uses.T)
    return tuple(joined(values, relations[group == k]) for k in range(count) if (group == k).sum() <= MOST_TOGETHER)


def searchable(values: np.ndarray, columns: list[int]) -> Iterator[list[int]]:
    """All the columns, if enough rows have them all. If not, each with as many of its closest as leave enough rows."""
    present = ~np.isnan(values[:, columns])
    if len(columns) < 2 or present.all(1).sum() >= len(columns) + SPARE_ROWS:
        yield columns
        return
    closeness = pd.DataFrame(values[:, columns]).corr().abs().fillna(0).to_numpy()
    for order in np.argsort(-closeness, axis=1, kind="stable"):
        complete = np.logical_and.accumulate(present[:, order], axis=1).sum(0)
        yield [columns[k] for k in order[complete >= np.arange(1, len(order) + 1) + SPARE_ROWS]]


def standardised(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The complete rows in standard units, and the columns' deviations."""
    rows = values[~np.isnan(values).any(1)]
    scale = np.where(rows.std(0) > 0, rows.std(0), 1)
    return (rows - rows.mean(0)) / scale, scale


def supports(values: np.ndarray, columns: list[int]) -> Iterator[np.ndarray]:
    """The columns of each relation that the complete rows allow. Each has one that the others leave out."""
    if len(columns) < 2:
        return
    basis = null_space(np.linalg.qr(standardised(values[:, columns])[0], "r"), EXACT / 10).T
    if 0 < len(basis) < len(columns):
        pivots = qr(basis, mode="r", pivoting=True)[1][: len(basis)]
        yield from (np.array(columns)[abs(row) > 100 * EXACT] for row in np.linalg.solve(basis[:, pivots], basis))


def are_evidence(rows: np.ndarray) -> bool:
    """Whether these complete rows are too many, and too varied, to meet a relation by chance."""
    unusual = min(len(column) - np.unique(column, return_counts=True)[1].max() for column in rows.T)
    enough = len(np.unique(rows, axis=0)) >= rows.shape[1] + SPARE_ROWS or len(rows) >= FEWEST_ROWS
    return enough and unusual >= FEWEST_UNUSUAL


def weights_of(values: np.ndarray, support: np.ndarray) -> np.ndarray | None:
    """A weight for every column, and then the constant, if the relation holds in all rows that can show it.

    The total has the weight 1. It is the column that varies most among the terms.
    """
    rows = values[:, support][~np.isnan(values[:, support]).any(1)]
    if len(support) < 2 or not are_evidence(rows):
        return None
    z, scale = standardised(rows)
    direction = np.linalg.svd(z, full_matrices=False).Vh[-1]
    if abs(z @ direction).max() > EXACT:
        return None
    total = len(support) - 1 - abs(direction).round(4)[::-1].argmax()  # of equals, the last
    weights = direction / scale / (direction / scale)[total]
    tidy = np.array([float(f"{weight:.5g}") for weight in weights])
    weights = tidy if np.ptp(rows @ tidy) <= max(np.ptp(rows @ weights), 1e-9 * scale[total]) * 2 else weights
    relation, constant = np.zeros(values.shape[1] + 1), np.median(rows @ weights)
    relation[support], relation[-1] = weights, constant if abs(constant) > EXACT * scale[total] else 0
    return relation


def joined(values: np.ndarray, relations: np.ndarray) -> Sums:
    columns = np.flatnonzero(relations[:, :-1].any(0))
    weights, scale = relations[:, columns], np.nanstd(values[:, columns], 0)
    distinct = [np.unique(column[~np.isnan(column)]) for column in values[:, columns].T]
    return Sums(
        columns.tolist(),
        weights.tolist(),
        relations[:, -1].tolist(),
        ((weights == 1) * scale).argmax(1).tolist(),
        scale.tolist(),
        [float(column[0]) for column in distinct],
        [float(column[-1]) for column in distinct],
        [steps_of(column) for column in distinct],
    )
