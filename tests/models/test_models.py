import numpy as np
import pandas as pd
import pytest
import torch

from tabvae import Imputer
from tabvae.models import MODELS, Batch, Layout, Recipe, own_settings, recipe_for
from tabvae.models.lewis.attention import ISAB, SAB
from tabvae.training import seeded

PAPER_MODELS = ["p-pvae", "te-pvae", "t-pvae", "rupert"]
LAYOUT = Layout(3, (2, 4))


def untrained(name, layout=LAYOUT, **settings):
    """A model with no weight at zero, and rows for it that include an empty one and a full one."""
    with seeded(0):
        model = MODELS[name](layout, MODELS[name].Settings(**own_settings(MODELS[name], settings))).eval()
        for parameter in model.parameters():
            parameter.data += 0.1 * torch.randn_like(parameter)
        x = torch.cat([torch.randn(32, layout.numbers), *(torch.randint(k, (32, 1)) for k in layout.levels)], 1)
        observed = torch.rand(x.shape) < 0.6
    observed[0], observed[1] = False, True
    return model, x, observed


def test_no_output_depends_on_an_unobserved_value(model, people):
    imputer = Imputer(model, max_steps=10, random_state=0).fit(people)
    _, rows = imputer.read(people)
    x, observed = rows.cells, rows.observed
    forward = imputer.model_.forward  # a call of the model itself would wipe those values first
    before, after = forward(x, observed), forward(x.where(observed, 777.0), observed)
    for name, tensor in vars(before).items():
        assert tensor.isfinite().all()
        assert torch.equal(tensor, getattr(after, name))
    assert not torch.equal(before.loc, imputer.model_(x + (torch.arange(5) == 0), observed).loc)


@pytest.mark.parametrize("inducing", [0, 4])
@pytest.mark.parametrize("name", PAPER_MODELS)
def test_gradients_reach_every_parameter(name, inducing):
    model, x, observed = untrained(name, inducing=inducing)
    model.loss(x, torch.ones_like(observed), observed).backward()
    assert [key for key, p in model.named_parameters() if not p.grad.isfinite().all() or not p.grad.any()] == []


@pytest.mark.parametrize("name", ["p-pvae", "te-pvae"])
def test_set_encoders_ignore_token_order(name):
    model, x, observed = untrained(name, Layout(6))
    before, order = model.set_encoding(x, observed), torch.tensor([3, 0, 5, 1, 4, 2])
    model.tokens.e.data, model.tokens.b.data = model.tokens.e[order], model.tokens.b[order]
    torch.testing.assert_close(model.set_encoding(x[:, order], observed[:, order]), before)
    assert not before[0].any()


@pytest.mark.parametrize("inducing", [0, 4])
def test_gathering_observed_tokens_equals_masking_the_others(inducing):
    model, x, observed = untrained("te-pvae", Layout(40, (3,)), inducing=inducing)
    x, observed = x[2:], observed[2:]
    masked = model.encode_tokens(model.tokens.of_all(x, observed), observed)
    torch.testing.assert_close(model.set_encoding(x, observed), masked)


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("p-pvae", lambda x, e, b: [x, x * e, b]),
        ("te-pvae", lambda x, e, b: [x, e, b]),
        ("rupert", lambda x, e, b: [x, e, 1 + 0 * x]),
    ],
)
def test_tokens_are_the_papers(name, form):
    model, x, observed = untrained(name, Layout(4))
    tokens = model.tokens
    plain = tokens.linear(torch.cat(form(x[1, :, None], tokens.e, None if tokens.b is None else tokens.b[:, None]), 1))
    torch.testing.assert_close(tokens.of_all(x, observed)[1], plain)


@pytest.mark.parametrize("block", [SAB(8, 2), ISAB(8, 2, 3)])
def test_attention_blocks_follow_a_reordering(block):
    tokens, order = torch.randn(2, 5, 8), torch.tensor([4, 2, 0, 1, 3])
    torch.testing.assert_close(block(tokens[:, order]), block(tokens)[:, order])


@pytest.mark.parametrize("name", PAPER_MODELS[:3])
@pytest.mark.parametrize("elbo", ["all", "visible"])
def test_only_the_papers_elbo_teaches_the_encoder_about_hidden_cells(name, elbo):
    model, x, observed = untrained(name, Layout(4), elbo=elbo)

    def gradient(values):
        with seeded(0):
            loss = model.loss(values, torch.ones_like(observed), observed)
        return torch.autograd.grad(loss, model.to_posterior.weight)[0]

    assert torch.equal(gradient(x), gradient(x.where(observed, x + 1))) == (elbo == "visible")


class WatchedRecipe:
    """A view of a recipe that notes which settings are read."""

    def __init__(self, recipe):
        self.recipe, self.read = recipe, set()

    def __getattr__(self, name):
        value = getattr(self.recipe, name)
        self.read.add(name)
        return value


