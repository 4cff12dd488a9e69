import json

import pandas as pd
import pytest

from tabvae_study.experiments.own_file import OwnFile
from tabvae_study.harness.experiment import Session

BRIEF = Session(n_jobs=1, steps=5)


@pytest.fixture
def path(people, tmp_path):
    table = pd.concat([people, people.assign(height=people.height + 1)]).assign(id=range(120))
    table.rename(columns={"weight": "weight, kg"}).to_csv(tmp_path / "my.csv", sep=";", index=False)
    return tmp_path / "my.csv"


def test_table_1s_row_scores_models_and_baselines_on_the_same_splits(path):
    own = OwnFile.of(path)
    errors = own.errors(BRIEF, ["rupert"], ["mean", "knn"], [0, 1]).pivot_table("rmse", "seed", "model")
    assert own.left_out == ["id"] and errors.shape == (2, 3) and (errors > 0).all(axis=None)


@pytest.mark.parametrize("target", ["weight, kg", "town"])
def test_table_2s_row_has_a_curve_for_each_strategy_that_a_model_can_use(path, target):
    own = OwnFile.of(path, target=target)
    rows = own.areas(BRIEF, ["p-pvae", "rupert"], [0])
    assert own.table[target].notna().all() and rows.groupby("model").size().to_dict() == {"p-pvae": 4, "rupert": 3}
    assert rows.curve.map(lambda curve: sum(json.loads(curve))).tolist() == pytest.approx(list(rows.auic), abs=1e-3)


@pytest.mark.parametrize(("target", "cause"), [("Height", "Unknown column 'Height'"), ("id", "identifiers")])
def test_a_wrong_target_is_refused(path, target, cause):
    with pytest.raises(ValueError, match=cause):
        OwnFile.of(path, target=target)


def test_a_short_file_is_refused(people, tmp_path):
    people[:30].to_csv(tmp_path / "my.csv", index=False)
    with pytest.raises(ValueError, match="only 30 usable rows"):
        OwnFile.of(tmp_path / "my.csv")
