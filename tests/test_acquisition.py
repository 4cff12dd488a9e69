import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.distributions import kl_divergence

from tabvae import Imputer, acquire
from tabvae.acquisition import Plan
from tabvae.acquisition.eddi import simulate
from tabvae.models import Batch, Cells, Layout, Model, Recipe
from tabvae.schema import Schema


class ExactGaussian(Model):
    def __init__(self, covariance):
        super().__init__(Layout(len(covariance)), Recipe())
        self.covariance = torch.nn.Parameter(torch.tensor(covariance, dtype=torch.float32), requires_grad=False)

    def forward(self, x, observed):
        keep = torch.diag_embed(observed.float())
        gain = (
            self.covariance @ keep @ (keep @ self.covariance @ keep + torch.diag_embed(1 - observed.float())).inverse()
        )
        variance = (self.covariance - gain @ self.covariance).diagonal(dim1=1, dim2=2).clamp(min=1e-9)
        return Cells.gaussian((gain @ (x * observed)[..., None])[..., 0], variance.sqrt(), x.new_zeros(len(x), 0, 1))


@pytest.fixture(scope="module")
def table():
    generator = np.random.default_rng(0)
    frame = pd.DataFrame(generator.normal(size=(200, 3)), columns=list("abc")).assign(
        kind=generator.choice(list("pqr"), 200)
    )
    return frame.assign(y=frame.a + 2 * frame.b, sign=frame.a > 0)


@pytest.fixture(scope="module", params=["p-pvae", "te-pvae", "t-pvae"])
def vae(request, table):
    return Imputer(request.param, max_steps=30, random_state=0).fit(table)


@pytest.fixture(scope="module")
def rupert(table):
    return Imputer("rupert", max_steps=30, random_state=0).fit(table)


def revealed(x, observed, column, value):
    x, observed = x.clone(), observed.clone()
    x[0, column], observed[0, column] = value, True
    return x, observed


def some_rows(table):
    return table[:3].assign(b=np.nan, kind=None, y=np.nan, sign=None).mask(np.eye(3, 6, dtype=bool))


@torch.no_grad()
def test_batched_variance_rewards_equal_a_plain_loop(rupert, table):
    rows, model, targets = some_rows(table), rupert.model_, rupert.schema_.positions(["y", "sign"])
    batched = rupert.rank_questions(rows, ["y", "sign"], draws=4)
    for i in range(3):
        _, row = rupert.read(rows[i : i + 1])
        x, observed = row.cells, row.observed
        cells, (b, kind) = model(x, observed), rupert.schema_.positions(["b", "kind"])
        answers = {
            "b": [
                (b, cells.loc[0, b, 0] + cells.scale[0, b, 0] * torch.special.ndtri(torch.tensor(k / 8)), 1 / 4)
                for k in (1, 3, 5, 7)
            ],
            "kind": [(kind, code, cells.log_probs[0, 0, code].exp()) for code in range(3)],
        }
        for name, outcomes in answers.items():
            after = sum(
                p * model(*revealed(x, observed, j, value)).variance[0, targets].sum() for j, value, p in outcomes
            )
            assert batched[name].iloc[i] == pytest.approx(float(cells.variance[0, targets].sum() - after), abs=1e-5)
    assert batched.notna().equals(rows.isna() & ~rows.columns.isin(["y", "sign"]))


@torch.no_grad()
def test_batched_eddi_rewards_equal_a_plain_loop(vae, table):
    rows, model, (b, y) = some_rows(table), vae.model_, vae.schema_.positions(["b", "y"])
    batched = vae.rank_questions(rows, "y", strategy="eddi", draws=4)
    for i in range(3):
        _, row = vae.read(rows[i : i + 1])
        x, observed = row.cells, row.observed
        gains = []
        for drawn in simulate(model, x, observed, torch.tensor([y]), 4, means=False):
            with_y = revealed(x, observed, y, drawn[y])
            terms = [
                kl_divergence(model.encode(*revealed(*known, b, drawn[b])), model.encode(*known))
                for known in ((x, observed), with_y)
            ]
            gains.append(terms[0].sum() - terms[1].sum())
        assert batched.b.iloc[i] == pytest.approx(np.mean(gains), rel=1e-3, abs=1e-3)


