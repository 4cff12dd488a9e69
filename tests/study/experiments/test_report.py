import numpy as np
import pandas as pd
import pytest

from tabvae.schema import Schema
from tabvae.study import report


def test_rubins_rules_by_hand():
    pooled = report.pool(np.array([1.0, 2.0, 3.0]), np.array([0.5, 0.5, 1.0]))
    assert pooled["standard error"] ** 2 == pytest.approx(2 / 3 + 4 / 3)
    assert pooled["upper"] == pytest.approx(2 + 2.659 * 2**0.5, abs=0.001)  # Student's t with 4.5 degrees of freedom
    assert report.pool(np.ones(5), np.ones(5))["upper"] == pytest.approx(2.96, abs=0.001)


def test_several_terms_are_pooled_each_alone():
    pooled = report.pool(np.array([[1.0, 5.0], [2.0, 5.0], [3.0, 5.0]]), np.ones((3, 2)), alpha=0.1)
    assert pooled["estimate"].tolist() == [2, 5] and pooled["share due to gaps"].tolist() == pytest.approx([4 / 7, 0])
    assert pooled["upper"][1] == pytest.approx(5 + 1.645, abs=0.001)


def test_errors_are_in_each_columns_units(people):
    table = people.assign(day=pd.date_range("2020-01-01", periods=60))
    guess = table.assign(height=table.height + 3, tall=~table.tall, day=table.day + pd.Timedelta(days=2))
    schema = Schema.infer(table)
    errors = report.errors_by_column(table, report.cells_to_hide(table, schema, 0.3), guess, schema).tabvae
    assert errors[["height", "tall", "day", "town"]].tolist() == pytest.approx([3, 1, 2, 0])


def test_the_input_is_never_the_output(tmp_path):
    (tmp_path / "a.csv").touch()
    with pytest.raises(ValueError, match="is the input"):
        report.check_output(tmp_path / "a.csv", tmp_path / ".." / tmp_path.name / "a.csv")
