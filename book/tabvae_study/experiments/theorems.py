"""The poster's two theorems, and its claim about the oracle's length, on the Gaussian linear model."""

import warnings

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.stats import norm
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, SimpleImputer

from tabvae.conformal import GaussianLinear, MaskedCQR, QuantileNetwork
from tabvae.conformal.coverage import pattern_names

from ..harness.experiment import Experiment, Outcome, Session
from ..harness.records import read_records
from ..harness.runs import grid
from .intervals import ALL, Predictor, Rows, evaluate, every_pattern, extremes, first_repeat, imposed, probe

IMPUTERS = {
    "zero": SimpleImputer(strategy="constant", fill_value=0),
    "column mean": SimpleImputer(),
    "regression": IterativeImputer(),
}
CAUSES = ["chance", "high values", "high outcomes"]
"""What makes a cell go missing."""

NEIGHBOURS_SIZES = [100, 1000, 10_000, 100_000, 1_000_000]
NETWORK_SIZES = NEIGHBOURS_SIZES[:-1]
LENGTH_SIZES = [2000, 5000, 20_000, 100_000]
"""The training sizes of the records."""
FIXED_CALIBRATION = 1000
"""The calibration rows of the poster's study of the extremes."""
TEST_ROWS = 2000


def with_gaps(model: GaussianLinear, rows: int, cause: str, rate: float, generator: np.random.Generator) -> Rows:
    """Rows that lack the share `rate` of their cells. A cause other than chance puts all the gaps in half the cells."""
    X, y = model.sample(rows, 0.0, generator)
    chances = {
        "chance": rate,
        "high values": 2 * rate * (model.mean < X),
        "high outcomes": 2 * rate * (model.mean @ model.beta < y[:, None]),
    }
    return imposed((X, y), generator.random(X.shape) < chances[cause])


def cover_on_average(
    session: Session, cause: str, train: int, calibration: int, rate: float, alpha: float, repeat: int
) -> Outcome:
    """Plain CQR after each imputer, on all test rows, on the complete ones and on the others."""
    model, generator = GaussianLinear.of_poster(3), np.random.default_rng(repeat)
    sizes = train, calibration, TEST_ROWS
    training, calibrating, (X, y) = (with_gaps(model, rows, cause, rate, generator) for rows in sizes)
    methods: dict[str, Predictor] = {}
    for name, imputer in IMPUTERS.items():
        network = session.network(train)
        cqr = MaskedCQR("marginal", alpha, add_pattern=False, imputer=imputer, regressor=network, random_state=repeat)
        methods[name] = cqr.fit(*training).calibrate(*calibrating).predict_interval
    gapped = np.isnan(X).any(axis=1)
    tests = {ALL: (X, y), "complete": (X[~gapped], y[~gapped]), "with gaps": (X[gapped], y[gapped])}
    return evaluate(methods, tests, None, alpha)


def growing_network(session: Session, rows: int) -> QuantileNetwork:
    """The poster's network, with no cap on its steps: under a cap, further rows would never be seen."""
    network = session.network(rows)
    return network.set_params(max_steps=network.max_steps or uncapped_steps(rows))


