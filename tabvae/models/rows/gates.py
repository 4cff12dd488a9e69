"""The small networks that decide, cell by cell, which source to believe."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid, softplus

from ..cells import IMPOSSIBLE, Cells, Layout
from .neighbours import Tally

SHARPEST = 0.005
"""Added to every deviation, in standard units, so that copying a value cannot earn an infinite likelihood."""
UNITS = 16


class GateLayers(nn.Module):
    """A few numbers for each cell, from a few pieces of evidence and a bias for its column. They begin at `start`."""

    def __init__(self, layout: Layout, evidence: int, start: list[float]) -> None:
        super().__init__()
        outputs = len(start)
        self.bias = nn.Parameter(torch.tensor(start))
        self.first, self.last = nn.Linear(evidence + 2, UNITS), nn.Parameter(torch.zeros(UNITS, outputs))
        self.by_column = nn.Parameter(torch.zeros(layout.columns, outputs))
        self.is_label = nn.Buffer((torch.arange(layout.columns) >= layout.numbers).float(), persistent=False)

    def decide(self, evidence: list[Tensor], observed: Tensor, columns: slice) -> tuple[Tensor, ...]:
        """Each piece of `evidence` is (rows, columns), and lies roughly between -1 and 1."""
        share_seen = observed.float().mean(1, keepdim=True)
        inputs = torch.stack(torch.broadcast_tensors(*evidence, share_seen, self.is_label[columns]), -1).detach()
        outputs = self.first(inputs).tanh() @ self.last + self.by_column[columns]
        return (outputs / 2 + self.bias).split(1, -1)

    def fine_terms(self) -> list[Tensor]:
        return [self.by_column, self.last]


def log_variance(cells: Cells) -> Tensor:
    return (cells.variance + 1e-3).log() / 3


def disagreement(cells: Cells, means: Tensor, probabilities: Tensor, deviation: Tensor) -> Tensor:
    """How far another source's numbers are from those of `cells`, in deviations, and how far its labels are."""
    labels = (cells.log_probs.exp() - probabilities).abs().sum(-1)
    return torch.cat([(cells.mean - means).abs() / deviation, labels], 1).log1p()


def log_shares(log_odds: Tensor) -> Tensor:
    return logsigmoid(torch.cat([-log_odds, log_odds], -1))


class Mixing(NamedTuple):
    """What the gate decides for each cell, each (rows, columns, 1)."""

    log_odds: Tensor  # of the rows against the network
    discount: Tensor  # how much weight to take from the votes that the network finds unlikely
    blur: Tensor  # the deviation around each vote, as a multiple of the network's
    spread: Tensor  # the multiple by which the network's own deviation is corrected


class Gate(GateLayers):
    """Each cell's `Mixing`, from how sure the network and the rows are and how far they agree."""

    def __init__(self, layout: Layout) -> None:
        super().__init__(layout, evidence=5, start=[0.8, -0.4, -1.2, 0.1])  # near where most tables end

    def forward(self, network: Cells, votes: Cells, tally: Tally, observed: Tensor, columns: slice) -> Mixing:
        with torch.no_grad():
            apart = disagreement(network, votes.mean, votes.log_probs.exp(), network.scale[..., 0])
            voters = -tally.norm.log() - 1
            distance_to_nearest = (-tally.top_logit).clamp(0, 100).log1p() - 1
            evidence = [log_variance(network), log_variance(votes), apart, voters, distance_to_nearest]
        odds, discount, blur, spread = self.decide(evidence, observed, columns)
        return Mixing(2 * odds, softplus(2 * discount - 2), (blur - 1).exp(), spread.exp())


class Guess(NamedTuple):
    """The answer of a source that gives no deviations. It has no say where its `counts` are 0."""

    values: Tensor  # (rows, columns, most levels): a label's probabilities, or first a number's mean
    counts: Tensor  # (rows, columns): how many rows or models are behind each


class SourceGate(GateLayers):
    """Mixes a `Guess` in: it decides the guess's share, and its deviation."""

    def __init__(self, layout: Layout) -> None:
        super().__init__(layout, evidence=3, start=[0.0, 0.0])

    def forward(self, cells: Cells, guess: Guess, observed: Tensor, columns: slice) -> Cells:
        numbers = cells.loc.shape[1]
        means, probabilities = guess.values[:, :numbers, 0], guess.values[:, numbers:]
        deviation = cells.variance[:, :numbers].sqrt()
        evidence = [log_variance(cells), disagreement(cells, means, probabilities, deviation), guess.counts.log1p() - 1]
        odds, spread = self.decide(evidence, observed, columns)
        scale = deviation * (2 * spread[:, :numbers, 0]).exp() + SHARPEST
        source = Cells.gaussian(means, scale, probabilities.log().clamp(min=IMPOSSIBLE))
        return cells.blend(source, log_shares((4 * odds).where(guess.counts[..., None] > 0, IMPOSSIBLE)))


class SourceGates(nn.ModuleList):
    """A gate for each further source. They mix their guesses in one after another."""

    def __init__(self, layout: Layout, sources: int) -> None:
        super().__init__(SourceGate(layout) for _ in range(sources))

    def forward(self, cells: Cells, guesses: list[Guess], observed: Tensor, columns: slice) -> Cells:
        for gate, guess in zip(self, guesses, strict=True):
            cells = gate(cells, guess, observed, columns)
        return cells
