"""What a named subject's other rows say about each column."""

import torch
from torch import Tensor, nn

from ..batch import Batch
from ..cells import Layout
from .gates import Guess
from .holding_out import Query
from .linear import conditional_mean

LEAST_VARIANCE = 1e-3
"""Keeps the covariance invertible where a column never varies within a subject."""


class Visits(nn.Module):
    """The training rows of the named subjects, in their order. Subject `s` has `sizes[s]` of them, from `starts[s]`.

    `within` is the covariance of the numbers around their subjects' means.
    """

    def __init__(self, layout: Layout) -> None:
        super().__init__()
        self.layout = layout
        sizes = torch.tensor([*layout.visits, 0])  # the last entry serves the subject -1, who has no rows
        self.values: Tensor = nn.Buffer(torch.zeros(sum(layout.visits), layout.columns))
        self.within: Tensor = nn.Buffer(torch.eye(layout.numbers))
        self.sizes = nn.Buffer(sizes, persistent=False)
        self.starts = nn.Buffer(sizes.cumsum(0) - sizes, persistent=False)

    def places(self, rows: Batch) -> Tensor:
        """Where each training row stands in the order of the subjects. Those with none come last, and are not kept."""
        subject = subject_of(rows)
        return subject.where(subject >= 0, len(self.starts)).argsort(stable=True).argsort()

    def store(self, rows: Query) -> None:
        kept = self.places(rows).argsort()[: len(self.values)]
        self.values = rows.cells.where(rows.observed, torch.nan)[kept]
        departures, known = self.departures(rows, self.usual(rows))
        pairs = known.float().T @ known.float()
        off_diagonal = torch.eye(len(pairs), device=rows.device).logical_not()
        shrunk = pairs + off_diagonal * len(pairs)  # as if the columns were unrelated in so many more rows
        variances, directions = torch.linalg.eigh(departures.T @ departures / shrunk.clamp(min=1))
        self.within = directions * variances.clamp(min=LEAST_VARIANCE) @ directions.T

    def forward(self, rows: Query, columns: slice) -> Guess:
        """`usual`, with each missing number moved by how this row's observed ones depart from the subject's usual."""
        usual = self.usual(rows)
        if numbers := self.layout.numbers:
            shift = conditional_mean(self.within, *self.departures(rows, usual))
            usual.values[:, :numbers, 0] += shift.where(~rows.observed[:, :numbers], 0)
        return Guess(usual.values[:, columns], usual.counts[:, columns])

    def departures(self, rows: Batch, usual: Guess) -> tuple[Tensor, Tensor]:
        """How far each number is from its subject's mean, or 0; and where that is known. Both are (rows, numbers)."""
        known = (rows.observed & (usual.counts > 0))[:, : self.layout.numbers]
        return (rows.cells - usual.values[..., 0])[:, : self.layout.numbers].where(known, 0), known

    def usual(self, rows: Query) -> Guess:
        """The means or label shares of each row's subject. A training row leaves out its own `visit`."""
        subject = subject_of(rows)
        people, person = subject.unique(return_inverse=True)
        sizes = self.sizes[people]
        owner = torch.repeat_interleave(sizes)  # for each of these people's visits, its person's place among them
        nth = torch.arange(len(owner), device=owner.device) - (sizes.cumsum(0) - sizes)[owner]
        totals, counts = self.sums(self.starts[people][owner] + nth, owner, len(people))
        totals, counts = totals[person], counts[person]
        if rows.visit is not None:
            named = (subject >= 0).nonzero()[:, 0]
            own_totals, own_counts = self.sums(rows.visit[named], named, len(rows))
            totals, counts = totals - own_totals, counts - own_counts
        return Guess(totals / counts.clamp(min=1)[..., None], counts)

    def sums(self, places: Tensor, owner: Tensor, owners: int) -> tuple[Tensor, Tensor]:
        """For each owner of the visits at `places`: each number's sum or each label's count, and how many cells."""
        values = self.values[places]
        row, column = values.isfinite().nonzero(as_tuple=True)
        cells, is_number = values[row, column], column < self.layout.numbers
        counts = values.new_zeros(owners, values.shape[1]).index_add(0, owner, values.isfinite().float())
        totals = values.new_zeros(*counts.shape, self.layout.most_levels)
        level, amount = cells.where(~is_number, 0).long(), cells.where(is_number, 1)
        return totals.index_put((owner[row], column, level), amount, accumulate=True), counts


def subject_of(rows: Batch) -> Tensor:
    """Rows that name no subject are of new ones."""
    return torch.full((len(rows),), -1, device=rows.device) if rows.subject is None else rows.subject
