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


def test_a_coarse_term_of_a_sum_stays_whole():
    hour, minute = np.random.default_rng(0).integers(0, [24, 60], (300, 2)).T
    filled = filled_at_random(holed(pd.DataFrame({"clock": 100 * hour + minute, "minute": minute, "hour": hour}), 0.3))
    assert filled.eval("clock == 100 * hour + minute").all() and (filled % 1 == 0).all(axis=None)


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
    Imputer(model, max_steps=3, random_state=0).fit(table).save(tmp_path / "model", with_rows=True)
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


def bodies(seed=0):
    generator = np.random.default_rng(seed)
    metres = generator.normal(1.7, 0.1, 200)
    table = pd.DataFrame({"metres": metres, "kg": generator.normal(26, 4, 200) * metres**2})
    return table.assign(waist=table.kg + generator.normal(10, 6, 200), year=generator.integers(2019, 2023, 200))


@given(st.integers(0, 99), st.sampled_from([15, 2, 1]), st.booleans())
def test_bmi_holds_to_within_the_rounding_of_its_columns(seed, decimals, rounded_first):
    true = bodies(seed)
    table = true.round({"metres": 2, "kg": 1})
    parts = table if rounded_first else true
    table = holed(table.assign(bmi=(parts.kg / parts.metres**2).round(decimals)), seed=seed)
    filled = filled_at_random(table, seed)
    error = (filled.bmi - filled.kg / filled.metres**2).abs()
    assert (error <= 0.051 + filled.bmi * (0.011 / filled.metres + 0.05 / filled.kg)).all()
    if rounded_first:
        assert error[table.bmi.isna()].max() <= 0.5 / 10**decimals + 1e-6


@given(st.integers(0, 99))
def test_a_bill_with_zeros_refunds_and_a_tax(seed):
    generator = np.random.default_rng(seed)
    table = pd.DataFrame({"units": generator.integers(-2, 9, 200), "price": generator.uniform(5, 90, 200).round(2)})
    table = holed(table.assign(bill=(1.08 * table.units * table.price).round(2)), seed=seed)
    filled = filled_at_random(table, seed)[table.units.notna() | table.price.notna() | table.bill.isna()]
    assert relations(table) == ["bill = 1.08 × units × price"]
    assert (filled.bill - 1.08 * filled.units * filled.price).abs().max() < 0.06 and (filled.units % 1 == 0).all()


@pytest.mark.parametrize("seed", range(4))
def test_rounded_shares_hold_beside_the_sum_of_their_parts(seed):
    votes = pd.DataFrame(np.random.default_rng(seed).integers(20, 900, (200, 2)), columns=["yes", "no"])
    shares = (100 * votes.div(votes.sum(axis=1), axis=0)).round().add_suffix("_share")
    table = holed(votes.assign(cast=votes.yes + votes.no).join(shares), 0.25, seed)
    filled = filled_at_random(table, seed)
    assert (filled.yes + filled.no == filled.cast).all() and filled.cast.min() >= 40
    for name in votes:
        assert ((filled[f"{name}_share"] - 100 * filled[name] / filled.cast).abs() <= 0.51 + 100 / filled.cast).all()


@pytest.mark.parametrize("seed", range(3))
def test_two_shares_of_one_heavy_tailed_total_both_hold(seed):
    generator = np.random.default_rng(seed)
    people = generator.lognormal(10, 1.5, 400).round()
    table = pd.DataFrame({"people": people})
    for name, shares in {"adults": generator.uniform(0.6, 0.8, 400), "poor": generator.beta(1, 20, 400)}.items():
        table[name] = np.ceil(people * shares)
        table[f"{name}_share"] = table[name] / people
    filled = filled_at_random(holed(table, 0.25, seed), seed)
    for name in ("adults", "poor"):
        assert (filled[f"{name}_share"] * filled.people - filled[name]).abs().max() <= 1


def test_a_volume_is_found_among_many_columns_with_no_complete_row():
    generator = np.random.default_rng(0)
    table = pd.DataFrame(generator.lognormal(0, 0.4, (300, 40))).add_prefix("x")
    table = holed(table.assign(volume=table.x3 * table.x17 * table.x30), 0.2)
    assert relations(table) == ["volume = x3 × x17 × x30"]
    assert filled_at_random(table).eval("volume / (x3 * x17 * x30) - 1").abs().max() < 1e-6


