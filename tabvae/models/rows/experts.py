"""Row attention's predictions: its experts, and how their answers are mixed."""

from dataclasses import replace
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from ...messages import Message, Options
from ..base import Model
from ..cells import EVERY, IMPOSSIBLE, Cells, Layout, only
from ..settings import Recipe
from .gates import SHARPEST, Adviser, Gate, Mixing, log_shares
from .kin import Kin
from .neighbours import BINS, Neighbours
from .network import FOLDS, FoldedNetwork
from .shortlist import Shortlist
from .support import Support
from .trees import Trees
from .twins import Recogniser

MOST_COLUMNS = 300
MOST_INPUTS = 1000

TAIL = 4
"""A vote's surprise is measured with heavy tails: in units of sqrt(TAIL) deviations, it grows only logarithmically."""

DRAW_ROWS = 2048
"""A draw computes one column at a time, and only for the rows that lack it, so its batches can be long."""


class Query(NamedTuple):
    """What is known of each row besides its cells. The last three hold a training row's prediction out."""

    person: Tensor | None = None  # its named subject, or -1
    fold: Tensor | None = None  # the one network to ask, in place of all five
    group: Tensor | None = None  # the stored rows of this group do not vote
    own: Tensor | None = None  # its place among its subject's rows


class View(NamedTuple):
    """What a vote is given: the rows, the columns wanted, the stored rows with no say, and the network's answer."""

    x: Tensor
    observed: Tensor
    columns: slice
    left_out: Tensor | None
    places: Tensor | None  # on a long table, the shortlist of the only stored rows that have one
    network: Cells


