"""The estimator for conformalised quantile regression with gaps."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from ...checks import RandomState, Table, draw_seed
from ...imputer import Imputer
from ..masking import nested_intervals
from ..predictor import Predictor
from ..quantiles import ImputeThenRegress
from ..scores import rows_needed, score, warn_if_too_few, widen
from .base import MASKING, Calibrated
from .models import is_pair
from .outcomes import outcome_codes, outcome_series, repeated_values, snap


class MaskedCQR(Calibrated):
    """Prediction intervals for rows with gaps (Zaffran et al. 2023).

    Arguments:
        method: "both" gives the shortest interval that holds those of "exact" and of "groups", so it keeps both of
            their promises; where "exact" has too few rows, it gives that of "groups". "groups" covers `1 - alpha` in
            each common group of patterns, whatever caused the gaps; `coverage` lists them. The others are Zaffran et
            al.'s. "marginal" is plain CQR, and covers `1 - alpha` on average. Three hold for each pattern of gaps, if
            gaps fall completely at random, and warn if they visibly do not: "exact" covers `1 - alpha`, using the
            calibration rows whose gaps lie within the test row's; "nested" covers `1 - 2 * alpha`, using all;
            "nested-star" does too, using those with few extra gaps. It can be changed after calibration.
        alpha: The share of outcomes that may fall outside.
        add_pattern: Whether the quantile regressor also sees which cells were missing.
        imputer: Any scikit-learn imputer; iterative regression by default. "passthrough" leaves the gaps to a
            regressor that reads NaN.
        regressor: Any scikit-learn quantile regressor, whose levels are set from `alpha`; by default a
            :class:`~tabvae.conformal.QuantileNetwork`.
        model: What to take the quantiles from, instead of `imputer` and `regressor`: a fitted :class:`~tabvae.Imputer`,
            or a pair `(lower, upper)` of fitted models or pipelines that read NaN. Go straight to `calibrate`, with
            rows that it was not fitted on. That takes a copy, which a later refit leaves alone.
        target: The column that holds the outcome, which an imputer needs. It is never looked at in `X`, which may lack
            it. For other models it is by default the column that `y` was taken from, if `X` has that.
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

    methods, of_labels = ("marginal", *MASKING, "groups", "both"), False

    def __init__(
        self,
        method: str = "both",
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

    @property
    def quantiles_(self) -> Predictor | None:
        """The uncalibrated model."""
        return self.predictor_ if hasattr(self, "predictor_") else self.fitted_

    def predict_interval(self, X: Table, return_counts: bool = False) -> np.ndarray | tuple[np.ndarray, np.ndarray]:
        """Intervals, (n, 2); with `return_counts`, also how many calibration rows served each.

        With too few of them an interval is infinite, and there is a warning. One that a negative correction turns
        inside out is returned as its midpoint.
        """
        rows, (X_cal, y_cal) = self._read(X), self.calibration_
        if self.method in ("nested", "nested-star"):
            most_extra = np.inf if self.method == "nested" else self.extra_gaps
            intervals, counts = nested_intervals(self.predictor_.predict, X_cal, y_cal, rows, self.alpha, most_extra)
        else:
            corrections, counts = self._cutoffs(rows, *self._parts())
            intervals = widen(self.predictor_.predict(rows), np.max(corrections, axis=0))
        intervals = snap(intervals, repeated_values(y_cal))
        effect = f"{np.sum(counts < rows_needed(self.alpha))} of {len(rows)} intervals are infinite"
        advice = "method='nested-star' can use more." if self.method in MASKING else "Too few share their groups."
        warn_if_too_few(counts, self.alpha, effect, advice if len(y_cal) >= rows_needed(self.alpha) else "")
        return (intervals, counts) if return_counts else intervals

    def coverage(self, X: Table, y: ArrayLike) -> pd.DataFrame:
        """How the intervals do on test rows, in each named group of gaps: `rows`, `coverage` and mean `length`.

        `guaranteed` says whether the method promises that group `1 - alpha`, on average over calibration sets.
        """
        intervals = np.asarray(self.predict_interval(X))
        covered = score(intervals, outcome_codes(outcome_series(y, len(X)))) <= 0
        return self._coverage(X, pd.DataFrame({"coverage": covered, "length": np.ptp(intervals, axis=1)}), {})

    def _fit(self, X: Table, y: pd.Series, target: Hashable) -> Predictor | None:
        if self.model is not None:
            return None
        options = (self.alpha, self.add_pattern, self.imputer, self.regressor, draw_seed(self.random_state))
        return ImputeThenRegress(X, outcome_codes(y), *options, target)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if not (self.model is None or isinstance(self.model, Imputer) or is_pair(self.model)):
            raise ValueError(
                "model must be a fitted Imputer, or a pair (lower, upper) of fitted quantile models or pipelines, not "
                f"{self.model!r}. Pass a quantile regressor that is yet to be fitted as regressor=."
            )
        if self.extra_gaps is not None and self.extra_gaps < 0:
            raise ValueError(f"extra_gaps must be at least 0, not {self.extra_gaps}.")
