"""Long samples, whose pooled estimates must come near those of the same samples without gaps."""

import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.special import expit
from statsmodels.duration.hazard_regression import PHReg

from tabvae import Imputer, impute_many, pool
from tabvae.multiple.analysis import Analysis
from tabvae.multiple.substantive import Substantive, log_baseline

BRIEF = {"model": "p-pvae", "max_steps": 1, "random_state": 0}


def covariates(rows, seed=0):
    generator = np.random.default_rng(seed)
    a, noise = generator.normal(size=(2, rows))
    return pd.DataFrame({"a": a, "b": 0.5 * a + noise, "g": (generator.random(rows) < expit(a)) * 1}), generator


def lose(table, generator, **log_odds):
    return table.assign(**{n: table[n].mask(generator.random(len(table)) < expit(v)) for n, v in log_odds.items()})


def shift(fit, table, holed, **options):
    """The pooled estimates, less the complete sample's, in its standard errors."""
    whole = fit(table)
    return (pool(map(fit, impute_many(holed, 3, **BRIEF | options))).estimate - whole.params) / whole.bse


def test_an_interaction_survives_gaps_that_follow_the_outcome():
    table, generator = covariates(3000)
    table["y"] = table.a * (1 + table.b) + table.g + generator.normal(size=3000)
    holed, formula = lose(table, generator, a=table.y / 2 - 1, g=-table.y / 2 - 1), "y ~ a * b + g"

    def fit(table):
        return smf.ols(formula, table).fit()

    assert shift(fit, table, holed, analysis=formula).abs().max() < 3
    blind, whole = np.mean([fit(each).params for each in impute_many(holed, 3, **BRIEF)], 0), fit(table)
    assert ((blind - whole.params) / whole.bse).abs().max() > 6


@pytest.mark.parametrize("lost", ["a", "y"])
def test_an_interaction_survives_a_copy_that_is_outside_the_formula_and_missing_with_it(lost):
    table, generator = covariates(2000)
    table["y"] = table.a * (1 + table.b) + generator.normal(size=2000)
    table["again"] = 2.2 * table[lost] + generator.normal(size=2000) / 50
    holed = table.copy()
    holed.loc[generator.random(2000) < expit(table["y" if lost == "a" else "b"] / 2 - 1), [lost, "again"]] = np.nan
    assert shift(lambda t: smf.ols("y ~ a * b", t).fit(), table, holed, analysis="y ~ a * b").abs().max() < 3


def test_draws_under_a_log_do_not_pile_up_below_the_data():
    table, generator = covariates(600)
    table["dose"] = np.exp(4 + 0.8 * table.b).round()
    table["y"] = np.log(table.dose) / 4 + generator.normal(size=600)
    holed = lose(table.drop(columns="b"), generator, dose=-0.5)
    tables = impute_many(holed, 5, analysis="y ~ np.log(dose)", sweeps=8, **BRIEF)
    drawn = np.log(pd.concat([each.dose[holed.dose.isna()] for each in tables]))
    assert (drawn < np.log(holed.dose.min())).mean() < 0.01 and drawn.std() == pytest.approx(0.8, rel=0.1)


@pytest.mark.parametrize(
    ("formula", "event", "family"),
    [
        ("a ~ b", None, "gaussian"),
        ("g ~ a * b", None, "binomial"),
        ("code ~ a", None, "binomial"),
        ("word ~ a", None, "binomial"),
        ("I(a > 0) ~ b", None, "binomial"),
        ("np.exp(a) ~ b", "g", "cox"),
    ],
)
def test_the_family_follows_from_the_outcome_and_the_event(formula, event, family):
    table, _ = covariates(50)
    table = table.assign(code=table.g + 1, word=pd.Categorical.from_codes(table.g, ["no", "yes", "unused"]))
    analysis = Analysis(table, formula, None, event)
    assert analysis.family == family
    if (name := analysis.outcomes[0]) in ("g", "code", "word"):
        assert analysis.outcome(name, analysis.data[name]).tolist() == table.g.tolist()


