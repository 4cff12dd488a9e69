"""A user's own model and strategy, with no edit to the package."""

import pickle
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn

from tabvae import Imputer, MaskedCQR, Questionnaire, acquire
from tabvae.models import Cells, Model, PointNetPVAE, Readout, Recipe


class Plain(Model):
    def __init__(self, layout, recipe):
        super().__init__(layout, recipe)
        self.body = nn.Sequential(nn.Linear(2 * layout.columns, recipe.hidden), nn.SiLU())
        self.readout = Readout(layout, recipe.hidden)

    def forward(self, x, observed):
        return self.readout(self.body(torch.cat([x, observed], 1)))  # it does not blank the hidden cells itself


class Standard(Model):
    def forward(self, x, observed):
        return Cells.gaussian(torch.zeros_like(x), torch.ones_like(x))


def last_first(imputer, rows, target):
    return pd.DataFrame([range(rows.shape[1])] * len(rows), rows.index, rows.columns)


@pytest.fixture(scope="module")
def table():
    generator = np.random.default_rng(0)
    frame = pd.DataFrame(generator.normal(size=(900, 3)), columns=list("abc")).assign(kind=list("pqr") * 300)
    return frame.assign(y=2 * frame.b + generator.normal(0, 0.3, 900))


@pytest.fixture(scope="module")
def imputer(table):
    return Imputer(Plain, max_steps=300, random_state=0).fit(table[:500])


def test_it_fits_samples_acquires_and_calibrates(imputer, table):
    test = table[700:]
    holed = test.assign(y=np.nan, kind=None)
    assert (imputer.transform(holed).y - 2 * test.b).std() < 0.25
    assert imputer.sample(holed, 1)[0].notna().all().all()
    assert (acquire(imputer, test, "y").order[1] == "b").all()
    cqr = MaskedCQR(model=imputer, target="y").calibrate(table[500:700], table.y[500:700])
    assert test.y.between(*cqr.predict_interval(test).T).mean() == pytest.approx(0.9, abs=0.07)


def test_it_loads_when_given_its_class(imputer, table, tmp_path):
    imputer.save(tmp_path / "model")
    holed = table[:9].assign(y=np.nan)
    pd.testing.assert_frame_equal(
        Imputer.load(tmp_path / "model", model=Plain).transform(holed), imputer.transform(holed)
    )
    with pytest.raises(ValueError, match="class Plain.*model="):
        Imputer.load(tmp_path / "model")
    with pytest.raises(ValueError, match="class Plain.*Standard lacks"):
        Imputer.load(tmp_path / "model", model=Standard)


def test_a_class_whose_layers_have_other_sizes_is_not_blamed_on_the_file(imputer, tmp_path):
    class Narrow(Plain):
        def __init__(self, layout, recipe):
            super().__init__(layout, replace(recipe, hidden=3))

    imputer.save(tmp_path / "model")
    with pytest.raises(ValueError, match="^The file's model is the class Plain.*Narrow lacks"):
        Imputer.load(tmp_path / "model", model=Narrow)


@pytest.mark.parametrize("method", ["set_encoding", "features", "encode"])
@pytest.mark.parametrize("elbo", ["all", "joint"])
def test_no_encoder_is_shown_a_hidden_value(method, elbo, table):
    leaks = []

    def spy(self, x, observed):
        leaks.append(int(x[~observed].count_nonzero()))
        return getattr(PointNetPVAE, method)(self, x, observed)

    spied = Imputer(type("Spied", (PointNetPVAE,), {method: spy}), max_steps=3, settings={"elbo": elbo}).fit(table)
    for strategy in ("eddi", "eddi-means", "variance"):
        acquire(spied, table[:3], "y", strategy=strategy)
    assert len(leaks) > 20 and not any(leaks)


class Deep(PointNetPVAE):
    class Settings(Recipe):
        depth: int = 1

    def __init__(self, layout, recipe):
        super().__init__(layout, replace(recipe))
        self.extra = nn.Sequential(*(nn.Linear(recipe.width, recipe.width) for _ in range(recipe.depth)))

    def set_encoding(self, x, observed):
        return self.extra(super().set_encoding(x, observed))


@pytest.mark.filterwarnings("error")
def test_a_setting_of_ones_own_is_checked_used_and_saved(table, tmp_path):
    imputer = Imputer(Deep, max_steps=2, settings={"depth": 3, "sizes": "authors"}).fit(table)
    imputer.save(tmp_path / "model", with_rows=True)
    loaded = Imputer.load(tmp_path / "model", model=Deep).model_
    assert [layer.in_features for layer in loaded.extra] == [20] * 3
    assert pickle.loads(pickle.dumps(loaded.recipe)) == loaded.recipe
    with pytest.raises(ValueError, match="class Deep.*PointNetPVAE lacks"):
        Imputer.load(tmp_path / "model", model=PointNetPVAE)
    with pytest.raises(ValueError, match="depth must be a whole number"):
        Imputer(Deep, settings={"depth": 1.5}).fit(table)


