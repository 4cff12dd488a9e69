"""Each gap takes its value from a similar row, its donor.

This is predictive mean matching with local residual draws (Schenker and Taylor 1996).
"""

import math

import numpy as np
from scipy.spatial import KDTree

from .clusters import Clusters
from .regression import TINY, Features, Fit, Predictors

NEIGHBOURS, EARLY_NEIGHBOURS = 20, 5
"""How many donors a gap chooses among, unless the column has few; and how many if its draw will be replaced."""
PROPENSITY = 0.5
"""Donors are matched on their predicted value and, with this weight, on how likely they were to be missing.

That keeps a mean nearly unbiased even where the regression is wrong. The weight falls as the regression explains more.
"""
MANY_GAPS = 0.5
"""The donors of a column with a smaller share of gaps get more even weights than its regression does.

Uneven donors make each table less like the real one. With few gaps they add little to an interval: at most 6% of a
mean's variance is lost this way, if the gaps fall completely at random.
"""
JITTER = 1e-4
"""Breaks ties between donors at random."""
SPIKE = 0.05
"""A value that this share of a column holds, such as zero, is donated as it is."""
MOST_DIRECTIONS = 6
"""A label is predicted as a point in at most so many dimensions."""
LEAST_PROBABILITY = 0.05


class Column:
    """A column, and those of its gaps that are drawn together. It stays the same from table to table.

    Arguments:
        position: Its place among the encoded columns.
        values: Its encoded values, (rows,).
        observed: Which of them are real.
        gaps: The rows to draw.
        block: The positions of the columns that are drawn with it in those rows, in their order, with its own.
        guesses: The model's held-out predictions: (rows, 1) for a number, and (rows, labels) for a label.
        clusters: Whose row each is.
    """

    def __init__(
        self,
        position: int,
        values: np.ndarray,
        observed: np.ndarray,
        gaps: np.ndarray,
        block: list[int],
        guesses: np.ndarray,
        clusters: Clusters,
    ) -> None:
        self.position, self.observed, self.values = position, observed, values[observed]
        self.donors, self.gaps, self.block = np.flatnonzero(observed), gaps, block
        self.distinct, which, counts = np.unique(self.values, return_inverse=True, return_counts=True)
        self.is_spike = counts[which] > max(1, SPIKE * len(which))
        width = guesses.shape[1]
        self.is_label = width > 1
        if self.is_label:  # each label is a point, in the directions in which the guesses vary most
            self.shares = np.bincount(self.values.astype(int), minlength=width) / len(which)
            spread = np.cov(guesses.T) + 1e-3 * (np.diag(self.shares) - np.outer(self.shares, self.shares))
            self.points = np.linalg.eigh(spread).eigenvectors[:, ::-1][:, : min(width - 1, MOST_DIRECTIONS)]
        self.guesses = guesses @ self.points if self.is_label else guesses.astype(float)
        self.target, self.sources = self.target_of(self.values), clusters.sources(values, observed)
        self.clusters = clusters if self.sources is None else Clusters(clusters.subject)  # a fixed one has no effects
        if clusters.multilevel or clusters.donors_have_more_twins(observed):
            self.guesses = self.guesses[:, :0]

    def target_of(self, values: np.ndarray) -> np.ndarray:
        """What a regression predicts: a number as it is, and a label as a point."""
        return self.points[values.astype(int)] if self.is_label else values[:, None].astype(float)

    def put(self, table: np.ndarray, rows: np.ndarray, values: np.ndarray) -> None:
        """Write draws into a table. In a fixed column, all of a subject's rows keep one value."""
        cells = table[:, self.position]
        if self.sources is None:
            cells[rows] = values
        else:
            unknown = ~self.observed[self.sources[rows]]
            cells[self.sources[rows][unknown]] = values[unknown]
            cells[:] = cells[self.sources]

    def probability(self, codes: np.ndarray, means: np.ndarray) -> np.ndarray:
        """Roughly how likely some labels are, in rows whose predicted points are `means`."""
        departures = means - self.shares @ self.points
        return (self.shares[codes] + (self.points[codes] * departures).sum(-1)).clip(LEAST_PROBABILITY, 1)


