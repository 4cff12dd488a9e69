from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

from tabvae import Imputer, MaskedCQR, MaskedSets, Questionnaire, acquire, impute_many

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="There is no GPU")


def on_both(imputer, table, folder):
    imputer.fit(table).save(folder / "model", with_rows=True)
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
    unseen = complete.assign(height=complete.height + 1)
    assert len(Questionnaire(imputer, "weight", budget=2).calibrate(unseen).run(unseen)) == len(unseen)


@pytest.mark.parametrize("name", ["p-pvae", "te-pvae", "t-pvae", "rupert"])
@pytest.mark.parametrize("options", [{"settings": {"sizes": "authors"}}, {"image_shape": (12, 12)}], ids=str)
def test_the_authors_networks_and_images_give_the_cpus_results(name, options, tmp_path):
    generator = np.random.default_rng(0)
    pixels = pd.DataFrame(generator.random((60, 144))).mask(generator.random((60, 144)) < 0.2)
    gpu, cpu = on_both(Imputer(name, max_steps=20, device="cuda", random_state=0, **options), pixels, tmp_path)
    pd.testing.assert_frame_equal(gpu.transform(pixels[:9]), cpu.transform(pixels[:9]), rtol=1e-3, atol=1e-3)
    assert gpu.sample(pixels[:2], 1)[0].notna().all(axis=None)


def test_a_gpu_learns_and_a_seed_repeats_its_fit(model, people):
    known = people.dropna(subset=["height", "weight"])
    imputers = [Imputer(model, max_steps=300, device="cuda", random_state=0).fit(people) for _ in range(2)]
    first, second = (imputer.transform(known.assign(weight=np.nan)).weight for imputer in imputers)
    assert (first - known.weight).std() < 0.6 * known.weight.std()
    np.testing.assert_allclose(first, second, rtol=1e-3)


@pytest.mark.filterwarnings("ignore:.*calibration rows")
def test_intervals_and_sets_are_the_cpus(model, people, tmp_path):
    both = on_both(Imputer(model, max_steps=20, device="cuda", random_state=0), people, tmp_path)
    rows = people.dropna(subset=["weight", "town"]).assign(height=lambda table: table.height + 1)
    intervals = [MaskedCQR("nested", model=imputer, target="weight").calibrate(rows, rows.weight) for imputer in both]
    np.testing.assert_allclose(*(cqr.predict_interval(rows) for cqr in intervals), rtol=1e-3)
    sets = [MaskedSets("marginal", model=imputer, target="town").calibrate(rows, rows.town) for imputer in both]
    assert (sets[0].predict_set(people) == sets[1].predict_set(people)).mean(axis=None) > 0.95  # ties can turn


def test_many_tables_are_completed_on_a_gpu(model, people):
    first, second = impute_many(people, 2, model=model, max_steps=20, device="cuda", random_state=0)
    assert first.notna().all(axis=None) and not first.equals(second)


def test_a_questionnaire_saved_on_the_cpu_asks_the_same_on_a_gpu():
    saved = Path(__file__).parent / "saved"
    result = Questionnaire.load(saved / "questionnaire.safetensors", "cuda").run(pd.read_csv(saved / "table.csv"))
    expected = pd.read_csv(saved / "questionnaire.csv")
    pd.testing.assert_frame_equal(result[expected.columns], expected, rtol=1e-3)
