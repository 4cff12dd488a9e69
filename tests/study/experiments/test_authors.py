"""What the authors' code sets for each table, and the saved fits."""

import pandas as pd
import pytest

from tabvae import Imputer
from tabvae_study.experiments import folds, search
from tabvae_study.harness import fits
from tabvae_study.harness.experiment import Session
from tabvae_study.harness.names import PAPER_MODELS, SMALL_TABLES


def where(name, value):
    runs = [(table, model) for table in SMALL_TABLES for model in PAPER_MODELS]
    return {run for run in runs if search.recipe_of(*run).get(name) == value}


def test_the_settings_of_each_table():
    t_pvae = {(table, "t-pvae") for table in SMALL_TABLES}
    assert where("kl_weight", 0.1) == {("energy", "p-pvae"), ("energy", "te-pvae"), *t_pvae}
    assert where("token", "x,e,b") == {("energy", "p-pvae"), ("kin8nm", "p-pvae")}


def test_the_papers_strategies_imagine_100_answers():
    assert folds.draws_for("t-pvae", "eddi-means") == folds.draws_for("rupert", "variance") == 100


def test_a_saved_fit_serves_until_its_settings_or_its_rows_change(scratch, people):
    def fit(steps, frame):
        return fits.saved_fit(Session("full"), "people", Imputer("p-pvae", max_steps=steps, random_state=0), frame)

    first, again = fit(8, people), fit(8, people)
    assert (again.seconds, again.held_out) == (first.seconds, first.held_out)
    pd.testing.assert_frame_equal(again.imputer.transform(people), first.imputer.transform(people))
    assert fit(9, people).imputer.history_.step.max() == 9
    assert fit(9, people[::-1]).imputer.history_.loss[0] != pytest.approx(fit(9, people).imputer.history_.loss[0])
