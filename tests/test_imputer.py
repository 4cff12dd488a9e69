import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from tabvae import Imputer, acquire


@parametrize_with_checks([Imputer(name, max_steps=2, random_state=0) for name in ("row-attention", "rupert", "p-pvae")])
def test_scikit_learn_estimator_checks(estimator, check):
    check(estimator)


def test_with_no_column_the_probabilities_are_those_of_every_column_of_labels(people):
    imputer = Imputer("p-pvae", max_steps=2, random_state=0).fit(people)
    every = imputer.predict_proba(people)
    assert every.columns.unique(0).tolist() == ["town", "tall"]
    assert every["town"].equals(imputer.predict_proba(people, "town"))


def test_pipelines_clones_and_pickles(model, people):
    X, y = people[["height", "weight"]], np.arange(60)
    pipeline = clone(make_pipeline(Imputer(model, max_steps=4, random_state=0), Ridge())).fit(X, y)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(pipeline)).predict(X), pipeline.predict(X))
    assert isinstance(pipeline[0].transform(X.to_numpy()), np.ndarray)


def test_set_output_keeps_names_on_their_own_columns(people):
    imputer = Imputer(max_steps=4).fit(people)
    plain = imputer.transform(people)
    pd.testing.assert_frame_equal(imputer.set_output(transform="pandas").transform(people.iloc[:, ::-1]), plain)


def test_intervals_nest_and_close_on_observed_cells(model, people):
    imputer = Imputer(model, max_steps=10, random_state=0).fit(people)
    (lower, upper), (inner_lower, inner_upper) = imputer.predict_interval(people), imputer.predict_interval(people, 0.5)
    assert list(lower) == ["height", "weight", "children"]
    assert ((lower <= inner_lower) & (inner_lower <= inner_upper) & (inner_upper <= upper)).all().all()
    assert ((lower < upper) == people[lower.columns].isna()).all().all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "forest"}, "'forest'.*p-pvae, te-pvae, t-pvae, rupert, row-attention"),
        ({"settings": {"depth": 3}}, "'depth'.*blocks"),
        ({"settings": {"elbo": "none"}}, "'all' or 'visible'"),
        ({"max_steps": 0}, "steps must be above 0"),
        ({"device": "mps"}, "'mps' has no float64"),
        ({"categorical": ["shoe"]}, "'shoe'"),
        ({"image_shape": (2, 2), "model": "rupert"}, "needs 4 columns"),
    ],
)
def test_bad_options(people, options, message):
    with pytest.raises(ValueError, match=message):
        Imputer(**options).fit(people)


def test_use_before_fit(people):
    with pytest.raises(NotFittedError):
        Imputer().transform(people)


def test_verbose_shows_progress(people, capsys):
    Imputer("p-pvae", max_steps=3, verbose=True).fit(people)
    assert "3/3" in capsys.readouterr().err


def test_a_refit_that_fails_leaves_the_old_fit_whole(people):
    imputer = Imputer("p-pvae", max_steps=2).set_output(transform="pandas").fit(people)
    before = imputer.transform(people)
    with pytest.raises(ValueError, match="infinity"):
        imputer.fit(people.iloc[:, ::-1].assign(height=np.inf))
    pd.testing.assert_frame_equal(imputer.transform(people), before)


def test_seeded_calls_repeat_in_threads_and_leave_the_global_state_alone(people):
    def call(_):
        imputer = Imputer("p-pvae", max_steps=10, random_state=0).fit(people)
        return pd.concat([*imputer.sample(people, 1), imputer.rank_questions(people, "weight", strategy="random")])

    state = torch.get_rng_state()
    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(call, range(3))
    assert all(map(first.equals, others)) and torch.equal(torch.get_rng_state(), state)


def test_the_history_has_a_row_for_each_check(model, people):
    imputer = Imputer(model, max_steps=20, random_state=0).fit(people)
    history = imputer.history_
    assert list(history) == ["step", "loss", "validation"] + ["kl"] * imputer.model_.has_latent
    assert len(history) >= imputer.model_.recipe.checks
    assert np.isfinite(history).all(axis=None) and history.step.is_monotonic_increasing


def test_torchs_default_dtype_and_autocast_change_no_result(model, people):
    def results():
        imputer = Imputer(model, max_steps=3, random_state=0).fit(people)
        asked = acquire(imputer, people[:5], "weight").predictions[-1]
        tables = imputer.transform(people), *imputer.sample(people, 1), *imputer.predict_interval(people)
        return pd.concat([*tables, imputer.predict_proba(people, "town"), asked])

    expected = results()
    with torch.autocast("cpu"):
        pd.testing.assert_frame_equal(results(), expected)
    torch.set_default_dtype(torch.float64)
    try:
        pd.testing.assert_frame_equal(results(), expected)
        assert torch.get_default_dtype() == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)


