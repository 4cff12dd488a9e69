import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ttest_1samp

from tabvae_study.display import lewis
from tabvae_study.display.cards import Claim, card
from tabvae_study.display.verdicts import ABOVE_HALF, Interval, on_average, on_every_table, share_of_tables
from tabvae_study.experiments.catalogue import RECORDS
from tabvae_study.experiments.published import on_paper_split
from tabvae_study.harness.names import SMALL_TABLES
from tabvae_study.harness.records import record_path

AUTHORS_RECORDS = ["authors-imputation", "authors-acquisition", "authors-elbo"]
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
    interval = on_average(gains(0.5 + WOBBLE, -0.3 + WOBBLE))  # how much the tables differ does not count
    assert interval.mean == pytest.approx(0.1)
    assert interval.upper - 0.1 == pytest.approx(2.776445 * (0.00025 * (1 / 5 + 1 / 9)) ** 0.5)


@pytest.mark.parametrize(
    ("last", "verdict"),
    [
        (0.001 + WOBBLE, "supported"),
        (-0.03 + WOBBLE, "holds on average"),  # its own 95% interval is below zero, and the joint one is not
        (-0.05 + WOBBLE, "contradicted"),
        (100 * WOBBLE + 0.1, "inconclusive"),
    ],
)
def test_a_claim_about_every_table(last, verdict):
    assert on_every_table(gains(*[0.2 + WOBBLE] * 6, last)) == verdict


def test_most_cases_counts_wins_and_not_their_sizes():
    small_wins = gains(*[0.03 + WOBBLE] * 5, WOBBLE, WOBBLE - 5)
    assert share_of_tables(small_wins).mean == pytest.approx(27 / 35)
    assert share_of_tables(small_wins).against(ABOVE_HALF) == "supported"
    assert on_average(small_wins).verdict == "contradicted"


@pytest.mark.parametrize(
    ("lower", "upper", "verdict"),
    [(0.895, 0.91, "supported"), (0.88, 0.91, "inconclusive"), (0.9, 0.93, "inconclusive"), (0.93, 1, "contradicted")],
)
def test_a_level_needs_an_interval_inside_its_margin(lower, upper, verdict):
    assert Interval((lower + upper) / 2, lower, upper, 9).against((0.89, 0.92)) == verdict


def test_one_run_decides_nothing():
    assert Interval.of(pd.Series([0.5])).verdict == "inconclusive"


@pytest.fixture
def authors_runs(scratch):
    """Records with every run of the authors' networks, and no scores yet."""
    runs = {name: pd.DataFrame(RECORDS[name][1]) for name in AUTHORS_RECORDS}
    for name, rows in runs.items():
        rows.to_csv(record_path(name), index=False)
    return runs


@pytest.mark.parametrize(
    ("name", "measure", "score", "model", "gain"),
    [
        ("authors-imputation", lewis.errors, "rmse", "t-pvae", -0.5),
        ("authors-acquisition", lewis.areas, "auic", "rupert", 0.25),
    ],
)
def test_the_best_model_is_chosen_by_the_validation_value_of_its_own_measure(
    authors_runs, name, measure, score, model, gain
):
    rows = authors_runs[name]
    rows[score] = rows.model.map({"p-pvae": 0.2, "te-pvae": 0.1, "t-pvae": 0.3, "rupert": 0.15})
    rows.assign(validation=rows.model.ne(model) + 0.1).to_csv(record_path(name), index=False)
    found = lewis.contest(measure, lewis.TRANSFORMERS, ["p-pvae"])
    assert set(found.claimed) == {model} and found.gain.tolist() == pytest.approx([gain] * 35)


def test_the_papers_split_has_bostons_own_seed():
    seeds = on_paper_split("acquisition").groupby("dataset").seed.unique().map(list)
    assert seeds.to_dict() == dict.fromkeys(SMALL_TABLES, [0]) | {"boston": [42]}


def test_the_papers_bound_gains_by_its_lower_error(authors_runs):
    authors_runs["authors-imputation"].assign(rmse=0.2).to_csv(record_path("authors-imputation"), index=False)
    authors_runs["authors-elbo"].assign(rmse=0.25).to_csv(record_path("authors-elbo"), index=False)
    assert lewis.about_the_elbo().interval.mean == pytest.approx(0.2)


def test_a_claims_text_stays_text():
    assert "<i>" not in card(Claim("a", "b", "<i>", "<i>", Interval(1, 0, 2, 3), "<i>", pd.DataFrame()), linked=True)


def test_an_end_near_zero_shows_its_side():
    assert f"{Interval(0.073, 0.0003, 0.145, 5):.1%}" == "7.3% (0.03% to 14.5%)"
