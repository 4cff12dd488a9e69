"""The four explorables. Each is some controls, a Plotly layout, and the traces and a sentence for every state."""

from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import norm

from tabvae import Imputer, Questionnaire, load_dataset
from tabvae.conformal import GaussianLinear
from tabvae.conformal.scores import widen
from tabvae.questionnaire.stopping import calibrate
from tabvae_study.display.figures import BLUE, GREY, PINK, RED, label, look
from tabvae_study.experiments import intervals, mnist, stopping
from tabvae_study.experiments.protocol import Task, hide_cells
from tabvae_study.harness.cache import fit_once, remember
from tabvae_study.harness.experiment import Session
from tabvae_study.harness.names import PAPER_MODELS

Json = dict[str, Any]
State = tuple[list[Json], str]


def control(kind: str, title: str, options: list[str], start: int = 0) -> Json:
    """`kind` is "checkbox", "range" or "select"."""
    return {"kind": kind, "title": title, "options": options, "start": start}


def explorable(controls: list[Json], layout: Json, state: Callable[..., State]) -> Json:
    """`state` takes the position of each control."""
    positions = product(*(range(len(control["options"])) for control in controls))
    return {"controls": controls, "layout": layout, "states": {",".join(map(str, p)): state(*p) for p in positions}}


def two_panels(upper: tuple[Json, Json], lower: tuple[Json, Json]) -> Json:
    """One above the other, which also suits a phone. Each is given by its x and y axes."""
    names = ("xaxis", "yaxis", "xaxis2", "yaxis2")
    places = ({"anchor": "y"}, {"domain": [0.6, 1]}, {"anchor": "y2"}, {"domain": [0, 0.4], "anchor": "x2"})
    return {"height": 520} | {n: a | p for n, a, p in zip(names, (*upper, *lower), places, strict=True)}


def axis(title: str, *ends: float) -> Json:
    return {"title": {"text": title}, "automargin": True} | ({"range": ends} if ends else {})


def dashed(x: list, y: list) -> Json:
    return {"x": x, "y": y, "mode": "lines", "line": {"dash": "dash", "color": GREY}}


LOWER = {"xaxis": "x2", "yaxis": "y2"}


def patterns() -> Json:
    methods = ["qr", "cqr", "cqr+pattern", "exact", "nested"]
    names, colours = [label(method) for method in methods], [look(method)["color"] for method in methods]
    summary = intervals.summarise(intervals.of_poster("patterns")).set_index(["pattern", "method"])

    def bars(values: pd.Series, digits: int) -> Json:
        rounded = values.round(digits).tolist()
        return {"type": "bar", "x": names, "y": rounded, "text": rounded, "marker": {"color": colours, "opacity": 0.6}}

    def state(*missing: int) -> State:
        pattern, oracle = "".join(map(str, missing)), GaussianLinear.of_poster(3).oracle_length(missing)
        rows, ends = summary.loc[pattern].loc[methods], [names[0], names[-1]]
        traces = [bars(100 * rows.coverage, 1), dashed(ends, [90, 90]), bars(rows.length, 2) | LOWER]
        return [*traces, dashed(ends, [oracle, oracle]) | LOWER], (
            f"On pattern {pattern}, the oracle's length is {oracle:.2f}. Plain CQR covers {rows.coverage['cqr']:.1%} "
            f"of outcomes, and exact masking covers {rows.coverage['exact']:.1%}."
        )

    boxes = [control("checkbox", f"X{j} is missing", ["no", "yes"], int(j < 3)) for j in (1, 2, 3)]
    layout = two_panels((axis(""), axis("coverage (%)", 0, 100)), (axis(""), axis("length", 0, 9)))
    return explorable(boxes, layout, state)


def questions() -> Json:
    task = Task.of(load_dataset("concrete").frame, seed=0)
    imputer = fit_once(Imputer("rupert", whole_numbers=False, device="cpu", random_state=0), task.train)
    strengths, rows = np.arange(0, 85.5, 0.5), [0, 30, 60]
    [t] = imputer.schema_.positions(["strength"])
    column = imputer.schema_.numbers[t]

    def state(row: int, answers: int) -> State:
        truth = task.truth.iloc[[rows[row]]]
        known, latest = truth * np.nan, "Nothing is known yet."
        for _ in range(answers):
            best = imputer.rank_questions(known, "strength").iloc[0].idxmax()
            known[best], latest = truth[best], f"Answer {answers} is {best} = {truth[best].item():g}."
        rewards = imputer.rank_questions(known, "strength").iloc[0].drop("strength")
        cells = imputer.model_.predict(imputer.read(known)[1])
        mean, deviation = (
            column.centre + column.scale * cells.mean[0, t].item(),
            column.scale * cells.scale[0, t].item(),
        )
        colours = [RED if reward == rewards.max() else GREY for reward in rewards]
        belief = {"x": strengths.tolist(), "y": norm.pdf(strengths, mean, deviation).round(4).tolist()}
        traces = [
            {"type": "bar", "x": list(rewards.index), "y": rewards.round(3).tolist(), "marker": {"color": colours}},
            belief | {"fill": "tozeroy", "line": {"color": PINK}} | LOWER,
            dashed([truth.strength.item()] * 2, [0, 0.2]) | LOWER,
        ]
        following = f"The next question is {rewards.idxmax()}." if rewards.notna().any() else "No question is left."
        return traces, f"{latest} Rupert expects {mean:.1f} MPa, with a deviation of {deviation:.1f} MPa. {following}"

    controls = [
        control("select", "Test row", ["first", "second", "third"]),
        control("range", "Answers so far", [str(answers) for answers in range(9)], 2),
    ]
    layout = two_panels(
        (axis(""), axis("reward", -0.05, 0.6)), (axis("strength (MPa)", 0, 85), axis("density", 0, 0.2))
    )
    return explorable(controls, layout | {"yaxis": layout["yaxis"] | {"domain": [0.66, 1]}}, state)