def test_a_product_that_is_only_close_or_has_one_exception_is_no_relation():
    table = bodies().round(2).drop(columns="waist")
    bmi = table.kg / table.metres**2
    assert relations(table.assign(bmi=bmi + np.random.default_rng(1).normal(0, 0.3, 200))) == []
    assert relations(table.assign(bmi=bmi + (table.index == 7))) == []


@given(st.integers(0, 99), st.integers(0, 1))
def test_dates_keep_their_order_and_stay_apart_if_they_always_were(seed, shortest):
    days = np.random.default_rng(seed).integers(shortest, [300, 20, 20, 20], (150, 4)).cumsum(1)
    table = holed(pd.DataFrame(np.datetime64("2020-01-01") + days, columns=list("abcd")), 0.25, seed)
    assert sorted(relations(table)) == ["a never exceeds b", "b never exceeds c", "c never exceeds d"]
    waits = filled_at_random(table, seed).diff(axis=1).iloc[:, 1:]
    assert waits.min(axis=None) >= pd.Timedelta(days=shortest)


@given(st.integers(0, 99))
def test_an_order_holds_between_fractions_and_whole_numbers_and_beside_a_sum(seed):
    generator = np.random.default_rng(seed)
    sat, absent, limit = generator.integers(1, 60, (3, 200))
    table = pd.DataFrame({"sat": sat, "absent": absent, "listed": sat + absent, "limit": limit})
    table = table.assign(passed=generator.integers(sat + 1), used=np.minimum(generator.uniform(0, 60, 200), limit))
    filled = filled_at_random(holed(table, 0.25, seed), seed)
    assert filled.eval("passed <= sat and sat + absent == listed and 0 <= used <= limit").all()
    assert (filled.drop(columns="used") % 1 == 0).all(axis=None)


def test_an_order_moves_only_the_fills_that_break_it():
    generator = np.random.default_rng(0)
    low = generator.normal(10, 5, 200).round(1)
    table = holed(pd.DataFrame({"low": low, "high": low + generator.integers(0, 5, 200)}))
    schema, x = Schema.infer(table), torch.tensor(generator.normal(size=(200, 2)))
    before, after = schema.fill(table, x), schema.with_relations(table).fill(table, x)
    obeys = before.low <= before.high
    assert after[obeys].equals(before[obeys]) and (after.low <= after.high).all() and not obeys.all()


def test_no_order_comes_of_units_alone_or_survives_one_exception():
    generator = np.random.default_rng(0)
    table = pd.DataFrame({"age": generator.uniform(20, 80, 200), "cm": generator.normal(170, 9, 200)})
    table["at_onset"] = table.age - generator.uniform(0, 9, 200)
    assert relations(table) == ["at_onset never exceeds age"]
    table.loc[7, "at_onset"] += 10
    assert relations(table) == []


def smokers(seed=0):
    generator = np.random.default_rng(seed)
    smokes = generator.random(200) < 0.6
    labels = {"brand": generator.choice(["a", "b"], 200), "when": generator.choice(["day", "night", "both"], 200)}
    amounts = {"cigarettes": generator.integers(1, 9, 200), "spent": generator.uniform(2, 50, 200)}
    table = (
        pd.DataFrame(labels).where(pd.Series(smokes), "never", axis=0).join(pd.DataFrame(amounts).mul(smokes, axis=0))
    )
    return table.assign(coffees=generator.integers(0, 5, 200), vices=lambda t: t.cigarettes + t.coffees)


@given(st.integers(0, 99))
def test_labels_and_amounts_agree_on_who_has_none(seed):
    filled = filled_at_random(holed(smokers(seed), 0.3, seed), seed)
    says_none = (filled[["brand", "when"]] == "never").join(filled[["cigarettes", "spent"]] == 0)
    assert (says_none.nunique(axis=1) == 1).all() and filled.eval("cigarettes + coffees == vices").all()


def test_a_label_that_only_some_zeros_have_is_no_relation():
    table = smokers()[["brand", "spent"]]
    assert relations(table) == ["brand and spent agree on when there is none"]
    table.loc[table.spent.idxmin(), "brand"] = "a"
    assert relations(table) == []


