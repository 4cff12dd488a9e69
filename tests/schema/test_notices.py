import re
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tabvae import Imputer, load_dataset
from tabvae.schema.notices import codes_in


def fit(frame):
    return Imputer("p-pvae", max_steps=1, random_state=0).fit(frame)


@pytest.mark.parametrize(
    ("values", "added", "codes"),
    [
        (range(1, 6), [-99, -99], [-99]),
        (range(1, 6), [98, 98, 99, 99], [98, 99]),
        (range(18, 80), [999, 999], [999]),
        (range(0, 90_000, 500), [-9, -9], [-9]),
        (range(18, 80), [99, 99], []),
        (range(-20, 20), [-9, -1], []),
        (range(1, 6), [500, 500], []),
    ],
)
def test_which_numbers_are_codes(values, added, codes):
    assert codes_in(np.array([*values, *added], float)) == codes


def test_a_code_is_named_with_its_column():
    with pytest.warns(UserWarning, match="'q' holds -99"):
        fit(pd.DataFrame({"q": [1, 2, 3, 4, 5, -99] * 5}))


@pytest.mark.parametrize(
    ("driver", "kind"), [(["no", "yes", "yes"] * 40, "is 'no'"), ([0, 1, 2] * 40, "has its lowest values")]
)
def test_a_question_that_some_were_never_asked(driver, kind):
    frame = pd.DataFrame({"cars": driver, "km": np.random.default_rng(0).normal(size=120)})
    frame.loc[::3, "km"] = np.nan
    with pytest.warns(UserWarning, match=f"'km' is missing in all 40 rows where 'cars' {kind}.*where="):
        fit(frame)


@given(
    st.sampled_from(["boston", "concrete", "energy", "iris", "wine", "yacht"]), st.floats(0, 0.7), st.integers(0, 99)
)
def test_real_tables_with_random_gaps_give_no_warning(name, share, seed):
    frame = load_dataset(name).frame
    with warnings.catch_warnings(action="error", category=UserWarning):
        fit(frame.mask(np.random.default_rng(seed).random(frame.shape) < share))


def test_intervals_warn_where_they_cannot_be_trusted(people):
    with pytest.warns(UserWarning, match="'height' has 1 value.*far outside"):
        fit(people).predict_interval(people[:1].assign(height=1700.0, weight=np.nan))
    with pytest.warns(UserWarning, match="only 30 rows"):
        fit(people[:30]).predict_interval(people[:30])
    array = people[["height", "tall", "weight"]].to_numpy(float, na_value=np.nan)
    with pytest.warns(UserWarning, match=r"Columns \[1\]"):
        assert fit(array).predict_interval(array)[0].shape == (60, 2)


SENTENCES = ["Pot was knocked over."] * 4 + ["Slugs ate two leaves."] * 2 + ["Measured a day late."]


@pytest.mark.parametrize(
    ("name", "values"),
    [("seen", SENTENCES), ("Notes", ["dry", "wet"] * 8), ("smoker", ["x"] * 30), ("died", [1.0] * 9)],
)
def test_a_blank_that_means_nothing_is_left_alone_unless_it_is_asked_for(name, values):
    frame = pd.DataFrame({"x": pd.Series(np.arange(40.0) ** 2), name: pd.Series(values)})
    with pytest.warns(UserWarning, match=f"'{name}' holds .* left alone.*categorical="):
        assert fit(frame).transform(frame).equals(frame)
    with warnings.catch_warnings(action="ignore"):
        assert Imputer("p-pvae", max_steps=1, categorical=name).fit_transform(frame).notna().all(axis=None)


def test_labels_that_are_mostly_blank_are_filled_with_a_question():
    frame = pd.DataFrame({"x": pd.Series(np.arange(40.0) % 7), "fault": pd.Series(["rash", "fever"] * 4)})
    with pytest.warns(UserWarning, match="'fault' is mostly blank"):
        assert fit(frame).transform(frame).notna().all(axis=None)


@pytest.mark.parametrize("stray", ["T", "?", "tr"])
@pytest.mark.parametrize("typed", [str, lambda value: value])
def test_a_refusal_quotes_the_stray(stray, typed):
    with pytest.raises(ValueError, match=f"such as '{re.escape(stray)}'"):
        fit(pd.DataFrame({"rain": list(map(typed, [0] * 30 + [stray] * 4 + [0.5, 1.2, 3, 7.25]))}))


def test_remarks_in_an_arrow_column_are_left_alone():
    frame = pd.DataFrame({"x": pd.Series(np.arange(40.0)), "seen": pd.Series(SENTENCES, dtype="large_string[pyarrow]")})
    with pytest.warns(UserWarning, match="'seen' holds remarks"):
        assert fit(frame).transform(frame).equals(frame)


def test_a_long_cell_is_quoted_by_its_start():
    long = "w" * 10_000
    with pytest.raises(ValueError, match="such as 'www") as refusal:
        fit(pd.DataFrame({"a": [*map(str, range(30)), long]}))
    described = fit(pd.DataFrame({"a": [long, "b"] * 5})).schema_.describe()
    assert len(str(refusal.value)) < 400 and len(described.loc["a", "values"]) < 100
