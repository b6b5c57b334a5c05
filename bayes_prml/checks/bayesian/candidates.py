"""Finds the pruned bases that a sparse model would gain most by adding. It only nominates them; PyMC judges."""

from dataclasses import dataclass

import numpy as np

from bayes_prml.checks.bayesian.bases import BIAS, Bases
from bayes_prml.checks.bayesian.density import Peak
from bayes_prml.checks.bayesian.posterior import FittedPosterior
from bayes_prml.checks.bayesian.refits import quick_log_evidence, with_basis
from bayes_prml.checks.data import blocks
from bayes_prml.core.arrays import Floats, Ints, Mask
from bayes_prml.core.progress import announce

# The solvers keep each α above this share of its basis's own curvature.
LEAST_ALPHA = 1e-12
# Nor do they add a basis of which the active ones leave less than 2e-10 unexplained; the rest allows
# for their rounding of so small a share.
LEAST_SPARSITY = 2.5e-10
_NOMINEES = 10
# A gain of so many nats fails any check, so there is no need to look for a larger one.
_CLEAR_GAIN = 0.1


@dataclass(frozen=True)
class Nominees:
    """Pruned bases, each with the output that it would feed, its best precision, and its penalty."""

    columns: Floats
    owner: Ints
    alpha: Floats
    penalties: Floats
    scanned: int


def nominate(
    bases: Bases, posterior: FittedPosterior, peak: Peak, penalty: float, others: Ints | None = None
) -> Nominees:
    """Score every pruned basis, or the `others` given, by its sparsity and quality: (7.98) and (7.99)."""
    sources, pruned = (
        _pruned(bases, posterior)
        if others is None
        else (others, np.ones((posterior.n_outputs, len(others)), bool))
    )
    U, r = posterior.linearise(peak.mode)
    B, score = np.einsum("nij,nik->njk", U, U), np.einsum("nij,ni->nj", U, r)
    gain, alpha = np.zeros(pruned.shape), np.ones(pruned.shape)
    for part in blocks(len(sources), len(posterior.design)):
        announce(f"Check: scoring pruned bases, {part.start:,} of {len(sources):,}")
        columns = bases.columns(sources[part])
        own, quality = np.einsum("nkk->kn", B) @ columns**2, score.T @ columns
        for k in range(posterior.n_outputs):
            explained = peak.root.T @ ((posterior.design * B[:, posterior.owner, k]).T @ columns)
            sparsity = own[k] - np.sum(explained**2, axis=0)
            close = np.flatnonzero(sparsity < 1e-6 * own[k])
            sparsity[close] = _unexplained(
                posterior, U, k, columns[:, close], peak.root @ explained[:, close]
            )
            gain[k, part], alpha[k, part] = best_addition(
                sparsity, quality[k], own[k], bases.floors(sources[part])
            )
    penalties = np.where(sources == BIAS, 0.0, penalty)
    net = np.where(pruned & (gain > 0), gain - penalties, -np.inf)
    if penalty and not posterior.likelihood.exact:
        _confirm_by_refits(net, bases, posterior, sources, alpha, penalty)
    best = np.argsort(-net, axis=None)[: min(_NOMINEES, np.isfinite(net).sum())]
    owner, chosen = np.unravel_index(best, gain.shape)
    return Nominees(
        bases.columns(sources[chosen]), owner, alpha[owner, chosen], penalties[chosen], int(pruned.sum())
    )


def _confirm_by_refits(
    net: Floats, bases: Bases, posterior: FittedPosterior, sources: Ints, alpha: Floats, penalty: float
) -> None:
    """Lower each `net` gain to that of a refit, from the highest down to the first that is still a gain."""
    promising = np.argwhere((net > 0) & (sources != BIAS))
    before = quick_log_evidence(posterior) if len(promising) else 0.0
    for k, i in promising[np.argsort(-net[tuple(promising.T)])]:
        announce("Check: refitting with the pruned bases that have a predicted gain")
        larger = with_basis(posterior, bases.columns(sources[[i]])[:, 0], k, alpha[k, i])
        net[k, i] = min(net[k, i], quick_log_evidence(larger) - before - penalty)
        if net[k, i] > _CLEAR_GAIN:
            return


def least_alpha(posterior: FittedPosterior, peak: Peak) -> Floats:
    """Return the lower bound on each active precision."""
    curvature = np.sum(posterior.linearise(peak.mode)[0] ** 2, axis=1)
    return np.asarray(
        LEAST_ALPHA
        * np.einsum("nm,nm,nm->m", curvature[:, posterior.owner], posterior.design, posterior.design)
    )


def _pruned(bases: Bases, posterior: FittedPosterior) -> tuple[Ints, Mask]:
    """Return the sources of the candidates and of the bias, and for each output which of them it does not use."""
    sources, positions = bases.candidates()
    pruned = np.ones((posterior.n_outputs, len(sources) + 1), dtype=bool)
    pruned[:, :-1], pruned[:, -1] = bases.offered(), bases.has_bias
    pruned[posterior.owner, np.r_[positions, len(sources)][posterior.source]] = False  # BIAS is −1
    return np.r_[sources, BIAS], pruned


def _unexplained(posterior: FittedPosterior, U: Floats, output: int, columns: Floats, best: Floats) -> Floats:
    """Return the sparsity as a sum of squares, which cannot cancel; `best` mimics each column."""
    total: Floats = posterior.alpha @ best**2
    for part in blocks(len(total), len(columns) * posterior.n_outputs):
        missed = posterior.outputs(best[:, part].T)
        missed[..., output] -= columns[:, part].T
        total[part] += np.sum(np.einsum("njk,cnk->cnj", U, missed) ** 2, axis=(1, 2))
    return total


def best_addition(s: Floats, q: Floats, own: Floats, floor: Floats | float) -> tuple[Floats, Floats]:
    """Return the gain (7.97) at the best precision (7.101) from `floor` up, and that precision. q² ≤ s gains 0."""
    with np.errstate(all="ignore"):
        alpha = np.maximum(s * (s / (q**2 - s)), np.maximum(LEAST_ALPHA * own, floor))
        gain = (q**2 / (alpha + s) - np.log1p(s / alpha)) / 2
    return np.where((q**2 > s) & (s > LEAST_SPARSITY * own) & np.isfinite(gain), gain, 0.0), alpha
