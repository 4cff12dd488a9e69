"""Reading the outcomes, and keeping in those that tie with the end of an interval."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ...checks import Table
from ...schema.columns import as_numbers
from ...schema.frames import as_frame

ROUNDING = 1e-5
"""The share by which a model's output for one row may differ from one batch to another."""


def outcome_series(y: ArrayLike, rows: int) -> pd.Series:
    """`y`, once it is known to have a value for each row."""
    values = y if isinstance(y, pd.Series) else pd.Series(np.ravel(np.asarray(y, object)), name="y").infer_objects()
    if len(values) != rows:
        raise ValueError(f"X has {rows} rows and y has {len(values)} values; they must match.")
    if gaps := values.astype(object).isna().sum():
        raise ValueError(f"The outcome {values.name or 'y'!r} is missing (NaN) in {gaps} rows; drop those rows first.")
    return values


def outcome_codes(y: pd.Series, labels: Sequence[Any] = ()) -> np.ndarray:
    """Each outcome's place among `labels`; or, if there are none, the outcome as a number."""
    if not labels:
        return as_numbers(y, "number").copy()
    places = {label: place for place, label in enumerate(labels)}
    if unseen := [value for value in y.tolist() if value not in places]:
        raise ValueError(
            f"The outcome has the label {unseen[0]!r}, which the model cannot predict: it knows {list(labels)[:30]}. "
            "Fit it on rows that have every label."
        )
    return np.array([places[value] for value in y.tolist()])


def outcome_column(X: Table, y: pd.Series, target: Hashable, any_name: bool) -> Hashable:
    """The column of `X` that holds the outcome: the `target`, or else one whose values are those of `y`.

    It must have `y`'s name; or, with `any_name`, no gaps. On a few calibration rows a mere feature can equal a label.
    """
    frame = as_frame(X)
    if target in frame:
        return target
    for name, column in frame.items():
        observed = column.notna().to_numpy()
        is_candidate = name == y.name or (any_name and observed.all())
        if is_candidate and column[observed].tolist() == y[observed].tolist():
            return name
    return target


def label_parts(y: np.ndarray, labels: int, per_class: bool) -> list[np.ndarray]:
    """The calibration rows behind each label's cut-off, or behind the one that all labels share."""
    return [np.flatnonzero(y == label) for label in range(labels)] if per_class else [np.arange(len(y))]


def repeated_values(y: np.ndarray) -> np.ndarray:
    values, counts = np.unique(y, return_counts=True)
    return values[counts > 1]


def snap(intervals: np.ndarray, repeated: np.ndarray) -> np.ndarray:
    """Widen each end, (n, 2), that misses one of the sorted `repeated` outcomes by a rounding error alone.

    On a scale of 1 to 5 an end often falls on an outcome, and its last digit would decide on all the rows that have it.
    """
    lower, upper = intervals.T
    below = np.r_[-np.inf, repeated][repeated.searchsorted(lower, "right")]
    above = np.r_[repeated, np.inf][repeated.searchsorted(upper)]
    nearest, error = np.column_stack([below, above]), np.nan_to_num(ROUNDING * (upper - lower), posinf=0)
    return np.where(np.isclose(nearest, intervals, rtol=ROUNDING**2, atol=error[:, None]), nearest, intervals)
