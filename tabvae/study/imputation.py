"""Table 1: one run fits one imputer to one split, and scores it on the hidden test cells."""

import warnings
from collections.abc import Sequence
from typing import Any

import pandas as pd

from ..datasets import load_dataset
from ..imputer import Imputer
from ..models import MODELS
from . import eedi, mnist
from .baselines import BASELINES
from .cache import timed, timed_fit
from .protocol import Task, paper_seed
from .runs import Key, Outcome, Session

VAES = ["p-pvae", "te-pvae", "t-pvae"]
PAPER_MODELS = [*VAES, "rupert"]
PACKAGED_TABLES = ["boston", "concrete", "energy", "iris", "wine", "yacht"]
SMALL_TABLES = sorted([*PACKAGED_TABLES, "kin8nm"])

QUICK_STEPS = {"mnist": 120, "simulated": 150}
"""The quick budget's training steps; 600 for every other table."""


def task_for(dataset: str, seed: int, session: Session) -> Task:
    if dataset == "mnist":
        return mnist.mnist_task(session.full, seed)
    return Task.of(eedi.simulated_class()[0] if dataset == "simulated" else load_dataset(dataset).frame, seed)


def imputer_for(dataset: str, model: str, seed: int, session: Session, **settings: Any) -> Imputer:
    """At the full budget, the package's defaults."""
    return Imputer(
        model,
        max_steps=None if session.full or model == "row-attention" else QUICK_STEPS.get(dataset, 600),
        image_shape=mnist.SHAPE if dataset == "mnist" else None,
        settings=settings or None,
        device=session.device,
        random_state=seed,
    )


def keys_for(datasets: Sequence[str], models: Sequence[str], seeds: Sequence[int | str]) -> list[Key]:
    """One key a run. The seed "paper" stands for the paper's own split of each table."""
    splits = {d: dict.fromkeys(paper_seed(d) if seed == "paper" else seed for seed in seeds) for d in datasets}
    return [{"dataset": d, "model": model, "seed": seed} for d in datasets for seed in splits[d] for model in models]


def fill(
    task: Task, session: Session, dataset: str, model: str, seed: int, **settings: Any
) -> tuple[pd.DataFrame, float, dict[str, Any]]:
    """The filled test rows, the CPU seconds of fitting and filling, and the recipe."""
    if model not in MODELS:
        return *timed(BASELINES[model], task, seed), {}
    imputer, fitting = timed_fit(imputer_for(dataset, model, seed, session, **settings), task.train, session.rerun)
    if dataset == "mnist" and session.full:
        imputer = mnist.keep_weights(imputer)
    with warnings.catch_warnings():  # a rare question may have only right answers, or only wrong ones, in training
        warnings.filterwarnings("ignore", "Column 'question_.* not seen at fit")
        filled, filling = timed(imputer.transform, task.shown)
    return filled, fitting + filling, vars(imputer.model_.recipe)


def score(session: Session, dataset: str, model: str, seed: int, **settings: Any) -> Outcome:
    task = task_for(dataset, seed, session)
    filled, seconds, recipe = fill(task, session, dataset, model, seed, **settings)
    row = {"rmse": task.rmse(filled), "seconds": seconds}
    return Outcome(pd.DataFrame([row | ({"error_rate": row["rmse"] ** 2} if task.ranges.empty else {})]), recipe)
