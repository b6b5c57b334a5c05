"""The sequential solver of section 7.2.2, in rounds: score every candidate, then climb within a small pool."""

import numpy as np

from bayes_prml.core.arrays import Ints
from bayes_prml.core.progress import announce
from bayes_prml.core.rvm.candidates import Basis
from bayes_prml.core.rvm.posterior import Design, Fit, Likelihood, Posterior, empty_posterior
from bayes_prml.core.rvm.solvers.damping import Pace
from bayes_prml.core.rvm.solvers.pool import Pool
from bayes_prml.core.rvm.solvers.removals import MOST_REMOVALS, without_dependence
from bayes_prml.core.rvm.solvers.scores import Scores, score

_NEWCOMERS = 100
# What only improves on a solution (an exchange, a short scan) gets another round while it gains this many nats.
_WORTH_A_ROUND = 0.5
# Past this many rows, up to three scans in four cover only the likeliest eighth of the candidates.
_MANY_ROWS = 1500
_SHORT_SCANS = 3


def maximise(likelihood: Likelihood, basis: Basis, *, tol: float, max_rounds: int) -> Fit:
    """Stop when a scan of every candidate finds no move worth `tol` nats."""
    everything = np.arange(likelihood.n_outputs * basis.size)
    posterior, pace = empty_posterior(likelihood, basis), Pace(len(everything), tol)
    scores, short_scans, removals = score(likelihood, posterior, everything), 0, 0
    worth = max(tol, _WORTH_A_ROUND)
    for count in range(1, max_rounds + 1):
        announce(f"RVM round {count}: {len(posterior.mean)} weights, best move {scores.most:.2g} nats")
        before = posterior.log_evidence
        posterior = _round(likelihood, basis, posterior, scores, pace, tol, first=count == 1)
        rising = posterior.log_evidence > before + worth and count < max_rounds

        if rising and basis.n_rows > _MANY_ROWS and short_scans < _SHORT_SCANS:
            size = max(len(everything) // 8, 2 * len(posterior.mean))
            likely = scores.numbers if short_scans else _members(scores, size, spread_out=count == 1)
            scores = score(likelihood, posterior, np.union1d(likely, posterior.design.numbers))
            short_scans += 1
            if scores.most > worth:
                continue

        scores, short_scans = score(likelihood, posterior, everything), 0
        while scores.settled(tol) and not (rising and scores.exchange > worth):
            smaller = without_dependence(likelihood, posterior, tol) if removals < MOST_REMOVALS else None
            if smaller is None:
                return Fit(posterior, count, True)
            posterior, scores, removals = smaller, score(likelihood, smaller, everything), removals + 1
        pace.observe(posterior.log_evidence, float(scores.gains.max()))
        if pace.caution > (1 if likelihood.exact else 9):  # Stalled by rounding, or circling for good.
            break
    return Fit(posterior, count, False)


def _round(
    likelihood: Likelihood,
    basis: Basis,
    posterior: Posterior,
    scores: Scores,
    pace: Pace,
    tol: float,
    *,
    first: bool,
) -> Posterior:
    members = _members(scores, _NEWCOMERS, spread_out=first)
    if len(members) * max(basis.n_rows, len(members)) * 8 > max(basis.workers.memory, 2**30):
        raise ValueError(
            f"The model has grown to {len(posterior.mean):,} weights, which on {basis.n_rows:,} rows is past the "
            "memory budget. Use a wider kernel (a smaller gamma), or raise memory_mb."
        )
    pool = Pool.at(likelihood, posterior, Design.of(basis, members))
    if first:
        posterior = _start(pool, posterior)
        pool = pool.at_posterior(posterior)
    # Polishing a pool while far better moves wait outside it only entrenches its weaker members.
    rough = (
        0.0
        if pace.caution or (first and len(members) == len(scores.numbers))
        else min(scores.most / 100, 0.1)
    )
    return pool.climb(posterior, max(tol / 2, rough), pace.steps(len(members)), pace)


def _start(pool: Pool, empty: Posterior) -> Posterior:
    """Climb roughly from the empty model and from the full one, and go on from the better.

    Each precision is charged a nat, as by AIC; otherwise the full start wins on noise by interpolating it.
    """
    full = pool.broad_start(empty)
    size = len(pool.gram)
    starts = pool.climb(empty, 0.5, size), pool.at_posterior(full).climb(full, 0.5, 2 * size)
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
