"""Whose row it is: the subject that a column names, or else that of the twins with which it shares rare values.

The search for twins is record linkage (Fellegi and Sunter 1969), within one table.
"""

import math

import numpy as np
import torch
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.stats import rankdata
from torch import Tensor

from .batch import Batch

MOST_COLUMNS = 30
"""Only the columns with the most distinct values are compared."""
ORDERS, WINDOW = 8, 3
"""The rows are sorted in this many ways, and each is compared with the `WINDOW` rows after it."""
FEWEST_SUBJECTS = 20
"""A group with more than one row in this many is a kind of row, not a subject."""
MANY_TWINS = 0.25
"""A table has twins to reckon with if this share of its rows have one."""
ROUNDS = 4
NEARBY = 0.07
"""In a decoy of the table, a value changes places with others within about this share of its column."""
FALSE_SHARE, FAR_AHEAD = 0.1, math.log(100)
"""Links may hold this share of false ones, as the decoy counts them. One that is far ahead of all those is true."""


def subjects_of(rows: Batch, search: bool = True) -> Tensor:
    """A number for each row, equal within a subject. With no `search` for twins, a row that names none is alone."""
    found = find_twins(rows.cells.cpu().numpy(), rows.observed.cpu().numpy()) if search else np.arange(len(rows))
    unnamed = len(rows) + torch.from_numpy(found).to(rows.device)
    return unnamed if rows.subject is None else rows.subject.where(rows.subject >= 0, unnamed)


def find_twins(x: np.ndarray, present: np.ndarray) -> np.ndarray:
    """A subject for each row, counted from 0.

    Rows that are merely alike also share values, since columns are correlated and rounded. They do so just as often in
    a decoy, whose values are shuffled among their near neighbours. So a link must beat those that the decoy has.
    """
    codes = np.stack([np.unique(column, return_inverse=True)[1] for column in np.where(present, x, np.inf).T])
    chosen = np.argsort(-codes.max(1), kind="stable")[:MOST_COLUMNS]
    codes, present = codes[chosen].astype(np.int32), present.T[chosen]
    real, least = Pairs(codes, present), math.log(len(x))
    agreement = np.full((len(codes), 1), 0.5, np.float32)  # how often twins agree in each column
    for _ in range(ROUNDS - 1):
        agreement = real.agreement(linked=real.evidence(agreement) > least)
    evidence, of_decoy = real.evidence(agreement), Pairs(decoy(codes, present), present).evidence(agreement)
    needed = max(least, beyond_chance(evidence, of_decoy))
    linked = evidence > needed
    return small_groups(len(x), real.first[linked], real.second[linked], evidence[linked] - needed)


class Pairs:
    """The `candidates` for twins. `codes` and `present` are (columns, rows), and the other arrays (columns, pairs)."""

    def __init__(self, codes: np.ndarray, present: np.ndarray) -> None:
        self.first, self.second = candidates(codes)
        chance = np.stack([np.bincount(c)[c] / max(p.sum(), 1) for c, p in zip(codes, present, strict=True)])
        self.both = present.take(self.first, 1) & present.take(self.second, 1)
        self.equal = self.both & (codes.take(self.first, 1) == codes.take(self.second, 1))
        self.rarity = self.equal * (1 / chance).astype(np.float32).take(self.first, 1)

    def evidence(self, agreement: np.ndarray) -> np.ndarray:
        """Each pair's log likelihood ratio against being strangers."""
        columns = zip(agreement, self.rarity, self.both, strict=True)  # one at a time, they stay in the CPU's cache
        return np.sum([np.log(agrees * rarity + (1 - agrees)) * both for agrees, rarity, both in columns], 0)

    def agreement(self, linked: np.ndarray) -> np.ndarray:
        equal, both = (cells[:, linked].sum(1, keepdims=True) for cells in (self.equal, self.both))
        return ((equal + 1) / (both + 2)).astype(np.float32)


def decoy(codes: np.ndarray, present: np.ndarray) -> np.ndarray:
    """Each column has the same values, in nearly the same order. That keeps its correlations, and parts the twins."""
    generator, shuffled = np.random.default_rng(0), codes.copy()
    for column, seen in zip(shuffled, present, strict=True):
        ranks = rankdata(column[seen]) / len(column)
        order = np.argsort(ranks + generator.uniform(0, NEARBY, len(ranks)))
        column[np.flatnonzero(seen)[order]] = np.sort(column[seen])
    return shuffled


def beyond_chance(real: np.ndarray, decoys: np.ndarray) -> float:
    """The least evidence above which the real pairs far outnumber the decoy's."""
    decoys = np.sort(decoys)[::-1]
    above = len(real) - np.searchsorted(np.sort(real), decoys, "right")
    enough = np.arange(1, len(decoys) + 1) <= FALSE_SHARE * above
    return float(decoys[enough].min(initial=decoys[0] + FAR_AHEAD))


def candidates(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The pairs of rows that stand close together in some order."""
    rows = codes.shape[1]
    turns = np.unique(np.linspace(0, len(codes) - 1, ORDERS).astype(int))
    orders = [np.lexsort(np.roll(codes, -turn, axis=0)[::-1]) for turn in turns]
    near = [np.sort([order[:-k], order[k:]], axis=0) for order in orders for k in range(1, WINDOW + 1)]
    first, second = np.concatenate(near, axis=1)
    pairs = np.sort(first * rows + second)
    return np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], rows)  # far quicker than np.unique


def small_groups(rows: int, first: np.ndarray, second: np.ndarray, margin: np.ndarray) -> np.ndarray:
    """The groups that the links make. One that is too large loses its weakest links, until it falls apart."""
    while True:
        _, groups = connected_components(coo_array((np.ones(len(first)), (first, second)), (rows, rows)), False)
        crowded = np.bincount(groups)[groups[first]] > max(rows / FEWEST_SUBJECTS, 4)
        if not crowded.any():
            return groups.astype(np.int64)
        margin = margin - crowded
        first, second, margin = first[margin > 0], second[margin > 0], margin[margin > 0]
