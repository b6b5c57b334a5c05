"""The book's re-estimation loop, section 7.2.1: start with every basis, and let most precisions diverge.

It is the plain sibling of `sequential`. A sweep costs the cube of the number of weights still in the model.
"""

import numpy as np

from bayes_prml.core.progress import announce
from bayes_prml.core.rvm.candidates import Basis
from bayes_prml.core.rvm.moves import LEAST_RIDGE
from bayes_prml.core.rvm.posterior import Design, Fit, Likelihood, Posterior, empty_posterior
from bayes_prml.core.rvm.solvers.removals import MOST_REMOVALS, without_dependence
from bayes_prml.core.rvm.solvers.scores import Scores, score


def maximise(likelihood: Likelihood, basis: Basis, *, tol: float, max_sweeps: int) -> Fit:
    """Iterate (7.87), or (7.116), until no ln α moves by `tol` and no pruned basis is worth `tol` nats."""
    everything = np.arange(likelihood.n_outputs * basis.size)
    if not basis.workers.fits(4 * len(everything) ** 2):
        raise ValueError(
            f"solver='reestimate' needs {32 * len(everything) ** 2 / 2**20:,.0f} MB for {len(everything):,} "
            "weights. Use solver='sequential', or raise memory_mb."
        )
    posterior, removals = _broad_start(likelihood, basis), 0
    for sweep in range(1, max_sweeps + 1):
        announce(f"RVM sweep {sweep}: {len(posterior.mean)} weights")
        design, mean, beta = posterior.design, posterior.mean, posterior.beta
        alpha = beta * posterior.ridges
        gamma = 1 - alpha * posterior.covariance.diagonal()  # (7.89)
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            new_alpha = gamma / mean**2  # (7.87)
        # A precision is on its way to infinity if q² ≤ s, and there once the data no longer move its weight.
        diverging = alpha * mean**2 <= gamma * (1 - gamma)
        kept = np.flatnonzero(
            (gamma > 1e-12) & (new_alpha < 1e100) & ~(diverging & (gamma < 1e-3 / basis.size))
        )
        design = design[kept]
        gram = likelihood.gram(posterior, design)
        ridges = np.maximum(new_alpha[kept] / beta, LEAST_RIDGE * gram.diagonal())
        change = np.abs(np.log(beta * ridges / alpha[kept])).max(initial=0.0)
        # The posterior comes with the best β for these ridges, which is the fixed point of (7.88).
        posterior = likelihood.posterior(design, ridges, mean[kept], gram)
        if change < tol:
            scores = score(likelihood, posterior, everything)
            if not scores.settled(tol):
                posterior = _one_move(likelihood, basis, posterior, scores, tol)
            elif removals < MOST_REMOVALS and (smaller := without_dependence(likelihood, posterior, tol)):
                posterior, removals = smaller, removals + 1
            else:
                return Fit(posterior, sweep, True)
    return Fit(posterior, max_sweeps, False)


def _broad_start(likelihood: Likelihood, basis: Basis) -> Posterior:
    """Start with every weight that can matter, under a prior that leaves each about half to the data."""
    design = Design.of(basis, np.arange(likelihood.n_outputs * basis.size))
    diagonal = likelihood.scan(empty_posterior(likelihood, basis), design.numbers)[:, 2]
    useful = np.flatnonzero(diagonal > 1e-200)
    return likelihood.posterior(design[useful], diagonal[useful] / basis.size**2, np.zeros(len(useful)))


def _one_move(
    likelihood: Likelihood, basis: Basis, posterior: Posterior, scores: Scores, tol: float
) -> Posterior:
    """Do what (7.87) cannot: bring back a basis that was pruned too early, or finish a very slow divergence."""
    variances, mean = np.zeros(len(scores.numbers)), np.zeros(len(scores.numbers))
    variances[scores.active], mean[scores.active] = 1 / posterior.ridges, posterior.mean
    chosen = np.argmax(scores.gains + tol * (scores.active & (scores.best == 0)))
    variances[chosen] = scores.best[chosen]
    kept = np.flatnonzero(variances)
    return likelihood.posterior(Design.of(basis, kept), 1 / variances[kept], mean[kept])
