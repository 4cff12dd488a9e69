"""The search for each network's training, and the folds that it is judged on."""

import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from tabvae import load_dataset
from tabvae_study import reproduce
from tabvae_study.experiments import folds, search
from tabvae_study.harness.experiment import Rehearsal, Session


def searched(monkeypatch, score, rise=lambda steps, rate: 0):
    def trial(session, dataset, model, elbo, steps, learning_rate):
        measured = {"score": score(steps, learning_rate), "rise": rise(steps, learning_rate)}
        return {"steps": steps, "learning_rate": learning_rate} | measured

    monkeypatch.setattr(search, "trial", trial)
    trials = search.halving(Session("full"), "yacht", "rupert", "all").rows
    return trials, tuple(search.choice(trials)[["steps", "learning_rate"]])


def test_a_model_that_keeps_learning_reaches_the_cap_at_its_best_rate(monkeypatch):
    trials, chosen = searched(monkeypatch, lambda steps, rate: (1 + abs(np.log(rate / 1e-3))) / steps)
    assert chosen == (8100, 1e-3) and trials.groupby("steps").size().tolist() == [4, 2, 1, 1]


def test_steps_that_gain_under_a_hundredth_are_not_taken(monkeypatch):
    trials, chosen = searched(monkeypatch, lambda steps, rate: rate * {300: 2, 900: 1, 2700: 0.995}[steps])
    assert chosen == (900, 3e-4) and trials.steps.max() == 2700


def test_a_rate_whose_loss_leaps_gives_way_to_a_lower_one(monkeypatch):
    _, chosen = searched(monkeypatch, lambda steps, rate: 1 / steps**2 / rate, lambda steps, rate: steps * rate / 20)
    assert chosen == pytest.approx((8100, 1e-2 / 9))


def test_the_folds_test_each_row_once_under_twenty_masks():
    tasks = [folds.task_for(Session("full"), "wine", fold) for fold in range(10)]
    tested = pd.concat([task.truth for task in tasks]).index.value_counts()
    assert len(tested) == 178 and set(tested) == {20}
    assert all(sorted({*task.train.index, *task.truth.index}) == list(range(178)) for task in tasks)
    assert not any(task.truth.index.isin(task.train.index).any() for task in tasks)
    assert len(np.unique(tasks[0].hidden.reshape(20, -1), axis=0)) == 20
    assert tasks[0].hidden.mean() == pytest.approx(0.3, abs=0.02)


@pytest.mark.parametrize(("shared", "noise"), [(1, 0), (1, 2), (0.5, 1), (0, 1)])
def test_coherence_is_the_share_of_the_covariances_that_draws_keep(shared, noise):
    table = load_dataset("wine").frame
    rows = table.iloc[np.arange(20 * len(table)) % len(table)]
    drawn = shared**0.5 * rows + noise * np.random.default_rng(0).normal(0, table.std(), rows.shape)
    imputer = SimpleNamespace(sample=lambda empty, n: [drawn] if empty.isna().all(axis=None) else None)
    assert folds.coherence(imputer, table, len(rows)) == pytest.approx(shared, abs=0.05)


def test_a_fit_is_scored_for_both_records_at_once_and_one_fold_comes_before_the_next():
    groups = reproduce.by_fit(["folds-imputation", "folds-acquisition"])
    assert [group[0][1]["fold"] for group in groups] == sorted([*range(10)] * 28)
    assert all({name for name, _ in group} == {"folds-imputation", "folds-acquisition"} for group in groups)


@pytest.mark.parametrize("split", [{}, {"fold": 3}], ids=["paper", "fold"])
def test_every_order_ends_with_the_same_error(split, scratch, monkeypatch):
    monkeypatch.setattr(search, "chosen", lambda *_: {"steps": 20, "learning_rate": 1e-3})
    key = {"dataset": "yacht", "model": "p-pvae"} | split
    runs = pd.concat(folds.follow(Rehearsal(), strategy=name, **key).rows for name in folds.strategies("p-pvae"))
    curves = np.array([json.loads(curve) for curve in runs.curve])
    assert curves.shape == (5, 7) and np.ptp(curves[:, [0, -1]], axis=0).max() < 1e-4
    assert runs.validation.notna().tolist() == [True, False, False, False, False]
    assert folds.errors(Rehearsal(), elbo="all", **key).rows.notna().all(axis=None)
