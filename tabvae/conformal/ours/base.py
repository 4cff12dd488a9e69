"""What intervals and sets have in common: the model, the calibration rows, and each method's cut-off on the scores."""

import copy
import warnings
from collections.abc import Hashable
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from ...checks import Table, check_alpha
from ...imputer import Imputer
from ..masking import exact_corrections
from ..predictor import Predictor
from ..scores import conformal_quantile
from .grouping import group_cutoffs, guaranteed_groups, named_groups
from .models import ImputerTarget, OwnModels
from .outcomes import label_parts, outcome_codes, outcome_column, outcome_series
from .randomness import FALSE_ALARMS, NotRandomWarning, sign_of_cause
from .scope import Scope

MASKING = ("exact", "nested", "nested-star")
CHANGEABLE = {"method", "alpha", "extra_gaps", "per_class"}
"""The parameters that a fit and a calibration outlive."""


class Calibrated(BaseEstimator):
    """An estimator whose `model` may come fitted, and stays so in a clone."""

    methods: ClassVar[tuple[str, ...]]
    of_labels: ClassVar[bool]
    method: str
    alpha: float
    model: Any
    target: Hashable
    per_class = False

    def __sklearn_clone__(self) -> Self:
        return super().__sklearn_clone__().set_params(model=copy.deepcopy(self.model))

    def set_params(self, **params: Any) -> Self:
        if not params.keys() <= CHANGEABLE:
            self._forget()
        return super().set_params(**params)

    def fit(self, X: Table, y: ArrayLike) -> Self:
        """Fit what is yet to be fitted, and forget any calibration. NaN marks a gap."""
        truth = self._outcomes(X, y)
        if predictor := self._fit(X, truth, outcome_column(X, truth, self.target, any_name=True)):
            predictor.fitted_on = predictor.hashes(X, outcome_codes(truth, predictor.labels))
        self._forget()
        self.fitted_ = predictor
        return self

    def calibrate(self, X: Table, y: ArrayLike) -> Self:
        """Keep rows that took no part in fitting, to calibrate on.

        Training rows are refused, if `fit` or the imputer saw them. A model of your own cannot tell which it saw.
        """
        truth = self._outcomes(X, y)
        predictor = getattr(self, "fitted_", None) or self._wrap(X, truth)
        rows, codes = predictor.encode(X), outcome_codes(truth, predictor.labels)
        scope, kept = Scope.of(predictor, X, codes)
        self.scores_ = predictor.score(predictor.predict(rows[kept]), codes[kept])
        self.predictor_, self.scope_, self.calibration_ = predictor, scope, (rows[kept], codes[kept])
        self.cause_: str | None = None
        self._check_gaps()
        return self

    def _fit(self, X: Table, y: pd.Series, target: Hashable) -> Predictor | None:
        """A predictor that is fitted to these rows; or None, if the `model` is taken as it is."""
        raise NotImplementedError

    def _wrap(self, X: Table, y: pd.Series) -> Predictor:
        """A predictor around the `model`, which came fitted."""
        if self.model is None:
            raise NotFittedError("Call fit with the training rows before calibrate.")
        if isinstance(self.model, Imputer):
            return ImputerTarget(self.model, self.target, self.alpha, self.of_labels)
        return OwnModels(self.model, X, outcome_column(X, y, self.target, any_name=False))

    def _outcomes(self, X: Table, y: ArrayLike) -> pd.Series:
        self._check_parameters()
        truth = outcome_series(y, len(X))
        if not self.of_labels and truth.nunique() == 2 < len(truth):
            warnings.warn("The outcome has only two values, so intervals say little. Use MaskedSets.", stacklevel=3)
        return truth

    def _parts(self) -> list[np.ndarray]:
        return label_parts(self.calibration_[1], len(self.predictor_.labels), self.per_class)

    def _forget(self) -> None:
        self.__dict__ = {name: value for name, value in vars(self).items() if not name.endswith("_")}

    def _read(self, X: Table) -> np.ndarray:
        """The encoded rows, with a warning for whatever leaves them without the guarantee."""
        self._check_parameters()
        if not hasattr(self, "calibration_"):
            raise NotFittedError("Call fit if there is a model to fit, then calibrate with held-out rows.")
        frame = self.predictor_.frame_of(X)
        rows = self.predictor_.encode(frame)
        self.scope_.far_rows(frame)
        self.scope_.other_subjects(frame)
        self._check_gaps()
        return rows

    def _cutoffs(self, rows: np.ndarray, part: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
        """The highest score that each row may have, and how many of the calibration rows in `part` it came from.

        There is one array of cut-offs for each guarantee that the method gives.
        """
        model, (X_cal, y_cal) = self.predictor_, self.calibration_
        if self.method == "marginal":
            cutoff = conformal_quantile(self.scores_[part], self.alpha)
            return [np.full(len(rows), cutoff)], np.full(len(rows), len(part))
        if self.method != "groups":
            exact, counts = exact_corrections(model.predict, X_cal[part], y_cal[part], rows, self.alpha, model.score)
            if self.method == "exact":
                return [exact], counts
        members = self._groups(rows).to_numpy()
        grouped = group_cutoffs(self.scores_[part], members[part], members[len(X_cal) :], self.alpha)
        cutoffs = [grouped] if self.method == "groups" else [grouped, np.where(np.isinf(exact), grouped, exact)]
        return cutoffs, np.where(np.isinf(grouped), 0, len(part))

    def _groups(self, rows: np.ndarray) -> pd.DataFrame:
        """Which groups each calibration row is a member of, and then each of `rows`."""
        return named_groups(pd.isna(self.calibration_[0]), pd.isna(rows), self.predictor_.names)

    def _coverage(self, X: Table, measures: pd.DataFrame, others: dict[str, tuple[np.ndarray, bool]]) -> pd.DataFrame:
        """The means of each row's `measures` in each group of gaps, then in `others`: members, and whether promised."""
        with warnings.catch_warnings(action="ignore"):  # the prediction has given these
            of_gaps = self._groups(self.predictor_.encode(X))
            beyond = self.scope_.other_subjects(self.predictor_.frame_of(X))
        complements = {f"{name} missing": f"{name} observed" for name in self.predictor_.names}
        groups = {}
        for name, promised in zip(of_gaps, self._promised(of_gaps.to_numpy()).tolist(), strict=True):
            members = of_gaps[name].to_numpy()[-len(X) :]
            groups[name] = members, promised
            if name in complements and members.any():
                groups[complements[name]] = ~members, promised
        table = {
            name: {"rows": inside.sum(), **measures[inside].mean(), "guaranteed": promised and not beyond[inside].any()}
            for name, (inside, promised) in (groups | others).items()
            if inside.any()
        }
        return pd.DataFrame.from_dict(table, "index").rename_axis("group")

    def _promised(self, members: np.ndarray) -> np.ndarray:
        """For each group, whether the method promises it `1 - alpha`."""
        if self.method in MASKING:
            return np.full(members.shape[1], self.method == "exact" and not self.cause_)
        if self.method == "marginal":
            return np.asarray(members.all(0))
        return np.all([guaranteed_groups(members, part, self.alpha) for part in self._parts()], axis=0)

    def _check_gaps(self) -> None:
        """Test masking's assumption when it is first needed, since `method` may change after calibration."""
        if self.method not in MASKING:
            return
        if self.cause_ is None:
            self.cause_ = sign_of_cause(self.predictor_, *self.calibration_)
        if self.cause_:
            warnings.warn(
                f"{self.cause_} Random gaps look so in under {FALSE_ALARMS:.0%} of calibration sets. The guarantee of "
                f"method={self.method!r} needs random gaps; that of method='groups' or 'both' does not.",
                NotRandomWarning,
                stacklevel=4,
            )

    def _check_parameters(self) -> None:
        check_alpha(self.alpha)
        if self.method not in self.methods:
            raise ValueError(f"Unknown method {self.method!r}; choose from {', '.join(self.methods)}.")
