"""The estimator for sets of labels with gaps."""

from collections.abc import Hashable, Iterable
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError

from ..checks import Table, check_alpha
from ..imputer import Imputer
from ..schema.frames import as_frame
from .cutoffs import Cutoffs, warn_of_kept_labels
from .masking import masked_predictions
from .probabilities import ClassifierProbabilities, ModelProbabilities, label_codes, without
from .scores import outcome_series
from .target import AroundModel

METHODS = ("marginal", "exact")


class MaskedSets(AroundModel):
    """Sets of labels for rows with gaps: the masking of Zaffran et al. (2023), with the sets of Sadinle et al. (2019).

    A set holds each label whose probability reaches a calibrated cut-off, and is never empty.

    Arguments:
        method: "marginal" holds the true label for at least `1 - alpha` of all rows. "exact" does so for each pattern
            of gaps, if gaps fall completely at random, using the calibration rows whose gaps lie within the test
            row's. It can be changed after calibration.
        alpha: The share of true labels that may be left out.
        model: A fitted :class:`~tabvae.Imputer`, or a scikit-learn classifier that has `predict_proba` and accepts
            gaps. If it is fitted, go straight to `calibrate`, with rows that it was not fitted on.
        target: The column of an imputer that holds the label. It is never looked at in `X`.
        per_class: Whether the guarantee is to hold for each true label apart, however rare.

    Example:
        >>> from sklearn.datasets import load_iris
        >>> from sklearn.ensemble import RandomForestClassifier
        >>> X, y = load_iris(return_X_y=True)
        >>> sets = MaskedSets(model=RandomForestClassifier(10, random_state=0)).fit(X[::2], y[::2])
        >>> sets.calibrate(X[1::2], y[1::2]).predict_set([[5.0, np.nan, 1.4, 0.2]])
              0      1      2
        0  True  False  False
    """

    def __init__(
        self,
        method: str = "exact",
        alpha: float = 0.1,
        *,
        model: Imputer | BaseEstimator | None = None,
        target: Hashable = None,
        per_class: bool = False,
    ) -> None:
        self.method = method
        self.alpha = alpha
        self.model = model
        self.target = target
        self.per_class = per_class

    def fit(self, X: Table, y: ArrayLike) -> Self:
        """Fit a copy of the classifier, and forget any calibration. An imputer is taken as it is."""
        self._check_parameters()
        if not isinstance(self.model, Imputer):
            self.classifier_ = clone(self.model).fit(without(as_frame(X), self.target), outcome_series(y, len(X)))
        self.__dict__.pop("calibration_", None)
        return self

    def calibrate(self, X: Table, y: ArrayLike) -> Self:
        """Keep rows that took no part in fitting, to find the cut-offs with."""
        self._check_parameters()
        model: ModelProbabilities | ClassifierProbabilities
        if isinstance(self.model, Imputer):
            model = ModelProbabilities(self.model, self.target)
            model.set_limits(model.read(X)[0])
        else:
            model = ClassifierProbabilities(getattr(self, "classifier_", self.model), self.target)
        rows = pd.DataFrame(model.encode(X))
        self.calibration_, self.probabilities_ = (rows, label_codes(y, len(rows), model.labels)), model
        return self

    def predict_set(self, X: Table) -> pd.DataFrame:
        """Whether each label is in each row's set. With too few calibration rows all are, and there is a warning."""
        self._check_parameters()
        if not hasattr(self, "calibration_"):
            raise NotFittedError("Call calibrate with held-out rows before predict_set.")
        model, (X_cal, y_cal) = self.probabilities_, self.calibration_
        rows = pd.DataFrame(model.encode(X))
        if isinstance(model, ModelProbabilities):
            model.far_rows(frame := model.read(X)[0])
            model.other_subjects(frame)
        groups: Iterable[tuple[np.ndarray, np.ndarray, np.ndarray]]
        if self.method == "marginal":
            groups = [(np.arange(len(rows)), np.arange(len(X_cal)), model.predict(X_cal))]
        else:
            groups = masked_predictions(model.predict, X_cal, rows.isna().to_numpy())
        probabilities = model.predict(rows)
        sets, served = np.ones(probabilities.shape, bool), np.zeros(probabilities.shape, int)
        for test, kept, held_out in groups:
            cutoffs = Cutoffs.of(held_out, y_cal[kept], self.alpha, self.per_class)
            sets[test], served[test] = cutoffs.sets(probabilities[test], probabilities[test]), cutoffs.rows
        warn_of_kept_labels(served, model.labels, self.alpha)
        return pd.DataFrame(sets, X.index if isinstance(X, pd.DataFrame) else None, model.labels)

    def _check_parameters(self) -> None:
        check_alpha(self.alpha)
        if self.method not in METHODS:
            raise ValueError(f"Unknown method {self.method!r}; choose from {', '.join(METHODS)}.")
        if not hasattr(self.model, "predict_proba"):
            raise ValueError(f"model must be a fitted Imputer, or a classifier with predict_proba, not {self.model!r}.")
