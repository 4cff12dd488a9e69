"""Blocks: columns that inform each other, and that some rows lack together.

Redrawn one at a time, such columns hold each other in place: the kilograms follow the pounds, which follow the
kilograms. So a block is drawn afresh, each column without a look at those after it.
"""

import numpy as np

from .regression import TINY, Features, Fit, Predictors, centred, inverse

LOOSE = 0.75
"""A column moves freely enough on its own if its ties to the others add up to less than this."""
RARE = 0.1
"""A block of over two columns must hold this share of its first column's gaps. Rarer ones are left to their pairs."""


def find_blocks(features: Features, table: np.ndarray, missing: np.ndarray) -> list[list[int]]:
    """The columns of each block, in the order in which to draw them. `table` has a guess in each `missing` cell.

    The tie between two columns is their partial correlation, plus the squared correlation of their gaps, since the
    imputer may know of a relation that is not linear. Each search is among the gaps that no block has yet taken.
    """
    features = features[~features.averaged & (features.label != 0)]
    X, owners = centred(features(table).astype(float)), np.eye(table.shape[1])[features.column]
    ridge = np.diag(X.var(0) * X.shape[1])  # with few rows for each column, chance alone would tie them
    partial = (owners.T @ correlations(inverse(X.T @ X + ridge), len(X)) ** 2 @ owners).clip(max=1) ** 0.5

    def ties_in(gaps: np.ndarray) -> np.ndarray:
        together = correlations(np.atleast_2d(np.cov(gaps.T)), len(gaps)).clip(0)
        return (partial + together**2) * (1 - np.eye(len(partial)))

    left, ties, blocks = missing.copy(), ties_in(missing), []
    for first in np.argsort(-ties.sum(0)).tolist():
        while block := block_around(first, left, ties):
            blocks.append(block)
            left[:, block] &= ~left[:, block].all(1, keepdims=True)
            ties = ties_in(left)
    explained = {j: explained_share(features, table, j, ~missing[:, j]) for j in set().union(*blocks)}
    return [sorted(block, key=explained.__getitem__) for block in blocks]


def correlations(covariance: np.ndarray, rows: int) -> np.ndarray:
    """Those that lie within three standard errors of zero count as zero."""
    deviations = covariance.diagonal().clip(TINY**2) ** 0.5
    found = covariance / np.outer(deviations, deviations)
    return found * (abs(found) > 3 / rows**0.5)


def block_around(first: int, missing: np.ndarray, ties: np.ndarray) -> list[int]:
    """Add the columns with the most ties and shared gaps, one by one. The block is the largest set with none loose."""
    block: list[int] = []
    members, rows = [first], missing[missing[:, first]]
    fewest = RARE * len(rows)
    while True:
        counts = rows.sum(0)
        gains = counts * ties[members].sum(0) * (counts >= fewest if len(members) > 1 else 1)
        gains[members] = 0
        if not gains.any():
            return block
        members = [*members, int(gains.argmax())]
        rows = rows[rows[:, members[-1]]]
        if ties[members][:, members].sum(0).min() > LOOSE:
            block = members


def explained_share(features: Features, table: np.ndarray, position: int, observed: np.ndarray) -> float:
    """How well a column follows from the others. The best comes last: x gives its square, but not the other way."""
    rows = np.flatnonzero(observed)
    Y = features[features.column == position](table)[rows].astype(float)
    X = Predictors.choose(features.without([position]), table, rows, Y, table[:, :0])(table)[rows]
    residuals = Y - Fit.of(X, Y, np.ones(len(rows)))(X)
    return 1 - residuals.var(0).sum() / (Y.var(0).sum() + TINY)
