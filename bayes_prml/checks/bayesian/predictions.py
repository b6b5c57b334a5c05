"""Holds a regressor's predictive distribution against one that is written out on PyMC's posterior."""

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np

from bayes_prml.checks.bayesian.posterior import FittedPosterior
from bayes_prml.checks.bayesian.reference import CEILING, Reference
from bayes_prml.checks.comparisons import ROUNDING, Comparisons
from bayes_prml.checks.data import Training
from bayes_prml.core.arrays import Floats, Ints

ENDS = np.array([[0.025], [0.975]])


def predicted(comparisons: Comparisons, data: Training, at: Ints) -> Any:
    """Return the estimator's distribution at these rows, and judge that `predict` gives its moments."""
    model, X = copy(data.model), data.inputs(at)
    if getattr(model, "variance", "book") != "book":
        comparisons.note("The deviation checked is the book's (7.91), without the augmented term.")
        model.variance, model.record_ = "book", replace(model.record_, coverage=None)
    if (scale := getattr(model, "error_scale_", 1.0)) != 1:
        comparisons.note(f"The deviations were checked before error_scale multiplies them by {scale:.3g}.")
        model.record_ = replace(model.record_, error_scale=1.0)
    if getattr(model, "nonnegative_", False):
        comparisons.note("The predictions were checked before they are cut off at 0.")
        model.record_ = replace(model.record_, nonnegative=False)
    distribution = model.predict_distribution(X)
    moments = np.array([distribution.mean(), distribution.std()])
    comparisons.compare(
        "predict against predict_distribution", model.predict(X, return_std=True), moments, 0.0
    )
    return distribution


def bounded(mean: Floats, variance: Floats, rough: Floats, data: Training) -> tuple[Floats, Floats]:
    """Apply the bounds on an output whose exponential is taken. They follow from each row's `rough` value of it."""
    reach, spread = max(np.ptp(rough), 4.0), float(np.cov(rough, aweights=data.weights, ddof=0))
    bounds = rough.min() - 4 * reach, rough.max() + reach / 4, max(spread, 1.0)
    least, greatest, widest = (
        bounds if data.tried is None else data.model.record_.bounds
    )  # which are its sample's
    return np.clip(mean, least, greatest), np.minimum(variance, widest)


def compare_distribution(
    comparisons: Comparisons,
    distribution: Any,
    expected: Callable[[Floats], tuple[Floats, ...]],
    scale: Floats,
    posterior: FittedPosterior,
    reference: Reference,
    at: Ints,
) -> None:
    """`expected` gives the mean, the deviation and perhaps the interval, with the curve's mean moved by some amount.

    That mean may be off by a small share of `scale`, so the tolerance is what such a move does to each figure.
    """
    rounding = ROUNDING * (np.abs(posterior.design[at]) @ np.abs(reference.peak.mode) + posterior.cancelled)
    values, found = (
        expected(0 * scale),
        (distribution.mean(), distribution.std(), np.array(distribution.interval(0.95))),
    )
    near, far = (
        expected(min(share, 1.0) * scale + rounding) for share in (reference.mean_tolerance, CEILING)
    )
    names = ("predictive mean", "predictive deviation", "predictive interval")
    for name, ours, theirs, close, distant, reach in zip(
        names, found, values, near, far, (1, 1, 2), strict=False
    ):
        spread = reach * values[1]
        tolerance = np.abs(close - theirs) + reference.variance_tolerance * spread
        comparisons.compare(
            name, ours, theirs, tolerance, ceiling=np.abs(distant - theirs) + CEILING * spread
        )
