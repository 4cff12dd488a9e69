import numpy as np
import pandas as pd
import pytest

from tabvae.schema import Schema
from tabvae_study.experiments import own_table

PEOPLE, VISITS = 150, 3
WHO = np.repeat(np.arange(PEOPLE), VISITS)


def panel(copies):
    """Independent columns of deviation 1, so an honest error on a new person is about 1. The last may vary by visit."""
    generator = np.random.default_rng(0)
    table = pd.DataFrame(generator.normal(size=(PEOPLE, 6))[WHO], columns=list("abcdef"))
    table = table if copies else table.assign(f=generator.normal(size=len(WHO)))
    return table.mask(generator.random(table.shape) < 0.05)


class LookUp:
    """Fills each gap from a stored row of the same person, or else with the mean."""

    def __init__(self, table):
        self.known = table.groupby(WHO[table.index]).first().reindex(range(PEOPLE)).fillna(table.mean())

    def transform(self, table):
        return table.where(table.notna(), self.known.to_numpy()[WHO[table.index]])


def errors(measure, table):
    schema = Schema.infer(table)
    return measure(table, schema, own_table.subjects_of(table, schema), LookUp)[["tabvae", "knn"]]


def test_a_copy_gives_no_hidden_cell_away():
    assert errors(own_table.errors_on_own_gaps, panel(copies=True)).mean().min() > 0.85


def test_visits_help_with_a_persons_own_gaps_and_not_with_a_new_persons():
    own = errors(own_table.errors_on_own_gaps, panel(copies=False)).tabvae
    assert own[list("abcde")].mean() < 0.3 and own["f"] > 0.85
    assert errors(own_table.errors_on_new_subjects, panel(copies=False)).mean().min() > 0.85


def test_a_named_subject_makes_twins_of_rows_that_share_no_value():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(len(WHO), 3))).assign(who=WHO)
    assert own_table.subjects_of(table, Schema.infer(table, subject="who")).tolist() == WHO.tolist()


def test_a_tenth_of_the_cells_is_hidden_however_many_copies_there_are():
    table = panel(copies=True)
    hidden = own_table.hide_with_copies(table, Schema.infer(table), WHO)
    assert hidden.sum() / table.count().sum() == pytest.approx(0.1, abs=0.03)  # 3 standard errors of 900 draws
