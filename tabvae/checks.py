"""The arguments that every estimator shares."""

from numbers import Integral
from typing import TypeAlias

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state

Table: TypeAlias = pd.DataFrame | np.ndarray
RandomState: TypeAlias = int | np.random.RandomState | None


def draw_seed(random_state: RandomState) -> int:
    """A seed from `random_state`; None takes fresh entropy, so that numpy's global state is left alone."""
    generator = np.random.RandomState() if random_state is None else check_random_state(random_state)
    return int(generator.randint(2**31 - 1))


def check_count(name: str, count: int, least: int = 1) -> None:
    if isinstance(count, bool) or not isinstance(count, Integral) or count < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {count!r}.")


def check_alpha(alpha: float) -> None:
    if not (isinstance(alpha, float | np.floating) and 0 < alpha < 1):
        raise ValueError(f"alpha must lie strictly between 0 and 1, not {alpha!r}.")