class Squared(Plain):
    """Overrides the two methods that the API page shows beside `forward`."""

    @classmethod
    def defaults(cls, rows, columns, image):
        return {"steps": rows // 10, "hidden": 8}

    def loss(self, x, present, observed, progress=1.0):
        return self(x, observed).squared_error(x)[present & ~observed].mean() * 0 + progress


def test_its_own_defaults_and_loss_are_used(table):
    imputer = Imputer(Squared).fit(table[:100])
    assert imputer.model_.body[0].out_features == 8
    assert imputer.history_.loss.tolist() == pytest.approx(np.arange(1, 11) / 10)


def test_a_model_with_nothing_to_learn(table):
    numbers = table[["a", "y"]]
    filled = Imputer(Standard).fit(numbers).transform(numbers.assign(y=np.nan))
    assert filled.y.to_numpy() == pytest.approx(numbers.y.mean(), abs=0.02)


@pytest.mark.parametrize(
    ("model", "used", "unused"),
    [
        ("p-pvae", {"latent": 2, "elbo": "joint", "kl_weight": 2}, {"heads": 4}),
        ("te-pvae", {"seeds": 2, "inducing": 3}, {"squared_error": 1}),
        ("rupert", {"blocks": 1, "sizes": "authors"}, {"elbo": "visible"}),
        ("row-attention", {"stored_rows": 20, "hidden": 8}, {"sizes": "authors"}),
    ],
)
def test_a_setting_that_the_model_does_not_use_warns(model, used, unused, people):
    with warnings.catch_warnings(action="error"):
        Imputer(model, max_steps=2, settings=used).fit(people)
    with pytest.warns(UserWarning, match=rf"does not use the settings \['{next(iter(unused))}'\]"):
        Imputer(model, max_steps=2, settings=used | unused).fit(people)


@pytest.mark.parametrize(
    "settings",
    [{"p_max": 7}, {"kl_weight": -1}, {"batch": 2.5}, {"learning_rate": "1e-3"}, {"deviation": np.inf}, {"width": 33}],
)
def test_a_senseless_setting_is_an_error(settings, people):
    with pytest.raises(ValueError, match=f"setting {next(iter(settings))} "):
        Imputer("rupert", max_steps=2, settings=settings).fit(people)


def test_a_function_that_returns_the_variance_rewards_asks_as_variance_does(imputer, table):
    options = {"groups": {"ac": ["a", "c"]}}

    def same(imputer, rows, target):
        return imputer.rank_questions(rows, target, **options).iloc[::-1, ::-1]

    ours, theirs = (
        acquire(imputer, table[:20], "y", strategy=s, costs={"b": 90}, **options) for s in ("variance", same)
    )
    pd.testing.assert_frame_equal(ours.order, theirs.order)


def test_a_function_sees_the_answers_so_far_as_given_and_nothing_else(imputer, table):
    rows, seen = table[:4].assign(c=1e6).set_axis([7, 7, 3, 1]), []

    def spy(imputer, rows, target):
        seen.append(rows)
        return last_first(imputer, rows, target)

    assert acquire(imputer, rows, "y", strategy=spy, known=["a"]).order.iloc[0].tolist() == ["kind", "c", "b"]
    assert [list(step.dropna(axis=1)) for step in seen] == [["a"], ["a", "kind"], ["a", "c", "kind"]]
    pd.testing.assert_frame_equal(seen[-1].dropna(axis=1), rows[["a", "c", "kind"]], check_exact=True)


def test_a_function_is_told_whose_rows_they_are(table):
    rows, seen = table[:100].assign(who=np.arange(100) // 4), []

    def spy(imputer, rows, target):
        seen.append(rows.who.tolist())
        return last_first(imputer, rows, target)

    imputer = Imputer(max_steps=2, subject="who").fit(rows)
    acquire(imputer, rows[2:6].set_axis([7, 7, 3, 1]), "y", strategy=spy, max_questions=2)
    assert seen == [[0, 0, 1, 1]] * 2


@pytest.mark.parametrize(
    ("strategy", "message"),
    [
        (lambda i, rows, t: rows.isna().sum(), "must return a frame"),
        (lambda i, rows, t: rows[["a"]].isna(), "gap in 'b'"),
    ],
)
def test_a_function_that_returns_too_little(imputer, table, strategy, message):
    with pytest.raises(ValueError, match=message):
        acquire(imputer, table[:3], "y", strategy=strategy)


def test_a_questionnaire_with_both_runs_live_and_saves(imputer, table, tmp_path):
    Questionnaire(imputer, "y", width=2.0, strategy=last_first).calibrate(table[500:700]).save(tmp_path / "form")
    with pytest.raises(ValueError, match="function last_first.*strategy="):
        Questionnaire.load(tmp_path / "form", model=Plain)
    form = Questionnaire.load(tmp_path / "form", model=Plain, strategy=last_first)
    interview = form.start()
    while interview.question:
        interview.answer(table[interview.question][800])
        interview = pickle.loads(pickle.dumps(interview))
    assert interview.result.asked == form.run(table[800:801]).asked[800] == ["kind", "c", "b"]
