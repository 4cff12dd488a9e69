"""Row attention's parts, how their answers are mixed, and the order in which they learn."""

import math
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from ...messages import Message, Options
from ...training import History
from ..base import Model, Overrides
from ..batch import Batch
from ..cells import EVERY, Cells, Layout, only
from ..settings import RowSettings
from ..subjects import MANY_TWINS, subjects_of
from . import fitting
from .gates import Gate, SourceGates, log_shares
from .holding_out import FOLDS, HoldOut, Query
from .neighbours import Neighbours
from .network import FoldedNetwork
from .recogniser import Recogniser
from .shortlist import Shortlist
from .support import Support
from .trees import Trees
from .view import View
from .visits import Visits
from .vote import vote

MOST_COLUMNS = 300
MOST_INPUTS = 1000

MOST_STEPS = 200
STORED_CELLS = 40_000
"""The vote's cost grows with the stored rows times the columns, so a wide table stores fewer rows."""
LONG = 4000
"""A table with this many rows gets trees, and a shortlist."""
LONG_STORED_CELLS = 320_000
STORED_FOR_A_PAIR = 250
"""A few columns cannot tell many rows apart, so a narrow table stores this times its columns squared, or `LONG`."""
VERY_LONG, STEPS_FOR_A_COLUMN = 15_000, 10
"""With so many rows the trees find most of what there is, and the network trains less."""
STRANGER_STEPS = 0.75
"""The share of the usual steps that trains the vote and the gate for strangers, in a table with many twins."""


