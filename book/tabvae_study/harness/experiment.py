"""What an experiment is, and how a few steps of it give a fingerprint of today's code."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.base import clone

from tabvae import Imputer
from tabvae.conformal import QuantileNetwork

from .cache import one_thread, timed_fit

Key = dict[str, Any]

MEASURED = ["seconds", "peak_mib", "added_mib"]
"""Columns that describe the machine more than the code."""

REHEARSED = {"steps": 21, "checks": 2, "rounds": 5, "reconstructions": 50}
"""The most that a rehearsal allows of each setting. It takes 21 steps to have one inside the warm-up."""


@dataclass(frozen=True)
class Session:
    """How a chapter runs its grids.

    `steps`, `sizes` and the share `hidden` are the reader's own, where they are given. Runs that are `changed`, in
    these or in other ways, do not compare with the records, and are never written to them.
    """

    budget: str = "quick"
    n_jobs: int = 2
    device: str = "cpu"
    rerun: bool = False
    steps: int | None = None
    sizes: str | None = None
    hidden: float | None = None
    changed: bool = False
    rehearsing: ClassVar[bool] = False

    @property
    def full(self) -> bool:
        return self.budget == "full"

    @property
    def writes(self) -> bool:
        return self.full and not self.changed

    def fit(self, imputer: Imputer, frame: pd.DataFrame) -> tuple[Imputer, float]:
        """A fitted copy, and the CPU seconds that it took."""
        return timed_fit(imputer, frame, refresh=self.rerun)

    def network(self, rows: int) -> QuantileNetwork:
        """The poster's network, for so many training rows."""
        return QuantileNetwork(max_steps=self.steps)


@dataclass(frozen=True)
class Rehearsal(Session):
    """The full budget in small. Experiments take few rows, and packaged data for the rest, and train for a few steps.

    `trace` gathers the lengths that the trainings would have had, and their losses.
    """

    budget: str = "full"
    n_jobs: int = 1
    rehearsing: ClassVar[bool] = True
    trace: list[float] = field(default_factory=list)

    def fit(self, imputer: Imputer, frame: pd.DataFrame) -> tuple[Imputer, float]:
        recipe = imputer.recipe_for(*frame.shape)
        small = {name: min(most, getattr(recipe, name)) for name, most in REHEARSED.items() if hasattr(recipe, name)}
        brief = clone(imputer).set_params(max_steps=None, settings=(imputer.settings or {}) | small)
        fitted, seconds = timed_fit(brief, frame)
        self.trace.extend([*(getattr(recipe, name, 0) for name in REHEARSED), *losses(fitted)])
        return fitted, seconds

    def network(self, rows: int) -> QuantileNetwork:
        self.trace.append(QuantileNetwork().steps_for(rows))
        return QuantileNetwork(max_steps=REHEARSED["steps"])


def losses(fitted: Imputer) -> list[float]:
    """Those of training, and of the parts that a few steps hardly show in a fill: any KL term, and any trees."""
    trees = getattr(fitted.model_, "trees", None)
    scores = [booster.best_score["valid_0"] for booster in trees.boosters.values()] if trees else []
    history = fitted.history_
    return [*history.loss, *history.get("kl", []), *(loss for score in scores for loss in score.values())]


@dataclass(frozen=True)
class Outcome:
    """One run's result rows, and any settings that its key does not show."""

    rows: pd.DataFrame
    settings: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Experiment:
    """A run function, with what it takes to tell whether a recorded run is still what the code would produce.

    Arguments:
        function: Called as `function(session, **key)`.
        probe: For a run's key, that of a run on packaged data which goes through the same code; or None if there is
            no such run. Many runs share a probe.
        settings: Called as `settings(**key)`: the settings that a full-budget run would use. It reads no large data.
    """

    function: Callable[..., Outcome]
    probe: Callable[[Key], Key | None]
    settings: Callable[..., dict[str, Any]] = lambda **key: {}

    def __call__(self, session: Session, **key: Any) -> Outcome:
        return self.function(session, **key)

    def fingerprint(self, probe: Key) -> list[float]:
        """Rehearse the run `probe`, and return its trainings' lengths and losses, then its mean results."""
        with one_thread(), warnings.catch_warnings(action="ignore"):  # of the tiny tables, and of unused settings
            rows = self(session := Rehearsal(), **probe).rows
        results = rows.select_dtypes("number").drop(columns=MEASURED, errors="ignore")
        means = results.where(np.isfinite(results)).abs().mean().dropna()
        return [float(f"{number:.6g}") for number in [*session.trace, *means]]
