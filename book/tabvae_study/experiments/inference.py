"""Imputers judged by the conclusions drawn from their tables, over repeated samples."""

import warnings

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from scipy.stats import t

from tabvae.imputer import Imputer
from tabvae.multiple import pool
from tabvae.multiple.many import analysis_of, tables_from

from ..harness.cache import timed
from ..harness.experiment import Experiment, Key, Outcome, Session
from ..harness.runs import grid
from .imputation import own_settings
from .inference_analyses import SIMULATIONS
from .inference_designs import DESIGNED_ON, IN_BLOCKS, POPULATIONS, SAMPLE_ROWS, Design, design
from .inference_peers import PEERS, TABLES, Completed, mice

BATCH = 10
"""A run is this many repeats, and the record holds their means."""


def conclude(study: Design, tables: list[pd.DataFrame]) -> pd.DataFrame:
    """Each term's estimate and 95% interval. A single table is analysed as if it had never had gaps."""
    estimates, variances, [df, *_] = zip(*map(study.analyse, tables), strict=True)
    if len(tables) > 1:
        return pool(estimates, variances, df)  # as numbers, so that `pool` refuses no analysis
    margin = t.ppf(0.975, df) * variances[0] ** 0.5
    return pd.DataFrame({"estimate": estimates[0], "lower": estimates[0] - margin, "upper": estimates[0] + margin})


def energy_distance(clouds: list[np.ndarray], other: np.ndarray) -> float:
    """The mean over `clouds` of 2 E|X - Y| - E|X - X'| - E|Y - Y'|, which is zero only for equal distributions."""
    each = [2 * cdist(x, other).mean() - cdist(x, x).mean() for x in clouds]
    return float(np.mean(each) - cdist(other, other).mean())


def score(study: Design, complete: pd.DataFrame, completed: Completed) -> pd.DataFrame:
    """One repeat, with a row for each term."""
    tables, seconds = completed
    found = conclude(study, tables)
    return pd.DataFrame(
        {
            "coverage": (found.lower <= study.truth) & (study.truth <= found.upper),
            "error": found.estimate - study.truth,
            "squared_error": (found.estimate - study.truth) ** 2,
            "width": found.upper - found.lower,
            "energy": 1000 * energy_distance(list(map(study.points, tables)), study.points(complete)),
            "seconds": seconds,
        }
    )


def batch_means(study: Design, completes: list[pd.DataFrame], results: list[Completed]) -> pd.DataFrame:
    scores = pd.concat([score(study, *pair) for pair in zip(completes, results, strict=True)])
    return scores.groupby(level=0, sort=False).mean().reset_index(names="term")


def run_peer(session: Session, study: str, method: str, batch: int) -> Outcome:
    seeds = range(batch * BATCH, (batch + 1) * BATCH)
    completes, holed = zip(*map(design(study).draw, seeds), strict=True)
    if method == "complete":
        results = [([sample], 0.0) for sample in completes]
    elif method in PEERS:
        results = [timed(PEERS[method], sample, seed) for seed, sample in zip(seeds, holed, strict=True)]
    else:
        results = mice(dict(zip(seeds, holed, strict=True)), method.removeprefix("mice-"))
    return Outcome(batch_means(design(study), list(completes), results))


def from_one_fit(sample: pd.DataFrame, seed: int, max_steps: int | None, study: str) -> dict[str, Completed]:
    """The tables of `impute_many`, also with any analysis; and after a whole fit, those of `sample` and `transform`.

    Each is charged for the fit.
    """
    imputer = Imputer(max_steps=max_steps, subject="person" if "person" in sample else None, random_state=seed)
    _, fitting = timed(imputer.fit, sample)
    results: dict[str, Completed] = {"impute-many": timed(tables_from, imputer, sample, TABLES)}
    if study in SIMULATIONS and (options := SIMULATIONS[study].options):
        results["analysis"] = timed(
            lambda: tables_from(imputer, sample, TABLES, analysis=analysis_of(sample, **options))
        )
    if max_steps is None:
        results["sample"] = timed(imputer.sample, sample, TABLES)
        results["transform"] = timed(lambda: [imputer.transform(sample)])
    return {method: (tables, fitting + seconds) for method, (tables, seconds) in results.items()}


