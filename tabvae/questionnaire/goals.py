"""The two things to ask for: a narrow interval for a number, or a small set for a label."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from ..conformal.cutoffs import Cutoffs
from ..conformal.outcomes import snap
from ..conformal.scores import warn_if_too_few, widen
from ..conformal.target import ImputerTarget
from ..imputer import Imputer
from ..models import Batch
from ..models.cells import only
from .ruling_out import LabelPaths, final_sets, is_clear
from .stopping import Calibration, Paths, calibrate


@dataclass(frozen=True)
class Result:
    """One row's interval, with the fields of :meth:`Questionnaire.run`. Before the stop it carries no guarantee."""

    lower: float
    upper: float
    questions: int
    asked: list[Hashable]
    cost: float
    stopped: str | None
    reached: bool
    guaranteed: bool
    prediction: float = math.nan


@dataclass(frozen=True)
class Diagnosis:
    """One row's labels, with the fields of :meth:`Questionnaire.run`. Before the stop they carry no guarantee."""

    labels: list[Any]
    questions: int
    asked: list[Hashable]
    cost: float
    stopped: str | None
    reached: bool
    guaranteed: bool
    prediction: Any
    probabilities: dict[Any, float]


class NarrowInterval(ImputerTarget):
    """An interval that is about `width` wide."""

    reason, result_type, paths_type, calibration_type = "width", Result, Paths, Calibration
    calibration: Calibration

    def __init__(self, imputer: Imputer, target: Hashable, alpha: float, width: float | None) -> None:
        super().__init__(imputer, target, alpha, of_labels=False)
        self.width = width

    def calibrate(self, beliefs: np.ndarray, choices: np.ndarray, y: np.ndarray) -> slice:
        """Calibrate on rows in a random order, and return those that the guarantee rests on."""
        self.calibration = calibrate(Paths(beliefs, choices), y, self.width, self.alpha)
        rows = self.calibration.rows
        advice = "With a width, a third of the rows set the stop."
        warn_if_too_few(np.array(rows), self.alpha, "All intervals are infinite", advice)
        return slice(-rows, None)

    def is_met(self, beliefs: np.ndarray) -> np.ndarray:
        return np.diff(beliefs)[:, 0] <= self.calibration.threshold

    def findings(self, rows: Batch, beliefs: np.ndarray) -> list[dict[str, Any]]:
        """The fields of each row's result that describe its target."""
        intervals = snap(widen(beliefs, self.calibration.correction), np.array(self.calibration.repeated))
        means = self.imputer.model_.point(rows, only(self.position))[:, 0].numpy()
        points, width = self.column.decode(means, pd.Series(dtype=float)), self.width or math.inf
        return [
            {"lower": lower, "upper": upper, "reached": upper - lower <= width, "prediction": point}
            for (lower, upper), point in zip(intervals.tolist(), points, strict=True)
        ]


class SmallSet(ImputerTarget):
    """A set of at most `size` labels."""

    reason, result_type, paths_type, calibration_type = "size", Diagnosis, LabelPaths, Cutoffs
    calibration: Cutoffs

    def __init__(self, imputer: Imputer, target: Hashable, alpha: float, size: int | None, per_class: bool) -> None:
        super().__init__(imputer, target, alpha, of_labels=True)
        self.size, self.per_class = size, per_class

    def calibrate(self, beliefs: np.ndarray, choices: np.ndarray, y: np.ndarray) -> slice:
        self.calibration = LabelPaths(beliefs, choices).calibrate(y, self.size, self.alpha, self.per_class)
        self.calibration.warn_of_kept(self.labels, self.alpha)
        return slice(None)

    def is_met(self, beliefs: np.ndarray) -> np.ndarray:
        return is_clear(beliefs, self.calibration, self.size)

    def findings(self, rows: Batch, beliefs: np.ndarray) -> list[dict[str, Any]]:
        findings = []
        for row, kept in zip(beliefs.tolist(), final_sets(beliefs, self.calibration, self.size), strict=True):
            chances = dict(zip(self.labels, row, strict=True))
            labels = sorted(compress(self.labels, kept), key=chances.__getitem__, reverse=True)
            reached = len(labels) <= (self.size or math.inf)
            findings.append({"labels": labels, "reached": reached, "prediction": labels[0], "probabilities": chances})
        return findings