@pytest.mark.parametrize(
    ("formula", "covariates"),
    [
        ("y ~ Sepal.Length", ["Sepal.Length"]),
        ("y ~ x.1", ["x.1"]),
        ("y ~ x * np.exp(`x.1`)", ["x", "x.1"]),
        ("y ~ x.abs() + Q('Sepal.Length')", ["x", "Sepal.Length"]),
    ],
)
def test_a_name_with_a_dot_is_that_column(formula, covariates):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(9, 4)), columns=["y", "x", "x.1", "Sepal.Length"])
    assert Analysis(table, formula, None, None).covariates == covariates


def test_a_column_that_echoes_the_outcome_does_not_count_it_twice():
    table, generator = covariates(3000)
    table["y"] = np.exp(table.a * (1 + table.b) / 2 + generator.normal(size=3000) / 2)
    table["echo"] = np.log(table.y) + generator.normal(size=3000) / 2
    holed, formula = lose(table, generator, a=table.echo - 1, y=table.echo - 2), "np.log(y) ~ a * b"
    assert shift(lambda t: smf.ols(formula, t).fit(), table, holed, analysis=formula).abs().max() < 3


def test_a_logistic_interaction_with_gaps_in_the_outcome_too():
    """Three rows in five have a gap, so one sample's luck can come to two standard errors. Four samples average it."""

    def shift_in(seed):
        table, generator = covariates(4000, seed)
        table["y"] = (generator.random(4000) < expit(table.a * (1 + 1.5 * table.b))) * 1
        holed, formula = lose(table, generator, a=-0.3 * table.g, y=table.b - 1.5), "y ~ a * b"
        return shift(lambda t: smf.logit(formula, t).fit(disp=False), table, holed, analysis=formula)

    assert (sum(map(shift_in, range(4))) / 4).abs().max() < 3


@pytest.mark.parametrize("digits", [1, 9])
def test_the_cox_fit_inside_the_draws_is_efrons(digits):
    """Times in coarse units tie. Breslow's estimate of this slope is then lower by a tenth."""
    table, generator = covariates(1000)
    life, end = generator.exponential(np.exp(-1.5 * table.a)), generator.exponential(3, 1000)
    times, died, X = np.minimum(life, end).round(digits), (life < end) * 1.0, table[["a"]].to_numpy()
    eta, weights = np.zeros(1000), np.ones(1000)
    for _ in range(30):
        fit = Substantive.of("cox", X, died, log_baseline(times, died, eta, weights), weights)
        eta = fit.eta
    assert fit.coefficients == pytest.approx(PHReg(times, X, died, ties="efron").fit().params, rel=0.03)


@pytest.mark.parametrize("lost", ["covariate", "outcome"])
def test_a_cox_slope(lost):
    table, generator = covariates(2000)
    life, end = generator.exponential(np.exp(-1.5 * table.a - table.g)), generator.exponential(3, 2000).clip(max=2)
    table = table.assign(time=np.minimum(life, end).round(2), died=(life < end) * 1)
    odds = {"a": table.died - table.time - 0.3} if lost == "covariate" else {"time": table.b - 1, "died": -table.b - 1}
    options = {"analysis": "time ~ a + g", "event": "died"}
    holed = lose(table, generator, **odds)
    assert shift(lambda t: smf.phreg("time ~ a + g", t, status=t.died).fit(), table, holed, **options).abs().max() < 3


@pytest.mark.parametrize("analysis", [None, "y ~ x"])
def test_slopes_within_and_between_subjects(analysis):
    generator = np.random.default_rng(0)
    person = np.arange(700).repeat(generator.integers(1, 8, 700))
    usual, level = generator.normal(size=(2, 700))[:, person]
    departure, noise = generator.normal(size=(2, len(person)))
    table = pd.DataFrame({"id": person, "x": usual + departure, "y": 2 * usual - departure + level + noise})

    def fit(table):
        table = table.assign(between=table.groupby("id").x.transform("mean"))
        return smf.ols("y ~ I(x - between) + between", table).fit(cov_type="cluster", cov_kwds={"groups": table.id})

    holed = lose(table, generator, x=table.y / 3 - 0.5)
    assert shift(fit, table, holed, model="row-attention", subject="id", analysis=analysis).abs().max() < 3


