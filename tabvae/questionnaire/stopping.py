"""Calibrating a policy that stops when its own interval is narrow enough."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..conformal.ours.outcomes import repeated_values
from ..conformal.scores import conformal_quantile, score


@dataclass(frozen=True)
class Paths:
    """The model's interval after each step, (rows, steps + 1, 2), and the questions, (rows, steps), -1 for none."""

    intervals: np.ndarray
    choices: np.ndarray

    def __getitem__(self, rows: np.ndarray | slice) -> "Paths":
        return Paths(self.intervals[rows], self.choices[rows])

    def stop(self, threshold: float | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's first interval that is no wider than `threshold`, or else its last, and the questions it took.

        With several thresholds, each result has a further first axis.
        """
        narrow = np.greater_equal.outer(threshold, np.diff(self.intervals)[..., 0])
        step = np.where(narrow.any(-1), narrow.argmax(-1), (self.choices >= 0).sum(1))
        return self.intervals[np.arange(len(self.intervals)), step], step


@dataclass(frozen=True)
class Calibration:
    """Stop at a model's width of `threshold`, then widen each end by `correction`, which came from `rows` rows.

    `repeated` holds the outcomes that more than one calibration row had.
    """

    threshold: float
    correction: float
    rows: int
    repeated: Sequence[float] = ()


def correction_at(threshold: float, paths: Paths, y: np.ndarray, alpha: float) -> float:
    return float(conformal_quantile(score(paths.stop(threshold)[0], y), alpha))


def calibrate(paths: Paths, y: np.ndarray, width: float | None, alpha: float) -> Calibration:
    """Choose the threshold on the first third of the rows, and the correction on the others.

    A threshold that had seen the scores that correct it would void the guarantee. It is the largest whose corrected
    intervals are within `width`; if there is none, the policy asks everything.
    """
    first, threshold = 0 if width is None else len(y) // 3, -math.inf
    if width is not None and first:
        widths = np.diff(paths.intervals[:first]).ravel()
        candidates = np.append(np.quantile(widths, np.linspace(0, 1, 200)), width)
        corrections = conformal_quantile(score(paths[:first].stop(candidates)[0], y[:first]), alpha)
        # The margin keeps a width that many rows share, such as the empty row's, clear of rounding errors.
        threshold = float(candidates[candidates + 2 * corrections <= width].max(initial=-math.inf)) * (1 + 1e-4)
    correction = correction_at(threshold, paths[first:], y[first:], alpha)
    return Calibration(threshold, correction, len(y) - first, repeated_values(y).tolist())
