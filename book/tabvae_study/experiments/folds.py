"""The authors' networks, trained as the search chose, on ten folds of each table and on the paper's own split.

The folds decide the verdicts. The paper's split, which has no `fold`, gives its Tables 1 and 2.
"""

import json
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold

from tabvae import Imputer, load_dataset
from tabvae.acquisition.plan import DRAWS

from ..harness.experiment import Experiment, Key, Outcome, Session
from ..harness.fits import SavedFit
from ..harness.names import PAPER_MODELS, SMALL_TABLES, VAES
from . import imputation, questions, search
from .protocol import Task, column_ranges, hide_cells, paper_seed

FOLDS = KFold(10, shuffle=True, random_state=100)
MASKS = 20
"""Each row of a fold is scored under this many patterns of hidden cells."""
MOST_ASKED = 200
"""The most rows of a fold, or of the validation rows, that are asked questions. Only Kin8nm has more."""
AUTHORS_DRAWS = 100
"""The answers that the authors imagine for each question. The strategies that we add keep the package's ten."""
DRAWN_ROWS = 2000


def their_strategy(model: str) -> str:
    return "eddi-means" if model in VAES else "variance"


def strategies(model: str) -> list[str]:
    return [*(["eddi-means", "eddi"] if model in VAES else []), "variance", "static", "random"]


def draws_for(model: str, strategy: str) -> int:
    return AUTHORS_DRAWS if strategy == their_strategy(model) else DRAWS


PAPER_FITS = search.KEYS
PAPER_CURVES = [
    {"dataset": dataset, "model": model, "strategy": strategy}
    for dataset in SMALL_TABLES
    for model in PAPER_MODELS
    for strategy in strategies(model)
]
FOLD_FITS = [key | {"fold": fold} for fold in range(FOLDS.n_splits) for key in PAPER_FITS]
FOLD_CURVES = [key | {"fold": fold} for fold in range(FOLDS.n_splits) for key in PAPER_CURVES]


def task_for(session: Session, dataset: str, fold: int | None) -> Task:
    """A fold's test rows stand `MASKS` times one after another, each time with other cells hidden."""
    if fold is None:
        return imputation.task_for(dataset, paper_seed(dataset), session)
    frame = load_dataset(dataset).frame
    train, test = list(FOLDS.split(frame))[fold]
    truth = frame.iloc[np.tile(test[:2] if session.rehearsing else test, MASKS)]
    return Task(frame.iloc[train], truth, hide_cells(truth, fold), column_ranges(frame))


def fitted(
    session: Session, dataset: str, model: str, elbo: str = "all", fold: int | None = None
) -> tuple[SavedFit, Task]:
    task, training = task_for(session, dataset, fold), search.chosen(dataset, model, elbo)
    split, seed = ("paper", paper_seed(dataset)) if fold is None else (f"fold{fold}", fold)
    return search.fitted(session, task, split, seed, dataset, model, elbo=elbo, **training), task


def coherence(imputer: Imputer, train: pd.DataFrame, rows: int) -> float:
    """The share of the covariances between a table's numbers that its draws of whole rows keep.

    It is the slope of the drawn covariances on the true ones, in standard units: 1 if the draws agree with each other
    as real cells do, and 0 if they are independent. Noise that a decoder adds to each cell does not lower it.
    """
    numbers = train.select_dtypes("number")
    empty = hide_cells(train.iloc[[0] * rows], seed=0, share=1.0)
    drawn = pd.DataFrame(imputer.sample(empty, 1)[0])[numbers.columns]
    pairs = np.triu_indices(numbers.shape[1], 1)
    true, kept = ((table / numbers.std()).cov().to_numpy()[pairs] for table in (numbers, drawn))
    return float(kept @ true / (true @ true))


def spread_over_masks(task: Task, filled: pd.DataFrame) -> float:
    """The standard deviation of a fold's error from one pattern of hidden cells to another."""
    parts = np.array_split(np.arange(len(filled)), MASKS)
    tasks = [replace(task, truth=task.truth.iloc[rows], shown=task.shown.iloc[rows]) for rows in parts]
    errors = [each.rmse(filled.iloc[rows]) for each, rows in zip(tasks, parts, strict=True) if each.hidden.any()]
    return float(np.std(errors, ddof=1))


def errors(session: Session, **key: Any) -> Outcome:
    """One fit's error on its hidden test `cells` and on its validation rows, and how its training went."""
    fit, task = fitted(session, **key)
    filled = fit.imputer.transform(task.shown)
    row = {
        "rmse": task.rmse(filled),
        "cells": task.hidden.sum(),
        "validation": search.validation_error(session, fit, task),
        "coherence": coherence(fit.imputer, task.train, 50 if session.rehearsing else DRAWN_ROWS),
        **search.steadiness(fit),
        "seconds": fit.seconds,
    }
    if "fold" in key:
        row["mask_deviation"] = spread_over_masks(task, filled)
    return Outcome(pd.DataFrame([row]))


def curve_on(rows: pd.DataFrame, fit: SavedFit, task: Task, dataset: str, model: str, strategy: str) -> np.ndarray:
    """The target's error over `rows` after 0, 1, … answers. A random order is drawn several times for each row."""
    copies = questions.RANDOM_ORDERS if strategy == "random" else 1
    asked = replace(task, truth=pd.concat([rows] * copies))
    run = questions.ask(fit.imputer, asked, load_dataset(dataset), strategy, 0, draws_for(model, strategy))
    return asked.curve([run.predictions])


def follow(session: Session, dataset: str, model: str, strategy: str, fold: int | None = None) -> Outcome:
    """One information curve. The paper's strategy also gets an AUIC on the validation rows, to choose a model by."""
    fit, task = fitted(session, dataset, model, fold=fold)
    rows = task.truth if fold is None else task.truth[: min(len(task.truth) // MASKS, MOST_ASKED)]
    curve = curve_on(rows, fit, task, dataset, model, strategy)
    row = {"auic": curve.sum(), "rows": len(rows), "validation": np.nan, "curve": json.dumps(curve.round(5).tolist())}
    if strategy == their_strategy(model):
        held_out = task.train.iloc[fit.held_out[: 2 if session.rehearsing else MOST_ASKED]]
        row["validation"] = curve_on(held_out, fit, task, dataset, model, strategy).sum()
    return Outcome(pd.DataFrame([row]))


def settings_of_fit(dataset: str, model: str, elbo: str = "all", fold: int | None = None) -> Key:
    return search.recipe_of(dataset, model, elbo, **search.chosen(dataset, model, elbo))


def settings_of_curve(strategy: str, **key: Any) -> Key:
    asking = {"answers_drawn": draws_for(key["model"], strategy), "random_orders": questions.RANDOM_ORDERS}
    return settings_of_fit(**key) | asking


def probe(key: Key) -> Key:
    return search.probe(key) | ({"fold": 0} if "fold" in key else {})


score = Experiment(errors, probe, settings_of_fit)
information_curve = Experiment(follow, probe, settings_of_curve)