class Experts(Model):
    """A network and a vote under a gate; then the trees and the subject's other rows, if any, each under an adviser."""

    needs_float64 = True
    reads_subjects = True

    stretch: Tensor
    supports: Any  # a list of `Support`s, one for each number
    advisers: Any  # and one of `Adviser`s; torch's lists do not say what they hold
    groups: Tensor  # during training, the two groups that each stored row is in: its repeats, and its subject

    def __init__(self, layout: Layout, recipe: Recipe) -> None:
        super().__init__(layout, recipe)
        self.check_size(layout)
        self.network = FoldedNetwork(layout, recipe.hidden)
        self.neighbours, self.gate = Neighbours(layout, recipe.stored_rows), Gate(layout)
        if recipe.twins:
            self.recogniser = Recogniser(layout.columns, recipe.stored_rows)
            self.stranger_neighbours, self.stranger_gate = Neighbours(layout, recipe.stored_rows), Gate(layout)
        shortlists = 0 < recipe.shortlist < recipe.stored_rows
        self.shortlist = Shortlist(layout, recipe.shortlist, recipe.bundle) if shortlists else None
        self.trees = Trees(layout, recipe.rounds) if recipe.rounds else None
        self.kin = Kin(layout) if layout.visits else None
        self.advisers = nn.ModuleList(Adviser(layout) for expert in (self.trees, self.kin) if expert is not None)
        self.supports = nn.ModuleList(map(Support, layout.values if recipe.possible_values else ()))
        self.register_buffer("stretch", torch.ones(()))

    @classmethod
    def check_size(cls, layout: Layout) -> None:
        if layout.columns > MOST_COLUMNS or layout.numbers + sum(layout.levels) > MOST_INPUTS:
            size = f"{layout.columns} columns" + (f" with {sum(layout.levels)} labels" if layout.levels else "")
            limit = f"{MOST_COLUMNS} columns, and {MOST_INPUTS} labels and number columns in all"
            cause = f"The table has {size}. Row attention's limit is {limit}"
            raise ValueError(Message(f"{cause}; use ", Options(model="te-pvae"), "."))

    def forward(self, x: Tensor, observed: Tensor, *query: Tensor | None, columns: slice = EVERY) -> Cells:
        """`query` holds the fields of a `Query`. Only the `columns` are computed."""
        cells = self.mixed(x, observed, Query(*query), columns)
        cells = self.advised(cells, self.advice(x, observed, Query(*query), columns), observed, columns)
        return replace(cells, scale=cells.scale * self.stretch)

    def mixed(self, x: Tensor, observed: Tensor, query: Query, columns: slice = EVERY) -> Cells:
        """The network and the vote. If the table has twins, a row that has none takes a vote trained for strangers."""
        view = self.view(x, observed, query, columns)
        cells = Cells.blend(*consult(self.neighbours, self.gate, view))
        if not self.has_twins:
            return cells
        known = self.recogniser(x, observed, self.neighbours.values, view.left_out, view.places)
        shares = log_shares(-known[:, None, None].expand(-1, x[:, columns].shape[1], -1))
        return cells.blend(Cells.blend(*consult(self.stranger_neighbours, self.stranger_gate, view)), shares)

    def experts(self, x: Tensor, observed: Tensor) -> tuple[Cells, Cells, Tensor]:
        """The network's distribution, the rows', and the log of their shares, (rows, columns, 2)."""
        return consult(self.neighbours, self.gate, self.view(x, observed, Query(), EVERY))

    @torch.no_grad()
    def view(self, x: Tensor, observed: Tensor, query: Query, columns: slice) -> View:
        x = x.where(observed, 0)
        left_out = None if query.group is None else torch.logical_or(*(query.group[:, None] == g for g in self.groups))
        network = self.network.predict(x, observed, query.fold).columns(columns)
        if self.shortlist is None:
            return View(x, observed, columns, left_out, None, network)
        places = self.shortlist(x, observed, self.neighbours.values, self.neighbours.present, left_out)
        return View(x, observed, columns, None if left_out is None else left_out.gather(1, places), places, network)

    @property
    def has_twins(self) -> bool:
        return hasattr(self, "recogniser") and self.recogniser.is_fitted

    def recognises(self, x: Tensor, observed: Tensor) -> Tensor:
        """Whether each row is likelier to have a twin among the stored rows than to be a stranger."""
        view = self.view(x, observed, Query(), EVERY)
        return self.recogniser(view.x, observed, self.neighbours.values, None, view.places) > 0

    def advice(self, x: Tensor, observed: Tensor, query: Query, columns: slice = EVERY) -> list[tuple[Tensor, Tensor]]:
        """What each further expert says, and how many rows or models are behind it."""
        person = torch.full((len(x),), -1, device=x.device) if query.person is None else query.person
        trees = [self.trees(x, observed, columns)] if self.trees is not None else []
        return trees + ([self.kin(x, observed, person, columns, query.own)] if self.kin is not None else [])

    def advised(self, cells: Cells, advice: list[tuple[Tensor, Tensor]], observed: Tensor, columns: slice) -> Cells:
        for adviser, (said, count) in zip(self.advisers, advice, strict=True):
            cells = adviser(cells, said, count, observed, columns)
        return cells

    def of_columns(self, x: Tensor, observed: Tensor, columns: slice, *query: Tensor | None) -> Cells:
        return self(x, observed, *query, columns=columns)

    def variance_of(self, x: Tensor, observed: Tensor, targets: Tensor) -> Tensor:
        return torch.cat([self.of_columns(x, observed, only(j)).variance for j in targets.tolist()], 1).sum(1)

    def point(self, x: Tensor, observed: Tensor, *query: Tensor, columns: slice = EVERY) -> Tensor:
        cells = self.of_columns(x, observed, columns, *query)
        point, missing = cells.point, ~observed[:, columns]
        for place, support in enumerate(list(self.supports)[columns]):
            if (rows := missing[:, place]).any():
                point[rows, place] = support.mean(cells.columns(only(place))[rows])
        return point

    def sample(self, x: Tensor, observed: Tensor, person: Tensor | None = None) -> Tensor:
        """One column at a time, in a random order, each given those before it. Each row asks one of the networks."""
        x, observed, fold = x.clone(), observed.clone(), torch.randint(FOLDS, (len(x),), device=x.device)
        _, original = x.unique(dim=0, return_inverse=True)
        for j in torch.randperm(x.shape[1]).tolist():
            if len(rows := (~observed[:, j]).nonzero()[:, 0]):
                asked = rows[original[rows].argsort()]  # copies of a row go side by side, to share their distances
                query = Query(None if person is None else person[asked], fold[asked])
                cells = self.of_columns(x[asked], observed[asked], only(j), *query)[asked.argsort()]
                x[rows, j] = self.supports[j].sample(cells) if j < len(self.supports) else cells.sample()[:, 0]
                observed[rows, j] = True
        return x

    @property
    def draw_rows(self) -> int:
        return DRAW_ROWS

    @property
    def floats_per_row(self) -> int:
        return max(self.layout.columns * max(self.layout.most_levels, 64), self.recipe.stored_rows // 8)


def consult(neighbours: Neighbours, gate: Gate, view: View) -> tuple[Cells, Cells, Tensor]:
    """One vote and its gate: the network's distribution as corrected, the rows', and the log of their shares."""
    network = view.network
    mass, values, norm, top_logit = neighbours.vote(view.x, view.observed, view.left_out, view.columns, view.places)
    votes = as_cells(mass, values, network)
    mixing = gate(network, votes, norm, top_logit, view.observed, view.columns)
    corrected = replace(network, scale=network.scale * mixing.spread[:, : values.shape[1]] + SHARPEST)
    return corrected, soften(votes, network, mixing), log_shares(mixing.log_odds)


def as_cells(mass: Tensor, values: Tensor, network: Cells) -> Cells:
    """The bare vote: a spike at each bin's mean value for a number, and each label's share of the attention."""
    numbers, labels = mass[:, : values.shape[1], :BINS], mass[:, values.shape[1] :, : network.log_probs.shape[-1]]
    log_probs = labels.log().masked_fill(network.log_probs < IMPOSSIBLE / 2, IMPOSSIBLE)
    return Cells(values, torch.zeros_like(values), numbers.log(), log_probs)


def soften(votes: Cells, network: Cells, mixing: Mixing) -> Cells:
    """Give each vote a width, and take weight from those that surprise the network."""
    numbers, labels = slice(None, votes.loc.shape[1]), slice(votes.loc.shape[1], None)
    deviations = (votes.loc - network.loc) / network.scale
    surprise = TAIL / 2 * (deviations**2 / TAIL).log1p()
    return Cells(
        loc=votes.loc,
        scale=(network.scale * mixing.blur[:, numbers] + SHARPEST).expand_as(votes.loc),
        log_weights=(votes.log_weights - mixing.scepticism[:, numbers] * surprise).log_softmax(-1),
        log_probs=(votes.log_probs + mixing.scepticism[:, labels] * network.log_probs).log_softmax(-1),
    )
