"""Draws that are compatible with the analysis: SMC-FCS, of Bartlett, Seaman, White and Carpenter (2015).

https://doi.org/10.1177/0962280214521348. A covariate is drawn from a density proportional to

    f(Y | X, ψ) f(X_j | X_-j, φ_j),

the substantive model times a covariate model. Both are fitted on the completed table, since the observed rows are no
fair sample where the gaps follow the outcome. New bootstrap weights in each sweep make ψ and φ_j posterior draws.

We add auxiliary variables A, which are outside the formula and say more about Y than its terms do. As predictors of X_j
they would make Y count twice, so they get a factor of their own: f(Y | X, A, ψ) f(A | X) f(X_j | X_-j, φ_j).
"""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logsumexp, softmax

from . import candidates
from .chains import Chains
from .donors import Column, nearest, place_of_quantile, quantile
from .reader import Reader
from .regression import MOST_PREDICTORS, Fit, Predictors, centred, inverse, strongest, unexplained
from .substantive import Substantive, finite, log_baseline

ROWS_PER_AUXILIARY = 20
RISKS = np.linspace(0.01, 0.99, 50)
"""The quantiles of the linear predictor that stand for all rows."""
NARROW_WINDOW = 32
IMPOSSIBLE = -1e30


@dataclass(frozen=True)
class Psi:
    """One table's draw of the parameters, and what they say of its rows as they stand.

    f(A | X) is a linear regression, scaled so that its residuals are independent with a variance of 1.
    """

    weights: np.ndarray  # (rows,)
    substantive: Substantive
    auxiliary_slopes: np.ndarray  # (terms, auxiliaries)
    auxiliary_residuals: np.ndarray  # (rows, auxiliaries)
    subject_effects: np.ndarray  # (rows, 0 or 1): the part of the linear predictor that a subject's rows share


def compatible_steps(reader: Reader, chains: Chains, columns: list[Column]) -> list["Compatible"]:
    """The steps that redraw the analysis's columns, but for any that is fixed within a subject.

    A column outside the formula would hold in place those that share a block with it. So such a block has a step of its
    own, whose models leave that column out, and which then draws it from donors.
    """
    inside = {column.position for column in columns if column.position in reader.grids and column.sources is None}
    steps = defaultdict(list)
    for column in columns:
        if inside.intersection(column.block):
            steps[tuple(j for j in column.block if j not in inside)].append(column)
    return [Compatible(reader, chains, members, left_out) for left_out, members in steps.items()]


