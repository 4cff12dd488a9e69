"""What could silently void a guarantee, for each estimator that gives one."""

import copy
import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, QuantileRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from tabvae import Imputer, MaskedCQR, MaskedSets, Questionnaire
from tabvae.conformal.ours.outcomes import snap
from tabvae.conformal.ours.overlap import refuse_training_rows

GENERATOR = np.random.default_rng(0)
TABLE = pd.DataFrame({"age": GENERATOR.uniform(20, 80, 300), "dose": GENERATOR.normal(size=300)})
TABLE = TABLE.assign(y=TABLE.age / 10 + GENERATOR.normal(size=300), ill=(TABLE.dose > 0).astype(int))
TRAIN, HELD, NEW = TABLE[:100], TABLE[100:250], TABLE[250:]


@pytest.fixture(scope="module")
def imputer():
    return Imputer("rupert", max_steps=20, random_state=0).fit(TRAIN)


def calibrated(kind, imputer, held=HELD, names=("y", "ill")):
    """A function from rows to their intervals or sets."""
    if kind == "intervals":
        return MaskedCQR(model=imputer, target=names[0]).calibrate(held, held["y"]).predict_interval
    if kind == "sets":
        return MaskedSets(model=imputer, target=names[1]).calibrate(held, held["ill"]).predict_set
    return Questionnaire(imputer, names[kind == "diagnosis"], budget=3).calibrate(held).run


KINDS = pytest.mark.parametrize("kind", ["intervals", "sets", "questionnaire", "diagnosis"])


def same(first, second):
    pd.testing.assert_frame_equal(*(pd.DataFrame(result).reset_index(drop=True) for result in (first, second)))


@KINDS
def test_a_refit_after_calibration_changes_nothing(imputer, kind):
    imputer = copy.deepcopy(imputer)
    predict = calibrated(kind, imputer)
    before = predict(NEW)
    imputer.set_params(max_steps=2).fit(HELD.iloc[:, ::-1])
    same(predict(NEW), before)


def test_calibration_takes_up_a_refit_but_a_file_and_a_live_case_do_not(imputer, tmp_path):
    imputer = copy.deepcopy(imputer)
    form = Questionnaire(imputer, "y", budget=0).calibrate(HELD)
    before, interview = form.run(NEW), form.start()
    imputer.set_params(max_steps=2).fit(HELD)
    form.save(tmp_path / "form")
    same(Questionnaire.load(tmp_path / "form").run(NEW), before)
    same(form.calibrate(NEW).run(NEW), Questionnaire(imputer, "y", budget=0).calibrate(NEW).run(NEW))
    assert interview.result.lower == pytest.approx(before.lower.iloc[0], abs=1e-4)


@KINDS
def test_a_far_value_is_named_in_a_warning(imputer, kind):
    predict = calibrated(kind, imputer)
    with warnings.catch_warnings(action="error"):
        predict(NEW)
    with pytest.warns(UserWarning, match="'age' has 2 value.* far .* 580"):
        result = predict(NEW[:3].assign(age=[580, 85, -30]))
    assert kind in ("intervals", "sets") or result.guaranteed.tolist() == [False, True, False]


def test_far_is_judged_by_the_calibration_rows_and_only_for_answers(imputer, tmp_path):
    Questionnaire(imputer, "y", budget=3).calibrate(HELD[HELD.age < 35]).save(tmp_path / "form")
    with pytest.warns(UserWarning, match="'age'"):
        assert not Questionnaire.load(tmp_path / "form").run(NEW.assign(age=75)).guaranteed.any()
    assert (
        Questionnaire(imputer, "y", budget=3, unaskable=["age"])
        .calibrate(HELD)
        .run(NEW.assign(age=580))
        .guaranteed.all()
    )


@KINDS
@pytest.mark.parametrize("fitted_on_arrow", [False, True])
def test_an_arrow_table_is_matched_by_name(imputer, kind, fitted_on_arrow):
    def arrow(frame):
        return pa.Table.from_pandas(frame, preserve_index=False)

    names = (2, 3) if fitted_on_arrow else ("y", "ill")
    imputer = clone(imputer).set_params(max_steps=2).fit(arrow(TRAIN)) if fitted_on_arrow else imputer
    predict = calibrated(kind, imputer, arrow(HELD), names)
    same(predict(arrow(NEW.iloc[:, ::-1])), predict(arrow(NEW)))


