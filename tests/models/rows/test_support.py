import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from tabvae import Imputer
from tabvae.models import Cells
from tabvae.models.rows.support import Support
from tabvae.schema.possible import GRID, possible_values, without_wild


def awkward(rows, seed):
    generator = np.random.default_rng(seed)
    x, noise = generator.normal(size=rows), generator.normal(size=(5, rows))
    columns = {
        "x": x,
        "mostly zero": np.where(x + noise[0] > 1.8, generator.exponential(10, rows), 0),
        "zero or large": np.where(x + noise[1] > 0, generator.uniform(100, 200, rows), 0),
        "scale": (3 + x + noise[2]).round().clip(1, 5),
        "quarters": (4 * (20 + 10 * x + 10 * noise[3])).round() / 4,
        "skewed": np.exp(0.6 * x + noise[4]),
    }
    return pd.DataFrame(columns)


@pytest.fixture(scope="module")
def drawn():
    """The training rows, and the draws and the fills of new rows of which only `x` is known."""
    table = awkward(1000, 0)
    imputer = Imputer(max_steps=80, whole_numbers=False, random_state=0).fit(table)
    shown = table[["x"]].reindex(columns=table.columns)
    return table, pd.concat(imputer.sample(shown, 4)), imputer.transform(shown)


@pytest.mark.parametrize("column", ["mostly zero", "zero or large"])
def test_draws_keep_a_spike(drawn, column):
    table, draws, _ = drawn
    assert (draws[column] == 0).mean() == pytest.approx((table[column] == 0).mean(), abs=0.04)


def test_draws_keep_to_steps_and_out_of_bands(drawn):
    _, draws, _ = drawn
    assert set(draws.scale) == {1, 2, 3, 4, 5}
    assert (draws.quarters % 0.25 == 0).all() and (draws.quarters % 0.5 > 0).any()
    assert not draws["zero or large"].between(0, 100, "neither").any()


def test_draws_pile_up_at_neither_end(drawn):
    table, draws, _ = drawn
    assert draws.skewed.isin([table.skewed.min(), table.skewed.max()]).mean() < 0.01


@pytest.mark.parametrize("column", ["mostly zero", "zero or large", "scale", "skewed"])
def test_fills_and_draws_keep_the_mean_in_the_users_units(drawn, column):
    table, draws, filled = drawn
    for values in (draws, filled):
        assert values[column].mean() == pytest.approx(table[column].mean(), abs=0.1 * table[column].std())
    assert filled[column].nunique() > 100


def test_each_value_gets_the_probability_that_is_nearest_to_it():
    cells = Cells.gaussian(torch.tensor([[0.3]]), torch.tensor([[0.8]]))
    expected = np.diff(norm.cdf([-np.inf, -0.5, 1, np.inf], 0.3, 0.8))
    np.testing.assert_allclose(Support((-1.0, 0.0, 2.0))(cells)[0], expected, atol=1e-6)


@given(st.lists(st.integers(-1000, 1000), min_size=1, max_size=200), st.sampled_from([0.01, 0.25, 1, 50]))
def test_possible_values_span_the_range_on_the_columns_steps(counts, step):
    numbers = np.array(counts) * float(step)
    values = possible_values(numbers, np.linspace(numbers.min(), numbers.max(), GRID))
    assert (values[0], values[-1]) == (numbers.min(), numbers.max()) and (np.diff(values) > 0).all()
    np.testing.assert_allclose(values / step, (values / step).round(), atol=1e-6)


@pytest.mark.parametrize("strays", [[], [1700], [-999, 1e30], [1e4, 1e4, 1e9]])
def test_only_stray_values_are_left_out(strays):
    heights = np.sort(np.random.default_rng(0).normal(170, 10, 400))
    np.testing.assert_array_equal(without_wild(np.append(heights, strays)), heights)
    for kept in (np.exp(heights / 10), np.append(np.zeros(400), 7)):
        np.testing.assert_array_equal(without_wild(kept), kept)
