"""Removes a basis function that the other active ones span, without lowering the evidence.

A true maximum keeps independent functions only (Wipf and Rao 2004), but single moves creep towards it along a
flat ridge, and stop early with more vectors than a linear or polynomial kernel has dimensions.
"""

import numpy as np
from scipy.linalg import lapack

from bayes_prml.core.rvm.moves import LEAST_RIDGE
from bayes_prml.core.rvm.posterior import Likelihood, Posterior

# A classifier may take back what was removed, so a fit limits how often it tries.
MOST_REMOVALS = 50


def without_dependence(likelihood: Likelihood, posterior: Posterior, tol: float) -> Posterior | None:
    """Return the posterior with one dependent function fewer, or None if there is none to remove.

    ln |C| is concave in the prior variances, with slopes Sᵢ. So minus the evidence is at most the misfit plus
    Σ √Sᵢ |wᵢ|, with equality here. Moving w along a null vector of Φ keeps the misfit, and in one of the two
    directions that sum falls until a weight reaches 0.
    """
    design, mean, ridges = posterior.design, posterior.mean, posterior.ridges
    if len(mean) < 2:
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
    # one that the argument bounds, so it gets more room.
    slack = tol if likelihood.exact else 1.0
    return smaller if smaller.log_evidence >= posterior.log_evidence - slack else None
