"""Results kept on disk, keyed on their inputs and on the code that computes them."""

import gzip
import hashlib
import pickle
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

import cloudpickle
import joblib
import pandas as pd
import torch
from filelock import FileLock
from sklearn.base import clone
from threadpoolctl import threadpool_limits

from tabvae.datasets.large import cache_folder
from tabvae.imputer import Imputer
from tabvae.storage import atomic

from .identity import PACKAGES, digest

T = TypeVar("T")

LIBRARIES = ("torch", "numpy", "pandas", "scikit-learn")
SOURCES = (".py", ".csv", ".R")


@cache
def source_digest(with_study: bool) -> str:
    """Of the packages' source and the main libraries' versions. Drawing code computes no result, so it is left out."""
    folders = PACKAGES if with_study else PACKAGES[:1]
    paths = [(path, folder) for folder in folders for path in sorted(folder.rglob("*")) if path.suffix in SOURCES]
    contents = [path.read_bytes() for path, folder in paths if not path.is_relative_to(folder / "display")]
    return hashlib.sha256(b"".join([*contents, str([sys.version, *map(version, LIBRARIES)]).encode()])).hexdigest()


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


def cache_path(inputs: Any, with_study: bool = True) -> Path | None:
    """Where the result of these inputs is kept; None if it must not be, as when one of them is an open file."""
    with suppress(TypeError, ValueError, AttributeError, RecursionError, pickle.PicklingError):
        name = digest([source_digest(with_study), inputs])
        return cache_folder() / "runs" / f"{name}.joblib"
    return None


def kept(path: Path | None, compute: Callable[[], T], refresh: bool = False) -> T:
    """The result at `path`. If it is absent or damaged, which gzip's checksum tells, it is computed and put there."""
    if path is None:
        with one_thread():
            return compute()
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):  # another process may be computing the very same
        if not refresh:
            with suppress(Exception):
                return pickle.loads(gzip.decompress(path.read_bytes()))
        with one_thread():
            result = compute()
        with atomic(path) as temporary:
            temporary.write_bytes(gzip.compress(cloudpickle.dumps(result), compresslevel=1))
    return result


def remember(key: Any, compute: Callable[[], T], with_study: bool = True, refresh: bool = False) -> T:
    """`compute()`, from the cache until its code, or a variable or function that it names, changes.

    `key` is for whatever else it depends on, such as the content of a file that it reads.
    """
    return kept(cache_path([key, compute], with_study), compute, refresh)


def timed_fit(imputer: Imputer, frame: pd.DataFrame, refresh: bool = False) -> tuple[Imputer, float]:
    """A fitted copy of `imputer` and the CPU seconds that fitting took, from the cache if they are there."""
    unfitted = clone(imputer)
    return kept(cache_path([unfitted, frame], with_study=False), lambda: timed(unfitted.fit, frame), refresh)


def fit_once(imputer: Imputer, frame: pd.DataFrame) -> Imputer:
    """`imputer.fit(frame)`, remembered, so that rebuilding the book does not train again."""
    return timed_fit(imputer, frame)[0]
