"""Chooses the penalty for each kept function so that one which only fits noise is seldom kept."""

from collections.abc import Callable

import numpy as np

from bayes_prml.core.families.base import Family
from bayes_prml.core.solvers.moves import COLLINEARITY_THRESHOLD
from bayes_prml.core.solvers.objective import automatic_penalty, threshold
from bayes_prml.core.solvers.posterior import Posterior
from bayes_prml.core.sparse.alternation import Solved

# The pruned functions whose correlations are measured.
_SAMPLE = 100
# The threshold follows the logarithm of the number of tests, so a smaller fall than this is not worth a second fit.
_WORTH_A_REFIT = 4


def solve_with_automatic_penalty(
    problems: list[Family], solve: Callable[[float], list[Solved]], copies: float
) -> tuple[float, list[Solved]]:
    """Return the penalty, and the optima under it.

    The first fit takes every candidate for a separate test. If those left out turn out to be near copies
    of each other, as the channels of a spectrum are, they count for fewer and the fit is made again. None of
    them is then the true one, and a false one costs little. So the second fit shares the tests out among the k
    functions that the first kept, which is the threshold 2 ln(P/k) of Foster and Stine (1999).
    """
    n_candidates = problems[0].n_weights - problems[0].n_outputs
    optima = solve(automatic_penalty(n_candidates, copies))
    counts = [
        _pruned_and_independent(each.likelihood, each.optimum.posterior, threshold(n_candidates))
        for each in optima
    ]
    if all(_WORTH_A_REFIT * independent < pruned for pruned, independent in counts):
        kept = max(1, *(len(each.optimum.posterior.mean) for each in optima))
        penalty = automatic_penalty(1 + max(independent for _, independent in counts) / kept, copies)
        return penalty, solve(penalty)
    return automatic_penalty(n_candidates, copies), optima


def _pruned_and_independent(likelihood: Family, posterior: Posterior, level: float) -> tuple[int, float]:
    """Return the number of pruned functions, and how many independent ones would pass `level` as often.

    What counts of each is the part that the active ones leave unexplained. A function shares its test with
    Σ |r|^level others, r being their correlations; for a smooth family that is Rice's formula for the rate
    at which a Gaussian process crosses a level.
    """
    active = posterior.design.numbers
    pruned = np.setdiff1d(np.arange(likelihood.n_weights), active, assume_unique=True)
    sample = pruned[np.linspace(0, len(pruned) - 1, min(_SAMPLE, len(pruned))).astype(np.intp)]
    members = np.union1d(active, sample)
    gram = likelihood.gram(posterior, likelihood.design(members))
    inside, outside = np.searchsorted(members, active), np.searchsorted(members, sample)
    explained = posterior.whitener @ gram[np.ix_(inside, outside)]
    left = gram[np.ix_(outside, outside)] - explained.T @ explained
    usable = left.diagonal() > COLLINEARITY_THRESHOLD * gram.diagonal()[outside] + 1e-200
    if not usable.any():
        return 0, 1.0
    lengths, stride = np.sqrt(left.diagonal()[usable]), len(pruned) / len(sample)
    correlations = np.minimum(np.abs(left[np.ix_(usable, usable)]) / lengths / lengths[:, None], 1.0)
    company = 1 + stride * ((correlations**level).sum(axis=1) - 1)
    return int(stride * usable.sum()), max(float(stride * np.sum(1 / company)), 1.0)
