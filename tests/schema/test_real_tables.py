"""What users' tables contain, through every model."""

import datetime
import decimal

import numpy as np
import pandas as pd
import pyarrow
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from tabvae import Imputer, impute_many
from tabvae.schema import Schema


def quick(model, steps=4, **options):
    return Imputer(model, max_steps=steps, random_state=0, **options)


@pytest.fixture
def every_dtype():
    n = np.arange(40)
    words, days = np.array(["<b>", "$x$", "=A1"])[n % 3], pd.Timestamp("2020-03-01") + pd.to_timedelta(n * 3, "D")
    columns = {
        "float64": n / 7,
        "float32": np.float32(n / 7),
        "Float64": pd.array(n / 7, "Float64"),
        "Int8": pd.array(n, "Int8"),
        "huge": pd.array(2**60 + n * 1001, "Int64"),
        "arrow float": pd.array(n / 7, "double[pyarrow]"),
        "arrow int": pd.array(n, "int32[pyarrow]"),
        "arrow text": pd.array(words, "large_string[pyarrow]"),
        "arrow time": pd.array(days, "timestamp[s][pyarrow]"),
        "arrow date": pd.array(days.date, "date32[pyarrow]"),
        "boolean": pd.array(n % 2 == 0, "boolean"),
        "object bool": pd.Series(n % 2 == 0, dtype=object),
        "object number": pd.Series(n / 7, dtype=object),
        "decimal": [decimal.Decimal(int(k)) / 4 for k in n],
        "zero or one": n % 2 * 1.0,
        "string": pd.array(words, "string"),
        "str": words,
        "object": pd.Series(words, dtype=object),
        "ordered": pd.Categorical(words, ordered=True),
        "number labels": pd.Categorical(n % 4 * 10),
        "bands": pd.cut(n, 3),
        "day": days,
        "zoned": days.tz_localize("Europe/Paris"),
        "python date": days.date,
        "duration": pd.to_timedelta(n, "min"),
    }
    frame = pd.DataFrame(columns)
    return frame.mask((n[:, None] + np.arange(frame.shape[1])) % 5 == 0)


def test_every_dtype_is_filled_and_comes_back_as_given(model, every_dtype, tmp_path):
    every_dtype.index = pd.MultiIndex.from_arrays([list("ba") * 20, [3, 1, 1, 2] * 10])
    original, imputer = every_dtype.copy(), quick(model).fit(every_dtype)
    for filled in (imputer.transform(every_dtype), *imputer.sample(every_dtype, n=1)):
        assert filled.notna().all().all()
        pd.testing.assert_frame_equal(
            filled.mask(original.isna().to_numpy()), original.mask(original.isna().to_numpy()), check_exact=True
        )
        assert set(filled["zero or one"]) == {0, 1}
        assert set(filled["str"]) == set(filled["arrow text"]) == {"<b>", "$x$", "=A1"}
        assert (filled["float64"] % 1 != 0)[original["float64"].isna().to_numpy()].any()
        assert (filled.day == filled.day.dt.normalize()).all()
        assert {type(day) for day in filled["python date"]} == {datetime.date}
        for name in ["float64", "Int8", "day", "zoned", "duration"]:
            assert filled[name].between(original[name].min(), original[name].max()).all()
    pd.testing.assert_frame_equal(every_dtype, original, check_exact=True)
    imputer.save(tmp_path / "model", with_rows=True)
    pd.testing.assert_frame_equal(
        Imputer.load(tmp_path / "model").transform(every_dtype), imputer.transform(every_dtype)
    )


@pytest.fixture
def codes():
    generator = np.random.default_rng(0)
    stage, two = generator.integers(1, 5, 60), generator.integers(2, size=60)
    dtypes = ["float64", "float32", "Float64", "double[pyarrow]", "object"]
    frame = pd.DataFrame(
        {dtype: pd.Series(stage * 1.0 - 2).sample(frac=1, random_state=k).to_numpy() for k, dtype in enumerate(dtypes)}
    )
    frame = frame.astype(dict(zip(dtypes, dtypes, strict=True))).assign(
        decimal=[decimal.Decimal(int(k)) for k in stage[::-1]]
    )
    frame = frame.assign(
        arm=10 + 10 * two, dose=np.where(two[::-1], 0.1, 0.3), age=generator.normal(50, 9, 60).round(1)
    )
    return frame.mask(generator.random(frame.shape) < 0.2)


