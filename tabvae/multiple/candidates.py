"""What a gap could hold, judging by a whole completed table. Results are (gaps, candidates)."""

import numpy as np
from scipy.special import log_softmax

from .donors import Column
from .regression import inverse

CANDIDATES = 16
WINDOW, FEWEST_IN_WINDOW = 0.25, 100
"""A gap's residuals come from this share of the rows, those whose predictions are nearest its own."""
BLUR = 0.5
"""Noise replaces this much of a residual's deviation. Otherwise no draw could reach a tail that the gaps hide."""


def neighbours(
    key: np.ndarray, rows: np.ndarray, weights: np.ndarray, generator: np.random.Generator, window: int | None = None
) -> np.ndarray:
    """For each of `rows`: itself, then others drawn by their weights from the `window` of rows nearest in `key`."""
    ranked = np.lexsort([generator.random(len(key)), key])
    ends = weights[ranked].cumsum() / weights.sum()
    width = min((window or max(WINDOW * len(key), FEWEST_IN_WINDOW)) / len(key), 1)
    starts = (ends[ranked.argsort()[rows]] - width / 2).clip(0, 1 - width)
    places = starts[:, None] + width * generator.random((len(rows), CANDIDATES - 1))
    return np.column_stack([rows, ranked[ends.searchsorted(places).clip(max=len(key) - 1)]])


def blurred(residuals: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    """Each gap's `residuals`, with some noise in them, but the same mean and deviation."""
    centre, spread = residuals.mean(1, keepdims=True), residuals.std(1, keepdims=True)
    noise = spread * generator.normal(size=residuals.shape)
    return centre + (1 - BLUR**2) ** 0.5 * (residuals - centre) + BLUR * noise


def log_chances(column: Column, values: np.ndarray, means: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Of each of a column's labels, by linear discriminant analysis of the predicted points `means`."""
    members = (values == column.distinct[:, None]) * weights
    centres = members @ means / members.sum(1, keepdims=True)
    spread = np.cov((means - centres[column.distinct.searchsorted(values)]).T, aweights=weights)
    slopes = centres @ inverse(np.atleast_2d(spread))
    return log_softmax(means[column.gaps] @ slopes.T - (slopes * centres).sum(1) / 2 + np.log(members.sum(1)), 1)
