"""Model files. Those in `saved` were written by released versions, with their answers: never write them again."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors.torch
import torch
from torch import nn

from tabvae import Imputer, Questionnaire, storage
from tabvae.models import Model, Readout, Recipe

SAVED = Path(__file__).parent / "saved"
PAPER_MODELS = ["p-pvae", "te-pvae", "t-pvae", "rupert"]


class Shallow(Model):
    """The class behind `saved/3/own`."""

    class Settings(Recipe):
        units: int = 16

    def __init__(self, layout, recipe):
        super().__init__(layout, recipe)
        self.layer, self.readout = nn.Linear(2 * layout.columns, recipe.units), Readout(layout, recipe.units)

    def forward(self, x, observed):
        return self.readout(self.layer(torch.cat([x, observed], dim=1)).relu())


def test_truncated_foreign_and_newer_files(people, tmp_path, monkeypatch):
    path, imputer = tmp_path / "model", Imputer(max_steps=2).fit(people)
    imputer.save(path, with_rows=True)
    whole = path.read_bytes()
    monkeypatch.setattr(storage.files, "FORMAT", 99)
    imputer.save(path, with_rows=True)
    monkeypatch.undo()
    cases = {
        path.read_bytes(): "format 99.*upgrade",
        whole[:-100]: "truncated",
        pickle.dumps(imputer): "not a tabvae model",
        safetensors.torch.save({"a": torch.ones(1)}): "does not hold a tabvae Imputer",
        whole[:-100] + bytes(byte ^ 1 for byte in whole[-100:]): "damaged.*checksum",
        whole.replace(b"gate.last", b"gate.lost"): "damaged",
    }
    for content, message in cases.items():
        path.write_bytes(content)
        with pytest.raises(ValueError, match=message):
            Imputer.load(path)


def test_saving_over_a_private_file_keeps_it_private(people, tmp_path):
    (tmp_path / "model").touch(mode=0o600)
    Imputer("p-pvae", max_steps=2).fit(people).save(tmp_path / "model")
    assert (tmp_path / "model").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("kind", [set, pd.Series, np.array, lambda names: dict.fromkeys(names).keys()])
def test_any_collection_of_names_that_fit_takes_can_be_saved(kind, people, tmp_path):
    Imputer("p-pvae", max_steps=2, categorical=kind(["children"])).fit(people).save(tmp_path / "model")
    assert Imputer.load(tmp_path / "model").categorical == ["children"]


@pytest.mark.parametrize("fitted_shape", [None, (2, 3)])
def test_parameters_that_are_set_after_the_fit_do_not_change_the_saved_answers(fitted_shape, tmp_path):
    pixels = pd.DataFrame(np.random.default_rng(0).random((40, 6)))
    holed = pixels.where(pixels < 0.7)
    imputer = Imputer("rupert", max_steps=2, image_shape=fitted_shape, random_state=0).fit(pixels)
    filled, [drawn] = imputer.transform(holed), imputer.sample(holed, 1)

    imputer.set_params(image_shape=None if fitted_shape else (2, 3), model="p-pvae", settings={"width": 8})
    imputer.set_params(max_steps=5, categorical=[0], subject=1, relations=False, whole_numbers=False)
    for _ in range(2):  # a loaded imputer must know its fit too
        imputer.save(tmp_path / "model")
        imputer = Imputer.load(tmp_path / "model")
        pd.testing.assert_frame_equal(imputer.transform(holed), filled)
        pd.testing.assert_frame_equal(imputer.sample(holed, 1)[0], drawn)
        imputer.set_params(image_shape=None if fitted_shape else (2, 3))


def test_a_failed_write_keeps_the_old_file(tmp_path):
    path = tmp_path / "model"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), storage.atomic(path) as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_models_saved_in_format_1_still_open(model):
    table, expected = pd.read_csv(SAVED / "table.csv"), pd.read_csv(SAVED / f"{model}.csv")
    pd.testing.assert_frame_equal(Imputer.load(SAVED / f"{model}.safetensors").transform(table), expected, rtol=1e-3)


def test_a_model_with_trees_and_subjects_saved_in_format_2_still_opens():
    table = pd.read_csv(SAVED / "table.csv").assign(id=lambda t: 40 * t.index)  # half of the ids are new
    imputer = Imputer.load(SAVED / "2" / "row-attention.safetensors")
    assert imputer.model_.has_twins and imputer.model_.trees.boosters
    expected = pd.read_csv(SAVED / "2" / "row-attention.csv")
    pd.testing.assert_frame_equal(imputer.transform(table), expected, rtol=1e-3)


@pytest.mark.parametrize("name", ["p-pvae", "te-pvae", "t-pvae", "rupert"])
def test_the_authors_sizes_of_format_2_give_the_same_fills_and_intervals(name):
    table, imputer = pd.read_csv(SAVED / "table.csv"), Imputer.load(SAVED / "2" / f"authors-{name}.safetensors")
    found = imputer.transform(table).join(imputer.predict_interval(table)[1].add_prefix("upper "))
    pd.testing.assert_frame_equal(found, pd.read_csv(SAVED / "2" / f"authors-{name}.csv"), rtol=1e-3)


@pytest.mark.parametrize("name", ["authors-p-pvae", "row-attention"])
def test_models_with_a_history_and_relations_saved_in_format_3_still_open(name):
    table, imputer = pd.read_csv(SAVED / "3" / "table.csv"), Imputer.load(SAVED / "3" / f"{name}.safetensors")
    pd.testing.assert_frame_equal(imputer.transform(table), pd.read_csv(SAVED / "3" / f"{name}.csv"), rtol=1e-3)
    assert imputer.transform(table).eval("total - a - b").abs().max() < 1e-6 and len(imputer.history_)


def test_a_questionnaire_saved_in_format_1_still_opens():
    result = Questionnaire.load(SAVED / "questionnaire.safetensors").run(pd.read_csv(SAVED / "table.csv"))
    expected = pd.read_csv(SAVED / "questionnaire.csv")
    pd.testing.assert_frame_equal(result[expected.columns], expected, rtol=1e-3)


@pytest.mark.parametrize(
    "name",
    [*PAPER_MODELS, *(f"authors-{m}" for m in PAPER_MODELS[1:]), "joint-p-pvae", "own", "subjects-row-attention"],
)
def test_every_kind_of_model_of_format_3_gives_its_answers_and_can_be_saved_again(name, tmp_path):
    table, old = (
        pd.read_csv(SAVED / "3" / "table.csv"),
        Imputer.load(SAVED / "3" / f"{name}.safetensors", model=Shallow),
    )
    table = table.assign(id=25 * table.index) if old.subject else table
    old.save(tmp_path / "model", with_rows=True)
    for imputer in old, Imputer.load(tmp_path / "model", model=Shallow):
        upper, towns = imputer.predict_interval(table)[1], imputer.predict_proba(table, "town")
        found = imputer.transform(table).join(upper.add_prefix("upper ")).join(towns.add_prefix("town "))
        pd.testing.assert_frame_equal(found, pd.read_csv(SAVED / "3" / f"{name}.csv"), rtol=1e-3, atol=1e-4)
        assert imputer.history_.notna().all(axis=None) and imputer.history_.step.is_monotonic_increasing


@pytest.mark.parametrize(
    ("name", "table"), [("2/diagnosis", "table"), ("3/diagnosis", "3/table"), ("3/questionnaire", "3/table")]
)
def test_questionnaires_of_formats_2_and_3_give_their_results(name, table):
    found = Questionnaire.load(SAVED / f"{name}.safetensors").run(pd.read_csv(SAVED / f"{table}.csv"))
    expected = pd.read_json(SAVED / f"{name}.json", lines=True)
    if "probabilities" in expected:
        for chances, stored in zip(found.probabilities, expected.pop("probabilities"), strict=True):
            assert chances == pytest.approx(stored, abs=1e-3)
    pd.testing.assert_frame_equal(found[expected.columns], expected, check_dtype=False, rtol=1e-3)


@pytest.mark.parametrize("path", sorted(SAVED.rglob("*.safetensors")), ids=lambda path: str(path.relative_to(SAVED)))
def test_no_setting_of_an_old_file_is_left_to_todays_defaults(path):
    kind = "Questionnaire" if path.stem in ("questionnaire", "diagnosis") else "Imputer"
    with storage.read(path, kind) as (state, tensors):
        state = state.get("imputer", state)
    assert set(Imputer.from_state(state, tensors, Shallow).model_.recipe.names()) <= set(state["recipe"])


@pytest.mark.parametrize(("name", "settings"), [("row-attention", {}), ("t-pvae", {"sizes": "authors"})])
def test_a_model_that_holds_training_rows_is_saved_only_on_request(name, settings, people, tmp_path):
    imputer, path = Imputer(name, max_steps=2, settings=settings).fit(people), tmp_path / "model"
    with pytest.raises(ValueError, match="holds training rows.*with_rows=True.*'rupert'"):
        imputer.save(path)
    assert not list(tmp_path.iterdir())
    imputer.save(path, with_rows=True)
    loaded = Imputer.load(path)
    pd.testing.assert_frame_equal(loaded.transform(people), imputer.transform(people))
    np.testing.assert_array_equal(loaded.row_hashes_, imputer.row_hashes_)
    with pytest.raises(ValueError, match="with_rows"):
        loaded.save(path)


@pytest.mark.parametrize("name", PAPER_MODELS)
def test_a_plain_file_does_not_grow_with_the_table(name, people, tmp_path):
    def contents(table):
        Imputer(name, max_steps=2).fit(table).save(tmp_path / "model")
        with storage.read(tmp_path / "model", "Imputer") as (state, tensors):
            return len(state["row_hashes"]), {key: tensor.shape for key, tensor in tensors.items()}

    assert contents(people) == contents(pd.concat([people] * 3))
