import pandas as pd
import pytest
from scipy import stats

from tabvae_study.display import zaffran
from tabvae_study.display.verdicts import Interval

INSIDE, ACROSS, BELOW = Interval(0.9, 0.895, 0.905, 9), Interval(0.9, 0.88, 0.91, 9), Interval(0.8, 0.79, 0.81, 9)


@pytest.mark.parametrize(
    ("parts", "verdict"),
    [([INSIDE, INSIDE], "supported"), ([INSIDE, ACROSS], "inconclusive"), ([INSIDE, ACROSS, BELOW], "contradicted")],
)
def test_a_level_needs_every_part_inside_its_margin_and_the_card_draws_the_worst(parts, verdict):
    assert zaffran.all_within(pd.Series(parts), zaffran.AT_LEVEL) == verdict
    assert zaffran.nearest_edge(pd.Series(parts), zaffran.AT_LEVEL) == parts[-1]


def test_the_parts_intervals_hold_together():
    repeats = pd.DataFrame({"a": [1, 2, 4, 8], "b": [0, 1, 0, 1]})
    expected = stats.ttest_1samp(repeats.a, 0).confidence_interval(0.975)
    found = zaffran.each(repeats)["a"]
    assert (found.lower, found.upper) == pytest.approx(expected)


def test_one_pattern_that_loses_is_named_and_outweighs_the_average(monkeypatch):
    noise = pd.Series([-0.001, 0.0, 0.001] * 5)
    means = {"000": (0.9, 0.88), "101": (0.88, 0.8799), "110": (0.6, 0.85), "all": (0.9, 0.9)}
    columns = {}
    for pattern, (blind, told) in means.items():
        columns["cqr", pattern], columns["cqr+pattern", pattern] = blind + noise, told - noise
    coverage = pd.DataFrame(columns).rename_axis(columns=["method", "pattern"])
    monkeypatch.setattr(zaffran, "three_features", lambda: coverage)
    claim = zaffran.about_telling()
    assert claim.interval.mean == pytest.approx(-2, abs=0.1) and claim.verdict == "contradicted"
    assert "strays clearly further for pattern 000, and comes no closer for pattern 101." in claim.evidence
    assert claim.evidence.endswith("from 90.0% to 88.0%.")
