"""What changes when one person or thing has several rows."""

from dataclasses import dataclass

import numpy as np

from .regression import TINY, Fit

MISMATCH = 0.25
FEWEST_DISAGREEMENTS = 10
"""A column is fixed if no subject's values disagree, where chance would make so many of them do so."""
FEWEST_REPEATS = 10
"""It takes so many rows beyond one for each subject to tell the variance within subjects from that between them."""


@dataclass(frozen=True)
class Subjects:
    """Each row's subject, counted from 0. They were `named` by the user, or else found by the model."""

    of_row: np.ndarray
    named: bool = False

    @property
    def have_levels(self) -> bool:
        """Whether the regressions tell what holds within a subject from what holds between subjects.

        They then read each subject's means, and draw an effect for it. The model's guesses would blur the two.
        """
        return self.named and len(self.of_row) - (self.of_row.max() + 1) >= FEWEST_REPEATS

    def regress(
        self, X: np.ndarray, Y: np.ndarray, rows: np.ndarray, weights: np.ndarray, generator: np.random.Generator
    ) -> tuple[Fit, np.ndarray]:
        """A fit of `Y` on `X` and on the subjects' `effects`; and those, for all rows. The arguments are for `rows`."""
        fit = Fit.of(X, Y, weights)
        effects = self.effects(Y - fit(X), rows, weights, generator)
        return Fit.of(np.vstack([X, effects[:, rows]]), Y, weights) if len(effects) else fit, effects

    def effects(
        self, residuals: np.ndarray, rows: np.ndarray, weights: np.ndarray, generator: np.random.Generator
    ) -> np.ndarray:
        """Every row's random intercept, if there are levels: a draw from its posterior, given `residuals`."""
        subject, count = self.of_row[rows], self.of_row.max() + 1
        visits = np.bincount(subject, minlength=count)
        if not self.have_levels or len(rows) - np.count_nonzero(visits) < FEWEST_REPEATS:
            return np.zeros((0, len(self.of_row)), np.float32)
        means = np.stack([np.bincount(subject, each, count) for each in residuals]) / visits.clip(1)
        within = (residuals - means[:, subject]) ** 2 @ weights / ((1 - 1 / visits[subject]) @ weights) + TINY
        between = (residuals**2 @ weights / weights.sum() - within).clip(TINY)
        variance = 1 / (1 / between[:, None] + visits / within[:, None])
        drawn = generator.normal(variance * visits / within[:, None] * means, variance**0.5)
        return drawn[:, self.of_row].astype(np.float32)

    def flatter_guesses(self, observed: np.ndarray) -> bool:
        """Whether a column's observed rows have an observed twin far more often than its gaps do.

        The model's guesses then look better than they are for the gaps, whose draws would vary too little.
        """
        has_twin = np.bincount(self.of_row, observed)[self.of_row] - observed > 0
        return bool(has_twin[observed].mean() - has_twin[~observed].mean() > MISMATCH)

    def leaders(self, values: np.ndarray, observed: np.ndarray) -> np.ndarray | None:
        """If a column never varies within a named subject, the one row that speaks for each row's whole subject."""
        order = np.lexsort([~observed, self.of_row])  # each subject's observed rows come first
        leaders = order[np.searchsorted(self.of_row[order], self.of_row)]
        followers = observed & (leaders != np.arange(len(values)))
        shares = np.unique(values[observed], return_counts=True)[1] / observed.sum()
        by_chance = followers.sum() * (1 - shares @ shares)
        fixed = self.named and by_chance >= FEWEST_DISAGREEMENTS and (values == values[leaders])[followers].all()
        return leaders if fixed else None
