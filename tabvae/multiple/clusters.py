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
class Clusters:
    """The rows, grouped by their `subject`, which counts from 0. Subjects were `named` by the user, or else found."""

    subject: np.ndarray
    named: bool = False

    @property
    def multilevel(self) -> bool:
        """Whether the regressions tell what holds within a subject from what holds between subjects.

        They then read each subject's means, and draw an effect for it. The model's guesses would blur the two.
        """
        return self.named and len(self.subject) - (self.subject.max() + 1) >= FEWEST_REPEATS

    def regress(
        self, X: np.ndarray, Y: np.ndarray, rows: np.ndarray, weights: np.ndarray, generator: np.random.Generator
    ) -> tuple[Fit, np.ndarray]:
        """A fit of `Y` on `X` and on the subjects' `effects`; and those, for all rows. The arguments are for `rows`."""
        fit = Fit.of(X, Y, weights)
        effects = self.effects(Y - fit(X), rows, weights, generator)
        return Fit.of(np.hstack([X, effects[rows]]), Y, weights) if effects.size else fit, effects

    def effects(
        self, residuals: np.ndarray, rows: np.ndarray, weights: np.ndarray, generator: np.random.Generator
    ) -> np.ndarray:
        """Every row's random intercept, if `multilevel`: a draw from its posterior, given the `residuals` of `rows`."""
        subject, count = self.subject[rows], self.subject.max() + 1
        visits = np.bincount(subject, minlength=count)[:, None]
        if not self.multilevel or len(rows) - np.count_nonzero(visits) < FEWEST_REPEATS:
            return np.zeros((len(self.subject), 0), np.float32)
        means = np.column_stack([np.bincount(subject, each, count) for each in residuals.T]) / visits.clip(1)
        within = weights @ (residuals - means[subject]) ** 2 / (weights @ (1 - 1 / visits[subject])) + TINY
        between = (weights @ residuals**2 / weights.sum() - within).clip(TINY)
        variance = 1 / (1 / between + visits / within)
        drawn = generator.normal(variance * visits / within * means, variance**0.5)
        return drawn[self.subject].astype(np.float32)

    def donors_have_more_twins(self, observed: np.ndarray) -> bool:
        """Whether a column's observed rows have an observed twin far more often than its gaps do.

        The model's guesses then look better than they are for the gaps, whose draws would vary too little.
        """
        has_twin = np.bincount(self.subject, observed)[self.subject] - observed > 0
        return bool(has_twin[observed].mean() - has_twin[~observed].mean() > MISMATCH)

    def known(self, values: np.ndarray, observed: np.ndarray) -> np.ndarray:
        """Which of a column's cells are observed, or follow from another row of their subject."""
        sources = self.sources(values, observed)
        return observed if sources is None else observed[sources]

    def sources(self, values: np.ndarray, observed: np.ndarray) -> np.ndarray | None:
        """If a column never varies within a named subject: for each row, the row whose value it takes."""
        order = np.lexsort([~observed, self.subject])  # each subject's observed rows come first
        sources = order[np.searchsorted(self.subject[order], self.subject)]
        repeats = observed & (sources != np.arange(len(values)))
        shares = np.unique(values[observed], return_counts=True)[1] / observed.sum()
        by_chance = repeats.sum() * (1 - shares @ shares)
        fixed = self.named and by_chance >= FEWEST_DISAGREEMENTS and (values == values[sources])[repeats].all()
        return sources if fixed else None
