"""Widens the error bars of an amount until they suit rows that were held out.

The functions are chosen for fitting the very targets from which the noise is then learned, so the noise comes out too
small. Leaving out one row in closed form cannot show that, so each fold chooses its functions afresh.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtri, stdtrit

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.data import Data
from bayes_prml.core.families.observations import Observations
from bayes_prml.core.progress import announce
from bayes_prml.core.solvers.effort import COMPARING
from bayes_prml.core.sparse.model import SparseModel
from bayes_prml.core.sparse.spec import Bands, Spec
from bayes_prml.core.workers import Workers

_LEVEL = 0.95
_POINT = (1 + _LEVEL) / 2
# The 95% point of a few dozen errors is rough, so their root mean square counts for as much as this many rows.
_ROWS_FOR_THE_MEAN = 50
# With this many cases, and so many for each parameter, 95% intervals hold over 90% of new rows as they are.
_MANY_CASES, _CASES_FOR_A_PARAMETER = 100, 12
_FOLDS = 5
# In nats. Sound folds of real tables are seldom one behind, and those that miss a sparse signal are dozens.
_BEHIND, _BEHIND_PER_ROW = 5.0, 0.2
_GREATEST_LOG_FACTOR, _SETTLED = 12.0, 1e-10
# Beyond this a probability has too few digits left, and one outlier would rule the root mean square.
_FARTHEST_SCORE = 5.0


def factor_on_errors(errors: Floats, weights: Floats, freedom: float = np.inf) -> float:
    """Return the factor under which 95% of new targets would lie in their intervals, given errors over their scales."""
    count = float(weights.sum())
    # Where the share falls exactly on a row, rounding must not decide between that and the next.
    share = min(_LEVEL * (count + 1) / count, 1.0) - 1e-9
    reach = float(np.quantile(np.abs(errors), share, weights=weights, method="inverted_cdf"))
    by_mean = stdtrit(min(max(count - 1, 1), freedom), _POINT)
    by_mean *= np.sqrt(weights @ errors**2 / count) if np.isinf(freedom) else 1.0
    reach = (count * reach + _ROWS_FOR_THE_MEAN * by_mean) / (count + _ROWS_FOR_THE_MEAN)
    return float(reach / stdtrit(freedom, _POINT)) or 1.0


def held_out_factor(
    model: SparseModel,
    spec: Spec,
    data: Data,
    observed: Observations,
    refit: Callable[[Spec, Data], SparseModel],
    workers: Workers,
) -> float:
    """Return the factor on the deviations, which is at least 1. `observed` are the rows of `data` that have weight."""
    if spec.response.noise_precision is not None or not (model.noise_precision or model.covariance.any()):
        return 1.0
    first, case, fold, shares = dealt_cases(model, observed, workers)
    # With the noise held, a fold memorises where the whole fit does, and does not take an exact curve for noise.
    response = replace(spec.response, noise_precision=model.noise_precision if model.noise is None else None)
    bands = Bands(uncertain_mean=spec.bands.uncertain_mean)
    spec = replace(spec, response=response, solver=COMPARING, bands=bands)
    rows, frequencies, trials = np.flatnonzero(data.weights), np.bincount(case, observed.weights), []
    for k in range(fold.max() + 1):
        announce(f"Error bars: fold {k + 1} of {fold.max() + 1}")
        weights, new = data.weights.copy(), fold == k
        weights[rows] *= 1 - (held_out := (shares * new)[case])
        other = refit(spec, replace(data, weights=weights))
        if not _lost_its_way(other, model, observed, held_out, workers):
            tested = replace(data[rows[first[new]]], weights=frequencies[new])
            trials.append((_measured_like(model, other, tested.X, workers), tested))
    return _least_covering(trials, workers) if trials else 1.0


def dealt_cases(
    model: SparseModel, observed: Observations, workers: Workers
) -> tuple[Ints, Ints, Ints, Floats]:
    """Return each case's first observation, each observation's case, each case's fold or −1, and its share held out.

    A case is a row with its copies. Cases, or else whole groups, are dealt in the order of their targets and then of
    their predictions, on which neither the order of the rows nor their units have any bearing. Where the repeats
    of a row disagree they are fresh observations and no copies, so only one of each case is held out.
    """
    y, groups = observed.y, observed.given.groups
    group = np.zeros(len(y), np.intp) if groups is None else np.unique(groups, return_inverse=True)[1]
    keys = np.array([observed.row, y, np.zeros(len(y)) if observed.known is None else observed.known, group])
    order = np.lexsort(keys[::-1])
    starts = np.r_[True, np.diff(keys[:, order]).any(axis=0)]
    first, case = order[starts], (np.cumsum(starts) - 1)[np.argsort(order)]
    lot = group[first] if group.any() else np.arange(len(first))
    count, widths = lot.max() + 1, getattr(getattr(model.functions[0], "kernel", None), "gamma", 0.0)
    parameters = model.effective_parameters + np.count_nonzero(widths) * np.ndim(widths)
    fresh = (np.bincount(observed.row[first]) > 1)[observed.row[first]] & ~group.any()
    sizes = np.where(fresh, np.maximum(np.bincount(case, observed.weights), 1.0), 1.0)
    many = (count if group.any() else sizes.sum()) >= _MANY_CASES
    if count < 2 or (many and sizes.sum() >= _CASES_FOR_A_PARAMETER * parameters):
        return first, case, np.full(len(first), -1), 1 / sizes
    outputs = model.output(observed.inputs, workers)[observed.row[first]]
    ranks = np.argsort(
        np.lexsort([np.bincount(lot, each) / np.bincount(lot) for each in (outputs, y[first])])
    )
    fold = (ranks % _FOLDS)[lot]
    # A hundred errors are enough, so a larger table needs fewer of its folds.
    return first, case, np.where(fold < np.ceil(_FOLDS * _MANY_CASES / count), fold, -1), 1 / sizes


def _lost_its_way(
    other: SparseModel, model: SparseModel, observed: Observations, held_out: Floats, workers: Workers
) -> bool:
    """Say whether the fold's fit is far behind what the whole fit's functions attain on the same rows.

    It has then missed that optimum, as a wide table with barely enough rows does, and its errors say nothing of it.
    """
    weights, new = observed.weights, np.flatnonzero(held_out)
    y_std = None if observed.known is None else np.sqrt(observed.known[new])
    exposure = observed.exposure[observed.row[new]] if model.has_exposure else None
    stated = model.predictive(observed.inputs[observed.row[new]], workers, y_std=y_std, exposure=exposure)
    densities = stated.logpdf(observed.y[new]) + observed.log_jacobian / weights.sum()
    of_held_out = (weights * held_out)[new] @ densities
    whole, own = (
        each.diagnostics.log_evidence - each.diagnostics.sparsity * each.weights.size
        for each in (model, other)
    )
    return bool(whole - of_held_out - own > max(_BEHIND, _BEHIND_PER_ROW * (weights @ (1 - held_out))))


def _measured_like(model: SparseModel, other: SparseModel, X: Floats, workers: Workers) -> SparseModel:
    """The factor will multiply the variances of the whole fit, so a fold's errors must be measured in those."""
    covariance = other.covariance * ((other.noise_precision or 1.0) / (model.noise_precision or 1.0))
    # Counts have only the variance of their rate, and a fold may have pruned every function.
    if model.noise_precision is None and model.has_bias:
        typical = np.square(model.output_root(X, workers)).sum(axis=1).mean()
        covariance[0, 0] += typical / max(model.effective_parameters, 1.0)
    return replace(other, parameters=model.parameters, covariance=covariance)


