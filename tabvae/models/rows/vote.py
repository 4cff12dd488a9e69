"""From the attention over stored rows to a distribution, and its share beside the network's."""

from collections.abc import Iterable
from dataclasses import replace

import torch
from torch import Tensor

from ..cells import IMPOSSIBLE, Cells
from .gates import SHARPEST, Gate, Mixing, log_shares
from .neighbours import BINS, Tally
from .view import View

TAIL = 4
"""A vote's surprise is measured with heavy tails: in units of sqrt(TAIL) deviations, it grows only logarithmically."""


def vote(gate: Gate, view: View, tallies: Iterable[Tally]) -> tuple[Cells, Cells, Tensor]:
    """The network's distribution as the gate corrects it, the stored rows', and the log of their shares."""
    network, numbers = view.network, view.network.loc.shape[1]
    tally = on_grid(tallies, view.wanted[:, view.columns])
    votes = as_cells(tally, network)
    mixing = gate(network, votes, tally, view.observed, view.columns)
    corrected = replace(network, scale=network.scale * mixing.spread[:, :numbers] + SHARPEST)
    return corrected, soften(votes, network, mixing), log_shares(mixing.log_odds)


def on_grid(tallies: Iterable[Tally], wanted: Tensor) -> Tally:
    """The tallies of the `wanted` cells, put in their places, (rows, columns, ...). Any other cell's bins are level."""
    fields = map(torch.cat, zip(*tallies, strict=True))
    return Tally._make(
        field.new_full((*wanted.shape, *field.shape[1:]), blank).index_put_((wanted,), field)
        for field, blank in zip(fields, (1 / BINS, 0, 1, 0), strict=True)
    )


def as_cells(tally: Tally, network: Cells) -> Cells:
    """The bare vote: a spike at each bin's mean value for a number, and each label's share of the attention."""
    numbers, levels = network.loc.shape[1], network.log_probs.shape[-1]
    of_bins, of_labels = tally.mass[:, :numbers, :BINS], tally.mass[:, numbers:, :levels]
    log_probs = of_labels.log().masked_fill(network.log_probs < IMPOSSIBLE / 2, IMPOSSIBLE)
    means = tally.means[:, :numbers, :BINS]
    return Cells(means, torch.zeros_like(means), of_bins.log(), log_probs)


def soften(votes: Cells, network: Cells, mixing: Mixing) -> Cells:
    """Give each vote a width, and take weight from those that surprise the network."""
    numbers = votes.loc.shape[1]
    deviations = (votes.loc - network.loc) / network.scale
    surprise = TAIL / 2 * (deviations**2 / TAIL).log1p()
    return Cells(
        loc=votes.loc,
        scale=(network.scale * mixing.blur[:, :numbers] + SHARPEST).expand_as(votes.loc),
        log_weights=(votes.log_weights - mixing.discount[:, :numbers] * surprise).log_softmax(-1),
        log_probs=(votes.log_probs + mixing.discount[:, numbers:] * network.log_probs).log_softmax(-1),
    )
