"""The same fits on the CPU and on a GPU. They are timed by the clock, since CPU seconds miss a GPU's work."""

import time

import pandas as pd
import torch
from sklearn.base import clone

from tabvae.imputer import Imputer

from ..harness.experiment import Experiment, Outcome, Session
from ..harness.names import PAPER_MODELS
from ..harness.runs import grid
from . import mnist
from .benchmarks import curved_table
from .imputation import task_for
from .protocol import Task

DEVICES = ["cpu", "cuda"]

OPTIONS = {
    "concrete": {},
    "authors": {"max_steps": 500, "settings": {"sizes": "authors"}},
    "mnist": {"max_steps": 200, "image_shape": mnist.SHAPE},
    "long": {},
}

KEYS = [
    *grid(case=["concrete", "authors", "mnist"], model=PAPER_MODELS, device=DEVICES),
    *grid(case=["concrete", "long"], model=["row-attention"], device=DEVICES),
]


def task_of(case: str) -> Task:
    if case == "long":
        return Task.of(curved_table(10_000, missing=0.0), 0)
    return task_for("mnist" if case == "mnist" else "concrete", 0, Session())


def fit_and_fill(session: Session, case: str, model: str, device: str) -> Outcome:
    """The seconds to fit and to fill the test rows, and their error. A first, short fit loads the GPU's programs."""
    task, imputer = task_of(case), Imputer(model, device=device, random_state=0, **OPTIONS[case])
    clone(imputer).set_params(max_steps=2).fit(task.train[:100]).transform(task.shown[:10])
    start = time.perf_counter()
    filled = imputer.fit(task.train).transform(task.shown)
    row = {"seconds": time.perf_counter() - start, "rmse": task.rmse(filled)}
    return Outcome(pd.DataFrame([row]), {"gpu": torch.cuda.get_device_name()} if device == "cuda" else {})


measure = Experiment(fit_and_fill, lambda key: None)  # nor has it settings: without a GPU, none could be redone
