"""The statistics of the draws, against known answers. The guesses here know nothing, so no model has to be fitted."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from tabvae.multiple.chains import Chains
from tabvae.multiple.clusters import Clusters
from tabvae.multiple.regression import Fit


def complete(x, observed, n=5, widths=None, guesses=None, subjects=None):
    """Arguments and results list the columns one by one: (columns, rows)."""
    x, widths = np.array(x, np.float32), widths or [1] * len(x)

    def guess(shown, j):
        return (guesses or {}).get(j, np.full((widths[j], x.shape[1]), 1 / widths[j])).T

    subjects = subjects or Clusters(np.arange(x.shape[1]))
    chains = Chains((x * observed).T, observed.T, widths, subjects, n, np.random.default_rng(0))
    chains.run(chains.plan(guess))
    return chains.tables.mT


def last_column_lost(x, chance, generator):
    observed = np.ones(np.shape(x), bool)
    observed[-1] = generator.random(len(x[0])) >= chance
    return observed


def slopes(y, *predictors):
    return np.linalg.lstsq(np.column_stack([np.ones(len(y)), *predictors]), y)[0][1:]


@pytest.fixture
def generator():
    return np.random.default_rng(1)


@pytest.mark.parametrize("share", [0.3, 0.7])
def test_the_tables_differ_by_the_doubt_about_the_model_as_well_as_the_cells(generator, share):
    x = generator.normal(size=(2, 1000))
    observed = last_column_lost(x, share, generator)
    between = complete(x, observed, n=300)[:, 1].mean(1).var()
    # The posterior variance of the completed mean. The cells alone account for only 1 - share of it.
    assert between == pytest.approx(1 / observed[1].sum() - 1 / 1000, rel=0.25)


def test_gaps_that_depend_on_the_outcome_leave_the_slopes_unbiased(generator):
    a, b, noise = generator.normal(size=(3, 4000))
    label = generator.random(4000) < expit(a)
    y = a + label + noise
    observed = generator.random((4, 4000)) > [expit(y - 1), expit(-y), expit(y - 1), np.zeros(4000)]
    tables = complete([a, b, label, y], observed, widths=[1, 1, 2, 1])
    assert np.mean([slopes(t[3], *t[:3]) for t in tables], 0) == pytest.approx(slopes(y, a, b, label), abs=0.08)


def test_a_product_and_a_square_survive(generator):
    a, b, noise = generator.normal(size=(3, 2000))
    x = [a, b, a * b + b**2 + noise]
    tables = complete(x, last_column_lost(x, 0.5, generator))
    assert np.mean([slopes(t[2], a * b, b**2) for t in tables], 0) == pytest.approx([1, 1], abs=0.08)


def test_the_guesses_bring_what_no_polynomial_can(generator):
    a, noise = generator.normal(size=(2, 1000))
    x = [a, np.sin(5 * a) + 0.1 * noise]
    observed = last_column_lost(x, 0.3, generator)
    error = (complete(x, observed, guesses={1: np.sin(5 * a)[None]})[:, 1] - x[1])[:, ~observed[1]]
    assert error.std() == pytest.approx(0.1 * 2**0.5, rel=0.2)


def test_collinear_columns_stay_collinear(generator):
    a = generator.normal(size=400)
    x = [np.ones(400), a, a, 2 * a]
    observed = np.ones((4, 400), bool)
    observed[2:] = generator.random((2, 400)) > 0.3
    assert np.abs(complete(x, observed) - x).mean((0, 2)).max() < 0.02


def test_perfect_separation_is_kept(generator):
    a = generator.normal(size=400)
    x = [a, a > 0]
    tables = complete(x, last_column_lost(x, 0.3, generator), widths=[1, 2])
    assert (tables[:, 1] == x[1])[:, abs(a) > 0.3].all()


def test_a_rare_label_keeps_its_share(generator):
    x = [generator.normal(size=1000), np.r_[[2] * 6, np.arange(994) % 2]]
    observed = last_column_lost(x, 0.4, generator)
    tables = complete(x, observed, n=100, widths=[1, 3])
    assert (tables[:, 1] == 2).mean() == pytest.approx((x[1][observed[1]] == 2).mean(), rel=0.3)


def test_more_columns_than_rows_invent_no_certainty(generator):
    x = generator.normal(size=(60, 30))
    observed = generator.random(x.shape) > 0.25
    drawn = complete(x, observed, n=3)[:, ~observed]
    assert drawn.std() == pytest.approx(1, abs=0.15) and drawn.var(0, ddof=1).mean() > 0.6


def test_a_spike_keeps_its_share(generator):
    a, noise = generator.normal(size=(2, 2000))
    x = [a, (a + noise).clip(0)]
    observed = last_column_lost(x, expit(a), generator)
    assert (complete(x, observed)[:, 1] == 0).mean() == pytest.approx((x[1] == 0).mean(), abs=0.02)


def test_guesses_that_rest_on_twins_do_not_narrow_the_gaps_that_have_none(generator):
    person = np.arange(200).repeat(4)
    trait = generator.normal(size=200)[person]
    x = [generator.normal(size=800), trait + generator.normal(0, 0.1, 800)]
    observed = np.stack([person >= 0, person % 3 > 0])
    tables = complete(x, observed, guesses={1: (trait * observed[1])[None]}, subjects=Clusters(person))
    assert tables[:, 1, ~observed[1]].std() == pytest.approx(1, abs=0.2)


@given(st.integers(0, 10**6), st.integers(5, 12), st.integers(1, 3), st.integers(1, 3))
def test_any_small_table_gets_its_own_observed_values(seed, rows, columns, n):
    generator = np.random.default_rng(seed)
    x, observed = generator.integers(0, 3, (columns, rows)), generator.random((columns, rows)) > 0.5
    observed[:, 0] = True
    tables = complete(x, observed, n, widths=generator.choice([1, 3], columns).tolist())
    assert (tables[:, observed] == x[observed]).all()
    assert all(np.isin(tables[:, j], x[j, observed[j]]).all() for j in range(columns))


def test_predictions_do_not_depend_on_the_order_in_which_a_cpu_adds_their_terms(generator):
    X, coefficients = generator.normal(size=(100, 40)).astype(np.float32), generator.normal(size=(40, 1))
    forwards, backwards = Fit(np.zeros(1), coefficients, 1), Fit(np.zeros(1), coefficients[::-1], 1)
    assert abs(forwards(X) - backwards(X[:, ::-1])).max() < 1e-12


def test_each_stratum_holds_one_table(generator):
    chains = Chains(np.zeros((5, 1)), np.ones((5, 1), bool), [1], Clusters(np.arange(5)), 7, generator)
    assert (np.arange(7) == np.sort(chains.levels(50) * 7 // 1, axis=0).T).all()


def test_tied_columns_that_are_missing_together_differ_by_the_doubt_about_the_model_too(generator):
    ratios = []
    for a, noise in generator.normal(size=(6, 2, 600)):  # one sample's ratio varies by 0.15
        observed = np.tile(generator.random(600) > 0.5, (2, 1))
        between = complete([a, a + noise / 100], observed, n=150)[:, 0].mean(1).var()
        ratios.append(between / (a.var() * (1 / observed[0].sum() - 1 / 600)))
    assert np.mean(ratios) == pytest.approx(1, abs=0.2)
