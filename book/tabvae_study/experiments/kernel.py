"""A tuned peer: each gap gets a kernel-weighted vote of similar rows, with the kernel chosen for each column."""

from itertools import product

import numpy as np

MOST_DONORS = 5000
TUNING_ROWS = 500
BLOCK_ROWS = 1000

FOCUSES = (0, 1, 2)
"""A column counts in the distance by its correlation with the column being filled, to one of these powers."""
SHAPES = (0.5, 1.0)
"""The power of the squared distance in the kernel: Laplace's, or Gauss's."""
BANDWIDTHS = 0.005 * 2.0 ** np.arange(9)


def distances(rows: np.ndarray, donors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Weighted mean squared differences over the cells that both have, drawn a little towards that of strangers."""
    seen, given = ~np.isnan(rows) * weights, (~np.isnan(donors)).astype(np.float32)
    a, b = np.nan_to_num(rows), np.nan_to_num(donors)
    squares = (seen * a**2) @ given.T - 2 * (seen * a) @ b.T + seen @ (b**2).T
    prior = weights.mean() / 10
    return (squares.clip(0) + 2 * prior) / (seen @ given.T + prior)


def vote(distance: np.ndarray, values: np.ndarray, bandwidth: float) -> np.ndarray:
    weights = np.exp(np.maximum((distance.min(1, keepdims=True) - distance) / np.float32(bandwidth), -60))
    return weights @ values / weights.sum(1, keepdims=True)


def fill_by_kernel(x: np.ndarray, columns: np.ndarray, seed: int) -> np.ndarray:
    """Fill `x`, which holds standardised numbers and one-hot labels; `columns` says which variable each entry is of."""
    x, filled, generator = x.astype(np.float32), x.copy(), np.random.default_rng(seed)
    centred = np.nan_to_num(x - np.nanmean(x, 0))
    unit = centred / (np.linalg.norm(centred, axis=0) + 1e-9)
    correlation = abs(unit.T @ unit)
    for target in (columns == column for column in np.unique(columns)):
        missing = np.isnan(x[:, target.argmax()])
        donors = generator.permutation(x[~missing])[:MOST_DONORS]
        values, others = donors[:, target], donors[:, ~target]
        relevance = correlation[target][:, ~target].max(0) + np.float32(0.01)
        errors = {}
        for focus, shape in product(FOCUSES, SHAPES):
            distance = distances(others[:TUNING_ROWS], others, relevance**focus) ** shape
            np.fill_diagonal(distance, np.inf)  # each tuning row is predicted without itself
            for bandwidth in BANDWIDTHS:
                misses = vote(distance, values, bandwidth) - values[:TUNING_ROWS]
                errors[focus, shape, bandwidth] = (misses**2).sum()
        focus, shape, bandwidth = min(errors, key=lambda choice: errors[choice])
        for start in range(0, missing.sum(), BLOCK_ROWS):
            rows = np.flatnonzero(missing)[start : start + BLOCK_ROWS]
            distance = distances(x[rows][:, ~target], others, relevance**focus) ** shape
            filled[np.ix_(rows, target)] = vote(distance, values, bandwidth)
    return filled
