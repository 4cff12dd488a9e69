import numpy as np
import pandas as pd
import pytest
from sklearn.impute import KNNImputer

from tabvae import load_dataset
from tabvae.datasets.large import local_copy
from tabvae_study.experiments import eedi, peers
from tabvae_study.experiments.baselines import BASELINES, column_means
from tabvae_study.experiments.protocol import Task, paper_seed

needs_kin8nm = pytest.mark.skipif(not local_copy("kin8nm.txt"), reason="Kin8nm is not packaged; set TABVAE_DATA")


@pytest.mark.parametrize(
    ("name", "hidden", "rmse"),
    [
        ("boston", 226, 0.2286),
        ("concrete", 283, 0.2201),
        ("energy", 239, 0.3525),
        ("wine", 79, 0.2364),
        ("yacht", 67, 0.2948),
        pytest.param("kin8nm", 2257, 0.2784, marks=needs_kin8nm),
        ("iris", 21, None),
    ],
)
def test_the_papers_splits(name, hidden, rmse):
    task = Task.of(load_dataset(name).frame, paper_seed(name))
    assert task.hidden.sum() == hidden
    assert rmse is None or round(task.rmse(column_means(task)), 4) == rmse


def test_the_metrics_by_hand():
    truth = pd.DataFrame({"a": [0.0, 4.0], "b": pd.Categorical(["p", "q"])})
    task = Task(truth, truth, truth.mask(np.array([[True, True], [False, True]])), pd.Series({"a": 4.0}))
    guess = pd.DataFrame({"a": [2.0, 4.0], "b": ["p", "p"]})
    assert task.rmse(guess) == pytest.approx((1.25 / 3) ** 0.5)
    assert task.target_error(guess[["a"]]) == pytest.approx(0.125**0.5)
    assert task.target_error(guess[["b"]]) == 0.5


@pytest.mark.parametrize("name", ["knn", "iterative-ridge", "missforest", "best-three"])
def test_baselines_beat_the_mean_on_mixed_columns(name):
    task = Task.of(load_dataset("boston").frame[["CHAS", "NOX", "INDUS", "DIS", "AGE"]], 0)
    assert task.rmse(BASELINES[name](task, 0)) < task.rmse(column_means(task))


@pytest.mark.parametrize("name", ["knn", "iterative-ridge", "missforest"])
@pytest.mark.parametrize("levels", [2, 3, 5])
def test_baselines_read_a_label_from_the_numbers_that_give_it_away(name, levels):
    generator = np.random.default_rng(0)
    codes = generator.integers(levels, size=300)
    frame = pd.DataFrame(generator.normal(np.eye(levels)[codes], 0.1)).add_prefix("x")
    frame = frame.assign(label=pd.Categorical(codes), other=pd.Categorical(generator.integers(3, size=300)))
    train, truth = frame[:270], frame[270:]
    task = Task(train, truth, truth.assign(label=truth.label.where([False] * 30)), pd.Series(dtype=float))
    assert (BASELINES[name](task, 0).label == truth.label).all()


@pytest.mark.parametrize("name", ["yacht", "energy"])
@pytest.mark.parametrize("seed", range(3))
def test_rounding_does_not_choose_between_equally_near_neighbours(name, seed):
    frame = load_dataset(name).frame.select_dtypes("number")  # designed experiments, so many distances tie
    usual, rescaled = (BASELINES["knn"](Task.of(frame * unit, seed), seed) / unit for unit in (1, 0.3))
    pd.testing.assert_frame_equal(usual, rescaled)


def test_neighbours_without_ties_are_scikit_learns():
    task = Task.of(pd.DataFrame(np.random.default_rng(0).normal(size=(100, 12))).add_prefix("x"), 0)
    scale = pd.concat([task.train, task.shown]).std()
    expected = KNNImputer(weights="distance").fit(task.train / scale).transform(task.shown / scale)
    np.testing.assert_allclose(BASELINES["knn"](task, 0) / scale, expected, atol=1e-3)


def test_rasch_nears_the_best_possible_error_on_its_own_data():
    frame, difficulty = eedi.simulated_class()
    task = Task.of(frame, 0)
    best = task.rmse(eedi.likeliest_answers(task.shown, difficulty))
    assert task.rmse(eedi.rasch(task)) == pytest.approx(best, abs=0.015)
    assert best < task.rmse(column_means(task)) - 0.03


def test_only_mnar_gaps_depend_on_the_hidden_value():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(5000, 6)))
    shift = {kind: peers.with_gaps(frame, kind, 0).stack().mean() for kind in ("mcar", "mar", "mnar")}
    assert shift["mnar"] < -0.2 and abs(shift["mcar"]) < 0.03 and abs(shift["mar"]) < 0.03


def test_the_majority_answer_copes_with_a_question_that_nobody_in_training_answered():
    train, shown = eedi.as_answers([[1, None], [1, None], [0, None]]), eedi.as_answers([[None, None]])
    assert BASELINES["mean"](Task(train, shown, shown, pd.Series()), 0).iloc[0].tolist() == [1, 0]
