import numpy as np
import pandas as pd
import pytest

from tabvae.conformal import GaussianLinear
from tabvae_study.experiments import theorems

MODEL = GaussianLinear.of_poster(3)


@pytest.mark.parametrize("alpha", [0.1, 0.4])
def test_the_exact_risks_and_coverage_are_those_of_sampled_outcomes(alpha):
    X, y = MODEL.sample(100_000, 0.3, random_state=0)
    guess = np.nansum(X, axis=1, keepdims=True) + [-3, 1]
    levels = np.array([alpha / 2, 1 - alpha / 2])

    def sampled_risk(quantiles):
        error = y[:, None] - quantiles
        return np.maximum(levels * error, (levels - 1) * error).mean()

    covered = (guess[:, 0] <= y) & (y <= guess[:, 1])
    expected = [sampled_risk(guess), sampled_risk(MODEL.oracle_interval(X, alpha)), covered.mean()]
    assert theorems.risks(MODEL, X, guess, alpha).mean().tolist() == pytest.approx(expected, rel=0.015)


def test_the_excess_risk_weighs_a_pattern_by_its_chance():
    rows = pd.DataFrame({"pattern": ["00", "01", "10", "11"], "risk": [1, 2, 2, 14], "bayes": [1, 2, 2, 4]})
    [excess] = theorems.excess_risk(rows.assign(learner="a", method="b", train=1, repeat=0, rate=0.2))
    assert excess == pytest.approx(0.04 * 10 / (0.64 + 0.32 * 2 + 0.04 * 4))


@pytest.mark.parametrize("cause", theorems.CAUSES)
def test_each_cause_hides_the_same_share_and_only_the_cells_that_it_names(cause):
    complete, _ = MODEL.sample(20_000, 0.0, np.random.default_rng(0))
    X, y = theorems.with_gaps(MODEL, 20_000, cause, 0.2, np.random.default_rng(0))
    missing = np.isnan(X)
    assert missing.mean() == pytest.approx(0.2, abs=0.01)
    assert (complete[missing] > 1).all() == (cause == "high values")
    assert (y[missing.any(axis=1)] > 2).all() == (cause == "high outcomes")