def test_an_arrow_table_is_matched_by_name_with_no_imputer():
    X, swapped = (pa.table(TABLE[names].to_dict("list")) for names in (["age", "dose"], ["dose", "age"]))
    cqr = MaskedCQR(imputer=SimpleImputer(), regressor=QuantileRegressor(alpha=0)).fit(X[:100], TRAIN.y)
    cqr.calibrate(X[100:250], HELD.y)
    same(cqr.predict_interval(swapped), cqr.predict_interval(TABLE[["age", "dose"]]))
    sets = MaskedSets(model=LogisticRegression()).fit(X[:100], TRAIN.ill).calibrate(X[100:250], HELD.ill)
    same(sets.predict_set(swapped), sets.predict_set(TABLE[["age", "dose"]]))


def test_a_clone_keeps_the_fitted_imputer_and_drops_the_calibration(imputer):
    cqr = MaskedCQR(model=imputer, target="y").calibrate(HELD, HELD.y)
    assert not hasattr(twin := clone(cqr), "calibration_")
    same(twin.calibrate(HELD, HELD.y).predict_interval(NEW), cqr.predict_interval(NEW))


def test_a_calibration_that_fails_leaves_the_last_one_whole(imputer):
    imputer = copy.deepcopy(imputer)
    cqr = MaskedCQR(model=imputer, target="y").calibrate(HELD, HELD.y)
    form = Questionnaire(imputer, "y", budget=1).calibrate(HELD)
    before = cqr.predict_interval(NEW), form.run(NEW)
    imputer.set_params(max_steps=2).fit(NEW)
    for call in (lambda: cqr.calibrate(HELD, HELD.y[:5]), lambda: form.calibrate(HELD.assign(y="high"))):
        with pytest.raises(ValueError):
            call()
    same(cqr.predict_interval(NEW), before[0])
    same(form.run(NEW), before[1])


def test_a_yes_or_no_outcome_points_to_sets(imputer):
    with pytest.warns(UserWarning, match="MaskedSets"):
        MaskedCQR(imputer=SimpleImputer(), regressor=QuantileRegressor()).fit(TRAIN[["age"]], TRAIN.ill == 1)
    with pytest.raises(ValueError, match="MaskedSets"):
        MaskedCQR(model=imputer, target="ill").calibrate(HELD, HELD.ill)


def test_random_orders_differ_between_calls_and_cases_but_a_call_repeats(imputer):
    form = Questionnaire(imputer, "y", budget=1, strategy="random").calibrate(HELD)
    alone = {form.run(NEW[row : row + 1].reset_index(drop=True)).asked[0][0] for row in range(15)}
    assert alone == {"age", "dose", "ill"} and len({form.start().question for _ in range(20)}) > 1
    same(form.run(NEW), form.run(NEW))


def test_an_end_that_misses_a_common_outcome_by_rounding_takes_it_in():
    ends = np.array([[1 + 1e-7, 3 - 1e-7], [1 - 1e-7, 2.9], [-np.inf, np.inf], [2 + 1e-12, 2 + 1e-12]])
    expected = [[1, 3], [1 - 1e-7, 2.9], [-np.inf, np.inf], [2, 2 + 1e-12]]
    assert snap(ends, np.array([1.0, 2.0, 3.0])).tolist() == expected


def test_a_setting_that_is_changed_after_calibration_reaches_no_file(imputer, tmp_path):
    form = Questionnaire(imputer, "y", budget=1).calibrate(HELD)
    before, form.alpha, form.known = form.run(NEW), 0.5, ["age"]
    form.save(tmp_path / "form")
    same(Questionnaire.load(tmp_path / "form").run(NEW), before)
    with pytest.raises(ValueError, match="cannot start from 'age'"):
        form.start({"age": 58})


def test_another_model_leaves_nothing_of_the_last_one():
    X = TABLE[["age", "dose"]]
    sets = MaskedSets(model=LogisticRegression()).fit(X[:100], TRAIN.ill).calibrate(X[100:250], HELD.ill)
    other = LogisticRegression().fit(X[:100], TRAIN.age > 50)
    with pytest.raises(NotFittedError):
        sets.set_params(model=other).predict_set(X[250:])
    fresh = MaskedSets(model=other).calibrate(X[100:250], HELD.age > 50)
    same(sets.calibrate(X[100:250], HELD.age > 50).predict_set(X[250:]), fresh.predict_set(X[250:]))

    cqr = MaskedCQR(imputer=SimpleImputer(), regressor=QuantileRegressor()).fit(X[:100], TRAIN.y)
    with pytest.raises(NotFittedError):
        cqr.set_params(regressor__alpha=0).calibrate(X[100:250], HELD.y)


