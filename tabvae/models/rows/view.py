"""What a vote is given, and how its rows compare with the stored ones."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from ..cells import Cells


class View(NamedTuple):
    """Some rows, and the `network`'s answer for a run of their `columns`."""

    x: Tensor
    observed: Tensor
    columns: slice
    wanted: Tensor  # (rows, all columns): the cells to vote on
    left_out: Tensor | None  # the stored rows with no say
    places: Tensor | None  # on a long table, the shortlist of the only stored rows that have one
    network: Cells

    def part(self, rows: slice) -> "View":
        return View._make(field[rows] if isinstance(field, Tensor | Cells) else field for field in self)


class Picked:
    """The cells of a view at each `row` and `column`, and the stored cells that each of them faces."""

    def __init__(self, view: View, row: Tensor, column: Tensor, stored_rows: int) -> None:
        self.row, self.column = row, column
        self.places = None if view.places is None else view.places[row] + stored_rows * column[:, None]

    def of(self, stored: Tensor) -> Tensor:
        """Of a (columns, stored rows) table, each cell's column, or its shortlist there: (cells, stored rows)."""
        if self.places is None:
            return stored.index_select(0, self.column)
        return stored.flatten().index_select(0, self.places.flatten()).view(self.places.shape)


class Seen(Picked):
    """A view's observed cells, each with its `value`.

    Draws and trial answers repeat most of a row. So equal cells count as one, unless each row has its own shortlist.
    """

    def __init__(self, view: View, stored_rows: int) -> None:
        row, column = view.observed.nonzero().unbind(1)
        name = view.x.view(torch.int32)[row, column].long() if view.places is None else row
        distinct, cell = (name * view.x.shape[1] + column).unique(return_inverse=True)
        example = torch.empty_like(distinct).scatter_(0, cell, torch.arange(len(cell), device=cell.device))
        super().__init__(view, row[example], column[example], stored_rows)
        self.observed, self.value = view.observed, view.x[self.row, self.column, None]
        self.cell = torch.zeros_like(view.observed, dtype=torch.long).index_put_((row, column), cell)

    def total(self, terms: list[Tensor], rows: Tensor, weights: Tensor | None = None) -> Tensor:
        """For each of `rows`, the sum over its cells of the `terms`, which are each (cells, stored rows).

        The `weights` are (terms, rows, columns).
        """
        observed = self.observed[rows]
        cells, counts = self.cell[rows][observed], observed.sum(1)
        factors = [None] * len(terms) if weights is None else weights.masked_select(observed).view(len(terms), -1)
        first, *others = (
            embedding_bag(cells, term, counts.cumsum(0) - counts, mode="sum", per_sample_weights=factor)
            for term, factor in zip(terms, factors, strict=True)
        )
        for other in others:
            first += other
        return first
