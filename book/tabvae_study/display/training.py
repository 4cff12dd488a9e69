"""What the search chose for each of the authors' networks, and how those fits learned."""

import json

import matplotlib.pyplot as plt
import pandas as pd

from ..experiments import search
from ..harness.names import PAPER_MODELS, SMALL_TABLES
from ..harness.records import read_records
from . import figures


def choices() -> pd.DataFrame:
    """The chosen trial of each table, model and bound.

    `capped` says whether it has the largest budget, and `last_gain` by what share it beat every shorter trial.
    """
    rows = []
    for _, trials in read_records("search").groupby(["dataset", "model", "elbo"]):
        chosen = search.choice(trials)
        chosen["capped"] = chosen.steps == search.budgets(chosen.dataset, chosen.model)[-1]
        chosen["last_gain"] = 1 - chosen.score / trials.score[trials.steps < chosen.steps].min()
        rows.append(chosen)
    return pd.DataFrame(rows)


def show_choices(chosen: pd.DataFrame) -> None:
    """The steps and the learning rate of each table and model."""
    steps, rates, capped = (
        figures.wide(chosen, "dataset", "model", column) for column in ("steps", "learning_rate", "capped")
    )
    figures.show(
        steps.map("{:,.0f}".format),
        best=capped == 1,
        notes=rates.map("rate {:.2g}".format),
        key="The chosen steps, with the learning rate under them. Steps in bold are at the cap.",
    )


def draw_losses(chosen: pd.DataFrame) -> None:
    """A panel for each table and model, with the loss on the training rows and on the validation rows."""
    histories = chosen.set_index(["dataset", "model"]).history
    figure, grid = plt.subplots(len(SMALL_TABLES), len(PAPER_MODELS), figsize=(6.8, 8.4), sharex=True)
    for row, dataset in zip(grid, SMALL_TABLES, strict=True):
        row[0].set_ylabel(dataset.capitalize())
        for axes, model in zip(row, PAPER_MODELS, strict=True):
            history = pd.DataFrame(json.loads(histories[dataset, model]))
            done = history.step / history.step.max()
            axes.plot(done, history.loss, color=figures.GREY, label="training rows")
            axes.plot(done, history.validation_loss, "--", color=figures.RED, label="validation rows")
            axes.locator_params(nbins=2)
    for top, bottom, model in zip(grid[0], grid[-1], PAPER_MODELS, strict=True):
        top.set_title(figures.label(model))
        bottom.set_xlabel("share of steps")
    figure.supylabel("loss", fontsize="medium")
    figure.align_ylabels()
    figures.legend(figure)
    plt.show()
