"""The protocols of Tables 1 and 2, for anyone's imputers, tables and strategies."""

import warnings
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import torch
from sklearn.base import BaseEstimator
from sklearn.utils.parallel import Parallel, delayed

from tabvae.acquisition import Plan, Progress, Reward
from tabvae.acquisition.plan import EDDI, check_strategy
from tabvae.conformal.quantiles import fresh
from tabvae.datasets import Dataset, load_dataset
from tabvae.imputer import Imputer
from tabvae.models import Batch
from tabvae.schema import Schema
from tabvae.schema.columns import as_numbers, time_kind
from tabvae.schema.frames import as_names
from tabvae.schema.guess import guess_column
from tabvae.training import seeded

from ..harness.cache import one_thread
from ..harness.runs import workers
from .baselines import from_one_hot, one_hot
from .protocol import Task, paper_seed
from .questions import RANDOM_ORDERS, predictions, with_area

Strategy = str | Reward


def compare(
    imputers: Mapping[str, BaseEstimator],
    datasets: Mapping[str, pd.DataFrame] | Sequence[str],
    seeds: Iterable[int | str] = range(5),
    *,
    targets: Mapping[str, Hashable | Sequence[Hashable]] | None = None,
    strategies: Mapping[str, Strategy] | None = None,
    curves: bool = False,
    n_jobs: int = -1,
) -> pd.DataFrame:
    """Score imputers as Table 1 does, and strategies as Table 2 does, on the splits behind the book's records.

    Each imputer is cloned, seeded with the split's seed wherever it has none, and fitted to 90% of the rows. One that
    is not an :class:`~tabvae.Imputer` gets a frame of numbers, with labels as one-hot columns. On the paper's
    tables an `Imputer` runs with `relations=False` and `whole_numbers=False`, as the records do.
    Nothing is cached.

    Arguments:
        imputers: Unfitted scikit-learn imputers, by name.
        datasets: Your own DataFrames by name, or a list of names for :func:`~tabvae.load_dataset`.
        seeds: One split for each; "paper" stands for the authors' own.
        targets: Each of your own tables' target, for `strategies`. It is scored in the test rows where it is known.
        strategies: Names or functions as for :func:`~tabvae.acquire`, by name. One that needs what an imputer lacks,
            a variance or a latent variable, gives a warning and an `auic` of NaN.
        curves: Whether to add each strategy's information `curve`, as the records hold it: a list in JSON.
        n_jobs: Fits to run side by side, each on one thread; -1 is one for each core.

    Returns:
        A row for each `dataset`, `model` and `seed`, with its normalised `rmse`. With `strategies`, a row for each
        `strategy` too, with its `auic`.

    Example:
        >>> from sklearn.impute import SimpleImputer
        >>> from tabvae_study import compare
        >>> compare({"mean": SimpleImputer()}, ["yacht"], seeds=[0], n_jobs=1).round(4)
          dataset model  seed    rmse
        0   yacht  mean     0  0.2948
    """
    tables, strategies, seeds = as_datasets(datasets, targets or {}), strategies or {}, list(seeds)
    if not (imputers and tables and seeds):
        raise ValueError("compare needs at least one imputer, one data set and one seed.")
    for strategy in strategies.values():
        check_strategy(strategy)
    if strategies and (lacking := [name for name, data in tables.items() if not data.targets]):
        raise ValueError(f"Strategies need a target, and {lacking[0]!r} has none; name it in targets=.")
    keys: list[dict[str, Any]] = [
        {"dataset": dataset, "model": model, "seed": seed}
        for dataset in tables
        for seed in dict.fromkeys(paper_seed(dataset) if seed == "paper" else seed for seed in seeds)
        for model in imputers
    ]
    with workers(n_jobs if len(keys) > 1 else 1):
        job = partial(delayed(score_one), strategies=strategies)
        results = Parallel(batch_size=1)(job(imputers[k["model"]], tables[k["dataset"]], k["seed"]) for k in keys)
    table = pd.DataFrame([key | row for key, rows in zip(keys, results, strict=True) for row in rows])
    if strategies and len(unable := table.loc[table.auic.isna(), ["model", "strategy"]].drop_duplicates()):
        pairs = list(unable.itertuples(index=False, name=None))
        warnings.warn(f"These imputers lack the variance or the latent that a strategy needs: {pairs}.", stacklevel=2)
    return table if curves else table.drop(columns="curve", errors="ignore")


