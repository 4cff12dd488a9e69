"""The estimator for conformalised quantile regression with gaps."""

import warnings
from collections.abc import Hashable
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from ..checks import RandomState, Table, draw_seed
from ..imputer import Imputer
from .base import MASKING, Calibrated
from .groups import group_cutoffs
from .masking import masked_intervals
from .own import PairQuantiles
from .predictor import Predictor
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

METHODS = ("marginal", *MASKING)
"""Those of Zaffran et al."""


def numeric_outcomes(y: ArrayLike, rows: int) -> np.ndarray:
    """`outcomes`, with a pointer to sets if they are labels."""
    values = outcome_series(y, rows)
    if values.nunique() == 2 < rows:
        warnings.warn("The outcome has only two values, so intervals say little. Use MaskedSets.", stacklevel=3)
    return outcomes(values, rows)


def is_pair(model: Any) -> bool:
    return isinstance(model, tuple | list) and len(model) == 2 and all(hasattr(end, "predict") for end in model)


class MaskedCQR(Calibrated):
    """Prediction intervals for rows with gaps (Zaffran et al. 2023).

    Arguments:
        method: "marginal" is plain CQR, and covers at least `1 - alpha` on average. Three others hold for each pattern
            of gaps, if gaps fall completely at random, and warn if they visibly do not: "exact" covers `1 - alpha`,
            using the calibration rows whose gaps lie within the test row's; "nested" covers `1 - 2 * alpha`, using
            all; "nested-star" does too, using those with few extra gaps. "groups" covers `1 - alpha` in each common
            group of patterns, whatever caused the gaps; `coverage` lists them. It can be changed after calibration.
        alpha: The share of outcomes that may fall outside.
        add_pattern: Whether the quantile regressor also sees which cells were missing.
        imputer: Any scikit-learn imputer; iterative regression by default. "passthrough" leaves the gaps to a
            regressor that reads NaN.
        regressor: Any scikit-learn quantile regressor, whose levels are set from `alpha`; by default a
            :class:`~tabvae.conformal.QuantileNetwork`.
        model: What to take the quantiles from, instead of `imputer` and `regressor`: a fitted :class:`~tabvae.Imputer`,
            or a pair `(lower, upper)` of fitted models or pipelines that read NaN. Go straight to `calibrate`, with
            rows that it was not fitted on. That takes a copy, which a later refit leaves alone.
        target: The column that holds the outcome, which an imputer needs. It is never looked at in `X`.
        extra_gaps: For "nested-star", the most extra gaps that a calibration row may have. By default, the fewest that
            leave twice as many rows as a finite interval needs.
        random_state: Makes `fit` repeatable.

    Example:
        >>> from tabvae.conformal import GaussianLinear, MaskedCQR
        >>> X, y = GaussianLinear.of_poster(3).sample(700, missing_rate=0.2, random_state=0)
        >>> cqr = MaskedCQR(random_state=0).fit(X[:400], y[:400]).calibrate(X[400:], y[400:])
        >>> cqr.predict_interval([[1.0, float("nan"), 0.5]]).shape
        (1, 2)
    """

    methods = (*METHODS, "groups")

    def __init__(
        self,
        method: str = "exact",
        alpha: float = 0.1,
        *,
        add_pattern: bool = True,
        imputer: BaseEstimator | str | None = None,
        regressor: BaseEstimator | None = None,
        model: Imputer | tuple[Any, Any] | None = None,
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
            self.quantiles_: Predictor = ImputeThenRegress(X, y, *options)
        return self

    def calibrate(self, X: Table, y: ArrayLike) -> Self:
        """Keep rows that took no part in fitting, to correct the intervals with."""
        self._check_parameters()
        if self.model is None:
            if not hasattr(self, "quantiles_"):
                raise NotFittedError("Call fit with the training rows before calibrate.")
            return self._keep(self.quantiles_, X, outcomes(y, len(X)))
        quantiles: Predictor
        if isinstance(self.model, Imputer):
            quantiles = ModelQuantiles(self.model, self.target, self.alpha)
        else:
            quantiles = PairQuantiles(self.model, X, self.target)
        self._keep(quantiles, X, numeric_outcomes(y, len(X)))
        self.quantiles_ = quantiles
        return self

    def predict_interval(self, X: Table, return_counts: bool = False) -> np.ndarray | tuple[np.ndarray, np.ndarray]:
        """Intervals, (n, 2); with `return_counts`, also how many calibration rows served each.

        With too few of them an interval is infinite, and there is a warning. One that a negative correction turns
        inside out is returned as its midpoint.
        """
        rows = self._read(X, "predict_interval")
        predict, (X_cal, y_cal) = self.predictor_.predict, self.calibration_
        scores, advice = score(self.predictions_, y_cal), "method='nested-star' can use more of them."
        if self.method in MASKING:
            intervals, counts = masked_intervals(predict, X_cal, y_cal, rows, self.alpha, self._select)
        elif self.method == "groups":
            members_cal, members = self._groups(rows)
            cutoffs = group_cutoffs(scores, members_cal, members, self.alpha)
            intervals, counts = widen(predict(rows), cutoffs), np.where(np.isinf(cutoffs), 0, len(y_cal))
            advice = "Too few of them are in the same groups."
        else:
            intervals = widen(predict(rows), conformal_quantile(scores, self.alpha))
            counts = np.full(len(rows), len(y_cal))
        intervals = snap(intervals, repeated_values(y_cal))
        warn_if_too_few(counts, self.alpha, advice if len(y_cal) >= rows_needed(self.alpha) else "")
        return (intervals, counts) if return_counts else intervals

    def coverage(self, X: Table, y: ArrayLike) -> pd.DataFrame:
        """How the intervals do on test rows, in each named group of gaps: `rows`, `coverage` and mean `length`.

        `guaranteed` says whether the method promises that group `1 - alpha`, on average over calibration sets.
        """
        (lower, upper), truth = np.transpose(self.predict_interval(X)), outcomes(y, len(X))
        measures = {"coverage": (lower <= truth) & (truth <= upper), "length": upper - lower}
        return self._coverage(X, measures, [np.arange(len(self.predictions_))])

    def _score(self, predictions: np.ndarray, y: np.ndarray) -> np.ndarray:
        return score(predictions, y)

    def _select(self, extra: np.ndarray) -> np.ndarray:
        """The calibration rows to use, given how many gaps each has beyond the test row's."""
        if self.method != "nested-star":
            return extra <= (0 if self.method == "exact" else np.inf)
        enough = np.sort(extra)[: 2 * rows_needed(self.alpha)][-1]
        return extra <= (enough if self.extra_gaps is None else self.extra_gaps)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if not (self.model is None or isinstance(self.model, Imputer) or is_pair(self.model)):
            raise ValueError(
                "model must be a fitted Imputer, or a pair (lower, upper) of fitted quantile models or pipelines, not "
                f"{self.model!r}. Pass a quantile regressor that is yet to be fitted as regressor=."
            )
        if self.extra_gaps is not None and self.extra_gaps < 0:
            raise ValueError(f"extra_gaps must be at least 0, not {self.extra_gaps}.")
