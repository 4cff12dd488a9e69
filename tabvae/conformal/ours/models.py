"""Models that come fitted and read gaps themselves: an imputer, or the reader's own."""

import copy
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
import torch
from sklearn.utils.validation import check_is_fitted

from ...checks import Table
from ...imputer import Imputer
from ...models import Batch
from ...models.cells import only
from ...schema.columns import Labels, Numbers
from ...schema.frames import as_frame
from ..predictor import AsGiven, Predictor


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
        distinct, place = Batch(cells, ~cells.isnan(), subject[:, 0].long() if subject.numel() else None).distinct()
        return self.belief(distinct)[place.numpy()]  # masking makes many rows equal

    def belief(self, rows: Batch) -> np.ndarray:
        """What the model says of each row's target, before calibration."""
        if isinstance(self.column, Labels):
            return self.imputer.model_.probabilities(rows, self.position).numpy()
        z = self.imputer.model_.interval(rows, self.alpha, only(self.position))
        return self.column.unscale(z[:, 0].numpy())


def is_pair(model: Any) -> bool:
    return isinstance(model, tuple | list) and len(model) == 2 and all(hasattr(end, "predict") for end in model)


class OwnModels(Predictor):
    """A private copy of a fitted `model` that takes tables like `X`: a classifier, or a lower and an upper model."""

    def __init__(self, model: Any, X: Table, target: Hashable) -> None:
        self.models, self.target = copy.deepcopy(list(model) if is_pair(model) else [model]), target
        for each in self.models:
            if hasattr(each, "__sklearn_tags__"):
                check_is_fitted(each)
        self.labels = () if is_pair(model) else np.asarray(model.classes_).tolist()
        given = as_frame(X).columns.tolist()
        others = [name for name in given if name != target]
        names = pd.Index(getattr(self.models[0], "feature_names_in_", others)).tolist()
        if target in names:
            raise ValueError(f"The model reads the outcome's own column, {target!r}. Fit it without that column.")
        if hasattr(X, "columns") and len(others) == len(names) and set(others) != set(names):
            names = others  # some libraries respell the names; the model itself will say if they are wrong
        self.given = given if names == others else names
        self.columns = [AsGiven(name, dtype) for name, dtype in self.frame_of(X)[names].dtypes.items()]

    def predict(self, rows: np.ndarray) -> np.ndarray:
        """The rows get back the names and dtypes that a pipeline may rely on."""
        table = rows
        if rows.dtype == object or hasattr(self.models[0], "feature_names_in_"):
            table = pd.DataFrame({column.name: column.decode(rows[:, j]) for j, column in enumerate(self.columns)})
        try:
            if self.labels:
                return np.asarray(self.models[0].predict_proba(table), float)
            return np.sort(np.column_stack([np.asarray(model.predict(table), float) for model in self.models]))
        except (TypeError, ValueError) as error:
            advice = "It must read NaN itself, or be a pipeline that imputes first, and take the columns of X."
            raise ValueError(f"The model could not predict these rows. {advice} It said: {error}") from error
