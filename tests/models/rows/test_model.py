from types import SimpleNamespace

import lightgbm
import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from tabvae import Imputer
from tabvae.models.cells import EVERY, IMPOSSIBLE, only
from tabvae.models.rows.linear import conditional_mean
from tabvae.models.rows.neighbours import features
from tabvae.models.rows.shortlist import best
from tabvae.training import seeded

LONG = {"rounds": 60, "shortlist": 24}
"""What a long table gets, on one that is short enough for a test."""


def chessboard(rows, seed):
    """`y` and `colour` jump at the edges of squares. Each subject has two rows, which share `born`."""
    generator = np.random.default_rng(seed)
    a, b = generator.random((2, rows))
    black = (a // 0.25 + b // 0.5) % 2
    person = np.arange(rows) // 2 + 10_000 * seed
    frame = pd.DataFrame({"id": person, "a": a, "b": b, "y": black})
    return frame.assign(
        born=generator.random(rows // 2).repeat(2), colour=np.array(["x", "y", "z"])[(3 * a).astype(int)]
    )


@pytest.fixture(scope="module", params=[{}, LONG], ids=["short", "long"])
def fitted(request):
    table = chessboard(600, 0)
    holed = table.mask(np.random.default_rng(0).random(table.shape) < 0.15).assign(id=table.id)
    return Imputer(max_steps=30, subject="id", settings=request.param, random_state=0).fit(holed), holed


def test_one_column_alone_equals_that_column_of_the_whole(fitted):
    imputer, table = fitted
    _, rows = imputer.read(table[:80])
    with torch.no_grad():
        whole = imputer.model_.predict(rows)
        for j in range(rows.cells.shape[1]):
            alone, gaps = imputer.model_.predict(rows, only(j)), ~rows.observed[:, j]
            for measure in ("expectation", "variance"):
                expected = getattr(whole.columns(only(j)), measure)
                torch.testing.assert_close(getattr(alone, measure)[gaps], expected[gaps], rtol=1e-3, atol=1e-3)


def test_a_fill_does_not_depend_on_its_batch(fitted):
    imputer, table = fitted
    apart = pd.concat([imputer.transform(table[k : k + 1]) for k in range(15)])
    pd.testing.assert_frame_equal(apart, imputer.transform(table)[:15], atol=1e-3)


def test_a_saved_model_gives_the_same_fills_and_draws(fitted, tmp_path):
    imputer, table = fitted
    imputer.save(tmp_path / "model", with_rows=True)
    loaded = Imputer.load(tmp_path / "model")
    pd.testing.assert_frame_equal(loaded.transform(table), imputer.transform(table), check_exact=True)
    pd.testing.assert_frame_equal(loaded.sample(table, 1)[0], imputer.sample(table, 1)[0], check_exact=True)


def test_a_held_out_prediction_does_not_use_the_rows_own_stored_value(fitted):
    imputer, table = fitted
    model, (_, rows) = imputer.model_, imputer.read(table)
    [j] = imputer.schema_.positions(["b"])
    row = model.without_themselves(rows)[rows.observed.all(1).nonzero()[:1, 0]].hiding(j)
    view = model.view(row, only(j))
    views = view, view._replace(left_out=None), view._replace(left_out=None, places=None)
    held_out, seen, nearest = (model.neighbours(*model.neighbours.compare(each)).top_logit.item() for each in views)
    assert held_out < nearest - 1e-3  # the nearest is the row itself
    assert view.places is not None or seen == pytest.approx(nearest, abs=1e-4)


def test_trees_find_edges_that_a_short_training_misses():
    train, test = (chessboard(rows, seed).drop(columns="id") for rows, seed in [(1500, 1), (300, 2)])
    errors = []
    for rounds in (0, 100):
        settings = {"rounds": rounds, "stored_rows": 50, "twins": False}
        filled = Imputer(max_steps=40, settings=settings, random_state=0).fit(train).transform(test.assign(y=np.nan))
        errors.append((filled.y - test.y).pow(2).mean() ** 0.5)
    assert errors[1] < 0.6 * errors[0]


def test_the_shortlist_holds_a_rows_copy_unless_it_is_left_out(people):
    model = Imputer(max_steps=3, settings={"shortlist": 5}, random_state=0).fit(people).model_
    x, present, itself = model.neighbours.values.T, model.neighbours.present.T, torch.eye(len(people), dtype=bool)
    stored = model.neighbours.values, model.neighbours.present
    assert itself.gather(1, model.shortlist(x, present, *stored, None)).any(1)[present[:, 0]].all()
    assert not itself.gather(1, model.shortlist(x, present, *stored, itself)).any()


@pytest.mark.filterwarnings("ignore:.*is missing in all")
@pytest.mark.parametrize("settings", [{}, LONG], ids=["short", "long"])
@pytest.mark.parametrize(
    "columns",
    [
        {"a": [1.0, 2.5, None, 4.0, 8.0]},
        {"a": ["x", "y", None, "x"] * 60},
        {"a": ["x", "y", None, "z"] * 60, "b": ["u", None, "u", "v"] * 60},
        {"a": [3.0, None, 3.0] * 80, "b": ["u", "u", None] * 80, "c": range(240)},
        {"a": [1.0] + [None] * 239, "b": range(240), "c": ["rare"] + ["u", "v"] * 119 + [None]},
    ],
    ids=["five rows", "one label", "only labels", "constants", "seen once"],
)
def test_the_smallest_tables_fit_fill_and_draw(columns, settings):
    table = pd.DataFrame(columns)
    imputer = Imputer(max_steps=3, settings=settings, random_state=0).fit(table)
    assert imputer.transform(table).notna().all(axis=None)
    [draw] = imputer.sample(table, 1)
    assert draw.notna().all(axis=None) and (len(table) == 5 or set(draw.a) <= set(table.a))


def test_stored_rows_are_capped(people):
    imputer = Imputer(max_steps=5, settings={"stored_rows": 16}).fit(people)
    assert imputer.model_.neighbours.values.shape == (5, 16)
    assert imputer.transform(people).notna().all().all()


@pytest.mark.parametrize("columns", [EVERY, only(1)], ids=["all", "one"])
@torch.no_grad()
def test_the_logits_follow_their_formula_in_blocks_of_any_size(fitted, columns, monkeypatch):
    imputer, table = fitted
    neighbours, view = imputer.model_.neighbours, imputer.model_.view(imputer.read(table[:60])[1], columns)
    weights, sharpness, expected = neighbours.weights(), neighbours.sharpness(view.observed), []
    for row, target in view.wanted.nonzero().tolist():
        places = slice(None) if view.places is None else view.places[row]
        values, absent = neighbours.values[:, places], ~neighbours.present[:, places]
        distance = (view.x[row, :, None] - values).abs().minimum(neighbours.farthest)
        costs = (weights[:, target, :, None] * torch.stack([*features(distance), absent])).sum(0)
        expected.append(IMPOSSIBLE * absent[target] - sharpness[row, target] * costs[view.observed[row]].sum(0))
    for floats in 1, 2**20:
        monkeypatch.setattr("tabvae.models.rows.neighbours.BLOCK_FLOATS", floats)
        found = torch.cat([neighbours.logits(block) for block in neighbours.compare(view)])
        torch.testing.assert_close(found, torch.stack(expected), rtol=1e-4, atol=1e-4)


def test_conjugate_gradients_match_a_direct_solve():
    with seeded(0):
        root, x, observed = torch.randn(8, 8).double(), torch.randn(20, 8).double(), torch.rand(20, 8) < 0.6
    covariance = root @ root.T + torch.eye(8)
    observed[0] = False
    direct = [
        covariance[:, o] @ torch.linalg.solve(covariance[o][:, o], row[o]) for row, o in zip(x, observed, strict=True)
    ]
    torch.testing.assert_close(conditional_mean(covariance, x, observed), torch.stack(direct))


def test_a_long_table_is_learned_as_well_when_it_is_sorted():
    generator = np.random.default_rng(0)
    group = np.repeat([-1.0, 1.0], 4500)  # the two halves have opposite slopes, so there is none in the whole
    x = generator.normal(size=9000)
    table = pd.DataFrame({"x": x, "y": group * x + generator.normal(0, 0.3, 9000)})
    settings = {"rounds": 0, "stored_rows": 50, "twins": False}
    model = Imputer(max_steps=2, settings=settings, random_state=0).fit(table).model_
    assert model.network.gaussian.covariance[:, 0, 1].abs().max() < 0.15


@given(st.integers(40, 400), st.integers(1, 9), st.integers(1, 16))
def test_a_search_by_bundles_finds_the_very_best(stored, size, bundle):
    scores = torch.rand(3, stored, generator=torch.Generator().manual_seed(stored))
    assert torch.equal(best(scores, size, bundle).sort().values, scores.topk(size).indices.sort().values)


def test_on_a_mac_the_trees_run_on_one_thread(monkeypatch):
    limits, library = [], lightgbm.basic._LIB
    monkeypatch.setattr("tabvae.models.rows.trees.sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)
    monkeypatch.setattr(library, "LGBM_SetMaxThreads", lambda threads: limits.append(threads))
    trees = (
        Imputer(max_steps=2, settings={"rounds": 1}, random_state=0).fit(chessboard(300, 0)[["a", "y"]]).model_.trees
    )
    assert [booster.params["num_threads"] for booster in trees.boosters.values()] == [1, 1]
    limits.clear()
    trees.load_state_dict(trees.state_dict())
    assert set(limits) == {1}
