"""The authors' sizes, and the joint ELBO."""

import numpy as np
import pandas as pd
import pytest
import torch
from tabvae.models.attention import ISAB, MAB, SAB
from torch import nn

from tabvae import Imputer
from tabvae.study.experiments import coherence

AUTHORS = {"sizes": "authors"}


def fitted(model, frame, settings):
    return Imputer(model, max_steps=2, settings=settings, random_state=0).fit(frame)


def layers(module, kind):
    return [layer for layer in module.modules() if isinstance(layer, kind)]


@pytest.mark.parametrize(("name", "encoding"), [("p-pvae", 20), ("te-pvae", 4 * 64)])
def test_the_authors_mlps_and_their_fixed_variance(name, encoding, people):
    imputer = fitted(name, people, AUTHORS)
    model = imputer.model_
    linear = layers(nn.Sequential(model.encoder, model.to_posterior, model.decoder), nn.Linear)
    sizes = [(layer.in_features, layer.out_features) for layer in linear]
    assert sizes == [(encoding, 100), (100, 50), (50, 2 * 10), (10, 50), (50, 100)]
    torch.testing.assert_close(model(*imputer.encode(people)[1:]).scale.unique() ** 2, torch.tensor([0.02]))


@pytest.mark.parametrize(("name", "block", "count"), [("te-pvae", SAB, 4), ("t-pvae", SAB, 8), ("rupert", ISAB, 6)])
def test_the_authors_transformers(name, block, count, people):
    model = fitted(name, people, AUTHORS).model_
    assert len(layers(model, block)) == count and model.tokens.e.shape[1] == 10
    assert {(mab.heads, *mab.projection.weight.shape) for mab in layers(model, MAB)} == {(4, 64, 64)}
    assert name == "te-pvae" or model.readout.loc.weight.shape == (1, 64)


def test_the_authors_models_share_their_scaling_and_their_validation_rows(people):
    small, large = fitted("p-pvae", people, AUTHORS), fitted("rupert", people, AUTHORS)
    _, x, observed = small.encode(people)
    assert x[observed[:, 0], 0].aminmax() == (0, 1)
    assert torch.equal(small.model_.held_out, large.model_.held_out)


@pytest.mark.parametrize("settings", [AUTHORS, {"elbo": "joint"}])
@pytest.mark.parametrize("name", ["p-pvae", "te-pvae", "t-pvae"])
def test_they_save_and_load(name, settings, people, tmp_path):
    imputer = fitted(name, people, settings)
    imputer.save(tmp_path / "model")
    pd.testing.assert_frame_equal(Imputer.load(tmp_path / "model").transform(people), imputer.transform(people))


@pytest.mark.parametrize("name", ["p-pvae", "te-pvae"])
def test_one_pass_of_the_joint_elbo_keeps_a_correlation_and_two_modes(name, tmp_path, monkeypatch):
    monkeypatch.setenv("TABVAE_CACHE", str(tmp_path))
    gaussian, modes = (
        coherence.draws(coherence.fitted(shape, name, "ours", "joint", seed=11)) for shape in ("gaussian", "two modes")
    )
    assert gaussian.x1.corr(gaussian.x2) == pytest.approx(0.8, abs=0.1)
    assert gaussian.std().to_numpy() == pytest.approx(1, abs=0.15)
    assert coherence.describe(modes)["near_a_mode"] > 0.85  # independent draws give 0.5, and one Gaussian 0.6
    assert np.mean(modes.x1 > 0) == pytest.approx(0.5, abs=0.12)
