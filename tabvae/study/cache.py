"""Results kept on disk, keyed on their inputs and on the source of the code that computes them."""

import hashlib
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import joblib
import pandas as pd
import sklearn
import torch
from sklearn.base import clone
from threadpoolctl import threadpool_limits

from ..datasets.large import cache_folder
from ..imputer import Imputer
from ..storage import atomic

T = TypeVar("T")

PACKAGE = Path(__file__).parents[1]


@cache
def source_digest(with_study: bool) -> str:
    paths = [path for path in sorted(PACKAGE.rglob("*")) if path.suffix in (".py", ".csv")]
    contents = [path.read_bytes() for path in paths if with_study or "study" not in path.relative_to(PACKAGE).parts]
    return hashlib.sha256(b"".join([*contents, torch.__version__.encode(), sklearn.__version__.encode()])).hexdigest()


def fingerprint(value: Any) -> Any:
    if isinstance(value, pd.DataFrame):  # equal frames can pickle differently
        return list(value.columns), list(map(str, value.dtypes)), pd.util.hash_pandas_object(value).to_numpy()
    return value


@contextmanager
def one_thread() -> Iterator[None]:
    """These models are too small to gain from threads, so each job gets one and jobs run side by side."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1), joblib.parallel_config("sequential", n_jobs=1):
            yield
    finally:
        torch.set_num_threads(before)


def timed(function: Callable[..., T], *arguments: Any) -> tuple[T, float]:
    """The result of a call, and its CPU seconds, which other jobs disturb less than they do a clock."""
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def cache_path(key: Any, with_study: bool = True) -> Path:
    return cache_folder() / "runs" / f"{joblib.hash((source_digest(with_study), repr(key)))}.joblib"


def remember(key: Any, compute: Callable[[], T], with_study: bool = True, refresh: bool = False) -> T:
    path = cache_path(key, with_study)
    if path.exists() and not refresh:
        return joblib.load(path)
    with one_thread():
        result = compute()
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic(path) as temporary:
        joblib.dump(result, temporary)
    return result


def timed_fit(imputer: Imputer, frame: pd.DataFrame, refresh: bool = False) -> tuple[Imputer, float]:
    """A fitted copy of `imputer` and the CPU seconds that fitting took, from the cache if they are there."""
    key = sorted(imputer.get_params().items()), joblib.hash(fingerprint(frame))
    return remember(key, lambda: timed(clone(imputer).fit, frame), with_study=False, refresh=refresh)


def fit_once(imputer: Imputer, frame: pd.DataFrame) -> Imputer:
    """`imputer.fit(frame)`, remembered, so that rebuilding the book does not train again."""
    return timed_fit(imputer, frame)[0]