@pytest.fixture(scope="module")
def clinic():
    generator = np.random.default_rng(0)
    table = pd.DataFrame({"dose": generator.lognormal(size=150).round(2), "pain": generator.integers(1, 6, 150)})
    table["share done"], table["ward"] = generator.uniform(0, 100, 150).round(), generator.choice([*"abc"], 150)
    table["y"] = np.log(table.dose) + table.pain + generator.normal(size=150)
    return table.mask(generator.random(table.shape) < 0.2).assign(ill=generator.random(150) < 0.4)


@pytest.mark.parametrize(
    ("formula", "family"),
    [("y ~ np.log(dose) * ward + C(pain) + Q('share done')", "gaussian"), ("ill ~ bs(y, df=4) + dose - 1", "binomial")],
)
def test_draws_are_possible_and_observed_cells_stay(clinic, formula, family):
    for table in impute_many(clinic, 4, analysis=formula, family=family, sweeps=3, **BRIEF):
        pd.testing.assert_frame_equal(table.mask(clinic.isna()), clinic)
        assert table.notna().all(axis=None) and table.pain.isin(range(1, 6)).all() and (table.dose > 0).all()
        assert table["share done"].isin(range(101)).all() and table.dose.equals(table.dose.round(2))


def test_a_rule_holds_with_an_analysis(clinic):
    clinic = clinic[~(clinic.y < clinic.pain - 2)]
    options = {"analysis": "y ~ dose * pain", "sweeps": 2, "valid": lambda table: table.y >= table.pain - 2}
    assert all((table.y >= table.pain - 2).all() for table in impute_many(clinic, 2, **options, **BRIEF))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"analysis": "y ~ dose + doze"}, "doze"),
        ({"analysis": "yy ~ dose"}, "yy"),
        ({"analysis": "dose + pain"}, "with an outcome"),
        ({"analysis": "y ~ dose +"}, "misplaced"),
        ({"analysis": "I(y - dose) ~ pain"}, "one column"),
        ({"analysis": "ward ~ dose"}, "3 labels"),
        ({"analysis": "y ~ np.log(pain - 1)"}, "not always finite"),
        ({"analysis": "y ~ dose", "family": "poisson"}, "Unknown family"),
        ({"analysis": "y ~ dose", "family": "binomial"}, "both 0 and 1"),
        ({"analysis": "dose ~ y", "family": "cox"}, "needs event"),
        ({"analysis": "dose ~ y", "family": "cox", "event": "pain"}, "event 'pain' must hold"),
        ({"analysis": "dose ~ y", "family": "cox", "event": "dead"}, "event is 'dead'"),
        ({"analysis": "y ~ I((dose - dose.mean()) ** 2)"}, r"other rows.*center\(x\)"),
        ({"analysis": "y ~ I(dose > np.median(dose))"}, "other rows"),
        ({"analysis": "I(y / y.max()) ~ dose"}, "other rows"),
        ({"analysis": "I(0 * pain) ~ dose"}, "'pain' has the same value"),
        ({"analysis": "y ~ dose", "family": "gaussian", "event": "ill"}, "no other takes it"),
        ({"family": "binomial"}, "give its formula"),
        ({"sweeps": 0}, "sweeps must be"),
    ],
)
def test_a_bad_analysis_is_refused_before_any_fit(clinic, options, message, monkeypatch):
    monkeypatch.setattr(Imputer, "fit", None)
    with pytest.raises(ValueError, match=message):
        impute_many(clinic, **options)


def test_the_trace_ends_at_the_tables(clinic):
    tables = pickle.loads(pickle.dumps(impute_many(clinic, 3, sweeps=4, **BRIEF)))
    assert isinstance(tables, list) and len(tables.trace) == 3 * 4 * 5 and tables.trace.sweep.max() == 4
    last = tables.trace.query("sweep == 4 and column == 'dose'")
    fills = np.array([table.dose[clinic.dose.isna()] for table in tables])
    np.testing.assert_allclose(last[["table", "mean", "deviation"]].T, [range(3), fills.mean(1), fills.std(1)])
