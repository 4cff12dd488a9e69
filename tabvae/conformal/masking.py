"""Masking: hide in the calibration rows whatever the test row lacks."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .scores import conformal_quantile, ordered, score

BATCH_ROWS = 50_000
"""Roughly how many masked rows are predicted at once."""
BLOCK_PAIRS = 1_000_000
"""The most pairs of a test row and a calibration row that one block compares."""


@dataclass(frozen=True)
class Block:
    """Test rows that share a pattern, and the calibration rows that serve them.

    Calibration row i is scored under its own gaps joined with the test pattern, which is `patterns[pattern_of[i]]`.
    """

    test: np.ndarray
    calibration: np.ndarray
    patterns: np.ndarray
    pattern_of: np.ndarray

    @property
    def size(self) -> int:
        return len(self.calibration) + len(self.test) * len(self.patterns)

    def masked(self, X_cal: np.ndarray) -> np.ndarray:
        return np.where(self.patterns[self.pattern_of], np.nan, X_cal[self.calibration])

    def queries(self, X_cal: np.ndarray, X: np.ndarray) -> np.ndarray:
        """The masked calibration rows, then each test row under each pattern."""
        tests = np.where(self.patterns, np.nan, X[self.test, None]).reshape(-1, X.shape[1])
        return np.vstack([self.masked(X_cal), tests])

    def intervals(self, quantiles: np.ndarray, y_cal: np.ndarray, alpha: float) -> np.ndarray:
        n = len(self.calibration)
        scores = score(quantiles[:n], y_cal[self.calibration])
        lower, upper = quantiles[n:].T.reshape(2, len(self.test), len(self.patterns))[..., self.pattern_of]
        return ordered(-conformal_quantile(scores - lower, alpha), conformal_quantile(upper + scores, alpha))


def distinct_rows(missing: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct patterns, and each row's place among them."""
    packed = np.ascontiguousarray(np.packbits(missing, axis=1))  # one key a row sorts far faster than many columns
    _, first, inverse = np.unique(packed.view(f"V{packed.shape[1]}")[:, 0], return_index=True, return_inverse=True)
    return missing[first], inverse


def blocks(missing_cal: np.ndarray, missing: np.ndarray, select: Callable[[np.ndarray], np.ndarray]) -> Iterator[Block]:
    """Group the test rows by pattern. `select` picks calibration rows from how many extra gaps each has."""
    patterns, inverse = distinct_rows(missing)
    groups = np.split(inverse.argsort(kind="stable"), np.bincount(inverse).cumsum()[:-1])
    for pattern, rows in zip(patterns, groups, strict=True):
        kept = np.flatnonzero(select((missing_cal & ~pattern).sum(1)))
        joined, pattern_of = distinct_rows(missing_cal[kept] | pattern)
        most = max(min(BATCH_ROWS // max(len(joined), 1), BLOCK_PAIRS // max(len(kept), 1)), 1)
        for start in range(0, len(rows), most):
            yield Block(rows[start : start + most], kept, joined, pattern_of)


def batches(stream: Iterator[Block]) -> Iterator[list[Block]]:
    batch, size = [], 0
    for block in stream:
        batch.append(block)
        if (size := size + block.size) >= BATCH_ROWS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def masked_intervals(
    predict: Callable[[np.ndarray], np.ndarray],
    X_cal: np.ndarray,
    y_cal: np.ndarray,
    X: np.ndarray,
    alpha: float,
    select: Callable[[np.ndarray], np.ndarray],
) -> tuple[np.ndarray, np.ndarray]:
    """The nested formula on the selected calibration rows: the intervals, and how many rows served each."""
    intervals, served = np.tile([-np.inf, np.inf], (len(X), 1)), np.zeros(len(X), int)
    for batch in batches(block for block in blocks(pd.isna(X_cal), pd.isna(X), select) if block.size):
        quantiles = predict(np.vstack([block.queries(X_cal, X) for block in batch]))
        for block, part in zip(batch, np.split(quantiles, np.cumsum([b.size for b in batch])), strict=False):
            intervals[block.test], served[block.test] = block.intervals(part, y_cal, alpha), len(block.calibration)
    return intervals, served


def masked_predictions(
    predict: Callable[[np.ndarray], np.ndarray], X_cal: np.ndarray, missing: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Exact masking: test rows that share a pattern, the calibration rows within it, and their predictions under it."""
    for batch in batches(block for block in blocks(pd.isna(X_cal), missing, np.logical_not) if block.size):
        predictions = predict(np.vstack([block.masked(X_cal) for block in batch]))
        parts = np.split(predictions, np.cumsum([len(block.calibration) for block in batch]))
        yield from ((block.test, block.calibration, part) for block, part in zip(batch, parts, strict=False))
