"""Gaps that are not random: plain CQR, masking and groups around LightGBM, scored in each group of gaps."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from numpy.typing import ArrayLike

from tabvae.checks import Table
from tabvae.conformal import GaussianLinear, MaskedCQR, MaskedSets
from tabvae.conformal.scores import score
from tabvae.datasets import load_dataset

from ..harness.experiment import Experiment, Key, Outcome, Session
from ..harness.runs import grid

METHODS = ["marginal", "exact", "groups"]
PHYSIONET = {"death": "Outcome", "heart rate": "HR", "urea": "BUN"}
"""The outcomes that are predicted on the intensive-care table, and their columns."""
TRAIN, CALIBRATION, TEST = 4000, 2000, 4000
TREES: dict[str, Any] = {"n_jobs": 1, "verbose": -1, "deterministic": True, "force_col_wise": True}


def simulated(
    rows: int, generator: np.random.Generator, columns: int = 3, gaps: str = "caused"
) -> tuple[pd.DataFrame, pd.Series]:
    """The poster's simulation, with a fifth of the cells missing at random.

    If the `gaps` are "caused", X1 is instead missing in 60% of rows whose noise exceeds 1 in size, and 5% of others.
    """
    model = GaussianLinear.of_poster(columns)
    X, y = model.sample(rows, 0.0, generator)
    rates = np.full(X.shape, 0.2)
    if gaps == "caused":
        rates[:, 0] = np.where(abs(y - X @ model.beta) > 1, 0.6, 0.05)
    table = pd.DataFrame(X, columns=[f"X{j + 1}" for j in range(columns)])
    return table.mask(generator.random(X.shape) < rates), pd.Series(y)


def rows_of(outcome: str, generator: np.random.Generator) -> tuple[pd.DataFrame, pd.Series]:
    """Features and outcomes in a random order. A measurement is predicted without knowing who died."""
    if outcome not in PHYSIONET:
        return simulated(TRAIN + CALIBRATION + TEST, generator)
    stays = load_dataset("physionet").frame.dropna(subset=PHYSIONET[outcome]).sample(frac=1, random_state=generator)
    return stays.drop(columns=[PHYSIONET[outcome], "Outcome"]), stays[PHYSIONET[outcome]]


def fitted_pair(X: Table, y: ArrayLike, alpha: float) -> tuple[LGBMRegressor, LGBMRegressor]:
    lower, upper = (LGBMRegressor(objective="quantile", alpha=level, **TREES) for level in (alpha / 2, 1 - alpha / 2))
    return lower.fit(X, y), upper.fit(X, y)


def by_group(session: Session, outcome: str, alpha: float, repeat: int) -> Outcome:
    """Each method's coverage in the groups that `groups` guarantees, and for all rows the size of its predictions."""
    X, y = rows_of(outcome, np.random.default_rng(repeat))
    ends = np.cumsum([0, TRAIN, CALIBRATION, TEST]) // (10 if session.rehearsing else 1)
    train, calibration, test = ((X[start:end], y[start:end]) for start, end in zip(ends, ends[1:], strict=False))
    estimator: Any = (
        MaskedSets("groups", alpha, model=LGBMClassifier(**TREES).fit(*train), per_class=False)
        if outcome == "death"
        else MaskedCQR("groups", alpha, model=fitted_pair(*train, alpha))
    )
    estimator.calibrate(*calibration)
    with warnings.catch_warnings(action="ignore"):  # that masking's assumption fails, which is what is measured
        tables = {method: estimator.set_params(method=method).coverage(*test) for method in METHODS}
        sizes = pd.DataFrame({method: sizes_of(estimator.set_params(method=method), test[0]) for method in METHODS})
    coverage = pd.DataFrame({method: table.coverage for method, table in tables.items()})[tables["groups"].guaranteed]
    return summary(coverage, sizes)


def summary(coverage: pd.DataFrame, sizes: pd.DataFrame) -> Outcome:
    """With the `coverage`: each method's share of infinite `sizes`, and its mean on the rows where none has one."""
    overall = {"infinite": np.isinf(sizes).mean(), "size": sizes[np.isfinite(sizes).all(axis=1)].mean()}
    measures = {"coverage": coverage} | {name: values.to_frame("all rows").T for name, values in overall.items()}
    return Outcome(pd.concat(measures, names=["measure", "group"]).round(4).reset_index())


def sizes_of(estimator: MaskedCQR | MaskedSets, X: pd.DataFrame) -> np.ndarray:
    if isinstance(estimator, MaskedSets):
        return estimator.predict_set(X).sum(axis=1).to_numpy()
    return np.ptp(estimator.predict_interval(X), axis=1)


def probe(key: Key) -> Key:
    return key | {"outcome": "simulated", "repeat": 0}


compare = Experiment(by_group, probe)


def with_both(session: Session, gaps: str, columns: int, calibration: int, alpha: float, repeat: int) -> Outcome:
    """The default beside its two halves: coverage among the rows that lack each column, and the intervals' lengths.

    With random gaps it also scores one rare, hard pattern, in which only X3 is observed.
    """
    generator = np.random.default_rng([repeat, columns, calibration])
    train, held_out, (X, y) = (simulated(rows, generator, columns, gaps) for rows in (1000, calibration, 1000))
    hard = X.dropna(subset="X3")[["X3"]].reindex(columns=X.columns)
    cqr, tables, lengths = MaskedCQR("both", alpha, model=fitted_pair(*train, alpha)).calibrate(*held_out), {}, {}
    for method in "exact", "groups", "both":
        with warnings.catch_warnings(action="ignore"):  # of the gaps' cause and the infinite, which are measured
            intervals = np.asarray(cqr.set_params(method=method).predict_interval(pd.concat([X, hard])))
        covered, on_hard = np.split(score(intervals, np.r_[y, y[hard.index]]) <= 0, [len(X)])
        lengths[method] = np.ptp(intervals[: len(X)], axis=1)
        tables[method] = {f"{name} missing": covered[X[name].isna()].mean() for name in X}
        tables[method] |= {"all rows": covered.mean()} | ({"only X3": on_hard.mean()} if gaps == "random" else {})
    return summary(pd.DataFrame(tables), pd.DataFrame(lengths))


BOTH_KEYS = grid(gaps=["random", "caused"], columns=[3, 10], calibration=[250, 1000], alpha=[0.1], repeat=range(40))
both = Experiment(with_both, lambda key: key | {"columns": 3, "calibration": 250, "repeat": 0})


def mean_coverage(rows: pd.DataFrame) -> pd.DataFrame:
    """Each method's mean coverage and its standard error, for each outcome's groups that most repeats chose."""
    grouped = rows.query("measure == 'coverage'").groupby(["outcome", "group"], sort=False)[METHODS]
    usual = grouped.size() > rows.repeat.nunique() / 2
    return grouped.mean().join(grouped.sem().add_suffix("_se"))[usual]