def fitted_here(kind, X, y, **options):
    if kind == "sets":
        return MaskedSets(model=LogisticRegression(), **options).fit(X, y)
    return MaskedCQR(imputer=SimpleImputer(), regressor=QuantileRegressor(alpha=0), **options).fit(X, y)


@pytest.mark.parametrize(("kind", "name"), [("intervals", "y"), ("sets", "ill")])
@pytest.mark.parametrize("way", ["named", "taken from X", "by position", "as an array", "with gaps"])
def test_the_outcomes_column_is_never_read(kind, name, way):
    def results(train, held, new, **options):
        y = TABLE[name].to_numpy() if way == "as an array" else TABLE[name]
        estimator = fitted_here(kind, train, y[:100], **options).calibrate(held, y[100:250])
        return estimator.predict_set(new) if kind == "sets" else estimator.predict_interval(new)

    train, held, new = (rows[["age", name, "dose"]] for rows in (TRAIN, HELD, NEW))
    expected = results(*(rows.drop(columns=name) for rows in (train, held, new)))
    options = {"named": {"target": name}, "by position": {"target": 1}}.get(way, {})
    if way == "with gaps":
        train = train.assign(**{name: train[name][::2]})
    for rows in new, new.assign(**{name: 7}), new.drop(columns=name):
        tables = [table.to_numpy() if way == "by position" else table for table in (train, held, rows)]
        same(results(*tables, **options), expected)


def test_a_feature_that_equals_the_outcome_on_the_calibration_rows_is_no_outcome():
    X = TABLE[["age"]].assign(test=TABLE.ill.mask(TABLE.index < 5, 1 - TABLE.ill))
    sets = MaskedSets(model=LogisticRegression().fit(X[:100], TRAIN.ill)).calibrate(X[100:250], HELD.ill)
    assert sets.predict_set(X[250:])[1].equals(NEW.ill == 1)


def test_training_rows_with_labels_and_gaps_are_refused_with_no_warning():
    X = TABLE[["age"]].assign(town=["Ayr", None, "Bath"] * 100, ward=pd.Series([1, 2, None] * 100, dtype=object))
    model = make_pipeline(OneHotEncoder(handle_unknown="ignore"), LogisticRegression())
    with warnings.catch_warnings(action="error"), pytest.raises(ValueError, match="34 of the 34"):
        MaskedSets(model=model).fit(X[:100], TRAIN.ill).calibrate(X[:100:3], TRAIN.ill[::3])


def test_a_model_that_was_fitted_on_the_outcomes_column_is_refused():
    with pytest.raises(ValueError, match="outcome's own column, 'ill'"):
        MaskedSets(model=LogisticRegression().fit(TRAIN, TRAIN.ill)).calibrate(HELD, HELD.ill)


@pytest.mark.parametrize(("kind", "name"), [("intervals", "y"), ("sets", "ill")])
def test_training_rows_are_refused_however_they_come(kind, name):
    estimator = fitted_here(kind, TRAIN[["age", "dose"]], TRAIN[name])
    for rows in TRAIN, TRAIN.sample(30, random_state=0, ignore_index=True), TABLE[60:], TABLE:
        with pytest.raises(ValueError, match="equal rows that the model was fitted on"):
            estimator.calibrate(rows[["dose", "age"]], rows[name].to_list())


@given(st.sampled_from([2, 20, 300, 5000]), st.integers(1, 2000), st.integers(1, 2000), st.integers(0, 999))
def test_a_tables_own_repeats_are_never_refused(distinct, training, calibration, seed):
    rows = np.random.default_rng(seed).zipf(1.3, training + calibration) % distinct
    refuse_training_rows(rows[:training], rows[training:])


@pytest.mark.parametrize("distinct", [30, 300, 5000])
def test_training_rows_are_told_from_a_tables_own_repeats(distinct):
    rows = np.random.default_rng(0).integers(distinct, size=500)
    with pytest.raises(ValueError, match="500 of the 500"):
        refuse_training_rows(rows, rows[::-1])


@KINDS
def test_an_imputers_training_rows_are_refused(imputer, kind):
    for rows in TRAIN, TABLE[50:].iloc[::-1, ::-1]:
        with pytest.raises(ValueError, match="equal rows that the model was fitted on"):
            calibrated(kind, imputer, rows)


@pytest.mark.parametrize("distinct", [200, 5000])
def test_a_whole_table_is_refused_though_its_rows_repeat(distinct):
    rows = np.random.default_rng(0).integers(distinct, size=900)
    with pytest.raises(ValueError, match="400 of the 900"):
        refuse_training_rows(rows[:400], rows)
