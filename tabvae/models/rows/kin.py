"""What a named subject's other rows say about each column."""

import torch
from torch import Tensor, nn

from ..cells import Layout
from .linear import conditional_mean

LEAST_VARIANCE = 1e-3
"""Keeps the covariance invertible where a column never varies within a subject."""


class Kin(nn.Module):
    """All the training rows, in the order of their subjects. Subject `s` has `visits[s]` of them, from `starts[s]`.

    `within` is the covariance of the numbers around their subjects' means.
    """

    values: Tensor
    within: Tensor
    visits: Tensor
    starts: Tensor

    def __init__(self, layout: Layout) -> None:
        super().__init__()
        self.layout = layout
        visits = torch.tensor([*layout.visits, 0])  # the last entry serves the subject -1, who has no rows
        self.register_buffer("values", torch.zeros(sum(layout.visits), layout.columns))
        self.register_buffer("within", torch.eye(layout.numbers))
        self.register_buffer("visits", visits, persistent=False)
        self.register_buffer("starts", visits.cumsum(0) - visits, persistent=False)

    def store(self, x: Tensor, present: Tensor, person: Tensor) -> Tensor:
        """Keep the rows whose `person` is known, and return the place of each here."""
        order = person.where(person >= 0, len(self.starts)).argsort(stable=True)
        self.values, own = x.where(present, torch.nan)[order[: len(self.values)]], order.argsort()
        departures, known = self.departures(x, present, *self.usual(person, own))
        pairs = known.float().T @ known.float()
        shrinkage = torch.eye(len(pairs), device=x.device).logical_not() * len(pairs)  # as if unrelated in so many rows
        sizes, directions = torch.linalg.eigh(departures.T @ departures / (pairs + shrinkage).clamp(min=1))
        self.within = directions * sizes.clamp(min=LEAST_VARIANCE) @ directions.T
        return own

    def forward(
        self, x: Tensor, observed: Tensor, person: Tensor, columns: slice, own: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """`usual`, with each missing number moved by how this row's observed ones depart from the subject's usual."""
        advice, counts = self.usual(person, own)
        if numbers := self.layout.numbers:
            shift = conditional_mean(self.within, *self.departures(x, observed, advice, counts))
            advice[:, :numbers, 0] += shift.where(~observed[:, :numbers], 0)
        return advice[:, columns], counts[:, columns]

    def departures(self, x: Tensor, observed: Tensor, usual: Tensor, counts: Tensor) -> tuple[Tensor, Tensor]:
        """How far each number is from its subject's mean, or 0; and where that is known. Both are (rows, numbers)."""
        known = (observed & (counts > 0))[:, : self.layout.numbers]
        return (x - usual[..., 0])[:, : self.layout.numbers].where(known, 0), known

    def usual(self, person: Tensor, own: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The subjects' means or label shares, (rows, columns, most levels), and how many rows are behind each.

        A training row leaves out its `own` place.
        """
        people, which = person.unique(return_inverse=True)
        visits = self.visits[people]
        owner = torch.repeat_interleave(visits)  # for each of these people's rows, its person's place among them
        visit = torch.arange(len(owner), device=owner.device) - (visits.cumsum(0) - visits)[owner]
        totals, counts = self.tally(self.starts[people][owner] + visit, owner, len(people))
        totals, counts = totals[which], counts[which]
        if own is not None:
            named = (person >= 0).nonzero()[:, 0]
            own_totals, own_counts = self.tally(own[named], named, len(person))
            totals, counts = totals - own_totals, counts - own_counts
        return totals / counts.clamp(min=1)[..., None], counts

    def tally(self, places: Tensor, owner: Tensor, owners: int) -> tuple[Tensor, Tensor]:
        """For each owner of the rows at `places`: the sum of each number or the count of each label, and the cells."""
        values = self.values[places]
        row, column = values.isfinite().nonzero(as_tuple=True)
        cells, is_number = values[row, column], column < self.layout.numbers
        counts = values.new_zeros(owners, values.shape[1]).index_add(0, owner, values.isfinite().float())
        totals = values.new_zeros(*counts.shape, self.layout.most_levels)
        level, amount = cells.where(~is_number, 0).long(), cells.where(is_number, 1)
        return totals.index_put((owner[row], column, level), amount, accumulate=True), counts
