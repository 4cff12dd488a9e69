"""The poster's study of three features, on a reader's table: three of its columns lose cells, in every pattern."""

import math
import warnings
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..harness.cache import one_thread
from ..harness.experiment import Session
from .intervals import ALL, Rows, by_name, evaluate, every_pattern, fit_methods

METHODS = ["qr", "cqr", "cqr+pattern", "exact"]
FEWEST_ROWS, MOST_ROWS = 80, 4000
"""A quarter of the rows calibrate. A longer table gives each repeat a sample of its rows."""
MOST_LABELS = 20
"""A column of text with more values than this is not chosen to lose cells, unless the reader names it."""


@dataclass(frozen=True)
class OwnStudy:
    """The features `X`, their outcomes `y`, and the `columns` whose patterns are tested."""

    X: pd.DataFrame
    y: np.ndarray
    columns: list[Hashable]

    @staticmethod
    def of(table: pd.DataFrame, target: Hashable, columns: Sequence[Hashable] = ()) -> "OwnStudy":
        """The rows that have a target. By default, `columns` are the three that say the most about it."""
        known = table[table[target].notna()].reset_index(drop=True)
        X, y = known.drop(columns=[target]), known[target]
        if not pd.api.types.is_numeric_dtype(y) or y.nunique() <= 2:
            raise ValueError(
                f"The target {target!r} must hold numbers, with more than two values. For labels, use MaskedSets."
            )
        if len(known) < FEWEST_ROWS:
            raise ValueError(f"Only {len(known)} rows have a value of {target!r}, and the study needs {FEWEST_ROWS}.")
        if target in columns or len(set(columns)) != len(columns) or len(columns) > 4:
            raise ValueError(f"columns must name at most four different features, and not the target: {columns}.")
        chosen = list(columns) or most_telling(X, y.astype(float))
        if not chosen:
            raise ValueError(f"The table has no column of numbers or labels from which to predict {target!r}.")
        return OwnStudy(X, y.to_numpy(float), chosen)

    def describe(self, repeats: int) -> str:
        tested = math.ceil(min(len(self.y), MOST_ROWS) / 4)
        return (
            f"A pattern's digits stand for: {', '.join(map(str, self.columns))}.\n"
            f"Repeats: {repeats}, each with up to {tested:,} test rows a pattern.\n"
            f"The table's own gaps are in {self.X.isna().any(axis=1).mean():.0%} of its {len(self.y):,} usable rows."
        )

    def run(self, session: Session, rate: float, alpha: float, seeds: Sequence[int]) -> pd.DataFrame:
        """One row for each repeat, method and pattern. A warning that many fits give is shown once."""
        with one_thread(), warnings.catch_warnings(record=True) as caught:
            tables = [self.repeat(session, rate, alpha, seed).assign(repeat=seed) for seed in seeds]
        for message in dict.fromkeys(str(warning.message) for warning in caught):
            warnings.warn(message, stacklevel=2)
        return pd.concat(tables)

    def repeat(self, session: Session, rate: float, alpha: float, seed: int) -> pd.DataFrame:
        """Half the rows train, a quarter calibrate, and a quarter are tested under each pattern."""
        generator = np.random.default_rng(seed)
        shuffled = generator.permutation(len(self.y))[:MOST_ROWS]
        train, calibration, test = np.split(shuffled, [len(shuffled) // 2, len(shuffled) * 3 // 4])

        def at_random(rows: np.ndarray) -> Rows:
            return self.lacking(rows, generator.random((len(rows), len(self.columns))) < rate)

        methods = fit_methods(session, at_random(train), at_random(calibration), alpha, seed, METHODS)
        tests, own_gaps = {ALL: at_random(test)}, self.X.loc[test, self.columns].isna().to_numpy()
        for name, missing in by_name(every_pattern(len(self.columns))).items():
            has_other_gaps = (own_gaps & ~missing).any(axis=1)
            tests[name] = self.lacking(test[~has_other_gaps], missing)
        return evaluate(methods, tests, None, alpha).rows

    def lacking(self, rows: np.ndarray, missing: np.ndarray) -> Rows:
        """These rows, with further gaps in `columns` wherever `missing` is true."""
        X = self.X.loc[rows]
        hidden = np.zeros(X.shape, bool)
        hidden[:, X.columns.get_indexer(self.columns)] = missing
        return X.mask(hidden), self.y[rows]


def most_telling(X: pd.DataFrame, y: pd.Series) -> list[Hashable]:
    """The three columns whose labels, or whose fifths if they hold many numbers, explain the most variance of `y`."""
    explained = {}
    for name, values in X.items():
        if values.nunique() > MOST_LABELS and pd.api.types.is_numeric_dtype(values):
            values = np.ceil(5 * values.rank(pct=True))
        if 1 < values.nunique() <= MOST_LABELS:
            explained[name] = y.groupby(values, observed=True).transform("mean").fillna(y.mean()).var()
    return sorted(explained, key=lambda name: -explained[name])[:3]


def worst_patterns(rows: pd.DataFrame) -> pd.DataFrame:
    """Each method's mean coverage of all rows and of its worst pattern, and its highest share of infinite intervals."""
    means = rows.pivot_table(["coverage", "infinite"], "pattern", "method")
    by_pattern = means.coverage.drop(ALL)
    table = {
        "all rows": means.coverage.loc[ALL],
        "worst pattern": by_pattern.idxmin(),
        "its coverage": by_pattern.min(),
        "infinite, at most": means.infinite.max(),
    }
    return pd.DataFrame(table).loc[METHODS]
