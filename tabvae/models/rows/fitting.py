"""The stages of row attention's training. Each is given the part that it fits, and the rows to fit it on."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import cast

import torch
from torch import Tensor, nn

from ...settings import Training
from ...training import History, hide, train, validation_rows
from ..base import mean_where
from ..cells import EVERY, Cells, mixture_cdf
from ..settings import RowSettings
from .gates import Gate, Guess, SourceGate, SourceGates
from .holding_out import FOLDS, Query
from .neighbours import Neighbours
from .network import FoldedNetwork
from .view import View
from .vote import vote

POWER = 2
"""Training hides cells at the rate `p_max * uniform ** POWER`, since real rows have few gaps more often than many."""

VOTE = Training(steps=60, batch=80, learning_rate=0.06, momentum=0.5, weight_decay=0.0, checks=1)
VOTED_CELLS = 260_000
"""The most stored cells that one of the vote's steps compares with, over its batch, which shrinks to a fifth."""

SOURCE_GATES = Training(steps=50, batch=192, learning_rate=0.04, momentum=0.5, weight_decay=0.0, checks=1)
LIKELIHOOD = 0.003
"""A source's gate learns its share from the squared error. The likelihood sets only its deviation: given more weight,
it would prefer the vote's spikes on any column with steps, however much better the source's mean."""

VOTE_PRIOR, SOURCES_PRIOR = 8, 0.1
"""How firmly the many fine parameters of the attention and of the gates are held near zero."""

CHECKED_CELLS, FEWEST_CHECKED = 25_000, 400
"""The size of the sample of rows that the last stages learn from, in cells and in rows."""

STRETCHES = torch.linspace(0.75, 2, 26).tolist()
MANY_VALUES, FEWEST_SCORED = 20, 100
MARGIN = 0.25
"""Held-out 90% intervals are stretched to cover 90%, plus this over the root of the number of subjects behind them."""


def fit_network(network: FoldedNetwork, rows: Query, recipe: RowSettings, verbose: bool) -> History:
    """Train each of the networks on the rows outside its fold, and check it on those inside."""
    assert rows.fold is not None
    x, present, fold = rows.cells, rows.observed, rows.fold
    pools = [(fold != k).nonzero()[:, 0] for k in range(FOLDS)]
    check = validation_rows(torch.arange(len(x), device=x.device), x.shape[1])
    shown = hide(present[check], 0.5)

    def loss(progress: float) -> Tensor:
        batch = torch.cat([pool[torch.randint(len(pool), (recipe.batch,))] for pool in pools])
        observed = hide(present[batch], recipe.p_max, POWER)
        outputs = network(x[batch].unflatten(0, (FOLDS, -1)), observed.unflatten(0, (FOLDS, -1)))
        cells = network.cells(outputs.flatten(0, 1))
        return mean_where(cells.cost(x[batch], recipe.squared_error), present[batch] & ~observed)

    def error() -> Tensor:
        cells = network.predict(x[check], shown, fold[check])
        return mean_where(cells.squared_error(x[check]), present[check] & ~shown)

    network.prepare(x, present, hide(present, 0.5), fold)
    return train(network, loss, error, recipe, verbose)


