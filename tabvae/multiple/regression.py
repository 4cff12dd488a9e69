"""The regression that predicts one column from the others, at each step of a chain.

Arrays here have a row for each variable, and a column for each row of the table.
"""

import math
from dataclasses import dataclass

import numpy as np

SEARCHED_ROWS = 2000
"""A formula is chosen on at most so many rows."""
MOST_PREDICTORS = 60
ROWS_PER_PREDICTOR = 3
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
    """Numbers as they are, and labels as 0 or 1: for each, its column, and its label's code or -1.

    One that is `averaged` is its mean over the rows of each subject, whom `of_row` numbers.
    """

    column: np.ndarray
    label: np.ndarray
    averaged: np.ndarray
    of_row: np.ndarray | None

    @staticmethod
    def of(widths: list[int], of_row: np.ndarray | None = None) -> "Features":
        """`widths` counts each column's labels, and is 1 for a number. Of two labels, one says it all."""
        few = {1: [-1], 2: [1]}
        pairs = [(j, k) for j, width in enumerate(widths) for k in few.get(width, range(width))]
        column, label = np.tile(np.array(pairs).T, 1 if of_row is None else 2)
        return Features(column, label, np.arange(len(column)) >= len(pairs), of_row)

    def __getitem__(self, chosen: np.ndarray) -> "Features":
        return Features(self.column[chosen], self.label[chosen], self.averaged[chosen], self.of_row)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        X, is_label = x[self.column], self.label >= 0
        X[is_label] = X[is_label] == self.label[is_label, None]
        if self.of_row is not None:
            for k in np.flatnonzero(self.averaged):
                X[k] = (np.bincount(self.of_row, X[k]) / np.bincount(self.of_row))[self.of_row]
        return X


@dataclass(frozen=True)
class Formula:
    """A regression's predictors: some features, the products of some pairs of those, and perhaps the model's guesses.

    A product is held within the `bounds` that it has on the observed rows, since a parabola extrapolates badly.
    """

    features: Features
    centres: np.ndarray
    pairs: np.ndarray  # (2, products)
    bounds: tuple[np.ndarray, np.ndarray]
    uses_guesses: bool

    @staticmethod
    def choose(features: Features, x: np.ndarray, rows: np.ndarray, guesses: np.ndarray, Y: np.ndarray) -> "Formula":
        """The predictors that these `rows` of `x` can support, for their `Y`. `guesses` has all rows, or is empty."""
        some = slice(None, None, math.ceil(len(rows) / SEARCHED_ROWS))
        X, guesses, Y = features(x)[:, rows[some]].astype(float), guesses[:, rows[some]], Y[:, some]
        affordable = X.shape[1] // ROWS_PER_PREDICTOR
        centres, X = X.mean(1, keepdims=True), centred(X)
        crowded = min(len(X), MOST_PREDICTORS) > affordable  # so the strongest could be so by luck
        kept = strongest(X, centred(Y), min(MOST_PREDICTORS, affordable), beyond_chance=crowded)
        X = X[kept]

        pairs = np.array(np.triu_indices(min(len(X), MOST_FACTORS)))
        products, most = X[pairs].prod(0), min(MOST_PRODUCTS, affordable - len(X))
        useful = strongest(unexplained(products, X), unexplained(Y, X), most, beyond_chance=True)
        products = products[useful]

        X = np.vstack([X, centred(products)])
        agreement = (unexplained(guesses, X) * unexplained(Y, X)[: len(guesses)]).sum(0)
        uses_guesses = agreement.sum() > GUESS_EVIDENCE * np.linalg.norm(agreement)
        bounds = products.min(1, keepdims=True), products.max(1, keepdims=True)
        return Formula(features[kept], centres[kept], pairs[:, useful], bounds, bool(uses_guesses))

    def __call__(self, x: np.ndarray, rows: np.ndarray, guesses: np.ndarray) -> np.ndarray:
        X, guesses = self.features(x).take(rows, 1), guesses.take(rows, 1)
        X -= self.centres.astype(X.dtype)
        products = X[self.pairs].prod(0).clip(*self.bounds)
        return np.vstack([X, products, guesses] if self.uses_guesses else [X, products], dtype=np.float32)


def centred(X: np.ndarray) -> np.ndarray:
    return X - X.mean(1, keepdims=True)


def inverse(gram: np.ndarray) -> np.ndarray:
    return np.linalg.inv(gram + np.diag(RIDGE * gram.diagonal() + TINY))


def unexplained(Y: np.ndarray, X: np.ndarray) -> np.ndarray:
    """What a linear fit on the centred `X` leaves of `Y`."""
    return centred(Y) - Y @ X.T @ inverse(X @ X.T) @ X


def strongest(X: np.ndarray, Y: np.ndarray, most: int, beyond_chance: bool) -> np.ndarray:
    """Which of `X` say most about `Y`, each taken alone, the strongest first. Both must be centred."""
    noise = (Y**2).sum(0)
    noise = (noise + noise.mean()) / 2  # partly each row's own, so that one outlier does not pass for evidence
    squared_t = ((X @ Y.T) ** 2).sum(1) / (X**2 @ noise + TINY)
    best = np.argsort(-squared_t, kind="stable")[:most]
    return best[squared_t[best] > CHANCE * np.log(len(X) + 1)] if beyond_chance else best


@dataclass(frozen=True)
class Fit:
    """A weighted regression, whose weak coefficients are shrunk and whose strong ones are not."""

    intercept: np.ndarray
    coefficients: np.ndarray
    freedom: float  # how many coefficients it has in effect

    @staticmethod
    def of(X: np.ndarray, Y: np.ndarray, weights: np.ndarray) -> "Fit":
        both, p = np.vstack([X, Y], dtype=float), len(X)
        centres = both @ weights / weights.sum()
        both -= centres[:, None]
        both *= weights**0.5
        moments = both @ both.T
        gram, cross = moments[:p, :p], moments[:p, p:]

        covariance = inverse(gram)  # of the plain fit's coefficients, in units of the noise
        plain = covariance @ cross
        noise = (moments[p:, p:].trace() - (plain * cross).sum()) / max(np.count_nonzero(weights) - p, 1) + TINY
        penalty = SHRINKAGE / ((plain**2).sum(1) / noise + covariance.diagonal())
        shrunk = np.linalg.inv(gram + np.diag(penalty + TINY))
        coefficients = (shrunk @ cross).T
        return Fit(centres[p:] - coefficients @ centres[:p], coefficients, 1 + (shrunk * gram).sum())

    def __call__(self, X: np.ndarray) -> np.ndarray:
        """In double precision: single rounds differently on each CPU, by enough to turn a draw and all that follow."""
        return self.coefficients @ X + self.intercept[:, None]
