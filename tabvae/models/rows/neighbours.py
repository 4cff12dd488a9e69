"""Attention over stored training rows."""

import torch
from torch import Tensor, nn

from ..cells import IMPOSSIBLE, Layout

BINS = 24
BLOCK_FLOATS = 2**18
"""How many logits are worked on at once. Blocks that stay in the CPU's cache are twice as fast."""
SOFTNESS = (0.02, 0.15)
"""In standard units: `d / (d + 0.02)` tells equal values from different ones, and `d / (d + 0.15)` near from far."""


class Neighbours(nn.Module):
    r"""For each column t, a softmax over the stored rows that have it.

    Row r's logit is :math:`-s_t(O) \sum_{j \in O} \sum_f w_{tjf} \, f(|x_j - x_{rj}|)`, over the query's observed
    columns O and four distances f. A gap in a stored row holds the network's guess, and has a learned cost of its own.
    """

    values: Tensor
    present: Tensor
    bins: Tensor
    association: Tensor
    farthest: Tensor

    def __init__(self, layout: Layout, rows: int) -> None:
        super().__init__()
        d, self.layout = layout.columns, layout
        self.register_buffer("values", torch.zeros(d, rows))
        self.register_buffer("present", torch.zeros(d, rows, dtype=torch.bool))
        self.register_buffer("bins", torch.zeros(d, rows, dtype=torch.long))
        self.register_buffer("association", torch.zeros(d, d))
        farthest = torch.tensor([8.0] * layout.numbers + [1.0] * len(layout.levels))  # labels differ, or they do not
        self.register_buffer("farthest", farthest[:, None], persistent=False)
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

    def weights(self) -> Tensor:
        """w, (distances, targets, sources)."""
        pairs = self.by_association * self.association + self.by_pair + self.by_distance
        return (self.shared + self.by_target + self.by_source + pairs).exp()

    def sharpness(self, seen: Tensor) -> Tensor:
        """s, (rows, targets), from which columns are seen and how many."""
        return ((seen - 0.5) @ self.by_pattern / 4 + self.by_count * ((seen.sum(1, True) + 1) / 16).log()).exp()

    def forward(self, x: Tensor, observed: Tensor, own: Tensor | None = None) -> Tensor:
        """Logits, (rows, columns, stored rows). `own` is each query's place in the training rows, to be left out."""
        seen = observed.float()
        weights, scale = self.weights(), -self.sharpness(seen)[:, :, None] * seen[:, None, :]
        distance = (x.where(observed, 0)[:, :, None] - self.values).abs_().clamp_(max=self.farthest)
        absent = (~self.present).float()
        logits = ((scale * (weights * self.gap).sum(0)) @ absent).add_(absent, alpha=IMPOSSIBLE)
        features = [*(distance / (distance + softness) for softness in SOFTNESS), distance, distance**2]
        for weight, feature in zip(weights, features, strict=True):
            logits = logits.baddbmm_(scale * weight, feature)
        if own is not None:
            stored = torch.arange(logits.shape[-1], device=x.device)
            logits = logits.add_(3 * IMPOSSIBLE * (own[:, None, None] == stored))
        return logits

    def vote(self, x: Tensor, observed: Tensor, own: Tensor | None = None) -> list[Tensor]:
        """The attention's `histogram`, its norm, and its largest logit, for each row and column."""
        size, parts = max(BLOCK_FLOATS // self.values.numel(), 4), []
        for start in range(0, len(x), size):
            block = slice(start, start + size)
            logits = self(x[block], observed[block], None if own is None else own[block])
            attention = logits.softmax(-1)
            parts.append([*self.histogram(attention), attention.detach().norm(dim=-1), logits.detach().amax(-1)])
        return [torch.cat(part) for part in zip(*parts, strict=True)]

    def histogram(self, attention: Tensor) -> tuple[Tensor, Tensor]:
        """The attention on each bin or label, and each number bin's weighted mean: a summary whose mean is exact."""
        numbers, bins = self.layout.numbers, self.bins.expand_as(attention)
        empty = attention.new_zeros(*attention.shape[:2], max(BINS, self.layout.most_levels))
        mass = empty.scatter_add(2, bins, attention) + 1e-8
        total = empty[:, :numbers].scatter_add(2, bins[:, :numbers], attention[:, :numbers] * self.values[:numbers])
        return mass, (total / mass[:, :numbers])[..., :BINS]

    def fine_terms(self) -> list[Tensor]:
        """The parameters that a small table cannot afford, and which a prior keeps near zero."""
        return [self.by_target, self.by_source, self.by_pair, self.by_distance, self.by_pattern, self.gap]
