"""Table 2: one run follows one strategy through a split's test rows."""

import json
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..acquisition.plan import DRAWS
from ..datasets import load_dataset
from ..interview import acquire
from .cache import fit_once
from .imputation import VAES, imputer_for, keys_for, task_for
from .runs import Key, Outcome, Session

STRATEGIES = ["eddi", "variance", "static", "random"]
RANDOM_ORDERS = 5


def keys_with_strategies(datasets: Sequence[str], models: Sequence[str], seeds: Sequence[int | str]) -> list[Key]:
    """Strategies change slowest, so that two workers do not both fit a model that the cache lacks."""
    return [
        {"dataset": key["dataset"], "model": key["model"], "strategy": strategy, "seed": key["seed"]}
        for strategy in STRATEGIES
        for key in keys_for(datasets, models, seeds)
        if strategy != "eddi" or key["model"] in VAES
    ]


def information_curve(session: Session, dataset: str, model: str, strategy: str, seed: int) -> Outcome:
    """The target's error after 0, 1, … answers, and AUIC, its plain sum."""
    data, task = load_dataset(dataset), task_for(dataset, seed, session)
    imputer = fit_once(imputer_for(dataset, model, seed, session), task.train)
    orders = range(RANDOM_ORDERS if strategy == "random" else 1)
    runs = [acquire(imputer, task.truth, data.targets, strategy=strategy, groups=data.groups, random_state=r) for r in orders]
    curve = np.mean([[task.target_error(step) for step in run.predictions] for run in runs], axis=0)
    row = {"auic": curve.sum(), "first": runs[0].order.iloc[0, 0], "curve": json.dumps(curve.round(4).tolist())}
    return Outcome(pd.DataFrame([row]), vars(imputer.model_.recipe) | {"answers_drawn": DRAWS})
