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
from ..models.cells import only
from ..schema.columns import Labels, Numbers
from .predictor import Predictor


class ImputerTarget(Predictor):
    """A fitted :class:`~tabvae.Imputer`'s `1 - alpha` interval for its `target`, or its probabilities `of_labels`.

    It holds a private copy, so that a later refit cannot change what was calibrated.
    """

    def __init__(self, imputer: Imputer, target: Hashable, alpha: float, of_labels: bool) -> None:
        check_is_fitted(imputer)
        self.imputer, self.target, self.alpha = copy.deepcopy(imputer), target, alpha
        self.schema, self.fitted_on = self.imputer.schema_, self.imputer.row_hashes_
        [self.position] = self.schema.positions([target], "target")
        self.column = column = self.schema.modelled[self.position]
        self.columns = [other for other in self.schema.modelled if other is not column]
        self.labels = list(column.labels) if isinstance(column, Labels) else []
        if of_labels and not self.labels:
            raise ValueError(
                f"The target {target!r} must be a column of labels. If its values are labels, fit the imputer with "
                f"categorical=[{target!r}]."
            )
        if not of_labels and not (isinstance(column, Numbers) and column.kind == "number"):
            advice = "For labels, use MaskedSets." if isinstance(column, Labels) else f"It holds {column.kind}s."
            raise ValueError(f"The target {target!r} must be a column of numbers. {advice}")

    @property
    def names(self) -> list[Hashable]:
        subject = self.schema.subject
        return super().names + ([subject.name] if subject else [])

    def frame_of(self, X: Table) -> pd.DataFrame:
        """`X` with the imputer's columns, of which the target's is empty. `X` may lack it."""
        others = self.imputer.frame_of(X, self.target).drop(columns=[self.target])
        return others.reindex(columns=list(self.schema.names))

    def read(self, X: Table) -> tuple[pd.DataFrame, Batch]:
        return self.imputer.read(self.frame_of(X))

    def encode(self, X: Table) -> np.ndarray:
        """The imputer's own encoding of the other columns, then the subject, if it has one."""
        rows = self.read(X)[1]
        cells = np.delete(rows.cells.where(rows.observed, torch.nan).numpy(), self.position, axis=1)
        return cells if rows.subject is None else np.column_stack([cells, rows.subject.float()])

    def hashes(self, X: Table, y: np.ndarray) -> np.ndarray:
        rows, cells = self.read(X)[1], y if isinstance(self.column, Labels) else self.column.encode_numbers(y)
        rows.cells[:, self.position], rows.observed[:, self.position] = torch.from_numpy(cells), True
        return rows.hashes()

    def predict(self, rows: np.ndarray) -> np.ndarray:
        whole = torch.from_numpy(np.insert(rows, self.position, np.nan, axis=1))
        cells, subject = whole.tensor_split([len(self.schema.modelled)], dim=1)
        return self.belief(Batch(cells, ~cells.isnan(), subject[:, 0].long() if subject.numel() else None))

    def belief(self, rows: Batch) -> np.ndarray:
        """What the model says of each row's target, before calibration."""
        if isinstance(self.column, Labels):
            return self.imputer.model_.probabilities(rows, self.position).numpy()
        z = self.imputer.model_.interval(rows, self.alpha, only(self.position))
        return self.column.unscale(z[:, 0].numpy())
