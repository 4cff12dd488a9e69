"""A column that follows from others still does so in every filled row."""

import datetime

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from tabvae import Imputer, impute_many, load_dataset
from tabvae.schema import Schema


def holed(table, share=0.15, seed=0):
    return table.mask(np.random.default_rng(seed).random(table.shape) < share)


def relations(table):
    return Schema.infer(table).with_relations(table).describe_relations()


def filled_at_random(table, seed=0):
    """The relations must hold whatever the model says."""
    schema = Schema.infer(table).with_relations(table)
    generator = np.random.default_rng(seed)
    x = [generator.normal(0, 2, len(table)) for _ in schema.numbers]
    return schema.fill(
        table, torch.tensor(np.array(x + [generator.integers(k, size=len(table)) for k in schema.levels]).T)
    )


def survey(items, low, high, seed=0):
    answers = pd.DataFrame(np.random.default_rng(seed).integers(low, high + 1, (200, items))).add_prefix("q")
    return answers.assign(total=answers.sum(axis=1)).astype("Int64")


@given(st.integers(2, 8), st.sampled_from([(0, 1), (1, 5), (0, 100)]), st.integers(0, 99))
def test_a_score_is_the_sum_of_items_that_stay_on_their_scale(items, scale, seed):
    table = holed(survey(items, *scale, seed), seed=seed)
    filled = filled_at_random(table, seed)
    answers = filled.drop(columns="total")
    assert answers.sum(axis=1).equals(filled.total) and filled.where(table.notna()).equals(table)
    assert scale[0] <= answers.min(axis=None) and answers.max(axis=None) <= scale[1]


def test_relations_that_share_columns_in_dates_and_in_other_units():
    generator = np.random.default_rng(0)
    a, b, c = generator.normal(size=(3, 150))
    start, days = pd.Timestamp("2020") + pd.to_timedelta(generator.integers(300, size=150), "D"), np.arange(150) % 30
    table = pd.DataFrame({"a": a, "b": b, "c": c, "ab": a + b, "whole": a + b + c, "f": np.float32(1.8 * c + 32)})
    filled = filled_at_random(holed(table.assign(start=start, days=days, end=start + pd.to_timedelta(days, "D"))))
    for relation in ("a + b - ab", "ab + c - whole", "1.8 * c + 32 - f"):
        assert filled.eval(relation).abs().max() < 1e-4
    assert ((filled.end - filled.start).dt.days == filled.days).all()


def test_a_total_is_found_in_a_table_with_no_complete_row():
    others = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 40)))
    table = holed(survey(3, 1, 5).join(others), 0.2)
    assert table.isna().any(axis=1).all() and relations(table) == ["total = q0 +q1 +q2"]


def test_one_exception_or_one_shared_event_is_no_relation():
    table = survey(3, 1, 5)
    table.loc[7, "total"] += 1
    assert relations(table.assign(a=np.arange(200) == 3, b=np.arange(200) == 3).astype(float)) == []


@given(st.integers(0, 999), st.integers(5, 60), st.integers(2, 12))
def test_chance_makes_no_relation(seed, rows, columns):
    values = np.random.default_rng(seed).integers(0, 3, (rows, columns))
    assert relations(pd.DataFrame(values).assign(word=np.array(list("abc"))[values[::-1, 0]])) == []


def test_a_towns_region_a_codes_name_and_an_ages_band_agree():
    generator = np.random.default_rng(0)
    town, code, age = (
        generator.integers(12, size=300),
        generator.choice([10, 20, 70], 300),
        generator.integers(18, 70, 300),
    )
    table = pd.DataFrame({"town": town, "region": town // 3, "land": town // 6, "name": code, "band": age // 25})
    table = ("v" + table.astype(str)).assign(code=code, age=age)
    filled = filled_at_random(holed(table, 0.25))
    for columns in (["town", "region", "land"], ["code", "name"], ["age", "band"]):
        assert len(filled[columns].merge(table[columns].drop_duplicates())) == 300


def test_every_way_of_filling_keeps_a_relation_and_so_does_a_saved_model(model, tmp_path):
    table = holed(survey(3, 1, 5).assign(word=lambda t: "w" + t.q0.astype(str)))
    Imputer(model, max_steps=3, random_state=0).fit(table).save(tmp_path / "model")
    imputer = Imputer.load(tmp_path / "model")
    for filled in (
        imputer.transform(table),
        *imputer.sample(table, 1),
        *impute_many(table, 2, model=model, max_steps=3),
    ):
        assert (filled.q0 + filled.q1 + filled.q2 == filled.total).all()
        assert (filled.word == "w" + filled.q0.astype(str)).all()


@pytest.mark.parametrize("keep", [True, False])
def test_energys_relation_can_be_switched_off(keep):
    table = holed(load_dataset("energy").frame)
    filled = Imputer("p-pvae", max_steps=3, relations=keep).fit_transform(table)
    assert np.allclose(filled.iloc[:, 1], filled.iloc[:, 2] + 2 * filled.iloc[:, 3]) == keep


def test_times_of_day_are_numbers():
    times = pd.Series([datetime.time(8 + k // 6, k % 6 * 10) for k in range(40)])
    filled = Imputer("p-pvae", max_steps=3).fit_transform(holed(times.to_frame("at")))["at"]
    assert filled.between(times.min(), times.max()).all() and {time.second for time in filled} == {0}
