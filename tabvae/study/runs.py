"""Grids of runs: parallel, cached at the quick budget, and recorded at the full one."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import pandas as pd
from joblib import Parallel, delayed, parallel_config
from tqdm import tqdm

from .cache import remember
from .records import matching, read_records, record_path, write_run

Key = dict[str, Any]


@dataclass(frozen=True)
class Session:
    """How a chapter runs its grids. `scheduler` is the address of a Dask scheduler, to use instead of local processes."""

    budget: str = "quick"
    n_jobs: int = 2
    device: str = "cpu"
    rerun: bool = False
    scheduler: str | None = None

    @property
    def full(self) -> bool:
        return self.budget == "full"


@dataclass(frozen=True)
class Outcome:
    """One run's result rows, and the settings that its key does not show."""

    rows: pd.DataFrame
    settings: dict[str, Any] = field(default_factory=dict)


def grid(**axes: Iterable[Any]) -> list[Key]:
    """Every combination of the axes' values."""
    return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]


def compute(function: Callable[..., Outcome], key: Key, session: Session) -> tuple[Key, Outcome]:
    identity = function.__module__, function.__qualname__, key, session.budget, session.device
    outcome = remember(identity, lambda: function(session, **key), refresh=session.rerun)
    rows = outcome.rows.assign(**key)
    return key, Outcome(rows[[*key, *outcome.rows.columns]], outcome.settings)


def run(name: str, function: Callable[..., Outcome], keys: Sequence[Key], session: Session) -> pd.DataFrame:
    """The rows of `function(session, **key)` for every key. Each run is kept as it ends, so an interrupted grid resumes.

    At the full budget the runs go to the record `name`, and those already there are skipped unless `session.rerun`.
    """
    pending = list(keys)
    if session.full and not session.rerun and record_path(name).exists():
        done = read_records(name)
        pending = [key for key in keys if not matching(done, key).any()]
    results = []
    with backend(session):
        jobs = Parallel(return_as="generator_unordered", batch_size=1)(delayed(compute)(function, k, session) for k in pending)
        for key, outcome in tqdm(jobs, name, len(pending), disable=not (session.full and pending), mininterval=10):
            results.append(outcome.rows)
            if session.full:
                write_run(name, key, outcome.rows, outcome.settings)
    table = read_records(name) if session.full else pd.concat(results, ignore_index=True)
    return pd.concat([table[matching(table, key)] for key in keys], ignore_index=True)


def backend(session: Session) -> parallel_config:
    return parallel_config("loky", n_jobs=session.n_jobs)
