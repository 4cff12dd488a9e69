"""From a smooth distribution to one over the values that a column can take."""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from ...bend import bend, unbend
from ..cells import Cells

BLOCKS = 12
"""Ordinary values share their weight, in about this many blocks."""
SPIKE = 0.02
"""A value with this share of the column has a weight of its own. So have the two ends, and the edges of a band."""
BAND = 1 / 50
"""The share of the range that makes the step between two values a band."""
PRIOR_CELLS = 0.5
ROUNDS = 12
NEGLIGIBLE = 1e-6
"""Components with less weight are left out. Most of a vote's bins are that empty."""
BLOCK_ROWS = 96
"""How many cells are spread over the values at once, which keeps the work in the CPU's cache."""


class Support(nn.Module):
    r"""One column's possible values :math:`v_k`, with :math:`p(v_k) \propto w_k \, P(v_k \text{ is the nearest})`.

    The weights make held-out predictions give each value its true share. That restores a spike which the smooth
    distribution has blurred, and removes what it would pile on the ends of the range.
    """

    def __init__(self, values: tuple[float, ...]) -> None:
        super().__init__()
        self.values = nn.Buffer(torch.tensor(values), persistent=False)
        self.weights: Tensor = nn.Buffer(torch.ones(len(values)))

    @property
    def edges(self) -> Tensor:
        return (self.values[1:] + self.values[:-1]) / 2

    def forward(self, cells: Cells) -> Tensor:
        """The probability of each value, (rows, values), for the cells of this one column."""
        edges, weights = self.edges, cells.log_weights[:, 0].exp()
        matters, parts = weights > NEGLIGIBLE, []
        weights = weights / (weights * matters).sum(1, keepdim=True)
        for start in range(0, len(weights), BLOCK_ROWS):
            block = slice(start, start + BLOCK_ROWS)
            row, component = matters[block].nonzero().unbind(1)
            loc, scale = (part[block][row, 0, component, None] for part in (cells.loc, cells.scale))
            # Twice the distribution function less one, which erf gives quickly and in place.
            each = (edges - loc).mul_(0.5**0.5 / scale).erf_().mul_(weights[block][row, component, None])
            parts.append(each.new_zeros(len(weights[block]), len(edges)).index_add_(0, row, each))
        below = torch.cat(parts)
        mass = pad(pad(below, (1, 0), value=-1), (0, 1), value=1).diff()
        mass = mass.where(mass > 1e-6, 0) * self.weights  # less than that is rounding, which a far value would magnify
        return mass / mass.sum(1, keepdim=True)

    def mean(self, cells: Cells) -> Tensor:
        """The mean in the user's units, put back on the model's scale."""
        return bend(self(cells).double() @ unbend(self.values)).float()

    def sample(self, cells: Cells) -> Tensor:
        below = self(cells).cumsum(1)
        return self.values[(below <= torch.rand_like(below[:, :1]) * below[:, -1:]).sum(1)]

    def fit(self, cells: Cells, truth: Tensor, copies: float) -> None:
        """Scale each block's weight until its predicted count is its real one. Each cell is there `copies` times."""
        counts = torch.bucketize(truth, self.edges).bincount(minlength=len(self.values)).float()
        blocks = self.blocks(counts / counts.sum())
        member = (blocks[:, None] == blocks.unique()).float()
        smooth, weights, prior = self(cells) @ member, member.new_ones(member.shape[1]), PRIOR_CELLS * copies
        for _ in range(ROUNDS):
            weights = (counts @ member + prior) / ((smooth / (smooth @ weights)[:, None]).sum(0) + prior)
        self.weights = member @ weights

    def blocks(self, shares: Tensor) -> Tensor:
        """Each value's block. They are cut half by rank and half by size."""
        along = (self.values - self.values[0]) / (self.values[-1] - self.values[0]).clamp(min=1e-6)
        band = pad(along.diff() > BAND, (1, 1), value=True)
        alone = (shares >= SPIKE) | band[1:] | band[:-1]
        coarse = ((shares.cumsum(0) + along) / 2 * BLOCKS).long()
        return pad((coarse.diff() > 0) | alone[1:] | alone[:-1], (1, 0)).cumsum(0)
