"""Grids of runs: parallel, cached at the quick budget, and recorded at the full one."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed, parallel_config
from tqdm import tqdm

from .cache import cache_path, remember
from .records import matching, read_records, record_path, write_run

Key = dict[str, Any]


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
    """One run's result rows, and the settings that its key does not show."""

    rows: pd.DataFrame
    settings: dict[str, Any] = field(default_factory=dict)


def grid(**axes: Iterable[Any]) -> list[Key]:
    """Every combination of the axes' values."""
    return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]


def identity(function: Callable[..., Outcome], key: Key, session: Session) -> tuple[Any, ...]:
    return function.__module__, function.__qualname__, key, session.budget, session.device


def compute(function: Callable[..., Outcome], key: Key, session: Session) -> tuple[Key, Outcome]:
    outcome = remember(identity(function, key, session), lambda: function(session, **key), refresh=session.rerun)
    rows = outcome.rows.assign(**key)
    return key, Outcome(rows[[*key, *outcome.rows.columns]], outcome.settings)


@contextmanager
def workers(n_jobs: int) -> Iterator[None]:
    """joblib's own processes, or the Dask cluster at `DASK_SCHEDULER_ADDRESS`."""
    if n_jobs == 1 or not (address := os.environ.get("DASK_SCHEDULER_ADDRESS")):
        with parallel_config(n_jobs=n_jobs):
            yield
        return
    from distributed import Client

    with Client(address) as client, parallel_config("dask", n_jobs=-1):
        if any(threads > 1 for threads in client.nthreads().values()):
            raise ValueError("Start Dask's workers with --nthreads 1: threads would share one random generator.")
        yield


def finished(function: Callable[..., Outcome], keys: Sequence[Key], session: Session) -> Iterator[tuple[Key, Outcome]]:
    """Runs as they end. Workers take seconds to start, so none is started if the cache has everything."""
    warm = not session.rerun and all(cache_path(identity(function, key, session)).exists() for key in keys)
    with workers(1 if warm else session.n_jobs):
        parallel = Parallel(return_as="generator_unordered", batch_size=1)
        yield from parallel(delayed(compute)(function, key, session) for key in keys)


def run(name: str, function: Callable[..., Outcome], keys: Sequence[Key], session: Session) -> pd.DataFrame:
    """The rows of `function(session, **key)` for every key. Runs are kept as they end, so a grid can resume.

    At the full budget the runs go to the record `name`, and those already there are skipped unless `session.rerun`.
    """
    pending = list(keys)
    if session.full and not session.rerun and record_path(name).exists():
        done = read_records(name)
        pending = [key for key in keys if not matching(done, key).any()]
    results = []
    for key, outcome in tqdm(
        finished(function, pending, session), name, len(pending), disable=not (session.full and pending)
    ):
        results.append(outcome.rows)
        if session.full:
            write_run(name, key, outcome.rows, outcome.settings)
    table = read_records(name) if session.full else pd.concat(results, ignore_index=True)
    return pd.concat([table[matching(table, key)] for key in keys], ignore_index=True)


def check_against_reference(name: str, rows: pd.DataFrame, column: str, tolerance: float, session: Session) -> None:
    """Fail if a quick run strays from the committed value of the same run. Trained numbers drift between CPUs.

    Runs that have no reference are not compared. `TABVAE_NEW_REFERENCE=1` writes the reference instead.
    """
    if session.full:
        return
    if os.environ.get("TABVAE_NEW_REFERENCE"):
        rows.to_csv(record_path(f"quick/{name}"), index=False, float_format="%.4g")
    keys = [key for key in rows if key != column]
    both = rows.merge(read_records(f"quick/{name}"), on=keys, suffixes=("", "_reference"))
    strays = both[~np.isclose(both[column], both[f"{column}_reference"], rtol=tolerance, atol=0)]
    if len(strays):
        raise AssertionError(f"These runs are more than {tolerance:.0%} from their reference:\n{strays}")
