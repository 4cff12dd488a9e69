"""What intervals and sets have in common: the calibration rows, their checks, and the table of coverage."""

import copy
import warnings
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from ..checks import Table, check_alpha
from .groups import chosen_groups, named_groups, unexplained
from .predictor import Predictor
from .randomness import FALSE_ALARMS, NotRandomWarning, sign_of_cause

MASKING = ("exact", "nested", "nested-star")


class Calibrated(BaseEstimator):
    """An estimator whose `model` may come fitted, and stays so in a clone. Calibration makes its `predictor_`."""

    methods: ClassVar[tuple[str, ...]]
    method: str
    alpha: float
    model: Any
    predictor_: Any

    def __sklearn_clone__(self) -> Self:
        return super().__sklearn_clone__().set_params(model=copy.deepcopy(self.model))

    def _score(self, predictions: np.ndarray, y: np.ndarray) -> np.ndarray:
        """How badly each prediction fits its outcome."""
        raise NotImplementedError

    def _keep(self, predictor: Predictor, X: Table, y: np.ndarray) -> Self:
        """Calibrate on those of these rows that can vouch for new ones."""
        rows, kept = predictor.encode(X), predictor.calibrate_on(X)
        self.predictions_ = predictor.predict(rows[kept])
        self.predictor_, self.calibration_ = predictor, (rows[kept], y[kept])
        self.cause_: str | None = None
        self._check_gaps()
        return self

    def _read(self, X: Table, caller: str) -> np.ndarray:
        """The encoded rows, with a warning for whatever leaves them without the guarantee."""
        self._check_parameters()
        if not hasattr(self, "calibration_"):
            raise NotFittedError(
                f"Call fit if there is a model to fit, then calibrate with held-out rows, before {caller}."
            )
        rows = self.predictor_.encode(X)
        self.predictor_.far_rows(X)
        self.predictor_.other_subjects(X)
        self._check_gaps()
        return rows

    def _check_gaps(self) -> None:
        """Test masking's assumption when it is first needed, since `method` may change after calibration."""
        if self.method not in MASKING:
            return
        if self.cause_ is None:
            predict, names = self.predictor_.predict, self.predictor_.names
            self.cause_ = sign_of_cause(*self.calibration_, lambda X, y: self._score(predict(X), y), names)
        if self.cause_:
            warnings.warn(
                f"{self.cause_} Random gaps look so in under {FALSE_ALARMS:.0%} of calibration sets. The guarantee of "
                f"method={self.method!r} needs random gaps; that of method='groups' does not.",
                NotRandomWarning,
                stacklevel=4,
            )

    def _groups(self, rows: np.ndarray) -> list[np.ndarray]:
        """Which groups each calibration row is a member of, and each of `rows`."""
        return np.split(self._named_groups(rows).to_numpy(), [len(self.predictions_)])

    def _named_groups(self, rows: np.ndarray) -> pd.DataFrame:
        return named_groups(pd.isna(self.calibration_[0]), pd.isna(rows), self.predictor_.names)

    def _coverage(self, X: Table, measures: dict[str, np.ndarray], parts: Sequence[np.ndarray]) -> pd.DataFrame:
        """The means of `measures` in each group. The calibration rows of each of `parts` have cut-offs of their own."""
        with warnings.catch_warnings(action="ignore"):  # the prediction has given these
            groups, unvouched = self._named_groups(self.predictor_.encode(X)), self.predictor_.other_subjects(X)
        promised = self._promised(groups.to_numpy(), parts)
        complements = {f"{name} missing": f"{name} observed" for name in self.predictor_.names}
        measured, table = pd.DataFrame(measures), {}
        for name, is_promised in zip(groups, promised.tolist(), strict=True):
            members = groups[name].to_numpy()[-len(X) :]
            sides = {name: members}
            if name in complements and members.any():
                sides[complements[name]] = ~members
            for side, inside in sides.items():
                if inside.any():
                    guaranteed = is_promised and not unvouched[inside].any()
                    table[side] = {"rows": inside.sum(), **measured[inside].mean(), "guaranteed": guaranteed}
        return pd.DataFrame.from_dict(table, "index").rename_axis("group")

    def _promised(self, members: np.ndarray, parts: Sequence[np.ndarray]) -> np.ndarray:
        """For each group, whether the method promises it `1 - alpha`."""
        if self.method == "groups":  # those that were chosen, and any that follows from them
            chosen = [members[:, chosen_groups(members[part], self.alpha)] for part in parts]
            return np.isclose(sum(unexplained(members, groups) for groups in chosen), 0)
        if self.method == "marginal":
            return np.asarray(members.all(0))
        return np.full(members.shape[1], self.method == "exact" and not self.cause_)

    def _check_parameters(self) -> None:
        check_alpha(self.alpha)
        if self.method not in self.methods:
            raise ValueError(f"Unknown method {self.method!r}; choose from {', '.join(self.methods)}.")
