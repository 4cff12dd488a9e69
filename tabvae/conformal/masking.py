"""The poster's two algorithms. Both hide in the calibration rows whatever the test row lacks. NaN marks a gap."""

from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np
import pandas as pd

from .scores import conformal_quantile, ordered, rows_needed, score

BATCH_ROWS = 20_000
"""Roughly how many masked rows are predicted at once."""
MOST_PAIRS = 1_000_000
"""The most pairs of a test row and a calibration row that are compared at once."""

T = TypeVar("T")
Predict = Callable[[np.ndarray], np.ndarray]
Score = Callable[[np.ndarray, np.ndarray], np.ndarray]


def exact_corrections(
    predict: Predict, X_cal: np.ndarray, y_cal: np.ndarray, X: np.ndarray, alpha: float, score: Score = score
) -> tuple[np.ndarray, np.ndarray]:
    """CQR with masking on subsets: each test row's correction, and how many calibration rows it came from.

    Those are the rows whose gaps lie within the test row's pattern. They are scored with that whole pattern hidden.
    """
    missing_cal, corrections, counts = pd.isna(X_cal), np.full(len(X), np.inf), np.zeros(len(X), int)

    def subsets() -> Iterator[tuple[np.ndarray, tuple[np.ndarray, np.ndarray]]]:
        for pattern, test in by_pattern(X):
            usable = np.flatnonzero(extra_gaps(missing_cal, pattern) == 0)
            counts[test] = len(usable)
            if len(usable) >= rows_needed(alpha):
                yield hidden(X_cal[usable], pattern), (test, usable)

    for predictions, (test, usable) in in_batches(predict, subsets()):
        corrections[test] = conformal_quantile(score(predictions, y_cal[usable]), alpha)
    return corrections, counts


def nested_intervals(
    predict: Predict, X_cal: np.ndarray, y_cal: np.ndarray, X: np.ndarray, alpha: float, most_extra: float | None
) -> tuple[np.ndarray, np.ndarray]:
    """CQR with masking: each test row's interval, and how many calibration rows it came from.

    A calibration row and the test row are both predicted under their gaps joined, and the one's score widens the
    other's quantiles. The poster keeps every calibration row. Its follow-up keeps those with at most `most_extra`
    gaps that the test row lacks; None takes the fewest that leave twice the rows needed.
    """
    missing_cal, intervals, counts = pd.isna(X_cal), np.tile([-np.inf, np.inf], (len(X), 1)), np.zeros(len(X), int)

    def blocks() -> Iterator[tuple[np.ndarray, tuple[np.ndarray, np.ndarray, np.ndarray]]]:
        for pattern, rows in by_pattern(X):
            extra = extra_gaps(missing_cal, pattern)
            most = np.sort(extra)[: 2 * rows_needed(alpha)][-1] if most_extra is None else most_extra
            kept = np.flatnonzero(extra <= most)
            if not len(kept):
                continue
            joined, place = distinct_rows(missing_cal[kept] | pattern)
            size = max(min(BATCH_ROWS // len(joined), MOST_PAIRS // len(kept)), 1)
            for test in np.split(rows, range(size, len(rows), size)):
                copies = hidden(X[test, None], joined).reshape(-1, X.shape[1])  # one for each distinct joined pattern
                yield np.vstack([hidden(X_cal[kept], pattern), copies]), (test, kept, place)

    for quantiles, (test, kept, place) in in_batches(predict, blocks()):
        scores = score(quantiles[: len(kept)], y_cal[kept])
        lower, upper = quantiles[len(kept) :].T.reshape(2, len(test), -1)[..., place]  # (test rows, kept rows)
        intervals[test] = ordered(-conformal_quantile(scores - lower, alpha), conformal_quantile(upper + scores, alpha))
        counts[test] = len(kept)
    return intervals, counts


def hidden(X: np.ndarray, missing: np.ndarray) -> np.ndarray:
    return np.where(missing, np.nan, X)


def extra_gaps(missing: np.ndarray, pattern: np.ndarray) -> np.ndarray:
    """How many gaps each row has outside the `pattern`."""
    return missing[:, ~pattern].sum(1)


def distinct_rows(missing: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct patterns, and each row's place among them."""
    packed = np.ascontiguousarray(np.packbits(missing, axis=1))  # one key a row sorts far faster than many columns
    _, first, place = np.unique(packed.view(f"V{packed.shape[1]}")[:, 0], return_index=True, return_inverse=True)
    return missing[first], place


def by_pattern(X: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each distinct pattern, and the rows that have it."""
    patterns, place = distinct_rows(pd.isna(X))
    return zip(patterns, np.split(place.argsort(kind="stable"), np.bincount(place).cumsum()[:-1]), strict=True)


def in_batches(predict: Predict, tasks: Iterator[tuple[np.ndarray, T]]) -> Iterator[tuple[np.ndarray, T]]:
    """Replace each task's rows by their predictions. A call to a model is slow, so many tasks share one."""
    for first in tasks:
        batch, ends = [first], [len(first[0])]
        while ends[-1] < BATCH_ROWS and (task := next(tasks, None)):
            batch.append(task)
            ends.append(ends[-1] + len(task[0]))
        tables, notes = zip(*batch, strict=True)
        yield from zip(np.split(predict(np.vstack(tables)), ends[:-1]), notes, strict=True)
