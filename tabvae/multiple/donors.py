"""Each gap takes its value from a similar row, its donor.

This is predictive mean matching with local residual draws (Schenker and Taylor 1996).
"""

import math

import numpy as np
from scipy.spatial import KDTree

from .regression import TINY, Features, Fit, Formula
from .subjects import Subjects

NEIGHBOURS = 20
"""How many donors a gap chooses among, unless the column has few."""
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
    """What stays the same about a column with gaps, from table to table.

    Arguments:
        position: Its place among the encoded columns.
        values: Its encoded values, (rows,).
        observed: Which of them are real.
        guesses: The model's held-out predictions: (1, rows) for a number, and (labels, rows) for a label.
        subjects: Whose row each is.
    """

    def __init__(
        self, position: int, values: np.ndarray, observed: np.ndarray, guesses: np.ndarray, subjects: Subjects
    ) -> None:
        self.position, self.observed, self.values = position, observed, values[observed]
        self.donors, self.gaps = np.flatnonzero(observed), np.flatnonzero(~observed)
        self.distinct, which, counts = np.unique(self.values, return_inverse=True, return_counts=True)
        self.is_spike = counts[which] > max(1, SPIKE * len(which))
        self.is_label = len(guesses) > 1
        if self.is_label:
            self.shares = np.bincount(self.values.astype(int), minlength=len(guesses)) / len(which)
            spread = np.cov(guesses) + 1e-3 * (np.diag(self.shares) - np.outer(self.shares, self.shares))
            self.points = np.linalg.eigh(spread).eigenvectors.T[::-1][: min(len(guesses) - 1, MOST_DIRECTIONS)]
        self.guesses = self.points @ guesses if self.is_label else guesses.astype(float)
        self.target, self.leaders = self.target_of(self.values), subjects.leaders(values, observed)
        self.subjects = subjects if self.leaders is None else Subjects(subjects.of_row)  # a fixed one has no effects
        if subjects.have_levels or subjects.flatter_guesses(observed):
            self.guesses = self.guesses[:0]

    def target_of(self, values: np.ndarray) -> np.ndarray:
        """What a regression predicts: a number as it is, and a label as a point."""
        return self.points[:, values.astype(int)] if self.is_label else values[None].astype(float)

    def put(self, x: np.ndarray, rows: np.ndarray, values: np.ndarray) -> None:
        """Write draws into the table `x`. In a fixed column, all of a subject's rows keep one value."""
        cells = x[self.position]
        if self.leaders is None:
            cells[rows] = values
        else:
            unknown = ~self.observed[self.leaders[rows]]
            cells[self.leaders[rows][unknown]] = values[unknown]
            cells[:] = cells[self.leaders]

    def formula(self, features: Features, x: np.ndarray) -> Formula:
        """How to predict this column from the `features` of the completed table `x`."""
        return Formula.choose(features, x, self.donors, self.guesses, self.target)

    def propensity(self, formula: Formula, x: np.ndarray) -> np.ndarray:
        """A standardised score of how likely each row was to have this column observed."""
        X = formula.features(x)
        [score] = Fit.of(X, self.observed[None], np.ones(len(self.observed)))(X)
        return score / (score.std() + TINY)

    def probability(self, codes: np.ndarray, means: np.ndarray) -> np.ndarray:
        """Roughly how likely some labels are, in rows whose predicted points are `means`."""
        departures = means - (self.points @ self.shares)[:, None, None]
        return (self.shares[codes] + (self.points[:, codes] * departures).sum(0)).clip(LEAST_PROBABILITY, 1)


class Matcher:
    """One column's donors in the completed table `x`. A row counts by its weight, in the regression and as a donor."""

    def __init__(
        self,
        column: Column,
        formula: Formula,
        propensity: np.ndarray,
        x: np.ndarray,
        weights: np.ndarray,
        generator: np.random.Generator,
    ) -> None:
        self.column, self.formula, self.propensity, self.generator = column, formula, propensity, generator
        X, weights = formula(x, column.donors, column.guesses), weights[column.donors]
        self.fit, self.effects = column.subjects.regress(X, column.target, column.donors, weights, generator)
        self.weights = 1 + (weights - 1) * min(len(column.gaps) / x.shape[1] / MANY_GAPS, 1)
        self.means = self.fit(np.vstack([X, self.effects[:, column.donors]]))
        leverage = self.fit.freedom * weights / weights.sum()  # a fit flatters the rows that it has seen
        self.residuals = (column.target - self.means)[0] * (1 + leverage) ** 0.5
        self.spread = self.means.var(1).sum() ** 0.5 + TINY
        self.unexplained = max(1 - self.spread**2 / (column.target.var(1).sum() + TINY), 0) ** 0.5
        places = self.places(self.means, column.donors)
        self.tree = KDTree(places, leafsize=32, balanced_tree=False, compact_nodes=False)  # the quickest to build

    def predictors(self, x: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return np.vstack([self.formula(x, rows, self.column.guesses), self.effects[:, rows]])

    def places(self, means: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Where rows stand, in the space in which their distances are measured."""
        places = np.vstack([means / self.spread, PROPENSITY * self.unexplained * self.propensity[rows]]).T
        return places + JITTER * self.generator.random(places.shape)

    def draw(self, x: np.ndarray, rows: np.ndarray, levels: np.ndarray) -> np.ndarray:
        """A value for each of `rows`: among its donors' offers, the quantile at its level, which lies from 0 to 1.

        An offer allows for the donor's prediction differing from the row's own. A number is moved by that difference,
        and then to the nearest observed value. A label is weighted by how much likelier it is in this row.
        """
        column, means = self.column, self.fit(self.predictors(x, rows))
        k = min(NEIGHBOURS, 2 * math.isqrt(len(column.donors)), len(column.donors))
        _, near = self.tree.query(self.places(means, rows), range(1, k + 1))
        offers, weights = column.values[near], self.weights[near]  # (rows, k)
        if column.is_label:
            codes = offers.astype(int)
            weights *= column.probability(codes, means[..., None]) / column.probability(codes, self.means[:, near])
        else:
            offers = np.where(column.is_spike[near], offers, means.T + self.residuals[near])
        return nearest(column.distinct, quantile(offers, weights, levels))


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
