"""Holds an addition's predicted gain under Laplace's approximation against what a refit gains.

A move takes the log likelihood for a quadratic. On a few rows that the model has badly wrong, that has a steep slope
and hardly any curvature. So a rare word on those rows may be predicted to gain twenty nats, and gain five.
"""

import numpy as np

from bayes_prml.core.arrays import Mask
from bayes_prml.core.solvers.objective import Objective
from bayes_prml.core.solvers.posterior import Posterior
from bayes_prml.core.solvers.scores import Scores, score


def pays_its_penalty(objective: Objective, posterior: Posterior, number: int, variance: float) -> bool:
    """Say whether the model gains its penalty when it is refitted with this pruned weight."""
    likelihood, numbers = objective.likelihood, posterior.design.numbers
    place = int(numbers.searchsorted(number))
    larger = likelihood.posterior(
        likelihood.design(np.insert(numbers, place, number)),
        np.insert(posterior.ridges, place, 1 / variance),
        np.insert(posterior.mean, place, 0.0),
    )
    return objective(larger) > objective(posterior)


class RejectedAdditions:
    """The additions that one fit has found not to pay."""

    def __init__(self, objective: Objective, tol: float) -> None:
        self._objective, self._tol = objective, tol
        self._found = np.zeros(objective.likelihood.n_weights, dtype=bool)

    def struck_from(self, scores: Scores, posterior: Posterior, *, testing: bool = True) -> Scores:
        """Return the scores without them, after `testing` for more. If no move is left, all are tested again."""
        if self._objective.likelihood.quadratic or not (testing or self._found.any()):
            return scores
        additions = (self._objective.penalties[scores.numbers] > 0) & ~scores.active & (scores.gains > 0)
        known = additions & self._found[scores.numbers]
        if testing:
            self._test(additions & ~known, scores, posterior)
        left = scores.without(additions & self._found[scores.numbers])
        if not left.settled(self._tol):
            return left
        self._test(known, scores, posterior)
        return scores.without(additions & self._found[scores.numbers])

    def _test(self, additions: Mask, scores: Scores, posterior: Posterior) -> None:
        """Refit with each of these, from the most promising down to the first that pays."""
        for place in np.flatnonzero(additions)[np.argsort(-scores.gains[additions])]:
            number = scores.numbers[place]
            self._found[number] = not pays_its_penalty(self._objective, posterior, number, scores.best[place])
            if not self._found[number] and scores.gains[place] > self._tol:
                return


def final_scores(objective: Objective, posterior: Posterior, tol: float) -> Scores:
    """Score every weight as a fit that has cycled does: the kept ones stay for free, and the others must pay."""
    scores = score(objective.waived_for(posterior), posterior, np.arange(objective.likelihood.n_weights))
    return RejectedAdditions(objective, tol).struck_from(scores, posterior)
