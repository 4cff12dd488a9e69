"""Cut-offs that hold in each of a list of overlapping groups, whatever caused the gaps.

The algorithm is that of Gibbs, Cherian and Candès (2023), https://arxiv.org/abs/2305.12616.
"""

import highspy
import numpy as np

NUDGE = 1e-5
"""The programme is solved just short of its limit, where two cut-offs may tie and the lower one is meant."""
TOLERANCE, SLACK = 1e-10, 1e-9
"""The solver's tolerance, as a share of a typical score. Each cut-off is raised by more, to be on the safe side."""
NEAR = 6
"""At first, a test row may move the regression past this many calibration rows for each group."""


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
