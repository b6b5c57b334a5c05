"""The fitted posterior against the mode and exact Hessian of its PyMC statement."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import log_softmax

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
    """State the posterior's model, its precisions fixed or given hyperpriors whose means they are."""
    model = _statement(posterior, hierarchical, at)
    model.check_bounds = False  # no parameter can leave its range, and testing that takes a third of the time
    return model


def _statement(posterior: FittedPosterior, hierarchical: bool, at: Ints | slice) -> Any:
    alpha: Any = posterior.alpha
    if posterior.n_outputs > 1:
        alpha = np.where(posterior.owner == np.arange(posterior.n_outputs)[:, None], posterior.alpha, np.inf)
    beta: Any = posterior.beta
    if hierarchical:
        alpha = alpha[0] if posterior.shared_precision else alpha
        # The weights kept are those that the data determine, and for them the centred form mixes best.
        alpha = bayesian.Hyperprior(alpha, centred=True) if posterior.learned_alpha else alpha
        beta = bayesian.Hyperprior(beta) if posterior.learned_beta else beta
    if posterior.family == "gaussian":
        design, t, weights = posterior.compressed
        return bayesian.gaussian_regression(
            design, t, weight_precision=alpha, noise_precision=beta, sample_weight=weights
        )
    rows, weights = (posterior.design[at], posterior.t[at]), posterior.weights[at]
    if posterior.family == "bernoulli":
        return bayesian.bernoulli_classifier(*rows, weight_precision=alpha, sample_weight=weights)
    return bayesian.softmax_classifier(
        *rows, weight_precision=alpha, one_against_rest=posterior.family == "ovr", sample_weight=weights
    )


def solve_statement(posterior: FittedPosterior) -> Reference:
    """Solve the statement. The density is strictly concave, so where the search starts does not matter."""
    density = Density(statement(posterior))
    peak = find_peak(density, np.nan_to_num(posterior.mean, posinf=0, neginf=0))
    base = CLOSED_FORM if posterior.family == "gaussian" else ITERATED
    # The sums that form the outputs, in units of the noise, before their terms cancel.
    reach = np.sqrt(posterior.beta * posterior.weights) * (
        np.abs(posterior.design) @ np.abs(peak.mode) + abs(posterior.offset)
    )
    size, count = float(np.linalg.norm(reach)), float(posterior.weights.sum())
    return Reference(
        density,
        peak,
        mean_tolerance=base + ROUNDING * np.sqrt(peak.condition) * size,
        variance_tolerance=base + ROUNDING * peak.condition,
        evidence_tolerance=base
        + ROUNDING * (peak.condition + size * np.sqrt(count) + count + abs(peak.log_density)),
    )


def compare_posterior(
    comparisons: Comparisons, posterior: FittedPosterior, reference: Reference, log_evidence: float
) -> None:
    """Hold the mean, covariance and evidence against PyMC's."""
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
    comparisons.compare(
        "log evidence", log_evidence, peak.log_evidence, reference.evidence_tolerance, ceiling=CEILING
    )


def compare_predictive(
    comparisons: Comparisons,
    posterior: FittedPosterior,
    reference: Reference,
    at: Ints,
    mean: Floats,
    std: Floats,
) -> None:
    """Hold `predict` against (3.58) and (3.59) written out on PyMC's posterior."""
    design = posterior.design[at]
    spread = np.linalg.norm(design @ reference.peak.root, axis=1)
    expected = np.hypot(spread, posterior.beta**-0.5)
    rounding = ROUNDING * (np.abs(design) @ np.abs(reference.peak.mode) + abs(posterior.offset))
    comparisons.compare(
        "predictive mean",
        mean,
        design @ reference.peak.mode + posterior.offset,
        reference.mean_tolerance * expected + rounding,
        ceiling=CEILING * expected + rounding,
    )
    comparisons.compare(
        "predictive deviation",
        std,
        expected,
        reference.variance_tolerance * expected,
        ceiling=CEILING * expected,
    )


def compare_probabilities(
    comparisons: Comparisons, posterior: FittedPosterior, reference: Reference, at: Ints, proba: Floats
) -> None:
    """Hold `predict_proba` against (4.155) written out on PyMC's Laplace approximation."""
    a, output_root = posterior.outputs(reference.peak.mode, at), posterior.outputs(reference.peak.root.T, at)
    if posterior.family == "softmax":
        # softmaxₖ = 1 / Σⱼ exp(aⱼ − aₖ), and each difference is moderated as a logit of its own.
        odds = [
            _moderate(a - a[:, [k]], output_root - output_root[..., [k]]) for k in range(posterior.n_outputs)
        ]
        log_p = log_softmax(-np.logaddexp.reduce(odds, axis=2).T, axis=1)
    else:
        log_p = posterior.log_probabilities(_moderate(a, output_root))
    comparisons.compare(
        "probabilities",
        proba,
        np.exp(log_p),
        reference.mean_tolerance + reference.variance_tolerance,
        ceiling=CEILING,
    )


def _moderate(mean: Floats, output_root: Floats) -> Floats:
    return np.asarray(mean / np.sqrt(1 + np.pi * np.sum(output_root**2, axis=0) / 8))
