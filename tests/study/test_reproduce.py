import json
from types import SimpleNamespace

import numpy as np
import pytest

from tabvae import Imputer
from tabvae.models.lewis.sizes import SIZES
from tabvae_study import reproduce
from tabvae_study.experiments import benchmarks, imputation, peers
from tabvae_study.experiments.catalogue import RECORDS
from tabvae_study.harness import parameters, runs
from tabvae_study.harness.experiment import Rehearsal, Session
from tabvae_study.harness.records import book_folder, is_dirty, read_notes, read_records, run_name
from tabvae_study.harness.staleness import stamps, why_stale

KEYS = [{"dataset": "iris", "model": model, "seed": 0} for model in ("p-pvae", "mean")]


@pytest.fixture
def small_record(scratch, monkeypatch):
    """Two runs, recorded from a clean commit with a short recipe, and checked in this process."""
    monkeypatch.setitem(SIZES, "table", {"steps": 30})
    monkeypatch.setattr(runs, "provenance", lambda: {"commit": "abc"})
    monkeypatch.setattr(reproduce, "workers", lambda _: runs.workers(1))
    runs.run("imputation", imputation.score, KEYS, Session("full", 1))


def test_a_changed_recipe_is_named_and_redone(small_record, monkeypatch, capsys):
    assert reproduce.check([]) == 0
    before = read_records("imputation").set_index("model")
    monkeypatch.setitem(SIZES, "table", {"steps": 40})
    assert reproduce.check([]) == 1
    assert "imputation, 1 runs such as 'iris p-pvae 0': the setting steps was 30" in capsys.readouterr().out
    monkeypatch.setattr("tabvae_study.harness.cache.source_digest", lambda _: "edited")
    after = runs.run("imputation", imputation.score, KEYS, Session("full", 1)).set_index("model")
    assert reproduce.check([]) == 0
    assert after.validation["p-pvae"] != before.validation["p-pvae"] and after.seconds["mean"] == before.seconds["mean"]


@pytest.mark.parametrize(("constant", "value"), [("additions.KL_WARM_UP", 0.4), ("pvae.LOG_VARIANCE_RANGE", (-1, 8))])
def test_a_changed_loss_is_stale_unless_it_is_listed_as_waiting(
    small_record, scratch, monkeypatch, capsys, constant, value
):
    monkeypatch.setattr(f"tabvae.models.lewis.{constant}", value)
    monkeypatch.setattr("tabvae_study.harness.cache.source_digest", lambda _: "edited")
    assert reproduce.check([]) == 1
    for model, stale in (("rupert", 1), ("p-pvae", 0)):
        waiting = [{"record": "imputation", "runs": {"model": model}, "why": "Soon."}]
        (scratch / "results" / "waiting.json").write_text(json.dumps(waiting))
        assert reproduce.check([]) == stale
    assert "Waiting: imputation" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("record", "run", "fault"),
    [
        ("headline", {"dataset": "food", "model": "row-attention"}, ("trees.SETTINGS", {"verbose": -1})),
        ("headline", {"dataset": "food", "model": "row-attention"}, ("shortlist.LEVELS", 1)),
        ("inference", {"study": "twins"}, ("visits.LEAST_VARIANCE", 100.0)),
    ],
    ids=["trees", "shortlist", "subjects"],
)
def test_a_rehearsal_reaches_every_part_of_row_attention(record, run, fault, scratch, monkeypatch):
    experiment, keys = RECORDS[record]
    key = next(key for key in keys if run.items() <= key.items())
    monkeypatch.setattr(f"tabvae.models.rows.{fault[0]}", fault[1])
    [today] = stamps(experiment, [key])
    monkeypatch.delenv("TABVAE_BOOK")
    assert why_stale(read_notes(record)[run_name(key)], today) == "a few steps of it now give other numbers"


