"""Coverage in groups of patterns, for gaps that follow the outcome."""

import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mapie.conditional_conformal_prediction import ConditionalSplitConformalRegressor
from scipy.optimize import linprog
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import HistGradientBoostingClassifier

from tabvae import MaskedCQR, MaskedSets
from tabvae.conformal import NotRandomWarning, TooFewRowsWarning, conformal_rank
from tabvae.conformal.groups import quantile_regression_cutoffs
from tabvae.conformal.ours.grouping import chosen_groups


class Zero:
    """With this as both ends, a score is the outcome's size."""

    def predict(self, X):
        return np.zeros(len(X))


class Sum:
    def predict(self, X):
        return np.nansum(X, axis=1)


def calibrated(X, y, method="groups", alpha=0.1):
    return MaskedCQR(method, alpha, model=(Zero(), Zero())).calibrate(X, y)


def noisy_rows_lack_a(rows, seed):
    generator = np.random.default_rng(seed)
    y, X = generator.normal(size=rows), pd.DataFrame(generator.normal(size=(rows, 4)), columns=list("abcd"))
    rates = np.tile([0.05, 0.3, 0.3, 0.01], (rows, 1))
    rates[abs(y) > 1, 0] = 0.6
    return X.mask(generator.random(X.shape) < rates), y


def kth(scores, alpha):
    return np.sort(scores)[conformal_rank(len(scores), alpha) - 1]


@given(
    st.integers(19, 120), st.sampled_from([0.05, 0.1, 0.2, 0.45]), st.sampled_from([1e-6, 1, 1e9]), st.integers(0, 99)
)
def test_with_no_gaps_it_is_plain_cqr(rows, alpha, scale, seed):
    generator = np.random.default_rng(seed)
    X, y = generator.normal(size=(rows, 2)), scale * generator.normal(size=rows)
    assert calibrated(X, y, alpha=alpha).predict_interval(X[:1])[0, 1] == pytest.approx(kth(abs(y), alpha), rel=1e-6)


@given(st.integers(20, 100), st.integers(20, 100), st.integers(0, 99))
def test_with_disjoint_groups_it_is_cqr_in_each(lacking, having, seed):
    generator = np.random.default_rng(seed)
    X, y = generator.normal(size=(lacking + having, 1)), generator.normal(size=lacking + having)
    X[:lacking], y[:lacking] = np.nan, 3 * y[:lacking]
    upper = calibrated(X, y).predict_interval([[np.nan], [0.0]])[:, 1]
    assert upper == pytest.approx([kth(abs(y[:lacking]), 0.1), kth(abs(y[lacking:]), 0.1)], rel=1e-6)


def test_the_cut_offs_are_mapies():
    generator = np.random.default_rng(0)
    phi = np.column_stack([np.ones(330), generator.random((330, 4)) < 0.35])
    y = generator.normal(size=330) * (1 + phi[:, 1] + 2 * phi[:, 2])
    zero = DummyRegressor(strategy="constant", constant=0).fit(phi, y)
    mapie = ConditionalSplitConformalRegressor(np.asarray, zero, 0.9).conformalize(phi[:300], y[:300])
    theirs = mapie.predict_interval(phi[300:])[1][:, 1, 0]
    assert len(np.unique(theirs.round(6))) > 5
    assert quantile_regression_cutoffs(abs(y[:300]), phi[:300], phi[300:], 0.1) == pytest.approx(theirs, rel=1e-5)


def test_guaranteed_groups_are_covered_where_the_other_methods_fail():
    test, tables = noisy_rows_lack_a(1500, 99), {"groups": [], "marginal": []}
    with warnings.catch_warnings(action="ignore", category=TooFewRowsWarning):
        for seed in range(25):
            cqr = calibrated(*noisy_rows_lack_a(500, seed))
            for method, kept in tables.items():
                kept.append(cqr.set_params(method=method).coverage(*test))
    ours, plain = (pd.concat(kept).groupby("group").mean() for kept in tables.values())
    promised = ours[ours.guaranteed == 1]
    assert {"all rows", "a missing", "a observed", "b missing", "c observed", "gaps: 0"} <= set(promised.index)
    assert ours.guaranteed["d missing"] == 0 and list(plain.index[plain.guaranteed > 0]) == ["all rows"]
    assert (promised.coverage > 0.9 - 3 * np.sqrt(0.09 / promised.rows)).all() and promised.coverage.max() < 0.95
    assert plain.coverage["a missing"] < 0.8


