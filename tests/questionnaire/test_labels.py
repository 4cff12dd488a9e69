import datetime
import pickle

import numpy as np
import pandas as pd
import pytest

from tabvae import Imputer, Questionnaire
from tabvae.conformal import TooFewRowsWarning


@pytest.fixture(scope="module")
def table():
    generator = np.random.default_rng(0)
    age, marker = generator.integers(20, 81, 1000), generator.normal(size=1000)
    smokes = generator.random(1000) < 0.4
    risk = (age - 50) / 15 + 1.5 * marker + smokes + generator.normal(0, 0.4, 1000)
    return pd.DataFrame(
        {
            "age": age,
            "marker": marker,
            "smokes": smokes,
            "town": generator.choice(["Ayr", "Bath"], 1000),
            "seen": pd.Timestamp("2020-01-01") + pd.to_timedelta(generator.integers(0, 50, 1000), "D"),
            "state": np.array(["well", "ill", "grave"])[np.digitize(risk, [1, 3])],
        }
    )


@pytest.fixture(scope="module")
def imputer(table):
    return Imputer("rupert", max_steps=120, random_state=0).fit(table[:400])


@pytest.fixture(scope="module")
def form(imputer, table):
    return Questionnaire(imputer, "state", size=1, known=["age"]).calibrate(table[400:700])


@pytest.fixture(scope="module")
def thorough(imputer, table):
    """It asks for everything but the age."""
    return Questionnaire(imputer, "state", budget=9, known=["age"], strategy="static").calibrate(table[400:500])


def test_it_stops_at_one_label_and_covers_each_class(form, table):
    new = table[700:]
    result = form.run(new.drop(columns="state"))
    covered = pd.Series([truth in labels for truth, labels in zip(new.state, result.labels, strict=True)], new.index)
    assert covered.groupby(new.state).mean().min() > 0.8
    assert (result.labels[result.stopped == "size"].map(len) == 1).all() and result.questions.min() < 2
    assert result.reached.equals(result.labels.map(len) == 1) and result.guaranteed.all()
    assert (result.cost == result.questions).all() and not any("age" in asked for asked in result.asked)


def test_a_run_is_the_policy_that_was_calibrated(form, table):
    result = form.run(table[700:760])
    kept, questions = form.paths(table[700:760]).stop(form.calibration_, 1)
    assert [sorted(labels) for labels in result.labels] == [
        np.array(["grave", "ill", "well"])[k].tolist() for k in kept
    ]
    assert result.questions.tolist() == questions.tolist()


def test_predictions_are_the_imputers_own_from_the_known_and_the_asked(form, imputer, table):
    rows, numeric = table[700:720], Questionnaire(imputer, "marker", budget=1, known=["age"]).calibrate(table[400:450])

    def given(result):
        return rows.where(np.array([rows.columns.isin(["age", *asked]) for asked in result.asked]))

    result = form.run(rows)
    probabilities = pd.DataFrame(list(result.probabilities), rows.index)
    pd.testing.assert_frame_equal(probabilities, imputer.predict_proba(given(result), "state"), atol=1e-5)
    assert result.prediction.tolist() == [max(row.labels, key=row.probabilities.get) for row in result.itertuples()]
    result = numeric.run(rows)
    np.testing.assert_allclose(result.prediction, imputer.transform(given(result)).marker, atol=1e-5)


@pytest.mark.parametrize("options", [{"size": 1}, {"size": 2, "budget": 2, "groups": {"visit": ["age", "marker"]}}])
def test_typed_answers_one_at_a_time_equal_the_batch(imputer, table, options):
    form = Questionnaire(imputer, "state", known=["age"], **options).calibrate(table[400:460])
    rows = table[900:910].astype(object).mask(np.random.default_rng(0).random((10, 6)) < 0.2)
    for (_, row), batch in zip(
        rows.map(str, na_action="ignore").fillna("").iterrows(), form.run(rows).itertuples(), strict=True
    ):
        interview = form.start({"age": row.age})
        while (question := interview.question) is not None:
            interview.answer(row[list(interview.expects)] if question == "visit" else row[question])
        result = interview.result
        for field in ("labels", "asked", "cost", "stopped", "reached", "guaranteed", "prediction"):
            assert getattr(result, field) == getattr(batch, field)
        assert result.probabilities == pytest.approx(batch.probabilities, abs=1e-5)


