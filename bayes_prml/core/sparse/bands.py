"""Adds to a fitted model of an amount what its error bars need beyond the posterior of the weights."""

from dataclasses import replace

import numpy as np

from bayes_prml.core.arrays import Floats
from bayes_prml.core.families.observations import Observations
from bayes_prml.core.kernels.settings import KernelSettings
from bayes_prml.core.sparse.bases import Kernels
from bayes_prml.core.sparse.drift import Drift, drift_rate
from bayes_prml.core.sparse.model import SparseModel
from bayes_prml.core.sparse.novelty import cover
from bayes_prml.core.sparse.spec import Spec
from bayes_prml.core.sparse_rows import dense
from bayes_prml.core.terms.factors import WAVE, TermFunctions
from bayes_prml.core.terms.functions import KernelFunctions
from bayes_prml.core.workers import Workers

# Under an exponential the variance raises the mean too. This much raises it by two thirds.
_MOST_FAR_LOG_VARIANCE = 1.0


def with_bands(model: SparseModel, spec: Spec, observed: Observations, workers: Workers) -> SparseModel:
    response, bands = spec.response, spec.bands
    clipped = bands.nonnegative and not response.magnified  # Other predictions are never negative.
    model = replace(model, transform=response.transform, error_scale=bands.error_scale, nonnegative=clipped)
    if not (response.exponential or bands.augmented):
        return model
    rough = response.rough_outputs(observed)
    variance = float(np.cov(rough, aweights=observed.weights, ddof=0))
    if response.exponential:
        model = replace(model, bounds=exponential_bounds(rough, variance))
        variance = min(variance, _MOST_FAR_LOG_VARIANCE)
    if not bands.augmented:
        return model
    coverage = cover(observed.inputs, _rbf(model, spec), variance, workers)
    drifts = tuple(_drift(model, column, rough, observed, workers) for column in spec.dates)
    return replace(model, coverage=replace(coverage, drifts=drifts))


def exponential_bounds(rough: Floats, variance: float) -> tuple[float, float, float]:
    """The exponential would turn one far row into a prediction that outweighs all other errors."""
    reach = max(float(np.ptp(rough)), 4.0)
    return float(rough.min() - 4 * reach), float(rough.max() + reach / 4), max(variance, 1.0)


def _rbf(model: SparseModel, spec: Spec) -> KernelSettings | None:
    for term, kept in zip(spec.terms, model.functions, strict=True):
        if isinstance(term, Kernels) and isinstance(kept, KernelFunctions) and term.name == "rbf":
            return kept.kernel
    return None


def with_uncertain_mean(model: SparseModel, observed: Observations) -> SparseModel:
    """Beside centred columns the evidence prunes the bias, as if y's mean were known. Give it that mean's error."""
    if not model.has_bias or np.isfinite(model.alpha[0, 0]):
        return model
    noise = 1 / model.parameters["noise_precision"] + (0.0 if observed.known is None else observed.known)
    covariance = model.covariance.copy()
    covariance[0, 0] = 1 / np.sum(observed.weights / noise)
    return replace(model, covariance=covariance)


def _drift(model: SparseModel, column: int, rough: Floats, observed: Observations, workers: Workers) -> Drift:
    """Measure how the level has wandered with a date, once the seasons and the other inputs are taken off it."""
    X, terms = observed.inputs, model.functions[-1]
    levels = observed.means(rough) - model.output(X, workers)
    if isinstance(terms, TermFunctions):
        own = (terms.first.columns == column) & (terms.first.shapes != WAVE)
        levels += terms.combine(own * model.weights[0, model.weights.shape[1] - len(own) :], X, workers)
    dates = dense(X[:, [column]])[:, 0]
    return Drift(column, float(dates.max()), drift_rate(dates, levels, observed.totals))