class Matcher:
    """Draws a `column` from its donors, by a regression on some of the `features`, chosen on an `example` table."""

    def __init__(self, column: Column, features: Features, example: np.ndarray, generator: np.random.Generator) -> None:
        self.column, self.generator = column, generator
        self.predictors = Predictors.choose(features, example, column.donors, column.target, column.guesses)
        X = self.predictors.features(example)
        propensity = Fit.of(X, column.observed[:, None], np.ones(len(X)))(X)
        self.propensity = propensity / (propensity.std() + TINY)

    def draw(
        self, table: np.ndarray, weights: np.ndarray, rows: np.ndarray, levels: np.ndarray, neighbours: int = NEIGHBOURS
    ) -> np.ndarray:
        """A value for each of `rows`: among its donors' offers, the quantile at its level, which lies from 0 to 1.

        A row counts by its weight, in the regression and as a donor. An offer allows for the donor's prediction
        differing from the row's own. A number is moved by that difference, and then to the nearest observed value. A
        label is weighted by how much likelier it is in this row.
        """
        column, donors, X = self.column, self.column.donors, self.predictors(table)
        weights = weights[donors]
        fit, effects = column.clusters.regress(X[donors], column.target, donors, weights, self.generator)
        means = fit(np.hstack([X, effects]))
        near = self.nearest_donors(means, rows, neighbours)  # (rows, neighbours)
        offers = column.values[near]
        chances = 1 + (weights[near] - 1) * min((1 - len(donors) / len(table)) / MANY_GAPS, 1)
        if column.is_label:
            codes = offers.astype(int)
            chances *= column.probability(codes, means[rows, None]) / column.probability(codes, means[donors[near]])
        else:
            leverage = fit.freedom * weights / weights.sum()  # a fit is too close to the rows that it has seen
            residuals = (column.target - means[donors])[:, 0] * (1 + leverage) ** 0.5
            offers = np.where(column.is_spike[near], offers, means[rows] + residuals[near])
        return nearest(column.distinct, quantile(offers, chances, levels))

    def nearest_donors(self, means: np.ndarray, rows: np.ndarray, neighbours: int) -> np.ndarray:
        """For each of `rows`, the places among the donors of those about nearest in `means` and in propensity."""
        donors = self.column.donors
        spread = means[donors].var(0).sum() ** 0.5 + TINY
        unexplained = max(1 - spread**2 / (self.column.target.var(0).sum() + TINY), 0) ** 0.5
        places = np.hstack([means / spread, PROPENSITY * unexplained * self.propensity])[np.r_[donors, rows]]
        places += JITTER * self.generator.random(places.shape)
        tree = KDTree(places[: len(donors)], leafsize=16, balanced_tree=False, compact_nodes=False)  # quick to build
        k = min(neighbours, 2 * math.isqrt(len(donors)), len(donors))
        return tree.query(places[len(donors) :], range(1, k + 1), eps=1)[1]


def quantile(values: np.ndarray, weights: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Each row's weighted quantile at its own level."""
    return values[np.arange(len(values)), place_of_quantile(values, weights, levels)]


def place_of_quantile(values: np.ndarray, weights: np.ndarray, levels: np.ndarray) -> np.ndarray:
    order = values.argsort(1)
    cumulative = np.take_along_axis(weights, order, 1).cumsum(1)
    return order[np.arange(len(values)), (cumulative < levels[:, None] * cumulative[:, -1:]).sum(1)]


def nearest(grid: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each value, the nearest in the sorted `grid`."""
    return grid[np.searchsorted((grid[1:].astype(float) + grid[:-1]) / 2, values)]
