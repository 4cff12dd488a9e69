import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ttest_1samp

from tabvae.study.display import lewis
from tabvae.study.display.verdicts import Claim, Interval, card, relative_gains


@given(st.lists(st.integers(-50, 50), min_size=3, max_size=9, unique=True))
def test_the_rule_is_a_two_sided_t_test(differences):
    interval, test = Interval.of(pd.Series(differences, dtype=float)), ttest_1samp(differences, 0)
    assert (interval.lower, interval.upper) == pytest.approx(tuple(test.confidence_interval()))
    decided = "supported" if test.statistic > 0 else "contradicted"
    assert interval.verdict == (decided if test.pvalue < 0.05 else "inconclusive")


def test_one_run_decides_nothing_and_an_unconverged_model_cannot_contradict():
    def verdict(differences, unconverged):
        return Claim("", "", "", "", Interval.of(pd.Series(differences)), "", (), unconverged).verdict

    assert verdict([0.5], False) == verdict([-1, -1.1, -0.9], True) == "inconclusive"
    assert (verdict([-1, -1.1, -0.9], False), verdict([1, 1.1, 0.9], True)) == ("contradicted", "supported")


def test_gains_are_each_tables_mean_relative_difference():
    index = pd.Index(["a", "a", "b"], name="dataset")
    assert relative_gains(pd.Series([1, 3, 10], index), pd.Series([2, 4, 5], index)).tolist() == [0.375, -1]


def test_the_best_model_is_chosen_without_the_test_errors(scratch):
    runs = [(d, m, s) for d in lewis.SMALL_TABLES for m in lewis.PAPER_MODELS for s in (0, 1, 42)]
    rows = pd.DataFrame(runs, columns=["dataset", "model", "seed"])
    rows["rmse"] = rows.model.map({"p-pvae": 0.2, "te-pvae": 0.1, "t-pvae": 0.3, "rupert": 0.1})
    rows["validation"] = rows.model.ne("t-pvae") + 0.1
    rows.to_csv(scratch / "results" / "authors-imputation.csv", index=False)
    gains = lewis.gains(lewis.errors, "authors", lewis.TRANSFORMERS, ["p-pvae"])
    assert set(gains.claimed) == {"t-pvae"} and gains["five splits"].tolist() == pytest.approx([-0.5] * 7)


def test_a_claims_text_stays_text():
    assert "<i>" not in card(Claim("a", "b", "<i>", "<i>", Interval(1, 0, 2, 3), "<i>", ("<i>",)), linked=True)
