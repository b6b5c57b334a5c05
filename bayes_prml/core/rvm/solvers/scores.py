"""What each single move would gain from a given posterior: the test of convergence for both solvers."""

from dataclasses import dataclass

import numpy as np

from bayes_prml.core.arrays import Floats, Ints, Mask
from bayes_prml.core.rvm.moves import best_moves
from bayes_prml.core.rvm.posterior import Posterior
from bayes_prml.core.rvm.solvers.objective import Objective


@dataclass(frozen=True)
class Scores:
    numbers: Ints
    active: Mask
    best: Floats  # the best prior variance
    gains: Floats
    ratios: Floats  # q²/s, which is χ² with one degree of freedom for a function that only fits noise
    exchange: float  # at least this is gained by putting some pruned weight in an active one's place
    promise: (
        Floats  # ranks pruned weights: 1 + the gain if there is one, else q²/s as a share of what it must be
    )

    @property
    def most(self) -> float:
        return max(float(self.gains.max()), self.exchange)

    def settled(self, tol: float) -> bool:
        """Say whether no move gains more than `tol`, and no active weight is better pruned."""
        return bool(self.gains.max() <= tol and self.best[self.active].all())


def score(objective: Objective, posterior: Posterior, numbers: Ints) -> Scores:
    """Score the sorted weights `numbers`, which include the active ones."""
    s, q, diagonal, exchanges = objective.likelihood.scan(posterior, numbers).T.copy()
    places, charges = np.searchsorted(numbers, posterior.design.numbers), objective.charges[numbers]
    own = posterior.inverse_diagonal
    s[places], q[places] = 1 / own - posterior.ridges, posterior.mean / own
    variances = np.zeros(len(numbers))
    variances[places] = 1 / posterior.ridges
    best, gains = best_moves(s, q, variances, diagonal, posterior.beta, charges)
    ample = 1 + 2 * np.sqrt(charges) + 2 * charges  # A q²/s of this size is always worth its charge.
    ratios = posterior.beta * q * q / np.maximum(s, 1e-12 * diagonal + 1e-200)
    exchanges[places] = 0.0
    # One that has enough and is still refused is collinear with the active ones.
    promise = np.where(best > 0, 1 + gains, np.where(ratios > ample, 0.0, ratios / ample))
    promise = np.where(exchanges > gains, 1 + exchanges, promise)
    return Scores(numbers, variances > 0, best, gains, ratios, float(exchanges.max()), promise)
