"""Names that no chapter uses, and that the chapters of an earlier release do."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from ..experiments.authors import ENOUGH
from ..experiments.protocol import paper_seed
from ..experiments.published import on_five_splits
from ..harness.names import PAPER_MODELS
from .figures import beside, lowest, show
from .lewis import RUNS, elbo_contest, errors

ROUNDING = 0.005
"""The paper prints two decimals, so a result this far above its figure may still equal it."""


def show_beside(ours: pd.DataFrame, theirs: pd.DataFrame, digits: int = 3) -> None:
    """`beside`, with each row's lowest in bold, and a dagger where ours is worse than the published figure."""
    show(beside(ours, theirs, digits), best=lowest(ours), missed=ours > theirs.reindex_like(ours) + ROUNDING)


def quote(**values: Any) -> None:
    """Make values available to the chapter's prose, through the `glue:text` role."""
    from myst_nb import glue

    for name, value in values.items():
        glue(name, value.item() if isinstance(value, np.generic) else value, display=False)


def paired(differences: pd.Series, digits: int = 3) -> str:
    """A mean with its standard error."""
    return f"{differences.mean():.{digits}f} ± {differences.sem():.{digits}f}"


def gains(measure: Callable[[str], pd.DataFrame], sizes: str, claimed: list[str], rivals: list[str]) -> pd.DataFrame:
    """On each table: each side's best model by its mean validation error, and the first's gain over the second."""
    validation = errors("authors", "validation").groupby("dataset").mean()
    picks = pd.DataFrame({"claimed": validation[claimed].idxmin(axis=1), "rival": validation[rivals].idxmin(axis=1)})
    scores, rows = measure(sizes), {}
    for dataset, (first, second) in picks.iterrows():
        splits = scores.loc[dataset]
        five, own = splits[splits.index < 10].tail(5), splits.loc[paper_seed(dataset)]
        rows[dataset] = [1 - (five[first] / five[second]).mean(), 1 - own[claimed].min() / own[rivals].min()]
    return picks.join(pd.DataFrame(rows, ["five splits", "paper's split"]).T)


def elbo_gains(sizes: str) -> pd.Series:
    """On each table, the share by which the paper's ELBO lowers the error against the visible-only one."""
    if sizes == "authors":
        return elbo_contest().gain.groupby("dataset").mean()
    visible, papers = (on_five_splits(name).set_index([*RUNS, "model"]).rmse for name in ("elbo", "imputation"))
    return relative_gains(papers.reindex_like(visible), visible)


def unconverged() -> list[str]:
    """The models whose second half of training still lowered the validation error."""
    gain = on_five_splits("authors-progress").groupby("model").gain.mean()
    return [model for model in PAPER_MODELS if gain[model] > ENOUGH]


def relative_gains(claimed: pd.Series, rival: pd.Series) -> pd.Series:
    """On each table, the mean share by which the `claimed` errors are below the `rival` ones of the same runs."""
    return (1 - claimed / rival).groupby("dataset").mean()