def test_whole_numbers_and_two_values_stay_so_in_any_dtype(model, codes):
    imputer = quick(model).fit(codes)
    drawn = impute_many(codes, 2, model=model, max_steps=2, random_state=0)
    for filled in (imputer.transform(codes), *imputer.sample(codes, 1), *drawn):
        assert filled.dtypes.equals(codes.dtypes) and (filled.iloc[:, :6].astype(float) % 1 == 0).all(axis=None)
        assert set(filled.arm) == {10, 20} and set(filled.dose) == {0.1, 0.3}
    assert not imputer.transform(codes).age.round(1).equals(imputer.transform(codes).age)


def test_floats_can_stay_continuous(codes):
    filled = quick("rupert", whole_numbers=False).fit_transform(codes.astype({"arm": "Int64"}))
    assert (filled.float64 % 1 != 0).equals(codes.float64.isna()) and filled.arm.dtype == "Int64"


def test_whole_shades_stay_whole():
    images = np.random.default_rng(0).integers(256, size=(20, 16)).astype(float)
    images[::2, 5] = np.nan
    assert not (quick("p-pvae", image_shape=(4, 4)).fit_transform(images) % 1).any()


def test_categorical_overrides_the_guess(model):
    frame = pd.DataFrame({"code": [10.0, 500.0, np.nan, 70.0] * 10, "zip": ["01", "02", "07", None] * 10})
    filled = quick(model, categorical=["code", "zip"]).fit_transform(frame)
    assert set(filled.code) == {10, 70, 500}
    assert set(filled.zip) == {"01", "02", "07"}


@pytest.mark.parametrize(
    "values",
    [
        [f"note {i}" for i in range(59)] + [None],
        [f"{i:06}" for i in range(60)],
        list(range(60)),
        [*range(59), np.nan],
        [np.nan] * 60,
        [[1]] * 60,
    ],
)
def test_identifiers_text_and_empty_columns_pass_through(model, people, values):
    frame = people.assign(case_id=values)
    with pytest.warns(UserWarning, match="'case_id'"):
        filled = quick(model).fit_transform(frame)
    pd.testing.assert_series_equal(filled.case_id, frame.case_id)
    assert filled[people.columns].notna().all().all()


def test_constant_twin_and_badly_scaled_columns(model):
    generator = np.random.default_rng(0)
    z = generator.normal(size=400)
    truth = pd.DataFrame({"a": z, "twin": z, "billions": 5e9 + 1e9 * z, "tiny": 1e-7 * z, "constant": 0.1, "one": "k"})
    truth = truth.assign(tail=np.exp(3 * generator.normal(size=400)), wild=np.append(z[:-1], 1e30))
    frame = truth.mask(generator.random(truth.shape) < 0.15)
    filled = quick(model, 150).fit_transform(frame)
    assert (filled.constant == 0.1).all() and (filled.one == "k").all()
    for name in ["a", "twin", "billions", "tiny", "wild"]:
        errors = (filled[name] - truth[name])[:-1][frame[name].isna()[:-1]]
        assert (errors**2).mean() ** 0.5 < 0.25 * truth[name][:-1].std()


@pytest.mark.parametrize("columns", [["height"], ["town"], ["height", "town", "weight"]])
def test_no_gaps_at_fit_then_one_gap_or_an_empty_row(model, people, columns):
    complete = people[columns].dropna()
    imputer = quick(model).fit(complete)
    pd.testing.assert_frame_equal(imputer.transform(complete), complete)
    holed = complete.copy()
    holed.iloc[0, 0] = holed.iloc[1] = np.nan
    assert imputer.transform(holed).notna().all().all()
    assert imputer.sample(holed, n=1)[0].notna().all().all()


def test_a_row_does_not_depend_on_its_batch_or_column_order(model, people):
    imputer = quick(model, 20).fit(people)
    whole = imputer.transform(people)
    for row in people.index[people.isna().any(axis=1)][:8]:
        alone = people.loc[[row], ::-1]
        pd.testing.assert_frame_equal(imputer.transform(alone), whole.loc[[row], ::-1], rtol=1e-5)


