"""The verdicts on both works, and the figures that the README repeats."""

from ..experiments.headline import UNTOUCHED, WITH_UNMASKING_TREES, ratios
from ..experiments.intervals import of_poster
from ..experiments.published import on_paper_split, paper_fits
from ..harness.records import read_records
from .cards import show_claim, show_verdicts
from .lewis import lewis
from .paper_tables import as_in_paper, for_every_model, papers_areas, papers_errors
from .zaffran import zaffran

__all__ = ["headlines", "lewis", "show_claim", "show_verdicts", "zaffran"]


def headlines() -> list[str]:
    """The figures that the README repeats."""
    asked = read_records("paper-acquisition")
    agreement = [
        papers_errors().count(paper_fits()),
        papers_areas().count(as_in_paper(asked)),
        papers_errors().count(for_every_model(on_paper_split("imputation").query("model == 'missforest'"))),
        papers_areas().count(asked.query("strategy == 'random'")),
    ]
    seconds = read_records("headline").pivot_table("seconds", "dataset", "model").loc[WITH_UNMASKING_TREES]
    cost = seconds["row-attention"] / seconds.booster
    untouched = ratios()[list(UNTOUCHED)]
    coverage = of_poster("patterns").query("pattern == '110'").groupby("method").coverage
    return [
        *("{level} level, {better} better and {worse} worse".format(**counts) for counts in agreement),
        f"{untouched.mean():.2f} times",
        f"{untouched.max():.2f} times",
        f"{cost.min():.0f} to {cost.max():.0f} times",
        f"{coverage.mean()['cqr']:.0%}",
        f"{coverage.mean()['exact']:.0%}",
    ]