def uncapped_steps(rows: int) -> int:
    return max(QuantileNetwork().steps_for(rows), rows // 8)


def neighbours_quantiles(X: np.ndarray, y: np.ndarray, X_new: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """The quantiles of the outcomes of each new row's nearest rows, whose number grows as the cube root of all."""
    _, nearest = KDTree(X).query(X_new, k=round(3 * len(X) ** (1 / 3)))
    return np.quantile(y[nearest], levels, axis=1, method="weibull").T


def expected_pinball(quantiles: np.ndarray, mean: np.ndarray, sd: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """The mean pinball loss of `quantiles` at `levels`, for a Gaussian outcome with this `mean` and `sd`."""
    z = (quantiles - mean) / sd
    return sd * (norm.pdf(z) + z * (norm.cdf(z) - levels))


def risks(model: GaussianLinear, X: np.ndarray, quantiles: np.ndarray, alpha: float) -> pd.DataFrame:
    """Each row's `risk` of its two quantiles, the `bayes` risk, and their `coverage`, all exact given the row."""
    levels, best = np.array([alpha / 2, 1 - alpha / 2]), model.oracle_interval(X, alpha)
    mean = best.mean(axis=1, keepdims=True)
    sd = (best[:, [1]] - mean) / norm.ppf(levels[1])
    below_lower, below_upper = norm.cdf(quantiles, mean, sd).T
    return pd.DataFrame(
        {
            "risk": expected_pinball(quantiles, mean, sd, levels).mean(axis=1),
            "bayes": expected_pinball(best, mean, sd, levels).mean(axis=1),
            "coverage": below_upper - below_lower,
        }
    )


def impute_then_regress(session: Session, learner: str, train: int, rate: float, alpha: float, repeat: int) -> Outcome:
    """The risks after each imputer, for each pattern. The learner sees the filled rows, and not their patterns."""
    model, generator = GaussianLinear.of_poster(3), np.random.default_rng([repeat, train])
    X, y = model.sample(train, rate, generator)
    missing = np.repeat(every_pattern(3), 500, axis=0)
    X_test, _ = imposed(model.sample(len(missing), 0.0, generator), missing)
    tables = {}
    for name, unfitted in IMPUTERS.items():
        imputer = clone(unfitted)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # any fixed imputer will do
            filled, filled_test = imputer.fit_transform(X), imputer.transform(X_test)
        if learner == "neighbours":
            quantiles = neighbours_quantiles(filled, y, filled_test, np.array([alpha / 2, 1 - alpha / 2]))
        else:
            network = growing_network(session, train).set_params(alpha=alpha, random_state=repeat)
            quantiles = network.fit(filled, y).predict(filled_test)
        tables[name] = risks(model, X_test, quantiles, alpha).groupby(np.array(pattern_names(missing))).mean()
    return Outcome(pd.concat(tables, names=["method", "pattern"]).reset_index())


def excess_risk(rows: pd.DataFrame) -> pd.Series:
    """Each run's risk above the Bayes risk, as a share of it. A pattern counts as often as it occurs."""
    gaps = rows.pattern.str.count("1")
    chance = rows.rate**gaps * (1 - rows.rate) ** (rows.pattern.str.len() - gaps)
    runs = [rows.learner, rows.method, rows.train, rows.repeat]
    totals = rows[["risk", "bayes"]].mul(chance, axis=0).groupby(runs, sort=False).sum()
    return (totals.risk / totals.bayes - 1).rename("excess")


def lengthen_calibration(session: Session, train: int, rate: float, alpha: float, repeat: int) -> Outcome:
    """`exact` on the extremes of ten features, calibrated on a fixed number of rows, and on half of `train`."""
    model, generator = GaussianLinear.of_poster(10), np.random.default_rng([repeat, train])
    cqr = MaskedCQR("exact", alpha, regressor=growing_network(session, train), random_state=repeat)
    cqr.fit(*model.sample(train, rate, generator))
    tests = {name: imposed(model.sample(TEST_ROWS, 0.0, generator), missing) for name, missing in extremes(10).items()}
    tables = []
    for name, rows in ("fixed", FIXED_CALIBRATION), ("growing", train // 2):
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # the gaps are random by construction
            cqr.calibrate(*model.sample(rows, rate, generator))
        tables.append(evaluate({"exact": cqr.predict_interval}, tests, model, alpha).rows.assign(calibration=name))
    return Outcome(pd.concat(tables))


def steps_of(train: int, **key: object) -> dict[str, int]:
    return {"network_steps": uncapped_steps(train)}


any_imputer = Experiment(cover_on_average, first_repeat)
bayes_risk = Experiment(impute_then_regress, probe, steps_of)
oracle_limit = Experiment(lengthen_calibration, lambda key: first_repeat(key) | {"train": LENGTH_SIZES[0]}, steps_of)

POSTERS = {"rate": [0.2], "alpha": [0.1]}
COVERAGE_KEYS = grid(cause=CAUSES, train=[500], calibration=[250], **POSTERS, repeat=range(100))
RISK_KEYS = [
    *grid(learner=["neighbours"], train=NEIGHBOURS_SIZES, **POSTERS, repeat=range(10)),
    *grid(learner=["network"], train=NETWORK_SIZES, **POSTERS, repeat=range(10)),
]
LENGTH_KEYS = grid(train=LENGTH_SIZES, **POSTERS, repeat=range(10))


def recorded(study: str) -> pd.DataFrame:
    """The record of "coverage", "risk" or "length" at the poster's settings, without any that a reader has added."""
    return read_records(f"theorems-{study}").query("alpha == 0.1 and rate == 0.2")


def length_ratios() -> pd.Series:
    """The recorded lengths of `exact`, as multiples of the oracle's."""
    lengths = recorded("length").pivot(index=["calibration", "train", "pattern", "repeat"], columns="method").length
    return lengths.exact / lengths.oracle
