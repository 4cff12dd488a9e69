"""Figures of the poster's chapters."""

from collections.abc import Sequence

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.axes import Axes

from . import figures

IMPUTERS = {"zero": figures.ORANGE, "column mean": figures.GREEN, "regression": figures.BLUE}


def draw_patterns(rows: pd.DataFrame, methods: Sequence[str], alpha: float) -> None:
    """The poster's figure: a panel for each method, with the spread of each pattern's coverage over the repeats."""
    _, panels = figures.panels(methods, 2, sharey=True)
    for axes, method in zip(panels, methods, strict=True):
        coverage = rows[rows.method == method].groupby("pattern").coverage
        repeats, colour = [own.to_numpy() for _, own in coverage], figures.look(method)["color"]
        shapes = axes.violinplot(repeats, range(len(repeats)), showextrema=False)
        plt.setp(shapes["bodies"], color=colour)
        axes.plot(coverage.mean(), "o", color=colour)
        axes.axhline(1 - alpha, color="black", linestyle="--", linewidth=0.8)
        axes.set(xlabel="pattern", ylabel="coverage")
        axes.tick_params("x", labelrotation=90 if len(repeats) > 9 else 0)
    plt.show()


def plot_imputers(axes: Axes, summary: pd.DataFrame, x: str, y: str, style: str = "o-") -> None:
    """Each imputer's `y` against `x`, with bars of two standard errors."""
    for name, colour in IMPUTERS.items():
        rows = summary[summary.method == name]
        axes.errorbar(rows[x], rows[y], 2 * rows[f"{y}_se"], fmt=style, linewidth=1.2, color=colour, label=name)
