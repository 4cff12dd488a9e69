"""A test of masking's assumption, that the gaps fall completely at random."""

import math

import numpy as np
import pandas as pd

from ..masking import distinct_rows, hidden
from ..predictor import Predictor

FALSE_ALARMS = 0.01
"""If the gaps do fall completely at random, the test says otherwise in at most this share of calibration sets."""


class NotRandomWarning(UserWarning):
    """The calibration rows show that their gaps depend on the data, so masking guarantees nothing."""


def sign_of_cause(model: Predictor, rows: np.ndarray, y: np.ndarray) -> str:
    """The clearest sign that some column's gaps are not random, in words; empty if there is none.

    The rows that lack a column are ranked against those that have it: by each other column, by the outcome, and by the
    score that they get with that column hidden. Bonferroni's correction makes one test of all these.
    """
    missing, names = pd.isna(rows), model.names
    holed = np.flatnonzero(missing.any(0) & ~missing.all(0))
    if not len(holed):
        return ""
    values = pd.DataFrame(np.column_stack([rows, y])).infer_objects().apply(as_ordered)
    by_values = log_chance(missing[:, holed], values)
    by_score = np.concatenate([log_chance_of_scores(model, rows, y, j) for j in holed.tolist()])
    chances = np.hstack([by_values, by_score])
    column, clearest = np.unravel_index(chances.argmin(), chances.shape)
    if chances[column, clearest] > math.log(FALSE_ALARMS / chances.size):
        return ""
    sign = [*(f"column {name!r}" for name in names), "the outcome", "the size of the model's errors"][clearest]
    return f"The gaps in column {names[holed[column]]!r} are not random: the rows that have them differ in {sign}."


def as_ordered(values: pd.Series) -> pd.Series:
    """Labels are ranked in the order of their first rows."""
    if pd.api.types.is_numeric_dtype(values) or pd.api.types.is_datetime64_any_dtype(values):
        return values
    return pd.Series(values.factorize()[0]).where(values.notna())


def log_chance_of_scores(model: Predictor, rows: np.ndarray, y: np.ndarray, column: int) -> np.ndarray:
    """A score depends on the other gaps too, so only rows that share those are compared."""
    lacking, masked = pd.isna(rows[:, column]), hidden(rows, np.arange(rows.shape[1]) == column)
    strata = distinct_rows(pd.isna(masked))[1]
    mixed = np.isin(strata, np.intersect1d(strata[lacking], strata[~lacking]))
    if not mixed.any():
        return np.zeros((1, 1))
    scores = model.score(model.predict(masked[mixed]), y[mixed])
    return log_chance(lacking[mixed, None], pd.DataFrame(scores), strata[mixed])


def log_chance(lacking: np.ndarray, values: pd.DataFrame, strata: np.ndarray | None = None) -> np.ndarray:
    """For each column of `lacking` and of `values`, a bound on the log chance of a rank sum so far from its mean.

    It is Bernstein's inequality, which holds for any number of rows, and for draws without replacement.
    """
    strata = np.zeros(len(values)) if strata is None else strata
    total, variance = np.zeros((2, lacking.shape[1], values.shape[1]))
    for rows in values.groupby(strata).indices.values():
        shares, gaps = values.iloc[rows].rank(pct=True), lacking[rows].T.astype(float)
        ranks, present = (shares - shares.mean()).fillna(0).to_numpy(), shares.notna().to_numpy()
        drawn = np.minimum(gaps @ present, (1 - gaps) @ present)
        total += gaps @ ranks
        variance += drawn * shares.var(ddof=0).fillna(0).to_numpy()
    largest = 0.5  # no rank, as a share, lies further from the mean
    return math.log(2) - total**2 / (2 * (variance + largest * abs(total) / 3)).clip(min=1e-12)