def test_a_row_typed_by_hand(model, people):
    imputer = quick(model).fit(people)
    for gap in (np.nan, None, pd.NA):
        row = pd.DataFrame([{"height": 180, "town": gap, "weight": gap, "tall": gap, "children": gap}])
        filled = imputer.transform(row).iloc[0]
        assert filled.town in ("Ayr", "Bath", "Cork") and filled.tall in (True, False) and filled.children in range(5)
    few = people.assign(town=pd.Categorical([None] * 60, ["Zug"]))
    assert set(imputer.transform(few).town) <= {"Ayr", "Bath", "Cork"}


def test_an_unseen_label_is_kept_and_counts_as_unobserved(model, people):
    imputer = quick(model).fit(people)
    with pytest.warns(UserWarning, match="'town'.*'Zug'"):
        filled = imputer.transform(people.assign(town="Zug"))
    assert (filled.town == "Zug").all()
    pd.testing.assert_series_equal(filled.weight, imputer.transform(people.assign(town=None)).weight)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda f: f.drop(columns="town"), "'town' was there at fit"),
        (lambda f: f.assign(shoe=1), "'shoe' was not there"),
        (lambda f: f[["height", *f.columns]], "'height' is repeated"),
        (lambda f: f.assign(weight=np.inf), "'weight' contains infinity"),
        (lambda f: f.assign(weight="12 kg"), "'weight'.*'12 kg'"),
        (lambda f: f[:0], "0 rows.*at least 1"),
    ],
)
def test_bad_tables_at_transform(model, people, spoil, message):
    with pytest.raises(ValueError, match=message):
        quick(model).fit(people).transform(spoil(people))


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (pd.DataFrame({"a": [1.0, 2.0]}), "2 rows.*at least 5"),
        (pd.DataFrame({"a": ["1,5", "2,5", "3"] * 9}), "'a'.*'1,5'"),
        (pd.DataFrame({"a": [f"{i} kg" for i in range(12, 40)]}), "'a'.*'12 kg'"),
        (pd.DataFrame({"a": [1.5, 2.5, 3.0, 4.0, 4.5, "n/a"]}), "'a'.*'n/a'"),
        (pd.DataFrame(np.zeros((5, 10_001))), "limit is 10000"),
    ],
)
def test_bad_tables_at_fit(model, frame, message):
    with pytest.raises(ValueError, match=message):
        quick(model).fit(frame)


def test_inference_stops_at_the_column_limit_which_blank_columns_do_not_count_towards():
    frame = pd.DataFrame(np.arange(3010.0).reshape(10, 301)).assign(refused_if_read=np.inf)
    with pytest.raises(ValueError, match="limit is 300 columns"):
        Imputer().fit(frame)
    with pytest.warns(UserWarning, match="nothing observed"):
        assert len(quick("row-attention").fit(frame[[0, 1]].reindex(columns=range(400))).schema_.modelled) == 2


def test_row_attention_refuses_a_wide_table():
    with pytest.raises(ValueError, match="limit is 300 columns"):
        Imputer().fit(np.arange(3010.0).reshape(10, 301))


@pytest.mark.parametrize(
    "labels",
    [
        ["1st", "2nd", "3rd"],
        ["18-25", "26-40", "41+"],
        ["4", "f", "r"],
        ["<40", "40", ">40"],
        ["1_Poor", "2_Fair", "3_Good"],
        ["1", "2", "none"],
        ["5mg", "10mg", "20mg"],
        ["01067", "10115", "80331"],
        [f"{n}{c}" for n in range(10, 15) for c in "ABC"],
        [*map(str, range(1, 40)), "36A"],
    ],
)
def test_labels_that_begin_with_digits_are_labels(labels):
    assert Schema.infer(pd.DataFrame({"a": labels * 5})).levels == (len(labels),)


