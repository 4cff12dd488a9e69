"""The substantive model, which is Bartlett et al.'s name for the analysis, as fitted to one completed table."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from statsmodels.genmod import families
from statsmodels.genmod.generalized_linear_model import GLM

from .regression import TINY

FAMILIES = {"gaussian": families.Gaussian, "binomial": families.Binomial, "cox": families.Poisson}
"""Given its baseline hazard, a Cox model is a Poisson model of the event, with that hazard as the exposure."""


@dataclass(frozen=True)
class Substantive:
    """f(Y | X, ψ), a generalised linear model. `eta` is the linear predictor, and `scale` the noise's variance."""

    family: Any
    coefficients: np.ndarray
    response: np.ndarray
    offset: np.ndarray
    eta: np.ndarray
    residuals: np.ndarray
    scale: float

    @staticmethod
    def of(name: str, X: np.ndarray, y: np.ndarray, offset: np.ndarray, weights: np.ndarray) -> "Substantive":
        """A 0 or 1 is drawn towards the mean by one row's worth, so that a rare label cannot make the fit diverge."""
        X, weights = finite(X), weights * np.isfinite(X).all(1)
        family, softened = FAMILIES[name](), y if name == "gaussian" else y + (y.mean() - y) / len(y)
        with warnings.catch_warnings(action="ignore"):
            coefficients = GLM(softened, X, family, offset, var_weights=weights, hasconst=False).fit(tol=0.01).params
        eta = X @ coefficients
        residuals = (y - family.fitted(eta + offset)) * (len(y) / max(len(y) - X.shape[1], 1)) ** 0.5
        scale = np.average(residuals**2, weights=weights) + (TINY * y.std()) ** 2 if name == "gaussian" else 1.0
        return Substantive(family, coefficients, y, offset, eta, residuals, scale)

    def log_likelihood(self, rows: np.ndarray, eta: np.ndarray) -> np.ndarray:
        """Of the outcomes of `rows`, had their linear predictors been `eta`, up to a constant for each outcome."""
        response, mean = np.broadcast_arrays(self.response[rows], self.family.fitted(eta + self.offset[rows]))
        return -(self.family.resid_dev(response, mean, scale=self.scale) ** 2) / 2


def finite(design: np.ndarray) -> np.ndarray:
    """A design matrix with 0 for each term that is not finite, such as the log of a candidate that is 0."""
    return np.nan_to_num(design, posinf=0, neginf=0)


def log_baseline(times: np.ndarray, events: np.ndarray, eta: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The log of the cumulative hazard, at each row's own time.

    Of d events that are tied, the average one has (d - 1) / 2 before it (Efron 1977). Were they all taken to be at risk
    to the end, a strong effect would look weaker than it is, and the draws would weaken it again.
    """
    place, risks = np.unique(times, return_inverse=True)[1], weights * np.exp(eta)
    tied = np.bincount(place, events).clip(min=1)
    gone = events * ((tied - 1) / (2 * tied))[place]
    at_risk = np.bincount(place, risks)[::-1].cumsum()[::-1] - np.bincount(place, gone * risks)
    jumps = np.bincount(place, weights * events) / at_risk
    return np.log(jumps.cumsum()[place] - gone * jumps[place] + TINY)
