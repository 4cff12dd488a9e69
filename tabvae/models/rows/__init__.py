"""Row attention: a vote among similar training rows, joined with a network."""

from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid, softplus

from ..base import Model
from ..cells import IMPOSSIBLE, Cells, Layout
from ..recipes import Recipe
from .neighbours import BINS, Neighbours
from .network import FOLDS, FoldedNetwork

MOST_COLUMNS = 300
MOST_INPUTS = 1000


class Gate(nn.Module):
    """Four settings for each cell, from how sure the network and the rows are and how far they agree."""

    def __init__(self, columns: int) -> None:
        super().__init__()
        self.first, self.last = nn.Linear(7, 16), nn.Parameter(torch.zeros(16, 4))
        self.by_column = nn.Parameter(torch.zeros(columns, 4))

    def forward(self, network: Cells, rows: Cells, norm: Tensor, top_logit: Tensor, observed: Tensor) -> Tensor:
        with torch.no_grad():
            doubts = [(cells.variance + 1e-3).log() / 3 for cells in (network, rows)]
            labels = (network.log_probs.exp() - rows.log_probs.exp()).abs().sum(-1)
            disagreement = torch.cat([(network.mean - rows.mean).abs() / network.scale[..., 0], labels], 1).log1p()
            crowd = -norm.log() - 1
            nearest = (-top_logit).clamp(0, 100).log1p() - 1
            known = observed.float().mean(1, keepdim=True).expand_as(crowd)
            is_label = torch.cat([torch.zeros_like(network.mean), torch.ones_like(labels)], 1)
            evidence = torch.stack([*doubts, disagreement, crowd, nearest, known, is_label], -1)
        return (self.first(evidence).tanh() @ self.last + self.by_column) / 2


class RowAttention(Model):
    """Mix a network's prediction with the values of the training rows that resemble the query.

    The attention and the gate learn from held-out predictions only: those of the network member that never saw the
    row, and of attention that leaves the row out.
    """

    stretch: Tensor

    def __init__(self, layout: Layout, recipe: Recipe) -> None:
        super().__init__(layout, recipe)
        if layout.columns > MOST_COLUMNS or layout.numbers + sum(layout.levels) > MOST_INPUTS:
            raise ValueError(
                f"The table has {layout.columns} columns with {sum(layout.levels)} labels. Row attention's limit is "
                f"{MOST_COLUMNS} columns, and {MOST_INPUTS} labels and number columns in all; use model='te-pvae'."
            )
        self.network = FoldedNetwork(layout, recipe.hidden)
        self.neighbours, self.gate = Neighbours(layout, recipe.stored_rows), Gate(layout.columns)
        self.register_buffer("stretch", torch.ones(()))

    def forward(self, x: Tensor, observed: Tensor, own: Tensor | None = None) -> Cells:
        """`own` gives the places of training rows, whose predictions are then held out."""
        network, rows, log_shares = self.experts(x, observed, own)
        cells = network.blend(rows, log_shares)
        return replace(cells, scale=cells.scale * self.stretch)

    def experts(self, x: Tensor, observed: Tensor, own: Tensor | None = None) -> tuple[Cells, Cells, Tensor]:
        """The network's distribution, the rows', and the log of their shares."""
        numbers = self.layout.numbers
        with torch.no_grad():
            network = self.network.predict(x, observed, None if own is None else own % FOLDS)
        mass, loc, norm, top_logit = self.neighbours.vote(x, observed, own)
        votes = mass[:, numbers:, : self.layout.most_levels].log().masked_fill(self.network.padding, IMPOSSIBLE)
        rows = Cells(loc, torch.zeros_like(loc), mass[:, :numbers, :BINS].log(), votes)
        share, tilt, blur, spread = self.gate(network, rows, norm, top_logit, observed).split(1, -1)

        tilt = softplus(2 * tilt - 2)  # how far to discount the votes that the network finds unlikely
        surprise = 2 * (((loc - network.loc) / network.scale) ** 2 / 4).log1p()
        rows = Cells(
            loc,
            (network.scale * (blur[:, :numbers] - 1).exp() + 0.005).expand_as(loc),
            (rows.log_weights - tilt[:, :numbers] * surprise).log_softmax(-1),
            (votes + tilt[:, numbers:] * network.log_probs).log_softmax(-1),
        )
        network = replace(network, scale=network.scale * spread[:, :numbers].exp() + 0.005)
        return network, rows, logsigmoid(2 * torch.cat([-share, share], -1))

    def voting(self) -> nn.Module:
        """The parts that are trained after the network."""
        return nn.ModuleList([self.neighbours, self.gate])

    def log_prior(self) -> Tensor:
        terms = *self.neighbours.fine_terms(), self.gate.by_column, self.gate.last
        return -8 * torch.stack([term.square().sum() for term in terms]).sum()

    @torch.no_grad()
    def store(self, x: Tensor, present: Tensor) -> None:
        """Keep the first training rows to attend to. The network must be trained already."""
        x, present = x[: self.recipe.stored_rows], present[: self.recipe.stored_rows]
        covariance = self.network.gaussian.covariance.mean(0).float()
        member = torch.eye(x.shape[1], device=x.device)[self.network.column]
        explained = member.T @ (covariance**2 / covariance.diag().outer(covariance.diag())) @ member
        completed = x.where(present, self.network.predict(x, present).point)
        self.neighbours.store(completed, present, (explained.clamp(max=1) + 0.02).log())

    def calibrate(self, x: Tensor, observed: Tensor, hidden: Tensor, own: Tensor) -> None:
        """Stretch the deviations so that held-out 90% intervals cover 90%, in the columns with many distinct values."""
        stretches = torch.linspace(0.75, 1.5, 16, device=x.device)

        def inside(x: Tensor, observed: Tensor, own: Tensor) -> Tensor:
            cells = self(x, observed, own)
            return torch.stack(
                [(replace(cells, scale=cells.scale * s).cdf(x) - 0.5).abs() < 0.45 for s in stretches], -1
            )

        numbers = x[:, : self.layout.numbers]
        distinct = (numbers.sort(0).values.diff(dim=0) > 0).sum(0)
        extreme = (numbers == numbers.amin(0)) | (numbers == numbers.amax(0))  # an interval is clipped to these
        scored = hidden[:, : self.layout.numbers] & (distinct > 20) & ~extreme
        if scored.sum() >= 100:
            coverage = self.in_chunks(inside, x, observed, own)[scored].float().mean(0)
            self.stretch = stretches[(coverage - 0.91).abs().argmin()].clone()  # a point high: the gate saw these rows

    @property
    def floats_per_row(self) -> int:
        return self.layout.columns * max(self.layout.most_levels, 256)
