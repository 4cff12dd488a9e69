"""Encoded rows, as they travel to a model."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import torch
from torch import Tensor

from .base import Model
from .cells import EVERY

T = TypeVar("T")


@dataclass(frozen=True)
class Batch:
    """The rows' `cells`, which of them are `observed`, and for a model that reads it, each row's `subject` or -1.

    An unobserved cell may hold an answer that is yet to be asked for. No model is shown it.
    """

    cells: Tensor  # (rows, columns)
    observed: Tensor  # (rows, columns)
    subject: Tensor | None = None  # (rows,)

    def __len__(self) -> int:
        return len(self.cells)

    def __getitem__(self, rows: Tensor | slice) -> "Batch":
        return Batch(self.cells[rows], self.observed[rows], None if self.subject is None else self.subject[rows])

    def to(self, device: torch.device) -> "Batch":
        subject = None if self.subject is None else self.subject.to(device)
        return Batch(self.cells.to(device), self.observed.to(device), subject)

    def repeated(self, copies: int) -> "Batch":
        return self[torch.arange(len(self)).repeat(copies)]

    def showing(self, observed: Tensor) -> "Batch":
        return replace(self, observed=observed)

    def given_to(self, method: Callable[..., T], *arguments: Any) -> T:
        """Call one of a model's methods. They take the cells, which are observed, their arguments, then any subject."""
        subject = () if self.subject is None else (self.subject,)
        return method(self.cells.where(self.observed, 0), self.observed, *arguments, *subject)

    def points(self, model: Model, columns: slice = EVERY) -> Tensor:
        """What the model would fill these columns with, in bounded memory."""
        return self.given_to(partial(model.in_chunks, partial(model.point, columns=columns)))
