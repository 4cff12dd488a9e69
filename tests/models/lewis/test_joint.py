"""The joint ELBO."""

import numpy as np
import pandas as pd
import pytest

from tabvae import Imputer
from tabvae_study.experiments import coherence


@pytest.mark.parametrize("name", ["p-pvae", "te-pvae", "t-pvae"])
def test_it_saves_and_loads(name, people, tmp_path):
    imputer = Imputer(name, max_steps=2, settings={"elbo": "joint"}, random_state=0).fit(people)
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
