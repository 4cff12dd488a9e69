"""A table's filled values, beside its observed ones."""

import numpy as np
import pandas as pd

from tabvae.schema import Schema
from tabvae.schema.columns import DAY, Labels, as_numbers
from tabvae.schema.spelling import rounded

from . import figures

MOST_COLUMNS, MOST_LABELS, BINS = 9, 8, 15
LONGEST_NAME = 18
COLOURS = [figures.SKY, figures.ORANGE]


def show_filled_rows(table: pd.DataFrame, filled: pd.DataFrame) -> None:
    """The first rows that were filled, each on its side, with the fills highlighted and rounded as in a file."""
    table, filled = table.reset_index(drop=True), filled.reset_index(drop=True)
    new = table.isna() & filled.notna()
    new = new[new.any(axis=1)].head()
    rows = filled.loc[new.index].apply(lambda values: rounded(values, table[values.name].dropna()))
    figures.show(rows.astype("string").T.add_prefix("row "), rename=False, filled=new.T.add_prefix("row "))


def draw_observed_and_filled(table: pd.DataFrame, filled: pd.DataFrame, schema: Schema) -> None:
    """One panel for each of the columns with the most filled cells; no figure if there are none."""
    new = table.isna() & filled.notna()
    columns = sorted((c for c in schema.modelled if new[c.name].any()), key=lambda c: -new[c.name].sum())[:MOST_COLUMNS]
    if not columns:
        return
    figure, panels = figures.panels([""] * len(columns), 3, height=1.9)
    for axes, column in zip(panels, columns, strict=True):
        parts = [table[column.name].dropna(), filled[column.name][new[column.name].to_numpy()]]
        if isinstance(column, Labels):
            labels = parts[0].value_counts().index[:MOST_LABELS]
            values = [labels.astype(object).get_indexer(part.astype(object)) for part in parts]
            edges = np.arange(len(labels) + 1) - 0.5
            names = [str(label)[:LONGEST_NAME] for label in labels]
            axes.set_xticks(range(len(labels)), names, rotation=35, ha="right", parse_math=False)
        else:
            values = [as_numbers(part, column.kind) / (1 if column.kind == "number" else DAY) for part in parts]
            edges = np.histogram_bin_edges(values[0], BINS)
            if column.kind == "date":
                axes.xaxis_date()
                axes.tick_params("x", rotation=35, labelsize=7)
        shares = [np.full(len(part), 1 / len(part)) for part in parts]
        axes.hist(values, list(edges), weights=shares, color=COLOURS, label=["Observed", "Filled"])
        axes.set_title(f"{str(column.name)[:LONGEST_NAME]}\n{len(parts[1]):,} filled", parse_math=False)
    figure.supylabel("Share of the values", fontsize="medium")
    figures.legend(figure)
