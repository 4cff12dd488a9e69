import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.formula import options

from tabvae import pool, pool_test

ESTIMATES, VARIANCES = [1.10, 0.85, 1.32, 0.97, 1.21], [0.040, 0.036, 0.045, 0.039, 0.042]


@pytest.fixture(scope="module")
def table():
    generator = np.random.default_rng(0)
    x = generator.normal(size=60)
    return pd.DataFrame({"x": x, "y": x + generator.normal(size=60), "kind": generator.integers(0, 3, 60)})


@pytest.mark.parametrize(("df", "freedom", "fmi"), [(None, 15.461331, 0.561867), (27, 6.875813, 0.608144)])
def test_the_results_of_mices_pool_scalar(df, freedom, fmi):
    [row] = pool(ESTIMATES, VARIANCES, df).itertuples()
    assert [row.estimate, row.se**2, row.df, row.fmi] == pytest.approx([1.09, 0.082220, freedom, fmi], abs=1e-6)


def test_equal_results_give_back_the_single_analysis(table):
    fit = smf.ols("y ~ x", table).fit()
    pooled = pool([fit] * 3, df=np.inf)
    assert list(pooled) == ["estimate", "se", "df", "lower", "upper", "p", "fmi", "mc_error"]
    assert pooled.se.to_dict() == pytest.approx(fit.bse.to_dict()) and pooled.fmi.tolist() == [0, 0]
    assert (pooled.upper - fit.params).tolist() == pytest.approx((1.959964 * fit.bse).tolist())
    assert pool([fit] * 3).df.tolist() == pytest.approx([58 * 59 / 61] * 2)


def test_results_pool_like_their_numbers_and_terms_match_by_name(table):
    fits = [smf.ols("y ~ x", table.assign(y=np.roll(table.y, k))).fit() for k in range(4)]
    by_hand = pool([fit.params for fit in fits], [fit.bse[::-1] ** 2 for fit in fits], df=58)
    pd.testing.assert_frame_equal(pool(iter(fits)), by_hand)


def test_several_equations_give_a_row_for_each_coefficient(table):
    fit = smf.mnlogit("kind ~ x", table.assign(kind=10 + table.kind)).fit(disp=False)
    pooled = pool([fit, fit])
    assert len(pooled) == 4 and pooled.se["12", "x"] == pytest.approx(fit.bse.loc["x", 1])
    fit = sm.MNLogit(table.kind.map({0: "bus", 1: "car", 2: "tram"}), table[["x"]]).fit(disp=False)
    assert list(pool([fit, fit]).index) == [("car", "x"), ("tram", "x")]


