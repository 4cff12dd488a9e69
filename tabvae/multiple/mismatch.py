"""Whether a model was fitted on tables that were not drawn for it, and so has terms that the draws have shrunk."""

from typing import Any

import numpy as np
import pandas as pd

from .regression import centred
from .results import model_of, terms_of

DRAWN_FOR = "tabvae"
"""The key in a completed table's `attrs` that holds the `formula`, `family` and `event` which it was drawn for."""


def refuse_mismatch(results: list[Any]) -> None:
    """Any draws keep a straight slope, except in a Cox model. Other terms must be in the analysis that was named."""
    model: Any = model_of(results[0]) if len(results) > 1 else None
    data = getattr(model, "data", None)
    table = getattr(data, "frame", getattr(data, "orig_exog", None))
    if not isinstance(table, pd.DataFrame) or DRAWN_FOR not in table.attrs:
        return
    if all(np.array_equal(result.params, results[0].params) for result in results):
        return  # the model uses no drawn value
    if len(table) > len(model.exog):  # it has dropped the rows that still had gaps
        kept = np.delete(np.arange(len(table)), model.data.missing_row_idx)
        table = table.loc[model.data.row_labels] if table.index.is_unique else table.take(kept)
    try:
        design = drawn_design(table, model)
    except ValueError:  # the analysis's columns have been renamed or dropped, so there is nothing to judge by
        return
    if is_cox := hasattr(model, "status"):
        unserved = [] if spans(design, model.exog) else ["a Cox model's slopes"]
    else:
        served = np.hstack([design, table.select_dtypes(["number", "bool"]).dropna(axis=1).to_numpy(float)])
        unserved = [
            f"the term {':'.join(factors)}"
            for factors, place in terms_of(model).items()
            if not (is_factor(factors, model.exog[:, place]) or spans(served, model.exog[:, place]))
        ]
    if unserved:
        formula = getattr(model, "formula", f"{model.endog_names} ~ {' + '.join(map(str, model.exog_names))}")
        events = (repr(name) for name in table if is_cox and np.array_equal(table[name], model.status))
        event = f", event={next(events, '...')}" if is_cox else ""
        raise ValueError(
            f"These tables were not drawn for this model, and would shrink {unserved[0]}. Draw them with "
            f"impute_many(X, analysis={formula!r}{event})."
        )


def drawn_design(table: pd.DataFrame, model: Any) -> np.ndarray:
    """The terms that `table` was drawn for, if that analysis has the same outcome as `model`, and is of its kind."""
    drawn_for, none = table.attrs[DRAWN_FOR], np.zeros((len(table), 0))
    if drawn_for["formula"] is None or (drawn_for["event"] is not None) != hasattr(model, "status"):
        return none
    from .analysis import Analysis

    analysis = Analysis(table, **drawn_for)
    outcome = analysis.outcome(analysis.outcomes[0], analysis.filled[analysis.outcomes[0]])
    return analysis.design(analysis.filled) if spans(outcome[:, None], model.endog) else none


def is_factor(factors: tuple[str, ...], X: np.ndarray) -> bool:
    """Whether a term only tells apart the levels of one variable."""
    return len(factors) <= 1 and len(np.unique(X, axis=0)) <= X.shape[1] + 1


def spans(X: np.ndarray, Y: np.ndarray) -> bool:
    """Whether every column of `Y` is a linear function of those of `X`."""
    X, Y = centred(np.nan_to_num(X, posinf=0, neginf=0)), centred(Y)
    X = X / np.linalg.norm(X, axis=0).clip(1e-300)
    residuals = Y - X @ np.linalg.lstsq(X, Y)[0]
    return bool(np.all(np.linalg.norm(residuals, axis=0) <= 1e-4 * np.linalg.norm(Y, axis=0) + 1e-9))
