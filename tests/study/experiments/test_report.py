import pandas as pd
import pytest

from tabvae.schema import Schema
from tabvae_study.experiments import report


def test_errors_are_in_each_columns_units(people):
    table = people.assign(day=pd.date_range("2020-01-01", periods=60))
    guess = table.assign(height=table.height + 3, tall=~table.tall, day=table.day + pd.Timedelta(days=2))
    schema = Schema.infer(table)
    errors = report.errors_by_column(table, report.cells_to_hide(table, schema, 0.3), guess, schema).tabvae
    assert errors[["height", "tall", "day", "town"]].tolist() == pytest.approx([3, 1, 2, 0])
