import copy

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError

from tabvae import Imputer, Questionnaire
from tabvae.conformal.scores import score
from tabvae.questionnaire.stopping import Paths, calibrate


@pytest.fixture(scope="module")
def table():
    generator = np.random.default_rng(0)
    frame = pd.DataFrame(generator.normal(size=(2000, 3)), columns=list("abc")).assign(on=generator.random(2000) < 0.5)
    return frame.assign(y=2 * frame.a + 2 * frame.b * frame.on + generator.normal(0, 0.3, 2000))


@pytest.fixture(scope="module")
def imputer(table):
    return Imputer("rupert", max_steps=500, random_state=0).fit(table[:600])


@pytest.fixture(scope="module")
def form(imputer, table):
    return Questionnaire(imputer, "y", width=2.5).calibrate(table[600:800])


def live(form, row):
    interview = form.start()
    while (question := interview.question) is not None:
        assert not interview.result.guaranteed
        interview.answer(row[form.groups.get(question, question)])
    return interview


def test_an_overconfident_model_still_covers(imputer, table):
    liar, pool = copy.deepcopy(imputer), table[600:]
    liar.model_.readout.scale.bias.data -= 2
    paths, y = Questionnaire(liar, "y", width=3.0).paths(pool), pool.y.to_numpy()
    assert np.mean(score(paths.stop(3.0)[0], y) <= 0) < 0.6
    coverages = []
    for seed in range(300):
        held, test = np.split(np.random.default_rng(seed).permutation(len(y)), [149])
        calibration = calibrate(paths[held], y[held], 3.0, 0.1)
        coverages.append(np.mean(score(paths[test].stop(calibration.threshold)[0], y[test]) <= calibration.correction))
    assert np.mean(coverages) == pytest.approx(91 / 101, abs=3 * np.std(coverages) / 300**0.5)


def test_the_threshold_never_sees_the_scores_that_correct_it():
    generator = np.random.default_rng(0)
    paths = Paths(np.sort(generator.random((90, 4)))[:, ::-1, None] * [-3, 3], np.zeros((90, 3), int))
    y = generator.normal(0, 0.5, 90)
    first, second = (calibrate(paths, values, 3.0, 0.1) for values in (y, np.append(y[:30], 5 * y[30:])))
    assert first.threshold == second.threshold > 0
    assert first.correction < second.correction


def test_it_stops_early_near_the_wanted_width(form, table):
    result = form.run(table[1000:].drop(columns="y"))
    assert table.y[1000:].between(result.lower, result.upper).mean() == pytest.approx(0.9, abs=0.08)
    assert (result.upper - result.lower).mean() < 2.5 * 1.15
    assert result.questions[~table.on].mean() < result.questions[table.on].mean() < 4


@pytest.mark.parametrize("options", [{"width": 2.5}, {"budget": 3, "costs": {"a": 2}, "groups": {"bc": ["b", "c"]}}])
def test_one_answer_at_a_time_equals_the_batch(imputer, table, options):
    form = Questionnaire(imputer, "y", **options).calibrate(table[600:700])
    rows = table[900:915].astype({"on": object}).mask(np.random.default_rng(0).random((15, 5)) < 0.2)
    for (_, row), batch in zip(rows.iterrows(), form.run(rows).itertuples(), strict=True):
        result = live(form, row).result
        assert (result.asked, result.stopped, result.guaranteed) == (batch.asked, batch.stopped, batch.guaranteed)
        assert (result.lower, result.upper) == pytest.approx((batch.lower, batch.upper), abs=1e-4)


def test_dont_know_is_guaranteed_only_if_calibration_had_such_gaps(form, imputer, table):
    rows = table[900:905].assign(a=np.nan)
    assert form.run(table[900:905]).guaranteed.all() and not form.run(rows).guaranteed.any()
    holed = table[600:800].assign(a=table.a.where(table.c > -1))
    assert Questionnaire(imputer, "y", width=2.5).calibrate(holed).run(rows).guaranteed.all()


def test_it_says_why_it_fell_short(imputer, table):
    for budget, reason, questions in ((None, "no questions left", 4), (1, "budget", 1)):
        result = Questionnaire(imputer, "y", width=0.01, budget=budget).calibrate(table[600:700]).run(table[900:910])
        assert not result.reached.any() and (result.stopped == reason).all() and (result.questions == questions).all()


def test_too_few_rows(imputer, table):
    with pytest.warns(UserWarning, match="at least 9"):
        form = Questionnaire(imputer, "y", width=2.0).calibrate(table[600:606])
    assert np.isinf(form.run(table[:2]).upper).all()


def test_it_saves_with_its_calibration(form, table, tmp_path):
    form.save(tmp_path / "form")
    pd.testing.assert_frame_equal(Questionnaire.load(tmp_path / "form").run(table[:20]), form.run(table[:20]))


@pytest.mark.parametrize(
    ("options", "message"),
    [({}, "a width, a budget"), ({"width": 0}, "above zero"), ({"width": 1, "target": "on"}, "column of numbers")],
)
def test_bad_options(imputer, options, message):
    with pytest.raises(ValueError, match=message):
        Questionnaire(imputer, **{"target": "y"} | options)


def test_misuse(form, imputer, table):
    with pytest.raises(NotFittedError, match="calibrate"):
        Questionnaire(imputer, "y", width=1.0).run(table)
    with pytest.raises(ValueError, match="'y' is missing"):
        Questionnaire(imputer, "y", width=1.0).calibrate(table.assign(y=np.nan))
    with pytest.raises(ValueError, match="has stopped"):
        live(form, table.iloc[0]).answer(1.0)
    with pytest.raises(ValueError, match="must hold numbers"):
        form.start().answer("twelve")
