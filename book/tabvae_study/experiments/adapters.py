"""Our fitted network, in the form that MAPIE takes."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin


class FixedQuantile(RegressorMixin, BaseEstimator):
    """One output, as a weighted sum of a fitted network's two quantiles."""

    def __init__(self, network: BaseEstimator, weights: tuple[float, float]) -> None:
        self.network, self.weights = network, weights
        self.n_features_in_ = network.n_features_in_

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.network.predict(X) @ self.weights

    def __sklearn_is_fitted__(self) -> bool:
        return True
