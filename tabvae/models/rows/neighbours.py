"""Attention over stored training rows."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag

from ..cells import EVERY, IMPOSSIBLE, Layout
from .shortlist import pick

BINS = 24
BLOCK_FLOATS = 2**18
"""How many logits are worked on at once. Blocks that stay in the CPU's cache are twice as fast."""
COLUMN_FLOATS = 2**23
"""The most distances that a vote on one column holds. Its blocks are larger, so that more of their cells are alike."""
SOFTNESS = (0.02, 0.15)
"""In standard units: `d / (d + 0.02)` tells equal values from different ones, and `d / (d + 0.15)` near from far."""
FAINTEST = -35.0
"""Logits further below the largest are raised to this. Their squares would be denormal floats, which are slow."""


def features(distance: Tensor) -> list[Tensor]:
    """The four measures f."""
    return [*(distance / (distance + softness) for softness in SOFTNESS), distance, distance**2]


class Tally(NamedTuple):
    """A summary of the attention for each cell, whose mean is exact."""

    mass: Tensor  # (rows, columns, bins): the attention on each bin of a number's values, or on each label
    means: Tensor  # (rows, numbers, bins): each bin's weighted mean
    norm: Tensor  # (rows, columns): the attention's norm, which is small if many rows share it
    top_logit: Tensor  # (rows, columns)


