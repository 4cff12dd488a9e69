"""The regression that predicts one column from the others, at each step of a chain."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

SEARCHED_ROWS = 2000
"""Predictors are chosen on at most so many rows."""
MOST_PREDICTORS, ROWS_PER_PREDICTOR = 60, 3
"""A regression takes every other column, as far as these two limits allow."""
MOST_FACTORS, MOST_PRODUCTS = 12, 12
"""The products of so many of the strongest predictors are tried, and at most so many of them are kept."""
CHANCE = 2.0
"""One of k candidates beats chance if its squared t statistic is above `CHANCE` log k."""
GUESS_EVIDENCE = 1.0
"""The t statistic that the model's guesses need. It must be positive: a held-out guess that adds nothing to the
regression gets a negative coefficient, since it errs away from the value that was held out."""
SHRINKAGE = 2.0
"""A coefficient that is t standard errors from zero keeps about (1 + t²) / (1 + t² + SHRINKAGE) of its size."""
RIDGE, TINY = 1e-3, 1e-6
"""These keep collinear and constant predictors from making a fit singular."""


@dataclass(frozen=True)
class Features:
    """Numbers as they are, and labels as 0 or 1: for each, its `column`, and its `label`'s code or -1.

    One that is `averaged` is its mean over the rows that have the same `subject`.
    """

    column: np.ndarray
    label: np.ndarray
    averaged: np.ndarray
    subject: np.ndarray | None  # (rows,)

    @staticmethod
    def of(widths: list[int], subject: np.ndarray | None = None) -> "Features":
        """`widths` counts each column's labels, and is 1 for a number. Of two labels, one says it all."""
        few = {1: [-1], 2: [1]}
        pairs = [(j, k) for j, width in enumerate(widths) for k in few.get(width, range(width))]
        column, label = np.tile(np.array(pairs).T, 1 if subject is None else 2)
        return Features(column, label, np.arange(len(column)) >= len(pairs), subject)

    def __getitem__(self, chosen: np.ndarray) -> "Features":
        return Features(self.column[chosen], self.label[chosen], self.averaged[chosen], self.subject)

    def without(self, columns: Sequence[int]) -> "Features":
        return self[~np.isin(self.column, columns)]

    def __call__(self, table: np.ndarray) -> np.ndarray:
        X, is_label = table[:, self.column], self.label >= 0
        X[:, is_label] = X[:, is_label] == self.label[is_label]
        if self.subject is not None:
            for k in np.flatnonzero(self.averaged):
                X[:, k] = (np.bincount(self.subject, X[:, k]) / np.bincount(self.subject))[self.subject]
        return X


@dataclass(frozen=True)
class Predictors:
    """Some features, the products of some pairs of those, and the model's guesses if they help.

    A product is held within the `bounds` that it has on the observed rows, since a parabola extrapolates badly.
    """

    features: Features
    centres: np.ndarray
    pairs: np.ndarray  # (products, 2)
    bounds: tuple[np.ndarray, np.ndarray]
    guesses: np.ndarray  # (rows, guesses)

    @staticmethod
    def choose(
        features: Features, table: np.ndarray, rows: np.ndarray, Y: np.ndarray, guesses: np.ndarray
    ) -> "Predictors":
        """The predictors that these `rows` of a completed `table` can support, for their `Y`."""
        stride = math.ceil(len(rows) / SEARCHED_ROWS)
        rows, Y = rows[::stride], Y[::stride]
        X, affordable = features(table)[rows].astype(float), len(rows) // ROWS_PER_PREDICTOR
        centres, X = X.mean(0), centred(X)
        crowded = min(X.shape[1], MOST_PREDICTORS) > affordable  # so the strongest could be so by luck
        kept = strongest(X, centred(Y), min(MOST_PREDICTORS, affordable), beyond_chance=crowded)
        X = X[:, kept]

        pairs = np.column_stack(np.triu_indices(min(len(kept), MOST_FACTORS)))
        products, most = X[:, pairs].prod(2), min(MOST_PRODUCTS, affordable - len(kept))
        useful = strongest(unexplained(products, X), unexplained(Y, X), most, beyond_chance=True)
        products = products[:, useful]

        X = np.hstack([X, centred(products)])
        agreement = (unexplained(guesses[rows], X) * unexplained(Y, X)[:, : guesses.shape[1]]).sum(1)
        if agreement.sum() <= GUESS_EVIDENCE * np.linalg.norm(agreement):
            guesses = guesses[:, :0]
        return Predictors(features[kept], centres[kept], pairs[useful], (products.min(0), products.max(0)), guesses)

    def __call__(self, table: np.ndarray) -> np.ndarray:
        X = self.features(table) - self.centres.astype(table.dtype)
        return np.hstack([X, X[:, self.pairs].prod(2).clip(*self.bounds), self.guesses], dtype=np.float32)


def centred(X: np.ndarray) -> np.ndarray:
    return X - X.mean(0)


def inverse(gram: np.ndarray) -> np.ndarray:
    return np.linalg.inv(gram + np.diag(RIDGE * gram.diagonal() + TINY))


def unexplained(Y: np.ndarray, X: np.ndarray) -> np.ndarray:
    """What a linear fit on the centred `X` leaves of `Y`."""
    return centred(Y) - X @ (inverse(X.T @ X) @ (X.T @ Y))


def strongest(X: np.ndarray, Y: np.ndarray, most: int, beyond_chance: bool) -> np.ndarray:
    """Which columns of `X` say most about `Y`, each taken alone, the strongest first. Both must be centred."""
    noise = (Y**2).sum(1)
    noise = (noise + noise.mean()) / 2  # partly each row's own, so that one outlier does not pass for evidence
    squared_t = ((X.T @ Y) ** 2).sum(1) / (noise @ X**2 + TINY)
    best = np.argsort(-squared_t, kind="stable")[:most]
    return best[squared_t[best] > CHANCE * np.log(X.shape[1] + 1)] if beyond_chance else best


@dataclass(frozen=True)
class Fit:
    """A weighted regression, whose weak coefficients are shrunk and whose strong ones are not."""

    intercept: np.ndarray
    coefficients: np.ndarray  # (predictors, targets)
    freedom: float  # how many coefficients it has in effect

    @staticmethod
    def of(X: np.ndarray, Y: np.ndarray, weights: np.ndarray) -> "Fit":
        both, p = np.hstack([X, Y], dtype=float), X.shape[1]
        centres = weights @ both / weights.sum()
        both -= centres
        both *= weights[:, None] ** 0.5
        moments = both.T @ both
        gram, cross = moments[:p, :p], moments[:p, p:]

        covariance = inverse(gram)  # of the plain fit's coefficients, in units of the noise
        plain = covariance @ cross
        noise = (moments[p:, p:].trace() - (plain * cross).sum()) / max(np.count_nonzero(weights) - p, 1) + TINY
        penalty = SHRINKAGE / ((plain**2).sum(1) / noise + covariance.diagonal())
        shrunk = np.linalg.inv(gram + np.diag(penalty + TINY))
        coefficients = shrunk @ cross
        return Fit(centres[p:] - centres[:p] @ coefficients, coefficients, 1 + (shrunk * gram).sum())

    def __call__(self, X: np.ndarray) -> np.ndarray:
        """In double precision: single rounds differently on each CPU, by enough to turn a draw and all that follow."""
        return X @ self.coefficients + self.intercept
