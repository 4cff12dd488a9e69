import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn.base import BaseEstimator, clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.exceptions import NotFittedError
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from tabvae import Imputer, MaskedSets
from tabvae.conformal import GaussianLinear, TooFewRowsWarning, masking


class Arbitrary(BaseEstimator):
    """Probabilities that follow the row's sum, and are no less sure of a row with gaps."""

    def fit(self, X, y):
        self.classes_ = np.arange(3)
        return self

    def predict_proba(self, X):
        return softmax(-abs(np.nansum(X, axis=1)[:, None] - [0, 3, 6]), axis=1)


def sample(rows, rate, seed, dimension=3):
    X, _ = GaussianLinear.of_poster(dimension).sample(rows, 0.0, seed)
    missing = np.random.default_rng(seed).random(X.shape) < rate
    return np.where(missing, np.nan, X), np.digitize(X.sum(1), [1.5, 4.5])


def brute_force(predict, X_cal, y_cal, row, method, percent, per_class):
    """The labels whose conformal p-value is above alpha."""
    own, kept = predict(row[None])[0], []
    for label, probability in enumerate(own):
        scores = []
        for x, y in zip(X_cal, y_cal, strict=True):
            usable = method == "marginal" or not (np.isnan(x) & ~np.isnan(row)).any()
            if usable and (y == label or not per_class):
                scores.append(predict((x if method == "marginal" else x + 0 * row)[None])[0, y])
        kept.append(100 * (1 + sum(score <= probability + 1e-12 for score in scores)) > percent * (len(scores) + 1))
    return kept if any(kept) else list(np.arange(len(own)) == own.argmax())


@pytest.mark.filterwarnings("ignore::tabvae.conformal.TooFewRowsWarning")
@pytest.mark.parametrize("method", ["marginal", "exact"])
@given(st.integers(0, 999), st.integers(1, 5), st.integers(1, 30), st.integers(5, 80), st.booleans(), st.booleans())
def test_both_methods_equal_a_plain_loop(method, seed, dimension, n, percent, per_class, small_batches):
    X, y = sample(n + 4, seed % 7 / 10, seed, dimension)
    sets = (
        MaskedSets(method, percent / 100, model=Arbitrary(), per_class=per_class)
        .fit(X[n:], y[n:])
        .calibrate(X[:n], y[:n])
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(masking, "BATCH_ROWS", 7 if small_batches else 50_000)
        result = sets.predict_set(X[n:])
    expected = [brute_force(Arbitrary().predict_proba, X[:n], y[:n], x, method, percent, per_class) for x in X[n:]]
    assert result.to_numpy().tolist() == expected


def test_exact_covers_a_pattern_on_which_plain_sets_fail():
    sets, coverages = MaskedSets(model=Arbitrary().fit(None, None), per_class=False), {"marginal": [], "exact": []}
    for seed in range(100):
        test, y = sample(100, 0.0, [seed, 1])
        test[:, :2] = np.nan
        sets.calibrate(*sample(200, 0.1, seed))
        for method, found in coverages.items():
            found.append(sets.set_params(method=method).predict_set(test).to_numpy()[np.arange(100), y].mean())
    error = 3 * np.std(coverages["exact"]) / 10
    assert np.mean(coverages["marginal"]) < 0.7
    assert 0.9 - error < np.mean(coverages["exact"]) < 0.9 + 1 / 180 + error


@pytest.fixture(scope="module")
def table():
    X, y = sample(400, 0.15, 0)
    frame = pd.DataFrame(X, columns=list("abc")).assign(label=np.array(["low", "mid", "high"])[y])
    return frame.assign(town=["Ayr", "Bath", None, "Ayr"] * 100, odd=[True, False] * 200).rename(index="r{}".format)


@pytest.fixture(scope="module")
def imputer(table):
    return Imputer("rupert", max_steps=30, random_state=0).fit(table[:200])


def test_an_imputers_sets_come_from_its_probabilities_and_never_from_the_label(imputer, table):
    held, new = table[200:300], table[300:].assign(a=np.nan, town=None).dropna(subset=["b", "c"])
    usable = held.dropna(subset=["b", "c"])
    masked = imputer.predict_proba(usable.assign(a=np.nan, town=None), "label")
    scores = sorted(masked.loc[row, label] for row, label in usable.label.items())
    expected = imputer.predict_proba(new, "label") >= scores[(len(scores) + 1) // 20 - 1]
    sets = MaskedSets("exact", 0.05, model=imputer, target="label", per_class=False).calibrate(held, held.label)
    assert expected.any(axis=1).all() and not expected.all(axis=None)
    for rows in (new, new.assign(label="low"), new.drop(columns="label").iloc[:, ::-1]):
        pd.testing.assert_frame_equal(sets.predict_set(rows), expected)


def test_a_row_that_ties_with_the_cut_off_stays_in_whatever_its_batch(table):
    empty = table[:1].mask(np.ones((1, 6), bool))
    for seed in range(3):
        imputer = Imputer("rupert", max_steps=5, random_state=seed).fit(table[:50])
        sets = MaskedSets(model=imputer, target="label", per_class=True).calibrate(table[200:], table.label[200:])
        assert sets.predict_set(empty).all(axis=None)


@pytest.mark.parametrize("kind", ["trees", "pipeline"])
def test_a_classifier_gets_its_own_dtypes(table, kind):
    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["town"]), (SimpleImputer(), list("abc"))
    )
    model = make_pipeline(columns, LogisticRegression())
    if kind == "trees":
        model, table = HistGradientBoostingClassifier(max_iter=10), table.astype({"town": "category"})
    sets = MaskedSets(model=model, target="label").fit(table[:150], table.label[:150])
    new = table[300:].assign(odd=np.nan)
    kept = sets.calibrate(table[150:300], table.label[150:300]).predict_set(new.iloc[:, ::-1])
    assert np.mean([kept.loc[row, label] for row, label in new.label.items()]) > 0.8 and kept.mean(axis=None) < 0.6
    assert not hasattr(model, "classes_")


