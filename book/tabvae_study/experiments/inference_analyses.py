"""Simulated analyses that are not linear and flat, with gaps that follow the outcome."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

ROWS, PEOPLE, MOST_VISITS = 400, 100, 8

Tables = tuple[pd.DataFrame, pd.DataFrame]


@dataclass(frozen=True)
class Simulation:
    """`make` draws a complete sample and its copy with gaps. `options` tell `impute_many` of the analysis, `fit`."""

    make: Callable[[np.random.Generator], Tables]
    fit: Callable[[Any, pd.DataFrame], Any]
    slopes: dict[str, float]
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def truth(self) -> pd.Series:
        return pd.Series(self.slopes)

    def draw(self, repeat: int) -> Tables:
        return self.make(np.random.default_rng(repeat))

    def analyse(self, table: pd.DataFrame) -> tuple[pd.Series, pd.Series, int]:
        import statsmodels.formula.api as smf

        with warnings.catch_warnings(action="ignore"):
            fit = self.fit(smf, table.astype(float))
        terms = pd.DataFrame({"estimate": np.asarray(fit.params), "se": np.asarray(fit.bse)}, fit.model.exog_names)
        terms = terms.loc[list(self.slopes)]
        return terms.estimate, terms.se**2, getattr(fit, "df_resid_inference", fit.df_resid)

    def points(self, table: pd.DataFrame) -> np.ndarray:
        return table.drop(columns="person", errors="ignore").astype(float).to_numpy()


def covariates(generator: np.random.Generator) -> pd.DataFrame:
    """Two numbers and a label, all related, and a number `z` that the analyses leave out."""
    a, b, z = generator.standard_normal((3, ROWS))
    g = (generator.random(ROWS) < expit(0.6 * a)).astype(int)
    return pd.DataFrame({"a": a, "b": 0.5 * a + 0.75**0.5 * b, "g": g, "z": 0.5 * a + z})


def lose(sample: pd.DataFrame, outcome: str, signal: pd.Series, generator: np.random.Generator) -> Tables:
    """The outcome is lost by `b`. `a` and `g` are lost by the outcome's `signal` where it is kept, so all at random."""
    lost = generator.random(ROWS) < expit(sample.b - 2)
    signal = ((signal - signal.mean()) / signal.std()).mask(lost, 0)
    missing = {"a": generator.random(ROWS) < expit(signal - 0.5), "g": generator.random(ROWS) < expit(-signal - 1.2)}
    holed = sample.assign(**{name: sample[name].mask(gaps) for name, gaps in (missing | {outcome: lost}).items()})
    return sample.astype({"g": "category"}), holed.astype({"g": "category"})


def linear(generator: np.random.Generator) -> Tables:
    sample = covariates(generator).eval("y = a + b + g + 0.5 * a * b + 0.5 * a**2")
    sample["y"] += generator.standard_normal(ROWS)
    return lose(sample, "y", sample.y, generator)


def logistic(generator: np.random.Generator) -> Tables:
    sample = covariates(generator)
    sample["y"] = (generator.random(ROWS) < expit(sample.eval("0.8 * (a + b + a * b) + g - 0.5"))).astype(int)
    return lose(sample, "y", sample.y, generator)


def cox(generator: np.random.Generator) -> Tables:
    sample = covariates(generator)
    life = generator.exponential(np.exp(-sample.eval("0.8 * a + 0.5 * b + 0.7 * g + 0.4 * a * b")))
    end = generator.exponential(3, ROWS).clip(max=2)
    sample = sample.assign(time=np.minimum(life, end), died=(life < end).astype(int))
    return lose(sample, "time", sample.died - sample.time, generator)


def visits(generator: np.random.Generator) -> Tables:
    """People with one to eight visits. A rise in `x` does less than being a person whose `x` is high."""
    person = np.arange(PEOPLE).repeat(generator.integers(1, MOST_VISITS + 1, PEOPLE))
    usual, level = generator.standard_normal((2, PEOPLE))[:, person]
    departure, w, noise = generator.standard_normal((3, len(person)))
    sample = pd.DataFrame({"person": person, "x": usual + departure, "w": w})
    sample["y"] = with_levels(sample).eval("0.5 * within + 1.2 * between + 0.5 * w") + level + noise
    return sample, sample.assign(x=sample.x.mask(generator.random(len(person)) < expit(sample.y / 2 - 0.5)))


def with_levels(table: pd.DataFrame) -> pd.DataFrame:
    between = table.groupby("person").x.transform("mean")
    return table.assign(within=table.x - between, between=between)


def by_person(smf: Any, table: pd.DataFrame) -> Any:
    model = smf.ols("y ~ within + between + w", with_levels(table))
    return model.fit(cov_type="cluster", cov_kwds={"groups": table.person.astype(int)})


LINEAR, LOGISTIC, COX = "y ~ a * b + I(a ** 2) + g", "y ~ a * b + g", "time ~ a * b + g"

SIMULATIONS = {
    "linear": Simulation(
        linear,
        lambda smf, table: smf.ols(LINEAR, table).fit(),
        {"a": 1, "b": 1, "g": 1, "a:b": 0.5, "I(a ** 2)": 0.5},
        {"formula": LINEAR},
    ),
    "logistic": Simulation(
        logistic,
        lambda smf, table: smf.logit(LOGISTIC, table).fit(disp=False),
        {"a": 0.8, "b": 0.8, "g": 1, "a:b": 0.8},
        {"formula": LOGISTIC},
    ),
    "cox": Simulation(
        cox,
        lambda smf, table: smf.phreg(COX, table, status=table.died).fit(method="bfgs"),  # Newton can diverge
        {"a": 0.8, "b": 0.5, "g": 0.7, "a:b": 0.4},
        {"formula": COX, "event": "died"},
    ),
    "visits": Simulation(visits, by_person, {"within": 0.5, "between": 1.2, "w": 0.5}),
}
