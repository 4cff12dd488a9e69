"""Do the intervals hold, pattern by pattern?"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike


def pattern_names(missing: ArrayLike) -> list[str]:
    """Each row's pattern as text, with 1 for a gap."""
    return ["".join(row) for row in np.where(missing, "1", "0")]


def group_names(missing: ArrayLike) -> list[pd.Index]:
    """What to group rows by: their pattern, if `missing` holds only booleans, and otherwise each column's labels."""
    if np.ndim(missing) == 1:
        return [pd.Index(missing, name="pattern")]
    columns = pd.DataFrame(missing)
    if columns.astype(object).isin([0, 1]).all(axis=None):
        return [pd.Index(pattern_names(columns.astype(bool)), name="pattern")]
    return [pd.Index(labels) for _, labels in columns.items()]


def coverage_by_pattern(intervals: ArrayLike, y: ArrayLike, missing: ArrayLike) -> pd.DataFrame:
    """Coverage, mean length and the share of infinite intervals for each pattern in `missing`, (n, d).

    Labels in place of `missing`, in one column or several, name each row's group instead, and a gap among them is a
    group too. One infinite interval makes the mean length infinite. Standard errors are over these rows, so they leave
    out the luck of the calibration set.
    """
    lower, upper = np.asarray(intervals, float).T
    y = np.asarray(y, float)
    rows = pd.DataFrame({"coverage": (lower <= y) & (y <= upper), "length": upper - lower}, dtype=float)
    groups = group_names(missing)
    infinite = np.isinf(rows.length).groupby(groups, dropna=False).mean().to_numpy()
    grouped = rows.replace(np.inf, np.nan).groupby(groups, dropna=False)
    table = pd.concat([grouped.mean(), grouped.sem().add_suffix("_se")], axis=1)
    table = table.assign(infinite=infinite, rows=grouped.size().to_numpy())
    table.loc[infinite > 0, ["length", "length_se"]] = np.inf, np.nan
    return table[["rows", "coverage", "coverage_se", "length", "length_se", "infinite"]]
