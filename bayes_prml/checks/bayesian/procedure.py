"""The checks of the Bayesian polynomial and of the sparse models, put together from their parts."""

import numpy as np

from bayes_prml.checks.bayesian import monte_carlo
from bayes_prml.checks.bayesian.band_settings import check_bands
from bayes_prml.checks.bayesian.bases import bases_of
from bayes_prml.checks.bayesian.draws import MAX_ROWS, inference_data
from bayes_prml.checks.bayesian.evidence import (
    Evidence,
    StoppingRule,
    check_optimum,
    compare_marginal,
)
from bayes_prml.checks.bayesian.penalties import stated_penalty
from bayes_prml.checks.bayesian.posterior import FittedPosterior
from bayes_prml.checks.bayesian.precisions import check_precisions
from bayes_prml.checks.bayesian.predictions import RegressionLikelihood
from bayes_prml.checks.bayesian.probes import probe
from bayes_prml.checks.bayesian.reading import polynomial_posterior, sparse_posterior
from bayes_prml.checks.bayesian.reference import CEILING, Reference, compare_posterior, solve_statement
from bayes_prml.checks.comparisons import ROUNDING, Comparisons
from bayes_prml.checks.data import Training, some
from bayes_prml.checks.powers import compare_raw_posterior
from bayes_prml.core.progress import announce
from bayes_prml.estimators.rvm.linear import SparseLinearModel

MAX_WEIGHTS = 2000
MAX_SAMPLED_WEIGHTS = 600
PREDICTED_ROWS = 200
# A fit is held to its own `tol`, but to no looser one than this many nats.
LOOSEST_TOL = 0.01


def check_polynomial(
    comparisons: Comparisons, data: Training, rng: np.random.Generator, hierarchical: bool
) -> None:
    """Check a BayesianPolynomialRegressor."""
    model = data.model
    if not affordable(comparisons, len(model.powers_)):
        return
    posterior = polynomial_posterior(data)
    if (reference := check_posterior(comparisons, data, posterior)) is None:
        return
    compare_raw_posterior(
        comparisons, data, reference.peak, reference.mean_tolerance, reference.variance_tolerance, rng
    )
    evidence = Evidence(posterior, reference, None)
    _compare_marginal(comparisons, posterior, reference, evidence, model.log_evidence_)
    resolution = (np.finfo(float).eps * (np.abs(data.y).max() or 1.0)) ** 2
    least_noise = max(
        1e-14 * np.average(posterior.likelihood.t**2, weights=posterior.likelihood.weights), resolution
    )
    check_optimum(comparisons, posterior, reference, evidence, StoppingRule(1e-6, 0.0, 1 / least_noise), rng)
    posterior.likelihood.check_own_parameters(comparisons, posterior, reference, 1e-6, rng)
    if len(model.degrees_) > 1:
        comparisons.compare(
            "log evidence of the best degree tried", model.log_evidence_, model.log_evidences_.max(), 1e-6
        )
        comparisons.note(
            f"Only the chosen degree, {model.degree_}, was stated; the others' evidences are the fit's own."
        )
    _check_predictions(comparisons, data, posterior, reference, rng, hierarchical)


def check_sparse(
    comparisons: Comparisons, data: Training, rng: np.random.Generator, hierarchical: bool
) -> None:
    """Check an RVM or a sparse linear model."""
    model = data.model
    if not affordable(comparisons, int(np.isfinite(model.alpha_).sum())):
        return
    posterior = sparse_posterior(bases := bases_of(data))
    pruned = bases.all_weights()[np.isinf(np.atleast_2d(model.alpha_))]
    comparisons.compare("pruned weights", pruned, 0.0, ROUNDING * posterior.cancelled)
    if (reference := check_posterior(comparisons, data, posterior)) is None:
        return
    if isinstance(model, SparseLinearModel):
        _compare_coefficients(comparisons, model, posterior, reference)
    penalty, tol = stated_penalty(comparisons, bases, posterior), min(model.tol, LOOSEST_TOL)
    evidence = check_precisions(comparisons, bases, posterior, reference, penalty, tol, rng)
    _compare_marginal(comparisons, posterior, reference, evidence, model.log_evidence_)
    posterior.likelihood.check_own_parameters(comparisons, posterior, reference, tol, rng)
    if isinstance(posterior.likelihood, RegressionLikelihood):
        check_bands(comparisons, bases, posterior, posterior.likelihood)
    _check_predictions(comparisons, data, posterior, reference, rng, hierarchical)


