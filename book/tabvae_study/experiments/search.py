"""Each of the authors' networks gets a learning rate and a budget for each table, by one search on validation rows.

The search is successive halving on the paper's split: four rates at the lowest budget, the best two of them at three
times that, and so on up to the cap. No test row is scored.
"""

import json
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tabvae import Imputer, load_dataset

from ..harness.experiment import Experiment, Key, Outcome, Session
from ..harness.fits import SavedFit, saved_fit
from ..harness.names import PAPER_MODELS, SMALL_TABLES, VAES
from ..harness.records import read_records
from . import imputation, questions
from .protocol import Task, hide_cells, paper_seed

CONTENDERS = [*((model, "all") for model in PAPER_MODELS), ("p-pvae", "visible")]
"""Each model with its bound. Rupert has none, and counts as "all"."""
KEYS = [{"dataset": table, "model": model, "elbo": elbo} for table in SMALL_TABLES for model, elbo in CONTENDERS]

RATES = [3e-4, 1e-3, 3e-3, 1e-2]
SURVIVORS = [4, 2, 1, 1]
"""How many rates are tried at each budget."""

CAPS = {"p-pvae": 135_000, "te-pvae": 18_900, "t-pvae": 10_800, "rupert": 8100}
WIDE_CAPS = {"p-pvae": 135_000, "te-pvae": 13_500, "t-pvae": 8100, "rupert": 6750}
"""The steps that fit into five CPU minutes. A transformer's steps are slower on the 14 columns of Boston and Wine."""

WORTHWHILE = 0.01
"""More steps must lower the score by this share."""
LEAP = 1.0
"""A training loss leaps if it rises by this much, in nats for each cell, from its lowest at an earlier check."""

FILLED_ROWS, ASKED_ROWS = 1000, 200
"""The validation rows are repeated or cut to these numbers. Each copy has its own gaps, or order of questions."""


def budgets(dataset: str, model: str) -> list[int]:
    cap = (WIDE_CAPS if dataset in ("boston", "wine") else CAPS)[model]
    return [cap // 27, cap // 9, cap // 3, cap]


def settings_for(dataset: str, model: str, elbo: str, **training: Any) -> Key:
    """The authors' networks, with what their code sets for single tables, and this `training`."""
    settings: Key = {"sizes": "authors", "checks": 20}
    if model in VAES:
        settings["elbo"] = elbo
    if dataset == "energy" and model in ("p-pvae", "te-pvae"):
        settings["kl_weight"] = 0.1
    if dataset in ("energy", "kin8nm") and model == "p-pvae":
        settings["token"] = "x,e,b"
    return settings | training


def fitted(session: Session, task: Task, split: str, seed: int, dataset: str, model: str, **choices: Any) -> SavedFit:
    """One network, trained on `task`, which is the table's `split`. The `choices` are its bound and its training."""
    settings = settings_for(dataset, model, **choices)
    imputer = Imputer(
        model, relations=False, whole_numbers=False, settings=settings, device=session.device, random_state=seed
    )
    name = "-".join(map(str, [dataset, split, model, choices["elbo"], choices["steps"], choices["learning_rate"]]))
    return saved_fit(session, name, imputer, task.train)


def validation_task(session: Session, fit: SavedFit, task: Task, size: int) -> Task:
    """`task`, with `size` copies of the rows that the fit held out in place of its test rows."""
    size = imputation.REHEARSED_ROWS if session.rehearsing else size
    rows = task.train.iloc[np.resize(fit.held_out, size)]
    return replace(task, truth=rows, shown=hide_cells(rows, seed=0))


def validation_error(session: Session, fit: SavedFit, task: Task) -> float:
    validation = validation_task(session, fit, task, FILLED_ROWS)
    return validation.rmse(fit.imputer.transform(validation.shown))


def steadiness(fit: SavedFit) -> dict[str, float]:
    """The highest training loss at any check, and its largest rise."""
    loss = fit.imputer.history_.loss
    return {"peak_loss": loss.max(), "rise": (loss - loss.cummin()).max()}


def trial(session: Session, dataset: str, model: str, elbo: str, **training: Any) -> Key:
    """One fit's validation scores. Its `score` weighs filling and asking alike: it is their geometric mean."""
    seed = paper_seed(dataset)
    task = imputation.task_for(dataset, seed, session)
    fit = fitted(session, task, "paper", seed, dataset, model, elbo=elbo, **training)

    rmse = validation_error(session, fit, task)
    asked = validation_task(session, fit, task, ASKED_ROWS)
    auic = asked.curve([questions.predictions(fit.imputer, asked, load_dataset(dataset), "random", seed)]).sum()
    scores = {"rmse": rmse, "auic": auic, "score": (rmse * auic) ** 0.5}

    history = fit.imputer.history_[["step", "loss", "validation_loss"]].round(3).to_dict("list")
    return training | scores | steadiness(fit) | {"seconds": fit.seconds, "history": json.dumps(history)}


def choice(trials: pd.DataFrame) -> pd.Series:
    """Of the steady trials that come within a hundredth of the best, the best of those with the fewest steps."""
    steady = trials[trials.rise < LEAP]
    good = steady[(1 - WORTHWHILE) * steady.score <= steady.score.min()]
    return good.sort_values(["steps", "score"]).iloc[0]


def ranked(trials: list[Key]) -> list[float]:
    """The learning rates of the steady trials, best first."""
    return pd.DataFrame(trials).query("rise < @LEAP").sort_values("score").learning_rate.tolist()


def halving(session: Session, dataset: str, model: str, elbo: str) -> Outcome:
    """Every trial of one search. The cap is tried only if the budget below it is the choice so far.

    If every loss leaps at some budget, a third of the lowest rate is tried there too.
    """
    ladder, rates = budgets(dataset, model), RATES
    if session.rehearsing:
        return Outcome(pd.DataFrame([trial(session, dataset, model, elbo, steps=ladder[0], learning_rate=rates[2])]))
    trials: list[Key] = []
    for steps, survivors in zip(ladder, SURVIVORS, strict=True):
        if steps == ladder[-1] and choice(pd.DataFrame(trials)).steps < ladder[-2]:
            break
        rung = [trial(session, dataset, model, elbo, steps=steps, learning_rate=rate) for rate in rates[:survivors]]
        while not ranked(rung):
            lower = min(each["learning_rate"] for each in rung) / 3
            rung.append(trial(session, dataset, model, elbo, steps=steps, learning_rate=lower))
        trials, rates = trials + rung, ranked(rung)
    return Outcome(pd.DataFrame(trials))


def chosen(dataset: str, model: str, elbo: str = "all") -> Key:
    """The `steps` and the `learning_rate` that the recorded search chose."""
    trials = read_records("search").query("dataset == @dataset and model == @model and elbo == @elbo")
    if trials.empty:
        raise ValueError(f"The record 'search' has no trials of {model} on {dataset}; make those first.")
    best = choice(trials)
    return {"steps": int(best.steps), "learning_rate": float(best.learning_rate)}


def recipe_of(dataset: str, model: str, elbo: str = "all", **training: Any) -> Key:
    return imputation.recipe_of(dataset, model, 0, **settings_for(dataset, model, elbo, **training))


def searched(dataset: str, model: str, elbo: str) -> Key:
    return recipe_of(dataset, model, elbo, steps=budgets(dataset, model)[-1], learning_rate=RATES[-1])


def probe(key: Key) -> Key:
    """Iris, which is small and has numbers, groups and a label, stands for every table."""
    return key | {"dataset": "iris"}


search = Experiment(halving, probe, searched)
