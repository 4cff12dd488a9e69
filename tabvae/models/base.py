"""What all models share."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from .cells import Cells, Layout
from .recipes import Recipe

WORKING_FLOATS = 2**21
"""The size of the largest tensor in one chunk of rows. Small chunks stay in the CPU's cache, so they are faster too."""


class Model(nn.Module):
    """Given some observed cells, the distribution of every cell.

    `x` is (rows, columns) as `Layout` describes, and `observed` is a boolean tensor of the same shape. No output
    depends on the value in an unobserved cell, or on the other rows of the batch.
    """

    def __init__(self, layout: Layout, recipe: Recipe) -> None:
        super().__init__()
        self.layout, self.recipe = layout, recipe

    def forward(self, x: Tensor, observed: Tensor) -> Cells:
        raise NotImplementedError

    def loss(self, x: Tensor, present: Tensor, observed: Tensor, progress: float = 1.0) -> Tensor:
        """The loss when the model sees only the `observed` ones of the `present` cells, `progress` into training."""
        raise NotImplementedError

    def cost(self, cells: Cells, x: Tensor, hidden: Tensor) -> Tensor:
        """The negative log-likelihood of the hidden cells, plus the recipe's weight times their squared error."""
        return mean_where(self.recipe.squared_error * cells.squared_error(x) - cells.log_prob(x), hidden)

    def variance(self, x: Tensor, observed: Tensor) -> Tensor:
        """Each cell's predictive variance, which acquisition needs very many times."""
        return self(x, observed).variance

    def sample(self, x: Tensor, observed: Tensor) -> Tensor:
        """Complete each row with a joint draw: one gap at a time, in a random order, each given those before it."""
        x, observed = x.clone(), observed.clone()
        while len(rows := (~observed).any(1).nonzero()[:, 0]):
            columns = torch.rand_like(x[rows]).masked_fill(observed[rows], -1).argmax(1)
            drawn = self(x[rows], observed[rows]).sample().gather(1, columns[:, None])[:, 0]
            # A pixel beyond black or white is unlike any in training, and would spoil the draws that follow it.
            x[rows, columns] = drawn.clamp(*self.layout.shades) if self.layout.shades else drawn
            observed[rows, columns] = True
        return x

    def interval(self, x: Tensor, observed: Tensor, alpha: float, columns: slice = slice(None)) -> Tensor:
        """The central `1 - alpha` interval of the numbers in `columns`, (rows, columns, 2), in bounded memory."""
        levels = torch.tensor([alpha / 2, 1 - alpha / 2], device=self.device)
        return self.in_chunks(lambda x, seen: self(x, seen).numbers(columns).quantile(levels), x, observed)

    @property
    def floats_per_row(self) -> int:
        """Roughly the size of the largest tensor that one row needs."""
        return self.layout.columns * max(2 * self.recipe.width, self.layout.most_levels)

    @property
    def chunk_rows(self) -> int:
        return max(WORKING_FLOATS // self.floats_per_row, 4)

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @torch.no_grad()
    def in_chunks(self, function: Callable[..., Tensor], *tensors: Tensor) -> Tensor:
        """Apply `function` on the model's device to a few rows of `tensors` at a time, in bounded memory."""
        rows, size, result = len(tensors[0]), self.chunk_rows, None
        for start in range(0, rows, size):
            part = function(*(tensor[start : start + size].to(self.device) for tensor in tensors))
            if result is None:  # one allocation: a list of small survivors would fragment the heap
                result = part.new_empty((rows, *part.shape[1:]), device=tensors[0].device)
            result[start : start + size] = part
        if result is None:
            raise ValueError("There are no rows to predict; at least 1 is needed.")
        return result


def mean_where(values: Tensor, chosen: Tensor) -> Tensor:
    """The mean of the chosen values, or zero if there are none."""
    return values.where(chosen, 0).sum() / chosen.sum().clamp(min=1)
