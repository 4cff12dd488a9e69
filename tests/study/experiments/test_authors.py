"""What the authors' code sets for each table, and the saved fits."""

import pandas as pd
import pytest

from tabvae import Imputer
from tabvae_study.experiments import authors
from tabvae_study.harness import fits
from tabvae_study.harness.experiment import Session
from tabvae_study.harness.names import PAPER_MODELS, SMALL_TABLES
from tabvae_study.harness.records import read_records


def where(name, value, elbo="all"):
    runs = [(table, model) for table in SMALL_TABLES for model in PAPER_MODELS[: 1 if elbo == "visible" else 4]]
    return {run for run in runs if authors.recipe_of(*run, seed=0, elbo=elbo).get(name) == value}


def test_the_settings_of_each_table():
    t_pvae = {(table, "t-pvae") for table in SMALL_TABLES}
    assert where("kl_weight", 0.1) == {("energy", "p-pvae"), ("energy", "te-pvae"), *t_pvae}
    assert where("token", "x,e,b") == {("energy", "p-pvae"), ("kin8nm", "p-pvae")}
    assert where("keep", "last") == {("concrete", model) for model in PAPER_MODELS}
    assert (
        where("keep", "last", "visible") == where("elbo", "visible", "visible") == {(t, "p-pvae") for t in SMALL_TABLES}
    )


def test_the_papers_strategies_imagine_100_answers():
    assert authors.draws_for("t-pvae", "eddi-means") == authors.draws_for("rupert", "variance") == 100


def test_a_saved_fit_serves_until_its_settings_or_its_rows_change(scratch, people):
    def fit(steps, frame):
        return fits.saved_fit(Session("full"), "people", Imputer("p-pvae", max_steps=steps, random_state=0), frame)

    first, again = fit(8, people), fit(8, people)
    assert (again.seconds, again.held_out) == (first.seconds, first.held_out)
    pd.testing.assert_frame_equal(again.imputer.transform(people), first.imputer.transform(people))
    assert fit(9, people).imputer.history_.step.max() == 9
    assert fit(9, people[::-1]).imputer.history_.loss[0] != pytest.approx(fit(9, people).imputer.history_.loss[0])


@pytest.mark.parametrize(
    ("errors", "steps"), [([1, 0.99, 0.985], 1), ([1, 1.01, 0.97], 9), ([1, 0.9, 0.95], 3), ([1, 0.985, 0.97], 3)]
)
def test_a_budget_is_enough_if_no_larger_one_gains_two_per_cent(errors, steps):
    assert authors.enough(pd.DataFrame({"steps": [1, 3, 9], "validation": errors})) == steps


def test_the_budgets_are_those_that_the_ladders_chose():
    enough = read_records("authors-ladder").groupby(["dataset", "model"]).apply(authors.enough)
    assert enough.groupby("model").max().to_dict() == authors.BUDGETS