@given(st.integers(0, 10_000))
def test_an_exact_gaussian_gets_the_closed_form_rewards(seed):
    generator = np.random.default_rng(seed)
    root = generator.normal(size=(6, 6))
    covariance, frame = root @ root.T / 6 + 0.3 * np.eye(6), pd.DataFrame(root)
    plan = Plan(Schema.infer(frame), 5, groups={"pair": [3, 4]})
    observed = torch.tensor([[True] + [False] * 5])
    rewards = plan.rewards(ExactGaussian(covariance), Batch(torch.randn(1, 6), observed), ~observed)[0]

    def explained(known):
        return covariance[5, known] @ np.linalg.solve(covariance[np.ix_(known, known)], covariance[known, 5])

    exact = [explained([0, 3, 4]) - explained([0]), -np.inf, *(explained([0, j]) - explained([0]) for j in (1, 2))]
    np.testing.assert_allclose(rewards, exact, atol=1e-4)


@pytest.mark.parametrize("option", ["known", "unaskable"])
def test_one_name_serves_for_a_list_of_it(rupert, table, option):
    one, listed = (acquire(rupert, table[:3], "y", **{option: names}).order for names in ("kind", ["kind"]))
    assert one.equals(listed) and not (one == "kind").any(axis=None)


def test_rupert_follows_a_switch_and_beats_the_static_order():
    generator = np.random.default_rng(0)
    frame = pd.DataFrame(generator.normal(size=(1200, 2)), columns=["left", "right"]).assign(
        switch=generator.random(1200) < 0.5
    )
    frame["y"] = frame.left.where(frame.switch, frame.right)
    imputer, test = Imputer("rupert", max_steps=300, random_state=0).fit(frame[:1000]), frame[1000:]
    personal, static = (acquire(imputer, test, "y", strategy=s, known=["switch"]) for s in ("variance", "static"))
    assert (personal.order[1] == np.where(test.switch, "left", "right")).mean() > 0.95
    assert static.order[1].nunique() == 1
    assert (personal.predictions[1].y - test.y).std() < 0.5 * (static.predictions[1].y - test.y).std()


@pytest.mark.parametrize("strategy", ["eddi", "variance", "static", "random"])
def test_the_target_and_unasked_values_never_change_a_choice(vae, table, strategy):
    def two_steps(rows):
        return acquire(vae, rows, "y", strategy=strategy, max_questions=2, random_state=0)

    first = two_steps(table[:12])
    asked = pd.DataFrame({name: (first.order == name).any(axis=1) for name in table})
    second = two_steps(table[:12].where(asked, table[12:24].reset_index(drop=True)))
    pd.testing.assert_frame_equal(first.order, second.order)
    pd.testing.assert_frame_equal(first.predictions[-1], second.predictions[-1])


def test_doubling_a_cost_never_raises_a_rank(rupert, table):
    rows = table[:30].assign(a=np.nan, b=np.nan, kind=None, sign=None)
    rewards = rupert.rank_questions(rows, "y")
    assert (rewards < 0).any().any()  # the case that plain division gets wrong
    for name in ["a", "b", "kind", "sign"]:
        dearer = rupert.rank_questions(rows, "y", costs={name: 2})
        assert (dearer[name] <= rewards[name]).all()
        assert (dearer.rank(axis=1)[name] <= rewards.rank(axis=1)[name]).all()


def test_groups_gaps_and_limits(rupert, table):
    rows = table[:10].assign(y=table.y[:10].where(table.a > 0), c=table.c[:10].where(table.b > 0))
    options = {"groups": {"ab": ["a", "b"]}, "unaskable": ["kind"]}
    run = acquire(rupert, rows, "sign", **options)
    for (_, order), (_, row) in zip(run.order.iterrows(), rows.iterrows(), strict=True):
        assert sorted(order.dropna()) == ["ab", *row[["c", "y"]].dropna().index]
    assert run.predictions[-1].sign.tolist() == rupert.transform(rows.assign(sign=None, kind=None)).sign.tolist()
    limited = acquire(rupert, table[:10], "sign", costs={"ab": 5, "c": 2}, budget=3, **options)
    assert (limited.spent == 3).all() and not (limited.order == "ab").any().any()
    assert acquire(rupert, rows, "sign", max_questions=0).order.shape == (10, 0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "z"}, "target 'z'"),
        ({"known": ["z"]}, "column 'z'"),
        ({"costs": {"z": 1}}, "'z', which is not a question"),
        ({"costs": {"a": 0}}, "cost of 'a'"),
        ({"costs": {"a": -1}}, "cost of 'a'"),
        ({"groups": {"g": ["a", "y"]}}, "'y' is named twice"),
        ({"strategy": "eddi"}, "latent variable, and Rupert has none"),
        ({"strategy": "best"}, "'best'.*variance"),
    ],
)
def test_bad_requests(rupert, table, options, message):
    with pytest.raises(ValueError, match=message):
        acquire(rupert, table, **{"target": "y"} | options)
