"""One look for every figure and table in the book."""

import os
import zlib
from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython.display import HTML, Markdown, display
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib_inline.backend_inline import set_matplotlib_formats

BLUE, ORANGE, GREEN, PINK, RED, SKY, GREY = "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#777777"
"""Okabe and Ito's palette, which colour-blind readers can tell apart."""

METHODS = {
    "p-pvae": ("P-PVAE", ORANGE),
    "te-pvae": ("TE-PVAE", BLUE),
    "t-pvae": ("T-PVAE", GREEN),
    "rupert": ("Rupert", PINK),
    "row-attention": ("Row attention", RED),
    "mean": ("Mean or mode", "#BBBBBB"),
    "knn": ("Neighbours", SKY),
    "tuned-neighbours": ("Tuned neighbours", BLUE),
    "booster": ("Booster", GREEN),
    "iterative-ridge": ("Iterative ridge", GREY),
    "missforest": ("MissForest", "#332288"),
    "best-three": ("Mean of three", "#000000"),
    "miceforest": ("miceforest", "#999933"),
    "hyperimpute": ("HyperImpute", "#882255"),
    "unmasking-trees": ("UnmaskingTrees", "#661100"),
    "gaussian": ("Gaussian", GREY),
    "rasch": ("Rasch", GREY),
    "eddi-means": ("EDDI, authors'", SKY),
    "eddi": ("EDDI", BLUE),
    "variance": ("Variance", RED),
    "static": ("Static", GREEN),
    "random": ("Random", GREY),
    "everything": ("Ask everything", "#000000"),
    "qr": ("QR", GREY),
    "cqr": ("CQR", ORANGE),
    "cqr+pattern": ("CQR + pattern", RED),
    "marginal": ("marginal", RED),
    "mapie": ("MAPIE's CQR", "#999933"),
    "exact": ("exact", BLUE),
    "nested": ("nested", GREEN),
    "nested-star": ("nested-star", PINK),
    "groups": ("groups", GREEN),
    "oracle": ("Oracle", "#000000"),
}

OWN_COLOURS = ["#000000", "#332288", "#882255", "#999933", "#661100", "#555555"]
"""For a reader's methods. A name always gets the same one, and all are darker than those of the paper's models."""

STYLE: dict[Any, Any] = {
    "figure.figsize": (6.4, 3.2),
    "figure.dpi": 125,
    "figure.constrained_layout.use": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "font.size": 10,
    "legend.frameon": False,
    "lines.markersize": 4,
}


def use_style() -> None:
    plt.rcParams.update(STYLE)
    if os.environ.get("TABVAE_PDF"):  # the site's build offers each figure in that form too
        plt.close(plt.figure())  # the first figure loads the notebook's backend, which resets the formats
        set_matplotlib_formats("png", "pdf")


def label(method: Any) -> Any:
    return METHODS[method][0] if method in METHODS else method


def look(method: str) -> dict[str, Any]:
    """The label and colour that a method has throughout the book."""
    own = OWN_COLOURS[zlib.crc32(str(method).encode()) % len(OWN_COLOURS)]
    return {"label": label(method), "color": METHODS[method][1] if method in METHODS else own}


