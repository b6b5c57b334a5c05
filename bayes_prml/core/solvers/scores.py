"""What each single move would gain from a given posterior: the test of convergence for both solvers."""

from dataclasses import dataclass, replace

import numpy as np

from bayes_prml.core.arrays import Floats, Ints, Mask
from bayes_prml.core.compiled import compiled
from bayes_prml.core.solvers.moves import best_move
from bayes_prml.core.solvers.objective import Objective
from bayes_prml.core.solvers.posterior import Posterior


@dataclass(frozen=True)
class Scores:
    numbers: Ints
    active: Mask
    best: Floats  # the best prior variance
    gains: Floats
    ratios: Floats  # q²/s, which is χ² with one degree of freedom for a function that only fits noise
    exchange: float  # at least this is gained by putting some pruned weight in an active one's place
    # Ranks the pruned weights: 1 + the gain if there is one, else q²/s as a share of what it must be.
    priority: Floats

    @property
    def most(self) -> float:
        return max(float(self.gains.max()), self.exchange)

    def settled(self, tol: float) -> bool:
        """Say whether no move gains more than `tol`, and no active weight is better pruned."""
        return bool(self.gains.max() <= tol and self.best[self.active].all())

    def without(self, struck: Mask) -> "Scores":
        """Return the scores of all weights but these pruned ones."""
        if not struck.any():
            return self
        return replace(
            self, **{name: each[~struck] for name, each in vars(self).items() if name != "exchange"}
        )


def score(objective: Objective, posterior: Posterior, numbers: Ints) -> Scores:
    """Score the sorted weights `numbers`, which include the active ones."""
    return _scores(objective, posterior, numbers, objective.likelihood.scan(posterior, numbers))


def score_roughly(objective: Objective, posterior: Posterior) -> Scores | None:
    """Score every weight, if there is a cheap way. A gain that it shows is real, but it may miss some."""
    factors = objective.likelihood.rough_scan(posterior)
    return None if factors is None else _scores(objective, posterior, np.arange(len(factors)), factors)


def _scores(objective: Objective, posterior: Posterior, numbers: Ints, factors: Floats) -> Scores:
    places = numbers.searchsorted(posterior.design.numbers)
    own, variances = posterior.inverse_diagonal, np.zeros(len(numbers))
    # An active weight's s and q come from Σ and m, as in (7.104) and (7.105), and it cannot be exchanged for itself.
    factors[places, 0], factors[places, 1], factors[places, 3] = (
        1 / own - posterior.ridges,
        posterior.mean / own,
        0.0,
    )
    variances[places] = 1 / posterior.ridges
    penalties, floors = objective.penalties[numbers], objective.floors[numbers]
    factors[floors > 0, 3] = 0.0  # The bound on an exchange's gain is for precisions that are free.
    best, gains, ratios, priority = _rate(factors, variances, posterior.beta, penalties, floors)
    return Scores(numbers, variances > 0, best, gains, ratios, float(factors[:, 3].max()), priority)


@compiled
def _rate(
    factors: Floats, variances: Floats, beta: float, penalties: Floats, floors: Floats
) -> tuple[Floats, Floats, Floats, Floats]:
    count = len(variances)
    best, gains, ratios, priority = np.empty(count), np.empty(count), np.empty(count), np.empty(count)
    for i in range(count):
        s, q, diagonal, exchange = factors[i, 0], factors[i, 1], factors[i, 2], factors[i, 3]
        best[i], gains[i] = best_move(s, q, variances[i], diagonal, beta, penalties[i], floors[i])
        ratios[i] = beta * q * q / max(s, 1e-12 * diagonal + 1e-200)
        # A q²/s of this size is always worth its penalty.
        ample = 1 + 2 * np.sqrt(penalties[i]) + 2 * penalties[i]
        if best[i] > 0 or exchange > gains[i]:
            priority[i] = 1 + max(gains[i], exchange)
        else:  # One that has enough and is still refused is collinear with the active ones.
            priority[i] = 0.0 if ratios[i] > ample else ratios[i] / ample
    return best, gains, ratios, priority
