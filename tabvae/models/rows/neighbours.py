"""Attention over stored training rows."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor, nn

from ..cells import IMPOSSIBLE, Layout
from .view import Picked, Seen, View

BINS = 24
BLOCK_FLOATS = 2**20
"""How many distances are worked on at once."""
SHARED = 4
"""A vote on one column takes blocks this many times as large, since its rows tend to share their cells."""
SOFTNESS = (0.02, 0.15)
"""In standard units: `d / (d + 0.02)` tells equal values from different ones, and `d / (d + 0.15)` near from far."""
FAINTEST = -35.0
"""Logits further below the largest are raised to this. Their squares would be denormal floats, which are slow."""


def features(distance: Tensor) -> list[Tensor]:
    """The four measures f."""
    return [*(distance / (distance + softness) for softness in SOFTNESS), distance, distance**2]


class Comparison(NamedTuple):
    """A block of rows against the stored ones. It holds nothing learned, so several attentions can share it."""

    view: View
    seen: Seen
    features: list[Tensor]  # for the seen cells: the four measures, and whether the stored cell is a gap
    wanted: Picked
    barred: Tensor  # (wanted cells, stored rows): 0, or a very low logit for a stored row with no say
    values: Tensor  # the same shape: what each stored row votes for
    bins: Tensor


class Tally(NamedTuple):
    """A summary of the attention for each cell, whose mean is exact."""

    mass: Tensor  # (..., bins): the attention on each bin of a number's values, or on each label
    means: Tensor  # (..., bins): each bin's weighted mean
    norm: Tensor  # the attention's norm, which is small if many rows share it
    top_logit: Tensor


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
        self.shared = nn.Parameter(torch.tensor([-0.3, -0.5, 0.0, -1.0])[:, None, None])
        self.by_association = nn.Parameter(torch.tensor(0.4))
        self.by_count = nn.Parameter(torch.tensor(-0.7))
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

    def weights(self) -> Tensor:
        """w, and then the cost of a gap, (distances + 1, targets, sources)."""
        pairs = self.by_association * self.association + self.by_pair + self.by_distance
        weights = (self.shared + self.by_target + self.by_source + pairs).exp()
        return torch.cat([weights, (weights * self.gap).sum(0, keepdim=True)])

    def sharpness(self, observed: Tensor) -> Tensor:
        """s, (rows, targets), from which columns are seen and how many."""
        by_count = self.by_count * ((observed.sum(1, True) + 1) / 16).log()
        return ((observed.float() - 0.5) @ self.by_pattern / 4 + by_count).exp()

    def compare(self, view: View) -> Iterator[Comparison]:
        """The view's rows, a block at a time."""
        stored_rows, absent = self.values.shape[1], (~self.present).float()
        distances = len(self.values) * (stored_rows if view.places is None else view.places.shape[1])
        is_shared = len(self.values[view.columns]) == 1 and view.places is None  # all rows face the same stored cells
        size = max(BLOCK_FLOATS * (SHARED if is_shared else 1) // distances, 4)
        for start in range(0, len(view.x), size):
            block = view.part(slice(start, start + size))
            row, target = block.wanted.nonzero().unbind(1)
            seen, wanted = Seen(block, stored_rows), Picked(block, row, target[: 1 if is_shared else None], stored_rows)
            distance = seen.of(self.values).sub_(seen.value).abs_().clamp_(max=self.farthest[seen.column])
            barred = IMPOSSIBLE * wanted.of(absent)
            if block.left_out is not None:
                barred = barred.add(block.left_out[row], alpha=3 * IMPOSSIBLE)
            measures, bins = [*features(distance), seen.of(absent)], wanted.of(self.bins).expand(len(row), -1)
            yield Comparison(block, seen, measures, wanted, barred, wanted.of(self.values), bins)

    def logits(self, block: Comparison) -> Tensor:
        """Those of each wanted cell, (cells, stored rows)."""
        seen, row, target, weights = block.seen, block.wanted.row, block.wanted.column, self.weights()
        if len(target) == 1:  # so a cell's features have the same weights in every row
            term = torch.zeros_like(block.features[0])
            for weight, feature in zip(weights[:, target, seen.column, None], block.features, strict=True):
                term.addcmul_(weight, feature)
            total = seen.total([term], row)
        else:
            total = seen.total(block.features, row, weights.index_select(1, target))
        return block.barred.addcmul(total, self.sharpness(seen.observed)[row, target, None], value=-1)

    def forward(self, block: Comparison) -> Tally:
        """The vote on each wanted cell."""
        logits = self.logits(block)
        top = logits.detach().amax(-1)
        attention = logits.sub_(top[:, None]).clamp_(min=FAINTEST).exp_()
        empty = attention.new_zeros(len(logits), max(BINS, self.layout.most_levels))
        mass, moment = (empty.scatter_add(1, block.bins, terms) for terms in (attention, attention * block.values))
        whole = mass.sum(1, keepdim=True)
        mass = mass / whole + 1e-8
        return Tally(mass, moment / whole / mass, (attention.norm(dim=-1) / whole[:, 0]).detach(), top)

    def fine_terms(self) -> list[Tensor]:
        """The parameters that a small table cannot afford, and which a prior keeps near zero."""
        return [self.by_target, self.by_source, self.by_pair, self.by_distance, self.by_pattern, self.gap]