class Compatible:
    """Redraws some `columns` of the `chains`: the covariates, then the outcome, and then those that are `left_out`."""

    def __init__(self, reader: Reader, chains: Chains, columns: list[Column], left_out: tuple[int, ...]) -> None:
        self.reader, self.chains, self.generator, self.left_out = reader, chains, chains.generator, left_out
        self.family, self.every_row = reader.analysis.family, np.arange(chains.tables.shape[1])
        self.columns = sorted(columns, key=lambda c: 2 if c.position in left_out else c.position in reader.outcomes)
        self.features = chains.features.without([*reader.outcomes, *left_out])
        self.is_outside = ~np.isin(self.features.column, list(reader.grids)) & ~self.features.averaged
        self.last_etas = list(np.zeros(chains.weights.shape))

    def sweep(self, example: np.ndarray) -> None:
        """Draw ψ for each table, and then the columns. Predictors are chosen on the `example`."""
        tables, self.is_auxiliary = self.chains.tables, self.auxiliaries(example)
        designs = self.reader.designs(tables, self.every_row, {})
        psis = list(map(self.draw_psi, tables, self.chains.new_weights(), designs, self.last_etas))
        for column in self.columns:
            if column.position in self.left_out:
                self.chains.draw_from_donors(column, example)
                continue
            levels = self.chains.levels(len(column.gaps))
            if column.position in self.reader.outcomes:
                draw = self.draw_number if self.family == "gaussian" else self.draw_event
                drawn = [draw(column, *arguments) for arguments in zip(tables, psis, levels, strict=True)]
            else:
                drawn = self.draw_covariate(column, example, psis, levels)
            tables[:, column.gaps, column.position] = [values for values, _ in drawn]
            psis = [psi for _, psi in drawn]
        self.last_etas = [psi.substantive.eta for psi in psis]

    def response(self, table: np.ndarray, eta: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The response and the offset of a generalised linear model."""
        *times, y = (self.reader.decode(j, table[:, j]) for j in self.reader.outcomes)
        return y, log_baseline(times[0], y, eta, weights) if times else np.zeros(len(y))

    def auxiliaries(self, table: np.ndarray) -> np.ndarray:
        """Which features are auxiliary variables, or subjects' means, that say more about Y than the terms do."""
        others = np.flatnonzero(self.is_outside | self.features.averaged)
        [design] = self.reader.designs(table[None], self.every_row, {})
        X = centred(finite(design))
        y, offset = self.response(table, np.zeros(len(table)), np.ones(len(table)))
        residuals = unexplained((y - np.exp(offset))[:, None], X)  # for a Cox model, of the martingale residuals
        most = min(MOST_PREDICTORS, len(y) // ROWS_PER_AUXILIARY)
        chosen = strongest(unexplained(self.features[others](table), X), residuals, most, beyond_chance=True)
        return np.isin(np.arange(len(self.is_outside)), others[chosen])

    def draw_psi(self, table: np.ndarray, weights: np.ndarray, design: np.ndarray, last_eta: np.ndarray) -> Psi:
        """Fit f(Y | X, A, ψ) and f(A | X) under the bootstrap `weights`."""
        (y, offset), features = self.response(table, last_eta, weights), self.features(table)
        A, means = features[:, self.is_auxiliary & self.is_outside], features[:, self.is_auxiliary & ~self.is_outside]
        constant = [] if "Intercept" in self.reader.analysis.terms else [np.ones(len(y))]
        X = np.column_stack([design, A, *constant])
        substantive = Substantive.of(self.family, np.hstack([X, means]), y, offset, weights)
        effects = self.chains.clusters.effects(substantive.residuals[:, None], self.every_row, weights, self.generator)
        if effects.size:
            shared = np.hstack([means, effects])
            substantive = Substantive.of(self.family, np.hstack([X, shared]), y, offset, weights)
            effects = shared @ substantive.coefficients[X.shape[1] :, None]

        X = np.hstack([finite(design), features[:, self.is_outside & ~self.is_auxiliary]])
        regression = Fit.of(X, A, weights)
        slopes, residuals = regression.coefficients[: design.shape[1]], A - regression(X)
        whitening = (
            np.linalg.cholesky(inverse(np.atleast_2d(np.cov(residuals.T, aweights=weights)))) if A.size else A[:0]
        )
        return Psi(weights, substantive, slopes @ whitening, residuals @ whitening, effects)

    def draw_covariate(
        self, column: Column, example: np.ndarray, psis: list[Psi], levels: np.ndarray
    ) -> list[tuple[np.ndarray, Psi]]:
        """Propose values from f(X_j | X_-j, φ_j), and choose among them by the likelihood of Y and A.

        Bartlett et al. reject proposals one by one. With the present value among the candidates, a few are enough.
        """
        j, gaps, each_gap, tables = column.position, column.gaps, np.arange(len(column.gaps)), self.chains.tables
        features = self.features[(self.features.column != j) & ~(self.is_auxiliary & self.is_outside)]
        target = column.target_of(self.reader.scaled(j, example[:, j]))
        predictors = Predictors.choose(features, example, self.every_row, target, column.guesses[:, :0])
        offers, priors = np.stack(
            [self.propose(column, predictors, *pair) for pair in zip(tables, psis, strict=True)], 1
        )
        designs = self.reader.designs(tables, gaps.repeat(offers.shape[2]), {j: offers.reshape(len(tables), -1)})
        drawn = []
        for table, psi, design, offer, prior, level in zip(tables, psis, designs, offers, priors, levels, strict=True):
            possible = np.isfinite(design).all(1).reshape(offer.shape)
            terms = finite(design).reshape(*offer.shape, -1)  # (gaps, candidates, terms)
            present = (offer == table[gaps, j, None]).argmax(1)
            change = terms - terms[each_gap, present, None]
            eta = psi.substantive.eta[gaps, None] + change @ psi.substantive.coefficients[: design.shape[1]]
            residuals = psi.auxiliary_residuals[gaps, None] - change @ psi.auxiliary_slopes
            log_chances = prior + psi.substantive.log_likelihood(gaps[:, None], eta) - (residuals**2).sum(2) / 2
            chances = softmax(np.where(possible, log_chances, IMPOSSIBLE), 1)
            chosen = each_gap, place_of_quantile(offer, chances, level)
            substantive = replace(psi.substantive, eta=with_rows(psi.substantive.eta, gaps, eta[chosen]))
            residuals = with_rows(psi.auxiliary_residuals, gaps, residuals[chosen])
            drawn.append((offer[chosen], replace(psi, substantive=substantive, auxiliary_residuals=residuals)))
        return drawn

    def propose(
        self, column: Column, predictors: Predictors, table: np.ndarray, psi: Psi
    ) -> tuple[np.ndarray, np.ndarray]:
        """Draw φ_j; and then the candidates for each gap, with their log chances before Y is seen."""
        j, X = column.position, np.hstack([predictors(table), psi.subject_effects])
        values, scaled = table[:, j], self.reader.scaled(j, table[:, j])
        target = column.target_of(scaled)
        phi, effects = self.chains.clusters.regress(X, target, self.every_row, psi.weights, self.generator)
        means = phi(np.hstack([X, effects]))
        if column.is_label:
            chances = candidates.log_chances(column, values, means, psi.weights)
            return np.broadcast_to(column.distinct, chances.shape), chances
        near = candidates.neighbours(means[:, 0], column.gaps, psi.weights, self.generator)
        moved = means[column.gaps] + candidates.blurred((scaled - means[:, 0])[near], self.generator)
        moved = self.reader.unscaled(j, moved)
        is_spike = np.isin(values, column.values[column.is_spike])[near]
        is_kept = is_spike | np.isnan(moved) | (near == column.gaps[:, None])  # the neighbour offers its own value
        return np.where(is_kept, values[near], moved), np.zeros(near.shape)

    def draw_number(self, column: Column, table: np.ndarray, psi: Psi, levels: np.ndarray) -> tuple[np.ndarray, Psi]:
        """A linear model's outcome is its prediction plus a residual."""
        model = psi.substantive
        others = candidates.neighbours(model.eta, column.gaps, psi.weights, self.generator)[:, 1:]
        drawn = model.eta[column.gaps] + quantile(model.residuals[others], np.ones(others.shape), levels)
        responses, first = np.unique(self.reader.meanings[column.position], return_index=True)
        places = first[responses.searchsorted(nearest(responses, drawn))]
        return self.reader.grids[column.position][places], psi

    def draw_event(self, column: Column, table: np.ndarray, psi: Psi, levels: np.ndarray) -> tuple[np.ndarray, Psi]:
        """Take another row's outcome, by how much likelier it is for this row than for the average one.

        Of a time and an event, the one that is not being drawn must be about the same in both rows.
        """
        j, gaps, model = column.position, column.gaps, psi.substantive
        other = table[:, [k for k in self.reader.outcomes if k != j]].sum(1)
        near = candidates.neighbours(other, gaps, psi.weights, self.generator, NARROW_WINDOW)
        usual = logsumexp(model.log_likelihood(self.every_row[:, None], np.quantile(model.eta, RISKS)), 1)
        chances = softmax(model.log_likelihood(near, model.eta[gaps, None]) - usual[near], 1)
        donors = near[np.arange(len(gaps)), place_of_quantile(table[near, j], chances, levels)]
        source = with_rows(self.every_row, gaps, donors)
        model = replace(model, response=model.response[source], offset=model.offset[source])
        return table[donors, j], replace(psi, substantive=model)


def with_rows(array: np.ndarray, rows: np.ndarray, values: np.ndarray) -> np.ndarray:
    """A copy of `array` that has `values` in these `rows`."""
    array = array.copy()
    array[rows] = values
    return array
