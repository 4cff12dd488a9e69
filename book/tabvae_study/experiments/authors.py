"""The authors' networks on five fresh splits of the paper's seven tables, with one training for all the tables."""

import json
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from tabvae.datasets import Dataset, load_dataset
from tabvae.imputer import Imputer

from ..harness.experiment import Experiment, Key, Outcome, Session
from ..harness.fits import SavedFit, saved_fit
from . import imputation, questions, search
from .folds import draws_for, their_strategy
from .protocol import Task

BUDGETS = {"p-pvae": 81_000, "te-pvae": 25_200, "t-pvae": 5400, "rupert": 12_000}
"""The steps beyond which neither Yacht's nor Kin8nm's validation error fell by 2%, up to eight CPU minutes a fit."""

MOST_VALIDATION_ROWS = 200
"""How many validation rows are asked questions, to choose the best model by."""


def settings_for(dataset: str, model: str, elbo: str = "all") -> Key:
    """The authors' networks, with what their code sets for each table."""
    settings = search.settings_for(dataset, model, elbo, steps=BUDGETS[model], checks=40, least_deviation=0.0)
    if dataset == "concrete" or elbo == "visible":
        settings["keep"] = "last"
    return settings


def fitted(session: Session, dataset: str, model: str, seed: int, elbo: str = "all") -> tuple[SavedFit, Task]:
    task, settings = imputation.task_for(dataset, seed, session), settings_for(dataset, model, elbo)
    imputer = Imputer(
        model, relations=False, whole_numbers=False, settings=settings, device=session.device, random_state=seed
    )
    return saved_fit(session, f"{dataset}-{model}-{elbo}-{seed}-{settings['steps']}", imputer, task.train), task


def recipe_of(dataset: str, model: str, seed: int, elbo: str = "all") -> Key:
    return imputation.recipe_of(dataset, model, seed, **settings_for(dataset, model, elbo))


def errors(session: Session, seed: int, **key: Any) -> Outcome:
    """Table 1's error, on the test rows and on the validation rows."""
    fit, task = fitted(session, seed=seed, **key)
    row = {
        "rmse": task.rmse(fit.imputer.transform(task.shown)),
        "seconds": fit.seconds,
        "error_rate": float("nan"),
        "validation": imputation.validation_error(fit.imputer, task, seed, fit.held_out),
    }
    return Outcome(pd.DataFrame([row]))


def errors_and_area(session: Session, **key: Any) -> Outcome:
    """`errors`, and the AUIC under the paper's strategy."""
    area = follow(session, strategy=their_strategy(key["model"]), **key).rows.auic
    return Outcome(errors(session, **key).rows.assign(auic=area))


def learning(session: Session, **key: Any) -> Outcome:
    """What the second half of training gained, and the history of its checks."""
    imputer = fitted(session, **key)[0].imputer
    history = json.dumps(imputer.history_.map(lambda value: float(f"{value:.4g}")).to_dict("list"))
    return Outcome(pd.DataFrame([{"gain": imputation.late_gain(imputer), "history": history}]))


def validation_area(fit: SavedFit, task: Task, data: Dataset, model: str) -> float:
    """The AUIC on the validation rows, under the paper's strategy."""
    rows = task.train.iloc[fit.held_out[: min(MOST_VALIDATION_ROWS, len(task.truth))]]
    asked, strategy = replace(task, truth=rows), their_strategy(model)
    return questions.scored(fit.imputer, asked, data, strategy, draws_for(model, strategy))["auic"]


def follow(session: Session, dataset: str, model: str, strategy: str, **key: Any) -> Outcome:
    """Table 2's curve. The paper's strategy also gets an AUIC on the validation rows."""
    (fit, task), data = fitted(session, dataset, model, **key), load_dataset(dataset)
    row = questions.scored(fit.imputer, task, data, strategy, draws_for(model, strategy))
    row["validation"] = validation_area(fit, task, data, model) if strategy == their_strategy(model) else float("nan")
    return Outcome(pd.DataFrame([row]))


def settings_with_strategy(strategy: str, **key: Any) -> Key:
    drawn = {"answers_drawn": draws_for(key["model"], strategy), "random_orders": questions.RANDOM_ORDERS}
    return recipe_of(**key) | drawn


def probe(key: Key) -> Key:
    return search.probe(key) | {"seed": 0}


score = Experiment(errors, probe, recipe_of)
score_visible = Experiment(partial(errors_and_area, elbo="visible"), probe, partial(recipe_of, elbo="visible"))
progress = Experiment(learning, probe, recipe_of)
information_curve = Experiment(follow, probe, settings_with_strategy)
