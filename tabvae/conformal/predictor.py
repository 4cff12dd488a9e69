"""What calibration asks of a model."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from ..checks import Table
from .subjects import Subjects


class Predictor:
    """Uncalibrated predictions from the columns `names`. `subjects` says whom the calibration rows vouch for."""

    names: list[Hashable]
    subjects = Subjects()

    def encode(self, X: Table) -> np.ndarray:
        """One cell for each of the `names`, with NaN for a gap."""
        raise NotImplementedError

    def predict(self, rows: np.ndarray) -> np.ndarray:
        """For encoded rows: a lower and an upper quantile, or each label's probability."""
        raise NotImplementedError

    def calibrate_on(self, X: Table) -> np.ndarray:
        """Note which rows these can vouch for, and return the places of those to use."""
        self.subjects = Subjects.of_any_model(pd.DataFrame(self.encode(X)))
        return np.arange(len(X))

    def far_rows(self, X: Table) -> np.ndarray:
        """Which rows have a value far from the calibration rows', if the model can tell. They get a warning."""
        return np.zeros(len(X), bool)

    def other_subjects(self, X: Table) -> np.ndarray:
        """Which rows are of a kind of subject that the calibration rows do not vouch for."""
        return np.full(len(X), self.subjects.repeats)