def panels(titles: Iterable[Any], columns: int, height: float = 2.2, **options: Any) -> tuple[Figure, list[Axes]]:
    """One titled panel each, in a grid as wide as the page."""
    titles = list(titles)
    columns = min(columns, len(titles))
    rows = -(-len(titles) // columns)
    figure, grid = plt.subplots(rows, columns, figsize=(6.8, height * rows + 0.4), squeeze=False, **options)
    for axes, title in zip(grid.flat, titles, strict=False):
        axes.set_title(str(label(title)), parse_math=False)
    for axes in grid.flat[len(titles) :]:
        axes.remove()
    return figure, list(grid.flat[: len(titles)])


def legend(figure: Figure, columns: int = 4) -> None:
    """One legend under all panels."""
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        handles, names = axes.get_legend_handles_labels()
        entries |= zip(names, handles, strict=True)
    for text in figure.legend(entries.values(), entries, loc="outside lower center", ncols=columns).texts:
        text.set_parse_math(False)


def plot_methods(
    axes: Axes, summary: pd.DataFrame, x: str, y: str, methods: Sequence[str], joined: bool = True
) -> None:
    """Each method's `y` against `x`, with bars of two standard errors. Infinite values leave a hole."""
    for method in methods:
        rows = summary[summary.method == method].replace(np.inf, np.nan)
        style = "--" if method == "oracle" else "o-" if joined else "o"
        axes.errorbar(rows[x], rows[y], 2 * rows[f"{y}_se"], fmt=style, linewidth=1.2, **look(method))


def show(table: pd.DataFrame, *arguments: Any, **options: Any) -> None:
    """Display a table, with the arguments of `as_html`."""
    display(HTML(as_html(table, *arguments, **options)))


def as_html(
    table: pd.DataFrame,
    digits: int = 3,
    rename: bool = True,
    best: pd.DataFrame | None = None,
    filled: pd.DataFrame | None = None,
    notes: pd.DataFrame | None = None,
    key: str = "",
) -> str:
    """A table for the page. Its text is escaped, and method names get their labels.

    The cells that are true in `best` are bold, and those in `filled` are highlighted. `notes` holds a line of small
    print for each cell, and `key` is a line under the table.
    """

    def text(value: Any) -> str:
        if pd.api.types.is_scalar(value) and pd.isna(value):
            return "–"
        return escape(f"{value:z.{digits}f}" if isinstance(value, float | np.floating) else str(value))

    def heading(name: Any) -> str:
        return escape(str(label(name) if rename else name))

    cells = table.astype(object).map(text).astype(object)
    for chosen, marked in (best, "<b>{}</b>"), (filled, "<mark>{}</mark>"):
        if chosen is not None:
            cells = cells.mask(chosen.reindex_like(table).eq(True), cells.map(marked.format))
    if notes is not None:
        cells += notes.map(lambda note: f"<small>{escape(note)}</small>").astype(object)
    cells = cells.rename(index=heading, columns=heading).rename_axis(columns=[None] * table.columns.nlevels)
    cells.index.names = [name and escape(str(name)) for name in table.index.names]
    if cells.index.nlevels == cells.columns.nlevels == 1:  # the name goes in the header's own row
        cells.columns.name, cells.index.name = cells.index.name, None
    html = cells.to_html(border=0, escape=False)
    caption = f'<p class="key">{escape(key)}</p>' if key else ""
    return f'<div class="table-scroll tex2jax_ignore mathjax_ignore" tabindex="0">{html}</div>{caption}'


def lowest(table: pd.DataFrame) -> pd.DataFrame:
    """Which cell of each row is the lowest."""
    return table.eq(table.min(axis=1), axis=0)


def show_means(rows: pd.DataFrame, index: Any, columns: Any, values: str, digits: int = 3) -> None:
    """Means with their standard errors, and each row's lowest in bold."""
    show(with_errors(rows, index, columns, values, digits), best=lowest(wide(rows, index, columns, values)))


def wide(rows: pd.DataFrame, index: Any, columns: Any, values: str) -> pd.DataFrame:
    """Means in a table whose methods stand in the book's order."""
    table = rows.pivot_table(values, index, columns)
    return table.loc[sorted(table.index, key=order), sorted(table.columns, key=order)]


def order(name: Any) -> Any:
    if isinstance(name, tuple):
        return tuple(map(order, name))
    return list(METHODS).index(name) if name in METHODS else -1, name


def with_errors(rows: pd.DataFrame, index: Any, columns: Any, values: str, digits: int = 3) -> pd.DataFrame:
    """`wide`, with each mean's standard error."""
    means = wide(rows, index, columns, values)
    errors = rows.pivot_table(values, index, columns, aggfunc="sem").reindex_like(means)
    return plus_or_minus(means, errors, digits)


def plus_or_minus(means: pd.DataFrame, errors: pd.DataFrame, digits: int) -> pd.DataFrame:
    text = means.map(lambda v: f"{v:z.{digits}f}", na_action="ignore").astype(object)
    return text + errors.map(lambda v: "" if np.isnan(v) else f" ±\N{NO-BREAK SPACE}{v:.{digits}f}").astype(object)


def as_printed(value: float) -> str:
    """A published figure with the digits that it had: two decimals, or three."""
    return f"{value:.3f}".removesuffix("0")


def listed(names: Iterable[Any]) -> str:
    """Labels joined as in a sentence."""
    *first, last = [str(label(name)) for name in names] or ["none"]
    return f"{', '.join(first)} and {last}" if first else last


def say(text: str) -> None:
    """A paragraph of the chapter's prose that holds computed numbers. It reads the same in a downloaded notebook."""
    display(Markdown(text))
