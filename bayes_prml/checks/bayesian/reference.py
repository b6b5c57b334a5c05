"""The fitted posterior against the mode and exact Hessian of its PyMC statement."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayes_prml.checks.bayesian.density import Density, Peak, find_peak
from bayes_prml.checks.bayesian.posterior import FittedPosterior
from bayes_prml.checks.comparisons import ROUNDING, Comparisons
from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.models import bayesian

# In posterior deviations, relative variance or nats: a closed form is exact, and Newton's method stops short.
CLOSED_FORM, ITERATED = 1e-6, 1e-3
# In the same units: a larger difference is never passed, however ill-conditioned the problem.
CEILING = 0.05


@dataclass(frozen=True)
class Reference:
    """The statement's posterior, and how closely a correct fit can be expected to match it."""

    density: Density
    peak: Peak
    mean_tolerance: float  # in posterior deviations
    variance_tolerance: float  # relative
    evidence_tolerance: float  # in nats


def statement(
    posterior: FittedPosterior, *, hierarchical: bool = False, at: Ints | slice = slice(None)
) -> Any:
    """State the fitted model, its precisions fixed or given hyperpriors whose means they are."""
    alpha: Any = posterior.alpha
    if posterior.n_outputs > 1:
        alpha = np.where(posterior.owner == np.arange(posterior.n_outputs)[:, None], posterior.alpha, np.inf)
    if hierarchical and posterior.learned_alpha:
        # The weights kept are those that the data determine, and for them the centred form mixes best.
        alpha = bayesian.Hyperprior(alpha[0] if posterior.shared_precision else alpha, centred=True)
    model = posterior.likelihood.statement(posterior, alpha, at, hierarchical)
    model.check_bounds = False  # no parameter can leave its range, and testing that takes a third of the time
    return model


def linearised(posterior: FittedPosterior, w: Floats) -> Density:
    """State the Gaussian model that has the likelihood's slope, and its defined curvature, at the weights w."""
    U, r = (part.ravel() for part in posterior.linearise(w))
    t = posterior.design @ w + r / U
    return Density(
        bayesian.gaussian_regression(
            posterior.design, t, weight_precision=posterior.alpha, noise_precision=U**2
        )
    )


def solve_statement(posterior: FittedPosterior) -> Reference:
    """Solve the statement. Most densities are concave, and then where the search starts does not matter."""
    density = Density(statement(posterior))
    peak = find_peak(density, np.nan_to_num(posterior.mean, posinf=0, neginf=0))
    if peak.converged and not posterior.likelihood.true_curvature:
        gaussian = find_peak(linearised(posterior, peak.mode), peak.mode)
        peak = replace(peak, root=gaussian.root, converged=gaussian.converged)
    base = CLOSED_FORM if posterior.likelihood.exact else ITERATED
    # The sums that form the outputs, in units of the noise, before their terms cancel.
    reach = np.sqrt(posterior.likelihood.precisions) * (
        np.abs(posterior.design) @ np.abs(peak.mode) + posterior.cancelled
    )
    size, count = float(np.linalg.norm(reach)), float(posterior.likelihood.weights.sum())
    return Reference(
        density,
        peak,
        mean_tolerance=base + ROUNDING * np.sqrt(peak.condition) * size,
        variance_tolerance=base + ROUNDING * peak.condition,
        evidence_tolerance=base
        + ROUNDING * (peak.condition + size * np.sqrt(count) + count + abs(peak.log_density)),
    )


def compare_posterior(
    comparisons: Comparisons, posterior: FittedPosterior, reference: Reference, log_evidence: float | None
) -> None:
    """Hold the mean, the covariance and any evidence against PyMC's."""
    peak = reference.peak
    deviation = np.linalg.norm(peak.root, axis=1)
    comparisons.compare(
        "posterior mode",
        posterior.mean,
        peak.mode,
        reference.mean_tolerance * deviation,
        ceiling=CEILING * deviation,
    )
    if posterior.mean.size:
        # Correlated weights can each be near their mode and together far from it.
        distance = np.linalg.norm(np.linalg.solve(peak.root, posterior.mean - peak.mode))
        comparisons.vanishes(
            "distance from the mode, in deviations", distance, reference.mean_tolerance, ceiling=CEILING
        )
    scale = np.outer(deviation, deviation)
    comparisons.compare(
        "covariance against the inverse Hessian",
        posterior.covariance,
        peak.covariance,
        reference.variance_tolerance * scale,
        ceiling=CEILING * scale,
    )
    if log_evidence is not None:
        expected = peak.log_evidence + posterior.likelihood.log_jacobian
        comparisons.compare(
            "log evidence", log_evidence, expected, reference.evidence_tolerance, ceiling=CEILING
        )
