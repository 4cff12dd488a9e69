"""Each way in which the authors' networks differ from ours."""

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn
from torch.distributions import Normal, kl_divergence

from tabvae import Imputer
from tabvae.models import MODELS, Batch, Layout, recipe_for
from tabvae.models.lewis.attention import ISAB, MAB, SAB
from tabvae.training import seeded

VAES = ["p-pvae", "te-pvae", "t-pvae"]
PAPER_MODELS = [*VAES, "rupert"]


def fitted(model, frame, steps=2, **settings):
    return Imputer(model, max_steps=steps, settings={"sizes": "authors"} | settings, random_state=0).fit(frame)


def untrained(name, layout=Layout(4), **settings):  # noqa: B008
    """A model with no weight at zero, and rows for it, of which the first is empty."""
    with seeded(0):
        model = MODELS[name](layout, recipe_for(name, 100, layout.columns, False, {"sizes": "authors"} | settings))
        for parameter in model.parameters():
            parameter.data += 0.05 * torch.randn_like(parameter)
        x = torch.cat([torch.rand(16, layout.numbers), *(torch.randint(k, (16, 1)) for k in layout.levels)], 1)
        observed = torch.rand(x.shape) < 0.6
    observed[0] = False
    return model, x, observed


def layers(module, kind):
    return [layer for layer in module.modules() if isinstance(layer, kind)]


@pytest.mark.parametrize("name", ["p-pvae", "te-pvae"])
def test_the_mlps_and_their_fixed_variance(name):
    model, x, observed = untrained(name)
    linear = layers(nn.Sequential(model.encoder, model.to_posterior, model.decoder), nn.Linear)
    sizes = [(layer.in_features, layer.out_features) for layer in linear]
    assert sizes == [(20, 100), (100, 50), (50, 2 * 10), (10, 50), (50, 100)] and len(layers(model, nn.ReLU)) == 4
    torch.testing.assert_close(model(x, observed).scale.unique() ** 2, torch.tensor([0.02]))


@pytest.mark.parametrize(("name", "block", "count"), [("te-pvae", SAB, 4), ("t-pvae", SAB, 8), ("rupert", ISAB, 6)])
def test_the_transformers(name, block, count):
    model = untrained(name)[0]
    assert len(layers(model, block)) == count and model.tokens.e.shape[1] == 10
    assert {(mab.heads, *mab.projection.weight.shape) for mab in layers(model, MAB)} == {(4, 64, 64)}
    assert name == "te-pvae" or model.readout.loc.weight.shape == (1, 64)


@pytest.mark.parametrize("name", PAPER_MODELS)
def test_a_mean_passes_through_a_plain_sigmoid(name):
    model, x, observed = untrained(name)
    for parameter in model.readout.loc.parameters():
        parameter.data.zero_()
    model.readout.loc.bias.data += np.log(3)
    torch.testing.assert_close(model(x, observed).mean, torch.full_like(x, 0.75))


def test_te_pvae_takes_its_pooled_vectors_linearly_to_20_and_then_zeroes_an_empty_row():
    model, x, observed = untrained("te-pvae")
    encoding, row = model.set_encoding(x, observed), model.tokens.of_all(x, observed)[1:2, observed[1]]
    pooled = model.pool(model.blocks(row)).flatten()
    torch.testing.assert_close(encoding[1], model.to_encoding.weight @ pooled + model.to_encoding.bias)
    assert model.to_encoding.weight.shape == (20, 256) and not encoding[0].any()


def test_t_pvaes_decoder_reads_z_directly():
    model, z, seen = untrained("t-pvae")[0], torch.randn(2, 4, 64), []
    layers(model.decoder, SAB)[0].register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
    model.decode(z)
    assert torch.equal(seen[0], z)


@pytest.mark.parametrize("token", ["x,xe,b", "x,e,b"])
def test_p_pvae_sums_its_tokens(token):
    model, x, observed = untrained("p-pvae", token=token)
    value, e, b = x[1, :, None], model.tokens.e, model.tokens.b[:, None]
    tokens = model.tokens.linear(torch.cat([value, value * e if token == "x,xe,b" else e, b], 1)).relu()
    torch.testing.assert_close(model.set_encoding(x, observed)[1], tokens[observed[1]].sum(0))


@pytest.mark.parametrize(("settings", "floor"), [({}, 0.01), ({"least_deviation": 0}, 0)])
@pytest.mark.parametrize("name", ["t-pvae", "rupert"])
def test_the_deviation_that_the_reward_reads_is_the_floor_plus_the_predicted_one(name, settings, floor):
    model, x, observed = untrained(name, **settings)
    for layer, bias in [(model.readout.scale, -14), (model.readout.loc, 0)]:
        layer.weight.data.zero_()
        layer.bias.data.fill_(bias)
    variance = model.variance(Batch(x, observed), torch.tensor([2]))
    torch.testing.assert_close(variance.log(), torch.full_like(variance, 2 * np.log(floor + np.exp(-7))))


