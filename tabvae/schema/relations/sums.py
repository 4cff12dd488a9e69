"""Finding exact linear relations, such as a total and its parts."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.linalg import null_space, qr

from .formula import EXACT, Formula, complete_rows, independent, some_rows

SPARE_ROWS = 8
"""A relation needs so many more distinct rows than it has columns, or else `FEWEST_ROWS` that merely repeat."""
FEWEST_ROWS, FEWEST_UNUSUAL = 20, 5
"""Each of its columns must also depart from its commonest value in `FEWEST_UNUSUAL` of them."""


def find_sums(values: np.ndarray, columns: list[int], steps: np.ndarray) -> list[Formula]:
    """The sums among the `columns` of `values`, which have NaN for a gap and lie `steps` apart."""
    some = some_rows(values)
    candidates = dict.fromkeys(terms for part in searchable(some, columns) for terms in suggested(some, part))
    found = [sum_of(values, list(terms), steps) for terms in candidates]
    return independent(list(filter(None, found)), np.nanstd(values, 0))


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
    rows = complete_rows(values)
    scale = np.where(rows.std(0) > 0, rows.std(0), 1)
    return (rows - rows.mean(0)) / scale, scale


def suggested(values: np.ndarray, columns: list[int]) -> Iterator[tuple[int, ...]]:
    """The columns of each relation that the complete rows allow. Each has one that the others leave out."""
    if len(columns) < 2:
        return
    basis = null_space(np.linalg.qr(standardised(values[:, columns])[0], "r"), EXACT / 10).T
    if 0 < len(basis) < len(columns):
        pivots = qr(basis, mode="r", pivoting=True)[1][: len(basis)]
        for weights in np.linalg.solve(basis[:, pivots], basis):
            yield tuple(np.array(columns)[abs(weights) > 100 * EXACT].tolist())


def are_evidence(rows: np.ndarray) -> bool:
    """Whether these complete rows are too many, and too varied, to meet a relation by chance."""
    unusual = min(len(column) - np.unique(column, return_counts=True)[1].max() for column in rows.T)
    enough = len(np.unique(rows, axis=0)) >= rows.shape[1] + SPARE_ROWS or len(rows) >= FEWEST_ROWS
    return enough and unusual >= FEWEST_UNUSUAL


def sum_of(values: np.ndarray, columns: list[int], steps: np.ndarray) -> Formula | None:
    """The sum, if it holds in all rows that can show it.

    Its total has the weight 1. That is the term that varies most, of those fine enough to make up any difference.
    """
    rows = complete_rows(values[:, columns])
    if len(columns) < 2 or not are_evidence(rows):
        return None
    z, scale = standardised(rows)
    direction = np.linalg.svd(z, full_matrices=False).Vh[-1]
    if abs(z @ direction).max() > EXACT:
        return None
    term_steps = abs(direction) * steps[columns] / scale
    is_fine = term_steps < term_steps.min() + EXACT
    total = np.lexsort((columns, abs(direction).round(4), is_fine))[-1]  # of equals, the last
    weights = direction / scale / (direction / scale)[total]
    tidy = np.array([float(f"{weight:.5g}") for weight in weights])
    if np.ptp(rows @ tidy) <= 2 * max(np.ptp(rows @ weights), 1e-9 * scale[total]):
        weights = tidy
    constant = float(np.median(rows @ weights))
    constant = constant if abs(constant) > EXACT * scale[total] else 0.0
    order = [*(k for k in np.argsort(columns) if k != total), total]
    return Formula("sum", [columns[k] for k in order], weights[order].tolist(), constant)
