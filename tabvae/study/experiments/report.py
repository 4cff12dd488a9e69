"""Checks of an imputer on a user's own table."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import t

from ...files import WRITABLE
from ...schema import Schema
from ...schema.columns import DAY, as_numbers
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


def errors_by_column(table: pd.DataFrame, hidden: np.ndarray, filled: pd.DataFrame, schema: Schema) -> pd.DataFrame:
    """On the `hidden` cells: each number's RMSE in its own units (days for dates), and each label's error rate."""
    truth, shown = plain(table, schema), plain(table.mask(hidden), schema)
    task = Task(shown, truth, shown, column_ranges(truth))
    guesses = {"tabvae": plain(filled, schema)} | {name: BASELINES[name](task, 0) for name in ("mean", "knn")}
    units = pd.Series({column.name: 1.0 if column.kind == "number" else DAY for column in schema.numbers}, dtype=float)
    errors = pd.DataFrame(
        {name: squared_errors(truth, guess, units).where(task.hidden).mean() for name, guess in guesses.items()}
    )
    errors.loc[units.index] **= 0.5
    return errors.assign(
        measure=np.where(errors.index.isin(units.index), "RMSE", "error rate"), cells=task.hidden.sum(0)
    )


def pool(estimates: np.ndarray, variances: np.ndarray, alpha: float = 0.05) -> dict[str, float]:
    """Rubin's rules, from one estimate and its squared standard error for each completed table."""
    m, estimate = len(estimates), float(np.mean(estimates))
    between = (1 + 1 / m) * np.var(estimates, ddof=1)
    total = np.mean(variances) + between
    share = between / total if total else 0.0
    margin = t.ppf(1 - alpha / 2, (m - 1) / max(share**2, 1e-12)) * total**0.5
    return {
        "estimate": estimate,
        "standard error": total**0.5,
        "lower": estimate - margin,
        "upper": estimate + margin,
        "share due to gaps": share,
    }
