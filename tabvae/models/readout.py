"""From a network's hidden features to the distribution of each cell."""

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from .cells import IMPOSSIBLE, Cells, Layout

SMALLEST_SCALE = 0.02


class ColumnLinear(nn.Module):
    """A linear map for each column, from that column's token or from one vector for the whole row."""

    def __init__(self, width: int, columns: int, outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(columns * outputs, width))
        self.bias = nn.Parameter(torch.zeros(columns, outputs))
        self.shared = nn.Linear(width, outputs, bias=False)

    def forward(self, h: Tensor) -> Tensor:
        weight = self.weight.view(*self.bias.shape, h.shape[-1])
        if h.ndim == 2:
            return (h @ self.weight.T).view(len(h), *self.bias.shape) + self.shared(h)[:, None] + self.bias
        return torch.einsum("ncw,cow->nco", h, weight + self.shared.weight) + self.bias


class Readout(nn.Module):
    """A Gaussian for each number and a softmax for each label, from (rows, columns, width) or (rows, width).

    Arguments:
        layout: The columns.
        width: The size of the features.
        detach_scale: Whether the layer that predicts the deviations learns alone, with no gradient into the model.
        shared: Whether one linear map reads every column's token.
        sigmoid: Whether the means pass through a sigmoid, for numbers that run from 0 to 1.
        log_variance: Whether it predicts a log-variance. If not, a softplus keeps the deviation positive.
        least_deviation: The floor that is added to each deviation.
    """

    def __init__(
        self,
        layout: Layout,
        width: int,
        detach_scale: bool = False,
        shared: bool = False,
        sigmoid: bool = False,
        log_variance: bool = False,
        least_deviation: float = SMALLEST_SCALE,
    ) -> None:
        super().__init__()
        self.numbers, self.shades = layout.numbers, layout.shades
        self.detach_scale, self.sigmoid, self.log_variance = detach_scale, sigmoid, log_variance
        self.least_deviation = least_deviation

        def linear(columns: int, outputs: int) -> nn.Module:
            return nn.Linear(width, outputs) if shared else ColumnLinear(width, columns, outputs)

        self.loc, self.scale = linear(layout.numbers, 1), linear(layout.numbers, 1)
        self.logits = linear(len(layout.levels), layout.most_levels)
        self.padding = nn.Buffer(layout.padding(), persistent=False)

    def forward(self, h: Tensor) -> Cells:
        numbers, labels = (h, h) if h.ndim == 2 else (h[:, : self.numbers], h[:, self.numbers :])
        scale = self.deviations(numbers.detach() if self.detach_scale else numbers)
        logits = self.logits(labels).masked_fill(self.padding, IMPOSSIBLE)
        return Cells.gaussian(self.means(numbers), scale, logits)

    def means(self, h: Tensor) -> Tensor:
        output = self.loc(h)[..., 0]
        if self.sigmoid:
            return output.sigmoid()
        if self.shades:  # most pixels sit at one end of the range, which a shifted sigmoid reaches with ease
            darkest, lightest = self.shades
            return darkest + (lightest - darkest) * (2 * output - 2).sigmoid()
        return output

    def deviations(self, h: Tensor) -> Tensor:
        output = self.scale(h)[..., 0]
        return self.least_deviation + ((output / 2).exp() if self.log_variance else softplus(output))
