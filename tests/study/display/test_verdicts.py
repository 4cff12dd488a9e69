import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ttest_1samp

from tabvae_study.display.cards import Claim, card
from tabvae_study.display.verdicts import Interval, gain_over
from tabvae_study.experiments.published import on_paper_split
from tabvae_study.harness.names import SMALL_TABLES

WOBBLE = np.array([-2, -1, 0, 1, 2]) / 100


def gains(*tables):
    """Each table's gains on five splits."""
    return pd.DataFrame(tables).rename_axis(index="dataset", columns="seed").stack()


@given(st.lists(st.integers(-50, 50), min_size=3, max_size=9, unique=True))
def test_independent_repeats_get_a_two_sided_t_test(differences):
    interval, test = Interval.of(pd.Series(differences, dtype=float)), ttest_1samp(differences, 0)
    assert (interval.lower, interval.upper) == pytest.approx(tuple(test.confidence_interval()))
    decided = "supported" if test.statistic > 0 else "contradicted"
    assert interval.verdict == (decided if test.pvalue < 0.05 else "inconclusive")


def test_splits_that_share_rows_get_nadeau_and_bengios_variance():
    rival = np.exp(gains(0.5 + WOBBLE, -0.3 + WOBBLE))  # how much the tables differ does not count
    interval = gain_over(pd.Series(1, rival.index), rival)
    assert interval.mean == pytest.approx(0.1)
    assert interval.upper - 0.1 == pytest.approx(2.776445 * (0.00025 * (1 / 5 + 1 / 9)) ** 0.5)


@pytest.mark.parametrize(
    ("lower", "upper", "verdict"),
    [(0.895, 0.91, "supported"), (0.88, 0.91, "inconclusive"), (0.9, 0.93, "inconclusive"), (0.93, 1, "contradicted")],
)
def test_a_level_needs_an_interval_inside_its_margin(lower, upper, verdict):
    assert Interval((lower + upper) / 2, lower, upper, 9).against((0.89, 0.92)) == verdict


def test_one_run_decides_nothing():
    assert Interval.of(pd.Series([0.5])).verdict == "inconclusive"


def test_the_papers_split_has_bostons_own_seed():
    seeds = on_paper_split("acquisition").groupby("dataset").seed.unique().map(list)
    assert seeds.to_dict() == dict.fromkeys(SMALL_TABLES, [0]) | {"boston": [42]}


def test_a_claims_text_stays_text():
    assert "<i>" not in card(Claim("a", "b", "<i>", "<i>", Interval(1, 0, 2, 3), "<i>", pd.DataFrame()), linked=True)


def test_a_mean_that_prints_as_zero_has_no_sign():
    assert f"{Interval(-0.0002, -0.065, 0.065, 5):.1%}" == "0.0% (−6.5% to 6.5%)"
    assert f"{Interval(-0.2, -1500, 1500, 5):,.0f}" == "0 (−1,500 to 1,500)"


def test_an_end_near_zero_shows_its_side():
    assert f"{Interval(0.073, 0.0003, 0.145, 5):.1%}" == "7.3% (0.03% to 14.5%)"
