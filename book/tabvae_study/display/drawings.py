"""Diagrams of the models, and pictures of digits."""

from collections.abc import Mapping

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from numpy.typing import ArrayLike

from .figures import GREY, METHODS, ORANGE, SKY, panels

# A step that begins with "=" is data, and the others are functions.
OUTLINES = {
    "p-pvae": ["=observed cells", "PointNet", "=one z for the row", "MLP", "=every cell"],
    "te-pvae": ["=observed cells", "Set Transformer", "=one z for the row", "MLP", "=every cell"],
    "t-pvae": ["=all cells, flagged", "Transformer", "=one z for each cell", "Transformer", "=every cell"],
    "rupert": ["=all cells, flagged", "Transformer", "=every cell"],
}
DETAILS = {
    "p-pvae": [
        "=(x, x·e, b), observed",
        "Linear, ReLU",
        "Sum",
        "MLP",
        "=q(z | observed)",
        "MLP",
        "Readout",
        "=p(x | z)",
    ],
    "te-pvae": [
        "=(x, e, b), observed",
        "Linear",
        "SABs",
        "PMA, flatten",
        "MLP",
        "=q(z | observed)",
        "MLP",
        "Readout",
        "=p(x | z)",
    ],
    "t-pvae": [
        "=(x·m, e, m), all",
        "Linear",
        "SABs",
        "Linear",
        "=q(z | observed)",
        "Linear",
        "SABs",
        "Readout",
        "=p(x | z)",
    ],
    "rupert": ["=(x·m, e, m), all", "Linear", "SABs", "Readout", "=p(x | observed)"],
}
BLOCK = ["=queries Q, keys K", "Attention(Q, K)", "Add, LayerNorm", "Linear, ReLU", "Add, LayerNorm", "=MAB(Q, K)"]


def chain(axes: Axes, steps: list[str], colour: str, rows: int) -> list[float]:
    """Draw boxes joined by arrows from top to bottom, and return their heights."""
    heights = [-(rows - 1) * i / (len(steps) - 1) for i in range(len(steps))]
    for step, y in zip(steps, heights, strict=True):
        box = {"boxstyle": "round,pad=0.35", "ec": colour, "fc": "white" if step[0] == "=" else colour + "55"}
        axes.text(0, y, step.lstrip("="), ha="center", va="center", bbox=box, fontsize=8.5)
    for top, bottom in zip(heights, heights[1:], strict=False):
        axes.annotate("", (0, bottom), (0, top), arrowprops={"arrowstyle": "->", "shrinkA": 9, "shrinkB": 8})
    axes.set(xlim=(-1, 1), ylim=(0.6 - rows, 0.4))
    axes.set_axis_off()
    return heights


def draw_models(detailed: bool) -> None:
    steps = DETAILS if detailed else OUTLINES
    rows = max(map(len, steps.values()))
    _, grid = panels(steps, 4, height=0.45 * rows)
    for axes, model in zip(grid, steps, strict=True):
        chain(axes, steps[model], METHODS[model][1], rows)
    plt.show()


def draw_block() -> None:
    _, axes = plt.subplots(figsize=(3.2, 2.8))
    heights = chain(axes, BLOCK, GREY, len(BLOCK))
    for start, end, side, name in ((0, 2, 1, "Q"), (2, 4, -1, "H")):
        arrow = {"arrowstyle": "->", "connectionstyle": f"arc3,rad={-0.7 * side}"}
        axes.annotate("", (0.39 * side, heights[end]), (0.39 * side, heights[start]), arrowprops=arrow)
        axes.text(0.7 * side, heights[start + 1], name, ha="center", va="center")
    plt.show()


def draw_masking() -> None:
    """The calibration rows under each variant, for one test pattern."""
    test = np.array([0, 1, 0, 0], bool)
    own = np.array([[0, 0, 0, 0], [0, 1, 0, 0], [1, 0, 0, 0], [0, 0, 0, 0], [0, 1, 1, 0], [1, 0, 1, 1]], bool)
    most_extra = {"marginal": 4, "exact": 0, "nested-star": 1, "nested": 4}
    _, grid = panels(most_extra, 4, height=2.0)
    for axes, (method, most) in zip(grid, most_extra.items(), strict=True):
        states = np.vstack([test, np.where(own, 1, 2 * test * (method != "marginal"))])
        used = np.append(True, (own & ~test).sum(1) <= most)
        colours = to_rgba_array([SKY, GREY, ORANGE])[states]
        colours[~used, :, 3] = 0.15
        axes.pcolormesh(colours, edgecolors="white")
        axes.axhline(1, color="black")
        axes.set(
            xticks=np.arange(4) + 0.5, xticklabels=["X1", "X2", "X3", "X4"], yticks=[], ylim=(7, 0), frame_on=False
        )
    grid[0].set_yticks([0.5, 4], ["test", "calibration"])
    plt.show()


def draw_gaps(shown: pd.DataFrame, filled: pd.DataFrame) -> None:
    """A few rows with their gaps, beside the same rows filled."""
    _, grid = panels(["A table with gaps", "The gaps, filled by a model"], 2, height=1.7)
    for axes, table in zip(grid, (shown, filled), strict=True):
        axes.pcolormesh(to_rgba_array([SKY, ORANGE], 0.45)[shown.isna().to_numpy(int)], edgecolors="white", lw=2)
        for (row, column), value in np.ndenumerate(table):
            text = "?" if np.isnan(value) else f"{value:.0f}"
            axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", fontsize=13)
        axes.set(xticks=np.arange(table.shape[1]) + 0.5, xticklabels=table.columns, yticks=[], frame_on=False)
        axes.tick_params(length=0, labeltop=True, labelbottom=False, labelsize=11)
        axes.invert_yaxis()
    plt.show()


def draw_digits(columns: Mapping[str, ArrayLike]) -> None:
    """A titled column of images for each entry, whose rows are the images' pixels. Gaps are pale blue."""
    strips = [np.asarray(images, float).reshape(-1, 28) for images in columns.values()]
    size = min(6.8 / len(strips), 0.85)
    _, grid = plt.subplots(1, len(strips), figsize=(size * len(strips), size * len(strips[0]) / 30 + 0.3))
    for axes, title, strip in zip(grid, columns, strips, strict=True):
        axes.imshow(strip, plt.get_cmap("gray_r").with_extremes(bad="#BFE0F5"), vmin=0, vmax=1, interpolation="nearest")
        axes.set_title(title, fontsize=9)
        axes.axis("off")
    plt.show()
