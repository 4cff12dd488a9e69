import numpy as np
import pandas as pd
import pytest
import torch

from tabvae import Imputer, Questionnaire, acquire

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="There is no GPU")


def on_both(imputer, table, folder):
    imputer.fit(table).save(folder / "model")
    assert imputer.model_.device.type == "cuda"
    return imputer, Imputer.load(folder / "model", device="cpu")


def test_a_gpu_gives_the_cpus_results(model, people, tmp_path):
    gpu, cpu = on_both(Imputer(model, max_steps=20, device="cuda", random_state=0), people, tmp_path)
    for call in (
        lambda imputer: imputer.transform(people),
        lambda imputer: imputer.predict_interval(people)[0],
        lambda imputer: imputer.predict_proba(people, "town"),
    ):
        pd.testing.assert_frame_equal(call(gpu), call(cpu), rtol=1e-3, atol=1e-3)
    assert gpu.sample(people, 2)[1].notna().all(axis=None)


def test_trees_twins_and_subjects_give_the_cpus_results(people, tmp_path):
    visits = pd.concat([people.assign(id=range(60), visit=k) for k in range(10)], ignore_index=True)
    imputer = Imputer(
        max_steps=20, subject="id", settings={"rounds": 5, "shortlist": 590}, device="cuda", random_state=0
    )
    gpu, cpu = on_both(imputer, visits, tmp_path)
    assert gpu.model_.has_twins and gpu.model_.trees.boosters
    np.testing.assert_allclose(gpu.transform(visits).height, cpu.transform(visits).height, rtol=1e-2)
    assert gpu.sample(visits, 1)[0].notna().all(axis=None)


def test_questions_are_chosen_on_a_gpu(model, people):
    imputer, complete = Imputer(model, max_steps=20, device="cuda", random_state=0).fit(people), people.dropna()
    for strategy in ["variance", "eddi"] if imputer.model_.has_latent else ["variance"]:
        assert len(acquire(imputer, complete, "weight", strategy=strategy).predictions) == 5
    assert len(Questionnaire(imputer, "weight", budget=2).calibrate(complete).run(complete)) == len(complete)
