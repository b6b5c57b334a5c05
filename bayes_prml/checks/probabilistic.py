"""The checks of the Bayesian polynomial, RVR and RVC, put together from their parts."""

import numpy as np

from bayes_prml.checks import laplace, monte_carlo
from bayes_prml.checks.candidates import least_alpha, nominate
from bayes_prml.checks.claim import Claim, all_weights, polynomial_claim, relevance_claim
from bayes_prml.checks.data import Fit, some
from bayes_prml.checks.draws import MAX_ROWS, inference_data
from bayes_prml.checks.evidence import Evidence, Promise, check_optimum, check_pruned, compare_marginal
from bayes_prml.checks.laplace import Twin
from bayes_prml.checks.ledger import ROUNDING, Ledger
from bayes_prml.checks.powers import compare_raw_posterior
from bayes_prml.core.progress import announce

MAX_WEIGHTS = 2000
MAX_SAMPLED_WEIGHTS = 600
PREDICTED_ROWS = 200
# A fit is held to its own `tol`, but to no looser one than this many nats.
LOOSEST_TOL = 0.01
# RVR learns no noise precision above this, over the mean square of the modelled target.
GREATEST_BETA = 1e6


def check_polynomial(ledger: Ledger, fit: Fit, rng: np.random.Generator, hierarchical: bool) -> None:
    """Check a BayesianPolynomialRegressor."""
    model = fit.model
    if not _affordable(ledger, len(model.powers_)):
        return
    claim = polynomial_claim(fit)
    if (twin := _check_posterior(ledger, fit, claim)) is None:
        return
    compare_raw_posterior(ledger, fit, twin.peak, twin.mean_room, twin.variance_room, rng)
    evidence = Evidence(claim, twin, None)
    compare_marginal(ledger, claim, twin, evidence, model.log_evidence_)
    resolution = (np.finfo(float).eps * (np.abs(fit.y).max() or 1.0)) ** 2
    least_noise = max(1e-14 * np.average(claim.t**2, weights=claim.weights), resolution)
    check_optimum(ledger, claim, twin, evidence, Promise(1e-6, 0.0, 1 / least_noise), rng)
    if len(model.degrees_) > 1:
        ledger.compare(
            "log evidence of the best degree tried", model.log_evidence_, model.log_evidences_.max(), 1e-6
        )
        ledger.note(
            f"Only the chosen degree, {model.degree_}, was stated; the others' evidences are the fit's own."
        )
    _check_predictions(ledger, fit, claim, twin, rng, hierarchical)


def check_relevance(ledger: Ledger, fit: Fit, rng: np.random.Generator, hierarchical: bool) -> None:
    """Check an RVR or RVC."""
    model = fit.model
    if not _affordable(ledger, int(np.isfinite(model.alpha_).sum())):
        return
    claim = relevance_claim(fit)
    pruned = all_weights(model)[np.isinf(np.atleast_2d(model.alpha_))]
    ledger.compare("pruned weights", pruned, 0.0, ROUNDING * abs(claim.offset))
    if (twin := _check_posterior(ledger, fit, claim)) is None:
        return
    candidates = nominate(fit, claim, twin.peak)
    announce("Check: maximising the evidence in PyMC")
    evidence, largest_beta = Evidence(claim, twin, candidates), np.inf
    if claim.family == "gaussian":
        compare_marginal(ledger, claim, twin, evidence, model.log_evidence_)
        largest_beta = GREATEST_BETA / (
            np.average(claim.t**2, weights=claim.weights) or claim.offset**2 or 1.0
        )
    else:
        ledger.note(
            "The log evidence is Laplace's (7.114); its gradient and gains are of the linearised (7.118)."
        )
    promise = Promise(min(model.tol, LOOSEST_TOL), least_alpha(claim, twin.peak), largest_beta)
    check_optimum(ledger, claim, twin, evidence, promise, rng)
    check_pruned(ledger, twin, evidence, candidates, promise.tol)
    _check_predictions(ledger, fit, claim, twin, rng, hierarchical)


def _affordable(ledger: Ledger, size: int) -> bool:
    if size > MAX_WEIGHTS:
        ledger.require("number of weights", size, MAX_WEIGHTS, False)
        ledger.note(f"Nothing was checked: the model has {size:,} weights, and the limit is {MAX_WEIGHTS:,}.")
    return size <= MAX_WEIGHTS


def _check_posterior(ledger: Ledger, fit: Fit, claim: Claim) -> Twin | None:
    announce("Check: finding the mode and Hessian in PyMC")
    twin = laplace.find_twin(claim)
    if not twin.peak.converged:
        ledger.require("PyMC's mode: condition number", twin.peak.condition, np.nan, False)
        ledger.note("PyMC's mode could not be found to working accuracy. Scaling the inputs usually helps.")
        return None
    ledger.note(
        f"The posterior over {len(claim.mean):,} unpruned weights, and the evidence, were checked on all "
        f"{len(claim.t):,} rows against PyMC's density and its automatic derivatives."
    )
    laplace.compare_posterior(ledger, claim, twin, fit.model.log_evidence_)
    return twin


def _check_predictions(
    ledger: Ledger, fit: Fit, claim: Claim, twin: Twin, rng: np.random.Generator, hierarchical: bool
) -> None:
    model, at = fit.model, some(len(claim.t), PREDICTED_ROWS, rng)
    ledger.note(f"Predictions were compared at {len(at):,} of the rows.")
    if claim.family == "gaussian":
        book = {"variance": "book"} if getattr(model, "variance", "book") != "book" else {}
        if book:
            ledger.note("The deviation checked is the book's (7.91), without the augmented term.")
        mean, std = model.predict(fit.inputs(at), return_std=True, **book)
        laplace.compare_predictive(ledger, claim, twin, at, mean, std)
    else:
        proba = model.predict_proba(fit.inputs(at))
        laplace.compare_probabilities(ledger, claim, twin, at, proba)
    if not _can_sample(ledger, len(claim.mean)):
        return
    if claim.family == "gaussian":
        run = monte_carlo.check_exact(ledger, claim, twin, at, mean, std, rng)
    else:
        run = monte_carlo.measure_laplace(ledger, claim, twin, at, proba, rng)
    ledger.idata = inference_data(fit, claim, run.points, rng, run.statistics)
    if len(claim.t) > MAX_ROWS:
        ledger.note(
            f"The predictive draws and log likelihood in idata are for {MAX_ROWS:,} rows taken at random."
        )
    if hierarchical:
        monte_carlo.measure_hierarchical(ledger, claim, twin, at, rng)


def _can_sample(ledger: Ledger, size: int) -> bool:
    if not size:
        ledger.note("Every basis is pruned, so there is no weight to sample.")
    elif size > MAX_SAMPLED_WEIGHTS:
        ledger.note(f"NUTS was not run: there are more than {MAX_SAMPLED_WEIGHTS} weights.")
    return 0 < size <= MAX_SAMPLED_WEIGHTS