@pytest.mark.parametrize("progress", [0.0, 0.1, 1.0])
@pytest.mark.parametrize(("name", "beta"), [("p-pvae", 1), ("te-pvae", 1), ("t-pvae", 0.1)])
def test_the_loss_is_the_papers_bound_with_a_constant_weight(name, beta, progress):
    model, x, observed = untrained(name)
    with seeded(0):
        q = model.encode(x, observed)
        p = model.decode(q.rsample())
    bound = Normal(p.mean, p.scale[..., 0]).log_prob(x).sum() - beta * kl_divergence(q, Normal(0, 1)).sum()
    with seeded(0):
        torch.testing.assert_close(model.loss(x, x.isfinite(), observed, progress), -bound / x.numel())


def test_rupert_gives_a_label_of_over_two_values_a_tenth_of_the_weight():
    model, x, observed = untrained("rupert", Layout(1, (2, 3)))
    surprise = -model(x, observed).log_prob(x) * torch.tensor([1, 1, 0.1])
    torch.testing.assert_close(model.loss(x, x.isfinite(), observed), surprise[~observed].mean())


def test_the_weights_kept_have_the_best_validation_loss_of_many_checks(people):
    imputer = fitted("p-pvae", people, 200, learning_rate=0.02)
    history = imputer.history_
    assert len(history) >= 20 and history.validation_loss.idxmin() not in (
        history.validation.idxmin(),
        len(history) - 1,
    )
    last = fitted("p-pvae", people, 200, learning_rate=0.02, keep="last")
    pd.testing.assert_series_equal(last.history_.loss, history.loss)
    assert not torch.equal(last.model_.to_posterior.weight, imputer.model_.to_posterior.weight)


@pytest.mark.parametrize("name", VAES)
def test_a_prediction_mixes_100_draws(name):
    model, x, observed = untrained(name)
    assert model(x, observed).loc[1, 0].unique().shape == (100,)


def test_eddis_first_question_comes_from_reconstructions_of_training_rows(people):
    numbers = people[["height", "weight", "children"]].astype(float)
    imputer = fitted("p-pvae", numbers, 100)
    model, rows = imputer.model_, pd.DataFrame({"height": [np.nan, 170], "weight": np.nan, "children": np.nan})
    drawn = model.reconstructions

    def q(*columns):
        return model.encode(drawn, torch.tensor([j in columns for j in range(3)]).expand_as(drawn))

    expected = (kl_divergence(q(2), q()) - kl_divergence(q(2, 1), q(1))).sum(1).mean()
    before = imputer.rank_questions(rows, "weight", strategy="eddi-means").children
    assert drawn.shape == (1000, 3) and before[0] == pytest.approx(expected.item(), abs=1e-5)
    model.reconstructions = 1 - drawn
    after = imputer.rank_questions(rows, "weight", strategy="eddi-means").children
    assert after[0] != before[0] and after[1] == before[1]


def test_the_models_share_their_scaling_and_their_validation_rows(people):
    small, large = fitted("p-pvae", people), fitted("rupert", people)
    _, rows = small.read(people)
    assert rows.cells[rows.observed[:, 0], 0].aminmax() == (0, 1)
    assert torch.equal(small.model_.held_out, large.model_.held_out)


@pytest.mark.parametrize("name", PAPER_MODELS)
def test_they_save_and_load_with_their_history(name, people, tmp_path):
    imputer = fitted(name, people)
    imputer.save(tmp_path / "model", with_rows=True)
    loaded = Imputer.load(tmp_path / "model")
    pd.testing.assert_frame_equal(loaded.transform(people), imputer.transform(people))
    pd.testing.assert_frame_equal(loaded.history_, imputer.history_)


@pytest.mark.parametrize(
    ("name", "steps", "rate"), [("p-pvae", 9000, 1e-3), ("te-pvae", 90_000, 1e-4), ("rupert", 6000, 1e-4)]
)
def test_their_training_has_their_codes_steps_on_yacht(name, steps, rate):
    recipe = recipe_for(name, 277, 7, False, {"sizes": "authors", "training": "authors"})
    assert (recipe.steps, recipe.learning_rate) == (steps, rate)
    assert not (recipe.muon or recipe.weight_decay or recipe.least_deviation)


def test_their_training_checks_after_each_epoch_until_its_patience_ends(people):
    history = fitted("p-pvae", people, None, training="authors", batch=20, checks=5).history_
    assert history.step.tolist() == [3, 6, 9, 12, 15]  # 54 of the 60 rows train
    stuck = fitted("p-pvae", people, None, training="authors", learning_rate=1e-9, patience=4)
    assert len(stuck.history_) == 5
