"""Conformalised quantile regression (Romano et al. 2019): the scores, their quantile, and the corrected interval."""

import math
import warnings
from fractions import Fraction

import numpy as np


def as_fraction(alpha: float) -> Fraction:
    """The fraction that `alpha` stands for. A ceiling taken in floating point can be off by one."""
    return Fraction(float(alpha)).limit_denominator(10**9)


def conformal_rank(n: int, alpha: float) -> int:
    """The position, counted from 1 among `n` sorted scores, of CQR's correction. Past `n`, it is infinite.

    >>> conformal_rank(99, 0.45)
    55
    """
    return math.ceil((1 - as_fraction(alpha)) * (n + 1))


def rows_needed(alpha: float) -> int:
    """The fewest calibration rows that give a finite interval."""
    return math.ceil(1 / as_fraction(alpha)) - 1


def conformal_quantile(values: np.ndarray, alpha: float) -> np.ndarray:
    """The value of conformal rank along the last axis, or infinity if there are too few."""
    k = conformal_rank(values.shape[-1], alpha)
    return np.partition(values, k - 1)[..., k - 1] if k <= values.shape[-1] else np.full(values.shape[:-1], np.inf)


def score(intervals: np.ndarray, y: np.ndarray) -> np.ndarray:
    """How far each outcome lies outside its interval; negative inside."""
    return np.maximum(intervals[..., 0] - y, y - intervals[..., 1])


def widen(intervals: np.ndarray, correction: np.ndarray | float) -> np.ndarray:
    return ordered(intervals[..., 0] - correction, intervals[..., 1] + correction)


def ordered(lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
    """Intervals, (..., 2). One that a negative correction turned inside out becomes its midpoint."""
    intervals = np.stack([lower, upper], -1)
    intervals[lower > upper] = intervals[lower > upper].mean(-1, keepdims=True)
    return intervals


class TooFewRowsWarning(UserWarning):
    """Some intervals are infinite, or some labels cannot be ruled out, for want of calibration rows."""


def warn_if_too_few(counts: np.ndarray, alpha: float, effect: str, advice: str = "") -> None:
    """Warn of the `effect`, if one of these `counts` of calibration rows is too low."""
    if counts.min() < rows_needed(alpha):
        cause = f"alpha={alpha} needs at least {rows_needed(alpha)} usable calibration rows"
        warnings.warn(
            f"{effect}: {cause}, and they had as few as {counts.min()}. {advice}".strip(), TooFewRowsWarning, 3
        )
