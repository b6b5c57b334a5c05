"""What each single move would gain from a given posterior: the test of convergence for both solvers."""

from dataclasses import dataclass

import numpy as np

from bayes_prml.core.arrays import Floats, Ints, Mask
from bayes_prml.core.rvm.model import Likelihood, Posterior
from bayes_prml.core.rvm.moves import best_moves


@dataclass(frozen=True)
class Scores:
    numbers: Ints
    active: Mask
    best: Floats  # the best prior variance
    gains: Floats
    promise: Floats  # ranks pruned weights: 1 + the gain if there is one, else q²/s

    def settled(self, tol: float) -> bool:
        """Say whether no move gains more than `tol`, and no active weight is better pruned."""
        return bool(self.gains.max() <= tol and self.best[self.active].all())


def score(likelihood: Likelihood, posterior: Posterior, numbers: Ints) -> Scores:
    """Score the sorted weights `numbers`, which include the active ones."""
    s, q, diagonal = likelihood.scan(posterior, numbers)
    places = np.searchsorted(numbers, posterior.design.numbers)
    spread = posterior.spread
    s[places], q[places] = 1 / spread - posterior.ridges, posterior.mean / spread
    variances = np.zeros(len(numbers))
    variances[places] = 1 / posterior.ridges
    best, gains = best_moves(s, q, variances, diagonal, posterior.beta)
    promise = posterior.beta * q * q / np.maximum(s, 1e-12 * diagonal + 1e-200)
    promise = np.where(promise > 1, (1 + gains) * (best > 0), promise)
    return Scores(numbers, variances > 0, best, gains, promise)
