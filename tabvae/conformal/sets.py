"""The estimator for sets of labels with gaps."""

from collections.abc import Hashable, Iterator
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone

from ..checks import Table
from ..imputer import Imputer
from ..schema.frames import as_frame
from .base import Calibrated
from .cutoffs import Cutoffs, warn_of_kept_labels
from .groups import group_cutoffs
from .masking import masked_predictions
from .own import ClassifierProbabilities, without
from .probabilities import ModelProbabilities, label_codes
from .scores import ROUNDING, outcome_series

METHODS = ("marginal", "exact")
"""Those of Zaffran et al. that carry over to labels."""


class MaskedSets(Calibrated):
    """Sets of labels for rows with gaps: the masking of Zaffran et al. (2023), with the sets of Sadinle et al. (2019).

    A set holds each label whose probability reaches a calibrated cut-off, and is never empty.

    Arguments:
        method: "marginal" holds the true label for at least `1 - alpha` of all rows. "exact" does so for each pattern
            of gaps, if gaps fall completely at random, using the calibration rows whose gaps lie within the test
            row's; it warns if they visibly do not. "groups" does so in each common group of patterns, whatever caused
            the gaps; `coverage` lists them. It can be changed after calibration.
        alpha: The share of true labels that may be left out.
        model: A fitted :class:`~tabvae.Imputer`, or a classifier or pipeline that has `predict_proba` and reads
            NaN. If it is fitted, go straight to `calibrate`, with rows that it was not fitted on.
        target: The column of an imputer that holds the label. It is never looked at in `X`.
        per_class: Whether the guarantee is to hold for each true label apart, however rare.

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

    methods = (*METHODS, "groups")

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
        else:
            model = ClassifierProbabilities([getattr(self, "classifier_", self.model)], X, self.target)
        self._keep(model, X, label_codes(y, len(X), model.labels))
        self.probabilities_ = model
        return self

    def predict_set(self, X: Table) -> pd.DataFrame:
        """Whether each label is in each row's set. With too few calibration rows all are, and there is a warning."""
        rows = self._read(X, "predict_set")
        probabilities, labels = self.predictor_.predict(rows), self.predictor_.labels
        sets, served = np.ones(probabilities.shape, bool), np.zeros(probabilities.shape, int)
        for test, cutoffs in self._cutoffs(rows):
            sets[test], served[test] = cutoffs.sets(probabilities[test], probabilities[test]), cutoffs.rows
        warn_of_kept_labels(served, labels, self.alpha)
        return pd.DataFrame(sets, X.index if isinstance(X, pd.DataFrame) else None, labels)

    def coverage(self, X: Table, y: ArrayLike) -> pd.DataFrame:
        """How the sets do on test rows, in each named group of gaps: `rows`, `coverage` and mean `size`.

        `guaranteed` says whether the method promises that group `1 - alpha`, on average over calibration sets.
        """
        sets, truth = self.predict_set(X).to_numpy(), label_codes(y, len(X), self.predictor_.labels)
        return self._coverage(X, {"coverage": sets[np.arange(len(X)), truth], "size": sets.sum(1)}, self._parts())

    def _cutoffs(self, rows: np.ndarray) -> Iterator[tuple[np.ndarray | slice, Cutoffs]]:
        """Some of the rows, and their cut-offs."""
        X_cal, y_cal = self.calibration_
        if self.method == "marginal":
            yield slice(None), Cutoffs.of(self.predictions_, y_cal, self.alpha, self.per_class)
        elif self.method == "exact":
            for test, kept, held_out in masked_predictions(self.predictor_.predict, X_cal, pd.isna(rows)):
                yield test, Cutoffs.of(held_out, y_cal[kept], self.alpha, self.per_class)
        else:
            scores = self._score(self.predictions_, y_cal)
            members_cal, members = self._groups(rows)
            each = [group_cutoffs(scores[part], members_cal[part], members, self.alpha) for part in self._parts()]
            lowest = -np.column_stack(each) * (1 - ROUNDING)
            yield slice(None), Cutoffs(lowest, np.where(np.isinf(lowest), 0, len(y_cal)))

    def _parts(self) -> list[np.ndarray]:
        """The calibration rows behind each label's cut-off, or behind the one that all labels share."""
        y_cal, labels = self.calibration_[1], range(len(self.predictor_.labels))
        return [np.flatnonzero(y_cal == label) for label in labels] if self.per_class else [np.arange(len(y_cal))]

    def _score(self, predictions: np.ndarray, y: np.ndarray) -> np.ndarray:
        return -predictions[np.arange(len(y)), y]

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if not hasattr(self.model, "predict_proba"):
            raise ValueError(
                f"model must be a fitted Imputer, or a classifier or pipeline with predict_proba, not {self.model!r}."
            )
