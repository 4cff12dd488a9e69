"""The verdicts on both works, and the figures that the README repeats."""

from ..experiments.headline import UNTOUCHED, WITH_UNMASKING_TREES, ratios
from ..experiments.intervals import of_poster
from ..experiments.published import on_paper_split
from ..harness.records import read_records
from .cards import show_claim, show_verdicts
from .lewis import lewis
from .paper_tables import as_in_paper, papers_areas, papers_errors
from .zaffran import zaffran

__all__ = ["headlines", "lewis", "show_claim", "show_verdicts", "zaffran"]


def headlines() -> list[str]:
    """The figures that the README repeats."""
    near = []
    for prefix, eddi in ("authors-", "eddi-means"), ("", "eddi"):
        near.append(papers_errors().count_near(on_paper_split(f"{prefix}imputation")))
        near.append(papers_areas().count_near(as_in_paper(on_paper_split(f"{prefix}acquisition"), eddi)))
    seconds = read_records("headline").pivot_table("seconds", "dataset", "model").loc[WITH_UNMASKING_TREES]
    cost = seconds["row-attention"] / seconds.booster
    untouched = ratios()[list(UNTOUCHED)]
    coverage = of_poster("patterns").query("pattern == '110'").groupby("method").coverage
    return [
        *(f"{count} of 24" for count in near),
        f"{untouched.mean():.2f} times",
        f"{untouched.max():.2f} times",
        f"{cost.min():.0f} to {cost.max():.0f} times",
        f"{coverage.mean()['cqr']:.0%}",
        f"{coverage.mean()['exact']:.0%}",
    ]