def as_datasets(datasets: Mapping[str, pd.DataFrame] | Sequence[str], targets: Mapping[str, Any]) -> dict[str, Dataset]:
    if isinstance(datasets, pd.DataFrame | str):
        raise ValueError("datasets must be a list of names, or a dictionary such as {'own': frame}.")
    if isinstance(datasets, Mapping):
        tables = {name: Dataset(scorable(frame), [], "") for name, frame in datasets.items()}
    else:
        tables = {name: load_dataset(name) for name in datasets}
    for name, target in targets.items():
        names = as_names(target, tables[name].frame if name in tables else ())
        if name not in tables or not set(names) <= set(tables[name].frame):
            raise ValueError(f"targets names {target!r} of {name!r}, which is not a column of one of {list(tables)}.")
        groups = {g: columns for g, columns in tables[name].groups.items() if not set(columns) & set(names)}
        tables[name] = Dataset(tables[name].frame, names, "", groups)  # type: ignore[arg-type]
    return tables


def scorable(frame: pd.DataFrame) -> pd.DataFrame:
    """Floats for numbers and dates, and categories for labels. Identifiers and empty columns are left out."""
    columns: dict[Hashable, Any] = {}
    for name, values in frame.items():
        if guess_column(values, categorical=False) is not None:
            kind = time_kind(values) or ("number" if values.dtype.kind in "iuf" else None)
            columns[name] = as_numbers(values, kind) if kind else values.astype("category").array
    return pd.DataFrame(columns, frame.index)


def score_one(imputer: BaseEstimator, data: Dataset, seed: int, strategies: Mapping[str, Strategy]) -> list[dict]:
    """One fit's row, or its row for each strategy."""
    task = Task.of(data.frame, seed)
    with one_thread():
        fitted = fresh(imputer, seed)
        if isinstance(fitted, Imputer) and data.citation:  # one of the paper's tables
            fitted.set_params(relations=False, whole_numbers=False)
        fitted.fit(task.train if isinstance(fitted, Imputer) else one_hot(task.train))
        row: dict[str, Any] = {"rmse": task.rmse(filled(fitted, task.shown))}
        areas = [row | {"strategy": name} | followed(fitted, task, data, s) for name, s in strategies.items()]
    return areas or [row]


def filled(imputer: BaseEstimator, rows: pd.DataFrame) -> pd.DataFrame:
    if isinstance(imputer, Imputer):
        return pd.DataFrame(imputer.transform(rows))
    numbers = one_hot(rows)
    result = imputer.transform(numbers.copy())
    if isinstance(result, pd.DataFrame) and set(result) >= set(numbers):
        result = result[numbers.columns]
    values = np.asarray(result, float)
    if values.shape != numbers.shape or np.isnan(values).any():
        raise ValueError(
            f"{imputer} must fill every gap and keep the shape {numbers.shape}; it returned the shape {values.shape} "
            f"with {np.isnan(values).sum()} gaps."
        )
    return from_one_hot(values, rows)


def followed(imputer: BaseEstimator, task: Task, data: Dataset, strategy: Strategy) -> dict[str, Any]:
    """The information curve and the area under it; NaN if the imputer cannot serve the strategy."""
    ours = isinstance(imputer, Imputer)
    if ours and (strategy not in list(EDDI) or imputer.model_.has_latent):
        follow = partial(predictions, imputer, task, data, strategy)
    elif not ours and (strategy == "random" or callable(strategy)):
        follow = partial(predictions_of_other, imputer, task, data, strategy)
    else:
        return {"auic": np.nan, "curve": np.nan}
    return with_area(task.curve(map(follow, range(RANDOM_ORDERS if strategy == "random" else 1))))


def predictions_of_other(
    imputer: BaseEstimator, task: Task, data: Dataset, strategy: Strategy, seed: int
) -> list[pd.DataFrame]:
    """The query loop for an imputer that has `transform` and no model to read."""
    schema, rows = Schema.infer(data.frame), task.truth
    plan = Plan(schema, data.target, strategy=strategy, groups=data.groups).answered_by(imputer, rows)
    batch = Batch(*schema.encode(rows))
    state = Progress(torch.zeros_like(batch.observed), batch.observed)
    steps = plan.ask(None, batch, state, batch.observed)  # type: ignore[arg-type]
    with seeded(seed):
        seen = [state.observed, *(state.observed for _ in steps)]
    return [filled(imputer, schema.only(rows, observed))[data.targets] for observed in seen]
