"""From cells to tokens: the paper's feature embedder (section 2.2)."""

from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding

from ..cells import Layout

Form = Literal["x,e,m", "x,e,b", "x,xe,b"]


class Tokens(nn.Module):
    """One token for each cell, taken to the model's width by a shared linear layer.

    `e` is a learned vector and `b` a learned scalar for each column, and `m` is 1 where the cell is observed. A label
    of two levels has `x` = ±1. With more levels, the token is that of the one-hot column that is set: `x` is 1, and
    each label moves `e` by a vector of its own. Either way a variable is hidden whole.
    """

    def __init__(self, layout: Layout, size: int, width: int, form: Form, spread: float = 1.0) -> None:
        """`spread` is the typical deviation of the values."""
        super().__init__()
        self.form = form
        levels = torch.tensor((0,) * layout.numbers + layout.levels)
        many = levels * (levels > 2)
        self.levels = nn.Buffer(levels, persistent=False)
        self.first_label = nn.Buffer(many.cumsum(0) - many, persistent=False)
        self.e = nn.Parameter(torch.randn(layout.columns, size))
        self.b = None if form == "x,e,m" else nn.Parameter(torch.zeros(layout.columns))
        self.labels = nn.Parameter(torch.randn(int(many.sum()), size)) if many.any() else None
        self.linear = nn.Linear(size + 2, width)
        nn.init.normal_(self.linear.weight[:, 0], std=0.5 / spread)  # or the value drowns among the embedding's entries

    def forward(self, x: Tensor, observed: Tensor, columns: Tensor) -> Tensor:
        """The tokens of cells `x`, which stand in `columns`; the result has one more axis, of the model's width."""
        x, levels = x.where(observed, 0), self.levels[columns]
        value = torch.where(levels == 0, x, torch.where(levels == 2, 2 * x - 1, 1)) * observed
        # The layer is linear, so it is applied once to each column's embedding instead of once to each cell's.
        for_x, for_e, for_last = self.linear.weight[:, 0], self.linear.weight[:, 1:-1].T, self.linear.weight[:, -1]
        e = embedding(columns, self.e @ for_e)
        if self.labels is not None:
            labelled = observed & (levels > 2)
            label = (self.first_label[columns] + x.long()) * labelled
            e = e + embedding(label, self.labels @ for_e) * labelled[..., None]
        last = observed.to(x.dtype) if self.b is None else self.b[columns]
        shared = torch.stack([value, last.expand_as(value)], -1)
        tokens = nn.functional.linear(shared, torch.stack([for_x, for_last], 1), self.linear.bias)
        return tokens.addcmul(value[..., None], e) if self.form == "x,xe,b" else tokens + e

    def of_all(self, x: Tensor, observed: Tensor) -> Tensor:
        """A token for every column, (rows, columns, width)."""
        return self(x, observed, torch.arange(x.shape[1], device=x.device))

    def of_observed(self, x: Tensor, observed: Tensor) -> tuple[Tensor, Tensor]:
        """The observed cells' tokens, padded to the fullest row, and which of them are no padding."""
        columns = observed.argsort(dim=1, descending=True, stable=True)[:, : max(int(observed.sum(1).max()), 1)]
        real = observed.gather(1, columns)
        return self(x.gather(1, columns), real, columns), real
