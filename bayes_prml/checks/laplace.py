"""The fitted posterior against the mode and exact Hessian of its PyMC statement."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import log_softmax

from bayes_prml.checks.claim import Claim
from bayes_prml.checks.density import Density, Peak, find_peak
from bayes_prml.checks.ledger import ROUNDING, Ledger
from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.models import bayesian

# In posterior deviations, relative variance or nats: a closed form is exact, and Newton's method stops short.
CLOSED_FORM, ITERATED = 1e-6, 1e-3
# In the same units: a larger difference is never passed, however ill-conditioned the problem.
CEILING = 0.05


@dataclass(frozen=True)
class Twin:
    """The statement's posterior, and how closely a correct fit can be expected to match it."""

    density: Density
    peak: Peak
    mean_room: float  # in posterior deviations
    variance_room: float  # relative
    evidence_room: float  # in nats


def statement(claim: Claim, *, hierarchical: bool = False, at: Ints | slice = slice(None)) -> Any:
    """State the claim's model, its precisions fixed or given hyperpriors whose means they are."""
    model = _statement(claim, hierarchical, at)
    model.check_bounds = False  # no parameter can leave its range, and testing that takes a third of the time
    return model


def _statement(claim: Claim, hierarchical: bool, at: Ints | slice) -> Any:
    alpha: Any = claim.alpha
    if claim.n_outputs > 1:
        alpha = np.where(claim.owner == np.arange(claim.n_outputs)[:, None], claim.alpha, np.inf)
    beta: Any = claim.beta
    if hierarchical:
        alpha = alpha[0] if claim.shared_precision else alpha
        # The weights kept are those that the data determine, and for them the centred form mixes best.
        alpha = bayesian.Hyperprior(alpha, centred=True) if claim.learned_alpha else alpha
        beta = bayesian.Hyperprior(beta) if claim.learned_beta else beta
    if claim.family == "gaussian":
        design, t, weights = claim.compressed
        return bayesian.gaussian_regression(
            design, t, weight_precision=alpha, noise_precision=beta, sample_weight=weights
        )
    rows, weights = (claim.design[at], claim.t[at]), claim.weights[at]
    if claim.family == "bernoulli":
        return bayesian.bernoulli_classifier(*rows, weight_precision=alpha, sample_weight=weights)
    return bayesian.softmax_classifier(
        *rows, weight_precision=alpha, one_against_rest=claim.family == "ovr", sample_weight=weights
    )


def find_twin(claim: Claim) -> Twin:
    """Solve the statement. The density is strictly concave, so where the search starts does not matter."""
    density = Density(statement(claim))
    peak = find_peak(density, np.nan_to_num(claim.mean, posinf=0, neginf=0))
    base = CLOSED_FORM if claim.family == "gaussian" else ITERATED
    # The sums that form the outputs, in units of the noise, before their terms cancel.
    reach = np.sqrt(claim.beta * claim.weights) * (
        np.abs(claim.design) @ np.abs(peak.mode) + abs(claim.offset)
    )
    size, count = float(np.linalg.norm(reach)), float(claim.weights.sum())
    return Twin(
        density,
        peak,
        mean_room=base + ROUNDING * np.sqrt(peak.condition) * size,
        variance_room=base + ROUNDING * peak.condition,
        evidence_room=base
        + ROUNDING * (peak.condition + size * np.sqrt(count) + count + abs(peak.log_density)),
    )


def compare_posterior(ledger: Ledger, claim: Claim, twin: Twin, log_evidence: float) -> None:
    """Hold the mean, covariance and evidence against PyMC's."""
    peak = twin.peak
    deviation = np.linalg.norm(peak.root, axis=1)
    ledger.compare(
        "posterior mode", claim.mean, peak.mode, twin.mean_room * deviation, ceiling=CEILING * deviation
    )
    if claim.mean.size:
        # Correlated weights can each be near their mode and together far from it.
        distance = np.linalg.norm(np.linalg.solve(peak.root, claim.mean - peak.mode))
        ledger.vanishes("distance from the mode, in deviations", distance, twin.mean_room, ceiling=CEILING)
    scale = np.outer(deviation, deviation)
    ledger.compare(
        "covariance against the inverse Hessian",
        claim.covariance,
        peak.covariance,
        twin.variance_room * scale,
        ceiling=CEILING * scale,
    )
    ledger.compare("log evidence", log_evidence, peak.log_evidence, twin.evidence_room, ceiling=CEILING)


def compare_predictive(ledger: Ledger, claim: Claim, twin: Twin, at: Ints, mean: Floats, std: Floats) -> None:
    """Hold `predict` against (3.58) and (3.59) written out on PyMC's posterior."""
    design = claim.design[at]
    spread = np.linalg.norm(design @ twin.peak.root, axis=1)
    expected = np.hypot(spread, claim.beta**-0.5)
    rounding = ROUNDING * (np.abs(design) @ np.abs(twin.peak.mode) + abs(claim.offset))
    ledger.compare(
        "predictive mean",
        mean,
        design @ twin.peak.mode + claim.offset,
        twin.mean_room * expected + rounding,
        ceiling=CEILING * expected + rounding,
    )
    ledger.compare(
        "predictive deviation", std, expected, twin.variance_room * expected, ceiling=CEILING * expected
    )


def compare_probabilities(ledger: Ledger, claim: Claim, twin: Twin, at: Ints, proba: Floats) -> None:
    """Hold `predict_proba` against (4.155) written out on PyMC's Laplace approximation."""
    a, shaken = claim.outputs(twin.peak.mode, at), claim.outputs(twin.peak.root.T, at)
    if claim.family == "softmax":
        # softmaxₖ = 1 / Σⱼ exp(aⱼ − aₖ), and each difference is moderated as a logit of its own.
        odds = [_moderate(a - a[:, [k]], shaken - shaken[..., [k]]) for k in range(claim.n_outputs)]
        log_p = log_softmax(-np.logaddexp.reduce(odds, axis=2).T, axis=1)
    else:
        log_p = claim.log_probabilities(_moderate(a, shaken))
    ledger.compare(
        "probabilities", proba, np.exp(log_p), twin.mean_room + twin.variance_room, ceiling=CEILING
    )


def _moderate(mean: Floats, shaken: Floats) -> Floats:
    return np.asarray(mean / np.sqrt(1 + np.pi * np.sum(shaken**2, axis=0) / 8))
