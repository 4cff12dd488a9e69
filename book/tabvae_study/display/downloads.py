"""Tables to take away."""

from base64 import b64encode
from html import escape

import pandas as pd
from IPython.display import HTML, display

from .figures import label


def labelled(table: pd.DataFrame) -> pd.DataFrame:
    return table.rename(index=label, columns=label)


def as_latex(table: pd.DataFrame, digits: int = 3) -> str:
    """A `tabular` that needs no package. Method names get their labels, and all text is escaped."""
    unnamed = table.rename_axis(index=[None] * table.index.nlevels, columns=[None] * table.columns.nlevels)
    styler = labelled(unnamed).style
    styler.format(precision=digits, na_rep="--", escape="latex")
    styler.format_index(escape="latex", axis="index").format_index(escape="latex", axis="columns")
    return styler.to_latex(multicol_align="c", multirow_align="naive")


def offer(name: str, table: pd.DataFrame, digits: int = 3, typeset: pd.DataFrame | None = None) -> None:
    """Show links that save a table as CSV and as LaTeX. They hold the files, so they work in a notebook too.

    `typeset` is the same table as it should be printed, where that differs.
    """
    files = {
        "CSV": (f"{name}.csv", labelled(table).round(6).to_csv()),
        "LaTeX": (f"{name}.tex", as_latex(table if typeset is None else typeset, digits)),
    }
    links = [
        f'<a download="{escape(file)}" href="data:text/plain;base64,{b64encode(text.encode()).decode()}">{kind}</a>'
        for kind, (file, text) in files.items()
    ]
    display(HTML(f'<p class="downloads">Download the numbers as {" or ".join(links)}.</p>'))
