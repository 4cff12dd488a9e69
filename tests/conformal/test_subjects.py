"""Guarantees around the default model, fitted on several visits of each person."""

import warnings

import numpy as np
import pandas as pd
import pytest

from tabvae import Imputer, MaskedCQR, MaskedSets, Questionnaire, acquire
from tabvae.conformal import QuantileNetwork, RepeatsWarning
from tabvae.models.rows import RowAttention

GENERATOR = np.random.default_rng(0)
PERSON = np.r_[np.tile(np.arange(60), 5), 60:120]
LEVEL = GENERATOR.normal(size=120)[PERSON]
TABLE = pd.DataFrame({"id": PERSON, "a": LEVEL + GENERATOR.normal(0, 2, 360), "b": GENERATOR.normal(size=360)})
TABLE = TABLE.assign(y=np.exp(LEVEL + GENERATOR.normal(0, 0.1, 360)), kind=np.where(LEVEL > 0, "high", "low"))
TRAIN, FAMILIAR, NEW = TABLE[:240], TABLE[240:300], TABLE[300:]


@pytest.fixture(scope="module")
def imputer():
    return Imputer(subject="id", max_steps=30, random_state=0).fit(TRAIN)


def test_a_subjects_other_visits_count_as_they_do_for_the_imputer(imputer):
    rows = FAMILIAR.assign(y=np.nan)
    cqr = MaskedCQR("marginal", model=imputer, target="y").calibrate(FAMILIAR, FAMILIAR.y)
    form = Questionnaire(imputer, "y", budget=3, known=["id"]).calibrate(FAMILIAR)
    own = np.column_stack([end.y for end in imputer.predict_interval(rows)])
    np.testing.assert_allclose(cqr.quantiles_.predict(cqr.quantiles_.encode(rows)), own, rtol=1e-3)
    np.testing.assert_allclose(form.paths(rows).intervals[:, -1], own, rtol=1e-3)

    filled = imputer.transform(rows).y
    assert not np.allclose(imputer.transform(rows.assign(id=-1)).y, filled, rtol=0.05)
    for predicted in (form.run(rows).prediction, acquire(imputer, rows, "y").predictions[-1].y):
        np.testing.assert_allclose(predicted, filled, rtol=1e-3)


@pytest.mark.parametrize(("held", "others"), [(FAMILIAR, NEW), (NEW, FAMILIAR)], ids=["familiar", "new"])
def test_familiar_and_new_subjects_do_not_vouch_for_each_other(imputer, held, others, tmp_path):
    Questionnaire(imputer, "kind", size=1, unaskable=["y"]).calibrate(held).save(tmp_path / "form", with_rows=True)
    calls = [
        MaskedCQR(model=imputer, target="y").calibrate(held, held.y).predict_interval,
        MaskedSets(model=imputer, target="kind").calibrate(held, held.kind).predict_set,
        Questionnaire.load(tmp_path / "form").run,
    ]
    for call in calls:
        with warnings.catch_warnings(action="error"):
            call(held[:2])
        with pytest.warns(UserWarning, match="'id' has a subject .* in 1 row"):
            result = call(pd.concat([held[:2], others[:1]]))
    assert result.guaranteed.tolist() == [True, True, False]


def test_a_live_case_takes_its_subject_as_a_fact(imputer):
    form = Questionnaire(imputer, "kind", budget=0).calibrate(FAMILIAR)
    result = form.start({"id": "7"}).result
    expected = imputer.predict_proba(pd.DataFrame({"id": [7]}, columns=TABLE.columns), "kind").iloc[0].to_dict()
    assert result.guaranteed and result.probabilities == pytest.approx(expected, abs=1e-5)
    with pytest.warns(UserWarning, match="Calibrate on new subjects"):
        assert not form.start().result.guaranteed


