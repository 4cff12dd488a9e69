"""Each explorable, worked by keyboard at a phone's width."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect
from sklearn.linear_model import LinearRegression

from tabvae.datasets import load_dataset

SCRIPTS = Path(__file__).parents[2] / "_build" / "html" / "_static" / "explore"
PAGES = {"patterns": "oracle", "questions": "acquisition", "digits": "inpainting", "widths": "questionnaire"}


def press(page, control, key):
    page.get_by_label(control).press(key)
    return page.locator(".explorable [role=status]").inner_text()


def numbers(text):
    return [float(number) for number in re.findall(r"\d+\.\d+", text)]


def traces(page):
    return page.locator(".explorable .js-plotly-plot").evaluate("plot => plot.data")


def test_the_oracles_length_follows_the_pattern(visit):
    page = visit("oracle", 390)
    length, plain, exact = numbers(page.locator(".explorable [role=status]").inner_text())
    assert length == 6.10 and plain < 80 and 89 < exact < 92
    press(page, "X1 is missing", "Space")
    length, plain, exact = numbers(press(page, "X2 is missing", "Space"))
    assert length == 3.29 and plain > 92 and 89 < exact < 92
    assert traces(page)[0]["y"][1] == pytest.approx(plain, abs=0.1)


def test_the_numbers_agree_with_the_controls_after_back(visit):
    page = visit("oracle", 390)
    status = page.locator(".explorable [role=status]")
    sentences = {True: status.inner_text(), False: press(page, "X1 is missing", "Space")}
    page.goto(page.url.replace("oracle", "glossary"))
    page.go_back()
    expect(status).to_have_text(sentences[page.get_by_label("X1 is missing").is_checked()])


@pytest.mark.parametrize("name", PAGES.values())
def test_a_plot_stays_in_its_box_when_the_window_is_resized(visit, name):
    page = visit(name)
    page.set_viewport_size({"width": 390, "height": 900})
    page.wait_for_function("document.querySelector('.explorable .main-svg').clientWidth < 390")
    box, plot = (page.locator(part).first.bounding_box() for part in (".explorable", ".explorable .main-svg"))
    assert plot["y"] + plot["height"] <= box["y"] + box["height"]


def test_answers_follow_the_rewards_and_use_up_the_questions(visit):
    page = visit("acquisition", 390)
    first = press(page, "Answers so far", "Home")
    rewards = dict(zip(*(traces(page)[0][axis] for axis in "xy"), strict=True))
    best = max(rewards, key=rewards.get)
    assert f"next question is {best}" in first
    assert press(page, "Answers so far", "ArrowRight").startswith(f"Answer 1 is {best} =")
    last = press(page, "Answers so far", "End")
    assert set(traces(page)[0]["y"]) == {None}
    assert press(page, "Test row", "ArrowDown") != last


def test_answers_narrow_the_target_from_its_whole_spread_to_less_than_a_line_leaves(visit):
    """The model is trained as the site is built, so its exact deviations depend on the processor."""
    concrete = load_dataset("concrete").frame
    X, y = concrete.drop(columns="strength"), concrete.strength
    unexplained = y - LinearRegression().fit(X, y).predict(X)
    page = visit("acquisition", 390)
    for _ in range(3):
        before, after = (numbers(press(page, "Answers so far", key))[-1] for key in ("Home", "End"))
        assert before == pytest.approx(y.std(), rel=0.15) and after < unexplained.std()
        press(page, "Test row", "ArrowDown")


def test_more_pixels_lower_every_models_error(visit):
    page = visit("inpainting", 390)
    few, many = (press(page, "chance of being shown", key) for key in ("Home", "End"))
    assert len(numbers(few)) == 4 and all(a > b for a, b in zip(numbers(few), numbers(many), strict=True))
    assert sum(pixel is not None for line in traces(page)[1]["z"] for pixel in line) == int(many.split()[0])


def test_a_wider_interval_needs_fewer_questions_at_the_same_coverage(visit):
    page = visit("questionnaire", 390)
    narrow, wide = (numbers(press(page, "Wanted width", key)) for key in ("Home", "End"))
    assert narrow[0] > wide[0] + 4 and narrow[1] < wide[1] and 87 < min(narrow[2], wide[2]) < 94


@pytest.mark.parametrize("name", PAGES)
def test_it_is_small_and_readable_in_the_dark(visit, name):
    assert (SCRIPTS / f"{name}.js").stat().st_size < 2_000_000
    page = visit(PAGES[name], color_scheme="dark")
    colour = page.wait_for_function(  # found and read in one step, since a redraw replaces the text
        "() => (text => text && getComputedStyle(text).fill)(document.querySelector('.explorable svg text'))"
    ).json_value()
    assert min(map(int, re.findall(r"\d+", colour))) > 150