def _compare_marginal(
    comparisons: Comparisons,
    posterior: FittedPosterior,
    reference: Reference,
    evidence: Evidence,
    fitted: float,
) -> None:
    if posterior.likelihood.exact:
        compare_marginal(comparisons, posterior, reference, evidence, fitted)
    else:
        comparisons.note(
            "The log evidence is Laplace's (7.114); its gradient and gains are of the linearised (7.118)."
        )


def _compare_coefficients(
    comparisons: Comparisons, model: SparseLinearModel, posterior: FittedPosterior, reference: Reference
) -> None:
    """Check that `coef_std_` puts each deviation in its own column."""
    std = np.zeros((posterior.n_outputs, model.n_features_in_ + 1))  # BIAS, being −1, finds the last column
    std[posterior.owner, posterior.source] = np.linalg.norm(reference.peak.root, axis=1)
    std = std[:, :-1]
    comparisons.compare(
        "coef_std_", model.coef_std_, std, reference.variance_tolerance * std, ceiling=CEILING * std
    )


def affordable(comparisons: Comparisons, size: int) -> bool:
    if size > MAX_WEIGHTS:
        comparisons.require("number of weights", size, MAX_WEIGHTS, False)
        comparisons.note(
            f"Nothing was checked: the model has {size:,} weights, and the limit is {MAX_WEIGHTS:,}."
        )
    return size <= MAX_WEIGHTS


def check_posterior(comparisons: Comparisons, data: Training, posterior: FittedPosterior) -> Reference | None:
    announce("Check: finding the mode and Hessian in PyMC")
    reference = solve_statement(posterior)
    if not reference.peak.converged:
        comparisons.require("PyMC's mode: condition number", reference.peak.condition, np.nan, False)
        comparisons.note(
            "PyMC's mode could not be found to working accuracy. Scaling the inputs usually helps."
        )
        return None
    comparisons.note(
        f"The posterior over {len(posterior.mean):,} unpruned weights, and the evidence, were checked on all "
        f"{len(posterior.design):,} rows against PyMC's density and its automatic derivatives."
    )
    compare_posterior(comparisons, posterior, reference, data.model.log_evidence_)
    return reference


def _check_predictions(
    comparisons: Comparisons,
    data: Training,
    posterior: FittedPosterior,
    reference: Reference,
    rng: np.random.Generator,
    hierarchical: bool,
) -> None:
    likelihood, at = posterior.likelihood, some(len(posterior.design), PREDICTED_ROWS, rng)
    comparisons.note(f"Predictions were compared at {len(at):,} of the rows.")
    predicted = likelihood.compare_predictions(
        comparisons, probe(comparisons, data, posterior, at, rng), reference
    )
    if not can_sample(comparisons, len(posterior.mean), likelihood.exact):
        return
    if likelihood.exact:
        run = monte_carlo.check_exact(comparisons, posterior, reference, at, rng)
    else:
        run = monte_carlo.measure_laplace(comparisons, posterior, reference, at, predicted[: len(at)], rng)
    comparisons.idata = inference_data(data, posterior, run.points, rng, run.statistics)
    if len(posterior.design) > MAX_ROWS:
        comparisons.note(
            f"The predictive draws and log likelihood in idata are for {MAX_ROWS:,} rows taken at random."
        )
    monte_carlo.measure_joint(comparisons, posterior, reference, at, rng)
    if hierarchical:
        monte_carlo.measure_hierarchical(comparisons, posterior, reference, at, rng)


def can_sample(comparisons: Comparisons, size: int, judged: bool) -> bool:
    if not size:
        comparisons.note("Every basis is pruned, so there is no weight to sample.")
    elif size > MAX_SAMPLED_WEIGHTS:
        left_out = comparisons.not_judged if judged else comparisons.not_measured
        left_out(
            "the posterior against NUTS",
            f"NUTS was not run: there are more than {MAX_SAMPLED_WEIGHTS} weights.",
        )
    return 0 < size <= MAX_SAMPLED_WEIGHTS
