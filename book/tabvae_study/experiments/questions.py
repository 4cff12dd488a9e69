"""Table 2: one run follows one strategy through a split's test rows."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch.distributions import kl_divergence

from tabvae.acquisition import Acquisition, Reward, acquire
from tabvae.acquisition.eddi import simulate
from tabvae.acquisition.plan import DRAWS, EDDI
from tabvae.datasets import Dataset, load_dataset
from tabvae.imputer import Imputer
from tabvae.models import MODELS, PVAE

from ..harness.experiment import Experiment, Key, Outcome, Session
from .imputation import imputer_for, keys_for, recipe_of, task_for
from .protocol import Task, hide_cells

STRATEGIES = ["eddi", "variance", "static", "random"]
RANDOM_ORDERS = 5


def keys_with_strategies(datasets: Sequence[str], models: Sequence[str], seeds: Sequence[int | str]) -> list[Key]:
    """Strategies change slowest, so that two workers do not both fit a model that the cache lacks."""
    return [
        {"dataset": key["dataset"], "model": key["model"], "strategy": strategy, "seed": key["seed"]}
        for strategy in STRATEGIES
        for key in keys_for(datasets, models, seeds)
        if strategy not in EDDI or MODELS[key["model"]].has_latent
    ]


def ask(
    imputer: Imputer, task: Task, data: Dataset, strategy: str | Reward, seed: int, draws: int = DRAWS
) -> Acquisition:
    options: dict[str, Any] = {"strategy": strategy, "groups": data.groups, "draws": draws}
    return acquire(imputer, task.truth, data.target, random_state=seed, **options)


def predictions(imputer: Imputer, task: Task, data: Dataset, strategy: str | Reward, seed: int) -> list[pd.DataFrame]:
    return ask(imputer, task, data, strategy, seed).predictions


def scored(imputer: Imputer, task: Task, data: Dataset, strategy: str) -> dict[str, Any]:
    """The target's error after 0, 1, … answers; AUIC, its plain sum; and the first row's first question."""
    orders = range(RANDOM_ORDERS if strategy == "random" else 1)
    runs = [ask(imputer, task, data, strategy, order) for order in orders]
    return {"first": runs[0].order.iloc[0, 0]} | with_area(task.curve(run.predictions for run in runs))


def with_area(curve: np.ndarray) -> dict[str, Any]:
    return {"auic": curve.sum(), "curve": json.dumps(curve.round(4).tolist())}


def shared_fit(session: Session, imputer: Imputer, task: Task) -> Imputer:
    """Every strategy uses the fit of Table 1, which a rerun therefore does not train again."""
    return replace(session, rerun=False).fit(imputer, task.train)[0]


def follow(session: Session, dataset: str, model: str, strategy: str, seed: int, **settings: Any) -> Outcome:
    task = task_for(dataset, seed, session)
    imputer = shared_fit(session, imputer_for(dataset, model, seed, session, **settings), task)
    return Outcome(pd.DataFrame([scored(imputer, task, load_dataset(dataset), strategy)]))


def settings_of(strategy: str | None = None, **key: Any) -> Key:
    return recipe_of(**key) | {"answers_drawn": DRAWS, "random_orders": RANDOM_ORDERS}


def probe(key: Key) -> Key:
    """Yacht stands for every table of numbers. Iris, which has groups and a label as its target, goes with Rupert."""
    return key | {"dataset": "iris" if (key["dataset"], key["model"]) == ("iris", "rupert") else "yacht", "seed": 0}


def following(**settings: Any) -> Experiment:
    """Table 2's experiment, with these settings for every model."""
    return Experiment(partial(follow, **settings), probe, partial(settings_of, **settings))


@torch.no_grad()
def first_question(session: Session, dataset: str, model: str, seed: int) -> Outcome:
    """For each first question, in nats: EDDI's first term, its reward, and what the reward is meant to estimate.

    That is the information about the target, here taken from the fall in its variance as if it were Gaussian.
    """
    data, task = load_dataset(dataset), task_for(dataset, seed, session)
    imputer = shared_fit(session, imputer_for(dataset, model, seed, session), task)
    empty = hide_cells(task.truth[:1], seed, 1.0)
    network = imputer.model_
    assert isinstance(network, PVAE)
    rows = imputer.read(empty)[1].to(network.device)
    x, observed = rows.cells, rows.observed
    targets = torch.tensor(imputer.schema_.positions(data.targets), device=network.device)
    reward, fall = (
        imputer.rank_questions(empty, data.targets, strategy=s).iloc[0].dropna() for s in ("eddi", "variance")
    )
    drawn, before = simulate(network, x, observed, targets, DRAWS, means=False), network.encode(x, observed)
    alone = torch.eye(x.shape[1], dtype=torch.bool, device=x.device)[imputer.schema_.positions(reward.index)]
    first_term = [
        float(kl_divergence(network.encode(drawn, one.expand_as(drawn)), before).sum()) / DRAWS for one in alone
    ]
    information = -np.log1p(-fall / float(network.variance(rows, targets))) / 2
    table = pd.DataFrame({"first_term": first_term, "reward": reward, "information": information})
    return Outcome(table.rename_axis("question").reset_index())


information_curve = following()
eddi_terms = Experiment(first_question, probe, settings_of)
