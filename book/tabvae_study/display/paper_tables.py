"""Lewis et al.'s tables and curves, for any rows: the records', a chapter's own, or those of `compare`."""

import json
from dataclasses import dataclass
from itertools import cycle

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.axes import Axes

from ..experiments.published import published
from ..harness.names import PAPER_MODELS, SMALL_TABLES
from . import downloads, figures

NEAR_ERROR, NEAR_AREA = 0.01, 0.1
"""A result is near the paper's if its error is at most 0.01 higher, or its AUIC at most a tenth higher."""
COUNTED = [name for name in SMALL_TABLES if name != "iris"]


@dataclass(frozen=True)
class PaperTable:
    """The paper's `scores` in one `measure`, by table and model, and the `limits` up to which ours are near them."""

    measure: str
    scores: pd.DataFrame
    limits: pd.DataFrame
    digits: int

    def means(self, rows: pd.DataFrame) -> pd.DataFrame:
        return figures.wide(rows, "dataset", "model", self.measure)

    def missed(self, rows: pd.DataFrame) -> pd.DataFrame:
        ours = self.means(rows)
        return ours > self.limits.reindex_like(ours)

    def count_near(self, rows: pd.DataFrame) -> int:
        """How many of the paper's 24 scores these rows come near or beat."""
        cells = COUNTED, PAPER_MODELS
        return int((self.means(rows).loc[cells] <= self.limits.loc[cells]).to_numpy().sum())

    def show_beside(self, rows: pd.DataFrame, name: str) -> None:
        ours = self.means(rows)
        table = figures.beside(ours, self.scores, self.digits)
        figures.show(table, best=figures.lowest(ours), missed=self.missed(rows))
        both = {"here": ours, "paper": self.scores.reindex_like(ours).dropna(axis=1, how="all")}
        downloads.offer(name, pd.concat(both, axis=1), self.digits)


def papers_errors() -> PaperTable:
    errors = figures.wide(published("table-1"), "dataset", "model", "error")
    return PaperTable("rmse", errors, errors + NEAR_ERROR, digits=3)


def papers_areas(random: bool = False) -> PaperTable:
    rows = published("table-2")
    areas = figures.wide(rows[(rows.strategy == "random") == random], "dataset", "model", "auic")
    return PaperTable("auic", areas, areas * (1 + NEAR_AREA), digits=2)


def as_in_paper(rows: pd.DataFrame, eddi: str = "eddi-means") -> pd.DataFrame:
    """The rows in which a model asks by `eddi` if it has done so, and otherwise by the variance."""
    has_latent = rows.model.isin(rows.model[rows.strategy == eddi])
    return rows[rows.strategy == has_latent.map({True: eddi, False: "variance"})]


def table_1(rows: pd.DataFrame, name: str = "table-1") -> None:
    """Show the mean `rmse` of each `dataset` and `model`, with the paper's in brackets, and offer it as `name`."""
    papers_errors().show_beside(rows, name)


def table_2(rows: pd.DataFrame, name: str = "table-2") -> None:
    """`table_1` for the `auic`. Each model must have one `strategy`: the random one for all, or for none."""
    random = rows.strategy == "random"
    if random.nunique() > 1 or (rows.groupby("model").strategy.nunique() > 1).any():
        raise ValueError("Table 2 takes one strategy for each model; select the rows first, and random orders apart.")
    papers_areas(bool(random.all())).show_beside(rows, name)


def draw_curves(axes: Axes, rows: pd.DataFrame, model: str) -> None:
    """One model's curves share its colour, and each of its strategies has a style of line."""
    colour, strategies = figures.look(model)["color"], sorted(rows.strategy.unique(), key=figures.order)
    for strategy, style in zip(strategies, cycle(["-", "--", ":", "-."])):
        points = pd.DataFrame(map(json.loads, rows.curve[rows.strategy == strategy].dropna()))
        mean, error = points.mean(), points.sem()
        axes.plot(mean, style, color=colour, label=f"{figures.label(model)}: {figures.label(strategy)}")
        axes.fill_between(mean.index, mean - error, mean + error, color=colour, alpha=0.15, linewidth=0)


def curves(rows: pd.DataFrame) -> None:
    """Draw the mean `curve` of each `model` and `strategy`, with a band of one standard error over the seeds."""
    figure, grid = figures.panels(sorted(rows.dataset.unique()), 3, height=1.8 if rows.dataset.nunique() > 3 else 2.6)
    for axes, (dataset, own) in zip(grid, rows.groupby("dataset"), strict=True):
        for model in sorted(own.model.unique(), key=figures.order):
            draw_curves(axes, own[own.model == model], model)
        axes.set(xlabel="answers", ylabel="error rate" if dataset == "iris" else "target's RMSE")
        axes.locator_params(axis="x", integer=True)
    figures.legend(figure, 3)
    plt.show()