def test_products_orders_and_labels_for_none_hold_in_fills_and_draws_of_a_saved_model(tmp_path):
    table = bodies().join(smokers(1)[["brand", "cigarettes"]])
    table = holed(table.assign(bmi=table.kg / table.metres**2, lightest=table.kg - np.arange(200) % 7))
    Imputer("rupert", max_steps=3, random_state=0).fit(table).save(tmp_path / "model")
    imputer = Imputer.load(tmp_path / "model")
    for filled in (imputer.transform(table), *imputer.sample(table, 2), *impute_many(table, 2, max_steps=3)):
        assert np.allclose(filled.bmi, filled.kg / filled.metres**2) and (filled.lightest <= filled.kg).all()
        assert ((filled.brand == "never") == (filled.cigarettes == 0)).all()


def test_a_row_is_held_to_its_relations_alike_alone_and_in_a_batch():
    table = smokers().assign(each=lambda t: (t.spent / (t.coffees + 1)).round(1), days=lambda t: t.coffees + 1)
    table = holed(table.assign(saved=table.spent * np.linspace(0, 1, 200)), 0.3)
    imputer = Imputer("rupert", max_steps=3, random_state=0).fit(table)
    assert {"each = spent / days", "saved never exceeds spent"} <= set(imputer.schema_.describe_relations())
    alone = pd.concat(imputer.transform(table[k : k + 1]) for k in range(15))
    pd.testing.assert_frame_equal(alone, imputer.transform(table)[:15], rtol=1e-4)


def test_an_order_that_was_mended_does_not_push_a_sum_out_of_range():
    large, small = np.random.default_rng(0).integers([-9, 0], [90, 4], (200, 2)).T
    table = pd.DataFrame({"large": large, "small": small, "total": large + small, "least": np.minimum(large, small)})
    table.loc[:59, ["large", "small"]] = np.nan
    assert filled_at_random(table).eval("0 <= small <= 3 and least <= large and large + small == total").all()


@pytest.mark.parametrize("seed", range(5))
def test_an_order_holds_between_the_parts_of_sums_in_a_narrow_window(seed):
    admitted, wait, rest, early, late = np.random.default_rng(seed).integers(0, [300, 20, 20, 9, 30], (400, 5)).T
    table = pd.DataFrame({"admitted": admitted, "wait": wait, "stay": wait + rest, "seen": admitted + wait})
    table = table.assign(left=admitted + table.stay, booked=admitted - early, called=admitted + table.stay + late)
    filled = filled_at_random(holed(table, 0.25, seed), seed)
    assert filled.eval("admitted + wait == seen and admitted + stay == left").all()
    assert filled.eval("booked <= admitted <= seen <= left <= called").all()


@pytest.mark.parametrize("seed", range(5))
def test_a_divisor_at_the_end_of_its_range_does_not_become_zero(seed):
    generator = np.random.default_rng(seed)
    table = pd.DataFrame({"balance": -generator.uniform(1, 90, 400).round(2), "people": generator.integers(1, 30, 400)})
    filled = filled_at_random(holed(table.assign(each=(-table.balance / table.people).round(2)), 0.25, seed), seed)
    assert filled.eval("people >= 1 and abs(each + balance / people) < 0.011").all()


def test_a_date_between_two_equal_ones_equals_them():
    days = np.random.default_rng(0).integers(1, [300, 20, 20, 20], (150, 4)).cumsum(1)
    table = pd.DataFrame(days, columns=list("abcd"), dtype=float)
    schema, row = Schema.infer(table).with_relations(table), pd.DataFrame([[90, np.nan, np.nan, 90.0]])
    assert (schema.fill(row.set_axis(table.columns, axis=1), torch.zeros(1, 4)) == 90).all(axis=None)


@pytest.mark.parametrize("seed", range(5))
def test_a_rate_above_zero_has_a_count_above_zero(seed):
    generator = np.random.default_rng(seed)
    tries = generator.integers(1, 40, 400)
    table = pd.DataFrame({"tries": tries, "hits": generator.integers(tries + 1)})
    filled = filled_at_random(holed(table.assign(rate=(table.hits / tries).round(3)), 0.3, seed), seed)
    assert filled.eval("abs(rate - hits / tries) <= 0.5 / tries + 0.001 and 0 <= hits <= tries").all()