def test_too_many_labels_pass_through_unless_they_were_asked_for():
    frame = pd.DataFrame({"town": [f"town {i % 300}" for i in range(900)], "x": np.arange(900.0)})
    with pytest.warns(UserWarning, match="'town' has 300 labels.*limit is 256"):
        assert Schema.infer(frame).levels == ()
    with pytest.raises(ValueError, match="300 labels.*limit is 256"):
        Schema.infer(frame, ["town"])


@pytest.mark.parametrize("scale", [1e42, 1e-50])
def test_any_magnitude_decodes_from_float32(scale):
    column = pd.Series(np.linspace(1, 2, 9) * scale, name="a")
    [numbers] = Schema.infer(column.to_frame()).numbers
    np.testing.assert_allclose(numbers.unscale(numbers.encode(column).astype(np.float32)), column, rtol=1e-5)


@pytest.mark.parametrize("zone", ["Europe/Paris", "America/New_York"])
def test_local_midnights_stay_midnights_across_a_clock_change(zone):
    days = pd.Series(pd.date_range("2024-02-01", periods=90, tz=zone))
    frame = pd.DataFrame({"day": days.mask(np.arange(90) % 4 == 1), "x": np.arange(90.0)})
    [drawn] = quick("rupert").fit(frame).sample(frame, 1)
    assert drawn.day.isin(days).all()


def test_a_masked_array_and_an_arrow_table():
    values = np.random.default_rng(0).normal(size=(30, 2))
    values[::5, 0] = -999
    expected = quick("rupert").fit_transform(np.where(values == -999, np.nan, values))
    np.testing.assert_array_equal(quick("rupert").fit_transform(np.ma.masked_equal(values, -999)), expected)
    with pytest.raises(ValueError, match="'day'.*to_pandas"):
        quick("rupert").fit(pyarrow.table({"x": values[:, 1], "day": pd.date_range("2020", periods=30).date}))


def test_where_chooses_the_gaps_to_fill(people):
    imputer = quick("rupert").fit(people)
    whole, tall = imputer.transform(people), pd.DataFrame({"town": people.tall, "weight": True})
    pd.testing.assert_frame_equal(imputer.transform(people, where=["town"]), people.assign(town=whole.town))
    expected = people.assign(weight=whole.weight, town=whole.town.where(people.tall.fillna(False), people.town))
    pd.testing.assert_frame_equal(imputer.transform(people, where=tall), expected)
    assert imputer.sample(people, 1, where=tall)[0].isna().equals(expected.isna())
    for where, message in ((["shoe"], "'shoe'"), (tall[::-1], "own index"), (people[["height"]], "booleans")):
        with pytest.raises(ValueError, match=message):
            imputer.transform(people, where=where)


def test_long_tables_go_through_in_chunks(model, people):
    imputer, sizes = quick(model).fit(people), []
    predict = imputer.model_.predict
    imputer.model_.predict = lambda rows, columns: sizes.append(len(rows)) or predict(rows, columns)
    most = imputer.model_.chunk_rows
    filled = imputer.transform(people.sample(most + 5, replace=True, random_state=0).assign(weight=np.nan))
    assert sizes == [most, 5]
    assert filled.weight.notna().all()


def test_a_diverging_loss_is_an_error(model, people):
    with pytest.raises(FloatingPointError, match="learning_rate"):
        quick(model, 30, settings={"learning_rate": 1e30}).fit(people)


def test_seeds_repeat_and_global_state_is_left_alone(model, people):
    def state():
        return torch.get_rng_state().tolist(), np.random.get_state()[1].tolist(), torch.get_num_threads()  # noqa: NPY002

    before = state()
    first, second, other = (
        Imputer(model, max_steps=4, random_state=s).fit(people).sample(people, 2) for s in (1, 1, None)
    )
    assert state() == before
    assert first[0].equals(second[0]) and not first[0].equals(first[1]) and not first[0].equals(other[0])


@given(st.lists(st.floats(-1e12, 1e12).map(lambda v: round(v, 3)), min_size=5, max_size=50))
def test_decoding_undoes_encoding(values):
    column = pd.Series([2.5, *values], name="a")
    [numbers] = Schema.infer(column.to_frame()).numbers
    np.testing.assert_allclose(numbers.unscale(numbers.encode(column)), column, rtol=1e-6, atol=1e-6 * numbers.scale)
