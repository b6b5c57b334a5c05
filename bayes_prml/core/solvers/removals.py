"""Removes the functions that fall short of their penalty under Laplace's approximation, once the moves settle."""

from dataclasses import replace

import numpy as np

from bayes_prml.core.solvers.additions import final_scores, pays_its_penalty
from bayes_prml.core.solvers.objective import Objective
from bayes_prml.core.solvers.posterior import Posterior
from bayes_prml.core.solvers.scores import score

# A classifier may take back what was removed, so a fit limits how often it tries.
_MOST_REMOVALS = 50
# Under Laplace's approximation a kept function goes only if it falls this many nats short of its penalty. Without
# the margin, re-estimating the others could tip it back in.
_PENALTY_MARGIN = 1.0


class Removals:
    """The removals of one fit."""

    def __init__(self, objective: Objective) -> None:
        self._objective, self._left = objective, _MOST_REMOVALS

    def __call__(self, posterior: Posterior) -> Posterior | None:
        """Return the posterior with fewer functions, or None if there is none to remove."""
        if not self._left:
            return None
        self._left -= 1
        return _without_unearned(self._objective, posterior)


def is_optimal(objective: Objective, posterior: Posterior, tol: float) -> bool:
    """Say whether a solver would stop here."""
    return (
        final_scores(objective, posterior, tol).settled(tol)
        and _without_unearned(objective, posterior) is None
    )


def _without_unearned(objective: Objective, posterior: Posterior) -> Posterior | None:
    """Remove the functions that are not worth their penalty, whether valued with them or without them.

    A value without them counts only if a refit bears it out. Under a quadratic likelihood all these values are one,
    and single moves have done this already.
    """
    strict = replace(objective, penalties=np.maximum(objective.penalties - _PENALTY_MARGIN, 0.0))
    numbers, smaller = posterior.design.numbers, posterior
    if objective.likelihood.quadratic or not strict.penalties[numbers].any():
        return None
    scores = score(strict, posterior, numbers)
    doubtful = np.flatnonzero(scores.best == 0)
    for number in numbers[doubtful[np.argsort(-scores.gains[doubtful])]]:
        before = smaller.design.numbers
        others = np.flatnonzero(before != number)
        trial = objective.likelihood.posterior(
            smaller.design[others], smaller.ridges[others], smaller.mean[others]
        )
        inside, outside = (
            score(strict, side, before).best[before == number].item() for side in (smaller, trial)
        )
        if not (inside or (outside and pays_its_penalty(strict, trial, number, outside))):
            smaller = trial
    return None if smaller is posterior else smaller
