"""The sequential solver of section 7.2.2, in rounds: score every candidate, then climb within a small pool."""

import numpy as np

from bayes_prml.core.arrays import Ints
from bayes_prml.core.progress import announce
from bayes_prml.core.rvm.basis import Basis
from bayes_prml.core.rvm.dependence import MOST_REMOVALS, without_dependence
from bayes_prml.core.rvm.model import Design, Fit, Likelihood, Posterior, empty_posterior
from bayes_prml.core.rvm.pace import Pace
from bayes_prml.core.rvm.pool import Pool
from bayes_prml.core.rvm.scores import Scores, score

_NEWCOMERS = 100


def maximise(likelihood: Likelihood, basis: Basis, *, tol: float, max_rounds: int) -> Fit:
    """Stop when a scan of every candidate finds no move worth `tol` nats."""
    everything = np.arange(likelihood.n_outputs * basis.size)
    posterior, pace = empty_posterior(likelihood, basis), Pace(len(everything), tol)
    scores = score(likelihood, posterior, everything)
    removals = 0
    for count in range(1, max_rounds + 1):
        design = Design.of(basis, _members(scores, _NEWCOMERS, spread_out=count == 1))
        pool = Pool.at(likelihood, posterior, design)
        if count == 1:
            posterior = _start(pool, posterior)
            pool = pool if likelihood.exact else Pool.at(likelihood, posterior, design)
        posterior = pool.climb(posterior, tol / 2, pace.steps(len(design.numbers)), pace)
        scores = score(likelihood, posterior, everything)
        while scores.settled(tol):
            smaller = without_dependence(likelihood, posterior, tol) if removals < MOST_REMOVALS else None
            if smaller is None:
                return Fit(posterior, count, True)
            posterior, scores, removals = smaller, score(likelihood, smaller, everything), removals + 1
        announce(f"RVM round {count}: {len(posterior.mean)} weights, best move {scores.gains.max():.2g} nats")
        pace.observe(posterior.log_evidence, float(scores.gains.max()))
        if pace.caution > (1 if likelihood.exact else 12):
            break
    return Fit(posterior, count, False)


def _start(pool: Pool, empty: Posterior) -> Posterior:
    """Climb roughly from the empty model and from the full one, and go on from the better.

    Each precision is charged a nat, as by AIC; otherwise the full start wins on noise by interpolating it.
    """
    full = pool.broad_start(empty)
    size = len(pool.gram)
    relinearised = pool if pool.likelihood.exact else Pool.at(pool.likelihood, full, pool.design)
    starts = pool.climb(empty, 0.5, size), relinearised.climb(full, 0.5, 2 * size)
    return max(starts, key=lambda start: start.log_evidence - len(start.mean))


def _members(scores: Scores, size: int, *, spread_out: bool) -> Ints:
    """Return the active weights and `size` others.

    The most promising candidates tend to be neighbours, of which only one is needed. So half the places go to
    them, and half are spaced evenly down the ranking. Row order plays no part.
    """
    active, pruned = scores.numbers[scores.active], scores.numbers[~scores.active]
    size = max(size, len(active) // 2)
    if len(pruned) <= size:
        return scores.numbers
    promise = scores.promise[~scores.active]
    order = np.argsort(-promise)
    depth = len(pruned) if spread_out else max(int((promise > 1).sum()), size)
    top = 1 if spread_out else size // 2
    ranks = np.concatenate([np.arange(top), np.linspace(top, depth - 1, size - top).astype(np.intp)])
    return np.sort(np.concatenate([active, pruned[order[ranks]]]))
