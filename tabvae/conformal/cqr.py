"""The estimator for conformalised quantile regression with gaps."""

import warnings
from collections.abc import Hashable
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from ..checks import RandomState, Table, check_alpha, draw_seed
from ..imputer import Imputer
from .masking import masked_intervals
from .quantiles import ImputeThenRegress, ModelQuantiles
from .scores import (
    conformal_quantile,
    outcome_series,
    outcomes,
    repeated_values,
    rows_needed,
    score,
    snap,
    warn_if_too_few,
    widen,
)
from .target import AroundModel

METHODS = ("marginal", "exact", "nested", "nested-star")


def numeric_outcomes(y: ArrayLike, rows: int) -> np.ndarray:
    """`outcomes`, with a pointer to sets if they are labels."""
    values = outcome_series(y, rows)
    if values.nunique() == 2 < rows:
        warnings.warn("The outcome has only two values, so intervals say little. Use MaskedSets.", stacklevel=3)
    return outcomes(values, rows)


class MaskedCQR(AroundModel):
    """Prediction intervals for rows with gaps (Zaffran et al. 2023).

    Arguments:
        method: "marginal" is plain CQR, and covers at least `1 - alpha` on average. The others hold for each pattern
            of gaps, if gaps fall completely at random: "exact" covers `1 - alpha`, using the calibration rows whose
            gaps lie within the test row's; "nested" covers `1 - 2 * alpha`, using all; "nested-star" does too, using
            those with few extra gaps. It can be changed after calibration.
        alpha: The share of outcomes that may fall outside.
        add_pattern: Whether the quantile regressor also sees which cells were missing.
        imputer: Any scikit-learn imputer; iterative regression by default.
        regressor: Any scikit-learn quantile regressor, whose levels are set from `alpha`; by default a
            :class:`~tabvae.conformal.QuantileNetwork`.
        model: A fitted :class:`~tabvae.Imputer` to take the quantiles from, instead of `imputer` and `regressor`. Go
            straight to `calibrate`, with rows that it was not fitted on. That takes a copy, which a later refit leaves
            alone.
        target: The column of `model` that holds the outcome.
        extra_gaps: For "nested-star", the most extra gaps that a calibration row may have. By default, the fewest that
            leave twice as many rows as a finite interval needs.
        random_state: Makes `fit` repeatable.

    Example:
        >>> from tabvae.conformal import GaussianLinear
        >>> X, y = GaussianLinear.of_poster(3).sample(700, missing_rate=0.2, random_state=0)
        >>> cqr = MaskedCQR(random_state=0).fit(X[:400], y[:400]).calibrate(X[400:], y[400:])
        >>> cqr.predict_interval([[1.0, np.nan, 0.5]]).shape
        (1, 2)
    """

    def __init__(
        self,
        method: str = "exact",
        alpha: float = 0.1,
        *,
        add_pattern: bool = True,
        imputer: BaseEstimator | None = None,
        regressor: BaseEstimator | None = None,
        model: Imputer | None = None,
        target: Hashable = None,
        extra_gaps: int | None = None,
        random_state: RandomState = None,
    ) -> None:
        self.method = method
        self.alpha = alpha
        self.add_pattern = add_pattern
        self.imputer = imputer
        self.regressor = regressor
        self.model = model
        self.target = target
        self.extra_gaps = extra_gaps
        self.random_state = random_state

    def fit(self, X: Table, y: ArrayLike) -> Self:
        """Fit the imputer and the quantiles, and forget any calibration. NaN marks a gap."""
        self._check_parameters()
        self.__dict__.pop("calibration_", None)
        if self.model is None:
            y = numeric_outcomes(y, len(X))
            options = (self.alpha, self.add_pattern, self.imputer, self.regressor, draw_seed(self.random_state))
            self.quantiles_: ImputeThenRegress | ModelQuantiles = ImputeThenRegress(X, y, *options)
        return self

    def calibrate(self, X: Table, y: ArrayLike) -> Self:
        """Keep rows that took no part in fitting, to correct the intervals with."""
        self._check_parameters()
        if self.model is not None:
            quantiles = ModelQuantiles(self.model, self.target, self.alpha)
            quantiles.set_limits(quantiles.read(X)[0])
            self.calibration_, self.quantiles_ = (quantiles.encode(X), numeric_outcomes(y, len(X))), quantiles
        elif hasattr(self, "quantiles_"):
            self.calibration_ = self.quantiles_.encode(X), outcomes(y, len(X))
        else:
            raise NotFittedError("Call fit with the training rows before calibrate.")
        return self

    def predict_interval(self, X: Table, return_counts: bool = False) -> np.ndarray | tuple[np.ndarray, np.ndarray]:
        """Intervals, (n, 2); with `return_counts`, also how many calibration rows served each.

        With too few of them an interval is infinite, and there is a warning. One that a negative correction turns
        inside out is returned as its midpoint.
        """
        self._check_parameters()
        if not hasattr(self, "calibration_"):
            raise NotFittedError("Call fit, then calibrate with held-out rows, before predict_interval.")
        rows, predict, (X_cal, y_cal) = self.quantiles_.encode(X), self.quantiles_.predict, self.calibration_
        if isinstance(self.quantiles_, ModelQuantiles):
            self.quantiles_.far_rows(frame := self.quantiles_.read(X)[0])
            self.quantiles_.other_subjects(frame)
        if self.method == "marginal":
            intervals = widen(predict(rows), conformal_quantile(score(predict(X_cal), y_cal), self.alpha))
            counts = np.full(len(rows), len(y_cal))
        else:
            intervals, counts = masked_intervals(predict, X_cal, y_cal, rows, self.alpha, self._select)
        intervals = snap(intervals, repeated_values(y_cal))
        advice = "method='nested-star' can use more of them." if len(y_cal) >= rows_needed(self.alpha) else ""
        warn_if_too_few(counts, self.alpha, advice)
        return (intervals, counts) if return_counts else intervals

    def _select(self, extra: np.ndarray) -> np.ndarray:
        """The calibration rows to use, given how many gaps each has beyond the test row's."""
        if self.method != "nested-star":
            return extra <= (0 if self.method == "exact" else np.inf)
        enough = np.sort(extra)[: 2 * rows_needed(self.alpha)][-1]
        return extra <= (enough if self.extra_gaps is None else self.extra_gaps)

    def _check_parameters(self) -> None:
        check_alpha(self.alpha)
        if self.method not in METHODS:
            raise ValueError(f"Unknown method {self.method!r}; choose from {', '.join(METHODS)}.")
        if self.extra_gaps is not None and self.extra_gaps < 0:
            raise ValueError(f"extra_gaps must be at least 0, not {self.extra_gaps}.")
