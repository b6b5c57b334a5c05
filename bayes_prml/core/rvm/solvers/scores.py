"""What each single move would gain from a given posterior: the test of convergence for both solvers."""

from dataclasses import dataclass

import numpy as np

from bayes_prml.core.arrays import Floats, Ints, Mask
from bayes_prml.core.rvm.moves import best_moves
from bayes_prml.core.rvm.posterior import Likelihood, Posterior


@dataclass(frozen=True)
class Scores:
    numbers: Ints
    active: Mask
    best: Floats  # the best prior variance
    gains: Floats
    exchange: float  # at least this is gained by putting some pruned weight in an active one's place
    promise: Floats  # ranks pruned weights: 1 + the gain if there is one, else q²/s

    @property
    def most(self) -> float:
        return max(float(self.gains.max()), self.exchange)

    def settled(self, tol: float) -> bool:
        """Say whether no move gains more than `tol`, and no active weight is better pruned."""
        return bool(self.gains.max() <= tol and self.best[self.active].all())


def score(likelihood: Likelihood, posterior: Posterior, numbers: Ints) -> Scores:
    """Score the sorted weights `numbers`, which include the active ones."""
    s, q, diagonal, exchanges = likelihood.scan(posterior, numbers).T.copy()
    places = np.searchsorted(numbers, posterior.design.numbers)
    spread = posterior.spread
    s[places], q[places] = 1 / spread - posterior.ridges, posterior.mean / spread
    variances = np.zeros(len(numbers))
    variances[places] = 1 / posterior.ridges
    best, gains = best_moves(s, q, variances, diagonal, posterior.beta)
    promise = posterior.beta * q * q / np.maximum(s, 1e-12 * diagonal + 1e-200)
    exchanges[places] = 0.0
    promise = np.where(promise > 1, (1 + gains) * (best > 0), promise)
    promise = np.where(exchanges > gains, 1 + exchanges, promise)
    return Scores(numbers, variances > 0, best, gains, float(exchanges.max()), promise)
