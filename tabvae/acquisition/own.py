"""A strategy that a user wrote, in terms of their own table."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from ..schema import Schema

Reward = Callable[[Any, pd.DataFrame, Any], pd.DataFrame]
"""`reward(imputer, rows, target)`: what each gap in `rows` is worth asking for, as a frame like `rows`."""

LARGEST = 1e300
"""Stands in for an infinite reward, which could not be averaged over a group."""


@dataclass(frozen=True)
class OwnReward:
    """Calls `function` with those of the `answers` that have been given so far."""

    function: Reward
    schema: Schema
    target: Any
    imputer: Any = None
    answers: pd.DataFrame = field(default_factory=pd.DataFrame)

    def __call__(self, observed: Tensor, answerable: Tensor, questions: Tensor) -> Tensor:
        """The mean worth of each question's `answerable` cells, (rows, questions)."""
        wanted = answerable & ~observed & questions.any(0)
        worth, asking = torch.zeros(observed.shape, dtype=torch.float64), wanted.any(1)
        if asking.any():
            worth[asking] = self.of_cells(self.known(observed)[asking.numpy()])
        if (lacking := (worth.isnan() & wanted).any(0)).any():
            name = self.schema.modelled[int(lacking.byte().argmax())].name
            raise ValueError(f"The strategy gave NaN for a gap in {name!r}; every gap but the target needs a number.")
        members = questions.T.double()
        return worth.where(wanted, 0).clamp(-LARGEST, LARGEST) @ members / (wanted.double() @ members).clamp(min=1)

    def known(self, observed: Tensor) -> pd.DataFrame:
        """The answers so far. Whose row it is, is known from the start."""
        rows = self.schema.only(self.answers, observed)
        if subject := self.schema.subject:
            rows[subject.name] = self.answers[subject.name]
        return rows

    def of_cells(self, rows: pd.DataFrame) -> Tensor:
        """The function's result, with its columns in the model's order."""
        result = self.function(self.imputer, rows, self.target)
        if np.ndim(result) != 2 or len(result) != len(rows):
            raise ValueError(f"The strategy must return a frame of shape {rows.shape}, not of {np.shape(result)}.")
        worth = result if isinstance(result, pd.DataFrame) else pd.DataFrame(result, rows.index, rows.columns)
        if rows.index.is_unique and worth.index.isin(rows.index).all():
            worth = worth.reindex(rows.index)
        worth = worth.reindex(columns=[column.name for column in self.schema.modelled])
        return torch.tensor(worth.to_numpy(float, na_value=np.nan))
