"""Our code with the authors' own training, on the cells of Table 1 that their code has been run for."""

from functools import partial
from typing import Any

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


UNSTOPPED: Key = {"steps": 3 * (16_835 - 3000), "checks": 20, "patience": 0, "keep": "last"}
"""As many steps as lay behind the weights that their TE-PVAE kept: three an epoch, less its patience."""


def imputer_for(dataset: str, model: str, **changed: Any) -> Imputer:
    """On these three tables, their code scores P-PVAE on the visible cells only, and keeps its last weights."""
    settings = {"sizes": "authors", "training": "authors"} | changed
    if model == "p-pvae":
        settings |= {"elbo": "visible", "keep": "last"}
    return Imputer(model, relations=False, whole_numbers=False, settings=settings, random_state=paper_seed(dataset))


def errors(session: Session, dataset: str, model: str, **changed: Any) -> Outcome:
    task = imputation.task_for(dataset, paper_seed(dataset), session)
    imputer, seconds = session.fit(imputer_for(dataset, model, **changed), task.train)
    row = {"rmse": task.rmse(imputer.transform(task.shown)), "epochs": len(imputer.history_), "seconds": seconds}
    return Outcome(pd.DataFrame([row]))


def errors_unstopped(session: Session, **key: Any) -> Outcome:
    return Outcome(errors(session, **key, **UNSTOPPED).rows.drop(columns="epochs"))


def settings(dataset: str, model: str, **changed: Any) -> Key:
    return imputation.own_settings(imputer_for(dataset, model, **changed), *imputation.training_shape(dataset))


def probe(key: Key) -> Key:
    return key | {"dataset": "iris"}


score = Experiment(errors, probe, settings)
score_unstopped = Experiment(errors_unstopped, probe, partial(settings, **UNSTOPPED))
