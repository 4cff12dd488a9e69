import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.stats import energy_distance

from tabvae_study.experiments import inference, inference_analyses, inference_designs
from tabvae_study.experiments.inference_designs import Population, design


def test_the_analysis_is_least_squares_with_hc2_variances():
    sample, _ = design("curved").draw(0)
    fit = smf.ols("y ~ x1 + x2 + x3 + b + I(x1 * x2) + I(x3 ** 2)", sample.astype(float)).fit(cov_type="HC2")
    estimates, variances, df = design("curved").analyse(sample)
    assert estimates.tolist() == pytest.approx([sample.y.mean(), *fit.params[1:]]) and df == fit.df_resid
    assert variances.tolist() == pytest.approx([sample.y.sem() ** 2, *fit.bse[1:] ** 2])


@pytest.mark.parametrize("name", ["covariates", "outcome", "curved", "twins", *inference_analyses.SIMULATIONS])
def test_a_large_complete_sample_gives_the_stated_truth(name, monkeypatch):
    monkeypatch.setattr(inference_designs, "SIMULATED_ROWS", 40_000)
    monkeypatch.setattr(inference_designs, "PEOPLE", 10_000)
    monkeypatch.setattr(inference_analyses, "ROWS", 4000)
    monkeypatch.setattr(inference_analyses, "PEOPLE", 2000)
    estimates, variances, _ = design(name).analyse(design(name).draw(0)[0])
    assert ((estimates - design(name).truth).abs() < 4 * variances**0.5).all()


def test_a_populations_gaps_follow_its_driver_in_alternate_directions():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(2000, 3)), columns=["y", "z", "x"])
    sample, holed = Population(table, "y", "z").draw(0)
    assert holed.z.notna().all() and holed.fillna(sample).equals(sample)
    assert sample.z[holed.y.isna()].mean() > 0.3 and sample.z[holed.x.isna()].mean() < -0.3


def test_in_blocks_each_half_of_the_other_columns_is_lost_at_once():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(2000, 5)), columns=["y", "z", "a", "b", "c"])
    sample, holed = Population(table, "y", "z", in_blocks=True).draw(0)
    missing = holed.isna()
    assert missing.y.equals(missing.a) and missing.b.equals(missing.c) and not missing.z.any()
    assert sample.z[missing.y].mean() > 0.3 and sample.z[missing.b].mean() < -0.3


def test_the_energy_distance_is_scipys_squared():
    a, b = np.random.default_rng(0).normal(size=(2, 50, 1))
    assert inference.energy_distance([a], b) == pytest.approx(energy_distance(a[:, 0], b[:, 0]) ** 2)


def test_a_method_is_measured_against_the_complete_samples_of_its_own_repeats():
    rows = pd.DataFrame(
        {"method": ["complete", "complete", "mine"], "batch": [0, 1, 0], "error": [1, 50, -2], "width": [2, 9, 3]}
    ).assign(study="s", term="t", squared_error=[4, 2500, 16], coverage=1, energy=0, seconds=0)
    mine = inference.measures(rows).loc["s", "mine", "t"]
    assert mine[["error", "bias", "shift", "width", "repeats"]].tolist() == [2, 1.5, -3, 1.5, inference.BATCH]


def test_scikit_learns_draws_keep_observed_cells_and_follow_a_labels_cause():
    generator = np.random.default_rng(0)
    x = generator.normal(size=200)
    table = pd.DataFrame({"side": pd.Categorical(np.where(x > 0, "up", "down")), "x": x})
    holed = table.assign(side=table.side.mask(generator.random(200) < 0.4))
    for drawn in inference.PEERS["sample-posterior"](holed, 0):
        assert drawn.where(holed.notna()).equals(holed) and (drawn.side == table.side).mean() > 0.85
