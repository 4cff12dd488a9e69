import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import BaseEstimator
from sklearn.ensemble import GradientBoostingRegressor, HistGradientBoostingRegressor
from sklearn.exceptions import NotFittedError
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, KNNImputer, SimpleImputer
from sklearn.linear_model import QuantileRegressor, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tabvae import Imputer, MaskedCQR
from tabvae.conformal import GaussianLinear, QuantileNetwork, conformal_rank, masking
from tabvae.conformal.quantiles import replay

METHODS = ["marginal", "exact", "nested", "nested-star"]
MODEL = GaussianLinear.of_poster(3)
X, Y = MODEL.sample(600, 0.3, random_state=0)


class Wobbly(BaseEstimator):
    """Arbitrary quantiles, which sometimes cross."""

    def __init__(self, quantile=0.5):
        self.quantile = quantile

    def fit(self, X, y):
        return self

    def predict(self, X):
        return X.sum(1) + 20 * (self.quantile - 0.5) * np.sin(X @ np.arange(X.shape[1]))


def brute_force(cqr, X_cal, y_cal, row, percent):
    def quantiles(x, missing):
        features = np.append(np.where(missing, 0.0, x), missing)[None]
        return sorted(Wobbly(level).predict(features)[0] for level in (percent / 200, 1 - percent / 200))

    extra = (np.isnan(X_cal) & ~np.isnan(row)).sum(1)
    most = {"exact": 0, "nested-star": cqr.extra_gaps}.get(cqr.method, len(row))
    lowers, uppers = [], []
    for x, y in zip(X_cal[extra <= most], y_cal[extra <= most], strict=True):
        both = np.isnan(x) | np.isnan(row)
        low, high = quantiles(x, np.isnan(x) if cqr.method == "marginal" else both)
        test_low, test_high = quantiles(row, np.isnan(row) if cqr.method == "marginal" else both)
        lowers.append(test_low - max(low - y, y - high))
        uppers.append(test_high + max(low - y, y - high))
    n = len(lowers)
    k = -(-(100 - percent) * (n + 1) // 100)
    lower, upper = (sorted(lowers)[n - k], sorted(uppers)[k - 1]) if k <= n else (-np.inf, np.inf)
    return [lower, upper, n] if lower <= upper else [(lower + upper) / 2] * 2 + [n]


@pytest.mark.filterwarnings("ignore::tabvae.conformal.TooFewRowsWarning")
@pytest.mark.parametrize("method", METHODS)
@given(st.integers(0, 999), st.integers(1, 10), st.integers(1, 40), st.integers(5, 80), st.sampled_from([7, 50_000]))
def test_every_method_equals_a_plain_loop(method, seed, dimension, n, percent, batch):
    rows, y = GaussianLinear.of_poster(dimension).sample(n + 6, seed % 7 / 10, seed)
    zeros = SimpleImputer(strategy="constant", keep_empty_features=True)
    cqr = MaskedCQR(method, percent / 100, imputer=zeros, regressor=Wobbly(), extra_gaps=seed % 3)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(masking, "BATCH_ROWS", batch)
        result = cqr.fit(rows[n:], y[n:]).calibrate(rows[:n], y[:n]).predict_interval(rows[n:], return_counts=True)
    expected = [brute_force(cqr, rows[:n], y[:n], row, percent) for row in rows[n:]]
    np.testing.assert_allclose(np.column_stack(result), expected, atol=1e-9)


@given(st.integers(0, 500), st.integers(1, 99))
def test_the_rank_is_exact(n, percent):
    assert conformal_rank(n, percent / 100) == -(-(100 - percent) * (n + 1) // 100)


@pytest.fixture(scope="module")
def cqr():
    return MaskedCQR(random_state=0).fit(X[:300], Y[:300]).calibrate(X[300:], Y[300:])


def test_exact_equals_nested_when_all_is_missing(cqr):
    empty = np.full((1, 3), np.nan)
    np.testing.assert_allclose(*(cqr.set_params(method=m).predict_interval(empty) for m in ("exact", "nested")))


def test_exact_covers_a_hard_pattern_even_with_bad_quantiles():
    cqr, coverages = MaskedCQR("exact", imputer=SimpleImputer(), regressor=Wobbly()).fit(X, Y + 1), []
    for seed in range(200):
        test, y = MODEL.sample(100, random_state=[seed, 1])
        test[:, :2] = np.nan
        lower, upper = cqr.calibrate(*MODEL.sample(200, 0.2, seed)).predict_interval(test).T
        coverages.append(np.mean((lower <= y) & (y <= upper)))
    error = 3 * np.std(coverages) / 200**0.5
    assert 0.9 - error < np.mean(coverages) < 0.9 + 1 / 160 + error


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_an_interval_does_not_depend_on_its_batch(method):
    cqr = (
        MaskedCQR(method, imputer=IterativeImputer(), regressor=Wobbly())
        .fit(X[:300], Y[:300])
        .calibrate(X[300:], Y[300:])
    )
    rows = np.vstack([np.full(3, np.nan), X[:4]])
    np.testing.assert_allclose(np.vstack([cqr.predict_interval(row[None]) for row in rows]), cqr.predict_interval(rows))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_fast_default_imputer_equals_scikit_learns():
    imputer = IterativeImputer().fit(X[:300])
    np.testing.assert_allclose(replay(imputer, X), imputer.transform(X))


def test_the_network_learns_both_quantiles():
    x = np.random.default_rng(0).uniform(1, 3, (4000, 1))
    y = x[:, 0] * np.random.default_rng(1).normal(size=4000)
    quantiles = QuantileNetwork(random_state=0).fit(x, y).predict([[1.3], [2.7]])
    np.testing.assert_allclose(quantiles, np.outer([1.3, 2.7], [-1.645, 1.645]), rtol=0.15)


@pytest.mark.parametrize(
    "regressor",
    [
        make_pipeline(StandardScaler(), QuantileRegressor(alpha=0)),
        GradientBoostingRegressor(loss="quantile", n_estimators=30),
        HistGradientBoostingRegressor(loss="quantile", max_iter=30),
    ],
)
def test_any_quantile_regressor_and_imputer(regressor):
    cqr = MaskedCQR(imputer=KNNImputer(), regressor=regressor).fit(X[:300], Y[:300])
    lower, upper = cqr.quantiles_.predict(X[:300]).T
    assert np.mean((lower <= Y[:300] + 1e-9) & (Y[:300] <= upper + 1e-9)) == pytest.approx(0.9, abs=0.05)


def test_frames_with_labels_are_matched_by_name():
    frame = pd.DataFrame(X, columns=list("abc")).assign(town=["Ayr", "Bath", None] * 200)
    y = Y + 50 * (frame.town == "Ayr")
    cqr = MaskedCQR(random_state=0).fit(frame[:300], y[:300]).calibrate(frame[300:], y[300:])
    intervals = cqr.predict_interval(frame[:2])
    np.testing.assert_array_equal(cqr.predict_interval(frame.iloc[:2, ::-1]), intervals)
    assert intervals[0, 0] > intervals[1, 1]


def test_quantiles_from_a_fitted_imputer():
    frame = pd.DataFrame(X, columns=list("abc")).assign(y=Y)
    imputer = Imputer("rupert", max_steps=50, random_state=0).fit(frame[:300])
    cqr = MaskedCQR("marginal", model=imputer, target="y").calibrate(frame[300:], Y[300:])
    lower, upper = (bound.y.to_numpy() for bound in imputer.predict_interval(frame[300:].assign(y=np.nan)))
    correction = np.sort(np.maximum(lower - Y[300:], Y[300:] - upper))[270]
    np.testing.assert_allclose(cqr.predict_interval(X[300:]), np.c_[lower - correction, upper + correction], atol=1e-4)


def test_the_default_takes_the_groups_interval_where_exact_has_too_few_rows():
    cqr = MaskedCQR(imputer=SimpleImputer(), regressor=Wobbly()).fit(X[20:], Y[20:]).calibrate(X[:20], Y[:20])
    with warnings.catch_warnings(action="error"):
        both = cqr.predict_interval(np.ones((1, 3)))
    assert np.isfinite(both).all()
    np.testing.assert_array_equal(both, cqr.set_params(method="groups").predict_interval(np.ones((1, 3))))


def test_one_huge_training_outcome_leaves_the_network_its_scale(cqr):
    spoilt = MaskedCQR(random_state=0).fit(X[:300], np.r_[1e9, Y[1:300]]).calibrate(X[300:], Y[300:])
    lengths = [np.ptp(each.set_params(method="exact").predict_interval(X), axis=1).mean() for each in (spoilt, cqr)]
    assert lengths[0] == pytest.approx(lengths[1], rel=0.1)


def test_too_few_rows_give_an_infinite_interval_unless_more_gaps_are_allowed():
    cqr = MaskedCQR("exact", imputer=SimpleImputer(), regressor=Wobbly()).fit(X[20:], Y[20:]).calibrate(X[:20], Y[:20])
    with pytest.warns(UserWarning, match="at least 9 usable calibration rows"):
        assert cqr.predict_interval(np.ones((1, 3))).tolist() == [[-np.inf, np.inf]]
    intervals, counts = cqr.set_params(method="nested-star").predict_interval(np.ones((1, 3)), return_counts=True)
    assert np.isfinite(intervals).all() and counts[0] >= 18


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda _: MaskedCQR().predict_interval(X), NotFittedError, "calibrate"),
        (lambda _: MaskedCQR().calibrate(X, Y), NotFittedError, "fit"),
        (lambda _: MaskedCQR(alpha=1.0).fit(X, Y), ValueError, "alpha"),
        (lambda _: MaskedCQR("best").fit(X, Y), ValueError, "marginal, exact"),
        (lambda _: MaskedCQR(regressor=Ridge()).fit(X, Y), ValueError, "not a quantile regressor"),
        (lambda cqr: cqr.calibrate(X, X[:, 0]), ValueError, "is missing"),
        (lambda cqr: cqr.calibrate(X, Y[:5]), ValueError, "600 rows and y has 5"),
        (lambda cqr: cqr.predict_interval(X[:, :2]), ValueError, "the 3 columns"),
        (lambda cqr: cqr.predict_interval(pd.DataFrame(X, columns=list("abc"))), ValueError, "columns must match"),
    ],
)
def test_misuse(cqr, call, error, message):
    with pytest.raises(error, match=message):
        call(cqr)
