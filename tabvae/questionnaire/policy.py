"""The one procedure that calibration rows, new rows and live cases all go through."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from ..acquisition import Plan, Progress
from ..conformal.scope import Scope
from ..models import Batch
from ..training import seeded
from .goals import Diagnosis, NarrowInterval, Result, SmallSet


@dataclass
class Cases:
    """Rows under questioning: their `answers`, those `encoded`, and their `state`.

    `beliefs` holds what the model said of the targets at each step, and `choices` the questions between them.
    """

    answers: pd.DataFrame
    encoded: Batch
    state: Progress
    beliefs: list[np.ndarray]
    choices: list[np.ndarray]

    @property
    def known(self) -> Batch:
        """The rows as far as they have answered."""
        return self.encoded.showing(self.state.observed)

    def paths(self) -> tuple[np.ndarray, np.ndarray]:
        """The beliefs, (rows, steps + 1, ...), and the choices, (rows, steps)."""
        return np.stack(self.beliefs, 1), np.array(self.choices, int).reshape(-1, len(self.encoded)).T


@dataclass(frozen=True)
class Policy:
    """Start from the `known` columns, and follow the `plan` until the `goal` is met.

    `settings` are the questionnaire's arguments, as they were when this policy was made from them. Once it is
    calibrated, `scope` says which rows its guarantee extends to, and `has_gaps` which columns some calibration row
    could not answer.
    """

    goal: NarrowInterval | SmallSet
    plan: Plan
    known: Tensor
    settings: dict[str, Any]
    scope: Scope
    has_gaps: Tensor | None = None

    def begin(self, answers: pd.DataFrame, rows: Batch) -> Cases:
        """Cases before their first question. A known column that a row lacks counts as its "don't know"."""
        state = Progress.start(rows.observed & self.known, (~self.known).expand_as(rows.observed))
        return Cases(answers, rows, state, [self.goal.belief(rows.showing(state.observed))], [])

    def record(self, cases: Cases, choice: Tensor) -> None:
        """Note each row's question, -1 for none, and what the model says now that it is answered."""
        beliefs, asked = cases.beliefs[-1].copy(), choice >= 0
        beliefs[asked.numpy()] = self.goal.belief(cases.known[asked])
        cases.beliefs.append(beliefs)
        cases.choices.append(choice.numpy())

    def stop_if_met(self, cases: Cases) -> None:
        cases.state.active = cases.state.active & ~torch.from_numpy(self.goal.is_met(cases.beliefs[-1]))

    def follow(self, answers: pd.DataFrame, rows: Batch, seed: int, stopping: bool) -> Cases:
        """Question rows whose answers are at hand. Without `stopping`, they go on for as long as the plan allows."""
        cases, imputer = self.begin(answers, rows), self.goal.imputer
        if stopping:
            self.stop_if_met(cases)
        plan = self.plan.answered_by(imputer, answers)
        with seeded(seed):
            for choice in plan.ask(imputer.model_, rows, cases.state, rows.observed & ~self.known):
                self.record(cases, choice)
                if stopping:
                    self.stop_if_met(cases)
        return cases

    def results(self, cases: Cases, unlike: np.ndarray, finished: bool = True) -> list[Result | Diagnosis]:
        """A row has no guarantee if it is `unlike` the calibration rows, or lacks an answer that they all had."""
        assert self.has_gaps is not None
        (beliefs, choices), state, plan = cases.paths(), cases.state, self.plan
        unanswered = ~state.untried & ~state.observed
        guaranteed = ~unlike & ~(unanswered & ~self.has_gaps).any(1).numpy()
        findings = self.goal.findings(cases.known, beliefs[:, -1])
        met, left = self.goal.is_met(beliefs[:, -1]), plan.open_questions(state.untried).any(1).numpy()
        reasons = np.select([met, left], [self.goal.reason, "budget"], "no questions left").tolist()
        return [
            self.goal.result_type(
                questions=len(asked),
                asked=[plan.names[question] for question in asked],
                cost=float(plan.costs[asked].sum()),
                stopped=reasons[row] if finished else None,
                guaranteed=finished and bool(guaranteed[row]),
                **findings[row],
            )
            for row, asked in enumerate(questions[questions >= 0] for questions in choices)
        ]
