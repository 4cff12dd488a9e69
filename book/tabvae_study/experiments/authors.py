"""The authors' networks on the paper's seven tables: their settings, our budgets, and the runs behind both tables."""

import json
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from tabvae.datasets import Dataset, load_dataset
from tabvae.imputer import Imputer

from ..harness.experiment import Experiment, Key, Outcome, Session
from ..harness.fits import SavedFit, saved_fit
from ..harness.names import PAPER_MODELS
from ..harness.runs import grid
from . import imputation, questions, search
from .folds import draws_for, their_strategy
from .protocol import Task

LADDERS = {
    "p-pvae": [3000, 9000, 27_000, 81_000, 180_000],
    "te-pvae": [1400, 4200, 12_600, 25_200],
    "t-pvae": [600, 1800, 5400, 16_200],
    "rupert": [600, 1800, 5400, 12_000],
}
"""Budgets in steps. Each is three times the one before, up to a cap of about eight CPU minutes for a fit."""
LADDER_KEYS = [
    key
    for dataset in ("yacht", "kin8nm")
    for model in PAPER_MODELS
    for key in grid(
        dataset=[dataset],
        model=[model],
        steps=LADDERS[model],
        seed=range(3 if (dataset, model) == ("yacht", "p-pvae") else 1),
    )
]
ENOUGH = 0.02
"""A budget is enough if no larger one lowers the validation error by this share."""

BUDGETS = {"p-pvae": 81_000, "te-pvae": 25_200, "t-pvae": 5400, "rupert": 12_000}
"""For every table: the larger of the budgets that are `enough` on the two ladders."""

LOWER_RATES = {"t-pvae": 1e-4, "rupert": 3e-4}
"""About a seventh of the learning rates behind both tables, for the two models whose training loss leaps."""

MOST_VALIDATION_ROWS = 200
"""How many validation rows are asked questions, to choose the best model by."""


def enough(rungs: pd.DataFrame) -> int:
    """The fewest steps that are enough, among the recorded rungs of one model on one table."""
    error = rungs.groupby("steps").validation.mean()
    return min(steps for steps in error.index if error.loc[steps:].min() > (1 - ENOUGH) * error[steps])


def settings_for(
    dataset: str, model: str, elbo: str = "all", steps: int | None = None, **changed: Any
) -> dict[str, Any]:
    """The authors' networks, with what their code sets for each table, and any settings that are `changed`."""
    settings = search.settings_for(dataset, model, elbo, steps=steps or BUDGETS[model], checks=40, least_deviation=0.0)
    if dataset == "concrete" or elbo == "visible":
        settings["keep"] = "last"
    return settings | changed


def fitted(
    session: Session, dataset: str, model: str, seed: int, elbo: str = "all", steps: int | None = None, **changed: Any
) -> tuple[SavedFit, Task]:
    task, settings = imputation.task_for(dataset, seed, session), settings_for(dataset, model, elbo, steps, **changed)
    imputer = Imputer(
        model, relations=False, whole_numbers=False, settings=settings, device=session.device, random_state=seed
    )
    name = "-".join(map(str, [dataset, model, elbo, seed, settings["steps"], *changed.values()]))
    return saved_fit(session, name, imputer, task.train), task


def recipe_of(dataset: str, model: str, seed: int, elbo: str = "all", steps: int | None = None, **changed: Any) -> Key:
    return imputation.recipe_of(dataset, model, seed, **settings_for(dataset, model, elbo, steps, **changed))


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


def rung(session: Session, seed: int, **key: Any) -> Outcome:
    """One budget's validation error. No test row is scored."""
    fit, task = fitted(session, seed=seed, **key)
    error = imputation.validation_error(fit.imputer, task, seed, fit.held_out)
    return Outcome(pd.DataFrame([{"validation": error, "seconds": fit.seconds}]))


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


def steadiness(session: Session, dataset: str, model: str, seed: int, learning_rate: float) -> Outcome:
    """The highest training loss at another learning rate, and both validation scores. No test row is scored."""
    fit, task = fitted(session, dataset, model, seed, learning_rate=learning_rate)
    row = {
        "peak_loss": fit.imputer.history_.loss.max(),
        "validation": imputation.validation_error(fit.imputer, task, seed, fit.held_out),
        "validation_auic": validation_area(fit, task, load_dataset(dataset), model),
    }
    return Outcome(pd.DataFrame([row]))


def settings_with_strategy(strategy: str, **key: Any) -> Key:
    drawn = {"answers_drawn": draws_for(key["model"], strategy), "random_orders": questions.RANDOM_ORDERS}
    return recipe_of(**key) | drawn


def probe(key: Key) -> Key:
    return search.probe(key) | {"seed": 0} | ({"steps": LADDERS[key["model"]][0]} if "steps" in key else {})


score = Experiment(errors, probe, recipe_of)
score_visible = Experiment(partial(errors_and_area, elbo="visible"), probe, partial(recipe_of, elbo="visible"))
progress = Experiment(learning, probe, recipe_of)
ladder = Experiment(rung, probe, recipe_of)
lower_rate = Experiment(steadiness, probe, recipe_of)
information_curve = Experiment(follow, probe, settings_with_strategy)