def digits() -> Json:
    shares, images = [0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7], mnist.packaged_images().iloc[[1003, 1503, 2003, 3503]]
    holed = [hide_cells(images, seed=0, share=1 - share) for share in shares]
    filled = [Imputer.load(mnist.weights_path(model), "cpu").transform(pd.concat(holed)) for model in PAPER_MODELS]
    titles, layout = ["Truth", "Shown", *map(label, PAPER_MODELS)], {"height": 340, "plot_bgcolor": "#BFE0F5"}
    for k, title in enumerate(titles):
        plain, n = (
            {"showticklabels": False, "ticks": "", "showgrid": False, "zeroline": False, "constrain": "domain"},
            k + 1,
        )
        layout[f"xaxis{n}".removesuffix("1")] = plain | {"title": {"text": title, "standoff": 2}}
        layout[f"yaxis{n}".removesuffix("1")] = plain | {
            "range": [27.5, -0.5],
            "scaleanchor": f"x{n}".removesuffix("1"),
        }

    def picture(pixels: pd.Series, k: int) -> Json:
        grid = [[None if np.isnan(v) else round(99 * v) for v in line] for line in pixels.to_numpy().reshape(28, 28)]
        shades = {"zmin": 0, "zmax": 99, "colorscale": [[0, "white"], [1, "black"]], "showscale": False}
        return {"type": "heatmap", "z": grid, "xaxis": f"x{k or ''}", "yaxis": f"y{k or ''}"} | shades

    def state(digit: int, share: int) -> State:
        truth, shown = images.iloc[digit], holed[share].iloc[digit]
        guesses = [table.iloc[share * len(images) + digit] for table in filled]
        errors = [((guess - truth)[shown.isna()] ** 2).mean() ** 0.5 for guess in guesses]
        scores = ", ".join(f"{name} {error:.3f}" for name, error in zip(titles[2:], errors, strict=True))
        traces = [picture(pixels, k) for k, pixels in zip([0, 2, 3, 4, 5, 6], [truth, shown, *guesses], strict=True)]
        return traces, f"{shown.count()} of 784 pixels are shown. The RMSE on the others is: {scores}."

    controls = [
        control("select", "Digit", ["2", "3", "4", "7"], 1),
        control("range", "Each pixel's chance of being shown", [f"{share:.0%}" for share in shares], 2),
    ]
    return explorable(controls, layout | {"grid": {"rows": 2, "columns": 3, "pattern": "independent"}}, state)


def widths() -> Json:
    train, held_out = stopping.train_and_pool("concrete", seed=0)
    form = Questionnaire(fit_once(stopping.model_for(Session(), seed=0), train), "strength", budget=np.inf)
    paths, y, wanted = remember(None, lambda: form.paths(held_out)), held_out.strength.to_numpy(), range(15, 65, 5)

    def on_split(width: float, seed: int) -> dict[str, float]:
        held, test = np.split(np.random.default_rng(seed).permutation(len(y)), [stopping.CALIBRATION_ROWS])
        calibration = calibrate(paths[held], y[held], width, alpha=0.1)
        own, asked = paths[test].stop(calibration.threshold)
        return stopping.summary(widen(own, calibration.correction), y[test], asked)

    means = pd.DataFrame([pd.DataFrame([on_split(width, seed) for seed in range(40)]).mean() for width in wanted])

    def state(k: int) -> State:
        traces = [dashed([15, 60], [90, 90]) | LOWER]
        for values, panel in ((means.questions, {}), (100 * means.coverage, LOWER)):
            traces.append({"x": list(wanted), "y": values.round(2).tolist(), "line": {"color": BLUE}} | panel)
            traces.append({"x": [wanted[k]], "y": [values[k]], "marker": {"color": RED, "size": 14}} | panel)
        return traces, (
            f"For a wanted width of {wanted[k]} MPa, a row is asked {means.questions[k]:.1f} questions on average. The "
            f"intervals are {means.width[k]:.1f} MPa wide, and cover {means.coverage[k]:.1%} of the strengths."
        )

    along = axis("wanted width (MPa)")
    layout = two_panels((along, axis("questions", 0, 8.5)), (along, axis("coverage (%)", 70, 100)))
    return explorable([control("range", "Wanted width", [f"{width} MPa" for width in wanted], 3)], layout, state)


FIGURES = {figure.__name__: figure for figure in (patterns, questions, digits, widths)}
