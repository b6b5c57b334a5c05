"""Removes the functions that single moves leave behind, once those have settled."""

from dataclasses import replace

import numpy as np
from scipy.linalg import lapack

from bayes_prml.core.solvers.additions import final_scores, pays_its_penalty
from bayes_prml.core.solvers.moves import LEAST_RIDGE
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

    def __init__(self, objective: Objective, tol: float) -> None:
        self._objective, self._tol, self._left = objective, tol, _MOST_REMOVALS

    def __call__(self, posterior: Posterior) -> Posterior | None:
        """Return the posterior with fewer functions, or None if there is none to remove."""
        if not self._left:
            return None
        self._left -= 1
        return _without_unearned(self._objective, posterior) or _without_dependence(
            self._objective, posterior, self._tol
        )


def is_optimal(objective: Objective, posterior: Posterior, tol: float) -> bool:
    """Say whether a solver would stop here."""
    return (
        final_scores(objective, posterior, tol).settled(tol) and Removals(objective, tol)(posterior) is None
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


def _without_dependence(objective: Objective, posterior: Posterior, tol: float) -> Posterior | None:
    """Remove one function that the other active ones span, without lowering the evidence.

    A true maximum keeps independent functions only (Wipf and Rao 2004), but single moves creep towards it along a
    flat ridge, and stop early with more vectors than a linear or polynomial kernel has dimensions.

    ln |C| is concave in the prior variances, with slopes Sᵢ. So minus the evidence is at most the misfit plus
    Σ √Sᵢ |wᵢ|, with equality here. Moving w along a null vector of Φ keeps the misfit, and in one of the two
    directions that sum falls until a weight reaches 0.
    """
    likelihood = objective.likelihood
    design, mean, ridges = posterior.design, posterior.mean, posterior.ridges
    if len(mean) < 2 or objective.floors.any():  # Under a floor, two functions can do what one may not.
        return None
    gram = likelihood.gram(posterior, design)
    lengths = np.sqrt(gram.diagonal())
    cosines = gram / np.outer(lengths, lengths)
    if lapack.dpstrf(cosines, tol=1e-14)[2] == len(mean):
        return None
    null = np.linalg.eigh(cosines)[1][:, 0] / lengths
    alpha = posterior.beta * ridges
    prices = np.sqrt(alpha * np.maximum(1 - alpha * posterior.covariance.diagonal(), 1e-16))
    null *= -np.copysign(1.0, (prices * np.sign(mean)) @ null)
    speeds = -null / mean
    leaving = np.argmax(speeds)
    moved = mean + null / speeds[leaving]
    moved[leaving] = 0.0
    kept = np.flatnonzero(moved)
    ridges = np.maximum(prices[kept] / np.abs(moved[kept]) / posterior.beta, LEAST_RIDGE * lengths[kept] ** 2)
    smaller = likelihood.posterior(design[kept], ridges, moved[kept])
    # A function that only nearly depends on the others may be worth keeping. Laplace's evidence is not the
    # one that the argument bounds, so it may fall further.
    slack = tol if likelihood.quadratic else 1.0
    return smaller if objective(smaller) >= objective(posterior) - slack else None
