"""Impute, then regress: uncalibrated quantiles of an outcome, from rows with gaps."""

import warnings
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer
from sklearn.preprocessing import FunctionTransformer

from ..checks import Table
from ..schema.columns import Labels, Numbers
from ..schema.frames import as_frame
from ..schema.guess import guess_column
from .network import QuantileNetwork
from .predictor import AsGiven, Predictor


def fresh(estimator: BaseEstimator, seed: int) -> Any:
    """An unfitted copy, seeded wherever the user left it unseeded."""
    unseeded = [
        name for name, value in estimator.get_params().items() if name.endswith("random_state") and value is None
    ]
    return clone(estimator).set_params(**dict.fromkeys(unseeded, seed))


def at_level(regressor: BaseEstimator, level: float) -> BaseEstimator:
    """Point a scikit-learn quantile regressor, alone or within a pipeline, at one level."""
    parameters = regressor.get_params()
    for name, value in parameters.items():
        own = name.split("__")[-1]
        step = name.removesuffix(own)
        if own == "quantile" and parameters.get(step + "loss", "quantile") == "quantile":
            return regressor.set_params(**{name: level})
        if own in ("loss", "objective") and value == "quantile" and step + "quantile" not in parameters:
            return regressor.set_params(**{step + "alpha": level})
    raise ValueError(
        f"{regressor} is not a quantile regressor: it needs a `quantile` parameter, or a loss or objective 'quantile'."
    )


def imputer_of(choice: BaseEstimator | str | None) -> BaseEstimator:
    if choice is None:
        return IterativeImputer(keep_empty_features=True)
    if choice == "passthrough":
        return FunctionTransformer()
    if not hasattr(choice, "transform"):
        raise ValueError(f"imputer must be a scikit-learn imputer, 'passthrough' or None, not {choice!r}.")
    return choice


def replay(imputer: IterativeImputer, X: np.ndarray) -> np.ndarray:
    """`imputer.transform(X)` for linear steps, several times faster: `nested` imputes hundreds of copies of a row."""
    missing, filled = np.isnan(X).T.copy(), imputer.initial_imputer_.transform(X).T.copy()  # (columns, rows)
    for column, others, regression in imputer.imputation_sequence_:
        weights = np.zeros(len(filled))
        weights[others] = regression.coef_
        np.copyto(filled[column], weights @ filled + regression.intercept_, where=missing[column])
    return filled.T


def column_of(values: pd.Series) -> AsGiven | Numbers | Labels | None:
    """Numbers reach the imputer and the regressor unscaled. Dates and labels become numbers."""
    return AsGiven(values.name, float) if is_numeric_dtype(values) else guess_column(values, categorical=False)


class ImputeThenRegress(Predictor):
    """Quantile regression on imputed rows. Used alone, it is the poster's uncalibrated baseline, QR."""

    def __init__(
        self,
        X: Table,
        y: np.ndarray,
        alpha: float = 0.1,
        add_pattern: bool = True,
        imputer: BaseEstimator | str | None = None,
        regressor: BaseEstimator | None = None,
        seed: int = 0,
        target: Hashable = None,
    ) -> None:
        frame = as_frame(X)
        self.given, self.target, self.add_pattern, self.linear = list(frame), target, add_pattern, imputer is None
        self.columns = [column for name, values in frame.items() if name != target and (column := column_of(values))]
        rows = self.encode(frame)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # any fixed imputer is valid
            self.imputer = fresh(imputer_of(imputer), seed).fit(rows)
        if regressor is None or isinstance(regressor, QuantileNetwork):
            if imputer == "passthrough":
                raise ValueError("imputer='passthrough' needs a regressor that reads NaN, and the network does not.")
            self.regressors = [fresh(regressor or QuantileNetwork(), seed).set_params(alpha=alpha)]
        else:
            self.regressors = [at_level(fresh(regressor, seed), level) for level in (alpha / 2, 1 - alpha / 2)]
        features = self.features(rows)
        for model in self.regressors:
            model.fit(features, y)

    def features(self, rows: np.ndarray) -> np.ndarray:
        """The imputed rows, then each label as a one-hot vector, then the pattern."""
        if self.linear:
            filled = replay(self.imputer, rows)
        else:  # IterativeImputer treats a batch of nothing but gaps differently, so a complete row goes along
            filled = np.asarray(self.imputer.transform(np.vstack([rows, np.zeros(rows.shape[1])])))[:-1]
        used = enumerate(self.columns)
        one_hot = [rows[:, [j]] == np.arange(len(column.labels)) for j, column in used if isinstance(column, Labels)]
        return np.hstack([filled, *one_hot, *([np.isnan(rows)] if self.add_pattern else [])])

    def predict(self, rows: np.ndarray) -> np.ndarray:
        """Ordered quantiles of encoded rows, (n, 2)."""
        features = self.features(rows)
        first, second = np.column_stack([model.predict(features) for model in self.regressors]).T
        return np.column_stack([np.minimum(first, second), np.maximum(first, second)])