class RowAttention(Model):
    """Mix a network's prediction with the values of the training rows that resemble the query.

    A gate sets their shares. Two further sources may join in, each under a gate of its own: boosted trees, and the
    other visits of a named subject. The attention and the gates learn from held-out predictions only.
    """

    Settings = RowSettings
    holds_rows = needs_float64 = reads_subjects = True

    recipe: RowSettings
    supports: Any  # a `Support` for each number; torch's lists do not say what they hold

    # Known after `fit`, and not saved:
    subjects: Tensor  # a number for each training row, equal among twins
    repeats: Tensor  # another, equal among exact copies
    fold: Tensor  # the network that never saw the row
    groups: Tensor  # (2, stored rows): the two groups that each stored row is in

    def __init__(self, layout: Layout, recipe: RowSettings) -> None:
        super().__init__(layout, recipe)
        self.network = FoldedNetwork(layout, recipe.hidden, recipe.pooled)
        self.neighbours, self.gate = Neighbours(layout, recipe.stored_rows), Gate(layout)
        if recipe.twins:
            self.recogniser = Recogniser(layout.columns, recipe.stored_rows)
            self.stranger_neighbours, self.stranger_gate = Neighbours(layout, recipe.stored_rows), Gate(layout)
        self.shortlist = Shortlist(layout, recipe.shortlist, recipe.bundle) if recipe.has_shortlist else None
        self.trees = Trees(layout, recipe.rounds) if recipe.rounds else None
        self.visits = Visits(layout) if layout.visits else None
        self.source_gates = SourceGates(layout, len(self.sources))
        self.supports = nn.ModuleList(map(Support, layout.values))
        self.stretch = nn.Buffer(torch.ones(()))  # the factor on every deviation that makes held-out intervals cover
        for name in "subjects", "repeats", "fold", "groups":
            self.register_buffer(name, None, persistent=False)

    @classmethod
    def defaults(cls, rows: int, columns: int, image: bool) -> Overrides:
        settings = {
            "steps": min(max(3 * rows // min(2 * columns, 36), 80), MOST_STEPS),  # a narrow table's steps are cheap
            "batch": min(max(rows // 16, 96), 160),
            "stored_rows": max(STORED_CELLS // columns, 256),
            "muon": True,
            "learning_rate": 0.05,
            "momentum": 0.5,  # so few steps cannot wait for a long average
            "checks": 4,
        }
        if rows < LONG:
            return settings
        stored_rows = min(LONG_STORED_CELLS // columns, max(STORED_FOR_A_PAIR * columns**2, LONG))
        steps = MOST_STEPS if rows < VERY_LONG else min(max(STEPS_FOR_A_COLUMN * columns, 50), MOST_STEPS)
        return settings | {"steps": steps, "stored_rows": stored_rows, "shortlist": 64, "bundle": 16, "rounds": 150}

    @classmethod
    def recipe_for(cls, rows: int, columns: int, image: bool, chosen: Overrides) -> Any:
        recipe = super().recipe_for(rows, columns, image, chosen)
        return replace(recipe, stored_rows=min(recipe.stored_rows, rows))

    @classmethod
    def check_size(cls, layout: Layout) -> None:
        if layout.columns > MOST_COLUMNS or layout.numbers + sum(layout.levels) > MOST_INPUTS:
            size = f"{layout.columns} columns" + (f" with {sum(layout.levels)} labels" if layout.levels else "")
            limit = f"{MOST_COLUMNS} columns, and {MOST_INPUTS} labels and number columns in all"
            cause = f"The table has at least {size}. Row attention's limit is {limit}"
            raise ValueError(Message(f"{cause}; use ", Options(model="te-pvae"), "."))

    def fit(self, rows: Batch, verbose: bool = False) -> History:
        """Each part learns in turn, from the held-out predictions of the parts before it."""
        self.subjects = subjects_of(rows, search=self.recipe.twins)
        held = HoldOut.of(rows, self.subjects)
        self.repeats, self.fold = held.repeats, held.fold
        familiar = self.without_themselves(rows)
        held_out = held.applied_to(familiar)
        order = held.rank.argsort()  # some stages take only the first rows, and a user's table may well be sorted

        if self.visits is not None:
            self.visits.store(familiar)
        history = fitting.fit_network(self.network, held_out[order], self.recipe, verbose)
        self.store(rows, held)
        voters = familiar if self.has_twins else held_out
        last = fitting.fit_vote(self.neighbours, self.gate, self.view, voters, self.recipe, verbose)
        if self.has_twins:
            parts = self.stranger_neighbours, self.stranger_gate, self.view
            fitting.fit_vote(*parts, held_out[held.stranger], self.recipe, verbose, STRANGER_STEPS)
        checked = fitting.rows_to_check(len(rows), self.layout.columns, has_trees=self.trees is not None)
        if self.trees is not None:
            self.trees.fit(held_out[order], checked, verbose)
        self.calibrate(held_out[order[:checked]], held.stranger[order[:checked]] | ~held.stranger.any())
        return [*history, last | {"step": self.recipe.steps + last["step"]}]

    def without_themselves(self, rows: Batch) -> Query:
        """The training rows, each to be predicted without itself and its exact copies. Its twins still count."""
        visit = None if self.visits is None else self.visits.places(rows)
        return Query(rows.cells, rows.observed, rows.subject, self.fold, self.repeats, visit)

    @torch.no_grad()
    def store(self, rows: Batch, held: HoldOut) -> None:
        """Keep some training rows to attend to, with the trained network's guesses in their gaps."""
        kept = torch.randperm(len(rows), device=rows.device)[: self.recipe.stored_rows]
        self.groups = torch.stack([held.repeats[kept], held.subjects[kept]])
        guesses = self.in_chunks(lambda part: self.network.predict(part.cells, part.observed).point, rows[kept])
        present = rows.observed[kept]
        stored = rows.cells[kept].where(present, guesses), present, self.network.association()
        self.neighbours.store(*stored)
        if self.recipe.twins and held.share_with_twins(kept) >= MANY_TWINS and held.stranger.any():
            self.stranger_neighbours.store(*stored)
            self.recogniser.fit(self.neighbours.values, self.neighbours.present, held.subjects[kept])

    @torch.no_grad()
    def calibrate(self, rows: Query, stranger: Tensor) -> None:
        """Fit the sources' gates, the stretch and the supports, on held-out rows that the trees have not seen."""
        copies = math.ceil(fitting.FEWEST_CHECKED / len(rows))
        shown, hidden = fitting.hide_by_halves(rows.repeated(copies))
        starts = range(0, len(shown), self.chunk_rows)
        cells = Cells.cat([self.network_and_vote(shown[start : start + self.chunk_rows]) for start in starts])
        if self.sources:
            guesses = [source(shown, EVERY) for source in self.sources]
            fitting.fit_source_gates(self.source_gates, cells, guesses, shown, hidden, self.recipe.steps)
            cells = self.source_gates(cells, guesses, shown.observed, EVERY)
        self.stretch.fill_(fitting.stretch_to_cover(cells, shown, hidden, stranger.repeat(2 * copies)))
        cells = replace(cells, scale=cells.scale * self.stretch)
        for j, support in enumerate(self.supports):
            if (scored := hidden[:, j]).any():
                support.fit(cells.columns(only(j))[scored], shown.cells[scored, j], copies)

    def forward(self, x: Tensor, observed: Tensor) -> Cells:
        return self.predict(Batch(x, observed))

    def predict(self, rows: Batch, columns: slice = EVERY) -> Cells:
        query = Query(**vars(rows))
        guesses = [source(query, columns) for source in self.sources]
        cells = self.source_gates(self.network_and_vote(query, columns), guesses, rows.observed, columns)
        return replace(cells, scale=cells.scale * self.stretch)

    def network_and_vote(self, rows: Query, columns: slice = EVERY) -> Cells:
        """If the table has twins, a row that has none takes a vote that was trained for strangers."""
        view = self.view(rows, columns)
        blocks = self.neighbours.compare(view)
        if not self.has_twins:
            return Cells.blend(*vote(self.gate, view, map(self.neighbours, blocks)))
        answers = [(self.neighbours(each), self.stranger_neighbours(each), self.recogniser(each)) for each in blocks]
        tallies, stranger_tallies, log_ratios = zip(*answers, strict=True)
        cells = Cells.blend(*vote(self.gate, view, tallies))
        of_strangers = Cells.blend(*vote(self.stranger_gate, view, stranger_tallies))
        log_odds = -torch.cat(log_ratios)[:, None, None]
        return cells.blend(of_strangers, log_shares(log_odds.expand(-1, rows.cells[:, columns].shape[1], -1)))

    @torch.no_grad()
    def view(self, rows: Batch, columns: slice = EVERY) -> View:
        x, observed, query = rows.x, rows.observed, Query(**vars(rows))
        left_out = places = None
        if query.group is not None:
            group, (repeats, subjects) = (part.int().cpu().numpy() for part in (query.group[:, None], self.groups))
            left_out = torch.from_numpy((group == repeats) | (group == subjects)).to(rows.device)
        if self.shortlist is not None:
            places = self.shortlist(x, observed, self.neighbours.values, self.neighbours.present, left_out)
            left_out = None if left_out is None else left_out.gather(1, places)
        network = self.network.predict(x, observed, query.fold).columns(columns)
        wanted = torch.zeros_like(observed)
        wanted[:, columns] = ~observed[:, columns]
        return View(x, observed, columns, wanted, left_out, places, network)

    def variance(self, rows: Batch, targets: Tensor) -> Tensor:
        return torch.cat([self.predict(rows, only(j)).variance for j in targets.tolist()], 1).sum(1)

    def sample(self, rows: Batch) -> Tensor:
        """One column at a time, in a random order, each given those before it. Each row asks one of the networks."""
        x, observed = rows.x, rows.observed.clone()
        query = Query(x, observed, rows.subject, fold=torch.randint(FOLDS, (len(x),), device=x.device))
        _, original = x.unique(dim=0, return_inverse=True)
        for j in torch.randperm(x.shape[1]).tolist():
            if len(holed := (~observed[:, j]).nonzero()[:, 0]):
                asked = holed[original[holed].argsort()]  # copies of a row go side by side, to share their distances
                cells = self.predict(query[asked], only(j))[asked.argsort()]
                x[holed, j] = self.supports[j].sample(cells) if j < len(self.supports) else cells.sample()[:, 0]
                observed[holed, j] = True
        return x

    def point(self, rows: Batch, columns: slice = EVERY) -> Tensor:
        """A number's mean is taken over the values that its column can take."""

        def points(part: Batch) -> Tensor:
            cells = self.predict(part, columns)
            point, missing = cells.point, ~part.observed[:, columns]
            for place, support in enumerate(list(self.supports)[columns]):
                if (holed := missing[:, place]).any():
                    point[holed, place] = support.mean(cells.columns(only(place))[holed])
            return point

        return self.in_chunks(points, rows)

    def cross_predict(self, rows: Batch, column: int) -> Tensor:
        """The trees have seen most rows, so they are left out."""

        def expect(part: Query) -> Tensor:
            cells = self.network_and_vote(part, only(column))
            if self.visits is not None:
                cells = self.source_gates[-1](cells, self.visits(part, only(column)), part.observed, only(column))
            return cells.expectation

        return self.in_chunks(expect, self.without_themselves(rows).hiding(column))[:, : self.layout.width_of(column)]

    def recognises(self, rows: Batch) -> Tensor | None:
        """With no subjects named: whether each row is likelier to have a stored twin than to be a stranger."""
        if rows.subject is not None or not self.has_twins:
            return super().recognises(rows)

        def log_ratios(part: Batch) -> Tensor:
            return torch.cat([self.recogniser(block) for block in self.neighbours.compare(self.view(part))])

        return self.in_chunks(log_ratios, rows) > 0

    @property
    def sources(self) -> list[Trees | Visits]:
        return [source for source in (self.trees, self.visits) if source is not None]

    @property
    def has_twins(self) -> bool:
        return self.recipe.twins and self.recogniser.is_fitted

    @property
    def draw_rows(self) -> int:
        return 2048  # a draw computes one column at a time, and only for the rows that lack it

    @property
    def floats_per_row(self) -> int:
        return max(super().floats_per_row, self.recipe.stored_rows // 8)
