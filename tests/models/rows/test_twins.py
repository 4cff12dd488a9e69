import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import example, given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

from tabvae import Imputer
from tabvae.models import Batch, Layout
from tabvae.models.rows.holding_out import HoldOut, Query
from tabvae.models.rows.visits import Visits
from tabvae.models.subjects import find_twins
from tabvae_study.experiments.diagnosis import penguins

FIXED = list("abcde")
BEST_ERROR = (1 + 1 / 7) ** 0.5
"""Of one column, from the other six: each is a shared standard Gaussian plus one of its own."""


def panel(people, visits, seed):
    """Five columns are constant within a person, and two change at each visit."""
    generator = np.random.default_rng(seed)
    shared = generator.normal(size=(people, 1))
    fixed = (shared + generator.normal(size=(people, 5))).repeat(visits, 0)
    changing = shared.repeat(visits, 0) + generator.normal(size=(people * visits, 2))
    table = pd.DataFrame(np.hstack([fixed, changing]), columns=[*FIXED, "f", "g"])
    return table.assign(id=[f"{seed}-{k // visits}" for k in range(len(table))])


def with_gaps(table, share=0.15):
    return table.mask(np.random.default_rng(0).random(table.shape) < share).assign(id=table.id)


def rmse(errors):
    return np.sqrt(np.nanmean(np.square(errors)))


@pytest.mark.filterwarnings("ignore:.*far outside the range")
@pytest.mark.parametrize("case", ["doubled", "found", "named"])
def test_twins_mislead_neither_the_fills_nor_the_intervals_of_new_people(case):
    truth = pd.concat([panel(200, 1, 0)] * 2, ignore_index=True) if case == "doubled" else panel(150, 4, 0)
    table, new = truth if case == "doubled" else with_gaps(truth), panel(1000, 1, 1)
    if case != "named":
        table, new = table.drop(columns="id"), new.drop(columns="id")
    imputer = Imputer(subject="id" if case == "named" else None, random_state=0).fit(table)
    shown = new.assign(a=np.nan)
    lower, upper = imputer.predict_interval(shown)
    assert rmse(imputer.transform(shown).a - new.a) < 1.07 * BEST_ERROR
    assert 0.86 <= new.a.between(lower.a, upper.a).mean() < 0.97  # calibrated on 75 people, it varies by 0.025
    if case != "doubled":
        own_errors = (imputer.transform(table)[FIXED] - truth[FIXED]).where(table[FIXED].isna())
        assert rmse(own_errors) < truth[FIXED].stack().std() / 3


def test_a_named_subject_is_followed_where_no_value_gives_it_away():
    generator = np.random.default_rng(0)
    level = generator.normal(size=100).repeat(4)
    truth = pd.DataFrame({"id": np.arange(100).repeat(4), "x": generator.normal(size=400)})
    truth["y"] = level + generator.normal(0, 0.1, 400)
    table = truth.assign(y=truth.y.where(truth.index % 8 > 0), id=truth.id.where(truth.index != 3))
    filled = Imputer(max_steps=60, subject="id", random_state=0).fit_transform(table)
    assert rmse((filled.y - truth.y)[table.y.isna()]) < 0.3
    pd.testing.assert_series_equal(filled.id, table.id)


@pytest.mark.parametrize(("subject", "message"), [("who", "name of one column"), (["town"], "name of one column")])
def test_the_subject_must_be_a_column(people, subject, message):
    with pytest.raises(ValueError, match=message):
        Imputer(subject=subject).fit(people)


def test_visits_are_found_and_strangers_are_left_apart():
    for visits, least in [(4, 0.9), (1, 1.0)]:
        table = with_gaps(panel(600 // visits, visits, 0))
        values = table.drop(columns="id").to_numpy()
        assert adjusted_rand_score(table.id, find_twins(values, ~np.isnan(values))) >= least


@pytest.mark.parametrize("seed", range(3))
def test_rows_that_are_alike_through_correlation_and_rounding_are_no_twins(seed):
    generator = np.random.default_rng(seed)
    rounded = (generator.normal(size=(500, 1)) + generator.normal(0, 0.4, (500, 5))).round(1)
    for values in (rounded, penguins().iloc[:, :4].to_numpy()):
        assert len(set(find_twins(values, ~np.isnan(values)))) == len(values)


@given(st.lists(st.integers(0, 2), min_size=40, max_size=40))
def test_copies_and_a_strangers_visits_share_a_fold(third_visits):
    subjects, values = torch.arange(40).repeat(3), torch.tensor([0] * 40 + [1] * 40 + third_visits)
    held = HoldOut.of(Batch(values[:, None].float(), torch.ones(120, 1, dtype=bool)), subjects)
    assert set(held.fold.tolist()) == set(range(5))
    same_fold, same_subject = held.fold[:, None] == held.fold, subjects[:, None] == subjects
    assert same_fold[same_subject & (values[:, None] == values)].all()
    assert same_fold[same_subject & held.stranger].all()
    assert held.stranger.any() and not same_fold[same_subject].all()  # some people are held out a visit at a time


@given(st.lists(st.tuples(st.integers(0, 2), st.none() | st.integers(0, 3)), min_size=1, max_size=80))
@example([(0, 0)] * 16 + [(0, 3)] * 24)
def test_visits_give_the_mean_and_the_label_shares_of_all_a_subjects_other_rows(rows):
    ids, values = zip(*rows, strict=True)
    person, x = torch.tensor(ids).unique(return_inverse=True)[1], torch.tensor(np.array([values] * 2, np.float32)).T
    visits = Visits(Layout(1, (4,), visits=tuple(person.bincount().tolist())))
    batch = Batch(x, ~x.isnan(), person)
    visits.store(query := Query(x, ~x.isnan(), person, visit=visits.places(batch)))
    means, counts = visits.usual(query)
    for row in range(len(rows)):
        others = [v for k, (who, v) in enumerate(rows) if who == ids[row] and k != row and v is not None]
        assert counts[row, 0] == len(others) and means[row, 0, 0] == pytest.approx(np.mean(others or [0]), abs=1e-5)
        assert (means[row, 1] * len(others)).tolist() == pytest.approx(np.bincount(others, minlength=4), abs=1e-4)


def test_a_familiar_persons_level_and_the_days_form_add_up_and_the_level_is_worth_less():
    generator, person = np.random.default_rng(1), np.tile(np.arange(60), 6)
    level, form = generator.normal(0, 1.5, 60)[person], generator.normal(size=360)
    table = pd.DataFrame({"id": person, "level": generator.normal(level, 0.5), "form": form, "score": level + form})
    imputer, familiar = Imputer(subject="id", max_steps=100, random_state=0).fit(table[:300]), table[300:]
    assert rmse(imputer.transform(familiar.assign(level=np.nan, score=np.nan)).score - familiar.score) < 0.4
    empty = familiar.assign(level=np.nan, form=np.nan)
    known, new = (imputer.rank_questions(rows, "score").mean() for rows in (empty, empty.assign(id=-1)))
    assert known.level / known.form < 0.9 * new.level / new.form