def test_each_question_says_what_it_expects_and_survives_a_bad_answer(thorough, table):
    typed = {"marker": " -1.5 ", "smokes": "Yes", "town": "bath", "seen": "2020-01-09"}
    bad = {"marker": ["1,5", "inf", [1, 2]], "seen": ["09-01-2020", 3]}
    interview, expects = thorough.start({"age": "58"}), {}
    while (question := interview.question) is not None:
        for answer in bad.get(question, []):
            with pytest.raises(ValueError, match=question):
                interview.answer(answer)
        expects[question] = interview.expects
        interview.answer(typed[question])
        interview = pickle.loads(pickle.dumps(interview))
    ranges = {name: (table[name][:400].min(), table[name][:400].max()) for name in ("marker", "seen")}
    assert expects == ranges | {"smokes": [False, True], "town": ["Ayr", "Bath"]} and interview.expects is None
    meant = {"age": 58, "marker": -1.5, "smokes": True, "town": "Bath", "seen": datetime.datetime(2020, 1, 9)}
    assert interview.result.probabilities == pytest.approx(
        thorough.run(pd.DataFrame([meant])).probabilities[0], abs=1e-5
    )
    assert interview.result.guaranteed


def finish(interview, answers):
    while interview.question is not None:
        interview.answer(answers[interview.question])
    return interview.result


def test_a_live_case_loses_its_guarantee_to_a_far_answer_or_a_lacking_fact(thorough, table):
    row = table.iloc[0].to_dict()
    assert not finish(thorough.start(), row).guaranteed
    for facts, answers in (({"age": 580}, row), ({"age": 58}, row | {"marker": "99"})):
        with pytest.warns(UserWarning, match="far outside"):
            assert not finish(thorough.start(facts), answers).guaranteed
    with pytest.raises(ValueError, match="cannot start from 'town'"):
        thorough.start({"age": 58, "town": "Ayr"})


def test_it_saves_with_its_options(form, table, tmp_path):
    form.save(tmp_path / "form")
    loaded = Questionnaire.load(tmp_path / "form")
    pd.testing.assert_frame_equal(loaded.run(table[700:730]), form.run(table[700:730]))
    assert (loaded.size, loaded.per_class, loaded.known) == (1, True, ["age"])


def test_a_label_with_too_few_rows_is_never_ruled_out(imputer, table):
    held = table[400:500].query("state != 'grave'")
    with pytest.warns(TooFewRowsWarning, match="'grave'.*at least 9"):
        form = Questionnaire(imputer, "state", size=1, per_class=True, strategy="static").calibrate(held)
    assert all("grave" in labels for labels in form.run(table[700:730]).labels)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "a size, a budget"),
        ({"size": 0}, "whole number"),
        ({"size": 1.5}, "whole number"),
        ({"width": 1.0}, "give a size"),
        ({"size": 1, "target": "age"}, "column of labels"),
        ({"size": 1, "known": ["state"]}, "among the known"),
        ({"size": 1, "known": ["height"]}, "known column 'height'"),
    ],
)
def test_bad_options(imputer, options, message):
    with pytest.raises(ValueError, match=message):
        Questionnaire(imputer, **{"target": "state"} | options)


def test_bad_calibration_rows(form, table):
    for rows, message in (
        (table.drop(columns="state"), "need the target"),
        (table.assign(state="?"), "cannot predict"),
    ):
        with pytest.raises(ValueError, match=message):
            form.calibrate(rows[:10])
