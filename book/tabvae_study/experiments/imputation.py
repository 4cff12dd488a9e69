"""Table 1: one run fits one imputer to one split, and scores it on the hidden test cells."""

import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import pandas as pd

from tabvae.datasets import load_dataset
from tabvae.imputer import Imputer
from tabvae.models import MODELS, model_class

from ..harness.cache import timed
from ..harness.experiment import Experiment, Key, Outcome, Session
from ..harness.names import PACKAGED_TABLES, PAPER_MODELS, SMALL_TABLES
from . import eedi, mnist
from .baselines import BASELINES, OPTIONAL
from .protocol import Task, hide_cells, long_table, paper_seed

QUICK_STEPS = {"mnist": 120, "simulated": 150}
"""The quick budget's training steps; 600 for every other table."""

LARGE_SHAPES = {"kin8nm": (7372, 9), "mnist": (55_000, 784), "eedi": (1107, 942)}
"""The shapes of the training rows that are not packaged, which are all that their recipes depend on."""

STAND_INS: dict[str, Callable[[], pd.DataFrame]] = {"simulated": lambda: eedi.simulated_class()[0], "long": long_table}
"""Tables that need no download, and take the paths of those that do."""

REHEARSED_ROWS = 8
VALIDATION_COPIES = 8


@cache
def training_shape(dataset: str) -> tuple[int, int]:
    return LARGE_SHAPES.get(dataset) or task_for(dataset, 0, Session()).train.shape


def task_for(dataset: str, seed: int, session: Session) -> Task:
    if dataset == "mnist":
        task = mnist.mnist_task(session, seed)
    else:
        task = Task.of(STAND_INS[dataset]() if dataset in STAND_INS else load_dataset(dataset).frame, seed)
    if session.hidden:
        task = replace(task, shown=hide_cells(task.truth, seed, session.hidden))
    kept = slice(REHEARSED_ROWS if session.rehearsing else None)
    return replace(task, truth=task.truth[kept], shown=task.shown[kept])


def imputer_for(
    dataset: str, model: str, seed: int, session: Session, relations: bool = False, **settings: Any
) -> Imputer:
    """At the full budget, the package's defaults. The paper's protocol has no use of Energy's exact `relations`."""
    if dataset == "mnist" and settings.get("elbo") == "joint":
        settings = mnist.JOINT | settings
    if session.sizes and model in PAPER_MODELS:
        settings |= {"sizes": session.sizes}
    usual_steps = None if session.full or model == "row-attention" else QUICK_STEPS.get(dataset, 600)
    return Imputer(
        model,
        max_steps=session.steps or usual_steps,
        relations=relations,
        whole_numbers=False,
        image_shape=mnist.SHAPE if dataset == "mnist" else None,
        settings=settings or None,
        device=session.device,
        random_state=seed,
    )


def recipe_of(dataset: str, model: str, seed: int, shape: tuple[int, int] | None = None, **settings: Any) -> Key:
    """The settings of a full-budget run; a baseline has none."""
    if model not in MODELS:
        return {}
    imputer = imputer_for(dataset, model, seed, Session("full"), **settings)
    return own_settings(imputer, *shape or training_shape(dataset))


def own_settings(imputer: Imputer, rows: int, columns: int) -> Key:
    """The settings that the imputer's model would read, on a table of this shape."""
    recipe = imputer.recipe_for(rows, columns)
    return {name: getattr(recipe, name) for name in model_class(imputer.model).Settings.names()}


def keys_for(datasets: Sequence[str], models: Sequence[str], seeds: Sequence[int | str]) -> list[Key]:
    """One key a run. The seed "paper" stands for the paper's own split of each table."""
    splits = {d: dict.fromkeys(paper_seed(d) if seed == "paper" else seed for seed in seeds) for d in datasets}
    return [{"dataset": d, "model": model, "seed": seed} for d in datasets for seed in splits[d] for model in models]


def fill(
    task: Task, session: Session, dataset: str, model: str, seed: int, **settings: Any
) -> tuple[pd.DataFrame, float, Imputer | None]:
    """The filled test rows, the CPU seconds of fitting and filling, and the fitted imputer if it is one of ours."""
    if model not in MODELS:
        return *timed(BASELINES[model], task, seed), None
    imputer, fitting = session.fit(imputer_for(dataset, model, seed, session, **settings), task.train)
    if dataset == "mnist" and session.full:
        imputer = mnist.at_half_precision(imputer, keep=seed == 0 and session.writes and not session.rehearsing)
    with warnings.catch_warnings():  # a rare question may have only right answers, or only wrong ones, in training
        warnings.filterwarnings("ignore", "Column 'question_.* not seen at fit")
        filled, filling = timed(imputer.transform, task.shown)
    return filled, fitting + filling, imputer


def validation_error(imputer: Imputer, task: Task, seed: int, held_out: list[int]) -> float:
    """The protocol's error on the rows that `fit` held out, each under several patterns of hidden cells."""
    rows = task.train.iloc[held_out * VALIDATION_COPIES]
    check = replace(task, truth=rows, shown=hide_cells(rows, seed))
    return check.rmse(imputer.transform(check.shown))


def errors(session: Session, dataset: str, model: str, seed: int, **settings: Any) -> Outcome:
    task = task_for(dataset, seed, session)
    filled, seconds, imputer = fill(task, session, dataset, model, seed, **settings)
    rmse = task.rmse(filled)
    row = {"rmse": rmse, "seconds": seconds}
    if session.full:
        row |= {"error_rate": math.nan, "validation": math.nan}
        if imputer is not None and model in PAPER_MODELS and dataset in SMALL_TABLES:
            row["validation"] = validation_error(imputer, task, seed, imputer.model_.held_out.tolist())
    return Outcome(pd.DataFrame([row | ({"error_rate": rmse**2} if task.ranges.empty else {})]))


def late_gain(imputer: Imputer) -> float:
    """The share by which the second half of training lowered the validation RMSE."""
    squared = imputer.history_.validation.tolist()
    return 1 - (min(squared) / min(squared[: math.ceil(len(squared) / 2)])) ** 0.5


def probe(key: Key) -> Key | None:
    """Boston, with numbers and a label, stands for every small table. The mean is cheap, and watches their values."""
    model, dataset = key["model"], key["dataset"]
    stand_ins = {"mnist": "mnist", "eedi": "simulated"}
    if model == "row-attention":
        stand_ins["kin8nm"] = "long"
    if model == "mean":
        stand_ins |= {name: name for name in PACKAGED_TABLES}
    small = "iris" if model in ("missforest", "best-three") else "boston"  # it grows 500 trees for each column
    return None if model in OPTIONAL else key | {"dataset": stand_ins.get(dataset, small), "seed": 0}


def scoring(**settings: Any) -> Experiment:
    """Table 1's experiment, with these settings for every model."""
    return Experiment(partial(errors, **settings), probe, partial(recipe_of, **settings))


score = scoring()
