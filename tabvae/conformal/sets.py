"""The estimator for sets of labels with gaps."""

from collections.abc import Hashable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone

from ..checks import Table
from ..imputer import Imputer
from ..schema.frames import as_frame
from .base import Calibrated
from .cutoffs import Cutoffs, label_parts
from .outcomes import outcome_codes, outcome_column, outcome_series
from .own import OwnModels
from .predictor import Predictor
from .target import ImputerTarget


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

    methods = ("marginal", "exact", "groups", "both")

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

    def _fit(self, X: Table, y: pd.Series) -> Predictor | None:
        if isinstance(self.model, Imputer):
            return None
        target = outcome_column(X, y, self.target)
        return OwnModels([clone(self.model).fit(as_frame(X).drop(columns=[target], errors="ignore"), y)], X, target)

    def _wrap(self, X: Table, y: pd.Series) -> Predictor:
        if isinstance(self.model, Imputer):
            return ImputerTarget(self.model, self.target, self.alpha, of_labels=True)
        return OwnModels([self.model], X, outcome_column(X, y, self.target))

    def _parts(self) -> list[np.ndarray]:
        return label_parts(self.calibration_[1], len(self.predictor_.labels), self.per_class)

    def _score(self, predictions: np.ndarray, y: np.ndarray) -> np.ndarray:
        return -predictions[np.arange(len(y)), y]

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if not hasattr(self.model, "predict_proba"):
            raise ValueError(
                f"model must be a fitted Imputer, or a classifier or pipeline with predict_proba, not {self.model!r}."
            )
