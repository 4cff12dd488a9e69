"""Columns that are missing together: their draws must be distributed as the values that were lost."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from tabvae import impute_many
from tabvae.multiple.blocks import find_blocks
from tabvae.multiple.regression import Features

ROWS = 800


def one_hot(age, generator):
    region = (age[:, None] * [-0.5, 0, 0.2, 0.5] + generator.gumbel(size=(ROWS, 4))).argmax(1)
    return pd.get_dummies(region, prefix="region", dtype=float)


def two_units(age, generator):
    kg = (75 + 6 * age + generator.normal(0, 13, ROWS)).round(1)
    return pd.DataFrame({"kg": kg, "lb": (2.2046 * kg).round()})


def panel(age, generator):
    return pd.DataFrame(age[:, None] / 2 + generator.normal(size=(ROWS, 1)) + generator.normal(size=(ROWS, 6)) / 2)


def items_and_total(age, generator):
    items = (3 + panel(age, generator).iloc[:, :3]).round().clip(1, 5)
    return items.assign(total=items.sum(axis=1))


def drawn_and_lost(make, together, apart):
    """The rows that lack several of the columns, with the age that made them likelier to."""
    generator = np.random.default_rng(0)
    age = generator.normal(size=ROWS)
    block = make(age, generator).rename(columns=str)
    missing = (generator.random(ROWS) < together * expit(age))[:, None] | (generator.random(block.shape) < apart)
    tables = impute_many(block.mask(missing).assign(age=age), 6, max_steps=20, random_state=0)
    rows = missing.sum(1) > 1
    return [table[rows] for table in tables], block.assign(age=age)[rows]


@pytest.mark.filterwarnings("ignore:Column .* is missing in all")
@pytest.mark.parametrize(
    ("make", "together", "apart"),
    [(one_hot, 0.6, 0), (two_units, 0.6, 0), (two_units, 0, 0.45), (items_and_total, 0.4, 0.15), (panel, 0.6, 0.1)],
)
def test_the_draws_have_the_means_spreads_and_correlations_of_what_was_lost(make, together, apart):
    tables, lost = drawn_and_lost(make, together, apart)
    drawn = pd.concat(tables)
    chance = 3.5 * (1 / len(lost) + 1 / (ROWS - len(lost))) ** 0.5  # both the lost rows and the donors are samples
    assert ((drawn.mean() - lost.mean()) / lost.std()).abs().max() < chance
    assert (drawn.std() / lost.std() - 1).abs().max() < chance / 2**0.5
    assert (drawn.corr() - lost.corr()).abs().max(axis=None) < chance


def test_those_who_drop_out_form_a_block_for_each_visit_at_which_they_do():
    generator = np.random.default_rng(0)
    visits = generator.normal(size=(ROWS, 1)) + generator.normal(0, 0.3, (ROWS, 4)).cumsum(1)
    missing = generator.random((ROWS, 1)) < [0.1, 0.2, 0.35, 0.5]
    blocks = find_blocks(Features.of([1] * 4), visits, missing)
    assert list(map(sorted, blocks)) == [[0, 1, 2, 3], [1, 2, 3], [2, 3]]


def test_two_missing_parts_of_a_total_vary_between_the_tables_as_they_do_around_the_truth():
    generator = np.random.default_rng(0)
    table = pd.DataFrame(generator.integers(0, 30, (ROWS, 3)), columns=[*"abc"]).eval("total = a + b + c")
    holed = table.mask(generator.random(table.shape) < 0.25)
    rows = holed.a.isna() & holed.b.isna() & holed[["c", "total"]].notna().all(axis=1)
    drawn = np.array([each.a[rows] for each in impute_many(holed, 8, max_steps=20, random_state=0)])
    assert drawn.var(0, ddof=1).mean() == pytest.approx((table.a - table.b)[rows].pow(2).mean() / 4, rel=0.5)


def test_a_square_is_drawn_after_its_root_whichever_comes_first_in_the_table():
    def square(age, generator):
        x = generator.uniform(-2, 2, ROWS)
        return pd.DataFrame({"y": x**2 + generator.normal(0, 0.1, ROWS), "x": x})

    drawn = pd.concat(drawn_and_lost(square, 0.6, 0)[0])
    assert (drawn.y - drawn.x**2).std() == pytest.approx(0.1, rel=0.3)


@pytest.mark.parametrize("shape", [(300, 20), (60, 60), (150, 100)])
def test_unrelated_columns_with_unrelated_gaps_form_no_block(shape):
    generator = np.random.default_rng(0)
    assert find_blocks(Features.of([1] * shape[1]), generator.normal(size=shape), generator.random(shape) < 0.3) == []


@given(st.integers(0, 10**6), st.integers(2, 8))
def test_a_skipped_page_is_found_whole_among_other_gaps(seed, size):
    generator = np.random.default_rng(seed)
    page, missing = generator.permutation(12)[:size], generator.random((400, 12)) < 0.2
    missing[:, page] = generator.random((400, 1)) < 0.3
    blocks = find_blocks(Features.of([1] * 12), generator.normal(size=(400, 12)), missing)
    assert [set(block) for block in blocks] == [set(page)]
