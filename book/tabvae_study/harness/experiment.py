"""What an experiment is, and how a few steps of it give a fingerprint of today's code."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from tabvae.training import REHEARSAL

from .cache import one_thread

Key = dict[str, Any]

MEASURED = ["seconds", "peak_mib", "added_mib"]
"""Columns that describe the machine more than the code."""


@dataclass(frozen=True)
class Session:
    """How a chapter runs its grids."""

    budget: str = "quick"
    n_jobs: int = 2
    device: str = "cpu"
    rerun: bool = False

    @property
    def full(self) -> bool:
        return self.budget == "full"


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
        with rehearsal() as numbers, one_thread():
            rows = self(Session("full", 1), **probe).rows
        results = rows.select_dtypes("number").drop(columns=MEASURED, errors="ignore")
        means = results.where(np.isfinite(results)).abs().mean().dropna()
        return [float(f"{number:.6g}") for number in [*numbers, *means]]


@contextmanager
def rehearsal() -> Iterator[list[float]]:
    """Within the block, training takes a few steps, tests have few rows, and packaged data stands in for the rest."""
    token = REHEARSAL.set(numbers := list[float]())
    try:
        yield numbers
    finally:
        REHEARSAL.reset(token)
