"""What calibration asks of a model: rows as an array in which cells can be hidden, and predictions for them."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_numeric_dtype

from ..checks import Table
from ..schema.columns import as_numbers
from ..schema.frames import as_frame
from .scores import score


class Predictor:
    """A fitted model that reads `columns`, from tables that have the columns `given`. It never reads the `target`.

    It predicts the probabilities of `labels`, or two quantiles if there are none. `fitted_on` holds the `hashes` of its
    training rows, where those are known.
    """

    given: Sequence[Hashable]
    columns: Sequence[Any]
    target: Hashable = None
    labels: Sequence[Any] = ()
    fitted_on = np.empty(0, np.uint64)

    @property
    def names(self) -> list[Hashable]:
        return [column.name for column in self.columns]

    def frame_of(self, X: Table) -> pd.DataFrame:
        with_target = self.given if self.target in (None, *self.given) else [*self.given, self.target]
        return as_frame(X, with_target, target=self.target)

    def encode(self, X: Table) -> np.ndarray:
        """One cell for each column that the model reads, with NaN for a gap or for a label not seen at fit."""
        frame = self.frame_of(X)
        return np.column_stack([column.encode(frame[column.name]) for column in self.columns])

    def hashes(self, X: Table, y: np.ndarray) -> np.ndarray:
        """A number for each row and its encoded outcome, which only an equal row shares."""
        cells = np.column_stack([self.encode(X), y])
        return pd.util.hash_pandas_object(pd.DataFrame(np.where(pd.isna(cells), np.inf, cells)), index=False).to_numpy()

    def predict(self, rows: np.ndarray) -> np.ndarray:
        """For encoded rows: a lower and an upper quantile, or each label's probability."""
        raise NotImplementedError

    def score(self, predictions: np.ndarray, y: np.ndarray) -> np.ndarray:
        """How badly each prediction fits its encoded outcome. A label's score is minus its probability."""
        return -predictions[np.arange(len(y)), y] if self.labels else score(predictions, y)


@dataclass(frozen=True)
class AsGiven:
    """A column whose values reach the model as they are. They travel as floats if they can, and else as objects."""

    name: Hashable
    dtype: Any

    def encode(self, values: pd.Series) -> np.ndarray:
        if is_numeric_dtype(self.dtype):
            return as_numbers(values, "number")
        return values.astype(object).where(values.notna(), np.nan).to_numpy()

    def decode(self, cells: np.ndarray) -> pd.Series:
        """The cells in the column's `dtype` again, as far as that can hold them and their gaps."""
        values = pd.Series(cells, dtype=cells.dtype)
        if isinstance(self.dtype, pd.CategoricalDtype):
            labels = list(dict.fromkeys([*self.dtype.categories, *values.dropna()]))
            return values.astype(pd.CategoricalDtype(labels, self.dtype.ordered))
        if is_numeric_dtype(self.dtype) and (values.hasnans or not is_bool_dtype(self.dtype)):
            return values.astype(float)
        return values.astype(self.dtype)
