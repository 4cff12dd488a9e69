"""Grids of runs: parallel, cached at the quick budget, and recorded at the full one."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd
from joblib import Parallel, cpu_count, delayed, parallel_config
from tqdm import tqdm

from .cache import cache_path, kept
from .experiment import Key, Outcome, Session
from .records import is_dirty, matching, provenance, read_notes, read_records, record_path, run_name, write_run
from .references import check_against_reference
from .staleness import stamps, why_stale

__all__ = ["Key", "Outcome", "Session", "check_against_reference", "grid", "run", "workers"]


def grid(**axes: Iterable[Any]) -> list[Key]:
    """Every combination of the axes' values."""
    return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]


def compute(function: Callable[..., Outcome], key: Key, session: Session, path: Path | None) -> tuple[Key, Outcome]:
    outcome = kept(path, partial(function, session, **key), refresh=session.rerun)
    rows = outcome.rows.assign(**key)
    return key, Outcome(rows[list(dict.fromkeys([*key, *outcome.rows]))], outcome.settings)


@contextmanager
def workers(n_jobs: int) -> Iterator[None]:
    """joblib's own processes, at most one for each core, or the Dask cluster at `DASK_SCHEDULER_ADDRESS`."""
    if n_jobs == 1 or not (address := os.environ.get("DASK_SCHEDULER_ADDRESS")):
        with parallel_config(n_jobs=min(n_jobs, cpu_count())):
            yield
        return
    from distributed import Client

    with Client(address) as client, parallel_config("dask", n_jobs=-1):
        if any(threads > 1 for threads in client.nthreads().values()):
            raise ValueError("Start Dask's workers with --nthreads 1: threads would share one random generator.")
        yield


def finished(function: Callable[..., Outcome], keys: Sequence[Key], session: Session) -> Iterator[tuple[Key, Outcome]]:
    """Runs as they end. Workers take seconds to start, so none is started if the cache has everything."""
    choices = [session.budget, session.device, session.steps, session.sizes, session.hidden]
    paths = [cache_path([function, key, *choices]) for key in keys]
    warm = not session.rerun and all(path and path.exists() for path in paths)
    with workers(1 if warm else session.n_jobs):
        jobs = (delayed(compute)(function, key, session, path) for key, path in zip(keys, paths, strict=True))
        yield from Parallel(return_as="generator_unordered", batch_size=1)(jobs)


def record(name: str, function: Callable[..., Outcome], keys: Sequence[Key], session: Session) -> None:
    """Make the runs that the record lacks, that are stale, or that came from code which was not yet committed."""
    with workers(session.n_jobs):
        today = dict(zip(map(run_name, keys), stamps(function, keys), strict=True))
    origin, notes = provenance(), read_notes(name) if record_path(name).exists() and not session.rerun else {}
    trusted = {run: note for run, note in notes.items() if is_dirty(origin) or not is_dirty(note)}
    pending = [key for key in keys if why_stale(trusted.get(run_name(key)), today[run_name(key)])]
    for key, outcome in tqdm(finished(function, pending, session), name, len(pending), disable=len(pending) < 2):
        stamp = today[run_name(key)]
        write_run(name, key, outcome.rows, origin | stamp | {"settings": stamp["settings"] | outcome.settings})


def run(name: str, function: Callable[..., Outcome], keys: Sequence[Key], session: Session) -> pd.DataFrame:
    """The rows of `function(session, **key)` for every key. Runs are kept as they end, so a grid can resume.

    If the session `writes`, the runs go to the record `name`. Those that stand there already are skipped, unless they
    are stale or `session.rerun` is set.
    """
    if session.writes:
        record(name, function, keys, session)
        table = read_records(name)
    else:
        table = pd.concat([outcome.rows for _, outcome in finished(function, keys, session)], ignore_index=True)
    return pd.concat([table[matching(table, key)] for key in keys], ignore_index=True)
