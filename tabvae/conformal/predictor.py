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


class Predictor:
    """A fitted model that reads `columns`, from tables that have the columns `given`. They may lack the `target`.

    It predicts the probabilities of `labels`, or two quantiles if there are none.
    """

    given: Sequence[Hashable]
    columns: Sequence[Any]
    target: Hashable = None
    labels: Sequence[Any] = ()

    @property
    def names(self) -> list[Hashable]:
        return [column.name for column in self.columns]

    def frame_of(self, X: Table) -> pd.DataFrame:
        return as_frame(X, self.given, target=self.target)

    def encode(self, X: Table) -> np.ndarray:
        """One cell for each column that the model reads, with NaN for a gap or for a label not seen at fit."""
        frame = self.frame_of(X)
        return np.column_stack([column.encode(frame[column.name]) for column in self.columns])

    def predict(self, rows: np.ndarray) -> np.ndarray:
        """For encoded rows: a lower and an upper quantile, or each label's probability."""
        raise NotImplementedError


@dataclass(frozen=True)
class AsGiven:
    """A column whose values reach the model as they are. They travel as floats if they can, and else as objects."""

    name: Hashable
    dtype: Any

    @staticmethod
    def of(values: pd.Series) -> "AsGiven":
        return AsGiven(values.name, values.dtype)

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
