"""Split conformal prediction for labels: a set holds each label whose probability reaches its cut-off."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from .outcomes import ROUNDING
from .scores import rows_needed, warn_if_too_few


@dataclass(frozen=True)
class Cutoffs:
    """Each label's cut-off, and how many calibration `rows` it came from. With too few, the label is in every set.

    The labels are the last axis. Others, if there are any, give each row cut-offs of its own.
    """

    values: np.ndarray
    rows: np.ndarray

    @staticmethod
    def of(highest_scores: np.ndarray, rows: np.ndarray) -> "Cutoffs":
        """A label's score is minus its probability. One that ties with the cut-off stays in."""
        return Cutoffs(-highest_scores * (1 - ROUNDING), rows)

    def sets(self, support: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        """Booleans, (..., labels). A set that would be empty holds the likeliest label, which only adds coverage."""
        kept = support >= self.values
        likeliest = np.arange(kept.shape[-1]) == probabilities.argmax(-1)[..., None]
        return np.where(kept.any(-1, keepdims=True), kept, likeliest)

    def warn_of_kept(self, labels: Sequence[Any], alpha: float) -> None:
        """Warn if a label cannot be left out of a set."""
        short = np.atleast_2d(self.rows) < rows_needed(alpha)
        sets = "All" if short.any(1).all() else f"{short.any(1).sum()} of {len(short)}"
        kept = "every label" if short.any(0).all() else list(compress(labels, np.ravel(short.any(0))))
        warn_if_too_few(self.rows, alpha, f"{sets} sets hold {kept}")


def label_parts(y: np.ndarray, labels: int, per_class: bool) -> list[np.ndarray]:
    """The calibration rows behind each label's cut-off, or behind the one that all labels share."""
    return [np.flatnonzero(y == label) for label in range(labels)] if per_class else [np.arange(len(y))]
