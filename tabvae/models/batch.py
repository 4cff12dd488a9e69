"""Encoded rows, as they travel to a model."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor


@dataclass(frozen=True)
class Batch:
    """The rows' `cells`, which of them are `observed`, and each row's `subject` if the table has a column for it.

    An unobserved cell may hold an answer that is yet to be asked for. No model is shown it.
    """

    cells: Tensor  # (rows, columns)
    observed: Tensor  # (rows, columns)
    subject: Tensor | None = None  # (rows,): its place among the subjects seen at fit, or -1

    @property
    def x(self) -> Tensor:
        """The cells, with 0 in each that is not observed."""
        return self.cells.where(self.observed, 0)

    @property
    def device(self) -> torch.device:
        return self.cells.device

    def __len__(self) -> int:
        return len(self.cells)

    def __getitem__(self, rows: Tensor | slice) -> Self:
        return self._map(lambda tensor: tensor[rows])

    def to(self, device: torch.device) -> Self:
        return self._map(lambda tensor: tensor.to(device))

    def repeated(self, copies: int) -> Self:
        return self[torch.arange(len(self)).repeat(copies)]

    def showing(self, observed: Tensor) -> Self:
        return replace(self, observed=observed)

    def hiding(self, column: int) -> Self:
        return self.showing(self.observed.index_fill(1, torch.tensor(column, device=self.device), False))

    def distinct(self) -> tuple[Self, Tensor]:
        """One of each set of rows that a model cannot tell apart, and each row's place among those."""
        known = torch.column_stack([part for part in (self.x, self.observed, self.subject) if part is not None])
        row_bytes = known.shape[1] * known.element_size()  # one key for each row sorts faster than many columns
        keys = known.contiguous().numpy().view(f"V{row_bytes}")[:, 0]
        _, first, place = np.unique(keys, return_index=True, return_inverse=True)
        return self[torch.from_numpy(first)], torch.from_numpy(place)

    def hashes(self) -> np.ndarray:
        """A number for each row, which only an equal row shares."""
        cells = self.cells.where(self.observed, torch.inf).cpu().numpy()
        return pd.util.hash_pandas_object(pd.DataFrame(cells), index=False).to_numpy()

    def _map(self, change: Callable[[Tensor], Tensor]) -> Self:
        return replace(self, **{name: change(tensor) for name, tensor in vars(self).items() if tensor is not None})