def test_the_table_counts_the_intervals_that_are_given():
    cqr, (X, y) = calibrated(*noisy_rows_lack_a(600, 0)), noisy_rows_lack_a(200, 1)
    (lower, upper), lacking = cqr.predict_interval(X).T, X.b.isna()
    expected = lacking.sum(), ((lower <= y) & (y <= upper))[lacking].mean(), (upper - lower)[lacking].mean(), True
    assert tuple(cqr.coverage(X, y).loc["b missing"]) == pytest.approx(expected)
    alone = np.vstack([cqr.predict_interval(X[k : k + 1]) for k in range(8)])
    np.testing.assert_allclose(alone, np.column_stack([lower, upper])[:8])


def test_rare_groups_and_near_copies_are_left_out():
    common = np.arange(1000) < 400
    members = np.column_stack([common | True, common, np.arange(1000) < 403, ~common, np.arange(1000) % 50 == 0])
    assert chosen_groups(members, 0.1) == [0, 1]
    wide = np.column_stack([common | True, np.random.default_rng(0).random((1000, 300)) < 0.3])
    assert 30 < len(chosen_groups(wide, 0.1)) < 60


def test_too_few_rows_give_infinite_intervals():
    X, y = noisy_rows_lack_a(8, 0)
    with pytest.warns(TooFewRowsWarning):
        assert np.isinf(calibrated(X, y).predict_interval(X)).all()


@pytest.mark.parametrize("per_class", [False, True])
def test_sets_in_disjoint_groups_are_those_of_each_group_alone(per_class):
    X, y = noisy_rows_lack_a(2400, 0)
    X, labels = X[["a"]].assign(hint=y + np.random.default_rng(1).normal(size=2400)), np.digitize(y, [-0.8, 0.8])
    model, rows = HistGradientBoostingClassifier(max_iter=15).fit(X[:600], labels[:600]), np.arange(2400)
    held, new = (rows >= 600) & (rows < 2200), rows >= 2200
    sets = MaskedSets("groups", model=model, per_class=per_class).calibrate(X[held], labels[held])
    for side in X.a.isna(), X.a.notna():
        alone = MaskedSets("marginal", model=model, per_class=per_class).calibrate(X[held & side], labels[held & side])
        pd.testing.assert_frame_equal(sets.predict_set(X[new & side]), alone.predict_set(X[new & side]))
    table = sets.coverage(X[new], labels[new])
    assert table.guaranteed.tolist() == [True] * (len(table) - 3) + [per_class] * 3  # the labels come last
    assert table["size"]["all rows"] == sets.predict_set(X[new]).sum(axis=1).mean()


@pytest.mark.parametrize("method", ["exact", "nested", "nested-star"])
def test_masking_warns_of_gaps_that_follow_the_noise(method):
    X, y = noisy_rows_lack_a(400, 0)
    with warnings.catch_warnings(action="error"):
        cqr = calibrated(X, y, "marginal")
    with pytest.warns(NotRandomWarning, match="column 'a' .* the model's errors.* method='groups'"):
        assert not cqr.set_params(method=method).coverage(X, y).guaranteed.any()


@pytest.mark.parametrize(("cause", "sign"), [("b", "column 'b'"), ("town", "column 'town'"), ("y", "the outcome")])
def test_the_warning_names_what_the_gaps_follow(cause, sign):
    generator = np.random.default_rng(0)
    X = pd.DataFrame(generator.normal(size=(300, 3)), columns=["a", "b", "y"])
    lacking = (X.get(cause, generator.normal(size=300)) > 0.3) & (generator.random(300) < 0.8)
    X = X.assign(a=X.a.mask(lacking), town=np.where(lacking & (cause == "town"), "Ayr", "Bath"))
    with pytest.warns(NotRandomWarning, match=f"column 'a' .* differ in {sign}"):
        calibrated(X.drop(columns="y"), X.y, "exact")


