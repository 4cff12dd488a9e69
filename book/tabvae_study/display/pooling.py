"""The rule for a claim about the paper's seven tables, which holds those tables fixed and tests every row.

A side of a comparison is a frame of runs, one for each `dataset` and `fold`. Its error on a table is pooled over the
folds. A gain is the logarithm of the rival's error over the claimed model's, which only changes sign if the two swap.
"""

import json
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .verdicts import LEVEL, Interval, joint_level, on_each

LEVEL_WITH = 0.05
"""Two errors are level if the interval of the gain holds 0, and lies within this on either side."""
MOST_CASES = 4


def pooled(runs: pd.DataFrame) -> float:
    """One table's RMSE or AUIC, as if all these folds' test rows had been scored together."""
    if "curve" not in runs:
        return float(np.average(runs.rmse**2, weights=runs.cells) ** 0.5)
    curves = np.array([json.loads(curve) for curve in runs.curve])
    power = 1 if runs.dataset.iloc[0] == "iris" else 2  # its target is a label, whose error is a rate
    return float((np.average(curves**power, axis=0, weights=runs.rows) ** (1 / power)).sum())


def by_table(runs: pd.DataFrame) -> pd.Series:
    return pd.Series({dataset: pooled(own) for dataset, own in runs.groupby("dataset")})


def by_model(runs: pd.DataFrame) -> pd.DataFrame:
    """`by_table`, with a column for each model."""
    return pd.DataFrame({model: by_table(own) for model, own in runs.groupby("model")})


def standard_errors(runs: pd.DataFrame) -> pd.DataFrame:
    """The jackknife's standard error for each cell of `by_model`."""
    folds = runs.fold.unique()
    left_out = pd.concat(by_model(runs[runs.fold != fold]) for fold in folds)
    return left_out.groupby(level=0).std(ddof=0) * (len(folds) - 1) ** 0.5


def best_on_validation(runs: pd.DataFrame) -> pd.DataFrame:
    """For each table and fold, the run of the model that does best on that fold's validation rows."""
    return runs.sort_values("validation", kind="stable").drop_duplicates(["dataset", "fold"])


def jackknife(estimate: float, left_out: pd.Series, level: float) -> Interval:
    """The t interval around `estimate`, from its values with each fold left out in turn."""
    folds = len(left_out)
    spread = Interval.of((folds - 1) * (left_out - left_out.mean()), level=level)
    return Interval(estimate, estimate + spread.lower, estimate + spread.upper, folds)


def on_gain(gain: Interval) -> str:
    """The verdict on a claim that there is a gain."""
    small = gain.lower >= -LEVEL_WITH and gain.upper <= LEVEL_WITH
    return "no difference" if gain.verdict == "inconclusive" and small else gain.verdict


@dataclass(frozen=True)
class Contest:
    """The `gains` on each table, and the same with each fold `left_out`, (folds, tables)."""

    gains: pd.Series
    left_out: pd.DataFrame

    @staticmethod
    def between(claimed: pd.DataFrame, rival: pd.DataFrame) -> "Contest":
        first, second = (sorted(zip(side.dataset, side.fold, strict=True)) for side in (claimed, rival))
        if first != second or len(set(first)) < len(first):
            raise ValueError("Each side needs one run for each of the same tables and folds.")

        def gains(without: int | None = None) -> pd.Series:
            return np.log(by_table(rival[rival.fold != without]) / by_table(claimed[claimed.fold != without]))

        return Contest(gains(), pd.DataFrame([gains(fold) for fold in claimed.fold.unique()]))

    @property
    def on_average(self) -> Interval:
        return jackknife(self.gains.mean(), self.left_out.mean(axis=1), LEVEL)

    def tables(self, level: float = LEVEL) -> pd.Series:
        """Each table's own interval."""
        return pd.Series({name: jackknife(gain, self.left_out[name], level) for name, gain in self.gains.items()})

    @property
    def level_for_all(self) -> float:
        """The level at which every table's interval holds at once."""
        return joint_level(len(self.gains))

    @property
    def verdict(self) -> str:
        """On a claim that one side is better."""
        return on_gain(self.on_average)

    @property
    def verdict_on_all(self) -> str:
        """On a claim that it is better on every table."""
        verdict = on_each(self.on_average, self.tables(self.level_for_all))
        return self.verdict if verdict == "inconclusive" else verdict


def standings(contests: list[Contest], level: float = LEVEL) -> pd.Series:
    """On each table, whether a model is clearly the "best" in its contests with all rivals, "not best", or "open".

    It is not the best if any rival is clearly ahead of it, or level with it.
    """
    verdicts = pd.DataFrame([contest.tables(level).map(on_gain) for contest in contests])
    standing = pd.Series("open", verdicts.columns)
    standing[(verdicts == "supported").all()] = "best"
    standing[verdicts.isin(["contradicted", "no difference"]).any()] = "not best"
    return standing


def in_most_cases(standing: pd.Series) -> str:
    """The verdict on a claim that a model is the best on most of the seven tables."""
    if (standing == "best").sum() >= MOST_CASES:
        return "supported"
    return "contradicted" if (standing == "not best").sum() >= MOST_CASES else "inconclusive"
