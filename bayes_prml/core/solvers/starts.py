"""Where the sequential solver starts: the better of two rough climbs within its first working set."""

import numpy as np
from scipy.linalg import lapack

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.solvers.moves import COLLINEARITY_THRESHOLD, reestimated_ridges
from bayes_prml.core.solvers.posterior import Posterior, cholesky
from bayes_prml.core.solvers.working_set import WorkingSet

# A start only has to find the right hill, so it ignores moves of fewer nats than this.
_ROUGH = 0.5
# The broad prior's ridges are this share of Hᵢᵢ, which leaves the weights almost wholly to the data.
_BROAD_RIDGE = 1e-4
# Most precisions that will diverge are on their way after this many sweeps, and single moves are cheaper.
_BROAD_SWEEPS = 10


def better_start(working: WorkingSet, empty: Posterior) -> Posterior:
    """Climb roughly from the empty model and from the full one, and return the better.

    Each precision costs a nat, as by AIC; otherwise the full start wins on noise by interpolating it.
    """
    size = len(working.gram)
    if working.objective.penalties.any() and _far_from_collinear(working):
        return empty
    full = _broad_start(working, empty)
    starts = working.climb(empty, _ROUGH, size), working.at_posterior(full).climb(full, _ROUGH, 2 * size)
    return max(starts, key=lambda start: working.objective(start) - len(start.mean))


def _far_from_collinear(working: WorkingSet) -> bool:
    """Say whether the functions' mean squared cosine is under a tenth, so that their weights can hardly cancel.

    Under a penalty, `groups` then finds whatever the broad start would, and more.
    """
    lengths = np.sqrt(working.gram.diagonal()) + 1e-100
    return bool(np.mean(np.square(working.gram / lengths / lengths[:, None])) < 0.1)


def _broad_start(working: WorkingSet, empty: Posterior) -> Posterior:
    """Switch the whole working set on under a broad prior, and make a few sweeps of (7.87) and (7.88).

    Wide kernels are useful only in groups whose weights nearly cancel. Single additions to the empty model
    never find such groups, and can stop hundreds of nats short.
    """
    likelihood, diagonal = working.objective.likelihood, working.gram.diagonal()
    projections, count = likelihood.gradient(empty, working.design), likelihood.noise.n_observations
    kept = _independent(working, projections)
    floors = working.objective.floors[working.design.numbers]
    ridges = np.maximum(_BROAD_RIDGE * diagonal[kept], floors[kept])
    for _ in range(_BROAD_SWEEPS):
        if not len(kept):
            break
        whitener = lapack.dtrtri(cholesky(working.among(kept), ridges), lower=1, overwrite_c=1)[0]
        mean = whitener @ projections[kept] @ whitener
        gamma = 1 - ridges * np.einsum("ij,ij->j", whitener, whitener)  # (7.89)
        residual = empty.misfit - mean @ projections[kept] - ridges @ mean**2
        freedom = max(count - gamma.sum(), 1e-3 * count)
        beta = likelihood.noise._replace(n_observations=freedom).best(residual)  # (7.88)
        # A weight goes once the data no longer determine it, or no longer pull it away from 0.
        alive = (gamma > 1e-4) & (beta * ridges * mean**2 > 1e-6 * gamma)
        kept = kept[alive]
        ridges = reestimated_ridges(gamma[alive], mean[alive], beta, diagonal[kept], floors[kept])
    return working.posterior(kept, ridges, np.zeros(len(kept)))


def _independent(working: WorkingSet, projections: Floats) -> Ints:
    """Return as many of the working set's weights as have numerically independent functions."""
    usable = np.flatnonzero(working.gram.diagonal() > 1e-200)
    if not len(usable):
        return usable
    lengths = np.sqrt(working.gram.diagonal()[usable])
    fit = np.abs(projections[usable]) / lengths
    scales = (1 + fit / (fit.max() + 1e-200)) / lengths  # The targets, not the row order, break ties.
    _, pivots, rank, _ = lapack.dpstrf(
        working.among(usable) * scales * scales[:, None], tol=COLLINEARITY_THRESHOLD
    )
    return np.sort(usable[pivots[:rank] - 1])
