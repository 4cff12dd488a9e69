"""Draws that are compatible with the analysis: Bartlett et al. (2015), https://doi.org/10.1177/0962280214521348.

A covariate is drawn from p(outcome | all covariates) p(this covariate | the others). Both are fitted on the completed
table, since the observed rows are no fair sample where the gaps follow the outcome. New bootstrap weights in each sweep
make each fit a draw from its posterior.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, softmax

from . import candidates
from .analysis import Fitted, finite, log_baseline
from .chains import Chains, stratified
from .donors import Column, nearest, place_of_quantile, quantile
from .reader import Reader
from .regression import MOST_PREDICTORS, Fit, Formula, centred, inverse, strongest, unexplained

ROWS_PER_HELPER = 20
RISKS = np.linspace(0.01, 0.99, 50)
"""The quantiles of the linear predictor that stand for all rows."""
NARROW_WINDOW = 32
IMPOSSIBLE = -1e30


@dataclass
class Table:
    """One completed table `x`, with this sweep's `weights` for its rows, and the analysis's `fit` to it.

    `slopes`, (terms, helpers), and `echoes`, (rows, helpers), are a regression of the helpers on the analysis's terms,
    and its residuals, both scaled so that those are independent with a variance of 1. With named subjects, `level` has
    one row: the part of the linear predictor that all of a subject's rows share.
    """

    x: np.ndarray
    weights: np.ndarray
    fit: Fitted
    slopes: np.ndarray
    echoes: np.ndarray
    level: np.ndarray


class Compatible:
    """The step of the `chains` that redraws the analysis's `columns`, but for any that is fixed within a subject."""

    def __init__(self, reader: Reader, chains: Chains) -> None:
        self.reader, self.chains, self.generator = reader, chains, chains.generator
        self.family, self.every_row = reader.analysis.family, np.arange(chains.tables.shape[2])
        self.columns = [c for c in chains.columns if c.position in reader.grids and c.leaders is None]
        self.features = chains.features[~np.isin(chains.features.column, reader.outcomes)]
        self.is_outside = ~np.isin(self.features.column, list(reader.grids)) & ~self.features.averaged
        self.last_etas = list(np.zeros(chains.weights.shape))
        for column in self.columns:
            chains.tables[:, column.position] = nearest(column.distinct, chains.tables[:, column.position])

    def sweep(self, example: np.ndarray) -> None:
        """Fit the analysis on each table, and then draw its covariates and its outcome. `example` picks predictors."""
        self.is_helper, designs = self.helpers(example), self.reader.designs(self.chains.tables, self.every_row, {})
        each = zip(self.chains.tables, self.chains.new_weights(), designs, self.last_etas, strict=True)
        tables = [self.fitted(*arguments) for arguments in each]
        for column in sorted(self.columns, key=lambda column: column.position in self.reader.outcomes):
            levels = stratified(len(tables), len(column.gaps), self.generator)
            if column.position not in self.reader.outcomes:
                self.draw_covariate(column, example, tables, levels)
                continue
            draw_outcome = self.draw_number if self.family == "gaussian" else self.draw_event
            for table, level in zip(tables, levels, strict=True):
                draw_outcome(column, table, level)
        self.last_etas = [table.fit.eta for table in tables]

    def response(self, x: np.ndarray, eta: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The response and the offset of a generalised linear model."""
        *times, y = (self.reader.decode(j, x[j]) for j in self.reader.outcomes)
        return y, log_baseline(times[0], y, eta, weights) if times else np.zeros(len(y))

    def helpers(self, x: np.ndarray) -> np.ndarray:
        """Which features outside the formula say more about the outcome than its terms do.

        They are modelled as further outcomes. As predictors of a covariate, they would make the outcome count twice.
        """
        others = np.flatnonzero(self.is_outside | self.features.averaged)
        [design] = self.reader.designs(x[None], self.every_row, {})
        X = centred(finite(design).T)
        y, offset = self.response(x, np.zeros(len(design)), np.ones(len(design)))
        rest = unexplained(y[None] - np.exp(offset), X)  # for a Cox model, of the martingale residuals
        most = min(MOST_PREDICTORS, len(y) // ROWS_PER_HELPER)
        chosen = strongest(unexplained(self.features[others](x), X), rest, most, beyond_chance=True)
        return np.isin(np.arange(len(self.is_outside)), others[chosen])

    def fitted(self, x: np.ndarray, weights: np.ndarray, design: np.ndarray, last_eta: np.ndarray) -> Table:
        """Fit the outcome on the terms, the helpers and any subjects' effects; and the helpers on the rest."""
        (y, offset), features = self.response(x, last_eta, weights), self.features(x)
        constant = [] if "Intercept" in self.reader.analysis.terms else [np.ones(len(y))]
        is_echo = self.is_helper & self.is_outside
        X = np.column_stack([design, features[is_echo].T, *constant])
        fit, level = self.fit_outcome(X, features[self.is_helper & ~is_echo], y, offset, weights)
        if not is_echo.any():
            return Table(x, weights, fit, design[:0].T, design[:, :0], level)
        X = np.vstack([finite(design).T, features[self.is_outside & ~is_echo]])
        regression = Fit.of(X, features[is_echo], weights)
        residuals = features[is_echo] - regression(X)
        whitening = np.linalg.cholesky(inverse(np.atleast_2d(np.cov(residuals, aweights=weights))))
        slopes = regression.coefficients.T[: design.shape[1]]
        return Table(x, weights, fit, slopes @ whitening, residuals.T @ whitening, level)

    def fit_outcome(
        self, X: np.ndarray, means: np.ndarray, y: np.ndarray, offset: np.ndarray, weights: np.ndarray
    ) -> tuple[Fitted, np.ndarray]:
        """The fit, and the subjects' level, which comes of their `means` and of an effect that is drawn for each."""
        fit = Fitted.of(self.family, np.hstack([X, means.T]), y, offset, weights)
        effects = self.chains.subjects.effects(fit.residuals[None], self.every_row, weights, self.generator)
        if not len(effects):
            return fit, effects
        shared = np.vstack([means, effects])
        fit = Fitted.of(self.family, np.hstack([X, shared.T]), y, offset, weights)
        return fit, fit.coefficients[None, X.shape[1] :] @ shared

    def draw_covariate(self, column: Column, example: np.ndarray, tables: list[Table], levels: np.ndarray) -> None:
        """Choose among candidates by the outcome's likelihood. With the present value among them, a few are enough."""
        j, gaps, each_gap = column.position, column.gaps, np.arange(len(column.gaps))
        features = self.features[(self.features.column != j) & ~(self.is_helper & self.is_outside)]
        formula = Formula.choose(features, example, self.every_row, column.guesses[:0], column.target_of(example[j]))
        offers, priors = np.stack([self.offers(column, formula, table) for table in tables], 1)
        rows, offered = gaps.repeat(offers.shape[2]), {j: offers.reshape(len(tables), -1)}
        designs = self.reader.designs(self.chains.tables, rows, offered)
        for table, design, offer, prior, level in zip(tables, designs, offers, priors, levels, strict=True):
            possible = np.isfinite(design).all(1).reshape(offer.shape)
            terms = finite(design).reshape(*offer.shape, -1)
            change = terms - terms[each_gap, (offer == table.x[j, gaps, None]).argmax(1), None]
            eta = table.fit.eta[gaps, None] + change @ table.fit.coefficients[: design.shape[1]]
            echoes = table.echoes[gaps, None] - change @ table.slopes
            log_chances = prior + table.fit.log_likelihood(gaps[:, None], eta) - (echoes**2).sum(-1) / 2
            chances = softmax(np.where(possible, log_chances, IMPOSSIBLE), 1)
            chosen = each_gap, place_of_quantile(offer, chances, level)
            table.x[j, gaps], table.fit.eta[gaps], table.echoes[gaps] = offer[chosen], eta[chosen], echoes[chosen]

    def offers(self, column: Column, formula: Formula, table: Table) -> tuple[np.ndarray, np.ndarray]:
        """The candidates for each gap, and their log chances before the outcome is seen."""
        values, weights = table.x[column.position], table.weights
        X, Y = np.vstack([formula(table.x, self.every_row, column.guesses[:0]), table.level]), column.target_of(values)
        fit, effects = self.chains.subjects.regress(X, Y, self.every_row, weights, self.generator)
        means = fit(np.vstack([X, effects]))
        if column.is_label:
            chances = candidates.log_chances(column, values, means, weights)
            return np.broadcast_to(column.distinct, chances.shape), chances
        near = candidates.neighbours(means[0], column.gaps, weights, self.generator)
        drawn = candidates.numbers(column, values, means[0], near, self.generator)
        return nearest(self.reader.grids[column.position], drawn), np.zeros(near.shape)

    def draw_number(self, column: Column, table: Table, level: np.ndarray) -> None:
        """A linear model's outcome is its prediction plus a residual."""
        others = candidates.neighbours(table.fit.eta, column.gaps, table.weights, self.generator)[:, 1:]
        residuals = table.fit.residuals[others]
        drawn = table.fit.eta[column.gaps] + quantile(residuals, np.ones(residuals.shape), level)
        responses, first = np.unique(self.reader.meanings[column.position], return_index=True)
        places = first[responses.searchsorted(nearest(responses, drawn))]
        table.x[column.position, column.gaps] = self.reader.grids[column.position][places]

    def draw_event(self, column: Column, table: Table, level: np.ndarray) -> None:
        """Take another row's outcome, by how much likelier it is for this row than for the average one.

        Of a time and an event, the one that is not being drawn must be about the same in both rows.
        """
        j, gaps, fit = column.position, column.gaps, table.fit
        other = table.x[[k for k in self.reader.outcomes if k != j]].sum(0)
        near = candidates.neighbours(other, gaps, table.weights, self.generator, NARROW_WINDOW)
        usual = logsumexp(fit.log_likelihood(self.every_row[:, None], np.quantile(fit.eta, RISKS)), 1)
        chances = softmax(fit.log_likelihood(near, fit.eta[gaps, None]) - usual[near], 1)
        donors = near[np.arange(len(gaps)), place_of_quantile(table.x[j, near], chances, level)]
        for values in table.x[j], fit.response, fit.offset:
            values[gaps] = values[donors]
