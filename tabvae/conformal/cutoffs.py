"""Split conformal prediction for labels: a set holds each label whose probability reaches its cut-off."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .scores import ROUNDING, conformal_quantile, rows_needed, warn_of_too_few


@dataclass(frozen=True)
class Cutoffs:
    """Each label's cut-off, and how many calibration rows it came from. With too few, the label is in every set."""

    values: Sequence[float] | np.ndarray
    rows: Sequence[int] | np.ndarray

    @staticmethod
    def of(support: np.ndarray, y: np.ndarray, alpha: float, per_class: bool) -> "Cutoffs":
        """The highest cut-offs that keep `1 - alpha` of the true labels `y`, given each label's `support`, (n, labels).

        With `per_class`, a label's cut-off comes from that label's rows alone, so each is kept at that rate.
        """
        true, labels = support[np.arange(len(y)), y], range(support.shape[1])
        groups = [true[y == label] if per_class else true for label in labels]
        values = [-float(conformal_quantile(-group, alpha)) * (1 - ROUNDING) for group in groups]  # ties stay in
        return Cutoffs(values, [len(group) for group in groups])

    def sets(self, support: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        """Booleans, (..., labels). A set that would be empty holds the likeliest label, which only adds coverage."""
        kept = support >= self.values
        likeliest = np.arange(kept.shape[-1]) == probabilities.argmax(-1)[..., None]
        return np.where(kept.any(-1, keepdims=True), kept, likeliest)


def warn_of_kept_labels(rows: np.ndarray, labels: Sequence[Any], alpha: float) -> None:
    """Warn if a label could not be left out of a set, given the calibration `rows` that served it, (sets, labels)."""
    if (short := rows < rows_needed(alpha)).any():
        kept = "every label" if short.any(0).all() else [labels[j] for j in np.flatnonzero(short.any(0)).tolist()]
        sets = "All" if short.any(1).all() else f"{short.any(1).sum()} of {len(rows)}"
        warn_of_too_few(f"{sets} sets hold {kept}", rows.min(), alpha)
