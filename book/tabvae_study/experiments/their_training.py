"""Our code with the authors' own training, on the cells of Table 1 that their code has been run for."""

import pandas as pd

from tabvae import Imputer

from ..harness.experiment import Experiment, Key, Outcome, Session
from . import imputation
from .protocol import paper_seed

KEYS = [
    {"dataset": "yacht", "model": "te-pvae"},
    {"dataset": "yacht", "model": "rupert"},
    *({"dataset": dataset, "model": "p-pvae"} for dataset in ("boston", "wine", "yacht")),
]


def imputer_for(dataset: str, model: str) -> Imputer:
    """On these three tables, their code scores P-PVAE on the visible cells only, and keeps its last weights."""
    settings = {"sizes": "authors", "training": "authors"}
    if model == "p-pvae":
        settings |= {"elbo": "visible", "keep": "last"}
    return Imputer(model, relations=False, whole_numbers=False, settings=settings, random_state=paper_seed(dataset))


def errors(session: Session, dataset: str, model: str) -> Outcome:
    task = imputation.task_for(dataset, paper_seed(dataset), session)
    imputer, seconds = session.fit(imputer_for(dataset, model), task.train)
    row = {"rmse": task.rmse(imputer.transform(task.shown)), "epochs": len(imputer.history_), "seconds": seconds}
    return Outcome(pd.DataFrame([row]))


def settings(dataset: str, model: str) -> Key:
    return imputation.own_settings(imputer_for(dataset, model), *imputation.training_shape(dataset))


score = Experiment(errors, lambda key: key | {"dataset": "iris"}, settings)
