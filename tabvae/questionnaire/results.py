"""What a questionnaire reports of each row."""

import math
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from ..conformal.ours.outcomes import snap
from ..conformal.scores import widen
from ..models.cells import only
from .policy import Cases, Policy
from .ruling_out import final_sets


@dataclass(frozen=True)
class Result:
    """One row's interval, with the fields of :meth:`.Questionnaire.run`. Before the stop it carries no guarantee."""

    lower: float
    upper: float
    questions: int
    asked: list[Hashable]
    cost: float
    stopped: str | None
    reached: bool
    guaranteed: bool
    prediction: float


@dataclass(frozen=True)
class Diagnosis:
    """One row's labels, with the fields of :meth:`.Questionnaire.run`. Before the stop they carry no guarantee."""

    labels: list[Any]
    questions: int
    asked: list[Hashable]
    cost: float
    stopped: str | None
    reached: bool
    guaranteed: bool
    prediction: Any
    probabilities: dict[Any, float]


def results(policy: Policy, cases: Cases, unlike: np.ndarray, finished: bool = True) -> Iterator[Result | Diagnosis]:
    """A row has no guarantee if it is `unlike` the calibration rows, or lacks an answer that they all had."""
    beliefs, state, plan = cases.beliefs[:, -1], cases.state, policy.plan
    unanswered = (~state.untried & ~state.observed).numpy()
    guaranteed = ~unlike & ~(unanswered & ~policy.has_gaps).any(1)
    met, left = policy.is_met(beliefs), plan.open_questions(state.untried).any(1).numpy()
    reasons = np.select([met, left], ["size" if policy.labels else "width", "budget"], "no questions left").tolist()
    for row, of_target in enumerate(diagnoses(policy, beliefs) if policy.labels else intervals(policy, cases)):
        asked = cases.choices[row][cases.choices[row] >= 0]
        yield (Diagnosis if policy.labels else Result)(
            questions=len(asked),
            asked=[plan.names[question] for question in asked],
            cost=float(plan.costs[asked].sum()),
            stopped=reasons[row] if finished else None,
            guaranteed=finished and bool(guaranteed[row]),
            **of_target,
        )


def intervals(policy: Policy, cases: Cases) -> Iterator[dict[str, Any]]:
    ends = snap(widen(cases.beliefs[:, -1], policy.calibration.correction), np.array(policy.calibration.repeated))
    means = policy.imputer.model_.point(cases.encoded.showing(cases.state.observed), only(policy.position))
    points = policy.column.decode(means[:, 0].numpy(), pd.Series(dtype=float))
    for (lower, upper), point in zip(ends.tolist(), points, strict=True):
        reached = upper - lower <= (policy.width or math.inf)
        yield {"lower": lower, "upper": upper, "reached": reached, "prediction": point}


def diagnoses(policy: Policy, probabilities: np.ndarray) -> Iterator[dict[str, Any]]:
    sets = final_sets(probabilities, policy.calibration, policy.size)
    for row, kept in zip(probabilities.tolist(), sets, strict=True):
        chances = dict(zip(policy.labels, row, strict=True))
        labels = sorted(compress(policy.labels, kept), key=chances.__getitem__, reverse=True)
        reached = len(labels) <= (policy.size or math.inf)
        yield {"labels": labels, "reached": reached, "prediction": labels[0], "probabilities": chances}
