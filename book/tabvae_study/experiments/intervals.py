"""The poster's studies: one run is one repeat, and scores every method on each group of test rows."""

import warnings
from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from tabvae.conformal import (
    GaussianLinear,
    ImputeThenRegress,
    MaskedCQR,
    QuantileNetwork,
    RepeatsWarning,
    coverage_by_pattern,
)
from tabvae.conformal.coverage import pattern_names
from tabvae.datasets import load_dataset

from ..harness.experiment import Experiment, Key, Outcome, Session
from ..harness.records import read_records

ALL = "all"
"""The name of the test rows whose gaps fall as in training."""

MASKING = ["exact", "nested", "nested-star"]

Rows = tuple[Any, np.ndarray]
"""Features, as an array or a data frame, and their outcomes."""
Predictor = Callable[[Any], Any]


def joined(*parts: Rows) -> Rows:
    features, outcomes = zip(*parts, strict=True)
    join = pd.concat if isinstance(features[0], pd.DataFrame) else np.concatenate
    return join(features), np.concatenate(outcomes)


def fit_methods(
    session: Session, train: Rows, calibration: Rows, alpha: float, seed: int, names: list[str]
) -> dict[str, Predictor]:
    """The named methods. "cqr" is blind to the pattern; the others have it as features."""
    options: dict[str, Any] = {"regressor": session.network(len(train[1])), "random_state": seed}

    def calibrated(add_pattern: bool) -> MaskedCQR:
        cqr = MaskedCQR("marginal", alpha, add_pattern=add_pattern, **options).fit(*train)
        with warnings.catch_warnings(action="ignore", category=RepeatsWarning):  # the test rows are drawn alike
            return cqr.calibrate(*calibration)

    cqr = calibrated(add_pattern=True)

    def variant(method: str) -> Predictor:
        return lambda X: cqr.set_params(method=method).predict_interval(X)

    methods = {"cqr+pattern": variant("marginal")} | {name: variant(name) for name in MASKING}
    if "cqr" in names:
        methods["cqr"] = calibrated(add_pattern=False).predict_interval
    if "qr" in names:
        X, y = joined(train, calibration)
        qr = ImputeThenRegress(X, y, alpha, regressor=session.network(len(y)), seed=seed)
        methods["qr"] = lambda X: qr.predict(qr.encode(X))
    if "mapie" in names:
        methods["mapie"] = mapie_cqr(cqr, calibration, alpha)
    return {name: methods[name] for name in names}


def mapie_cqr(cqr: MaskedCQR, calibration: Rows, alpha: float) -> Predictor:
    """MAPIE's CQR around the same imputed features and the same network, so that only the calibration differs."""
    from mapie.regression import ConformalizedQuantileRegressor

    from .adapters import FixedQuantile

    quantiles = cqr.quantiles_
    assert isinstance(quantiles, ImputeThenRegress)
    lower, upper, middle = (1, 0), (0, 1), (0.5, 0.5)  # weights on the network's two outputs
    ends = [FixedQuantile(quantiles.regressors[0], weights) for weights in (lower, upper, middle)]
    mapie = ConformalizedQuantileRegressor(ends, confidence_level=1 - alpha, prefit=True)
    mapie.conformalize(quantiles.features(calibration[0]), calibration[1])
    return lambda X: mapie.predict_interval(quantiles.features(X), symmetric_correction=True)[1][..., 0]


def evaluate(
    methods: dict[str, Predictor], tests: dict[str, Rows], model: GaussianLinear | None, alpha: float
) -> Outcome:
    """One row for each method and named test set."""
    X, y = joined(*tests.values())
    names = np.repeat(list(tests), [len(outcomes) for _, outcomes in tests.values()])
    if model is not None:
        methods = methods | {"oracle": lambda X: model.oracle_interval(X, alpha)}
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # the infinite and the uncovered are counted
        tables = {name: coverage_by_pattern(predict(X), y, names) for name, predict in methods.items()}
    rows = pd.concat(tables, names=["method"])[["coverage", "length", "infinite"]]
    return Outcome(rows.round(4).reset_index())


def imposed(rows: Rows, missing: np.ndarray) -> Rows:
    """The rows, with gaps wherever `missing` is true."""
    X, y = rows
    return np.where(missing, np.nan, X), y


def by_name(patterns: np.ndarray) -> dict[str, np.ndarray]:
    return dict(zip(pattern_names(patterns), patterns, strict=True))


def every_pattern(dimension: int) -> np.ndarray:
    return np.array(list(product([False, True], repeat=dimension)))


def extremes(dimension: int) -> dict[str, np.ndarray]:
    """Nothing missing; only X4 observed, the authors' other extreme; and only X3 observed, which is much harder."""
    columns = np.arange(1, dimension + 1)
    return by_name(np.array([np.zeros(dimension, bool), columns != 4, columns != 3]))


