"""Starts a regression again from lower levels of noise.

A fit can take the part of a simulator's output that it has not yet explained for noise, and then no single function
is worth adding. On a large table that part is still significant, so only small ones get stuck.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bayes_prml.core.solvers.objective import Objective
from bayes_prml.core.solvers.posterior import Optimum, Posterior

Solve = Callable[[Objective, float, Posterior | None], Optimum]

# β is in units where the targets' mean square is 1. Above the first value the data may be free of noise, and a table
# of up to so many rows tries every lower level, each this factor from the next.
_NEARLY_NOISE_FREE, _FEW_ROWS, _STEP = 100.0, 500, 4.0
# A still smaller table can be stuck at a far lower β, so it tries one level, this factor higher.
_MOSTLY_EXPLAINED, _VERY_FEW_ROWS, _LEAP = 10.0, 150, 40.0
_ROUGH, _CLEAR_GAIN = 0.03, 0.5


def with_low_noise_starts(best: Optimum, objective: Objective, tol: float, solve: Solve) -> Optimum:
    """Return `best`, or a better optimum that is reached with β held high and then set free."""
    likelihood = objective.likelihood
    if likelihood.noise.least == likelihood.noise.greatest or likelihood.n_rows > _FEW_ROWS:
        return best
    if (
        objective.penalties.any()
    ):  # Then `groups` has tried a lower noise already, at a small part of the cost.
        return best

    def tried(beta: float, nats_per_weight: float) -> Optimum:
        held = likelihood.with_noise(likelihood.noise._replace(least=beta, greatest=beta))
        rough = solve(replace(objective, likelihood=held), max(tol, _ROUGH), None).posterior
        rival = solve(objective, tol, likelihood.posterior(rough.design, rough.ridges, rough.mean))
        added = max(len(rival.posterior.mean) - len(best.posterior.mean), 0)
        gain = objective(rival.posterior) - objective(best.posterior) - nats_per_weight * added
        return rival if gain > _CLEAR_GAIN and rival.converged >= best.converged else best

    if _MOSTLY_EXPLAINED <= best.posterior.beta < _NEARLY_NOISE_FREE and likelihood.n_rows <= _VERY_FEW_ROWS:
        # Here the noise may well be real, so each added precision pays a nat, as between the first two starts.
        best = tried(_LEAP * best.posterior.beta, nats_per_weight=1.0)
    if (found := best.posterior.beta) >= _NEARLY_NOISE_FREE:
        for beta in likelihood.noise.greatest / _STEP ** np.arange(8):
            best = tried(float(beta), nats_per_weight=0.0) if beta > 2 * found else best
    return best
