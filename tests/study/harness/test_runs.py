import json
import multiprocessing

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tabvae_study.harness import parameters
from tabvae_study.harness.records import matching, read_records, record_path, write_run
from tabvae_study.harness.runs import Outcome, Session, check_against_reference, grid, run

pytestmark = pytest.mark.usefixtures("scratch")


def squares(folder):
    """A run function that logs its calls, and is interrupted at 2 while the file `stop` exists."""

    def compute(session, x):
        if x == 2 and (folder / "stop").exists():
            raise KeyboardInterrupt
        with (folder / "calls").open("a") as log:
            log.write(str(x))
        return Outcome(pd.DataFrame({"square": [x * x]}), {"power": 2})

    return compute


@pytest.mark.parametrize("budget", ["quick", "full"])
def test_an_interrupted_grid_resumes_and_reruns_on_request(budget, scratch):
    (scratch / "stop").touch()
    with pytest.raises(KeyboardInterrupt):
        run("squares", squares(scratch), grid(x=range(4)), Session(budget, 1))
    (scratch / "stop").unlink()
    assert run("squares", squares(scratch), grid(x=range(4)), Session(budget, 1)).square.tolist() == [0, 1, 4, 9]
    run("squares", squares(scratch), grid(x=[1]), Session(budget, 1, rerun=True))
    assert (scratch / "calls").read_text() == "01231"
    assert record_path("squares").exists() == (budget == "full")


def test_records_resume_without_the_cache_and_note_their_origin(monkeypatch, scratch):
    run("squares", squares(scratch), grid(x=[1, 2]), Session("full", 1))
    monkeypatch.setenv("TABVAE_CACHE", str(scratch / "other"))
    run("squares", squares(scratch), grid(x=[2, 3]), Session("full", 1))
    [notes] = json.loads(record_path("squares").with_suffix(".json").read_text())
    assert (scratch / "calls").read_text() == "123" and read_records("squares").x.tolist() == [1, 2, 3]
    assert notes["runs"] == ["1", "2", "3"] and notes["settings"] == {"power": 2} and "torch" in notes["versions"]


@pytest.mark.parametrize("budget", ["quick", "full"])
def test_an_edited_run_function_is_run_again(budget):
    def value(source):
        exec(
            f"def work(session, seed): return Outcome(pd.DataFrame({source}))", scope := {"Outcome": Outcome, "pd": pd}
        )
        return run("demo", scope["work"], grid(seed=[0]), Session(budget, 1)).value.item()

    assert [value("{'value': [1]}"), value("{'value': [2]}")] == [1, 2]


def test_a_key_is_found_again_whatever_its_digits():
    @given(st.floats(allow_nan=False, allow_infinity=False) | st.sampled_from([1 / 3, 0.1 + 0.2, 1e-7, 2.0]))
    def recorded_once(alpha):
        for value in (1, 2):
            write_run("keys", {"alpha": alpha}, pd.DataFrame({"alpha": [alpha], "value": [value]}), {})
        table = read_records("keys")
        assert table[matching(table, {"alpha": alpha})].value.tolist() == [2]

    recorded_once()


def test_two_processes_recording_at_once_lose_nothing():
    def write(seeds):
        for seed in seeds:
            write_run("both", {"seed": seed}, pd.DataFrame({"seed": [seed]}), {})

    writers = [multiprocessing.get_context("fork").Process(target=write, args=[range(k, k + 20)]) for k in (0, 20)]
    for writer in writers:
        writer.start()
    for writer in writers:
        writer.join()
    [notes] = json.loads(record_path("both").with_suffix(".json").read_text())
    assert read_records("both").seed.tolist() == sorted(map(int, notes["runs"])) == list(range(40))


def test_a_run_must_be_near_its_reference_and_an_unmatched_one_shows(capsys):
    def printed(rows):
        check_against_reference("errors", rows, "rmse", 0.1, Session())
        return capsys.readouterr().out

    rows = pd.DataFrame({"model": ["a", "b"], "rmse": [0.1, 0.2]})
    rows.to_csv(record_path("quick/errors"), index=False)
    assert printed(rows.assign(rmse=[0.105, 0.19])).startswith("All 2 results")
    assert printed(rows.assign(model=["a", "renamed"], rmse=[0.1, 99])).startswith("Not fully checked: 1 of 2")
    assert printed(rows[:1]).startswith("Not fully checked")
    for stray in (0.3, float("nan")):
        with pytest.raises(AssertionError, match="too far"):
            printed(rows.assign(rmse=[0.1, stray]))


def test_parameters_that_arrive_as_text():
    assert parameters.start("full", "2", "cpu", "false") == Session("full", 2, "cpu", False)
    assert parameters.seed_list("[paper, 1]") == parameters.seed_list("paper,1") == ["paper", 1]
    with pytest.raises(ValueError, match="'huge'; choose from quick, full"):
        parameters.start("huge", 2, "cpu")
    with pytest.raises(ValueError, match="'c'; choose from a, b"):
        parameters.choices("model", "a,c", ["a", "b"])
