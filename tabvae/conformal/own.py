"""Models that the reader has fitted, and that read gaps themselves."""

import copy
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_numeric_dtype
from sklearn.utils.validation import check_is_fitted

from ..checks import Table
from ..schema.frames import as_frame
from .predictor import Predictor


class OwnModels(Predictor):
    """Private copies of fitted `models`, which take tables like `X`. A `target` column is dropped."""

    def __init__(self, models: Sequence[Any], X: Table, target: Hashable) -> None:
        for model in models:
            if hasattr(model, "__sklearn_tags__"):
                check_is_fitted(model)
        self.models, self.target = copy.deepcopy(list(models)), target
        given = list(without(as_frame(X), target))
        self.names = pd.Index(getattr(models[0], "feature_names_in_", given)).tolist()
        if hasattr(X, "columns") and len(given) == len(self.names) and set(given) != set(self.names):
            self.names = given  # some libraries respell the names; the model itself will say if they are wrong
        self.dtypes = self.columns_of(X).dtypes

    def columns_of(self, X: Table) -> pd.DataFrame:
        may_have_target = self.target is not None and hasattr(X, "columns")
        names = [*self.names, self.target] if may_have_target else self.names
        return as_frame(X, names, target=self.target)[self.names]

    def encode(self, X: Table) -> np.ndarray:
        """The cells in the order of the fit, with NaN for a gap: floats, or objects if some are not numbers."""
        kind = float if all(map(holds_numbers, self.dtypes)) else object
        return self.columns_of(X).astype(kind).where(pd.notna, np.nan).to_numpy(kind, copy=True)

    def outputs(self, method: str, rows: np.ndarray) -> list[np.ndarray]:
        """Each model's answer for encoded rows, which get back the names and dtypes that a pipeline may rely on."""
        table = pd.DataFrame(rows, columns=self.names)
        if rows.dtype == object:
            table = pd.DataFrame({name: typed(table[name], dtype) for name, dtype in self.dtypes.items()})
        elif not hasattr(self.models[0], "feature_names_in_"):
            table = rows
        try:
            return [np.asarray(getattr(model, method)(table), float) for model in self.models]
        except (TypeError, ValueError) as error:
            advice = "It must read NaN itself, or be a pipeline that imputes first, and take the columns of X."
            raise ValueError(f"The model could not predict these rows. {advice} It said: {error}") from error


class PairQuantiles(OwnModels):
    """The quantiles from a lower and an upper model."""

    def predict(self, rows: np.ndarray) -> np.ndarray:
        return np.sort(np.column_stack(self.outputs("predict", rows)))


class ClassifierProbabilities(OwnModels):
    """The probabilities from one classifier."""

    @property
    def labels(self) -> list[Any]:
        return np.asarray(self.models[0].classes_).tolist()

    def predict(self, rows: np.ndarray) -> np.ndarray:
        return self.outputs("predict_proba", rows)[0]


def holds_numbers(dtype: Any) -> bool:
    return is_numeric_dtype(dtype) and not is_bool_dtype(dtype)


def typed(values: pd.Series, dtype: Any) -> pd.Series:
    """Objects as `dtype` again, as far as that can hold them and their gaps."""
    if isinstance(dtype, pd.CategoricalDtype):
        labels = list(dict.fromkeys([*dtype.categories, *values.dropna()]))
        return values.astype(pd.CategoricalDtype(labels, dtype.ordered))
    if is_bool_dtype(dtype):
        return values.astype(float if values.hasnans else dtype)
    return values.astype(float if holds_numbers(dtype) else dtype)


def without(frame: pd.DataFrame, target: Hashable) -> pd.DataFrame:
    return frame.drop(columns=[target], errors="ignore")
