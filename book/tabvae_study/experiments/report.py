"""Checks of an imputer on a user's own table."""

import numpy as np
import pandas as pd

from tabvae.schema import Schema
from tabvae.schema.columns import DAY, as_numbers

from .baselines import BASELINES
from .protocol import Task, column_ranges, squared_errors


def plain(frame: pd.DataFrame, schema: Schema) -> pd.DataFrame:
    """The modelled columns as floats and categories, which is what the baselines and the metric take."""
    numbers = {column.name: as_numbers(frame[column.name], column.kind) for column in schema.numbers}
    labels = {c.name: pd.Categorical(c.encode(frame[c.name]), range(len(c.labels))) for c in schema.labels}
    return pd.DataFrame(numbers | labels)


def cells_to_hide(table: pd.DataFrame, schema: Schema, share: float = 0.1) -> np.ndarray:
    """Random modelled cells, sparing each column's first value and all those of a column with few."""
    present = table.notna().to_numpy() & table.columns.isin([column.name for column in schema.modelled])
    return (np.random.default_rng(0).random(table.shape) < share) & (present.cumsum(0) > 1) & (present.sum(0) >= 10)


def errors_by_column(
    table: pd.DataFrame, hidden: np.ndarray, filled: pd.DataFrame, schema: Schema, train: pd.DataFrame | None = None
) -> pd.DataFrame:
    """On the `hidden` cells: each number's RMSE in its own units (days for dates), and each label's error rate.

    The baselines learn from the rows of `train`, or else from the cells of `table` that are not hidden.
    """
    truth, shown = plain(table, schema), plain(table.mask(hidden), schema)
    task = Task(shown if train is None else plain(train, schema), truth, shown, column_ranges(truth))
    guesses = {"tabvae": plain(filled, schema)} | {name: BASELINES[name](task, 0) for name in ("mean", "knn")}
    units = pd.Series({column.name: 1.0 if column.kind == "number" else DAY for column in schema.numbers}, dtype=float)
    errors = pd.DataFrame(
        {name: squared_errors(truth, guess, units).where(task.hidden).mean() for name, guess in guesses.items()}
    )
    errors.loc[units.index] **= 0.5
    return errors.assign(
        measure=np.where(errors.index.isin(units.index), "RMSE", "error rate"), cells=task.hidden.sum(0)
    )
