"""Samples and solves the declarative statements that the pages hold the estimators against."""

import warnings
from typing import Any

import numpy as np

from bayes_prml.book.sheet import Sheet
from bayes_prml.checks import draw_posterior, sample_statement, stack
from bayes_prml.checks.bayesian.nuts import MAX_R_HAT, MIN_EFFECTIVE_SIZE
from bayes_prml.core.arrays import Floats


def solved(problem: Any) -> Any:
    """Solve a CVXPY problem and hand it back."""
    problem.solve(solver="CLARABEL")
    return problem


def draw_weights(sheet: Sheet, statement: Any) -> Floats:
    """Return NUTS's draws of w, (chain, draw, basis), and put the run's diagnostics among the verdicts."""
    # With half as many draws, R-hat of a sound run exceeds its bound by chance too often.
    idata = sample_statement(statement, draws=1000, random_state=0)
    weights = np.asarray(stack.group(idata, "posterior")["w"])
    r_hat, size = stack.mixing(weights)
    diverged = bool(stack.group(idata, "sample_stats")["diverging"].any())
    sheet.claim(
        f"NUTS converged: R-hat ≤ {MAX_R_HAT}, effective draws ≥ {MIN_EFFECTIVE_SIZE}, no divergence.",
        r_hat <= MAX_R_HAT and size >= MIN_EFFECTIVE_SIZE and not diverged,
    )
    return weights


def monte_carlo_error(weights: Floats) -> float:
    """Return the error of a mean of the draws, in deviations, for the weight that mixed worst."""
    return float(stack.mixing(weights)[1] ** -0.5)


def arviz_loo(model: Any, X: Floats, t: Floats) -> float:
    """Return ArviZ's estimate of the leave-one-out log predictive density, from closed-form draws."""
    idata = draw_posterior(model, X, t, draws=1000, random_state=0)
    with warnings.catch_warnings():
        # High degrees give the end points heavy-tailed weights; the page shows the exact value beside.
        warnings.filterwarnings("ignore", "Estimated shape parameter of Pareto")
        return stack.leave_one_out(idata)
