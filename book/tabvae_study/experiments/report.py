"""Checks of an imputer on a user's own table."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tabvae import multiple
from tabvae.files import WRITABLE
from tabvae.multiple.rubin import by_term
from tabvae.schema import Schema
from tabvae.schema.columns import DAY, as_numbers

from .baselines import BASELINES
from .protocol import Task, column_ranges, squared_errors


def check_output(path: str | Path, output: str | Path) -> None:
    """Refuse, before any work is done, an output that cannot be written or that is the input."""
    output = Path(output)
    if output.exists() and output.samefile(path):
        raise ValueError(f"output is the input file, {output}; choose another name.")
    if output.suffix.lower() not in WRITABLE or not output.parent.is_dir():
        raise ValueError(
            f"output must be in a folder that exists, and end in {', '.join(WRITABLE)}; {output} does not."
        )


def plain(frame: pd.DataFrame, schema: Schema) -> pd.DataFrame:
    """The modelled columns as floats and categories, which is what the baselines and the metric take."""
    numbers = {column.name: as_numbers(frame[column.name], column.kind) for column in schema.numbers}
    labels = {
        c.name: pd.Categorical.from_codes(
            np.nan_to_num(c.encode(frame[c.name]), nan=-1).astype(int), range(len(c.labels))
        )
        for c in schema.labels
    }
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


def pool(estimates: np.ndarray, variances: np.ndarray, alpha: float = 0.05) -> dict[str, Any]:
    """:func:`tabvae.pool` as a dictionary. Its values are numbers for one term, and arrays for several."""
    pooled = multiple.pool(estimates, variances, alpha=alpha)
    within = by_term(variances, "variance").mean()
    results = {
        "estimate": pooled.estimate,
        "standard error": pooled.se,
        "lower": pooled.lower,
        "upper": pooled.upper,
        "share due to gaps": (1 - within[pooled.index] / pooled.se**2).fillna(0).clip(lower=0),
    }
    return {key: values.item() if len(pooled) == 1 else values.to_numpy() for key, values in results.items()}