def test_too_few_rows_give_every_label_or_keep_the_rare_one():
    X, y = sample(100, 0.0, 0)
    sets = MaskedSets("exact", model=Arbitrary().fit(X, y), per_class=False)
    with pytest.warns(TooFewRowsWarning, match="every label.*at least 9 .* as few as 8"):
        assert sets.calibrate(X[:8], y[:8]).predict_set(X).all(axis=None)
    with pytest.warns(TooFewRowsWarning, match=r"hold \[2\]"):
        kept = sets.set_params(per_class=True).calibrate(X[y < 2], y[y < 2]).predict_set(X)
    assert kept.all().tolist() == [False, False, True]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda m, t: MaskedSets(model=m, target="label").predict_set(t), NotFittedError, "calibrate"),
        (lambda m, t: MaskedSets(model=LogisticRegression()).calibrate(t, t.label), NotFittedError, "not fitted"),
        (lambda m, t: MaskedSets().calibrate(t, t.label), ValueError, "model must be"),
        (lambda m, t: MaskedSets(model=RidgeClassifier()).fit(t, t.label), ValueError, "predict_proba"),
        (lambda m, t: MaskedSets("nested", model=m).calibrate(t, t.label), ValueError, "marginal, exact"),
        (lambda m, t: MaskedSets(model=m).calibrate(t, t.label), ValueError, "target None"),
        (lambda m, t: MaskedSets(model=m, target="a").calibrate(t, t.label), ValueError, "categorical="),
        (lambda m, t: MaskedSets(model=m, target="town").calibrate(t, t.town), ValueError, "missing .* 100 rows"),
        (lambda m, t: MaskedSets(model=m, target="label").calibrate(t, t.label + "?"), ValueError, "cannot predict"),
        (lambda m, t: MaskedSets(model=m, target="label").calibrate(t, t.label[:5]), ValueError, "y has 5"),
    ],
)
def test_misuse(imputer, table, call, error, message):
    with pytest.raises(error, match=message):
        call(imputer, table)


def test_a_clone_keeps_a_fitted_classifier_and_a_refit_changes_nothing():
    X, y = sample(200, 0.0, 0)
    model = LogisticRegression().fit(X[:100], y[:100])
    sets = clone(MaskedSets(model=model)).calibrate(X[100:], y[100:])
    before = sets.predict_set(X)
    sets.model.fit(X, 2 - y)
    pd.testing.assert_frame_equal(sets.predict_set(X), before)


@pytest.mark.filterwarnings("ignore::tabvae.conformal.TooFewRowsWarning")
@given(st.integers(0, 999), st.booleans())
def test_the_default_set_is_the_union_of_both(seed, per_class):
    sets = MaskedSets(alpha=0.3, model=Arbitrary().fit(None, None), per_class=per_class).calibrate(
        *sample(200, 0.1, seed)
    )
    new = sample(50, 0.4, [seed, 1])[0]
    both = sets.predict_set(new)
    exact, groups = (sets.set_params(method=method).predict_set(new) for method in ("exact", "groups"))
    pd.testing.assert_frame_equal(both, exact | groups)


def test_a_rare_label_is_covered_by_default():
    generator = np.random.default_rng(0)
    X = generator.normal(size=(12_000, 2))
    y, X = np.where(X[:, 0] + generator.normal(size=len(X)) > 2.2, "ill", "well"), np.where(X[::-1] > 1, np.nan, X)
    sets = MaskedSets(model=make_pipeline(SimpleImputer(), LogisticRegression())).fit(X[:1000], y[:1000])
    each = sets.calibrate(X[1000:6000], y[1000:6000]).coverage(X[6000:], y[6000:]).loc[["label: ill", "label: well"]]
    assert each.rows.tolist() == [np.sum(y[6000:] == label) for label in ("ill", "well")]
    assert (each.coverage > 0.86).all() and each.guaranteed.all()
    shared = sets.set_params(per_class=False).coverage(X[6000:], y[6000:]).loc["label: ill"]
    assert shared.coverage < 0.5 and not shared.guaranteed
