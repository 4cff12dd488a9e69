"""Telling calibration rows that a model was fitted on from a table's own repeated rows."""

import math

import numpy as np
from scipy.special import logsumexp
from scipy.stats import binom

FALSE_REFUSALS = 1e-6


def refuse_training_rows(training: np.ndarray, calibration: np.ndarray) -> None:
    """Pair off the rows whose hashes are equal, and refuse if a random split would hardly ever give so many pairs.

    Such a split sends each copy of a row to one side by chance. Chernoff's inequality bounds the chance of the pairs.
    """
    _, place, copies = np.unique(np.r_[calibration, training], return_inverse=True, return_counts=True)
    held_out = np.bincount(place[: len(calibration)], minlength=len(copies))
    pairs, tilts = np.minimum(held_out, copies - held_out).sum(), np.geomspace(0.01, 30, 30)
    log_bounds = -tilts * pairs
    for size, how_many in zip(*np.unique(copies, return_counts=True), strict=True):
        k = np.arange(size + 1)  # the ways to split `size` copies
        log_chances = binom.logpmf(k, size, len(calibration) / len(place))
        log_bounds += how_many * logsumexp(log_chances + np.outer(tilts, np.minimum(k, size - k)), axis=1)
    if log_bounds.min() < math.log(FALSE_REFUSALS):
        raise ValueError(
            f"{pairs} of the {len(calibration)} calibration rows equal rows that the model was fitted on, far more "
            "than the table's own repeats explain. It errs too little on those, so calibrate on held-out rows."
        )
