"""From the attention over stored rows to a distribution, and its share beside the network's."""

from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor

from ..cells import IMPOSSIBLE, Cells
from .gates import SHARPEST, Gate, Mixing, log_shares
from .neighbours import BINS, Neighbours, Tally

TAIL = 4
"""A vote's surprise is measured with heavy tails: in units of sqrt(TAIL) deviations, it grows only logarithmically."""


class View(NamedTuple):
    """What a vote is given: the rows, the columns wanted, the stored rows with no say, and the network's answer."""

    x: Tensor
    observed: Tensor
    columns: slice
    left_out: Tensor | None
    places: Tensor | None  # on a long table, the shortlist of the only stored rows that have one
    network: Cells


def vote(neighbours: Neighbours, gate: Gate, view: View) -> tuple[Cells, Cells, Tensor]:
    """The network's distribution as the gate corrects it, the stored rows', and the log of their shares."""
    network, numbers = view.network, view.network.loc.shape[1]
    tally = neighbours.tally(view.x, view.observed, view.left_out, view.columns, view.places)
    votes = as_cells(tally, network)
    mixing = gate(network, votes, tally, view.observed, view.columns)
    corrected = replace(network, scale=network.scale * mixing.spread[:, :numbers] + SHARPEST)
    return corrected, soften(votes, network, mixing), log_shares(mixing.log_odds)


def as_cells(tally: Tally, network: Cells) -> Cells:
    """The bare vote: a spike at each bin's mean value for a number, and each label's share of the attention."""
    numbers, levels = network.loc.shape[1], network.log_probs.shape[-1]
    of_bins, of_labels = tally.mass[:, :numbers, :BINS], tally.mass[:, numbers:, :levels]
    log_probs = of_labels.log().masked_fill(network.log_probs < IMPOSSIBLE / 2, IMPOSSIBLE)
    return Cells(tally.means, torch.zeros_like(tally.means), of_bins.log(), log_probs)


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
