"""Chained equations: each column's gaps are redrawn in turn, given all the other columns as they stand."""

import math
from typing import Protocol

import numpy as np

from ..progress import progress
from .clusters import Clusters
from .donors import Column, Matcher
from .regression import Features

FEWEST_SWEEPS, MOST_SWEEPS = 3, 10
FORGOTTEN = 0.01
"""A sweep keeps about as much of the start as the share of gaps. They go on until this much of it is left."""
SWEEPS_WITH_A_STEP = 20
"""A step fits its models on its own draws too, so it forgets the start slowly. The other columns take every second."""


class Step(Protocol):
    """Something that redraws some of the `columns` in its own way."""

    columns: list[Column]

    def sweep(self, example: np.ndarray) -> None: ...


class Chains:
    """`n` completed `tables`, (n, rows, columns). Each has its own `weights` for the rows, and so its own regressions.

    Arguments:
        x: The encoded table, (rows, columns).
        observed: Which of its cells are real.
        guesses: The model's held-out predictions of each column with gaps, by its position.
        widths: How many labels each column has; 1 for a number.
        clusters: Whose row each is. A subject's rows share their weight.
    """

    def __init__(
        self,
        x: np.ndarray,
        observed: np.ndarray,
        guesses: dict[int, np.ndarray],
        widths: list[int],
        clusters: Clusters,
        n: int,
        generator: np.random.Generator,
    ) -> None:
        self.generator, self.clusters = generator, clusters
        self.features = Features.of(widths, clusters.subject if clusters.multilevel else None)
        self.columns = [Column(j, x[:, j], observed[:, j], guess, clusters) for j, guess in guesses.items()]
        self.tables = np.repeat(x[None], n, 0)
        self.weights = self.new_weights()
        for j, guess in guesses.items():
            self.tables[:, ~observed[:, j], j] = first_draws(x[:, j], observed[:, j], guess, n, generator)
        self.matchers: list[Matcher] = []
        self.history: dict[int, list[np.ndarray]] = {j: [] for j in guesses}

    def new_weights(self) -> np.ndarray:
        subject = self.clusters.subject
        return bootstrap_weights(len(self.tables), subject.max() + 1, self.generator)[:, subject]

    @property
    def sweeps(self) -> int:
        if len(self.columns) < 2:
            return 1  # the predictors of a lone column never change
        share = max((~column.observed).mean() for column in self.columns)
        return min(max(math.ceil(math.log(FORGOTTEN, share)), FEWEST_SWEEPS), MOST_SWEEPS)

    def run(self, verbose: bool = False, sweeps: int | None = None, step: Step | None = None) -> None:
        """Sweep, and keep the `history` of the fills: for each column and sweep, (n, gaps)."""
        for sweep in progress(range(sweeps or (SWEEPS_WITH_A_STEP if step else self.sweeps)), "Drawing", verbose):
            example = self.tables[sweep % len(self.tables)]
            if step is None or sweep % 2 == 0:
                self.draw_from_donors(example, skipped=step.columns if step else [])
            if step is not None and step.columns:
                step.sweep(example)
            for column in self.columns:
                self.history[column.position].append(self.tables[:, column.gaps, column.position])

    def draw_from_donors(self, example: np.ndarray, skipped: list[Column]) -> None:
        """Redraw each column in turn, from predictors that are chosen on the `example` table."""
        self.matchers = []
        for column in self.columns:
            matcher = Matcher(column, self.features[self.features.column != column.position], example, self.generator)
            self.matchers.append(matcher)
            if column not in skipped:
                levels = stratified(len(self.tables), len(column.gaps), self.generator)
                for table, weights, level in zip(self.tables, self.weights, levels, strict=True):
                    column.put(table, column.gaps, matcher.draw(table, weights, column.gaps, level))


def stratified(n: int, size: int, generator: np.random.Generator) -> np.ndarray:
    """Uniform numbers, (n, size), of which each column has one in every n-th of the range: a Latin hypercube.

    The tables then spread evenly over what is plausible, so their average carries little luck.
    """
    strata = generator.permuted(np.tile(np.arange(n)[:, None], size), axis=0)
    return (strata + generator.random((n, size))) / n


def bootstrap_weights(n: int, subjects: int, generator: np.random.Generator) -> np.ndarray:
    """The Bayesian bootstrap (Rubin 1981): in each table, an exponential weight for each subject.

    Rubin's rules expect independent tables, and overstate the variance of stratified ones by (n + 1) / (n - 1). The
    weights vary less by that factor.
    """
    weights = -np.log1p(-stratified(n, subjects, generator))
    spread = ((n - 1) / (n + 1)) ** 0.5 if n > 1 else 1
    return 1 + spread * (weights - 1)


def first_draws(
    values: np.ndarray, observed: np.ndarray, guesses: np.ndarray, n: int, generator: np.random.Generator
) -> np.ndarray:
    """Where the chains start, (n, gaps): a number's guess plus one of the model's errors, or a label by its odds."""
    shape = n, int((~observed).sum())
    if guesses.shape[1] == 1:
        return guesses[~observed, 0] + generator.choice((values - guesses[:, 0])[observed], shape)
    below = guesses[~observed, :-1].cumsum(1)
    return (below < generator.random(shape)[..., None]).sum(2)
