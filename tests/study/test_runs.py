import json

import pandas as pd
import pytest

from tabvae import Imputer
from tabvae.study import cache, parameters
from tabvae.study.records import read_records, record_path
from tabvae.study.runs import Outcome, Session, check_against_reference, grid, run


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    (tmp_path / "results" / "quick").mkdir(parents=True)
    monkeypatch.setenv("TABVAE_BOOK", str(tmp_path))
    monkeypatch.setenv("TABVAE_CACHE", str(tmp_path / "cache"))


class Squares:
    def __init__(self, interrupt_at=None):
        self.calls, self.interrupt_at = [], interrupt_at

    def compute(self, session, x):
        if x == self.interrupt_at:
            raise KeyboardInterrupt
        self.calls.append(x)
        return Outcome(pd.DataFrame({"square": [x * x]}), {"power": 2})


@pytest.mark.parametrize("budget", ["quick", "full"])
def test_an_interrupted_grid_resumes_and_reruns_on_request(budget):
    with pytest.raises(KeyboardInterrupt):
        run("squares", Squares(interrupt_at=2).compute, grid(x=range(4)), Session(budget, 1))
    resumed, again = Squares(), Squares()
    assert run("squares", resumed.compute, grid(x=range(4)), Session(budget, 1)).square.tolist() == [0, 1, 4, 9]
    run("squares", again.compute, grid(x=[1]), Session(budget, 1, rerun=True))
    assert (resumed.calls, again.calls) == ([2, 3], [1])
    assert record_path("squares").exists() == (budget == "full")


def test_records_resume_without_the_cache_and_note_their_origin(monkeypatch, tmp_path):
    run("squares", Squares().compute, grid(x=[1, 2]), Session("full", 1))
    monkeypatch.setenv("TABVAE_CACHE", str(tmp_path / "other"))
    run("squares", (later := Squares()).compute, grid(x=[2, 3]), Session("full", 1))
    [notes] = json.loads(record_path("squares").with_suffix(".json").read_text())
    assert later.calls == [3] and read_records("squares").x.tolist() == [1, 2, 3]
    assert notes["runs"] == ["1", "2", "3"] and notes["settings"] == {"power": 2} and "torch" in notes["versions"]


def test_a_fit_is_reused_until_its_data_settings_or_source_change(people, monkeypatch):
    def seconds(frame=people, steps=2):
        return cache.timed_fit(Imputer("p-pvae", max_steps=steps, random_state=0), frame)[1]

    first = seconds()
    assert seconds(people.copy()) == first
    assert first not in (seconds(people[1:]), seconds(steps=3))
    monkeypatch.setattr(cache, "source_digest", lambda _: "edited")
    assert seconds() != first


def test_a_run_that_strays_from_its_reference_fails():
    rows = pd.DataFrame({"model": ["a", "b"], "rmse": [0.1, 0.2]})
    rows.to_csv(record_path("quick/errors"), index=False)
    check_against_reference("errors", rows.assign(rmse=[0.105, 0.19]), "rmse", 0.1, Session())
    with pytest.raises(AssertionError, match="0.3"):
        check_against_reference("errors", rows.assign(rmse=[0.1, 0.3]), "rmse", 0.1, Session())


def test_parameters_that_arrive_as_text():
    assert parameters.start("full", "2", "cpu", "false") == Session("full", 2, "cpu", False)
    assert parameters.seed_list("[paper, 1]") == parameters.seed_list("paper,1") == ["paper", 1]
    with pytest.raises(ValueError, match="'huge'; choose from quick, full"):
        parameters.start("huge", 2, "cpu")
    with pytest.raises(ValueError, match="'c'; choose from a, b"):
        parameters.choices("model", "a,c", ["a", "b"])