def _least_covering(trials: list[tuple[SparseModel, Data]], workers: Workers) -> float:
    """Return the least factor under which these models' intervals suit their new rows."""
    weights = np.concatenate([new.weights for _, new in trials])

    @cache
    def log_shortfall(log_factor: float) -> float:
        scores = [
            _scores(replace(each, error_scale=np.exp(log_factor)), new, workers) for each, new in trials
        ]
        return float(np.log(factor_on_errors(np.concatenate(scores), weights / weights.mean())))

    # Under Gaussian noise the first step lands on the root.
    low = high = 0.0
    while (shortfall := log_shortfall(high)) > _SETTLED and high < _GREATEST_LOG_FACTOR:
        low, high = high, min(2 * high + shortfall, _GREATEST_LOG_FACTOR)
    if high > 0 and shortfall < -_SETTLED:
        high = brentq(log_shortfall, low, high, xtol=_SETTLED)
    return float(np.exp(high))


def _scores(model: SparseModel, new: Data, workers: Workers) -> Floats:
    """Return the standard Gaussian value that has each target's place in its own predictive distribution."""
    stated = model.predictive(new.X, workers, y_std=new.y_std, exposure=new.exposure)
    shares = np.clip(stated.cdf(new.y) - stated.mass(new.y) / 2, 0.0, 1.0)
    return np.asarray(np.clip(ndtri(shares), -_FARTHEST_SCORE, _FARTHEST_SCORE))
