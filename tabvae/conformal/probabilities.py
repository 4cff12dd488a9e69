"""Uncalibrated probabilities of a label, from rows with gaps."""

import copy
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from ..checks import Table
from ..imputer import Imputer
from ..models import Batch
from ..schema.columns import Labels
from ..schema.frames import as_frame
from .scores import outcome_series
from .target import ModelTarget


def label_codes(y: ArrayLike, rows: int, labels: Sequence[Any]) -> np.ndarray:
    """Each outcome's place among `labels`."""
    values, places = outcome_series(y, rows).tolist(), {label: place for place, label in enumerate(labels)}
    if unseen := [value for value in values if value not in places]:
        raise ValueError(
            f"The outcome has the label {unseen[0]!r}, which the model cannot predict: it knows {list(labels)[:30]}. "
            "Fit it on rows that have every label."
        )
    return np.array([places[value] for value in values])


class ModelProbabilities(ModelTarget):
    """The probabilities that a fitted :class:`~tabvae.Imputer` gives to the labels of its `target` column."""

    def __init__(self, imputer: Imputer, target: Hashable) -> None:
        super().__init__(imputer, target)
        if not isinstance(column := self.schema.modelled[self.position], Labels):
            raise ValueError(
                f"The target {target!r} must be a column of labels. If its values are labels, fit the imputer with "
                f"categorical=[{target!r}]."
            )
        self.labels = list(column.labels)

    def belief(self, rows: Batch) -> np.ndarray:
        probabilities = rows.given_to(self.imputer.model_.expectation, self.position).double().numpy()
        return probabilities / probabilities.sum(1, keepdims=True)


class ClassifierProbabilities:
    """The probabilities from a private copy of a fitted scikit-learn classifier. A `target` column is dropped."""

    def __init__(self, classifier: BaseEstimator, target: Hashable) -> None:
        check_is_fitted(classifier)
        self.classifier, self.target = copy.deepcopy(classifier), target
        self.labels = np.asarray(classifier.classes_).tolist()
        self.names = list(classifier.feature_names_in_) if hasattr(classifier, "feature_names_in_") else None

    def encode(self, X: Table) -> pd.DataFrame:
        """The columns in the order of the fit, and with their own dtypes, which a pipeline may rely on."""
        self.names = self.names or list(without(as_frame(X), self.target))
        names = self.names + [self.target] * (self.target is not None and hasattr(X, "columns"))
        return as_frame(X, names, target=self.target)[self.names].copy()

    def predict(self, rows: pd.DataFrame) -> np.ndarray:
        named = hasattr(self.classifier, "feature_names_in_")
        return np.asarray(self.classifier.predict_proba(rows if named else rows.to_numpy(na_value=np.nan)), float)


def without(frame: pd.DataFrame, target: Hashable) -> pd.DataFrame:
    return frame.drop(columns=[target], errors="ignore")
