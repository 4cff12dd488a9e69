"""The verdicts on both works, and the figures that the README repeats."""

import pandas as pd

from ..experiments.headline import UNTOUCHED, ratios
from ..experiments.intervals import of_poster
from ..experiments.published import on_paper_split, published
from .cards import show_claim, show_verdicts
from .figures import ROUNDING
from .lewis import lewis
from .zaffran import zaffran

__all__ = ["headlines", "lewis", "paired", "show_claim", "show_verdicts", "zaffran"]


def paired(differences: pd.Series, digits: int = 3) -> str:
    """A mean with its standard error."""
    return f"{differences.mean():.{digits}f} ± {differences.sem():.{digits}f}"


def headlines() -> list[str]:
    """The figures that the README repeats."""
    table = on_paper_split("imputation").merge(published("table-1")).query("dataset not in ['iris', 'mnist', 'eedi']")
    untouched = ratios()[list(UNTOUCHED)]
    coverage = of_poster("patterns").query("pattern == '110'").groupby("method").coverage
    return [
        f"{(table.rmse <= table.error + ROUNDING).sum()} of {len(table)}",
        f"{untouched.mean():.2f} times",
        f"{untouched.max():.2f} times",
        f"{coverage.mean()['cqr']:.0%}",
        f"{coverage.mean()['exact']:.0%}",
    ]
