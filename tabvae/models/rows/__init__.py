"""Row attention: a vote among similar training rows, joined with a network."""

import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid, softplus

from ..base import Model, mean_where
from ..cells import IMPOSSIBLE, Cells, Layout
from ..recipes import Recipe
from .neighbours import BINS, Neighbours
from .network import FOLDS, FoldedNetwork, H

MOST_COLUMNS = 300
MOST_INPUTS = 1500


class RowAttention(Model):
    """Mix a network's prediction with the values of the training rows that resemble the query.

    A gate sets each cell's mixture from how sure the two are and how far they agree. It learns from held-out
    predictions only: the network member that never saw the row, and attention that leaves the row out.
    """

    def __init__(self, layout: Layout, recipe: Recipe) -> None:
        super().__init__(layout, recipe)
        if layout.columns > MOST_COLUMNS or layout.numbers + sum(layout.levels) > MOST_INPUTS:
            raise ValueError(
                f"The table has {layout.columns} columns with {sum(layout.levels)} labels. Row attention's limit is "
                f"{MOST_COLUMNS} columns, and {MOST_INPUTS} labels and number columns in all; use model='te-pvae'."
            )
        self.network = FoldedNetwork(layout, recipe.hidden)
        self.neighbours = Neighbours(layout, recipe.stored_rows)
        self.gate = nn.Sequential(nn.Linear(7, 16), nn.Tanh(), nn.Linear(16, 5))
        self.gate_by_column = nn.Parameter(torch.zeros(layout.columns, 5))
        nn.init.zeros_(self.gate[-1].weight)
        nn.init.zeros_(self.gate[-1].bias)

    def forward(self, x: Tensor, observed: Tensor, own: Tensor | None = None) -> Cells:
        """`own` gives the places of training rows, whose predictions are then held out."""
        network, rows, log_shares = self.experts(x, observed, own)
        return network.blend(rows, log_shares)

    def experts(self, x: Tensor, observed: Tensor, own: Tensor | None = None) -> tuple[Cells, Cells, Tensor]:
        """The network's distribution, the rows', and the log of their shares."""
        numbers = self.layout.numbers
        with torch.no_grad():
            network = self.network.predict(x, observed, None if own is None else own % FOLDS)
        logits = self.neighbours(x, observed, own)
        attention = logits.softmax(-1)
        mass, loc = self.neighbours.histogram(attention)
        log_weights = mass[:, :numbers, :BINS].log()
        votes = mass[:, numbers:, : self.layout.most_levels].log().masked_fill(self.network.padding, IMPOSSIBLE)
        with torch.no_grad():
            evidence = self.evidence(network, Cells(loc, torch.zeros_like(loc), log_weights, votes), logits, attention, observed)
        share, tilt, shift, blur, spread = (self.gate(evidence) / 2 + self.gate_by_column / 2).unbind(-1)

        # The neighbours differ from the query, so their values move by some of the difference that the network expects.
        expected = torch.einsum("ncr,cr->nc", attention[:, :numbers], self.neighbours.expected)
        loc = loc + ((2 * shift[:, :numbers] - 1).sigmoid() * (network.mean - expected))[..., None] * H.get("shift", 1)
        tilt = softplus(2 * tilt - 2)[..., None] * H.get("tilt", 1)
        log_weights = log_weights - tilt[:, :numbers] * (((loc - network.loc) / network.scale) ** 2 / 4).log1p() * 2
        votes = votes + tilt[:, numbers:] * network.log_probs
        scale = (network.scale * (blur[:, :numbers, None] - 1).exp() + 0.005).expand_as(loc)
        rows = Cells(loc, scale, log_weights.log_softmax(-1), votes.log_softmax(-1))
        widened = network.scale * spread[:, :numbers, None].exp() + 0.005
        network = Cells(network.loc, widened, network.log_weights, network.log_probs)
        return network, rows, logsigmoid(2 * torch.stack([-share, share], -1))

    def evidence(self, network: Cells, rows: Cells, logits: Tensor, attention: Tensor, observed: Tensor) -> Tensor:
        """What the gate sees of each cell, (rows, columns, 7)."""
        sure = [(cells.variance + 1e-3).log() / 3 for cells in (network, rows)]
        labels = (network.log_probs.exp() - rows.log_probs.exp()).abs().sum(-1)
        disagreement = torch.cat([(network.mean - rows.mean).abs() / network.scale[..., 0], labels], 1).log1p()
        crowd = -attention.norm(dim=-1).log() - 1
        nearest = (-logits.amax(-1)).clamp(0, 100).log1p() - 1
        known = observed.float().mean(1, keepdim=True).expand_as(crowd)
        is_label = (torch.arange(crowd.shape[1], device=crowd.device) >= self.layout.numbers).expand_as(crowd)
        return torch.stack([*sure, disagreement, crowd, nearest, known, is_label], -1)

    def cost(self, cells: Cells, x: Tensor, hidden: Tensor) -> Tensor:
        """Squared error, for the point estimates, plus the negative log-likelihood, for the distributions."""
        return mean_where(self.recipe.squared_error * cells.squared_error(x) - cells.log_prob(x), hidden)

    def penalty(self) -> Tensor:
        terms = self.gate_by_column, self.gate[-1].weight
        return self.neighbours.penalty() + torch.stack([term.square().sum() for term in terms]).sum()

    @torch.no_grad()
    def store(self, x: Tensor, present: Tensor) -> None:
        """Keep the first training rows to attend to. The network must be trained already."""
        x, present = x[: self.recipe.stored_rows], present[: self.recipe.stored_rows]
        network, (rows, columns) = self.network, x.shape
        fold, each = torch.arange(rows, device=x.device) % FOLDS, torch.eye(columns, dtype=torch.bool, device=x.device)
        completed = x.where(present, network.predict(x, present).point)
        expected = x.new_zeros(rows, self.layout.numbers)
        for j in range(self.layout.numbers):
            expected[:, j] = network.predict(x, present & ~each[j], fold).mean[:, j]
        covariance = network.gaussian.covariance.mean(0).float()
        explained = covariance**2 / covariance.diag().outer(covariance.diag())
        member = each[network.column].float()
        self.neighbours.store(completed, present, expected, ((member.T @ explained @ member).clamp(max=1) + 0.02).log())

    @property
    def floats_per_row(self) -> int:
        return self.layout.columns * max(2 * self.recipe.stored_rows, self.layout.most_levels, 64)
