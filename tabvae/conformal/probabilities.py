"""Uncalibrated probabilities of a label, from rows with gaps."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..imputer import Imputer
from ..models import Batch
from ..schema.columns import Labels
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