def fit_vote(
    neighbours: Neighbours,
    gate: Gate,
    view: Callable[[Query], View],
    rows: Query,
    recipe: RowSettings,
    verbose: bool,
    share: float = 1,
) -> dict[str, float]:
    """Train an attention and its gate together, for a `share` of the usual steps, and return their one check."""
    compared = rows.cells.shape[1] * (recipe.shortlist or recipe.stored_rows)
    size = min(max(VOTED_CELLS // compared, VOTE.batch // 5), VOTE.batch)

    def attempt(size: int, p_max: float, power: float) -> tuple[Cells, Tensor, Tensor]:
        """The predictions for some rows, their true values, and which of those were hidden."""
        batch = rows[torch.randint(len(rows), (size,), device=rows.device)]
        shown = batch.showing(hide(batch.observed, p_max, power))
        hidden = batch.observed & ~shown.observed
        asked = view(shown)._replace(wanted=hidden)
        return Cells.blend(*vote(gate, asked, map(neighbours, neighbours.compare(asked)))), batch.cells, hidden

    def loss(progress: float) -> Tensor:
        prior = VOTE_PRIOR * squares([*neighbours.fine_terms(), *gate.fine_terms()]) / rows.observed.sum()
        cells, truth, hidden = attempt(size, recipe.p_max, POWER)
        return mean_where(cells.cost(truth, recipe.squared_error), hidden) + prior

    def error() -> Tensor:
        cells, truth, hidden = attempt(4 * size, 0.5, 1)
        return mean_where(cells.squared_error(truth), hidden)

    training = replace(VOTE, steps=math.ceil(share * min(recipe.steps, VOTE.steps)))
    return train(nn.ModuleList([neighbours, gate]), loss, error, training, verbose)[-1]


def rows_to_check(rows: int, columns: int, has_trees: bool) -> int:
    """How many rows the last stages learn from. Trees must not see those, so they spare a tenth, or up to a half."""
    spare = max(rows // 10, min(rows // 2, FEWEST_CHECKED)) if has_trees else rows
    return min(max(CHECKED_CELLS // columns, FEWEST_CHECKED), spare)


def hide_by_halves(rows: Query) -> tuple[Query, Tensor]:
    """Two copies of the rows, each of which shows the cells that the other hides; and which cells are hidden."""
    first = hide(rows.observed, 1.0)
    second = rows.observed & ~first
    return rows.repeated(2).showing(torch.cat([first, second])), torch.cat([second, first])


def fit_source_gates(
    gates: SourceGates, cells: Cells, guesses: list[Guess], rows: Query, hidden: Tensor, most_steps: int
) -> None:
    """Learn how far to move `cells` towards each source's guess."""
    weights = 1 / hidden.sum(1).clamp(min=1)  # so that rows with few gaps, the usual kind, count as much as any
    terms = [term for gate in gates for term in cast(SourceGate, gate).fine_terms()]

    def loss(progress: float = 1.0) -> Tensor:
        batch = weights.multinomial(SOURCE_GATES.batch, True)
        of_batch = [Guess(guess.values[batch], guess.counts[batch]) for guess in guesses]
        mixed, truth = gates(cells[batch], of_batch, rows.observed[batch], EVERY), rows.cells[batch]
        costs = mixed.squared_error(truth) - LIKELIHOOD * mixed.log_prob(truth)
        return mean_where(costs, hidden[batch]) + SOURCES_PRIOR * squares(terms) / hidden.sum()

    train(gates, loss, loss, replace(SOURCE_GATES, steps=min(most_steps, SOURCE_GATES.steps)))


def stretch_to_cover(cells: Cells, rows: Query, hidden: Tensor, stranger: Tensor) -> float:
    """The factor on the deviations that makes intervals cover, in the columns with many distinct values.

    Only strangers count, since they are the hard case.
    """
    assert rows.group is not None
    numbers = cells.loc.shape[1]
    truth = rows.cells[:, :numbers]
    has_many_values = (truth.sort(0).values.diff(dim=0) > 0).sum(0) > MANY_VALUES
    is_extreme = (truth == truth.amin(0)) | (truth == truth.amax(0))  # an interval is clipped to these
    is_usual = stranger & (hidden.float().mean(1) <= 0.5)
    scored = hidden[:, :numbers] & has_many_values & ~is_extreme & is_usual[:, None]
    if scored.sum() < FEWEST_SCORED:
        return 1.0

    z, weights = ((truth[..., None] - cells.loc) / cells.scale)[scored], cells.log_weights[scored].exp()
    levels = torch.stack([mixture_cdf(z / stretch, weights) for stretch in STRETCHES])
    coverage = ((levels - 0.5).abs() < 0.45).float().mean(1)
    subjects = len(rows.group.where(stranger, -1).unique())
    excess = coverage - 0.9 - MARGIN / subjects**0.5
    return STRETCHES[int(excess.abs().argmin())]


def squares(terms: list[Tensor]) -> Tensor:
    return torch.stack([term.square().sum() for term in terms]).sum()
