"""The analysis that the completed tables are meant for: its formula, and its fit to one of them."""

import warnings
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_numeric_dtype

try:
    import formulaic

    from .substantive import FAMILIES
except ImportError as error:
    raise ImportError(f"analysis= needs {error.name}. Install it with: pip install 'tabvae[analysis]'") from error


class Analysis:
    """A `formula` on the columns of `frame`, which `data` holds as the formula reads them.

    Its right side makes `terms` of the `covariates`. The `outcomes` are the left side's column, and then any `event`.
    """

    def __init__(self, frame: pd.DataFrame, formula: str, family: str | None, event: Hashable) -> None:
        self.formula, self.event = formula, event
        self.data = pd.DataFrame({name: plain(values) for name, values in frame.reset_index(drop=True).items()})
        self.filled = self.data.ffill().bfill()
        left, right = matrices(formula, self.filled)
        self.left, self.right = left.model_spec, right.model_spec
        self.terms, self.covariates = self.right.column_names, columns_of(self.right, self.data)
        self.outcomes: list[Hashable] = [*columns_of(self.left, self.data)]
        if len(self.outcomes) != 1 or self.outcomes[0] in self.covariates:
            raise ValueError(
                f"The formula's left side must use one column that its right side does not; it uses {self.outcomes}."
            )
        for side in left, right:
            self.check_terms(side.model_spec, np.asarray(side, float))
        self.responses = np.unique(np.asarray(left, float)[:, -1])
        self.family = self.checked_family(family)
        if event is not None:
            if event not in frame.columns or event in [*self.outcomes, *self.covariates]:
                raise ValueError(f"event is {event!r}, and must be a column of the table that is not in the formula.")
            if set(found := self.filled[event].unique().tolist()) != {0, 1}:
                raise ValueError(f"The event {event!r} must hold both 0 and 1, and nothing else; it holds {found[:5]}.")
            self.outcomes.append(event)

    def checked_family(self, family: str | None) -> str:
        """Unless one is given: a Cox model with an event, a logistic one for two values, and else a linear one."""
        [name], values, labels = self.outcomes, len(self.responses), len(self.left.column_names)
        if family is None:
            family = "cox" if self.event is not None else "binomial" if values == 2 else "gaussian"
        if family not in FAMILIES:
            raise ValueError(f"Unknown family {family!r}; choose from {', '.join(FAMILIES)}.")
        if (family == "cox") != (self.event is not None):
            raise ValueError("family='cox' needs event=, the column that says whose event was seen; no other takes it.")
        if values < 2:
            raise ValueError(f"The outcome {name!r} has the same value in every row, so there is nothing to analyse.")
        if labels > (1 if family == "cox" else 2):
            raise ValueError(
                f"The outcome {name!r} holds {labels} labels, and an analysis takes numbers or two labels."
            )
        if family == "binomial" and values > 2:
            raise ValueError(f"The outcome {name!r} must hold two values, such as both 0 and 1, and it holds {values}.")
        return family

    def check_terms(self, side: Any, matrix: np.ndarray) -> None:
        """Terms are evaluated on any set of rows, so each must be finite, and follow from its own row alone."""
        complete = np.flatnonzero(self.data[columns_of(side, self.data)].notna().all(axis=1))
        if not (finite := np.isfinite(matrix[complete]).all(0)).all():
            raise ValueError(f"The term {side.column_names[finite.argmin()]!r} is not always finite.")
        for row in {*matrix.argmin(0), *matrix.argmax(0)}:
            if not (same := np.isclose(evaluated(side, self.filled.loc[[row]])[0], matrix[row], equal_nan=True)).all():
                raise ValueError(
                    f"The term {side.column_names[same.argmin()]!r} depends on other rows than its own. Write "
                    "center(x) for x - x.mean(), scale(x) to standardise, or a number in place of the summary."
                )

    def design(self, data: pd.DataFrame) -> np.ndarray:
        return evaluated(self.right, data)

    def outcome(self, name: Hashable, values: pd.Series) -> np.ndarray:
        """What the model is fitted to, for these values of one of the `outcomes`."""
        if name != self.outcomes[0]:
            return values.to_numpy(float)
        response = evaluated(self.left, values.to_frame(name))[:, -1]
        return (response > self.responses.mean()).astype(float) if self.family == "binomial" else response

    def design_at(self, name: Hashable, values: pd.Series) -> np.ndarray | None:
        """The terms, had a column these values. None if it may take none but its own, as in a spline or a factor."""
        rows = self.filled.take(np.zeros(len(values), int))
        rows[name] = values.array
        try:
            with warnings.catch_warnings(action="error", category=formulaic.errors.DataMismatchWarning):
                warnings.simplefilter("ignore", RuntimeWarning)
                return np.asarray(self.right.get_model_matrix(rows), float)
        except (formulaic.errors.FormulaicError, formulaic.errors.DataMismatchWarning):
            return None

    def takes_log(self, name: Hashable) -> bool:
        """Whether a column is a positive covariate with a term that has no value at 0, as its log has none."""
        if name not in self.covariates or self.data[name].dtype != float or not self.data[name].min() > 0:
            return False
        at_zero = self.design_at(name, pd.Series([0.0]))
        return at_zero is not None and not np.isfinite(at_zero).all()


def evaluated(side: Any, data: pd.DataFrame) -> np.ndarray:
    with warnings.catch_warnings(action="ignore"):  # a candidate for which a term is not finite is never chosen
        return np.asarray(side.get_model_matrix(data.reset_index(drop=True)), float)


def columns_of(side: Any, data: pd.DataFrame) -> list[str]:
    """The columns that a side reads. formulaic's variable `a.b` is the column of that name, or else a method of `a`."""
    names = {each if each in data else each.root for each in side.variables if each.source != "transforms"}
    return [name for name in data if name in names]


def plain(values: pd.Series) -> pd.Series:
    """Floats or categories, which a formula reads quickly and in only one way."""
    if is_numeric_dtype(values) or is_bool_dtype(values):
        return values.astype(float)
    return values.astype("category").cat.remove_unused_categories()


def matrices(formula: str, data: pd.DataFrame) -> Any:
    """Both sides of the formula. It may use the table's columns and `np`, and no other names."""
    try:
        with warnings.catch_warnings(action="ignore"):
            sides = formulaic.model_matrix(formula, data, context={}, output="numpy", na_action="ignore")
    except (formulaic.errors.FormulaicError, SyntaxError) as error:
        cause = str(error).partition("\n")[0]
        raise ValueError(f"The analysis {formula!r} does not fit the columns {list(data)[:30]}. {cause}") from error
    if not isinstance(getattr(sides, "rhs", None), formulaic.ModelMatrix):
        raise ValueError(f"analysis must be a formula with an outcome, such as 'y ~ a * b', not {formula!r}.")
    return sides