def test_random_gaps_raise_no_alarm_even_if_they_come_together():
    """This model errs more the more gaps a row has, so rows that lack one column do have the larger scores."""

    alarms = 0
    for seed in range(100):
        generator = np.random.default_rng(seed)
        X, careless = generator.normal(size=(300, 4)), generator.random((300, 1)) < 0.4
        holed = np.where(generator.random(X.shape) < np.where(careless, 0.7, 0.05), np.nan, X)
        with warnings.catch_warnings(record=True, action="always") as caught:
            MaskedCQR("exact", model=(Sum(), Sum())).calibrate(holed, X.sum(1))
        alarms += len(caught)
    assert alarms <= 1


@pytest.mark.parametrize("kind", ["spread", "tied", "tiny"])
def test_the_cut_offs_are_those_of_one_whole_programme_for_each_row(kind):
    generator = np.random.default_rng(0)
    phi = np.column_stack([np.ones(1030), generator.random((1030, 5)) < [0.01, 0.03, 0.1, 0.3, 0.5]])
    phi[-5:, 1], scores = 1, abs(generator.normal(size=1000)) * (1 + phi[:1000, 3])
    scores = {"spread": scores, "tied": scores.round(), "tiny": np.where(scores < 1, 1e-13 * scores, scores)}[kind]
    expected = []
    for row in phi[1000:]:
        whole = linprog(-scores, A_eq=phi[:1000].T, b_eq=-0.89999 * row, bounds=(-0.1, 0.9))
        expected.append(-row @ whole.eqlin.marginals if whole.success else np.inf)
    assert quantile_regression_cutoffs(scores, phi[:1000], phi[1000:], 0.1) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("huge", [1e8, -1e12, 1e30, 1e300])
@pytest.mark.parametrize("rows", [1, 10])
def test_how_far_a_stray_outcome_lies_makes_no_difference(huge, rows):
    (X, y), new = noisy_rows_lack_a(1000, 0), noisy_rows_lack_a(50, 1)[0]
    near, far = (calibrated(X, np.r_[[stray] * rows, y[rows:]]).predict_interval(new) for stray in (99, huge))
    np.testing.assert_allclose(far, near, rtol=1e-6)


@pytest.mark.filterwarnings("ignore::tabvae.conformal.NotRandomWarning", "ignore::tabvae.conformal.TooFewRowsWarning")
@given(st.integers(30, 300), st.integers(0, 99))
def test_the_default_is_the_shortest_interval_that_holds_both(rows, seed):
    cqr, new = MaskedCQR(model=(Sum(), Sum())).calibrate(*noisy_rows_lack_a(rows, seed)), noisy_rows_lack_a(20, 100)[0]
    both = cqr.predict_interval(new)
    exact, groups = (cqr.set_params(method=method).predict_interval(new) for method in ("exact", "groups"))
    ends = np.hstack([np.where(np.isinf(exact), groups, exact), groups])
    np.testing.assert_array_equal(both, np.column_stack([ends.min(1), ends.max(1)]))


def test_the_default_covers_where_exact_fails_and_where_groups_do():
    """The noisy rows lack `a`. Or gaps are random, and `Sum` errs most on a rare pattern, which is no group."""

    def opposed(rows, seed, rate):
        generator = np.random.default_rng(seed)
        X = generator.normal(size=(rows, 3)) * [1, 1, 9]
        return np.where(generator.random(X.shape) < rate, np.nan, X), X.sum(1) + generator.normal(size=rows)

    caused, found = noisy_rows_lack_a(2000, 99), []
    lacking = caused[0].a.isna()
    for seed in range(30):
        with warnings.catch_warnings(action="error"):
            defaults = [
                MaskedCQR(model=(Zero(), Zero())).calibrate(*noisy_rows_lack_a(400, seed)),
                MaskedCQR(model=(Sum(), Sum())).calibrate(*opposed(400, seed, [0.2, 0.2, 0.01])),
            ]
        for cqr, (X, y) in zip(
            defaults, [(caused[0][lacking], caused[1][lacking]), opposed(500, 99, [0, 0, 1])], strict=True
        ):
            for method in "both", "exact", "groups":
                with warnings.catch_warnings(action="ignore"):
                    lower, upper = cqr.set_params(method=method).predict_interval(X).T
                found.append(np.mean((lower <= y) & (y <= upper)))
    (both_caused, exact, _), (both_random, _, groups) = np.reshape(found, (30, 2, 3)).mean(0)
    assert min(both_caused, both_random) > 0.88 and max(exact, groups) < 0.8
