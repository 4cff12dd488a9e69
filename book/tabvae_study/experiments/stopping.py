"""The questionnaire's study: one run fits one model, and splits its held-out rows many times."""

from collections.abc import Iterator
from typing import cast

import numpy as np
import pandas as pd

from tabvae.conformal import GaussianLinear
from tabvae.conformal.scores import widen
from tabvae.datasets import load_dataset
from tabvae.imputer import Imputer
from tabvae.questionnaire import Questionnaire
from tabvae.questionnaire.stopping import Paths, calibrate, correction_at

from ..harness.experiment import Experiment, Key, Outcome, Session
from .imputation import own_settings

TABLES = {"boston": "MEDV", "concrete": "strength", "energy": "heating_load", "gaussian": "y"}
CALIBRATION_ROWS = 180
SLACKS = (0.6, 0.8, 0.9, 1.0, 1.1, 1.25, 1.6, 2.0)
"""The wanted widths, as multiples of the width that asking everything gives."""
NEVER = -np.inf
"""The threshold of a policy that asks everything."""


def as_table(X: np.ndarray, y: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(X, columns=[f"X{j + 1}" for j in range(X.shape[1])]).assign(y=y)


def model_for(session: Session, seed: int) -> Imputer:
    return Imputer(
        max_steps=None if session.full else 100, whole_numbers=False, device=session.device, random_state=seed
    )


def train_and_pool(dataset: str, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Training rows, and 240 held-out rows that are split into calibration and test rows."""
    if dataset == "gaussian":
        frame = as_table(*GaussianLinear.of_poster(10).sample(1240, random_state=seed))
    else:
        frame = load_dataset(dataset).frame.drop(columns="cooling_load", errors="ignore")
        frame = frame.sample(frac=1, random_state=seed)
    return frame[240:], frame[:240]


def summary(intervals: np.ndarray, y: np.ndarray, questions: np.ndarray) -> dict[str, float]:
    covered = (intervals[:, 0] <= y) & (y <= intervals[:, 1])
    return {"coverage": covered.mean(), "width": np.diff(intervals).mean(), "questions": questions.mean()}


def calibrated_policies(paths: dict[str, Paths], y: np.ndarray, order: np.ndarray, alpha: float) -> Iterator[dict]:
    """One split's results. Wanted widths come from the rows that set the threshold, and from no others."""
    held, test = order[:CALIBRATION_ROWS], order[CALIBRATION_ROWS:]
    (tuning, scored), adaptive = np.split(held, [CALIBRATION_ROWS // 3]), paths["variance"]
    own_width = np.diff(adaptive[tuning].stop(NEVER)[0]).mean()
    everything = own_width + 2 * correction_at(NEVER, adaptive[tuning], y[tuning], alpha)
    own, questions = adaptive[test].stop(NEVER)
    correction = correction_at(NEVER, adaptive[scored], y[scored], alpha)
    yield {"policy": "everything", "slack": 0} | summary(widen(own, correction), y[test], questions)
    for slack in SLACKS:
        for policy, path in paths.items():
            calibration = calibrate(path[held], y[held], slack * everything, alpha)
            own, questions = path[test].stop(calibration.threshold)
            yield {"policy": policy, "slack": slack} | summary(widen(own, calibration.correction), y[test], questions)
        own, questions = adaptive[test].stop(slack * everything)
        yield {"policy": "trusting", "slack": slack} | summary(own, y[test], questions)


def compare_policies(session: Session, dataset: str, alpha: float, seed: int) -> Outcome:
    """Each policy's coverage, width and questions, on 20 splits of one model's held-out rows."""
    target, (train, pool) = TABLES[dataset], train_and_pool(dataset, seed)
    imputer, _ = session.fit(model_for(session, seed), train[: 60 if session.rehearsing else None])
    y = pool[target].to_numpy()
    forms = {
        s: Questionnaire(imputer, target, budget=np.inf, alpha=alpha, strategy=s)
        for s in ("variance", "static", "random")
    }
    paths = {strategy: cast(Paths, form.paths(pool)) for strategy, form in forms.items()}
    orders = [np.random.default_rng([seed, split]).permutation(len(pool)) for split in range(20)]
    rows = [{"split": i} | row for i, order in enumerate(orders) for row in calibrated_policies(paths, y, order, alpha)]
    return Outcome(pd.DataFrame(rows).round(4))


def settings_of(dataset: str, alpha: float, seed: int) -> Key:
    return own_settings(model_for(Session("full"), seed), *train_and_pool(dataset, seed)[0].shape)


questionnaires = Experiment(compare_policies, lambda key: key | {"dataset": "concrete", "seed": 0}, settings_of)


def oracle_widths(model: GaussianLinear) -> list[float]:
    """The oracle's length after each answer, when each question is the one that shortens it most."""
    missing, widths = np.ones(len(model.beta), bool), []
    while missing.any():
        options = (missing & ~np.eye(len(missing), dtype=bool))[missing]
        lengths = np.asarray(model.oracle_length(options))
        missing = options[lengths.argmin()]
        widths.append(lengths.min())
    return widths


def within_fifteen_percent(curves: pd.DataFrame) -> dict[str, float]:
    """The cheapest adaptive setting that is nearly as narrow as asking everything, from means by policy and slack."""
    everything, adaptive = curves.loc["everything"].iloc[0], curves.loc["variance"]
    narrow = adaptive[adaptive.width <= max(1.15 * everything.width, adaptive.width.min())]
    chosen = narrow.nsmallest(1, "questions").iloc[0]
    others = {policy: curves.loc[[policy, "everything"]].sort_values("width") for policy in ("static", "random")}
    return {
        "coverage": chosen.coverage,
        "width ÷ everything": chosen.width / everything.width,
        "share of questions": chosen.questions / everything.questions,
        "questions": chosen.questions,
    } | {policy: float(np.interp(chosen.width, curve.width, curve.questions)) for policy, curve in others.items()}
