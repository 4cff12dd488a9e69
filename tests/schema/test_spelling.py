"""Gap words, the syntax of numbers, and the count of decimals."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tabvae.schema import Schema
from tabvae.schema.spelling import GAPS, decimals_of, is_among, number_pattern, rounded


@pytest.mark.parametrize("word", ["Null", "nULL", "n/A", "#n/a", "<na>", "#Div/0!"])
def test_a_gap_word_among_numbers_is_named_in_any_case(word):
    with pytest.raises(ValueError, match=re.escape(repr(word))):
        Schema.infer(pd.DataFrame({"a": ["1", "2", "3", word] * 3}))


def test_none_is_no_gap_word():
    assert is_among(pd.Series(["Null", "None", "nAn", "nano"]), GAPS).tolist() == [True, False, True, False]


@given(st.floats(-1e12, 1e12), st.sampled_from([(".", ","), (",", "."), (",", " "), (".", "'")]))
def test_a_number_matches_in_its_own_marks(number, marks):
    text = f"{number:,.2f}".translate(str.maketrans(".,", "".join(marks)))
    assert re.fullmatch(number_pattern(*marks), text) and not re.fullmatch(number_pattern(*marks), text + marks[0])


@given(st.integers(0, 12), st.lists(st.integers(-999_999, 999_999)), st.sampled_from([np.float32, np.float64]))
def test_decimals_are_those_that_were_written(decimals, digits, dtype):
    numbers = np.array([f"{number}e-{decimals}" for number in [123_457, *digits]], dtype)
    assert decimals_of(numbers.astype(float)) == decimals


def test_fills_take_the_decimals_of_their_column():
    fills = pd.Series([1.2345, -0.01])
    assert rounded(fills, pd.Series([0.1 + 0.2, 4.0])).astype(str).tolist() == ["1.2", "0.0"]
    assert rounded(fills, pd.Series([np.pi, 100 / 3])).equals(fills)
