"""Sets of labels for rows with gaps: a set holds each label whose probability reaches its cut-off."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone

from ...checks import Table
from ...imputer import Imputer
from ...schema.frames import as_frame
from ..predictor import Predictor
from ..scores import rows_needed, warn_if_too_few
from .base import Calibrated
from .models import OwnModels
from .outcomes import ROUNDING, outcome_codes, outcome_series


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


class MaskedSets(Calibrated):
    """Sets of labels for rows with gaps: the masking of Zaffran et al. (2023), with the sets of Sadinle et al. (2019).

    A set holds each label whose probability reaches a calibrated cut-off, and is never empty.

    Arguments:
        method: "both" gives the union of the sets of "exact" and of "groups", so it keeps both of their promises; a
            label for which "exact" has too few rows is left to "groups". "groups" holds the true label for at least
            `1 - alpha` of the rows in each common group of patterns, whatever caused the gaps; `coverage` lists them.
            "exact" does so for each pattern of gaps, if gaps fall completely at random, using the calibration rows
            whose gaps lie within the test row's; it warns if they visibly do not. "marginal" does so for all rows
            together. It can be changed after calibration.
        alpha: The share of true labels that may be left out.
        model: A fitted :class:`~tabvae.Imputer`, or a classifier or pipeline that has `predict_proba` and reads
            NaN. If it is fitted, go straight to `calibrate`, with rows that it was not fitted on.
        target: The column that holds the label, as in :class:`~tabvae.MaskedCQR`. It is never looked at in `X`.
        per_class: Whether the guarantee holds for each true label apart. Without that, sets are smaller, but a rare
            label may be the very share that is left out.

    Example:
        >>> from sklearn.datasets import load_iris
        >>> from sklearn.ensemble import RandomForestClassifier
        >>> from tabvae import MaskedSets
        >>> X, y = load_iris(return_X_y=True)
        >>> sets = MaskedSets(model=RandomForestClassifier(10, random_state=0)).fit(X[::2], y[::2])
        >>> sets.calibrate(X[1::2], y[1::2]).predict_set([[5.0, float("nan"), 1.4, 0.2]])
              0      1      2
        0  True  False  False
    """

    methods, of_labels = ("marginal", "exact", "groups", "both"), True

    def __init__(
        self,
        method: str = "both",
        alpha: float = 0.1,
        *,
        model: Imputer | BaseEstimator | None = None,
        target: Hashable = None,
        per_class: bool = True,
    ) -> None:
        self.method = method
        self.alpha = alpha
        self.model = model
        self.target = target
        self.per_class = per_class

    def predict_set(self, X: Table) -> pd.DataFrame:
        """Whether each label is in each row's set. With too few calibration rows all are, and there is a warning."""
        rows = self._read(X)
        probabilities, labels = self.predictor_.predict(rows), self.predictor_.labels
        highest, counts = zip(*(self._cutoffs(rows, part) for part in self._parts()), strict=True)
        cutoffs = Cutoffs.of(np.stack(highest, -1), np.stack(counts, -1))  # (guarantees, rows, labels)
        cutoffs.warn_of_kept(labels, self.alpha)
        sets = cutoffs.sets(probabilities, probabilities).any(0)
        return pd.DataFrame(sets, X.index if isinstance(X, pd.DataFrame) else None, labels)

    def coverage(self, X: Table, y: ArrayLike) -> pd.DataFrame:
        """How the sets do on test rows, in each group of gaps and for each true label: `rows`, `coverage`, mean `size`.

        `guaranteed` says whether the method promises that group `1 - alpha`, on average over calibration sets.
        """
        sets, labels = self.predict_set(X).to_numpy(), self.predictor_.labels
        truth = outcome_codes(outcome_series(y, len(X)), labels)
        promised = self.per_class and not (self.method == "exact" and self.cause_)
        by_label = {f"label: {label}": (truth == code, promised) for code, label in enumerate(labels)}
        measures = pd.DataFrame({"coverage": sets[np.arange(len(X)), truth], "size": sets.sum(1)})
        return self._coverage(X, measures, by_label)

    def _fit(self, X: Table, y: pd.Series, target: Hashable) -> Predictor | None:
        if isinstance(self.model, Imputer):
            return None
        return OwnModels(clone(self.model).fit(as_frame(X).drop(columns=[target], errors="ignore"), y), X, target)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if not hasattr(self.model, "predict_proba"):
            raise ValueError(
                f"model must be a fitted Imputer, or a classifier or pipeline with predict_proba, not {self.model!r}."
            )
