"""Chained equations: each column's gaps are redrawn in turn, given the other columns as they stand."""

import math
from collections.abc import Callable, Collection, Sequence
from typing import Protocol

import numpy as np
from scipy.stats.qmc import LatinHypercube

from ..progress import progress
from .blocks import find_blocks
from .clusters import Clusters
from .donors import EARLY_NEIGHBOURS, NEIGHBOURS, Column, Matcher
from .regression import Features

FEWEST_SWEEPS, MOST_SWEEPS = 3, 10
FORGOTTEN = 0.01
"""A sweep keeps about as much of the start as the share of gaps. They go on until this much of it is left."""
COMPATIBLE_SWEEPS = 20
"""Compatible draws fit their models on their own values too, so they forget the start slowly."""

Guess = Callable[[np.ndarray, int], np.ndarray]
"""The imputer's held-out predictions of a column, for every row, from the cells that are marked as observed."""


class Step(Protocol):
    """Something that redraws some of the `columns` in its own way."""

    columns: list[Column]

    def sweep(self, example: np.ndarray) -> None: ...


class Chains:
    """`n` completed `tables`, (n, rows, columns). Each has its own `weights` for the rows, and so its own regressions.

    Arguments:
        start: The encoded table, with a first guess in each gap.
        observed: Which of its cells are real.
        widths: How many labels each column has; 1 for a number.
        clusters: Whose row each is. A subject's rows share their weight.
    """

    def __init__(
        self,
        start: np.ndarray,
        observed: np.ndarray,
        widths: list[int],
        clusters: Clusters,
        n: int,
        generator: np.random.Generator,
    ) -> None:
        self.observed, self.clusters, self.generator = observed, clusters, generator
        self.features = Features.of(widths, clusters.subject if clusters.multilevel else None)
        self.tables = np.repeat(start[None], n, 0)
        self.weights = self.new_weights()
        self.matchers: dict[Column, Matcher] = {}

    def plan(self, guess: Guess, first: Collection[int] = (), verbose: bool = False) -> list[Column]:
        """The draws of a sweep: each block's columns, led by any of `first`, and then each column's other gaps."""
        start, left, blocks = self.tables[0], ~self.observed, []
        unknown = ~np.column_stack([self.clusters.known(*each) for each in zip(start.T, self.observed.T, strict=True)])
        for block in find_blocks(self.features, start, unknown):
            rows = np.flatnonzero(unknown[:, block].all(1))
            blocks.append((sorted(block, key=lambda j: j not in first), rows))
            left[rows[:, None], block] = False
        blocks += [([j], np.flatnonzero(left[:, j])) for j in np.flatnonzero(left.any(0)).tolist()]
        return [
            Column(j, start[:, j], self.observed[:, j], gaps, block, guess(self.shown(j, gaps), j), self.clusters)
            for block, gaps in progress(blocks, "Guessing", verbose)
            for j in block
        ]

    def shown(self, position: int, gaps: np.ndarray) -> np.ndarray:
        """Which cells a column's guesses may use: its donors lose each other column until they lack it as `gaps` do.

        Or else the guesses would be better for the donors than for the gaps, whose draws would vary too little.
        """
        is_donor = self.observed[:, [position]]
        kept = self.observed[gaps].mean(0) / self.observed[is_donor[:, 0]].mean(0).clip(1e-12)
        return self.observed & (~is_donor | (self.generator.random(is_donor.shape) < kept))

    def run(
        self, columns: list[Column], steps: Sequence[Step] = (), sweeps: int | None = None, verbose: bool = False
    ) -> np.ndarray:
        """Sweep, and return the gaps' values after each: (sweeps, n, gaps).

        With `steps`, one plain sweep gives them their start, and the columns that they leave take every second sweep.
        """
        others = [column for column in columns if not any(column in step.columns for step in steps)]
        for column in columns if steps else []:
            self.draw_from_donors(column, self.tables[0])
        history, sweeps = [], sweeps or (COMPATIBLE_SWEEPS if steps else self.sweeps)
        for sweep in progress(range(sweeps), "Drawing", verbose):
            example = self.tables[sweep % len(self.tables)]
            is_last = sweep + (2 if steps else 1) >= sweeps
            for column in [] if steps and sweep % 2 else others:
                self.draw_from_donors(column, example, NEIGHBOURS if is_last else EARLY_NEIGHBOURS)
            for step in steps:
                step.sweep(example)
            history.append(self.tables[:, ~self.observed])
        return np.stack(history)

    @property
    def sweeps(self) -> int:
        shares = (~self.observed).mean(0)
        if np.count_nonzero(shares) < 2:
            return 1  # the predictors of a lone column never change
        return min(max(math.ceil(math.log(FORGOTTEN, shares.max())), FEWEST_SWEEPS), MOST_SWEEPS)

    def draw_from_donors(self, column: Column, example: np.ndarray, neighbours: int = NEIGHBOURS) -> None:
        """Redraw a column's gaps in every table, from predictors that are chosen on the `example`."""
        later = column.block[column.block.index(column.position) :]
        matcher = self.matchers[column] = Matcher(column, self.features.without(later), example, self.generator)
        for table, weights, levels in zip(self.tables, self.weights, self.levels(len(column.gaps)), strict=True):
            column.put(table, column.gaps, matcher.draw(table, weights, column.gaps, levels, neighbours))

    def levels(self, size: int) -> np.ndarray:
        """Uniform numbers, (n, size), with which the tables spread evenly, so their average carries little luck."""
        return LatinHypercube(size, rng=self.generator).random(len(self.tables))

    def new_weights(self) -> np.ndarray:
        """The Bayesian bootstrap (Rubin 1981): in each table, an exponential weight for each subject.

        Rubin's rules expect independent tables, and overstate the variance of evenly spread ones by (n + 1) / (n - 1).
        The weights vary less by that factor.
        """
        n, subject = len(self.tables), self.clusters.subject
        weights = -np.log1p(-self.levels(subject.max() + 1))
        spread = ((n - 1) / (n + 1)) ** 0.5 if n > 1 else 1
        return 1 + spread * (weights[:, subject] - 1)