def run_ours(session: Session, study: str, max_steps: int | None, batch: int) -> Outcome:
    seeds = range(batch * BATCH, (batch + 1) * BATCH)[: 1 if session.rehearsing else None]
    completes, holed = zip(*map(design(study).draw, seeds), strict=True)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Column .* is missing in all")  # the driver's extremes may all be gaps
        results = [from_one_fit(*pair, max_steps, study) for pair in zip(holed, seeds, strict=True)]
    means = {method: batch_means(design(study), list(completes), [r[method] for r in results]) for method in results[0]}
    return Outcome(pd.concat(means, names=["method"]).reset_index("method"))


def measures(rows: pd.DataFrame) -> pd.DataFrame:
    """A row for each study, method and term. A method is set against the complete samples of its own repeats.

    `error` and `bias` are in units of the complete sample's RMSE, and `shift` is the bias in the term's own unit.
    """
    complete = rows[rows.method == "complete"].drop(columns="method")
    paired = rows.merge(complete, on=["study", "batch", "term"], suffixes=("", "_complete"))
    groups = paired.groupby(["study", "method", "term"], sort=False)
    means = groups.mean(numeric_only=True).sort_index(level=["study", "method"], sort_remaining=False)
    unit, shift = means.squared_error_complete**0.5, means.error - means.error_complete
    return means[["coverage", "energy", "seconds"]].assign(
        error=means.squared_error**0.5 / unit,
        bias=shift.abs() / unit,
        shift=shift,
        width=means.width / means.width_complete,
        repeats=BATCH * groups.size(),
    )


def recipe_of(study: str, max_steps: float | None, batch: int) -> Key:
    steps = None if max_steps is None or np.isnan(max_steps) else int(max_steps)  # read from a record, it is a float
    return own_settings(Imputer(max_steps=steps), SAMPLE_ROWS, 7)


def probe(key: Key) -> Key:
    study = key["study"] if key["study"] in ["twins", *SIMULATIONS] else "covariates"
    return {"study": study, "max_steps": 5, "batch": 0}


ours = Experiment(run_ours, probe, recipe_of)
peers = Experiment(run_peer, lambda key: {"study": "covariates", "method": "complete-cases", "batch": 0})

OTHERS = [name for name in POPULATIONS if name not in DESIGNED_ON]
BLOCKED = [name + IN_BLOCKS for name in POPULATIONS]
ON_POPULATIONS = ["complete", "complete-cases", "mice-cart", "mice-default"]

OUR_KEYS = [
    *grid(study=DESIGNED_ON, max_steps=[None], batch=range(10)),
    *grid(study=[*OTHERS, *BLOCKED], max_steps=[None], batch=range(5)),
    *grid(study=["covariates", "outcome"], max_steps=[None], batch=range(50)),
    *grid(study=["curved"], max_steps=[None], batch=range(3)),
    *grid(study=["twins"], max_steps=[40], batch=range(10)),
    *grid(study=SIMULATIONS, max_steps=[20], batch=range(20)),
]
PEER_KEYS = [
    *grid(study=DESIGNED_ON, method=ON_POPULATIONS, batch=range(10)),
    *grid(study=[*OTHERS, *BLOCKED], method=ON_POPULATIONS, batch=range(5)),
    *grid(study=["covariates", "outcome"], method=["complete"], batch=range(50)),
    *grid(study=["twins"], method=["complete"], batch=range(10)),
    *grid(study=["curved"], method=["complete", "mice-cart", "mice-default"], batch=range(3)),
    *grid(study=["diamonds"], method=["mice-guarded"], batch=range(10)),
    *grid(study=SIMULATIONS, method=["complete"], batch=range(20)),
    *grid(study=DESIGNED_ON, method=["sample-posterior", "miceforest"], batch=range(10)),
]
