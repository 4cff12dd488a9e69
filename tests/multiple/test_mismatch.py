"""`pool` refuses a model that its tables would shrink, and no other."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

from tabvae import impute_many, pool, pool_test

BRIEF = {"model": "p-pvae", "max_steps": 1, "sweeps": 1, "random_state": 0}


@pytest.fixture(scope="module")
def holed():
    generator = np.random.default_rng(0)
    table = pd.DataFrame(generator.uniform(1, 3, (120, 4)), [7] * 120, ["y", "a", "b", "c"])
    table = table.assign(dose=generator.integers(1, 5, 120), g=[*"uvw"] * 40, died=generator.integers(0, 2, 120))
    return table.assign(a=table.a.mask(generator.random(120) < 0.3), c=table.c.mask(generator.random(120) < 0.1))


@pytest.fixture(scope="module")
def drawn(holed):
    options = {
        "none": {},
        "linear": {"analysis": "y ~ a * b + I(c**2)"},
        "cox": {"analysis": "y ~ a + g", "event": "died"},
    }
    return {name: impute_many(holed, 2, **each, **BRIEF) for name, each in options.items()}


def ols(formula, tables):
    return [smf.ols(formula, table.assign(ratio=table.a / table.b)).fit() for table in tables]


def cox(formula, tables):
    return [smf.phreg(formula, table, status=table.died).fit() for table in tables]


@pytest.mark.parametrize(
    ("name", "fit", "formula"),
    [
        ("none", ols, "y ~ a + g + C(dose) + center(b) + I(c / 10)"),
        ("none", ols, "np.log(y) ~ ratio + I(a > 2)"),
        ("none", ols, "y ~ b * g"),  # none of these has a gap
        ("linear", ols, "y ~ b:a + g"),
        ("linear", ols, "y ~ I(a * b) + I((c - c.mean()) ** 2)"),
        ("cox", cox, "y ~ g + a"),
        ("cox", cox, "I(y / 365) ~ a"),
    ],
)
def test_what_the_draws_keep_is_pooled(drawn, name, fit, formula):
    fits = fit(formula, drawn[name])
    assert pool(fits).estimate.tolist() == pytest.approx(list(np.mean([each.params for each in fits], 0)))


@pytest.mark.parametrize(
    ("name", "fit", "formula", "shrunk"),
    [
        ("none", ols, "y ~ a * b", "a:b"),
        ("none", ols, "y ~ a * g", "a:g"),
        ("none", ols, "y ~ I(a * b)", "I.a . b"),
        ("none", ols, "y ~ a + I(dose ** 2)", "I.dose"),
        ("none", ols, "y ~ np.log(a)", "np.log"),
        ("linear", ols, "y ~ a * b + I(a ** 2)", "I.a"),
        ("linear", ols, "dose ~ a * b", "a:b"),
        ("none", cox, "y ~ a", "Cox"),
        ("linear", cox, "y ~ a", "Cox"),
        ("cox", cox, "y ~ a + c", "Cox"),
    ],
)
def test_what_they_would_shrink_is_refused_with_a_call_that_works(holed, drawn, name, fit, formula, shrunk):
    options = {"analysis": formula} | ({"event": "died"} if fit is cox else {})
    fits = fit(formula, drawn[name])
    for call in pool, lambda fits: pool_test(fits, "a"):
        with pytest.raises(ValueError, match=f"would shrink .*{shrunk}") as refusal:
            call(fits)
        assert f"impute_many(X, {', '.join(f'{key}={value!r}' for key, value in options.items())})" in str(
            refusal.value
        )
    assert pool(fit(formula, impute_many(holed, 2, **options, **BRIEF))).se.gt(0).all()


def test_a_cox_model_with_no_formula_is_refused_too(drawn):
    with pytest.raises(ValueError, match=r"analysis='y ~ a \+ b', event="):
        pool([sm.PHReg(table.y, table[["a", "b"]], table.died).fit() for table in drawn["none"]])


@pytest.mark.parametrize(
    "model",
    [
        smf.ols,
        lambda formula, table: smf.gee(formula, "dose", table),
        lambda formula, table: smf.mixedlm(formula, table, groups="dose", missing="drop"),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_rows_that_keep_their_gaps_are_no_obstacle(holed, model):
    tables = impute_many(holed.reset_index(drop=True), 2, where=["a"], **BRIEF)
    assert len(pool([model("y ~ a + c", table).fit() for table in tables])) == 3
    with pytest.raises(ValueError, match="a:c"):
        pool([model("y ~ a * c", table).fit() for table in tables])


def test_tables_that_say_nothing_of_their_draws_are_taken_on_trust(drawn):
    tables = [table.copy() for table in drawn["none"]]
    for table in tables:
        table.attrs.clear()
    assert "a:b" in pool(ols("y ~ a * b", tables)).index
