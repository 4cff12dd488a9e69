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
TOLERANCE, SLACK = 1e-10, 1e-9
"""The solver's tolerance, as a share of a typical score. Each cut-off is raised by more, to be on the safe side."""
NEAR = 6
"""At first, a test row may move the regression past this many calibration rows for each group."""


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
    β of those equalities, or infinite if they cannot be met.

    One row moves the regression only a little. So the rows that lie far from it keep the ηᵢ that they have with no test
    row, and the programme does not grow with the calibration set. If β then passes one of them, more are set free.
    """
    scale = np.median(np.unique(abs(scores))) or 1.0  # which a few huge scores leave alone
    scores, phi_cal = scores / scale, phi_cal.astype(float)
    programme = dual_programme(scores, phi_cal, alpha)
    start, eta = multipliers(programme, np.zeros(phi.shape[1])), np.array(programme.getSolution().col_value)
    order = abs(scores - phi_cal @ start).argsort()
    scores, phi_cal, eta = scores[order], phi_cal[order], eta[order]
    distances, weights = abs(scores - phi_cal @ start), (eta + alpha).round(9)  # 1 above the regression, and 0 below

    def fits_the_rest(beta: np.ndarray, free: int) -> bool:
        passable = slice(free, max(distances.searchsorted(abs(beta - start).sum(), "right"), free + 1))
        residuals = scores[passable] - phi_cal[passable] @ beta
        return bool(np.all(np.maximum(residuals, 0) - weights[passable] * residuals <= TOLERANCE))

    betas, unsolved, free = np.empty(phi.shape), list(range(len(phi))), NEAR * phi.shape[1]
    while unsolved:
        programme, rest = dual_programme(scores[:free], phi_cal[:free], alpha), eta[free:] @ phi_cal[free:]
        for row in unsolved:
            betas[row] = multipliers(programme, -(1 - alpha - NUDGE) * phi[row] - rest)
        unsolved, free = [row for row in unsolved if not fits_the_rest(betas[row], free)], 4 * free
    cutoffs = (phi * (betas + SLACK * abs(betas))).sum(1) + SLACK
    return np.where(np.isnan(cutoffs), np.inf, scale * cutoffs)


def dual_programme(scores: np.ndarray, phi: np.ndarray, alpha: float) -> highspy.Highs:
    """A solver that lacks only the equalities' right side. It starts each solution from the last."""
    n, solver = len(scores), highspy.Highs()
    solver.silent()
    solver.setOptionValue("dual_feasibility_tolerance", TOLERANCE)
    solver.addVars(n, np.full(n, -alpha), np.full(n, 1 - alpha))
    solver.changeColsCost(n, np.arange(n), scores)
    solver.changeObjectiveSense(highspy.ObjSense.kMaximize)
    for rows in map(np.flatnonzero, phi.T):
        solver.addRow(0, 0, len(rows), rows, np.ones(len(rows)))
    return solver


def multipliers(solver: highspy.Highs, side: np.ndarray) -> np.ndarray:
    """β for this right side, or NaN if there is no solution."""
    for group, value in enumerate(side.tolist()):
        solver.changeRowBounds(group, value, value)
    solver.run()
    solved = solver.getModelStatus() == highspy.HighsModelStatus.kOptimal
    return np.array(solver.getSolution().row_dual) if solved else np.full(len(side), np.nan)
