"""Solves a CVXPY statement, and says if it could not."""

import warnings

import cvxpy as cp

from bayes_prml.checks.comparisons import Comparisons

# Clarabel aims at a relative gap of 1e-9. A check relies on only this much, in the scaled objective.
ACCURACY = 1e-6


def solve(comparisons: Comparisons, problem: cp.Problem) -> bool:
    """Solve by Clarabel. Without a solution the check is inconclusive."""
    with warnings.catch_warnings():
        # An answer short of Clarabel's aim is kept: the caller judges it by its own duality gap.
        warnings.filterwarnings("ignore", "Solution may be inaccurate")
        try:
            problem.solve(
                solver=cp.CLARABEL, ignore_dpp=True, tol_gap_abs=1e-11, tol_gap_rel=1e-9, max_threads=1
            )
            status = problem.status
        except cp.SolverError:
            status = "solver error"
    if status in (cp.OPTIMAL, cp.OPTIMAL_INACCURATE):
        return True
    comparisons.note(f"CVXPY found no optimum ({status}). Scaling the inputs usually helps.")
    return comparisons.require("CVXPY: problems left unsolved", 1, 0, False)
