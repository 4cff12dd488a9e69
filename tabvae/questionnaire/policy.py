"""The one procedure that calibration rows, new rows and live cases all go through."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from ..acquisition import Plan, Progress
from ..conformal.ours.models import ImputerTarget
from ..conformal.ours.scope import Scope
from ..conformal.scores import warn_if_too_few
from ..imputer import Imputer
from ..models import Batch
from ..training import seeded
from .ruling_out import LabelPaths, is_clear
from .stopping import Paths, calibrate


@dataclass
class Cases:
    """Rows under questioning: their `answers`, those `encoded`, and how far each has come."""

    answers: pd.DataFrame
    encoded: Batch
    state: Progress
    beliefs: np.ndarray  # (rows, steps + 1, ...): what the model said of the target after each step
    choices: np.ndarray  # (rows, steps): the questions, with -1 for none


class Policy(ImputerTarget):
    """Start from the `known` columns, and follow the `plan` until the wanted `width` or `size` is met.

    `settings` are the questionnaire's arguments, as they were when this policy was made from them. Once it has a
    `calibration`, `scope` says which rows its guarantee extends to, and `has_gaps` which columns some calibration row
    could not answer.
    """

    calibration: Any
    scope: Scope
    has_gaps: np.ndarray

    def __init__(self, imputer: Imputer, settings: dict[str, Any]) -> None:
        self.settings, self.width, self.size = settings, settings["width"], settings["size"]
        schema = imputer.schema_
        of_labels = self.size is not None or settings["target"] in [column.name for column in schema.labels]
        super().__init__(imputer, settings["target"], settings["alpha"], of_labels)
        questions = {name: settings[name] for name in ("costs", "strategy", "groups", "unaskable", "draws", "budget")}
        self.plan = Plan(schema, self.target, **questions)
        known = [name for name in settings["known"] if not (schema.subject and name == schema.subject.name)]
        self.known = torch.zeros(len(schema.modelled), dtype=torch.bool)
        self.known[schema.positions(known, "known column")] = True

    def calibrate(self, held_out: pd.DataFrame, y: np.ndarray, seed: int) -> None:
        """Ask the rows everything, and calibrate the stop on their paths, in a random order."""
        self.scope, kept = Scope.of(self, held_out, y)
        cases = self.follow(*self.read(held_out.iloc[kept]), seed, stopping=False)
        order = np.random.default_rng(seed).permutation(len(kept))
        paths, y = self.paths(cases)[order], y[kept[order]]
        if isinstance(paths, LabelPaths):
            self.calibration = paths.calibrate(y, self.size, self.alpha, self.settings["per_class"])
            self.calibration.warn_of_kept(self.labels, self.alpha)
        else:
            self.calibration = calibrate(paths, y, self.width, self.alpha)
            order = order[-self.calibration.rows :]  # the guarantee rests on these alone
            advice = "With a width, a third of the rows set the stop."
            warn_if_too_few(np.array(len(order)), self.alpha, "All intervals are infinite", advice)
        self.has_gaps = (~cases.encoded.observed[order]).any(0).numpy()

    def paths(self, cases: Cases) -> Paths | LabelPaths:
        return (LabelPaths if self.labels else Paths)(cases.beliefs, cases.choices)

    def is_met(self, beliefs: np.ndarray) -> np.ndarray:
        if self.labels:
            return is_clear(beliefs, self.calibration, self.size)
        return np.diff(beliefs)[:, 0] <= self.calibration.threshold

    def begin(self, answers: pd.DataFrame, rows: Batch) -> Cases:
        """Cases before their first question. A known column that a row lacks counts as its "don't know"."""
        state = Progress(rows.observed & self.known, (~self.known).expand_as(rows.observed))
        beliefs = self.belief(rows.showing(state.observed))
        return Cases(answers, rows, state, beliefs[:, None], np.empty((len(rows), 0), int))

    def record(self, cases: Cases, choice: Tensor) -> None:
        """Note each row's question, and what the model says now that it is answered."""
        beliefs, asked = cases.beliefs[:, -1].copy(), choice >= 0
        beliefs[asked.numpy()] = self.belief(cases.encoded.showing(cases.state.observed)[asked])
        cases.beliefs = np.hstack([cases.beliefs, beliefs[:, None]])
        cases.choices = np.column_stack([cases.choices, choice.numpy()])

    def stop_if_met(self, cases: Cases) -> None:
        cases.state.active = cases.state.active & ~torch.from_numpy(self.is_met(cases.beliefs[:, -1]))

    def follow(self, answers: pd.DataFrame, rows: Batch, seed: int, stopping: bool) -> Cases:
        """Question rows whose answers are at hand. Without `stopping`, they go on for as long as the plan allows."""
        cases, plan = self.begin(answers, rows), self.plan.answered_by(self.imputer, answers)
        if stopping:
            self.stop_if_met(cases)
        with seeded(seed):
            for choice in plan.ask(self.imputer.model_, rows, cases.state, rows.observed & ~self.known):
                self.record(cases, choice)
                if stopping:
                    self.stop_if_met(cases)
        return cases
