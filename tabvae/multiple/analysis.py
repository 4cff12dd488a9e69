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

    def __init__(self, frame: pd.DataFrame, formula: str, family: str, event: Hashable) -> None:
        check_family(family, event)
        self.family = family
        self.data = pd.DataFrame({name: plain(values) for name, values in frame.reset_index(drop=True).items()})
        self.filled = self.data.ffill().bfill()
        left, right = matrices(formula, self.filled)
        self.left, self.right = left.model_spec, right.model_spec
        self.terms, self.covariates = self.right.column_names, sorted(self.right.required_variables)
        self.outcomes = [outcome_name(self.left, self.covariates, family)]
        if family == "binomial":
            check_zero_or_one(np.asarray(left)[:, -1], f"The outcome {self.outcomes[0]!r}")
        if family == "cox":
            if event not in frame.columns or event in [*self.outcomes, *self.covariates]:
                raise ValueError(f"event is {event!r}, and must be a column of the table that is not in the formula.")
            check_zero_or_one(self.filled[event], f"The event {event!r}")
            self.outcomes.append(event)
        for side in left, right:
            complete = self.data[list(side.model_spec.required_variables)].notna().all(axis=1)
            if not (finite := np.isfinite(np.asarray(side, float)[complete]).all(0)).all():
                raise ValueError(f"The term {side.model_spec.column_names[finite.argmin()]!r} is not always finite.")

    def design(self, data: pd.DataFrame) -> np.ndarray:
        return evaluated(self.right, data)

    def outcome(self, name: Hashable, values: pd.Series) -> np.ndarray:
        """What the model is fitted to, for these values of one of the `outcomes`."""
        return evaluated(self.left, values.to_frame(name))[:, -1] if name == self.outcomes[0] else values.to_numpy()

    def accepts(self, name: Hashable, values: pd.Series) -> bool:
        """Whether a column may take values that it does not hold. In a spline, or as a factor, it may not."""
        rows = self.filled.take(np.zeros(len(values), int))
        rows[name] = values.array
        try:
            with warnings.catch_warnings(action="error", category=formulaic.errors.DataMismatchWarning):
                warnings.simplefilter("ignore", RuntimeWarning)
                self.right.get_model_matrix(rows)
        except (formulaic.errors.FormulaicError, formulaic.errors.DataMismatchWarning):
            return False
        return True


def evaluated(side: Any, data: pd.DataFrame) -> np.ndarray:
    with warnings.catch_warnings(action="ignore"):  # a candidate for which a term is not finite is never chosen
        return np.asarray(side.get_model_matrix(data.reset_index(drop=True)), float)


def check_family(family: str, event: Hashable) -> None:
    if family not in FAMILIES:
        raise ValueError(f"Unknown family {family!r}; choose from {', '.join(FAMILIES)}.")
    if (family == "cox") != (event is not None):
        raise ValueError("family='cox' needs event=, the column that says whose event was seen; no other takes it.")


def outcome_name(left: Any, covariates: list[str], family: str) -> Hashable:
    names = list(left.required_variables)
    if len(names) != 1 or names[0] in covariates:
        raise ValueError(f"The formula's left side must use one column that its right side does not; it uses {names}.")
    if (labels := len(left.column_names)) > (1 if family == "cox" else 2):
        raise ValueError(f"The outcome {names[0]!r} holds {labels} labels, which family={family!r} cannot fit.")
    return names[0]


def plain(values: pd.Series) -> pd.Series:
    """Floats or categories, which a formula reads quickly and in only one way."""
    return values.astype(float if is_numeric_dtype(values) or is_bool_dtype(values) else "category")


def matrices(formula: str, data: pd.DataFrame) -> Any:
    """Both sides of the formula. It may use the table's columns and `np`, and no other names."""
    try:
        with warnings.catch_warnings(action="ignore"):
            sides = formulaic.model_matrix(formula, data, context={}, output="numpy", na_action="ignore")
    except formulaic.errors.FormulaicError as error:
        cause = str(error).partition("\n")[0]
        raise ValueError(f"The analysis {formula!r} does not fit the columns {list(data)[:30]}. {cause}") from error
    if not isinstance(getattr(sides, "rhs", None), formulaic.ModelMatrix):
        raise ValueError(f"analysis must be a formula with an outcome, such as 'y ~ a * b', not {formula!r}.")
    return sides


def check_zero_or_one(values: Any, name: str) -> None:
    if set(found := pd.unique(values).tolist()) != {0, 1}:
        raise ValueError(f"{name} must hold both 0 and 1, or False and True, and nothing else; it holds {found[:5]}.")
