"""What the four models gain over each other at our sizes, where all are tuned alike, on five random splits."""

import pandas as pd

from ..experiments.published import on_five_splits
from ..harness.names import SMALL_TABLES, VAES
from .contests import NEW_MODELS
from .verdicts import Interval, gain_over

RUNS = ["dataset", "seed"]


def own_gains() -> pd.Series:
    """Each new model's gain over the baseline in filling gaps."""
    error = on_five_splits("imputation").pivot_table("rmse", RUNS, "model").loc[SMALL_TABLES]
    return pd.Series({model: gain_over(error[model], error["p-pvae"]) for model in NEW_MODELS})


def areas() -> pd.DataFrame:
    """The AUIC: a row for each table and split, and a column for each strategy and model."""
    return on_five_splits("acquisition").pivot_table("auic", RUNS, ["strategy", "model"])


def reward_then_model() -> tuple[Interval, Interval]:
    """What the PVAEs gain from Rupert's reward, and what Rupert itself gains after that."""
    auic = areas()
    by_variance, by_eddi = auic.variance[VAES], auic.eddi[VAES]
    return gain_over(by_variance.stack(), by_eddi.stack()), gain_over(auic.variance.rupert, by_variance.mean(axis=1))
