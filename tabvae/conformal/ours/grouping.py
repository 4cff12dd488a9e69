"""Which groups of patterns to calibrate on. They are chosen from the patterns alone."""

from collections.abc import Hashable, Sequence
from itertools import compress, pairwise

import numpy as np
import pandas as pd

from ..groups import quantile_regression_cutoffs
from ..masking import distinct_rows
from ..scores import rows_needed

RARE = 0.03
"""A group with less than this share of the calibration rows, or with all but so few, carries no guarantee."""


def named_groups(missing_cal: np.ndarray, missing: np.ndarray, names: Sequence[Hashable]) -> pd.DataFrame:
    """Which groups each row is in, with the calibration rows first. Those alone decide the bands and the patterns."""
    both = np.vstack([missing_cal, missing])
    groups = {"all rows": np.ones(len(both), bool)}
    groups |= {f"{name} missing": gaps for name, gaps in zip(names, both.T, strict=True) if gaps.any()}

    counts, quartiles = both.sum(1), np.quantile(missing_cal.sum(1), [0.25, 0.5, 0.75], method="lower")
    starts = np.unique([0, *quartiles + 1]).tolist()
    for start, end in pairwise(starts):
        groups[f"gaps: {start}" + f" to {end - 1}" * (end > start + 1)] = (start <= counts) & (counts < end)
    groups[f"gaps: {starts[-1]} or more"] = counts >= starts[-1]

    patterns, pattern_of = distinct_rows(both)
    for k in np.flatnonzero(np.bincount(pattern_of[: len(missing_cal)]) >= RARE * len(missing_cal)):
        lacking = ", ".join(map(str, compress(names, patterns[k])))
        groups[f"only {lacking} missing" if lacking else "gaps: 0"] = pattern_of == k
    return pd.DataFrame(groups)


def chosen_groups(members: np.ndarray, alpha: float) -> list[int]:
    """The columns of `members`, (calibration rows, groups), to calibrate on. The first, all rows, is always one.

    Each group costs a little width, and one that too few rows set apart from the others can make a cut-off infinite.
    So a group must be common, and must not nearly follow from those before it.
    """
    n, enough = len(members), 2 * rows_needed(alpha)
    smaller_side = np.minimum(members.sum(0), n - members.sum(0))
    commonest = np.sort(np.argsort(-smaller_side, kind="stable")[: n // enough])
    chosen = [0]
    for group in commonest[smaller_side[commonest] >= max(RARE * n, enough)].tolist():
        if unexplained(members[:, [group]], members[:, chosen]) >= enough / 2:
            chosen.append(group)
    return chosen


def guaranteed_groups(members: np.ndarray, calibration: np.ndarray, alpha: float) -> np.ndarray:
    """Whether each group is chosen on the `calibration` rows of `members`, or follows exactly from those that are."""
    return np.isclose(unexplained(members, members[:, chosen_groups(members[calibration], alpha)]), 0)


def unexplained(groups: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each of `groups`, the squared error of its best fit by the `others`: roughly, how many rows set it apart."""
    groups, others = groups.astype(float), others.astype(float)
    return ((groups - others @ np.linalg.lstsq(others, groups)[0]) ** 2).sum(0)


def group_cutoffs(scores: np.ndarray, members_cal: np.ndarray, members: np.ndarray, alpha: float) -> np.ndarray:
    """Each test row's cut-off, from the calibration `scores` and the groups that both kinds of row are members of."""
    if len(scores) < rows_needed(alpha):
        return np.full(len(members), np.inf)
    chosen = chosen_groups(members_cal, alpha)
    distinct, place = distinct_rows(members[:, chosen])
    return quantile_regression_cutoffs(scores, members_cal[:, chosen], distinct, alpha)[place]