def simulate(
    session: Session, study: str, dimension: int, train: int, calibration: int, rate: float, alpha: float, repeat: int
) -> Outcome:
    """One repeat of a study: by "patterns" (every one), by number of "gaps", on the "extremes", or "not-mcar"."""
    model = GaussianLinear.of_poster(dimension)
    data, chance = np.random.default_rng([repeat, train, calibration]).spawn(2)
    share = 0.1 if session.rehearsing else 1 if session.full else 0.25  # of the full budget's test rows

    def draw(rows: float, rate: float = rate) -> Rows:
        if study != "not-mcar":
            return model.sample(int(rows), rate, data)
        X, y = model.sample(int(rows), 0.0, data)  # the outcome's own noise decides whether X1 goes missing
        missing = chance.random(X.shape) < rate
        missing[:, 0] = chance.random(len(y)) < expit(4 * (abs(y - X @ model.beta) - 1.4))
        return imposed((X, y), missing)

    def draw_lacking(rows: float, missing: np.ndarray) -> Rows:
        return imposed(draw(rows, rate=0), missing)

    fitting = draw(train), draw(calibration)
    names = ["cqr+pattern", *MASKING]
    if study == "patterns":
        patterns = by_name(every_pattern(dimension))
        tests = {name: draw_lacking(400 * share, missing) for name, missing in patterns.items()}
        tests[ALL] = draw(1000 * share)
        names = ["qr", "cqr", *names]
    elif study == "gaps":
        tests = {}
        for gaps in range(dimension):
            shuffled_columns = chance.random((int(100 * share), dimension)).argsort(axis=1)
            tests[str(gaps)] = draw_lacking(100 * share, shuffled_columns < gaps)
        names = ["qr", "mapie", *names]
    elif study == "extremes":
        tests = {name: draw_lacking(2000 * share, missing) for name, missing in extremes(dimension).items()}
        names = ["qr", *names]
    else:
        X, y = draw(2000 * share)
        lacking = np.isnan(X[:, 0])
        tests = {ALL: (X, y), "X1 observed": (X[~lacking], y[~lacking]), "X1 missing": (X[lacking], y[lacking])}
    methods = fit_methods(session, *fitting, alpha, repeat, names)
    return evaluate(methods, tests, None if study == "not-mcar" else model, alpha)


CONCRETE_PATTERNS = ["00000000", "10000000", "00010000", "00000001", "11000000", "10000001", "00001110", "11010001"]
"""Fixed beforehand: from nothing missing to lacking cement, slag, water and age, which matter most."""


def concrete_rows(rate: float, repeat: int) -> tuple[Rows, Rows, dict[str, Rows]]:
    """630 training and 200 calibration rows with gaps, and the other 200 under each pattern."""
    generator = np.random.default_rng(repeat)
    values = generator.permutation(load_dataset("concrete").frame.to_numpy())
    X, y = values[:, :-1], values[:, -1]
    holed = np.where(generator.random(X.shape) < rate, np.nan, X)
    train, calibration, test = slice(630), slice(630, 830), slice(830, None)
    tests = {name: imposed((X[test], y[test]), np.array(list(name)) == "1") for name in CONCRETE_PATTERNS}
    tests[ALL] = holed[test], y[test]
    return (holed[train], y[train]), (holed[calibration], y[calibration]), tests


def on_concrete(session: Session, rate: float, alpha: float, repeat: int) -> Outcome:
    train, calibration, tests = concrete_rows(rate, repeat)
    methods = fit_methods(session, train, calibration, alpha, repeat, ["qr", "mapie", "cqr+pattern", *MASKING])
    return evaluate(methods, tests, None, alpha)


def first_repeat(key: Key) -> Key:
    return key | {"repeat": 0}


def probe(key: Key) -> Key:
    """Every training size goes through the same code, but for its steps, which are among the settings."""
    return first_repeat(key) | {"train": min(key["train"], 50)}


gaussian = Experiment(simulate, probe, lambda train, **key: {"network_steps": QuantileNetwork().steps_for(train)})
concrete = Experiment(on_concrete, first_repeat)


def check_coverage(rows: pd.DataFrame, test_rows: int) -> None:
    """Fail if a method's mean coverage is more than four sampling errors outside what theory promises it.

    Chance enters twice: through the calibration rows that the method can use, and through the `test_rows`.
    """
    for (method, pattern, _), runs in rows.groupby(["method", "pattern", "train"]):
        is_promised = pattern != ALL if method in MASKING else pattern == ALL
        if not is_promised or method in ("qr", "oracle"):
            continue  # masking promises each pattern, plain CQR the average row, and QR nothing
        run = runs.iloc[0]
        usable = run.calibration
        if method in MASKING:  # those that have every cell which the pattern has
            observed = run.dimension - int(pattern) if run.study == "gaps" else pattern.count("0")
            usable *= (1 - run.rate) ** observed
        variance = run.alpha * (1 - run.alpha) * (1 / usable + 1 / test_rows)
        error = 4 * (variance / len(runs)) ** 0.5
        if "nested" in method:
            low, high = 1 - 2 * run.alpha, 1
        else:
            low, high = 1 - run.alpha, 1 - run.alpha + 2 / usable
        if not low - error <= runs.coverage.mean() <= high + error:
            raise AssertionError(f"{method} covers {runs.coverage.mean():.3f} of {pattern}, not {low:g} ± {error:.3f}.")


def of_poster(study: str) -> pd.DataFrame:
    """A study's recorded repeats at the poster's settings, without any that a reader has added at others."""
    rows = read_records(f"intervals-{study}").query("alpha == 0.1 and rate == 0.2")
    if study in ("patterns", "not-mcar", "gaps"):
        rows = rows.query("train == 500 and calibration == 250")
    return rows if study == "concrete" else rows[rows.dimension == (10 if study in ("gaps", "extremes") else 3)]


def summarise(rows: pd.DataFrame, by: list[str] | None = None) -> pd.DataFrame:
    """Means over repeats with their standard errors. A length is infinite if any interval was."""
    keys = [*(by or []), "method", "pattern"]
    grouped = rows.replace(np.inf, np.nan).groupby(keys, sort=False)[["coverage", "length", "infinite"]]
    table = grouped.mean().join(grouped.sem()[["coverage", "length"]].add_suffix("_se"))
    table.loc[table.infinite > 0, ["length", "length_se"]] = np.inf, np.nan
    return table.reset_index()