@pytest.mark.parametrize("count", [2.5, "3", True, -1])
def test_a_count_that_is_no_whole_number_is_refused_by_name(people, count):
    imputer = Imputer("p-pvae", max_steps=2).fit(people)
    with pytest.raises(ValueError, match="^n must be a whole number"):
        imputer.sample(people, count)
    for name in ("draws", "max_questions"):
        with pytest.raises(ValueError, match=f"^{name} must be a whole number"):
            acquire(imputer, people, "weight", **{name: count})


def test_a_device_is_saved_by_name_and_a_bad_one_is_not_blamed_on_the_file(people, tmp_path):
    Imputer("p-pvae", max_steps=2, device=torch.device("cpu")).fit(people).save(tmp_path / "model")
    assert Imputer.load(tmp_path / "model").transform(people).notna().all(axis=None)
    for device in ("gpu", "cuda:99"):
        with pytest.raises(ValueError, match=f"^The device '{device}' cannot be used"):
            Imputer.load(tmp_path / "model", device)


def test_auto_means_the_cpu_even_beside_a_gpu(people, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert Imputer("p-pvae", max_steps=2).fit(people).model_.device.type == "cpu"


def test_class_probabilities_match_the_logistic_truth_and_ignore_the_label_itself():
    generator = np.random.default_rng(0)
    dose = generator.normal(size=2000)
    truth = 1 / (1 + np.exp(-2 * dose))
    frame = pd.DataFrame({"dose": dose, "state": np.where(generator.random(2000) < truth, "ill", "well")})
    imputer = Imputer(max_steps=100, random_state=0).fit(frame)
    probabilities = imputer.predict_proba(frame, "state")
    assert list(probabilities) == ["ill", "well"] and np.allclose(probabilities.sum(axis=1), 1)
    assert (probabilities["ill"] - truth).abs().mean() < 0.04
    for other in (frame.assign(state="never seen"), frame.drop(columns="state")):
        pd.testing.assert_frame_equal(imputer.predict_proba(other, "state"), probabilities)
    with pytest.raises(ValueError, match="'dose' holds numbers"):
        imputer.predict_proba(frame, "dose")


@pytest.mark.parametrize("method", ["transform", "sample", "predict_interval", "predict_proba"])
def test_a_gap_that_is_predicted_from_a_far_value_gets_a_warning(method, people):
    predict = getattr(Imputer("p-pvae", max_steps=2, random_state=0).fit(people), method)
    with warnings.catch_warnings(action="error"):
        predict(people)
    with pytest.warns(UserWarning, match="'height' has .* far outside the range seen at fit"):
        predict(people.assign(height=10 * people.height))


def test_work_on_the_cpu_leaves_every_gpu_alone(model, people, monkeypatch):
    def touch(*arguments, **options):
        raise RuntimeError("The driver is too old.")

    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda check_available=False: torch.device("cuda"))
    monkeypatch.setattr(torch.accelerator, "current_stream", touch)
    for name in "_lazy_init", "_lazy_call":
        monkeypatch.setattr(torch.cuda.random, name, touch)
    imputer = Imputer(model, max_steps=2, random_state=0).fit(people)
    assert imputer.sample(people, 1)[0].notna().all(axis=None)
    assert len(acquire(imputer, people[:3], "weight", max_questions=1).predictions) == 2


def test_every_tensor_moves_with_the_model(model, people):
    visits = pd.concat([people.assign(id=range(60), visit=k) for k in range(3)], ignore_index=True)
    options = {"subject": "id", "settings": {"shortlist": 8, "rounds": 1}} if model == "row-attention" else {}
    moved = Imputer(model, max_steps=2, random_state=0, **options).fit(visits).move_to("meta").model_
    loose = [value for module in moved.modules() for value in vars(module).values() if torch.is_tensor(value)]
    assert {tensor.device.type for tensor in [*moved.parameters(), *moved.buffers(), *loose]} == {"meta"}


@pytest.mark.parametrize(
    "values", [np.arange(20) / 7, np.arange(20) % 7, list("ab") * 10], ids=["real", "whole", "text"]
)
def test_a_table_that_is_too_wide_is_refused_at_its_first_column_too_many(values):
    with pytest.raises(ValueError, match="at least 301 columns.*limit is 300 columns"):
        Imputer().fit(pd.DataFrame(dict.fromkeys(range(900), values)))
