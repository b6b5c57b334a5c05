"""Chooses the candidates that a stage tries beside the functions that it inherits."""

import numpy as np

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.families.base import Family
from bayes_prml.core.families.laplace import LaplaceFamily
from bayes_prml.core.solvers.posterior import Posterior

# A pass costs the square of the candidates, and a model that keeps many functions has use for many more. Wide kernels
# help only in large groups, so choosing the kernels by their gain one by one does no better than drawing them by lot.
_FEWEST, _PER_KEPT = 100, 3
# The last stage tries more. Gaussian noise needs only one dear pass there, so it can afford most.
_IN_THE_LAST_STAGE = {True: 12, False: 8}
# Past this many candidates in all, the time would no longer be in proportion to the rows.
_MOST = {True: 2700, False: 1800}
_MOST_TERMS = 500


def fresh_candidates(likelihood: Family, model: Posterior, seed: int, *, last: bool) -> Ints:
    """Return sorted weights of the sample's `likelihood`: the biases, some kernels, and the likeliest terms."""
    kept, exact = len(model.mean), likelihood.is_one_quadratic
    room = _MOST[exact and last] - kept
    count = max(min((_IN_THE_LAST_STAGE[exact] if last else _PER_KEPT) * kept, room), _FEWEST)
    dictionary = likelihood.dictionary
    firsts = dictionary.size * np.arange(likelihood.n_outputs)[:, None]
    kernels, terms = (
        (firsts + np.arange(*ends)).ravel() for ends in [dictionary.starts[:2], dictionary.starts[[1, -1]]]
    )
    if len(kernels) > count:
        # Each key is a waiting time, so the lowest are a draw without replacement.
        waits = np.random.default_rng(seed).exponential(size=len(kernels))
        kernels = kernels[np.argsort(waits / _appeal(likelihood, model))[:count]]
    if len(terms) > max(count, _MOST_TERMS):
        design = likelihood.design(model.design.numbers)
        sparsity, quality, own, _ = likelihood.scan(
            likelihood.posterior(design, model.ridges, model.mean), terms
        ).T
        terms = terms[
            np.argsort(-(quality**2) / np.maximum(sparsity, 1e-8 * own + 1e-200))[: max(count, _MOST_TERMS)]
        ]
    return np.sort(np.concatenate([firsts[:, 0] if dictionary.has_bias else kernels[:0], kernels, terms]))


def were_too_few(tried: int, inherited: int, kept: int) -> bool:
    """Say whether a last stage under Gaussian noise is worth a second pass, with more candidates.

    Their number went by the inherited model, so it was too low if the model has doubled since. If they took under
    half of the room, both passes together cost little more than one that fills it.
    """
    return kept > 2 * inherited and tried < _MOST[True] / 2


def _appeal(likelihood: Family, model: Posterior) -> Floats | float:
    """A kernel is likelier to help on a row that the model misses. Most rows of a classifier are missed by nothing."""
    if not isinstance(likelihood, LaplaceFamily):
        return 1.0
    outputs = likelihood.design(model.design.numbers).combine(model.mean, likelihood.n_outputs)
    pulls = np.abs(likelihood.slope(likelihood.log_density(outputs)[1])).ravel()
    return np.asarray(pulls + pulls.mean() / 2 + 1e-200)
