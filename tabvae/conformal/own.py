"""Models that the reader has fitted, and that read gaps themselves."""

import copy
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from ..checks import Table
from ..schema.frames import as_frame
from .predictor import AsGiven, Predictor


class OwnModels(Predictor):
    """Private copies of fitted `models`, which take tables like `X`: one classifier, or a lower and an upper model."""

    def __init__(self, models: Sequence[Any], X: Table, target: Hashable) -> None:
        for model in models:
            if hasattr(model, "__sklearn_tags__"):
                check_is_fitted(model)
        self.models, self.target = copy.deepcopy(list(models)), target
        self.labels = np.asarray(models[0].classes_).tolist() if len(models) == 1 else ()
        given = as_frame(X).columns.tolist()
        others = [name for name in given if name != target]
        names = pd.Index(getattr(models[0], "feature_names_in_", others)).tolist()
        if target in names:
            raise ValueError(f"The model reads the outcome's own column, {target!r}. Fit it without that column.")
        if hasattr(X, "columns") and len(others) == len(names) and set(others) != set(names):
            names = others  # some libraries respell the names; the model itself will say if they are wrong
        self.given = given if names == others else names
        self.columns = [AsGiven.of(values) for _, values in self.frame_of(X)[names].items()]

    def predict(self, rows: np.ndarray) -> np.ndarray:
        """The rows get back the names and dtypes that a pipeline may rely on."""
        table = rows
        if rows.dtype == object or hasattr(self.models[0], "feature_names_in_"):
            table = pd.DataFrame({column.name: column.decode(rows[:, j]) for j, column in enumerate(self.columns)})
        try:
            if self.labels:
                return np.asarray(self.models[0].predict_proba(table), float)
            return np.sort(np.column_stack([np.asarray(model.predict(table), float) for model in self.models]))
        except (TypeError, ValueError) as error:
            advice = "It must read NaN itself, or be a pipeline that imputes first, and take the columns of X."
            raise ValueError(f"The model could not predict these rows. {advice} It said: {error}") from error
