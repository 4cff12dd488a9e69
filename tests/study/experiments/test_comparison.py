import numpy as np
import pandas as pd
import pytest
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from tabvae import Imputer, acquire, load_dataset
from tabvae.models import Rupert
from tabvae_study import compare
from tabvae_study.experiments.protocol import Task
from tabvae_study.harness.records import read_records


def left_to_right(imputer, rows, target):
    return pd.DataFrame([-np.arange(rows.shape[1])] * len(rows), rows.index, rows.columns)


def test_the_mean_scores_as_it_does_in_the_records():
    rows = compare({"mean": SimpleImputer()}, ["boston", "iris", "energy"], ["paper", 1], n_jobs=1)
    both = rows.merge(read_records("imputation"), on=["dataset", "model", "seed"])
    assert list(rows) == ["dataset", "model", "seed", "rmse"] and len(both) == 6
    np.testing.assert_allclose(both.rmse_x, both.rmse_y, rtol=1e-5)


def test_local_classes_and_functions_give_the_same_rows_in_parallel(all_cores):
    class Local(Rupert):
        pass

    options = {"strategies": {"own": lambda imputer, rows, target: rows.isna().cumsum(axis=1), "variance": "variance"}}
    apart, alone = (compare({"m": Imputer(Local, max_steps=5)}, ["iris"], [0, 1], n_jobs=n, **options) for n in (2, 1))
    pd.testing.assert_frame_equal(apart, alone)
    assert list(apart) == ["dataset", "model", "seed", "rmse", "strategy", "auic"] and apart.auic.notna().all()


def test_a_target_with_gaps_is_scored_where_it_is_known():
    frame = load_dataset("yacht").frame
    frame.loc[::3, "resistance"] = np.nan
    options = {"targets": {"own": "resistance"}, "strategies": {"s": "variance"}}
    area = compare({"m": Imputer("rupert", max_steps=5)}, {"own": frame}, [0], **options).auic.item()
    task = Task.of(frame, 0)
    known, imputer = task.truth.dropna(), Imputer("rupert", max_steps=5, random_state=0).fit(task.train)
    errors = [(step.resistance - known.resistance) ** 2 for step in acquire(imputer, known, "resistance").predictions]
    assert area == pytest.approx(sum(error.mean() ** 0.5 for error in errors) / task.ranges.resistance, rel=1e-4)


def test_any_imputer_follows_a_function_and_says_what_it_cannot_do():
    frame = load_dataset("yacht").frame
    strategies = {"own": left_to_right, "random": "random", "variance": "variance"}
    with pytest.warns(UserWarning, match="'knn', 'variance'"):
        area = compare({"knn": KNNImputer()}, ["yacht"], [0], strategies=strategies).set_index("strategy").auic
    task = Task.of(frame, 0)
    fitted = KNNImputer().set_output(transform="pandas").fit(task.train)
    steps = [fitted.transform(task.truth.iloc[:, :k].reindex(columns=frame.columns)) for k in range(7)]
    assert area["own"] == pytest.approx(sum(task.target_error(step[["resistance"]]) for step in steps))
    assert area["random"] > 0 and np.isnan(area["variance"])


def test_a_table_as_users_have_it(people):
    frame = people.assign(day=pd.date_range("2020-01-01", periods=60), note=[f"n{i}" for i in range(60)])
    imputers = {"mean": SimpleImputer(), "ours": Imputer(max_steps=5)}
    with pytest.warns(UserWarning, match="'note'"):
        rows = compare(imputers, {"own": frame.astype({"town": object})}, [0], n_jobs=1)
    assert rows.rmse.between(0, 1, "neither").all() and not hasattr(imputers["ours"], "model_")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"imputers": {"lazy": make_pipeline(FunctionTransformer())}}, "must fill every gap"),
        ({"strategies": {"s": "varience"}}, "Unknown strategy 'varience'"),
        ({"targets": {"yacht": "speed"}}, "'speed'"),
        ({"datasets": {"own": pd.DataFrame(np.eye(20))}, "strategies": {"s": "random"}}, "'own' has none"),
        ({"datasets": pd.DataFrame()}, "dictionary"),
        ({"seeds": []}, "at least one"),
    ],
)
def test_bad_requests(options, message):
    with pytest.raises(ValueError, match=message):
        compare(**{"imputers": {"mean": SimpleImputer()}, "datasets": ["yacht"], "seeds": [0]} | options)
