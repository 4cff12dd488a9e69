"""Deviations that are fitted to a PVAE's errors. A fixed one gives meaningless intervals."""

from dataclasses import replace

import torch
from torch import Tensor, nn

from ...cells import Cells, Layout
from ...readout import SMALLEST_SCALE, ColumnLinear

WIDTH = 32
LARGEST_INPUT = 4
"""In standard units."""


class Doubt(nn.Sequential):
    """Scales each deviation by a factor from 0 to 2. It reads the row, since z says little about how much was seen."""

    def __init__(self, layout: Layout) -> None:
        with torch.random.fork_rng(devices=[]):  # the rest of the model starts alike with and without this part
            super().__init__(nn.Linear(2 * layout.columns, WIDTH), nn.SiLU(), ColumnLinear(WIDTH, layout.numbers, 1))

    def applied_to(self, cells: Cells, x: Tensor, observed: Tensor) -> Cells:
        output = self(torch.cat([x.where(observed, 0).clamp(-LARGEST_INPUT, LARGEST_INPUT), observed], 1))
        return replace(cells, scale=cells.scale * 2 * output.sigmoid() + SMALLEST_SCALE)


def deviations_fit(cells: Cells, x: Tensor, hidden: Tensor) -> Tensor:
    """The log-likelihood of each row's hidden cells, with a gradient for the deviations alone."""
    frozen = replace(cells, loc=cells.loc.detach(), log_probs=cells.log_probs.detach())
    return frozen.log_prob(x).where(hidden, 0).sum(1)