def test_every_record_is_catalogued_whole_and_from_committed_code():
    assert {path.stem for path in (book_folder() / "results").glob("*.csv")} <= set(RECORDS)
    for name, (_, keys) in RECORDS.items():
        notes = read_notes(name)
        lacking = [key for key in keys if run_name(key) not in notes or is_dirty(notes[run_name(key)])]
        assert [key for key in lacking if not reproduce.waiting_for(name, key)] == []


def test_the_peer_that_has_no_fingerprint_runs_at_the_full_budget():
    forest, mean = (peers.mixed(Rehearsal(), dataset="penguins", model=m, seed=0) for m in ("miceforest", "mean"))
    assert forest.rows.rmse.item() < mean.rows.rmse.item()


def is_filled(table):
    return table.shape[0] == 64 and table.notna().all(axis=None)


DOES_ITS_WORK = {
    "questions": lambda rewards: rewards.count(axis=1).tolist() == [13],
    "intervals": lambda ends: ends.shape == (64, 2) and np.isfinite(ends).all(),
    "groups": lambda ends: ends.shape == (64, 2) and np.isfinite(ends).all(axis=None),
    "gathering": lambda encodings: len(encodings) == 64,
    "columns": lambda gradients: all(gradient.isfinite().all() for gradient in gradients),
    "image_training": lambda imputer: imputer.n_rows_ == 5000,
    "rows": is_filled,
    "transform": is_filled,
    "many": lambda imputer: (imputer.n_rows_, imputer.n_features_in_) == (64, 30),
    "widest": lambda imputer: (imputer.n_rows_, imputer.n_features_in_) == (1000, 64),
}


@pytest.mark.parametrize("benchmark", benchmarks.BENCHMARKS)
def test_each_benchmark_does_its_work_at_the_size_that_it_states(benchmark, monkeypatch):
    monkeypatch.setattr(benchmarks, "Imputer", lambda *model, **options: Imputer(*model, **options | {"max_steps": 2}))
    cases = [key["case"] for key in benchmarks.KEYS if key["benchmark"] == benchmark]
    case = next(case for case in cases if not case.endswith("calibration"))
    job, _ = benchmarks.BENCHMARKS[benchmark](case, 5000 if benchmark == "image_training" else 64)
    assert DOES_ITS_WORK[benchmark](job())


def test_a_measurement_is_the_median_of_its_repeats(monkeypatch):
    clock = iter([0, 1, 10, 12, 20, 29])
    monkeypatch.setattr("tabvae_study.harness.cache.time", SimpleNamespace(process_time=lambda: next(clock)))
    monkeypatch.setitem(benchmarks.BENCHMARKS, "idle", lambda case, size: (list, 3))
    assert benchmarks.measure_here("idle", "", 0)["seconds"] == 2


@pytest.mark.parametrize("change", [{"steps": 7}, {"sizes": "authors"}, {"hidden": 0.6}])
def test_a_changed_run_gives_other_errors_and_is_never_recorded(small_record, scratch, change, monkeypatch):
    monkeypatch.setitem(SIZES, "authors", {"steps": 30, "width": 20})
    before = {path: path.read_bytes() for path in (scratch / "results").glob("*.*")}
    rows = runs.run("imputation", imputation.score, KEYS, parameters.start("full", 1, "cpu", **change))
    assert rows.rmse[0] != pytest.approx(read_records("imputation").set_index("model").rmse["p-pvae"], rel=1e-3)
    assert {path: path.read_bytes() for path in (scratch / "results").glob("*.*")} == before


def test_a_chapter_with_no_records_stops_at_its_start(tmp_path, monkeypatch):
    monkeypatch.setenv("TABVAE_BOOK", str(tmp_path))
    with pytest.raises(FileNotFoundError, match="TABVAE_BOOK"):
        parameters.start("quick", 1, "cpu")


@pytest.mark.parametrize(
    ("words", "message"), [(["oracle", "alfa=0.2"], "'alfa'.*alpha"), (["orakel"], "'orakel'.*oracle")]
)
def test_reproduce_refuses_unknown_names(words, message):
    with pytest.raises(SystemExit, match=message):
        reproduce.main(words)
