"""Do the intervals hold, pattern by pattern?"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike


def pattern_names(missing: ArrayLike) -> list[str]:
    """Each row's pattern as text, with 1 for a gap."""
    return ["".join(row) for row in np.where(missing, "1", "0")]


def coverage_by_pattern(intervals: ArrayLike, y: ArrayLike, missing: ArrayLike) -> pd.DataFrame:
    """Coverage, mean length and the share of infinite intervals for each pattern in `missing`, (n, d).

    A one-dimensional `missing` names each row's group instead. One infinite interval makes the mean length infinite.
    Standard errors are over these rows, so they leave out the luck of the calibration set.
    """
    lower, upper = np.asarray(intervals, float).T
    y = np.asarray(y, float)
    rows = pd.DataFrame({"coverage": (lower <= y) & (y <= upper), "length": upper - lower}, dtype=float)
    groups = pd.Index(pattern_names(missing) if np.ndim(missing) == 2 else missing, name="pattern")
    infinite, grouped = np.isinf(rows.length).groupby(groups).mean(), rows.replace(np.inf, np.nan).groupby(groups)
    table = grouped.mean().join(grouped.sem().add_suffix("_se")).assign(infinite=infinite, rows=grouped.size())
    table.loc[infinite > 0, ["length", "length_se"]] = np.inf, np.nan
    return table[["rows", "coverage", "coverage_se", "length", "length_se", "infinite"]]
