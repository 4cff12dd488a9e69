import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tabvae_study.display import pooling
from tabvae_study.display.pooling import Contest
from tabvae_study.display.verdicts import Interval
from tabvae_study.harness.names import SMALL_TABLES

WOBBLE = np.linspace(-0.01, 0.01, 10)


def side(*log_errors):
    """Runs on as many tables as are given, each with the logarithms of its ten folds' errors."""
    errors = pd.DataFrame([np.exp(each + np.zeros(10)) for each in log_errors], SMALL_TABLES[: len(log_errors)])
    return errors.rename_axis(index="dataset", columns="fold").stack().reset_index(name="rmse").assign(cells=50)


def contest(*gains):
    return Contest.between(side(*[0] * len(gains)), side(*gains))


def test_a_pooled_error_is_that_of_all_the_cells():
    misses = np.split(np.random.default_rng(0).normal(size=60), [5, 25])
    runs = pd.DataFrame({"rmse": [np.mean(part**2) ** 0.5 for part in misses], "cells": [5, 20, 35]})
    assert pooling.pooled(runs) == pytest.approx(np.mean(np.concatenate(misses) ** 2) ** 0.5)


@pytest.mark.parametrize(("dataset", "area"), [("iris", 0.25 + 0.3), ("wine", 0.5 + 0.12**0.5)])
def test_a_curve_is_pooled_point_by_point(dataset, area):
    runs = pd.DataFrame({"dataset": dataset, "rows": [1, 3], "curve": map(json.dumps, [[1, 0], [0, 0.4]])})
    assert pooling.pooled(runs) == pytest.approx(area)


def test_the_jackknife_of_a_mean_is_its_t_interval():
    values = pd.Series(np.random.default_rng(0).normal(size=10))
    interval = pooling.jackknife(values.mean(), (values.sum() - values) / 9, 0.95)
    assert (interval.lower, interval.upper) == pytest.approx(tuple(stats.ttest_1samp(values, 0).confidence_interval()))


def test_a_standard_error_is_that_of_the_pooled_score():
    rates = np.random.default_rng(0).random(10)
    runs = pd.DataFrame({"dataset": "iris", "model": "rupert", "fold": range(10), "rows": 15})
    runs["curve"] = [json.dumps([rate]) for rate in rates]
    assert pooling.standard_errors(runs).rupert["iris"] == pytest.approx(stats.sem(rates))


def test_swapping_the_sides_only_changes_the_sign():
    first, second = (side(*np.random.default_rng(seed).normal(size=(7, 10))) for seed in (0, 1))
    there, back = Contest.between(first, second).on_average, Contest.between(second, first).on_average
    assert (there.mean, there.lower) == pytest.approx((-back.mean, -back.upper))


def test_how_much_the_tables_differ_does_not_widen_the_interval():
    apart, alike = contest(0.5 + WOBBLE, -0.3 + WOBBLE).on_average, contest(0.1 + WOBBLE, 0.1 + WOBBLE).on_average
    assert (apart.lower, apart.upper) == pytest.approx((alike.lower, alike.upper))


def test_sides_with_other_folds_are_refused():
    with pytest.raises(ValueError, match="same tables and folds"):
        Contest.between(side(0), side(0)[:-1])


@pytest.mark.parametrize(
    ("lower", "upper", "verdict"),
    [
        (0.001, 0.02, "supported"),
        (-0.3, -0.001, "contradicted"),
        (-0.04, 0.04, "no difference"),
        (-0.01, 0.06, "inconclusive"),
    ],
)
def test_a_gain_has_four_verdicts(lower, upper, verdict):
    assert pooling.on_gain(Interval((lower + upper) / 2, lower, upper, 10)) == verdict


@pytest.mark.parametrize(
    ("last", "verdict"),
    [
        (0.001 + WOBBLE, "supported"),
        (-0.006 + WOBBLE, "holds on average"),  # its own 95% interval is below zero, and the joint one is not
        (-0.05 + WOBBLE, "contradicted"),
        (np.append(np.zeros(9), 4), "inconclusive"),
    ],
)
def test_a_claim_about_every_table(last, verdict):
    assert contest(*[0.2 + WOBBLE] * 6, last).verdict_on_all == verdict


@pytest.mark.parametrize(
    ("fourth", "verdict"), [(0.1 + WOBBLE, "supported"), (WOBBLE, "contradicted"), (30 * WOBBLE, "inconclusive")]
)
def test_the_best_in_most_cases_must_beat_every_rival_on_four_tables(fourth, verdict):
    weak, strong = contest(*[0.5 + WOBBLE] * 7), contest(*[0.1 + WOBBLE] * 3, fourth, *[-0.1 + WOBBLE] * 3)
    assert pooling.in_most_cases(pooling.standings([weak, strong])) == verdict


def test_each_fold_chooses_its_model_by_its_own_validation_rows():
    first = side(0).assign(model="first", validation=np.arange(10))
    second = side(-9).assign(model="second", validation=6.5)
    chosen = pooling.best_on_validation(pd.concat([first, second])).sort_values("fold")
    assert chosen.model.tolist() == ["first"] * 7 + ["second"] * 3
