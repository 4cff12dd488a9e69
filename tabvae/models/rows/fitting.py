"""How row attention learns: each part in turn, from the held-out predictions of the parts before it."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from ...settings import Training
from ...training import Curve, hide, train, validation_rows
from ..base import Overrides, mean_where
from ..cells import EVERY, Cells, only
from ..settings import Recipe, RowSettings
from .experts import Experts, Query, consult
from .gates import Gate
from .holding_out import HoldOut
from .neighbours import Neighbours
from .network import FOLDS
from .twins import MANY_TWINS, find_twins

STORED_CELLS = 40_000
"""The vote's cost grows with the stored rows times the columns, so a wide table stores fewer rows."""
LONG = 4000
"""A table with this many rows gets trees, and a shortlist."""
LONG_STORED_CELLS = 320_000
STORED_FOR_A_PAIR = 250
"""A few columns cannot tell many rows apart, so a narrow table stores this times its columns squared, or `LONG`."""
VERY_LONG, STEPS_FOR_A_COLUMN = 15_000, 20
"""With so many rows the trees find most of what there is, and the network trains less."""
STRANGER_STEPS = 0.4
"""The share of the usual steps that trains the vote and the gate for strangers, in a table with many twins."""

POWER = 2
"""Training hides cells at the rate `p_max * uniform ** POWER`, since real rows have few gaps more often than many."""
VOTING = Training(steps=150, batch=48, learning_rate=0.06, weight_decay=0.0, checks=1)
"""How the attention and the gate are trained, once the network is."""
LONG_VOTING = 0.4
"""With a shortlist, they take at most this share of the network's steps."""
VOTED_CELLS = 340_000
"""The most stored cells that one of those steps compares with, over its batch, which shrinks to a third at most."""
ADVISING = Training(steps=100, batch=256, learning_rate=0.025, weight_decay=0.0, checks=1)
LIKELIHOOD, ADVISERS_PRIOR = 0.003, 0.1
"""An adviser learns its share from the squared error. The likelihood sets only its deviation: given more weight, it
would prefer the vote's spikes on any column with steps, however much better the other expert's mean."""
PRIOR_WEIGHT = 8
"""How firmly the many fine parameters of the attention and the gate are held near zero."""

CHECKED_CELLS, FEWEST_CHECKED = 40_000, 400
"""The size of the sample of rows that the last steps learn from, in cells and in rows."""

STRETCHES = torch.linspace(0.75, 2, 26)
MANY_VALUES, FEWEST_SCORED = 20, 100
MARGIN = 0.25
"""Held-out 90% intervals are stretched to cover 90%, plus this over the root of the number of subjects behind them."""


