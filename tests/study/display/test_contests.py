"""The cards on made-up records, whose gains are known."""

import json

import numpy as np
import pandas as pd
import pytest

from tabvae_study.display import contests
from tabvae_study.experiments.catalogue import RECORDS
from tabvae_study.harness.records import record_path

SCORES = {"p-pvae": 0.2, "te-pvae": 0.1, "t-pvae": 0.3, "rupert": 0.15}


def record(name, favourite, **handicaps):
    """Each model has its score, times the handicap of its ELBO or strategy. The validation rows prefer one model."""
    runs = pd.DataFrame(RECORDS[name][1])
    kind = runs["elbo" if name == "folds-imputation" else "strategy"]
    score = runs.model.map(SCORES) * kind.map(handicaps).fillna(1)
    if name == "folds-imputation":
        runs = runs.assign(rmse=score, cells=10)
    else:
        runs = runs.assign(curve=[json.dumps([each]) for each in score], rows=10)
    runs.assign(validation=runs.model.ne(favourite) + 0.1).to_csv(record_path(name), index=False)


def test_the_validation_rows_choose_even_a_model_that_tests_badly(scratch):
    record("folds-imputation", favourite="t-pvae")
    claim = contests.about_imputation()
    assert claim.verdict == "contradicted" and claim.interval.mean == pytest.approx(np.log(0.2 / 0.3))
    assert "TE-PVAE 69.3%" in claim.evidence and "T-PVAE −40.5%" in claim.evidence


def test_the_authors_baseline_has_the_visible_only_bound_on_five_tables(scratch):
    record("folds-imputation", favourite="rupert", visible=1.25)
    gains = contests.against_their_code().gains - np.log(0.2 / 0.15)
    assert gains[["energy", "kin8nm"]].tolist() == pytest.approx([0, 0])
    assert gains.drop(["energy", "kin8nm"]).tolist() == pytest.approx([np.log(1.25)] * 5)


def test_the_papers_bound_gains_by_its_lower_error(scratch):
    record("folds-imputation", favourite="p-pvae", visible=1.25)
    assert contests.about_the_elbo().interval.mean == pytest.approx(np.log(1.25))


def test_each_model_asks_by_its_strategy_in_the_paper(scratch):
    record("folds-acquisition", favourite="te-pvae", variance=0.5, eddi=9, static=9, random=9)
    assert contests.about_acquisition().interval.mean == pytest.approx(np.log(0.2 / 0.1))
    te_pvae = contests.about_te_pvae()
    assert te_pvae.verdict == "supported" and te_pvae.interval.lower == te_pvae.interval.upper == 7

    rupert = contests.about_rupert()
    assert rupert.interval.mean == pytest.approx(np.log(0.1 / 0.075))
    assert "by variance too, it gains −40.5%" in rupert.evidence


def test_a_table_is_clearly_behind_only_by_the_interval_that_the_verdict_uses(scratch):
    record("folds-imputation", "rupert")
    runs = pd.read_csv(record_path("folds-imputation"))
    on_iris = (runs.dataset == "iris") & (runs.model == "rupert")
    runs.loc[on_iris, "rmse"] = np.where(runs.fold[on_iris] % 2, 0.2, 0.228)  # about three standard errors behind
    runs.to_csv(record_path("folds-imputation"), index=False)
    alone = contests.contest(contests.errors(), ["rupert"], ["p-pvae"]).tables().iris
    claim = contests.about_imputation()
    assert alone.upper < 0 and claim.verdict == "holds on average"
    assert "behind on Iris, but not clearly" in claim.evidence
    assert claim.interval.mean == alone.mean and claim.interval.upper > 0
