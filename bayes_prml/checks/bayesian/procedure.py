"""The checks of the Bayesian polynomial, RVR and RVC, put together from their parts."""

import numpy as np

from bayes_prml.checks.bayesian import monte_carlo
from bayes_prml.checks.bayesian import reference as laplace
from bayes_prml.checks.bayesian.candidates import least_alpha, nominate
from bayes_prml.checks.bayesian.draws import MAX_ROWS, inference_data
from bayes_prml.checks.bayesian.evidence import (
    Evidence,
    Promise,
    check_optimum,
    check_pruned,
    compare_marginal,
)
from bayes_prml.checks.bayesian.posterior import (
    FittedPosterior,
    all_weights,
    polynomial_posterior,
    sparse_posterior,
)
from bayes_prml.checks.bayesian.reference import Reference
from bayes_prml.checks.comparisons import ROUNDING, Comparisons
from bayes_prml.checks.data import Training, some
from bayes_prml.checks.powers import compare_raw_posterior
from bayes_prml.core.progress import announce

MAX_WEIGHTS = 2000
MAX_SAMPLED_WEIGHTS = 600
PREDICTED_ROWS = 200
# A fit is held to its own `tol`, but to no looser one than this many nats.
LOOSEST_TOL = 0.01
# RVR learns no noise precision above this, over the mean square of the modelled target.
GREATEST_BETA = 1e6


def check_polynomial(
    comparisons: Comparisons, data: Training, rng: np.random.Generator, hierarchical: bool
) -> None:
    """Check a BayesianPolynomialRegressor."""
    model = data.model
    if not _affordable(comparisons, len(model.powers_)):
        return
    posterior = polynomial_posterior(data)
    if (reference := _check_posterior(comparisons, data, posterior)) is None:
        return
    compare_raw_posterior(
        comparisons, data, reference.peak, reference.mean_tolerance, reference.variance_tolerance, rng
    )
    evidence = Evidence(posterior, reference, None)
    compare_marginal(comparisons, posterior, reference, evidence, model.log_evidence_)
    resolution = (np.finfo(float).eps * (np.abs(data.y).max() or 1.0)) ** 2
    least_noise = max(1e-14 * np.average(posterior.t**2, weights=posterior.weights), resolution)
    check_optimum(comparisons, posterior, reference, evidence, Promise(1e-6, 0.0, 1 / least_noise), rng)
    if len(model.degrees_) > 1:
        comparisons.compare(
            "log evidence of the best degree tried", model.log_evidence_, model.log_evidences_.max(), 1e-6
        )
        comparisons.note(
            f"Only the chosen degree, {model.degree_}, was stated; the others' evidences are the fit's own."
        )
    _check_predictions(comparisons, data, posterior, reference, rng, hierarchical)


def check_relevance(
    comparisons: Comparisons, data: Training, rng: np.random.Generator, hierarchical: bool
) -> None:
    """Check an RVR or RVC."""
    model = data.model
    if not _affordable(comparisons, int(np.isfinite(model.alpha_).sum())):
        return
    posterior = sparse_posterior(data)
    pruned = all_weights(model)[np.isinf(np.atleast_2d(model.alpha_))]
    comparisons.compare("pruned weights", pruned, 0.0, ROUNDING * abs(posterior.offset))
    if (reference := _check_posterior(comparisons, data, posterior)) is None:
        return
    candidates = nominate(data, posterior, reference.peak)
    announce("Check: maximising the evidence in PyMC")
    evidence, largest_beta = Evidence(posterior, reference, candidates), np.inf
    if posterior.family == "gaussian":
        compare_marginal(comparisons, posterior, reference, evidence, model.log_evidence_)
        largest_beta = GREATEST_BETA / (
            np.average(posterior.t**2, weights=posterior.weights) or posterior.offset**2 or 1.0
        )
    else:
        comparisons.note(
            "The log evidence is Laplace's (7.114); its gradient and gains are of the linearised (7.118)."
        )
    promise = Promise(min(model.tol, LOOSEST_TOL), least_alpha(posterior, reference.peak), largest_beta)
    check_optimum(comparisons, posterior, reference, evidence, promise, rng)
    check_pruned(comparisons, reference, evidence, candidates, promise.tol)
    _check_predictions(comparisons, data, posterior, reference, rng, hierarchical)


def _affordable(comparisons: Comparisons, size: int) -> bool:
    if size > MAX_WEIGHTS:
        comparisons.require("number of weights", size, MAX_WEIGHTS, False)
        comparisons.note(
            f"Nothing was checked: the model has {size:,} weights, and the limit is {MAX_WEIGHTS:,}."
        )
    return size <= MAX_WEIGHTS


def _check_posterior(
    comparisons: Comparisons, data: Training, posterior: FittedPosterior
) -> Reference | None:
    announce("Check: finding the mode and Hessian in PyMC")
    reference = laplace.solve_statement(posterior)
    if not reference.peak.converged:
        comparisons.require("PyMC's mode: condition number", reference.peak.condition, np.nan, False)
        comparisons.note(
            "PyMC's mode could not be found to working accuracy. Scaling the inputs usually helps."
        )
        return None
    comparisons.note(
        f"The posterior over {len(posterior.mean):,} unpruned weights, and the evidence, were checked on all "
        f"{len(posterior.t):,} rows against PyMC's density and its automatic derivatives."
    )
    laplace.compare_posterior(comparisons, posterior, reference, data.model.log_evidence_)
    return reference


def _check_predictions(
    comparisons: Comparisons,
    data: Training,
    posterior: FittedPosterior,
    reference: Reference,
    rng: np.random.Generator,
    hierarchical: bool,
) -> None:
    model, at = data.model, some(len(posterior.t), PREDICTED_ROWS, rng)
    comparisons.note(f"Predictions were compared at {len(at):,} of the rows.")
    if posterior.family == "gaussian":
        book = {"variance": "book"} if getattr(model, "variance", "book") != "book" else {}
        if book:
            comparisons.note("The deviation checked is the book's (7.91), without the augmented term.")
        mean, std = model.predict(data.inputs(at), return_std=True, **book)
        laplace.compare_predictive(comparisons, posterior, reference, at, mean, std)
    else:
        proba = model.predict_proba(data.inputs(at))
        laplace.compare_probabilities(comparisons, posterior, reference, at, proba)
    if not _can_sample(comparisons, len(posterior.mean)):
        return
    if posterior.family == "gaussian":
        run = monte_carlo.check_exact(comparisons, posterior, reference, at, mean, std, rng)
    else:
        run = monte_carlo.measure_laplace(comparisons, posterior, reference, at, proba, rng)
    comparisons.idata = inference_data(data, posterior, run.points, rng, run.statistics)
    if len(posterior.t) > MAX_ROWS:
        comparisons.note(
            f"The predictive draws and log likelihood in idata are for {MAX_ROWS:,} rows taken at random."
        )
    if hierarchical:
        monte_carlo.measure_hierarchical(comparisons, posterior, reference, at, rng)


def _can_sample(comparisons: Comparisons, size: int) -> bool:
    if not size:
        comparisons.note("Every basis is pruned, so there is no weight to sample.")
    elif size > MAX_SAMPLED_WEIGHTS:
        comparisons.note(f"NUTS was not run: there are more than {MAX_SAMPLED_WEIGHTS} weights.")
    return 0 < size <= MAX_SAMPLED_WEIGHTS
