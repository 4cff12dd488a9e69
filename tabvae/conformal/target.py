"""One column of a fitted imputer, as the outcome to predict from the others."""

import copy
from collections.abc import Hashable

import numpy as np
import pandas as pd
import torch
from sklearn.utils.validation import check_is_fitted

from ..checks import Table
from ..imputer import Imputer
from ..models import Batch
from ..schema.columns import as_numbers
from ..schema.notices import FAR, far_values, usual_limits, widened
from .predictor import Predictor
from .subjects import Subjects


class ModelTarget(Predictor):
    """A private copy of `imputer`, so that a later refit cannot change what was calibrated.

    `limits` holds, for each number column, the ends beyond which a value is unlike those that the guarantee rests on.
    """

    def __init__(self, imputer: Imputer, target: Hashable) -> None:
        check_is_fitted(imputer)
        self.imputer = copy.deepcopy(imputer)
        self.schema, self.name = self.imputer.schema_, target
        [self.position] = self.schema.positions([target], "target")
        self.limits = usual_limits(self.schema)
        self.names = [name for name in self.schema.modelled_names if name != target]
        if self.schema.subject and self.imputer.model_.reads_subjects:
            self.names.append(self.schema.subject.name)

    def frame_of(self, X: Table) -> pd.DataFrame:
        """`X` with the imputer's columns, of which the target's is empty. `X` may lack it."""
        return self.imputer.frame_of(X, self.name).drop(columns=[self.name]).reindex(columns=list(self.schema.names))

    def read(self, X: Table) -> tuple[pd.DataFrame, Batch]:
        return self.imputer.read(self.frame_of(X))

    def encode(self, X: Table) -> np.ndarray:
        """The model's encoding of the other columns, with NaN for a gap. The subject, if it reads one, comes last."""
        rows = self.read(X)[1]
        cells = np.delete(rows.cells.where(rows.observed, torch.nan).numpy(), self.position, axis=1)
        return cells if rows.subject is None else np.column_stack([cells, rows.subject.float()])

    def predict(self, rows: np.ndarray) -> np.ndarray:
        """The `belief` about encoded rows."""
        whole = torch.from_numpy(np.insert(rows, self.position, np.nan, axis=1))
        cells, subject = whole.tensor_split([len(self.schema.modelled)], dim=1)
        return self.belief(Batch(cells, ~cells.isnan(), subject[:, 0].long() if subject.numel() else None))

    def belief(self, rows: Batch) -> np.ndarray:
        """What the model says of each row's target, before calibration."""
        raise NotImplementedError

    def calibrate_on(self, X: Table) -> np.ndarray:
        calibration = self.frame_of(X)
        self.set_limits(calibration)
        self.subjects, kept = Subjects.of(self.imputer, calibration)
        return kept

    def set_limits(self, calibration: pd.DataFrame) -> None:
        """A value is far if it is a whole range beyond the calibration rows, or `FAR` beyond the training rows too."""
        for column in self.schema.numbers:
            values = as_numbers(calibration[column.name].dropna(), column.kind)
            if len(values):
                near = widened(values.min(), values.max(), 1)
                seen = widened(min(values.min(), column.low), max(values.max(), column.high), FAR)
                self.limits[column.name] = max(near[0], seen[0]), min(near[1], seen[1])
            else:
                self.limits[column.name] = np.inf, -np.inf

    def far_rows(self, X: Table) -> np.ndarray:
        effect = "The guarantee does not extend to their rows."
        return far_values(self.frame_of(X), self.schema, self.limits, "those of the calibration rows", effect)

    def other_subjects(self, X: Table) -> np.ndarray:
        """Those of new subjects where the calibration's were familiar, or the reverse. They get a warning."""
        return self.subjects.others(self.imputer, self.frame_of(X))