class Neighbours(nn.Module):
    r"""For each column t, a softmax over the stored rows that have it.

    Row r's logit is :math:`-s_t(O) \sum_{j \in O} \sum_f w_{tjf} \, f(|x_j - x_{rj}|)`, over the query's observed
    columns O and four distances f. A gap in a stored row holds the network's guess, and has a learned cost of its own.
    """

    def __init__(self, layout: Layout, rows: int) -> None:
        super().__init__()
        d, self.layout = layout.columns, layout
        self.values: Tensor = nn.Buffer(torch.zeros(d, rows))
        self.present: Tensor = nn.Buffer(torch.zeros(d, rows, dtype=torch.bool))
        self.bins: Tensor = nn.Buffer(torch.zeros(d, rows, dtype=torch.long))
        self.association: Tensor = nn.Buffer(torch.zeros(d, d))
        farthest = torch.tensor([8.0] * layout.numbers + [1.0] * len(layout.levels))  # labels differ, or they do not
        self.farthest = nn.Buffer(farthest[:, None], persistent=False)
        # Log weights are a sum of terms, from one for the whole table to one for each pair of columns and distance.
        self.shared = nn.Parameter(torch.tensor([-1.0, -0.5, 0.0, -1.0])[:, None, None])
        self.by_association = nn.Parameter(torch.tensor(0.5))
        self.by_count = nn.Parameter(torch.tensor(-0.5))
        self.by_target = nn.Parameter(torch.zeros(4, d, 1))
        self.by_source = nn.Parameter(torch.zeros(4, 1, d))
        self.by_pair = nn.Parameter(torch.zeros(d, d))
        self.by_distance = nn.Parameter(torch.zeros(4, d, d))
        self.by_pattern = nn.Parameter(torch.zeros(d, d))
        self.gap = nn.Parameter(torch.zeros(4, 1, d))

    def store(self, completed: Tensor, present: Tensor, association: Tensor) -> None:
        """Keep these rows. `association` is the log of how strongly each pair of columns is related."""
        self.values, self.present, self.association = completed.T.contiguous(), present.T.contiguous(), association
        numbers, codes = self.values.split([self.layout.numbers, len(self.layout.levels)])
        ranks = torch.searchsorted(numbers.sort().values, numbers) / len(completed)
        low, high = numbers.aminmax(dim=1, keepdim=True)
        # Half by rank and half by value, so that both crowded values and long tails are resolved.
        position = (ranks + (numbers - low) / (high - low).clamp(min=1e-6)) / 2
        self.bins = torch.cat([(position * BINS).long().clamp(max=BINS - 1), codes.long()])

    def weights(self, targets: slice = EVERY) -> Tensor:
        """w, (distances, targets, sources)."""
        pairs = self.by_association * self.association[targets] + self.by_pair[targets] + self.by_distance[:, targets]
        return (self.shared + self.by_target[:, targets] + self.by_source + pairs).exp()

    def sharpness(self, seen: Tensor, targets: slice = EVERY) -> Tensor:
        """s, (rows, targets), from which columns are seen and how many."""
        by_count = self.by_count * ((seen.sum(1, True) + 1) / 16).log()
        return ((seen - 0.5) @ self.by_pattern[:, targets] / 4 + by_count).exp()

    def forward(self, x: Tensor, observed: Tensor, places: Tensor | None = None, targets: slice = EVERY) -> Tensor:
        """Logits, (rows, targets, stored rows): of them all, or of those at each row's `places`."""
        seen = observed.float()
        weights, scale = self.weights(targets), -self.sharpness(seen, targets)[:, :, None] * seen[:, None, :]
        distance = (x.where(observed, 0)[:, :, None] - pick(self.values, places)).abs_().clamp_(max=self.farthest)
        absent = (~pick(self.present, places)).float()
        logits = ((scale * (weights * self.gap).sum(0)) @ absent).add_(absent[..., targets, :], alpha=IMPOSSIBLE)
        for weight, feature in zip(weights, features(distance), strict=True):
            logits = logits.baddbmm_(scale * weight, feature)
        return logits

    def for_column(self, x: Tensor, observed: Tensor, target: slice) -> Tensor:
        """The logits of one target, (rows, 1, stored rows).

        Draws and trial answers repeat most of a row, so each distinct cell's term is computed once, and then summed.
        """
        columns = x.shape[1]
        names = x.view(torch.int32).long() * columns + torch.arange(columns, device=x.device)  # its bits and its column
        cells, cell = names[observed].unique(return_inverse=True)
        values, sources = (cells // columns).int().view(torch.float32)[:, None], cells % columns
        weights, absent = self.weights(target)[:, 0], (~self.present).float()
        terms = (absent * (weights * self.gap[:, 0]).sum(0)[:, None]).index_select(0, sources)
        size = max(BLOCK_FLOATS // 4 // terms.shape[1], 1)
        for term, value, j in zip(terms.split(size), values.split(size), sources.split(size), strict=True):
            distance = self.values.index_select(0, j).sub_(value).abs_().clamp_(max=self.farthest[j])
            for weight, feature in zip(weights[:, j, None], features(distance), strict=True):
                term.addcmul_(weight, feature)
        counts = observed.sum(1)
        total = embedding_bag(cell, terms, counts.cumsum(0) - counts, mode="sum")
        return total.mul_(-self.sharpness(observed.float(), target)).add_(absent[target], alpha=IMPOSSIBLE)[:, None]

    def tally(
        self,
        x: Tensor,
        observed: Tensor,
        left_out: Tensor | None = None,
        targets: slice = EVERY,
        places: Tensor | None = None,
    ) -> Tally:
        """The vote on the `targets`, a block of rows at a time. `left_out` marks the stored rows with no say."""
        one_column = len(self.values[targets]) == 1 and places is None and not torch.is_grad_enabled()
        distances = self.values.numel() if places is None else x.shape[1] * places.shape[1]
        size, parts = max((COLUMN_FLOATS if one_column else BLOCK_FLOATS) // distances, 4), []
        for start in range(0, len(x), size):
            block = slice(start, start + size)
            listed = None if places is None else places[block]
            if one_column:
                logits = self.for_column(x[block], observed[block], targets)
            else:
                logits = self(x[block], observed[block], listed, targets)
            if left_out is not None:
                logits = logits + 3 * IMPOSSIBLE * left_out[block, None]
            top = logits.detach().amax(-1)
            attention = (logits - top[..., None]).clamp(min=FAINTEST).softmax(-1)
            parts.append([*self.histogram(attention, targets, listed), attention.detach().norm(dim=-1), top])
        return Tally(*map(torch.cat, zip(*parts, strict=True)))

    def histogram(self, attention: Tensor, targets: slice, places: Tensor | None) -> tuple[Tensor, Tensor]:
        """The `mass` and the `means` of a tally."""
        values = pick(self.values[: self.layout.numbers][targets], places)
        bins = pick(self.bins[targets], places).expand_as(attention)
        numbers, empty = values.shape[-2], attention.new_zeros(*attention.shape[:2], max(BINS, self.layout.most_levels))
        mass = empty.scatter_add(2, bins, attention) + 1e-8
        total = empty[:, :numbers].scatter_add(2, bins[:, :numbers], attention[:, :numbers] * values)
        return mass, (total / mass[:, :numbers])[..., :BINS]

    def fine_terms(self) -> list[Tensor]:
        """The parameters that a small table cannot afford, and which a prior keeps near zero."""
        return [self.by_target, self.by_source, self.by_pair, self.by_distance, self.by_pattern, self.gap]
