"""Calibration around models that the reader has fitted."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.exceptions import NotFittedError
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, QuantileRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from tabvae import MaskedCQR
from tabvae.conformal import conformal_rank, coverage_by_pattern

GENERATOR = np.random.default_rng(0)
WHOLE = pd.DataFrame({"floor area": GENERATOR.normal(size=700), "rooms": GENERATOR.integers(1, 6, 700)})
WHOLE = WHOLE.assign(town=pd.Categorical(GENERATOR.choice(["Ayr", "Bath", "Cork"], 700), ["Cork", "Bath", "Ayr"]))
Y = (WHOLE["floor area"] + WHOLE.rooms + 4 * (WHOLE.town == "Ayr") + GENERATOR.normal(size=700)).to_numpy()
X = WHOLE.mask(GENERATOR.random(WHOLE.shape) < [0.2, 0, 0.2])


def pipeline(level):
    steps = (OneHotEncoder(handle_unknown="ignore"), ["town"]), (SimpleImputer(), ["floor area", "rooms"])
    return make_pipeline(make_column_transformer(*steps), QuantileRegressor(quantile=level, alpha=0))


MODELS = {
    "lightgbm": lambda level: LGBMRegressor(objective="quantile", alpha=level, n_estimators=20, n_jobs=1, verbose=-1),
    "boosting": lambda level: HistGradientBoostingRegressor(loss="quantile", quantile=level, max_iter=20),
    "pipeline": pipeline,
}


@pytest.mark.parametrize("name", MODELS)
def test_exact_masking_around_a_pair_is_cqr_on_masked_frames(name):
    pair = [MODELS[name](level).fit(X[:300], Y[:300]) for level in (0.05, 0.95)]
    cqr = MaskedCQR("exact", model=tuple(pair)).calibrate(X[300:600], Y[300:600])
    new = X[600:612].assign(rooms=2.5)
    for (_, lacking), interval in zip(new.isna().iterrows(), cqr.predict_interval(new.iloc[:, ::-1]), strict=True):
        usable = ~(X[300:600].isna() & ~lacking).any(axis=1)
        rows = pd.concat([X[300:600][usable], new.loc[[lacking.name]]])
        ends = np.sort([model.predict(rows.mask(np.tile(lacking, (len(rows), 1)))) for model in pair], axis=0)
        scores = np.sort(np.maximum(ends[0, :-1] - Y[300:600][usable], Y[300:600][usable] - ends[1, :-1]))
        correction = scores[conformal_rank(len(scores), 0.1) - 1]
        assert interval == pytest.approx(ends[:, -1] + [-correction, correction])
    for method in "nested", "groups":
        assert cqr.set_params(method=method).coverage(X[600:], Y[600:]).coverage["all rows"] > 0.8


def test_lightgbm_is_a_regressor_that_needs_no_imputer():
    regressor = LGBMRegressor(objective="quantile", n_estimators=60, n_jobs=1, verbose=-1)
    cqr = MaskedCQR(regressor=regressor, imputer="passthrough").fit(X, Y)
    lower, upper = cqr.quantiles_.predict(cqr.quantiles_.encode(X)).T
    assert (np.mean(lower > Y), np.mean(upper < Y)) == pytest.approx((0.05, 0.05), abs=0.03)


def test_what_cannot_be_wrapped_is_told_what_can():
    numbers = X[["floor area", "rooms"]]
    line = LinearRegression().fit(numbers.fillna(0), Y)
    for model in line, (line,), (line, line, line), (line, "upper"), "lightgbm":
        with pytest.raises(ValueError, match=r"a pair \(lower, upper\)"):
            MaskedCQR(model=model).calibrate(numbers, Y)
    with pytest.raises(NotFittedError):
        MaskedCQR(model=(line, LinearRegression())).calibrate(numbers, Y)
    with pytest.raises(ValueError, match="must read NaN"):
        MaskedCQR(model=(line, line)).calibrate(numbers, Y)
    for imputer, message in ("median", "'passthrough' or None"), ("passthrough", "regressor that reads NaN"):
        with pytest.raises(ValueError, match=message):
            MaskedCQR(imputer=imputer).fit(numbers, Y)


def test_coverage_has_a_row_for_each_label_and_for_the_gaps_among_them():
    intervals = np.tile([0.0, 4.0], (700, 1))
    for labels in X.town, X[["town"]], X[["town"]].astype(object), X[["town", "rooms"]]:
        table = coverage_by_pattern(intervals, Y, labels)
        expected = pd.DataFrame(labels).assign(hit=(Y >= 0) & (Y <= 4))
        expected = expected.groupby(list(expected)[:-1], dropna=False).hit.agg(["size", "mean"])
        np.testing.assert_allclose(table[["rows", "coverage"]], expected)
