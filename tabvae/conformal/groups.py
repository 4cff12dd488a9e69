"""Cut-offs that hold in each of a list of overlapping groups, whatever caused the gaps.

The algorithm is that of Gibbs, Cherian and Candès (2023), https://arxiv.org/abs/2305.12616. The groups are our choice.
"""

from collections.abc import Hashable, Sequence
from itertools import compress, pairwise

import highspy
import numpy as np
import pandas as pd

from .masking import distinct_rows
from .scores import rows_needed

RARE = 0.03
"""A group with less than this share of the calibration rows, or with all but so few, carries no guarantee."""
NUDGE = 1e-5
"""The programme is solved just short of its limit, where two cut-offs may tie and the lower one is meant."""
SLACK = 1e-9
"""A cut-off that should equal a score may miss it by the solver's rounding: this share of the scores' range."""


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


def quantile_regression_cutoffs(scores: np.ndarray, phi_cal: np.ndarray, phi: np.ndarray, alpha: float) -> np.ndarray:
    """Regress the scores' `1 - alpha` quantile on the groups, with one test row added at an infinite score.

    In the dual: maximise Σ ηᵢ sᵢ, with -α ≤ ηᵢ ≤ 1 - α and Σ ηᵢ φᵢ = -(1 - α) φ. The cut-off is φ times the multipliers
    of those equalities, or infinite if they cannot be met. Only their right side changes from one test row to the next.
    """
    n, scale = len(scores), np.ptp(scores) or 1.0
    solver = highspy.Highs()
    solver.silent()
    solver.addVars(n, np.full(n, -alpha), np.full(n, 1 - alpha))
    solver.changeColsCost(n, np.arange(n), scores / scale)
    solver.changeObjectiveSense(highspy.ObjSense.kMaximize)
    for rows in map(np.flatnonzero, phi_cal.T):
        solver.addRow(0, 0, len(rows), rows, np.ones(len(rows)))

    cutoffs = np.full(len(phi), np.inf)
    for row, member in enumerate(phi):
        for group, side in enumerate((-(1 - alpha - NUDGE) * member).tolist()):
            solver.changeRowBounds(group, side, side)
        solver.run()
        if solver.getModelStatus() == highspy.HighsModelStatus.kOptimal:
            cutoffs[row] = scale * (member @ solver.getSolution().row_dual + SLACK)
    return cutoffs
