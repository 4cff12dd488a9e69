"""Lewis et al.'s tables and curves, for any rows: the records', a chapter's own, or those of `compare`."""

import json
from dataclasses import dataclass
from itertools import cycle

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.axes import Axes

from ..experiments.folds import MASKS
from ..experiments.published import published
from ..harness.names import PAPER_MODELS, SMALL_TABLES
from . import downloads, figures, pooling

NEAR_ERROR, NEAR_AREA = 0.01, 0.1
"""A result is level with the paper's if its error is within 0.01 of it, or its AUIC within a tenth."""
COUNTED = [name for name in SMALL_TABLES if name != "iris"]
COMPARED = {"better": "better than", "level": "level with", "worse": "worse than"}


@dataclass(frozen=True)
class PaperTable:
    """The paper's `scores` in one `measure`, by table and model, and the `margins` within which ours are level."""

    measure: str
    scores: pd.DataFrame
    margins: pd.DataFrame
    margin_in_words: str
    digits: int

    def means(self, rows: pd.DataFrame) -> pd.DataFrame:
        return figures.wide(rows, "dataset", "model", self.measure)

    def marks(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Each of our results is "better", "level" or "worse". One that the paper lacks has no mark."""
        ours = self.means(rows)
        excess, margins = ours - self.scores.reindex_like(ours), self.margins.reindex_like(ours)
        marks = pd.DataFrame("level", ours.index, ours.columns, dtype=object)
        return marks.mask(excess < -margins, "better").mask(excess > margins, "worse").where(excess.notna())

    def count(self, rows: pd.DataFrame) -> pd.Series:
        """How many of the paper's 24 cells, which leave out Iris, get each mark from these rows."""
        marks = self.marks(rows).loc[COUNTED, PAPER_MODELS]
        return marks.stack().value_counts().reindex(list(COMPARED), fill_value=0)

    def deviations(self, splits: pd.DataFrame) -> pd.DataFrame:
        """How far one split's score strays. A fold's is a mean over many masks, so their spread is added back."""
        variance = splits.pivot_table(self.measure, "dataset", "model", aggfunc="var")
        if "mask_deviation" in splits:
            over_masks = splits.eval("over_masks = mask_deviation**2").pivot_table("over_masks", "dataset", "model")
            variance += (1 - 1 / MASKS) * over_masks
        return variance**0.5

    def show_beside(self, rows: pd.DataFrame, name: str, others: pd.DataFrame | None) -> None:
        ours, marks = self.means(rows), self.marks(rows)
        deviations = self.deviations(rows if others is None else others).reindex_like(ours)
        printed = self.scores.reindex_like(ours).map(figures.as_printed, na_action="ignore").astype(object)

        text = figures.plus_or_minus(ours, deviations, self.digits)
        notes = (marks.replace(COMPARED) + " " + printed).fillna("")
        key = self.key(*(bool(part.notna().any(axis=None)) for part in (deviations, marks)))
        figures.show(text, best=figures.lowest(ours), notes=notes, key=key)

        numbers = {"here": ours, "deviation": deviations, "paper": printed, "mark": marks}
        typeset = text + (" (" + printed + ", " + marks + ")").fillna("")
        downloads.offer(name, pd.concat(numbers, axis=1).dropna(axis=1, how="all"), typeset=typeset)

    def key(self, has_deviations: bool, has_marks: bool) -> str:
        deviation = " After ± comes the standard deviation from one split to another."
        mark = f" The small print compares each with the paper's figure: level means within {self.margin_in_words}."
        return f"Lower is better, and the lowest of each line is in bold.{deviation * has_deviations}{mark * has_marks}"


def papers_errors() -> PaperTable:
    errors = figures.wide(published("table-1"), "dataset", "model", "error")
    margins = pd.DataFrame(NEAR_ERROR, errors.index, errors.columns)
    return PaperTable("rmse", errors, margins, f"{NEAR_ERROR}", digits=3)


def papers_areas(random: bool = False) -> PaperTable:
    rows = published("table-2")
    areas = figures.wide(rows[(rows.strategy == "random") == random], "dataset", "model", "auic")
    return PaperTable("auic", areas, NEAR_AREA * areas, f"{NEAR_AREA:.0%}", digits=2)


def for_every_model(rows: pd.DataFrame) -> pd.DataFrame:
    """One method's rows in the place of each of the paper's models, to see how well any good method would agree."""
    return pd.concat(rows.assign(model=model) for model in PAPER_MODELS)


def as_in_paper(rows: pd.DataFrame, eddi: str = "eddi-means") -> pd.DataFrame:
    """The rows in which a model asks by `eddi` if it has done so, and otherwise by the variance."""
    has_latent = rows.model.isin(rows.model[rows.strategy == eddi])
    return rows[rows.strategy == has_latent.map({True: eddi, False: "variance"})]


def table_1(rows: pd.DataFrame, name: str = "table-1", others: pd.DataFrame | None = None) -> None:
    """Show the mean `rmse` of each `dataset` and `model` beside the paper's, and offer it as `name`.

    The deviation from split to split is that of `rows`, or of the same models' runs on `others`.
    """
    papers_errors().show_beside(rows, name, others)


def table_2(rows: pd.DataFrame, name: str = "table-2", others: pd.DataFrame | None = None) -> None:
    """`table_1` for the `auic`. Each model must have one `strategy`: the random one for all, or for none."""
    random = rows.strategy == "random"
    if random.nunique() > 1 or (rows.groupby("model").strategy.nunique() > 1).any():
        raise ValueError("Table 2 takes one strategy for each model; select the rows first, and random orders apart.")
    papers_areas(bool(random.all())).show_beside(rows, name, others)


def show_pooled(runs: pd.DataFrame, digits: int = 3) -> None:
    """Each model's score on each table, pooled over the folds, with its standard error."""
    scores = pooling.by_model(runs)[PAPER_MODELS]
    errors = pooling.standard_errors(runs)[PAPER_MODELS]
    figures.show(figures.plus_or_minus(scores, errors, digits), best=figures.lowest(scores))


def draw_curves(axes: Axes, rows: pd.DataFrame, model: str) -> None:
    """One model's curves share its colour, and each of its strategies has a style of line."""
    colour, strategies = figures.look(model)["color"], sorted(rows.strategy.unique(), key=figures.order)
    for strategy, style in zip(strategies, cycle(["-", "--", ":", "-."])):
        points = pd.DataFrame(map(json.loads, rows.curve[rows.strategy == strategy].dropna()))
        mean, error = points.mean(), points.sem()
        axes.plot(mean, style, color=colour, label=f"{figures.label(model)}: {figures.label(strategy)}")
        axes.fill_between(mean.index, mean - error, mean + error, color=colour, alpha=0.15, linewidth=0)


def curves(rows: pd.DataFrame) -> None:
    """Draw the mean `curve` of each `model` and `strategy`, with a band of one standard error over the splits."""
    figure, grid = figures.panels(sorted(rows.dataset.unique()), 3, height=1.8 if rows.dataset.nunique() > 3 else 2.6)
    for axes, (_, own) in zip(grid, rows.groupby("dataset"), strict=True):
        for model in sorted(own.model.unique(), key=figures.order):
            draw_curves(axes, own[own.model == model], model)
        axes.set(xlabel="answers", ylabel="target's error")
        axes.locator_params(axis="x", integer=True)
    figures.legend(figure, 3)
    plt.show()