class RowAttention(Experts):
    """Mix a network's prediction with the values of the training rows that resemble the query.

    The attention and the gates learn from held-out predictions only. After `fit`, `subjects` holds one number for each
    training row, equal among twins.
    """

    Settings = RowSettings

    @classmethod
    def defaults(cls, rows: int, columns: int, image: bool) -> Overrides:
        settings = {
            "steps": min(max(3 * rows // min(columns, 18), 160), 400),  # a narrow table's steps are cheap
            "batch": min(max(rows // 16, 96), 192),
            "stored_rows": max(STORED_CELLS // columns, 256),
            "muon": True,
            "hidden": 64,
            "learning_rate": 0.016,
            "possible_values": True,
            "twins": True,
        }
        if rows < LONG:
            return settings
        stored_rows = min(LONG_STORED_CELLS // columns, max(STORED_FOR_A_PAIR * columns**2, LONG))
        steps = 400 if rows < VERY_LONG else min(max(STEPS_FOR_A_COLUMN * columns, 100), 400)
        return settings | {"steps": steps, "stored_rows": stored_rows, "shortlist": 96, "bundle": 16, "rounds": 300}

    @classmethod
    def recipe_for(cls, rows: int, columns: int, image: bool, overrides: Mapping[str, Any]) -> Recipe:
        recipe = super().recipe_for(rows, columns, image, overrides)
        return replace(recipe, stored_rows=min(recipe.stored_rows, rows))

    def fit(self, x: Tensor, present: Tensor, verbose: bool = False, person: Tensor | None = None) -> Curve:
        """`person` numbers the named subjects, with -1 for a row that has none."""
        found = torch.arange(len(x), device=x.device)
        if self.recipe.twins:
            found = torch.from_numpy(find_twins(x.cpu().numpy(), present.cpu().numpy())).to(x.device)
        person = torch.full_like(found, -1) if person is None else person
        self.subjects = person.where(person >= 0, found + len(x))
        held = HoldOut.of(x, present, self.subjects)
        own = person if self.kin is None else self.kin.store(x, present, person)
        self.as_known = torch.stack([person, held.fold, held.repeats, own], 1)  # each row's `Query`
        as_held = torch.stack([person.where(~held.stranger, -1), held.fold, held.group, own], 1)

        order = held.rank.argsort()  # some steps take only the first rows, and a user's table may well be sorted
        curve = self.fit_network(x[order], present[order], held.fold[order], verbose)
        self.store(x, present, held)
        table = x, present, self.as_known if self.has_twins else as_held
        last = self.fit_vote(self.neighbours, self.gate, *table, verbose)
        if self.has_twins:
            strangers = x[held.stranger], present[held.stranger], as_held[held.stranger]
            self.fit_vote(self.stranger_neighbours, self.stranger_gate, *strangers, verbose, STRANGER_STEPS)
        self.finish(x[order], present[order], as_held[order], held.stranger[order], verbose)
        return Curve([*curve.history, last | {"step": self.recipe.steps + last["step"]}])

    def cross_predict(self, x: Tensor, present: Tensor, column: int) -> Tensor:
        """The trees have seen most rows, so they are left out. A row's twins still count, as they do for its gaps."""
        rest = present & (torch.arange(x.shape[1], device=x.device) != column)

        def expect(x: Tensor, observed: Tensor, queries: Tensor) -> Tensor:
            query, wanted = Query(*queries.T), only(column)
            cells = self.mixed(x, observed, query, wanted)
            if self.kin is not None:
                advice = self.kin(x, observed, query.person, wanted, query.own)
                cells = self.advisers[-1](cells, *advice, observed, wanted)
            return cells.expectation

        return self.in_chunks(expect, x, rest, self.as_known)[:, : self.layout.width_of(column)]

    def fit_network(self, x: Tensor, present: Tensor, fold: Tensor, verbose: bool) -> Curve:
        recipe, network = self.recipe, self.network
        pools = [(fold != k).nonzero()[:, 0] for k in range(FOLDS)]
        check = validation_rows(torch.arange(len(x), device=x.device), x.shape[1])
        shown = hide(present[check], 0.5)

        def loss(progress: float) -> Tensor:
            rows = torch.cat([pool[torch.randint(len(pool), (recipe.batch,))] for pool in pools])
            observed = hide(present[rows], recipe.p_max, power=POWER)
            outputs = network(x[rows].unflatten(0, (FOLDS, -1)), observed.unflatten(0, (FOLDS, -1)))
            return self.cost(network.cells(outputs.flatten(0, 1)), x[rows], present[rows] & ~observed)

        def error() -> Tensor:
            errors = network.predict(x[check], shown, fold[check]).squared_error(x[check])
            return mean_where(errors, present[check] & ~shown)

        network.prepare(x, present, hide(present, 0.5), fold)
        return train(network, loss, error, recipe, verbose)

    @torch.no_grad()
    def store(self, x: Tensor, present: Tensor, held: HoldOut) -> None:
        """Keep some training rows to attend to. The network must be trained already."""
        rows = torch.randperm(len(x), device=x.device)[: self.recipe.stored_rows]
        x, present, self.groups = x[rows], present[rows], torch.stack([held.repeats[rows], held.subjects[rows]])
        covariance = self.network.gaussian.covariance.mean(0).float()
        member = torch.eye(x.shape[1], device=x.device)[self.network.column]
        explained = member.T @ (covariance**2 / covariance.diag().outer(covariance.diag())) @ member
        guesses = self.in_chunks(lambda x, seen: self.network.predict(x, seen).point, x, present)
        stored = x.where(present, guesses), present, (explained.clamp(max=1) + 0.02).log()
        self.neighbours.store(*stored)
        if self.recipe.twins and held.share_with_twins(rows) >= MANY_TWINS and held.stranger.any():
            self.stranger_neighbours.store(*stored)
            self.recogniser.fit(self.neighbours.values, self.neighbours.present, held.subjects[rows])

    def fit_vote(
        self,
        neighbours: Neighbours,
        gate: Gate,
        x: Tensor,
        present: Tensor,
        queries: Tensor,
        verbose: bool,
        share: float = 1,
    ) -> dict[str, float]:
        """Train an attention and its gate together, for a `share` of the usual steps."""
        cells = x.shape[1] * (self.recipe.shortlist or self.recipe.stored_rows)
        batch = min(max(VOTED_CELLS // cells, VOTING.batch // 3), VOTING.batch)

        def predict(size: int, p_max: float, power: float) -> tuple[Cells, Tensor, Tensor]:
            rows = torch.randint(len(x), (size,), device=x.device)
            observed = hide(present[rows], p_max, power)
            view = self.view(x[rows], observed, Query(*queries[rows].T), EVERY)
            return Cells.blend(*consult(neighbours, gate, view)), x[rows], present[rows] & ~observed

        def loss(progress: float) -> Tensor:
            prior = PRIOR_WEIGHT * squares([*neighbours.fine_terms(), *gate.fine_terms()]) / present.sum()
            return self.cost(*predict(batch, self.recipe.p_max, POWER)) + prior

        def error() -> Tensor:
            cells, truth, hidden = predict(4 * batch, 0.5, 1)
            return mean_where(cells.squared_error(truth), hidden)

        usual_steps = min(self.recipe.steps * (LONG_VOTING if self.shortlist else 1), VOTING.steps)
        recipe = replace(VOTING, steps=math.ceil(share * usual_steps))
        return train(nn.ModuleList([neighbours, gate]), loss, error, recipe, verbose).history[-1]

    @torch.no_grad()
    def finish(self, x: Tensor, present: Tensor, queries: Tensor, stranger: Tensor, verbose: bool) -> None:
        """Grow the trees, then fit the advisers, the stretch and the supports on rows that the trees have not seen."""
        size = max(CHECKED_CELLS // x.shape[1], FEWEST_CHECKED)
        size = min(size, len(x) if self.trees is None else max(len(x) // 10, min(len(x) // 2, FEWEST_CHECKED)))
        if self.trees is not None:
            self.trees.fit(x, present, torch.arange(len(x), device=x.device) < size, verbose)
        copies = math.ceil(FEWEST_CHECKED / size)
        rows = torch.arange(size, device=x.device).repeat(copies)
        half = hide(present[rows], 1.0)
        rows, observed = rows.repeat(2), torch.cat([half, present[rows] & ~half])  # every cell is hidden once a copy
        x, hidden, queries = x[rows], present[rows] & ~observed, queries[rows]

        parts = zip(*(tensor.split(self.chunk_rows) for tensor in (x, observed, queries)), strict=True)
        cells = Cells.cat([self.mixed(x, observed, Query(*queries.T)) for x, observed, queries in parts])
        if self.advisers:
            advice = self.advice(x, observed, Query(*queries.T))
            self.fit_advisers(cells, advice, x, observed, hidden)
            cells = self.advised(cells, advice, observed, EVERY)
        subjects = queries[:, 2].where(stranger[rows] | ~stranger.any(), -1)
        self.calibrate(cells.numbers(EVERY), x, hidden, subjects)
        cells = replace(cells, scale=cells.scale * self.stretch)
        for j, support in enumerate(self.supports):
            if hidden[:, j].any():
                support.fit(cells.columns(only(j))[hidden[:, j]], x[hidden[:, j], j], copies)

    def fit_advisers(
        self, cells: Cells, advice: list[tuple[Tensor, Tensor]], x: Tensor, observed: Tensor, hidden: Tensor
    ) -> None:
        weights = 1 / hidden.sum(1).clamp(min=1)  # so that rows with few gaps, the usual kind, count as much as any

        def loss(progress: float) -> Tensor:
            rows = weights.multinomial(ADVISING.batch, True)
            chosen = [(said[rows], count[rows]) for said, count in advice]
            advised = self.advised(cells[rows], chosen, observed[rows], EVERY)
            costs = advised.squared_error(x[rows]) - LIKELIHOOD * advised.log_prob(x[rows])
            terms = [term for adviser in self.advisers for term in adviser.fine_terms()]
            return mean_where(costs, hidden[rows]) + ADVISERS_PRIOR * squares(terms) / hidden.sum()

        recipe = replace(ADVISING, steps=min(self.recipe.steps, ADVISING.steps))
        train(self.advisers, loss, lambda: loss(1.0), recipe)

    def calibrate(self, cells: Cells, x: Tensor, hidden: Tensor, subjects: Tensor) -> None:
        """Stretch the deviations until intervals cover, in the columns with many distinct values.

        Only strangers count, since they are the hard case; `subjects` is -1 for the other rows.
        """
        numbers = x[:, : self.layout.numbers]
        distinct = (numbers.sort(0).values.diff(dim=0) > 0).sum(0)
        extreme = (numbers == numbers.amin(0)) | (numbers == numbers.amax(0))  # an interval is clipped to these
        usual = (subjects >= 0) & (hidden.float().mean(1) <= 0.5)
        scored = hidden[:, : self.layout.numbers] & (distinct > MANY_VALUES) & ~extreme & usual[:, None]
        if scored.sum() >= FEWEST_SCORED:
            z, weights = ((numbers[..., None] - cells.loc) / cells.scale)[scored], cells.log_weights[scored].exp()
            levels = torch.stack([(weights * torch.special.ndtr(z / s)).sum(-1) for s in STRETCHES.tolist()])
            coverage = ((levels - 0.5).abs() < 0.45).float().mean(1)
            excess = coverage - 0.9 - MARGIN / len(subjects.unique()) ** 0.5
            self.stretch.fill_(STRETCHES[int(excess.abs().argmin())])


def squares(terms: list[Tensor]) -> Tensor:
    return torch.stack([term.square().sum() for term in terms]).sum()
