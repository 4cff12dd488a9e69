"""The splits, hidden cells and metrics behind Lewis et al.'s tables."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

from ..harness.names import HIDDEN_SHARE


def paper_seed(dataset: str) -> int:
    """The seed of the authors' own split."""
    return 42 if dataset == "boston" else 0


def split(frame: pd.DataFrame, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """90% of the rows for `fit`, and 10% for testing."""
    train, test = train_test_split(np.arange(len(frame)), test_size=0.1, random_state=seed)
    return frame.iloc[np.sort(train)], frame.iloc[np.sort(test)]


def hide_cells(frame: pd.DataFrame, seed: int, share: float = HIDDEN_SHARE) -> pd.DataFrame:
    """A copy with each cell hidden with probability `share`."""
    return frame.mask(np.random.RandomState(seed).rand(*frame.shape) < share)


def long_table() -> pd.DataFrame:
    """Three visits each of 1,500 people, for which row attention grows trees, makes a shortlist and finds twins."""
    generator = np.random.default_rng(0)
    height, reach = generator.normal(size=(2, 1500)).repeat(3, axis=1)
    table = pd.DataFrame({"height": height, "reach": reach + height, "jump": generator.normal(np.sin(3 * height), 0.3)})
    return table.assign(grade=pd.cut(table.jump + reach, [-np.inf, -1, 1, np.inf], labels=False).astype("category"))


def column_ranges(frame: pd.DataFrame) -> pd.Series:
    """Each continuous column's range. Columns that are left out count as categorical."""
    numbers = frame.select_dtypes("number").astype(float)
    return (numbers.max() - numbers.min()).replace(0, 1)


def squared_errors(truth: pd.DataFrame, guess: pd.DataFrame, ranges: pd.Series) -> pd.DataFrame:
    """Squared errors as shares of the column's range; 0 or 1 for a label. NaN where the truth is unknown."""
    numbers = [name for name in truth if name in ranges.index]
    labels = truth.columns.drop(numbers)
    errors = ((truth[numbers].astype(float) - guess[numbers].astype(float)) / ranges[numbers]) ** 2
    wrong = truth[labels].astype(object).fillna("") != guess[labels].astype(object).fillna("")
    return pd.concat([errors, wrong.astype(float)], axis=1)[truth.columns].where(truth.notna())


@dataclass(frozen=True)
class Task:
    """Rows to learn from, test rows with `shown` as their holed copy, and the ranges that scale the errors."""

    train: pd.DataFrame
    truth: pd.DataFrame
    shown: pd.DataFrame
    ranges: pd.Series

    @staticmethod
    def of(frame: pd.DataFrame, seed: int) -> "Task":
        train, test = split(frame, seed)
        return Task(train, test, hide_cells(test, seed), column_ranges(frame))

    @property
    def hidden(self) -> np.ndarray:
        return (self.shown.isna() & self.truth.notna()).to_numpy()

    def rmse(self, filled: pd.DataFrame) -> float:
        """Normalised RMSE: one root of the mean over all hidden cells."""
        return float(np.sqrt(squared_errors(self.truth, filled, self.ranges).to_numpy()[self.hidden].mean()))

    def target_error(self, predicted: pd.DataFrame) -> float:
        """One point of an information curve: normalised RMSE of the pooled targets, or a label's error rate.

        Only the targets that are known count.
        """
        errors = squared_errors(self.truth[predicted.columns], predicted, self.ranges).to_numpy()
        if not (known := self.truth[predicted.columns].notna().to_numpy()).any():
            raise ValueError(f"The target {list(predicted)} is known in none of the {len(known)} test rows.")
        mean = float(errors[known].mean())
        return mean**0.5 if predicted.columns.isin(self.ranges.index).any() else mean

    def curve(self, runs: Iterable[Sequence[pd.DataFrame]]) -> np.ndarray:
        """The information curve: the mean over `runs` of the target's error after 0, 1, … answers."""
        return np.mean([[self.target_error(step) for step in run] for run in runs], axis=0)
