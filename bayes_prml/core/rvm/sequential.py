"""The sequential solver of section 7.2.2, in rounds: score every candidate, then climb within a small pool."""

import numpy as np

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.progress import announce
from bayes_prml.core.rvm import moves
from bayes_prml.core.rvm.basis import Basis
from bayes_prml.core.rvm.classification import project
from bayes_prml.core.rvm.model import Design, Fit, Likelihood, Posterior
from bayes_prml.core.rvm.scores import Scores, score

NEW = 100
STATS = {}


def maximise(likelihood: Likelihood, basis: Basis, *, tol: float, max_rounds: int) -> Fit:
    everything = np.arange(likelihood.n_outputs * basis.size)
    posterior = likelihood.posterior(Design.of(basis, everything[:0]), np.empty(0), np.empty(0))
    record, least, idle, caution = posterior.log_evidence, np.inf, 0, 0
    STATS["steps"] = 0
    for count in range(max_rounds + 1):
        scores = score(likelihood, posterior, everything)
        if scores.settled(tol) or count == max_rounds:
            break
        gain = scores.gains.max()
        announce(
            f"RVM round {count + 1}: {len(posterior.mean)} weights, best move {gain:.2g} nats (aim {tol:.2g})"
        )
        idle = 0 if posterior.log_evidence > record + tol or gain < 0.7 * least else idle + 1
        record, least = max(record, posterior.log_evidence), min(least, gain)
        if idle >= 4 and not likelihood.exact:
            idle, caution, least = 0, caution + 1, gain
        pool = Design.of(basis, _pool(scores, NEW))
        posterior = _climb(likelihood, posterior, pool, tol / 2, caution)
    STATS["caution"] = caution
    return Fit(posterior, max(count, 1), scores.settled(tol))


def _pool(scores: Scores, size: int) -> Ints:
    active, pruned = scores.numbers[scores.active], scores.numbers[~scores.active]
    size = max(size, len(active) // 2)
    if len(pruned) <= 2 * size:
        return scores.numbers
    promise = scores.promise[~scores.active]
    order = np.argsort(-promise)
    useful = max(int((promise > 1).sum()), size)
    ranks = np.linspace(size // 2, useful - 1, size - size // 2).astype(np.intp)
    return np.union1d(active, pruned[np.concatenate([order[: size // 2], order[ranks]])])


def _climb(
    likelihood: Likelihood, posterior: Posterior, pool: Design, tolerance: float, caution: int
) -> Posterior:
    gram, whitener = likelihood.gram(posterior, pool), posterior.whitener
    places, size = np.searchsorted(pool.numbers, posterior.design.numbers), len(pool.numbers)
    explained = whitener @ gram[places]
    explained[:, places] = whitener
    table = np.empty((size, size))
    table[: len(places)] = whitener.T @ explained
    spread, fit, variances = gram.diagonal().copy(), project(pool, posterior.errors), np.zeros(size)
    spread[places], fit[places], variances[places] = 0.0, -posterior.mean, 1 / posterior.ridges
    spread -= np.einsum("ij,ij->j", explained, explained)
    max_steps = max(1, min(20 * size, int(1e9 / size**2) + 50) if caution < 2 else 64 >> caution)
    STATS["steps"] += moves.climb(
        gram,
        table,
        spread,
        fit,
        variances,
        posterior.misfit,
        likelihood.noise(),
        tolerance,
        max_steps,
        1.0 if caution < 2 else 0.5,
    )
    if caution == 1:
        pass
    kept = np.flatnonzero(variances)
    return likelihood.posterior(pool[kept], 1 / variances[kept], -fit[kept], gram[np.ix_(kept, kept)])
