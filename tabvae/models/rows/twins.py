"""Finding the rows that are repeats, or visits of one subject, by the rare values that they share.

This is record linkage (Fellegi and Sunter 1969), within one table.
"""

import math

import numpy as np
import torch
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.stats import rankdata
from torch import Tensor, nn

from ..cells import only
from .shortlist import pick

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


def find_twins(x: np.ndarray, present: np.ndarray) -> np.ndarray:
    """A subject for each row, counted from 0.

    Rows that are merely alike also share values, since columns are correlated and rounded. They do so just as often in
    a decoy, whose values are shuffled among their near neighbours. So a link must beat those that the decoy has.
    """
    codes = np.stack([np.unique(column, return_inverse=True)[1] for column in np.where(present, x, np.inf).T])
    chosen = np.argsort(-codes.max(1), kind="stable")[:MOST_COLUMNS]
    codes, present = codes[chosen], present.T[chosen]
    real, fixed = Pairs(codes, present), np.full((len(codes), 1), 0.5, np.float32)
    for _ in range(ROUNDS - 1):  # `fixed` is how often twins agree in each column, and is learned from the links so far
        fixed = real.agreement(real.evidence(fixed) > math.log(len(x)))
    evidence = real.evidence(fixed)
    needed = max(math.log(len(x)), beyond_chance(evidence, Pairs(decoy(codes, present), present).evidence(fixed)))
    linked = evidence > needed
    return small_groups(len(x), real.first[linked], real.second[linked], evidence[linked] - needed)


class Pairs:
    """The `candidates` for twins. `codes` and `present` are (columns, rows), and the other arrays (columns, pairs)."""

    def __init__(self, codes: np.ndarray, present: np.ndarray) -> None:
        self.first, self.second = candidates(codes)
        chance = np.stack([np.bincount(c)[c] / max(p.sum(), 1) for c, p in zip(codes, present, strict=True)])
        self.both = present[:, self.first] & present[:, self.second]
        self.equal = self.both & (codes[:, self.first] == codes[:, self.second])
        self.rarity = (self.equal / chance[:, self.first]).astype(np.float32)

    def evidence(self, fixed: np.ndarray) -> np.ndarray:
        """Each pair's log likelihood ratio against being strangers."""
        return (np.log(fixed * self.rarity + 1 - fixed) * self.both).sum(0)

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
    pairs = np.concatenate([np.sort([o[:-k], o[k:]], axis=0) for o in orders for k in range(1, WINDOW + 1)], axis=1)
    names = np.sort(pairs[0] * rows + pairs[1])
    return np.divmod(names[np.diff(names, prepend=-1) > 0], rows)  # far quicker than np.unique


def small_groups(rows: int, first: np.ndarray, second: np.ndarray, margin: np.ndarray) -> np.ndarray:
    """The groups that the links make. One that is too large loses its weakest links, until it falls apart."""
    while True:
        _, groups = connected_components(coo_array((np.ones(len(first)), (first, second)), (rows, rows)), False)
        crowded = np.bincount(groups)[groups[first]] > max(rows / FEWEST_SUBJECTS, 4)
        if not crowded.any():
            return groups.astype(np.int64)
        margin = margin - crowded
        first, second, margin = first[margin > 0], second[margin > 0], margin[margin > 0]


class Recogniser(nn.Module):
    """How much likelier a query's cells are if it has a twin among the stored rows, than if it is a stranger."""

    if_equal: Tensor
    if_different: Tensor

    def __init__(self, columns: int, rows: int) -> None:
        super().__init__()
        self.register_buffer("if_equal", torch.zeros(columns, rows))
        self.register_buffer("if_different", torch.zeros(columns, rows))

    @property
    def is_fitted(self) -> bool:
        return bool(self.if_different.any())

    def fit(self, values: Tensor, present: Tensor, subjects: Tensor) -> None:
        """Give each stored cell its two log likelihood ratios. `values` and `present` are (columns, rows)."""
        order = subjects.argsort()
        first, second = (rows[subjects[order].diff() == 0] for rows in (order[:-1], order[1:]))
        both = present[:, first] & present[:, second]
        fixed = ((both & (values[:, first] == values[:, second])).sum(1, True) + 1) / (both.sum(1, True) + 2)
        ranked = values.where(present, math.inf).sort().values
        alike = torch.searchsorted(ranked, values, right=True) - torch.searchsorted(ranked, values)
        self.if_equal = (fixed * present.sum(1, True) / alike + 1 - fixed).log().where(present, 0)
        self.if_different = (1 - fixed).log() * present

    def forward(
        self, x: Tensor, observed: Tensor, values: Tensor, left_out: Tensor | None, places: Tensor | None
    ) -> Tensor:
        """The log of that ratio, (rows,)."""
        evidence = x.new_zeros(())
        for j in range(x.shape[1]):
            stored, equal, different = (pick(t[only(j)], places) for t in (values, self.if_equal, self.if_different))
            cell, seen = x[:, j, None, None], observed[:, j, None, None]
            evidence = evidence.addcmul(equal.where(cell == stored, different), seen)
        evidence = evidence[:, 0] if left_out is None else evidence[:, 0].masked_fill(left_out, -math.inf)
        return (evidence.logsumexp(1) - math.log(values.shape[1])).clamp(min=-100)