@pytest.mark.parametrize("name", PAPER_MODELS)
def test_a_model_declares_the_settings_that_it_reads(name):
    recipe = WatchedRecipe(recipe_for(name, 100, 3, False, {"variance": "fixed", "checked_draws": 2, "steps": 1}))
    model, x = MODELS[name](Layout(3), recipe), torch.rand(20, 3)
    model.fit(Batch(x, x.isfinite()))
    assert recipe.read ^ set(MODELS[name].Settings.names()) == {"sizes"}  # which only chooses the others' defaults


def test_wide_tables_get_inducing_points():
    for name in PAPER_MODELS[1:]:
        assert recipe_for(name, 100, 10, False, {}).inducing == 0 < recipe_for(name, 100, 900, False, {}).inducing


def test_each_model_nears_the_exact_conditional_mean(model):
    covariance = 0.8 + 0.2 * np.eye(4)
    rows = np.random.default_rng(0).multivariate_normal(np.zeros(4), covariance, 2200)
    test = np.where([False, False, True, True], np.nan, rows[2000:])
    exact = test[:, :2] @ np.linalg.solve(covariance[:2, :2], covariance[:2, 2:])
    imputer = Imputer(
        model, max_steps=250, settings={"stored_rows": 500} if model == "row-attention" else None, random_state=0
    ).fit(rows[:2000])
    assert np.sqrt(np.mean((imputer.transform(test)[:, 2:] - exact) ** 2)) < 0.15  # the column mean scores 0.84
    lower, upper = imputer.predict_interval(test)
    assert np.median((upper - lower)[:, 2:]) == pytest.approx(2 * 1.645 * (1 - 1.28 / 1.8) ** 0.5, rel=0.25)


def test_samples_stay_in_the_cluster_that_one_cell_identifies(model):
    generator = np.random.default_rng(0)
    frame = pd.DataFrame(generator.choice([-3, 3], (400, 1)) + generator.normal(0, 0.5, (400, 4)))
    imputer = Imputer(model, max_steps=200, random_state=0).fit(frame)
    rows = pd.DataFrame({0: [-3.0, 3.0]}).reindex(columns=frame.columns)
    draws = np.stack(imputer.sample(rows, n=200))
    assert (np.sign(draws) == np.sign(draws[..., :1])).all(-1).mean() >= 0.95
    assert draws[:, 0, 1].std() > 0.2


@pytest.mark.parametrize("name", ["rupert", "row-attention"])
def test_autoregressive_samples_keep_the_dependence_between_gaps(name):
    rows = np.random.default_rng(0).multivariate_normal([0, 0], [[1, 0.9], [0.9, 1]], 500)
    [draws] = Imputer(name, max_steps=400, random_state=0).fit(rows).sample(np.full((500, 2), np.nan), n=1)
    assert np.corrcoef(draws.T)[0, 1] == pytest.approx(0.9, abs=0.07)


@pytest.mark.parametrize("name", PAPER_MODELS[1:])
def test_a_transformer_may_have_no_blocks(name, people):
    imputer = Imputer(name, max_steps=2, settings={"blocks": 0}).fit(people)
    assert len(imputer.model_.blocks) == 0 and imputer.transform(people).notna().all(axis=None)


@pytest.mark.parametrize("name", PAPER_MODELS)
@pytest.mark.parametrize("settings", [{"sizes": "authors"}, {"embedding": 5, "width": 9, "heads": 3}], ids=str)
def test_an_image_can_be_learned_at_any_sizes(name, settings):
    pixels = np.random.default_rng(0).random((10, 6))
    imputer = Imputer(name, max_steps=2, image_shape=(2, 3), settings=own_settings(MODELS[name], settings)).fit(pixels)
    assert np.isfinite(imputer.transform(np.where(pixels > 0.5, np.nan, pixels))).all()


def test_rows_are_alike_only_in_what_a_model_is_shown():
    cells = torch.tensor([[1.0, 5], [1, 6], [1, 0], [1, 5], [2, 5]])
    rows = Batch(cells, torch.tensor([[True, False]] * 5), subject=torch.tensor([0, 0, 0, 1, 0]))
    rows.observed[2, 1] = True
    distinct, place = rows.distinct()
    assert len(distinct) == 4 and place[0] == place[1]
    for part in "x", "observed", "subject":
        assert torch.equal(getattr(distinct[place], part), getattr(rows, part))


def test_a_recipe_holds_its_own_models_settings_alone():
    recipes = {name: vars(recipe_for(name, 100, 3, False, {})) for name in MODELS}
    assert [name for name, recipe in recipes.items() if "heads" in recipe] == PAPER_MODELS[1:]
    assert [name for name, recipe in recipes.items() if "stored_rows" in recipe] == ["row-attention"]
    assert set.intersection(*map(set, recipes.values())) == set(Recipe.names())
