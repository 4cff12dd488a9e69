"""Table 2: one run follows one strategy through a split's test rows."""

import json
from collections.abc import Sequence

import numpy as np
import pandas as pd
import torch
from torch.distributions import kl_divergence

from ..acquisition.plan import DRAWS
from ..acquisition.rewards import simulate
from ..asking import acquire
from ..datasets import load_dataset
from ..models import PVAE
from .cache import fit_once
from .imputation import VAES, imputer_for, keys_for, task_for
from .protocol import hide_cells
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
    runs = [
        acquire(imputer, task.truth, data.targets, strategy=strategy, groups=data.groups, random_state=r)
        for r in orders
    ]
    curve = np.mean([[task.target_error(step) for step in run.predictions] for run in runs], axis=0)
    row = {"auic": curve.sum(), "first": runs[0].order.iloc[0, 0], "curve": json.dumps(curve.round(4).tolist())}
    return Outcome(pd.DataFrame([row]), vars(imputer.model_.recipe) | {"answers_drawn": DRAWS})


@torch.no_grad()
def eddi_terms(session: Session, dataset: str, model: str, seed: int) -> Outcome:
    """For each first question, in nats: EDDI's first term, its reward, and what the reward is meant to estimate.

    That is the information about the target, here taken from the fall in its variance as if it were Gaussian.
    """
    data, task = load_dataset(dataset), task_for(dataset, seed, session)
    imputer = fit_once(imputer_for(dataset, model, seed, session), task.train)
    empty = hide_cells(task.truth[:1], seed, 1.0)
    network, (_, x, observed) = imputer.model_, imputer.encode(empty)
    assert isinstance(network, PVAE)
    targets = torch.tensor(imputer.schema_.positions(data.targets))
    reward, fall = (
        imputer.rank_questions(empty, data.targets, strategy=s).iloc[0].dropna() for s in ("eddi", "variance")
    )
    drawn, before = simulate(network, x, observed, targets, DRAWS, means=False), network.encode(x, observed)
    alone = torch.eye(x.shape[1], dtype=torch.bool, device=x.device)[imputer.schema_.positions(reward.index)]
    first_term = [
        float(kl_divergence(network.encode(drawn, one.expand_as(drawn)), before).sum()) / DRAWS for one in alone
    ]
    information = -np.log1p(-fall / float(network.variance(x, observed)[0, targets].sum())) / 2
    table = pd.DataFrame({"first_term": first_term, "reward": reward, "information": information})
    return Outcome(table.rename_axis("question").reset_index())
