"""Whether each function that a sparse model keeps is worth the penalty for keeping it."""

from dataclasses import dataclass, replace

import numpy as np

from bayes_prml.checks.bayesian.bases import BIAS, Bases
from bayes_prml.checks.bayesian.candidates import best_addition
from bayes_prml.checks.bayesian.density import Density, find_peak
from bayes_prml.checks.bayesian.posterior import FittedPosterior
from bayes_prml.checks.bayesian.reference import CEILING, Reference, linearised, solve_statement
from bayes_prml.checks.comparisons import ROUNDING, Comparisons
from bayes_prml.core.arrays import Floats

# Under Laplace's approximation the solver lets a kept function fall this many nats short of its penalty.
LAPLACE_MARGIN = 1.0


def stated_penalty(comparisons: Comparisons, bases: Bases, posterior: FittedPosterior) -> float:
    """Return the penalty in nats for each function but the bias. An automatic one is taken as given, up to its cap."""
    model = bases.data.model
    if not isinstance(model.sparsity, str):
        if model.sparsity or model.sparsity_:
            comparisons.compare("sparsity_", model.sparsity_, model.sparsity, 0.0)
        return float(model.sparsity)
    copies = bases.data.weights.sum() / len(bases.data.distinct()[0])
    # A staged fit sets its penalty in its first stage, which may have more candidates than its last.
    count = len(bases.candidates()[0]) + (0 if bases.data.tried is None else len(bases.data.rows))
    cap = penalty_for(count * posterior.n_outputs, copies)
    comparisons.compare("sparsity_", model.sparsity_, np.clip(model.sparsity_, 0, cap), ROUNDING * cap)
    return float(model.sparsity_)


def penalty_for(n_candidates: int, copies: float) -> float:
    """Return the automatic penalty, under which a useless candidate is seldom kept."""
    z = max(2 * np.log(n_candidates), 1.0) * max(copies, 1.0)
    return float(z - 1 - np.log(z)) / 2


def check_kept(
    comparisons: Comparisons,
    posterior: FittedPosterior,
    reference: Reference,
    penalty: float,
    floor: float,
    tol: float,
) -> None:
    """Judge that no deletion gains, by PyMC's mode and Hessian.

    Laplace's approximation values a function differently at the mode with it and at the mode without it. It has
    earned its place if either value reaches the penalty.
    """
    peak, exact = reference.peak, posterior.likelihood.exact
    penalised = np.flatnonzero(posterior.source != BIAS)
    variances, mean, alpha = (
        np.sum(peak.root**2, axis=1)[penalised],
        peak.mode[penalised],
        posterior.alpha[penalised],
    )
    worth = (mean**2 / variances + np.log(alpha * variances)) / 2  # (7.97), by way of (7.104) and (7.105)
    allowed = 2 * tol + (0.0 if exact else LAPLACE_MARGIN)
    for position in [] if exact else np.flatnonzero(penalty - worth > allowed):
        worth[position] = max(
            worth[position], _worth_from_outside(posterior, reference, penalised[position], floor)
        )
    comparisons.vanishes(
        "gain from deleting a kept basis, its penalty included",
        penalty - worth,
        allowed + reference.evidence_tolerance,
        ceiling=allowed + CEILING,
    )


@dataclass(frozen=True)
class _Restricted:
    """A density along some of its coordinate `axes`, the other coordinates being 0."""

    density: Density
    axes: Floats

    def __call__(self, x: Floats) -> tuple[float, Floats]:
        value, gradient = self.density(self.axes @ x)
        return value, gradient @ self.axes

    def curvature(self, x: Floats, axes: Floats) -> Floats:
        return self.density.curvature(self.axes @ x, self.axes @ axes)


def _worth_from_outside(posterior: FittedPosterior, reference: Reference, i: int, floor: float) -> float:
    """Return weight i's predicted gain at the mode without it, or what a refit then gains if that is less."""
    own, others = np.hsplit(np.roll(np.eye(len(posterior.mean)), -i, axis=1), [1])
    without = find_peak(_Restricted(reference.density, others), reference.peak.mode @ others)
    mode = others @ without.mode
    density = reference.density if posterior.likelihood.true_curvature else linearised(posterior, mode)
    hessian = density.curvature(mode, np.hstack([own, others @ without.root]))
    curvature = hessian[:1, 0] - posterior.alpha[i]
    explained = hessian[0, 1:] @ np.linalg.solve(hessian[1:, 1:], hessian[1:, 0])
    sparsity, quality = curvature - explained, reference.density(mode)[1][[i]]
    (predicted,), (alpha,) = best_addition(sparsity, quality, curvature, floor)
    if not predicted:
        return 0.0
    # The restricted density still holds weight i's prior at 0, and `without` may have had another curvature.
    excess = np.log(posterior.alpha[i] / (2 * np.pi)) + np.linalg.slogdet(hessian[1:, 1:])[1]
    before = without.log_evidence - excess / 2
    refitted = solve_statement(replace(posterior, alpha=np.where(own[:, 0], alpha, posterior.alpha)))
    return float(min(predicted, refitted.peak.log_evidence - before))