@given(st.integers(0, 10**6), st.integers(2, 9), st.floats(0.01, 0.5))
def test_each_term_is_pooled_alone_and_the_p_value_agrees_with_the_interval(seed, m, alpha):
    generator = np.random.default_rng(seed)
    estimates, variances = generator.normal(2, 1, (m, 3)), generator.random((m, 3))
    pooled = pool(estimates, variances, 20, alpha)
    assert pooled.iloc[2].tolist() == pytest.approx(pool(estimates[:, 2], variances[:, 2], 20, alpha).iloc[0].tolist())
    assert ((pooled.p < alpha) == (pooled.lower * pooled.upper > 0)).all()
    assert pooled.df.between(0, 20).all() and pooled.fmi.between(0, 1).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1.0], [1.0]), "at least 2"),
        (([1.0, 2.0],), "statsmodels results"),
        (([1.0, 2.0], [1.0, 1.0, 1.0]), "must match"),
        (([1.0, 2.0], [1.0, -1.0]), "negative variance"),
        (([{"a": 1, "b": 1}, {"a": 2}], [{"a": 1, "b": 1}, {"a": 1}]), "'b' has no finite estimate"),
        (([1.0, 2.0], [1.0, 1.0], 0), "df must be above 0"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        pool(*arguments)


def test_the_monte_carlo_error_is_that_of_a_mean():
    assert pool(ESTIMATES, VARIANCES).mc_error.item() == pytest.approx(np.std(ESTIMATES, ddof=1) / 5**0.5)


def five_tables():
    rows = np.arange(60)
    base = pd.DataFrame({"x": np.sin(rows), "g": np.array(list("abc"))[rows % 3]})
    signal = base.x + 0.5 * (rows % 3 == 1) + np.cos(7 * rows)
    tables = [base.assign(y=signal + (rows % 4 == 0) * np.sin(rows * (k + 2.5))) for k in range(5)]
    return [table.assign(z=(table.y > 0.3) * 1, plot=rows // 6) for table in tables]


@pytest.mark.parametrize(
    ("model", "formula", "terms", "df", "expected"),
    [
        (smf.ols, "y ~ x + g", "g", None, [2.42856953, 2, 53.2870196, 0.0978632608]),
        (smf.ols, "y ~ x + g", ["g[T.b]", "x", "g[T.c]"], None, [19.2167501, 3, 53.5225598, 1.38366426e-08]),
        (smf.ols, "y ~ x + C(g)", ["C(g)"], np.inf, [2.42856953, 2, 4646.88073, 0.0882747488]),
        (smf.logit, "z ~ x + g", "g", None, [1.70464101, 2, 42.7444906, 0.193966126]),
    ],
)
def test_the_results_of_mices_d1(model, formula, terms, df, expected):
    """From mice 3.15."""
    result = pool_test([model(formula, table).fit(disp=False) for table in five_tables()], terms, df)
    assert list(result.index) == ["statistic", "df1", "df2", "p"] and list(result) == pytest.approx(expected, rel=1e-4)


FITS = {
    "cox": lambda table: smf.phreg("np.exp(y) ~ x + g", table, status=table.x < 0.9).fit(),
    "multinomial": lambda table: smf.mnlogit("k ~ x + y", table.assign(k=table["plot"] % 3)).fit(disp=False),
    "mixed": lambda table: smf.mixedlm("y ~ x", table.assign(y=table.y + table["plot"]), groups="plot").fit(),
    "arrays": lambda table: sm.GLM(table.y.to_numpy(), sm.add_constant(table.x.to_numpy())).fit(),
}


@pytest.mark.filterwarnings("ignore:The variances of the random effects")
@pytest.mark.parametrize(
    ("name", "term"), [("cox", "g[T.b]"), ("multinomial", ("2", "y")), ("mixed", "x"), ("arrays", "x1")]
)
def test_every_kind_of_model_has_named_terms_and_a_test_of_one_is_its_t_test(name, term):
    fits = list(map(FITS[name], five_tables()))
    row = pool(fits).loc[term]
    assert pool_test(fits, [term]).statistic == pytest.approx((row.estimate / row.se) ** 2)


def test_a_mixed_models_variance_is_left_out_with_a_notice():
    with pytest.warns(UserWarning, match="random effects are left out"):
        assert list(pool(map(FITS["mixed"], five_tables())).index) == ["Intercept", "x"]


@pytest.mark.filterwarnings("ignore:The design matrix")
@pytest.mark.parametrize("dtype", [object, pd.CategoricalDtype([*"abcd"]), pd.CategoricalDtype([*"dabc"])])
def test_a_level_that_some_tables_lack_is_refused(dtype):
    tables = [table.assign(g=[first, *table.g[1:]]) for first, table in zip("dadad", five_tables(), strict=True)]
    with pytest.raises(ValueError, match=r"g\[T\..\].* a level"):
        pool([smf.ols("y ~ g", table.astype({"g": dtype})).fit() for table in tables])


@pytest.mark.parametrize("engine", ["patsy", "formulaic"])
def test_a_terms_name_stands_for_its_levels_whatever_they_are_called(engine, monkeypatch):
    monkeypatch.setattr(options, "formula_engine", engine)
    odd = {"a": "(0,10]", "b": "[10]:[20]", "c": "[20,30]"}
    for term in "g", "x:g":
        plain = pool_test([smf.ols("y ~ x * g", table).fit() for table in five_tables()], term)
        test = pool_test([smf.ols("y ~ x * g", table.replace(odd)).fit() for table in five_tables()], term)
        assert test.df1 == 2 and list(test) == pytest.approx(list(plain))


@pytest.mark.parametrize(
    "fit",
    [
        lambda table: smf.ols("y ~ x", table).fit(cov_type="cluster", cov_kwds={"groups": table["plot"]}),
        lambda table: smf.gee("y ~ x", "plot", table).fit(),
        lambda table: smf.phreg("np.exp(y) ~ x", table).fit(groups=table["plot"]),
    ],
)
def test_ten_clusters_give_nine_degrees_of_freedom(fit):
    fits = list(map(fit, five_tables()))
    pd.testing.assert_frame_equal(pool(fits), pool(fits, df=9))


@pytest.mark.filterwarnings("ignore")
def test_a_level_that_no_row_has_and_a_constant_outcome_are_named():
    tables = [table.astype({"g": pd.CategoricalDtype([*"abcd"])}) for table in five_tables()]
    with pytest.raises(ValueError, match=r"g\[T.d\].*no row has"):
        pool_test([smf.ols("y ~ g", table).fit() for table in tables], "g")
    with pytest.raises(ValueError, match="'y' has the same value"):
        pool_test([smf.ols("y ~ x", table.assign(y=0.0)).fit() for table in tables], "x")


def test_what_was_passed_by_mistake_is_named():
    tables = five_tables()
    with pytest.raises(ValueError, match=r"a table \(DataFrame\). Fit the analysis"):
        pool(tables)
    with pytest.raises(ValueError, match=r"not fitted \(OLS\)"):
        pool([smf.ols("y ~ x", table) for table in tables])
    with pytest.raises(ValueError, match="no term 'w'"):
        pool_test([smf.ols("y ~ x", table).fit() for table in tables], "w")
