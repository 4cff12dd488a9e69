"""A small ensemble of MLPs that corrects the linear guess."""

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm, one_hot, silu, softplus

from ...training.muon import StackedLinear
from ..cells import IMPOSSIBLE, Cells, Layout
from .holding_out import FOLDS
from .linear import FoldedGaussian

KNOTS = 8


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.inner, self.outer = StackedLinear(FOLDS, width, width), StackedLinear(FOLDS, width, width)

    def forward(self, h: Tensor) -> Tensor:
        return h + self.outer(silu(self.inner(layer_norm(h, h.shape[-1:]))))


class FoldedNetwork(nn.Module):
    """Each member leaves one fold of the rows out of its training, so that every row has a held-out prediction."""

    def __init__(self, layout: Layout, hidden: int, pooled: bool) -> None:
        super().__init__()
        self.layout, self.pooled, padding = layout, pooled, layout.padding()
        label, code = (~padding).nonzero().unbind(1)
        column = torch.cat([torch.arange(layout.numbers), layout.numbers + label])
        self.column = nn.Buffer(column, persistent=False)  # the column behind each entry of a one-hot row
        self.code = nn.Buffer(code, persistent=False)
        self.padding = nn.Buffer(padding, persistent=False)
        self.knots: Tensor = nn.Buffer(torch.zeros(layout.numbers, KNOTS + 1))
        self.gaussian = FoldedGaussian(len(column), FOLDS)
        self.first = StackedLinear(FOLDS, len(column) + layout.columns + layout.numbers * KNOTS, hidden)
        self.blocks = nn.Sequential(Residual(hidden), Residual(hidden))
        self.last = StackedLinear(FOLDS, hidden, len(column) + layout.numbers, gain=0.0)

    def one_hot(self, x: Tensor) -> Tensor:
        numbers = self.layout.numbers
        return torch.cat([x[..., :numbers], x[..., self.column[numbers:]] == self.code], -1)

    def prepare(self, x: Tensor, present: Tensor, shown: Tensor, fold: Tensor) -> None:
        """Fit the parts that need no gradient."""
        self.gaussian.fit(self.one_hot(x), present[:, self.column], shown[:, self.column], fold)
        if self.layout.numbers:
            numbers = x.where(present, torch.nan)[:10_000, : self.layout.numbers]
            self.knots = numbers.nanquantile(torch.linspace(0, 1, KNOTS + 1, device=x.device), 0).T.nan_to_num()

    def association(self) -> Tensor:
        """The log of each pair of columns' squared correlation, summed over a label's values, (columns, columns)."""
        covariance = self.gaussian.covariance.mean(0).float()
        squared_correlation = covariance**2 / covariance.diag().outer(covariance.diag())
        member = torch.eye(self.layout.columns, device=covariance.device)[self.column]
        return ((member.T @ squared_correlation @ member).clamp(max=1) + 0.02).log()

    def forward(self, x: Tensor, observed: Tensor) -> Tensor:
        """Every member's outputs, (folds, rows, outputs), for rows that they share or (folds, rows) of their own."""
        numbers = self.layout.numbers
        linear = self.gaussian(self.one_hot(x), observed[..., self.column], self.pooled and x.ndim == 2)
        seen = observed.float().expand(len(linear), -1, -1)
        # Piecewise-linear features between quantiles let an MLP find sharp steps.
        ramps = (linear[..., :numbers, None] - self.knots[:, :-1]) / self.knots.diff().clamp(min=0.01)
        ramps = (ramps.clamp(0, 1) - 0.5) * seen[..., :numbers, None]
        h = self.blocks(self.first(torch.cat([linear, seen - 0.5, ramps.flatten(2)], -1).expand(FOLDS, -1, -1)))
        correction = self.last(silu(layer_norm(h, h.shape[-1:]))) / 2
        means, logits = linear[..., :numbers], (linear[..., numbers:].clamp(min=0) + 0.03).log()
        return correction + torch.cat([means, logits, torch.zeros_like(means)], -1)

    def cells(self, outputs: Tensor) -> Cells:
        """Read (rows, outputs) as distributions."""
        loc, flat, spread = outputs.split([self.layout.numbers, len(self.code), self.layout.numbers], -1)
        logits = outputs.new_full((len(outputs), *self.padding.shape), IMPOSSIBLE).masked_scatter(~self.padding, flat)
        return Cells.gaussian(loc, softplus(2 * spread) + 0.01, logits)

    def predict(self, x: Tensor, observed: Tensor, fold: Tensor | None = None) -> Cells:
        """The members' mean; or for each row, the output of the one member that never saw its `fold`."""
        if fold is None:
            return self.cells(self(x, observed).mean(0))
        nth = one_hot(fold, FOLDS).cumsum(0).gather(1, fold[:, None])[:, 0] - 1  # among the rows of its fold
        rows = fold.new_zeros(FOLDS, int(nth.max()) + 1).index_put((fold, nth), torch.arange(len(x), device=x.device))
        return self.cells(self(x[rows], observed[rows])[fold, nth])
