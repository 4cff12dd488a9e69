import numpy as np
import pandas as pd
import pytest

from tabvae import Imputer, impute_many
from tabvae.multiple.many import tables_from

BRIEF = {"max_steps": 2, "relations": False, "random_state": 0}


@pytest.fixture(scope="module")
def stays():
    """Hospital stays. The latest has lost its end, which is later than every end that is left."""
    generator = np.random.default_rng(0)
    start = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.r_[np.arange(79) * 3, 260], "D")
    frame = pd.DataFrame(
        {
            "start": start,
            "end": start + pd.to_timedelta(generator.integers(1, 6, 80), "D"),
            "cost": generator.lognormal(5, 1, 80).round(2) * generator.integers(0, 2, 80),
            "beds": pd.array(generator.integers(100, 127, 80), "Int8"),
            "ward": pd.Categorical(generator.choice(["north", "south", "east"], 80)),
            "urgent": pd.array(generator.random(80) < 0.4, "boolean"),
            "note": pd.array(generator.choice(["a", "b"], 80), "string"),
            "dose": generator.normal(size=80).astype("float32"),
        },
    ).set_axis([f"stay {k}" for k in range(80)])
    missing = generator.random(frame.shape) < 0.2
    missing[:, 0], missing[-1, 1:] = False, True
    return frame.mask(missing)


@pytest.fixture(scope="module")
def imputer(stays):
    return Imputer(**BRIEF).fit(stays)


def test_tables_come_back_as_given_with_values_that_occur(stays, imputer):
    before = stays.copy()
    tables = impute_many(stays, 3, **BRIEF)
    assert len(tables) == 3 and stays.equals(before) and not tables[0].equals(tables[1])
    for table, again in zip(tables, tables_from(imputer, stays, 3), strict=True):
        pd.testing.assert_frame_equal(table.mask(stays.isna()), stays)
        assert all(table[name].isin(stays[name].dropna()).all() for name in stays) and table.equals(again)


def test_where_leaves_the_other_gaps_empty(stays, imputer):
    [table] = tables_from(imputer, stays, 1, where=["cost"])
    assert table.cost.notna().all() and table.drop(columns="cost").equals(stays.drop(columns="cost"))
    where = stays.isna().apply(lambda column: column & (np.arange(80) < 40))
    [table] = tables_from(imputer, stays, 1, where=where, valid=lambda t: t.beds > 0)  # an empty gap gives pd.NA
    assert table.isna().equals(stays.isna() & ~where)


def test_failing_rows_are_redrawn_even_beyond_the_range_and_no_others(stays, imputer):
    def valid(table):
        return (table.end - table.start).dt.days.between(1, 5)

    assert stays.start.max() > stays.end.max()
    for plain, table in zip(tables_from(imputer, stays, 2), tables_from(imputer, stays, 2, valid=valid), strict=True):
        assert valid(table).all() and (table.end == table.end.dt.normalize()).all()
        assert table[valid(plain)].equals(plain[valid(plain)])
        assert all(table[name].isin(stays[name].dropna()).all() for name in stays.columns.drop("end"))
        pd.testing.assert_frame_equal(table.mask(stays.isna()), stays)


def test_an_error_names_the_rows_that_cannot_pass(stays, imputer):
    complete = stays.dropna().index[0]
    with pytest.raises(ValueError, match=rf"\['{complete}'\] fail it as they were given.*\['stay 79'\] still fail"):
        tables_from(imputer, stays, 1, valid=lambda table: ~table.index.isin([complete, "stay 79"]))


@pytest.mark.parametrize(
    ("valid", "message"),
    [(lambda t: True, "one boolean for each"), (lambda t: t.cost, "booleans"), (lambda t: t.urgent[::-1], "order")],
)
def test_a_rule_must_judge_each_row(stays, imputer, valid, message):
    with pytest.raises(ValueError, match=message):
        tables_from(imputer, stays, 1, valid=valid)


@pytest.mark.parametrize("arguments", [{"n": 0}, {"n": 2.5}, {"valid": "end > start"}, {"where": ["ned"]}])
def test_bad_arguments_are_refused_before_the_fit(stays, arguments):
    with pytest.raises((ValueError, TypeError), match=f"^{next(iter(arguments))} "):
        impute_many(stays, model="no such model", **arguments)


def test_arrays_and_other_models_work_and_few_donors_are_named():
    X = np.random.default_rng(0).normal(size=(30, 3))
    X[4:, 2] = np.nan
    with pytest.warns(UserWarning, match="Column 2 has only 4 observed"):
        tables = impute_many(X, 2, model="p-pvae", valid=lambda table: np.isfinite(table[:, 2]), **BRIEF)
    assert all(isinstance(table, np.ndarray) and np.isin(table[:, 2], X[:4, 2]).all() for table in tables)


def test_a_named_subject_keeps_one_value_in_a_fixed_column():
    generator, person = np.random.default_rng(0), np.arange(40).repeat(3)
    truth = pd.DataFrame({"who": person, "born": generator.normal(size=40)[person], "x": generator.normal(size=120)})
    holed = truth.assign(born=truth.born.mask((person < 5) | (generator.random(120) < 0.3)), x=truth.x[1:])
    known = holed.groupby("who").born.transform("count") > 0
    for table in impute_many(holed, 2, subject="who", valid=lambda t: known | (t.born > 0), **BRIEF):
        assert (table.groupby("who").born.nunique() == 1).all() and table.born[known].equals(truth.born[known])


def test_a_long_tables_fit_is_lightened_unless_the_user_says_otherwise(monkeypatch):
    monkeypatch.setattr(Imputer, "fit", lambda self, X: self.recipe_for(*X.shape))
    monkeypatch.setattr("tabvae.multiple.many.tables_from", lambda recipe, *_: (recipe.rounds, recipe.stored_rows))
    X = np.zeros((10_000, 3))
    assert impute_many(X) == (0, 1000) and impute_many(X, settings={"stored_rows": 9000}) == (0, 9000)
