"""Telling calibration rows that a model was fitted on from a table's own repeated rows."""

import math
from collections.abc import Callable

import numpy as np
from scipy.special import logsumexp
from scipy.stats import binom

UNLIKELY = 1e-6


def refuse_training_rows(training: np.ndarray, calibration: np.ndarray) -> None:
    """Pair off the rows whose hashes are equal, and refuse if a random split of them all would hardly ever look so.

    It would give fewer pairs; or, where nearly all rows repeat, it would leave more of the smaller side unpaired.
    """
    smaller, larger = sorted([training, calibration], key=len)
    _, place, copies = np.unique(np.r_[smaller, larger], return_inverse=True, return_counts=True)
    drawn = np.bincount(place[: len(smaller)], minlength=len(copies))
    signs = (lambda k, n: np.minimum(k, n - k)), (lambda k, n: -np.maximum(2 * k - n, 0))
    if min(log_chance(sign, drawn, copies) for sign in signs) < math.log(UNLIKELY):
        raise ValueError(
            f"{np.minimum(drawn, copies - drawn).sum()} of the {len(calibration)} calibration rows equal rows that the "
            "model was fitted on, more than the table's own repeats explain. Calibrate on rows that were held out."
        )


def log_chance(sign: Callable[[np.ndarray, np.ndarray], np.ndarray], drawn: np.ndarray, copies: np.ndarray) -> float:
    """Chernoff's bound on so large a sum of `sign(k, n)`, if each of a row's n `copies` is `drawn` by chance."""
    t, share = np.geomspace(0.01, 30, 30), drawn.sum() / copies.sum()
    bounds = -t * sign(drawn, copies).sum()
    for n, rows in zip(*np.unique(copies, return_counts=True), strict=True):
        k = np.arange(n + 1)
        bounds += rows * logsumexp(binom.logpmf(k, n, share) + np.outer(t, sign(k, n)), axis=1)
    return float(bounds.min())
