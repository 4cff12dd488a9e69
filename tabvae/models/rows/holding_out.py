"""Which training rows are held out together, so that no row's twins give its values away unnoticed."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ..batch import Batch

FOLDS = 5


@dataclass(frozen=True)
class Query(Batch):
    """Rows to predict. For a training row, these fields say what its prediction must do without."""

    fold: Tensor | None = None  # the one network to ask, in place of all five
    group: Tensor | None = None  # the stored rows of this group do not vote
    visit: Tensor | None = None  # its own place among the visits of named subjects


@dataclass(frozen=True)
class HoldOut:
    """Half of the subjects are held out whole, as strangers would be, and the others a row at a time.

    Each field has one entry for each training row.
    """

    repeats: Tensor  # equal among exact copies, which are always held out together
    subjects: Tensor  # equal among twins; no number is also in `repeats`
    stranger: Tensor  # whether the row is held out with its whole subject
    rank: Tensor  # a random order of what is held out together

    @staticmethod
    def of(rows: Batch, subjects: Tensor) -> "HoldOut":
        _, subjects, sizes = subjects.unique(return_inverse=True, return_counts=True)
        bits = rows.cells.where(rows.observed, torch.inf).view(torch.int32)
        distinct, repeats = torch.cat([subjects[:, None], bits], 1).unique(dim=0, return_inverse=True)

        has_one_row = distinct[:, 0].bincount() == 1
        is_large = sizes > len(rows) / (2 * FOLDS)  # to hold one of these out whole would starve a network
        is_chosen = torch.randperm(len(sizes), device=rows.device) % 2 == 0
        stranger = (has_one_row | (is_chosen & ~is_large))[subjects]

        subjects = subjects + len(distinct)
        groups, group = subjects.where(stranger, repeats).unique(return_inverse=True)
        if len(groups) < FOLDS:
            return HoldOut.of(rows, torch.arange(len(rows), device=rows.device))
        return HoldOut(repeats, subjects, stranger, torch.randperm(len(groups), device=rows.device)[group])

    @property
    def fold(self) -> Tensor:
        return self.rank % FOLDS

    def applied_to(self, rows: Query) -> Query:
        """The training rows, with the strangers among them cut off from the rest of their subjects."""
        subject = None if rows.subject is None else rows.subject.where(~self.stranger, -1)
        group = self.subjects.where(self.stranger, self.repeats)
        return Query(rows.cells, rows.observed, subject, self.fold, group, rows.visit)

    def share_with_twins(self, rows: Tensor) -> float:
        """The share of these rows that have a twin among them, other than an exact copy."""
        subjects = torch.stack([self.subjects[rows], self.repeats[rows]]).unique(dim=1)[0]
        return float((subjects.bincount()[subjects] > 1).float().mean())