def test_whole_rows_are_predicted_only_to_imagine_their_answers(imputer, monkeypatch):
    whole, predict = [], RowAttention.predict

    def counted(self, rows, *arguments, **options):
        cells = predict(self, rows, *arguments, **options)
        whole.append(len(rows) * (cells.point.shape[1] > 1))
        return cells

    monkeypatch.setattr(RowAttention, "predict", counted)
    MaskedCQR(model=imputer, target="y").calibrate(NEW, NEW.y).predict_interval(NEW)
    MaskedSets(model=imputer, target="kind").calibrate(NEW, NEW.kind).predict_set(NEW)
    assert whole and not any(whole)
    Questionnaire(imputer, "y", budget=2, groups={"both": ["a", "b"]}).calibrate(NEW)
    assert sum(whole) == 1 + NEW.kind.nunique()  # the empty row, and then one for each answer to the first question


def test_a_new_subject_counts_once_however_many_visits_it_has(imputer):
    visits = pd.concat([NEW, *[NEW[:3]] * 20, FAMILIAR[:5]])
    cqr = MaskedCQR("marginal", model=imputer, target="y").calibrate(visits, visits.y)
    once = MaskedCQR("marginal", model=imputer, target="y").calibrate(NEW, NEW.y)
    intervals, counts = cqr.predict_interval(NEW, return_counts=True)
    np.testing.assert_allclose(intervals, once.predict_interval(NEW), rtol=1e-4)
    assert counts.tolist() == [60] * 60


def unnamed_visits(people, each, seed):
    generator = np.random.default_rng(seed)
    fixed = pd.DataFrame(generator.normal(size=(people, 4)).round(2), columns=[*"abc", "level"])
    table = fixed.loc[fixed.index.repeat(each)].sample(frac=1, random_state=seed, ignore_index=True)
    return table.assign(y=table.pop("level") + generator.normal(0, 0.1, len(table)))


def test_twins_with_no_name_withdraw_the_guarantee_from_strangers(tmp_path):
    table, strangers = unnamed_visits(80, 6, 0), unnamed_visits(100, 3, 1)
    imputer = Imputer(max_steps=30, random_state=0).fit(table[:280])
    Questionnaire(imputer, "y", budget=3).calibrate(table[280:440]).save(tmp_path / "form", with_rows=True)
    form = Questionnaire.load(tmp_path / "form")
    with pytest.warns(RepeatsWarning, match="no twin"):
        guaranteed = form.run(pd.concat([table[440:], strangers])).guaranteed.to_numpy()
    assert guaranteed[:40].mean() > 0.9 and guaranteed[40:].mean() < 0.1
    case = form.start()
    with pytest.warns(RepeatsWarning, match="no twin"):
        while case.question:
            case.answer(0.123)
    assert not case.result.guaranteed

    cqr = MaskedCQR("marginal", model=imputer, target="y").calibrate(strangers, strangers.y)
    assert cqr.predict_interval(strangers[:1], return_counts=True)[1] == pytest.approx(100, abs=5)
    assert cqr.coverage(strangers, strangers.y).guaranteed["all rows"]


def test_twins_withdraw_the_guarantee_of_a_model_that_cannot_tell_them():
    X, people = unnamed_visits(80, 6, 0), unnamed_visits(200, 1, 1)
    cqr = MaskedCQR("marginal", regressor=QuantileNetwork(max_steps=5), random_state=0).fit(
        X[[*"abc"]][:280], X.y[:280]
    )
    with pytest.warns(RepeatsWarning, match="visits of one subject"):
        cqr.calibrate(X[[*"abc"]][280:], X.y[280:])
    assert not cqr.coverage(people[[*"abc"]], people.y).guaranteed.any()
    with warnings.catch_warnings(action="error"):
        assert cqr.calibrate(people[[*"abc"]], people.y).coverage(people[[*"abc"]], people.y).guaranteed["all rows"]


def test_a_questionnaire_that_holds_training_rows_is_saved_only_when_told_to(imputer, tmp_path):
    form = Questionnaire(imputer, "y", budget=0).calibrate(NEW)
    with pytest.raises(ValueError, match="with_rows=True"):
        form.save(tmp_path / "form")
    assert not list(tmp_path.iterdir())
    form.save(tmp_path / "form", with_rows=True)
    with pytest.raises(ValueError, match="fitted on"):
        Questionnaire.load(tmp_path / "form").calibrate(TRAIN)
