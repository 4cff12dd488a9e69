"""Do the gaps of one draw agree with each other? Two columns with a known joint distribution, both hidden."""

from typing import Any

import numpy as np
import pandas as pd

from tabvae.imputer import Imputer

from ..harness.cache import fit_once
from ..harness.experiment import Experiment, Outcome, Session
from .imputation import late_gain, own_settings

ROWS, CORRELATION = 10_000, 0.8
STEPS = {"ours": 600, "authors": 5400}
MODE, MODE_DEVIATION = 2.0, 0.6


def pairs(shape: str, seed: int) -> pd.DataFrame:
    """Standard "gaussian" pairs with a correlation of 0.8, or "two modes": clouds around (-2, -2) and (2, 2)."""
    generator = np.random.default_rng(seed)
    if shape == "gaussian":
        values = generator.multivariate_normal([0, 0], [[1, CORRELATION], [CORRELATION, 1]], ROWS, method="cholesky")
    else:
        values = generator.choice([-MODE, MODE], (ROWS, 1)) + generator.normal(0, MODE_DEVIATION, (ROWS, 2))
    return pd.DataFrame(values, columns=["x1", "x2"])


def imputer_for(model: str, sizes: str, elbo: str, seed: int) -> Imputer:
    settings = {"sizes": sizes} | ({} if model == "rupert" else {"elbo": elbo})
    return Imputer(model, max_steps=STEPS[sizes], settings=settings, device="cpu", random_state=seed)


def fitted(shape: str, model: str, sizes: str, elbo: str, seed: int) -> Imputer:
    return fit_once(imputer_for(model, sizes, elbo, seed), pairs(shape, seed))


def draws(imputer: Imputer, rows: int = 4000) -> pd.DataFrame:
    """Completions of empty rows."""
    empty = pd.DataFrame(np.nan, range(rows), ["x1", "x2"])
    return pd.DataFrame(imputer.sample(empty, 1)[0])


def describe(rows: pd.DataFrame) -> dict[str, float]:
    """The correlation, the deviation, and the share of rows within three of a mode's deviations of its centre."""
    distances = [np.hypot(rows.x1 - centre, rows.x2 - centre) for centre in (-MODE, MODE)]
    near = np.minimum(*distances) < 3 * MODE_DEVIATION
    return {"correlation": rows.x1.corr(rows.x2), "deviation": rows.std().mean(), "near_a_mode": near.mean()}


def settings(shape: str, **key: Any) -> dict[str, Any]:
    return own_settings(imputer_for(**key), ROWS, 2)


def one_pass(session: Session, shape: str, **key: Any) -> Outcome:
    imputer, _ = session.fit(imputer_for(**key), pairs(shape, key["seed"])[: 200 if session.rehearsing else None])
    drawn = draws(imputer, 200) if session.rehearsing else draws(imputer)
    return Outcome(pd.DataFrame([describe(drawn) | {"late_gain": late_gain(imputer)}]))


measure = Experiment(one_pass, lambda key: key | {"seed": 0}, settings)
