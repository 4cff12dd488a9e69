import os

import pandas as pd
import pytest
from distributed import LocalCluster

from tabvae_study.experiments import imputation
from tabvae_study.harness.records import read_records
from tabvae_study.harness.runs import Outcome, Session, grid, run


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    (tmp_path / "results").mkdir()
    monkeypatch.setenv("TABVAE_BOOK", str(tmp_path))
    monkeypatch.setenv("TABVAE_CACHE", str(tmp_path / "cache"))
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        monkeypatch.setenv("DASK_SCHEDULER_ADDRESS", cluster.scheduler_address)
        yield cluster


def test_two_workers_give_the_records_of_one_process(cluster, tmp_path, monkeypatch):
    keys = grid(dataset=["yacht"], model=["te-pvae", "rupert", "knn"], seed=[0, 1], steps=[10])
    spread = run("spread", imputation.score, keys, Session("full", 2))
    monkeypatch.setenv("TABVAE_CACHE", str(tmp_path / "empty"))
    alone = run("alone", imputation.score, keys, Session("full", 1))
    pd.testing.assert_frame_equal(spread.drop(columns="seconds"), alone.drop(columns="seconds"))


def test_a_killed_worker_loses_no_finished_run(cluster, tmp_path):
    log = tmp_path / "started.txt"

    def square(session, x):
        with log.open("a") as file:
            print(x, file=file)
        if x == 5 and log.read_text().split().count("5") == 1:
            os._exit(1)
        return Outcome(pd.DataFrame({"square": [x * x], "process": os.getpid()}))

    run("squares", square, grid(x=range(8)), Session("full", 2))
    assert read_records("squares").square.tolist() == [x * x for x in range(8)]
    assert os.getpid() not in read_records("squares").process.to_numpy()
    assert sorted(map(int, log.read_text().split())) == sorted([*range(8), 5])  # only the killed run started twice
