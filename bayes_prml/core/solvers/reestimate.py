"""The book's re-estimation loop, section 7.2.1: start with every basis, and let most precisions diverge.

It is the plain sibling of `sequential`. A sweep costs the cube of the number of weights still in the model.
"""

import numpy as np

from bayes_prml.core.arrays import Floats
from bayes_prml.core.progress import announce
from bayes_prml.core.solvers.additions import final_scores
from bayes_prml.core.solvers.effort import Solver
from bayes_prml.core.solvers.moves import reestimated_ridges
from bayes_prml.core.solvers.objective import Objective
from bayes_prml.core.solvers.posterior import Optimum, Posterior, Sums, empty_posterior
from bayes_prml.core.solvers.removals import Removals
from bayes_prml.core.solvers.scores import Scores

_MOST_SWEEPS = 50_000


def maximise(objective: Objective, solver: Solver, start: Posterior | None = None) -> Optimum:
    """Iterate (7.87), or (7.116), until no ln α moves by `tol` and no pruned basis is worth `tol` nats."""
    tol, max_sweeps = solver.tol, solver.max_iter or _MOST_SWEEPS
    likelihood, removals = objective.likelihood, Removals(objective)
    if (needed := 32 * likelihood.n_weights**2) > likelihood.memory:
        raise ValueError(
            f"solver='reestimate' needs {needed / 2**20:,.0f} MB for {likelihood.n_weights:,} "
            "weights. Use solver='sequential', or raise memory_mb."
        )
    posterior = start or _broad_start(likelihood)
    for sweep in range(1, max_sweeps + 1):
        announce(f"RVM sweep {sweep}: {len(posterior.mean)} weights")
        posterior, change = _sweep(likelihood, posterior, objective.floors)
        if change < tol:
            scores = final_scores(objective, posterior, tol)
            if not scores.settled(tol):
                posterior = _one_move(likelihood, posterior, scores, tol)
            elif smaller := removals(posterior):
                posterior = smaller
            else:
                return Optimum(posterior, sweep, posterior.at_mode)
    return Optimum(posterior, max_sweeps, False)


def _broad_start(likelihood: Sums) -> Posterior:
    """Start with every weight that can matter, under a prior that leaves each about half to the data."""
    diagonal = likelihood.scan(empty_posterior(likelihood), np.arange(likelihood.n_weights))[:, 2]
    useful = np.flatnonzero(diagonal > 1e-200)
    ridges = diagonal[useful] / (likelihood.n_rows + 1) ** 2
    return likelihood.posterior(likelihood.design(useful), ridges, np.zeros(len(useful)))


def _sweep(likelihood: Sums, posterior: Posterior, floors: Floats) -> tuple[Posterior, float]:
    """Re-estimate every precision; return the new posterior, and the largest change in a ln α."""
    mean, beta, alpha = posterior.mean, posterior.beta, posterior.beta * posterior.ridges
    gamma = 1 - alpha * posterior.covariance.diagonal()  # (7.89)
    # A precision is on its way to infinity if q² ≤ s, and there once the data no longer move its weight.
    diverged = (alpha * mean**2 <= gamma * (1 - gamma)) & (gamma < 1e-3 / (likelihood.n_rows + 1))
    kept = np.flatnonzero((gamma > 1e-12) & (gamma < 1e100 * mean**2) & ~diverged)
    design = posterior.design[kept]
    gram = likelihood.gram(posterior, design)
    ridges = reestimated_ridges(gamma[kept], mean[kept], beta, gram.diagonal(), floors[design.numbers])
    change = np.abs(np.log(beta * ridges / alpha[kept])).max(initial=0.0)
    # The posterior comes with the best β for these ridges, which is the fixed point of (7.88).
    return likelihood.posterior(design, ridges, mean[kept], gram), float(change)


def _one_move(likelihood: Sums, posterior: Posterior, scores: Scores, tol: float) -> Posterior:
    """Do what (7.87) cannot: bring back a basis that was pruned too early, or finish a very slow divergence."""
    variances, mean = np.zeros(len(scores.numbers)), np.zeros(len(scores.numbers))
    variances[scores.active], mean[scores.active] = 1 / posterior.ridges, posterior.mean
    chosen = np.argmax(scores.gains + tol * (scores.active & (scores.best == 0)))
    variances[chosen] = scores.best[chosen]
    kept = np.flatnonzero(variances)
    return likelihood.posterior(likelihood.design(scores.numbers[kept]), 1 / variances[kept], mean[kept])
