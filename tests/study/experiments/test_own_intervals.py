import numpy as np
import pandas as pd
import pytest

from tabvae_study.experiments import own_intervals
from tabvae_study.experiments.own_intervals import OwnStudy
from tabvae_study.harness.experiment import Session


@pytest.fixture
def houses():
    """Labels, whole numbers, truth values, dates and names, with gaps in features and in the outcome."""
    generator = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "name": [f"house {number}" for number in range(400)],
            "town": generator.choice(["Ayr", "Ely", "Rye"], 400),
            "rooms": generator.integers(1, 6, 400),
            "garden": generator.random(400) < 0.5,
            "noise": generator.normal(size=400),
            "sold": pd.date_range("2020-01-01", periods=400),
        }
    )
    table["price"] = 8 * (table.town == "Ely") + 2 * table.rooms + 3 * table.garden + generator.normal(size=400)
    for name in "town", "noise", "price":
        table[name] = table[name].mask(generator.random(400) < 0.1)
    return table


def test_the_most_telling_columns_are_tested_in_every_pattern(houses):
    study = OwnStudy.of(houses, "price")
    assert study.columns == ["town", "rooms", "garden"] and len(study.y) == houses.price.count()
    rows = study.run(Session(steps=60), 0.2, 0.1, range(3))
    assert rows.groupby(["method", "pattern"]).size().tolist() == [3] * 4 * 9
    worst = own_intervals.worst_patterns(rows)["its coverage"]
    assert worst["cqr"] < 0.75 < 0.82 < worst["exact"]


def test_a_pattern_hides_its_own_columns_and_keeps_the_tables_gaps(houses):
    study = OwnStudy.of(houses, "price", ["garden", "rooms"])
    X, _ = study.lacking(np.arange(50), np.array([True, False]))
    assert X.garden.isna().all()
    pd.testing.assert_frame_equal(X.drop(columns="garden"), study.X[:50].drop(columns="garden"))


@pytest.mark.parametrize(
    ("part", "target", "columns", "message"),
    [
        (np.s_[:, :], "town", [], "must hold numbers"),
        (np.s_[:, :], "garden", [], "more than two values"),
        (np.s_[:50, :], "price", [], "needs 80"),
        (np.s_[:, :], "price", ["price"], "not the target"),
        (np.s_[:, :], "price", ["town", "town"], "different"),
        (np.s_[:, ["name", "price"]], "price", [], "no column"),
    ],
)
def test_a_study_that_cannot_run_is_refused(houses, part, target, columns, message):
    with pytest.raises(ValueError, match=message):
        OwnStudy.of(houses.loc[part], target, columns)
