"""Adds to a fitted model of an amount what its error bars need beyond the posterior of the weights."""

from dataclasses import replace

import numpy as np

from bayes_prml.core.arrays import Floats
from bayes_prml.core.families.observations import Observations
from bayes_prml.core.sparse.bases import Kernels
from bayes_prml.core.sparse.drift import Drift, drift_rate
from bayes_prml.core.sparse.model import SparseModel
from bayes_prml.core.sparse.novelty import cover
from bayes_prml.core.sparse.spec import Spec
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
    rough = response.family.rough_outputs(observed)
    variance = float(np.cov(rough, aweights=observed.weights, ddof=0))
    if response.exponential:
        model = replace(model, bounds=exponential_bounds(rough, variance))
        variance = min(variance, _MOST_FAR_LOG_VARIANCE)
    if not bands.augmented:
        return model
    coverage = cover(observed.inputs, _rbf_gamma(model, spec), variance, workers)
    drifts = tuple(_drift(model, column, rough, observed, workers) for column in spec.dates)
    return replace(model, coverage=replace(coverage, drifts=drifts))


def exponential_bounds(rough: Floats, variance: float) -> tuple[float, float, float]:
    """The exponential would turn one far row into a prediction that outweighs all other errors."""
    reach = max(float(np.ptp(rough)), 4.0)
    return float(rough.min() - 4 * reach), float(rough.max() + reach / 4), max(variance, 1.0)


def _rbf_gamma(model: SparseModel, spec: Spec) -> float | Floats:
    for term, kept in zip(spec.terms, model.functions, strict=True):
        if isinstance(term, Kernels) and isinstance(kept, KernelFunctions) and term.name == "rbf":
            return kept.kernel.gamma
    return 0.0


def _drift(model: SparseModel, column: int, rough: Floats, observed: Observations, workers: Workers) -> Drift:
    """Measure how the level has wandered with a date, once the seasons and the other inputs are taken off it."""
    X, terms = observed.inputs, model.functions[-1]
    levels = observed.means(rough) - model.output(X, workers)
    if isinstance(terms, TermFunctions):
        own = (terms.first.columns == column) & (terms.first.shapes != WAVE)
        levels += terms.combine(own * model.weights[0, model.weights.shape[1] - len(own) :], X, workers)
    return Drift(column, float(X[:, column].max()), drift_rate(X[:, column], levels, observed.totals))
