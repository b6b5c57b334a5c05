"""Holds the numbers behind a sparse model's error bars against its arguments and its rows."""

from itertools import pairwise
from typing import Any

import numpy as np

from bayes_prml.checks.bayesian.bands import kernel_at_centres, unexplained
from bayes_prml.checks.bayesian.bases import Bases
from bayes_prml.checks.bayesian.calibration import check_error_scale
from bayes_prml.checks.bayesian.posterior import FittedPosterior
from bayes_prml.checks.bayesian.predictions import RegressionLikelihood
from bayes_prml.checks.bayesian.reference import CLOSED_FORM
from bayes_prml.checks.comparisons import ROUNDING, Comparisons
from bayes_prml.checks.data import blocks
from bayes_prml.core.arrays import Floats
from bayes_prml.core.sparse_rows import SparseRows, dense

_MOST_USUAL = 0.75
_STRETCHES = 6


def check_bands(
    comparisons: Comparisons, bases: Bases, posterior: FittedPosterior, likelihood: RegressionLikelihood
) -> None:
    data, record, arguments = bases.data, bases.data.record, bases.data.model.get_params()
    plain = not likelihood.exponential and record.transform is None
    augmented = "kernel" in arguments and arguments["variance"] != "book" and not data.precomputed
    check_error_scale(comparisons, data)
    for name, fitted, asked in [
        ("nonnegative", record.nonnegative, plain and arguments.get("nonnegative", False)),
        ("augmented variance", record.coverage is not None, augmented),
    ]:
        comparisons.compare(f"{name} against the arguments", fitted, asked, 0.0)

    rough, weights = likelihood.rough(data.sample), data.weights[data.sample]
    rough = rough if data.given.exposure is None else rough - np.log(data.given.exposure[data.sample])
    spread = float(np.average((rough - np.average(rough, weights=weights)) ** 2, weights=weights))
    # Targets far from 0 have lost the digits that their variance needs.
    rounding, reach = ROUNDING * float(np.abs(rough).max()), max(float(np.ptp(rough)), 4.0)
    bounds = [rough.min() - 4 * reach, rough.max() + reach / 4, max(spread, 1.0)]
    if likelihood.exponential or record.bounds is not None:
        none = [-np.inf, np.inf, np.inf]
        expected = bounds if likelihood.exponential else none
        comparisons.compare("bounds on the output", record.bounds or none, expected, CLOSED_FORM * reach)
    if (coverage := record.coverage) is None:
        return
    far = min(spread, 1.0) if likelihood.exponential else spread
    tolerance = CLOSED_FORM * far + rounding * (rounding + np.sqrt(far))
    comparisons.compare("variance far from the data", coverage.far_variance, far, tolerance)
    _check_novelty(comparisons, coverage, data.inputs(data.sample))
    columns = sorted(drift.column for drift in coverage.drifts)
    if comparisons.compare(
        "a drift for each date", columns == sorted(arguments.get("dates") or {}), True, 0.0
    ):
        for drift in coverage.drifts:
            _check_drift(comparisons, drift, bases, posterior, rough)


def _check_novelty(comparisons: Comparisons, coverage: Any, X: Floats) -> None:
    whitened = coverage.whitener @ kernel_at_centres(coverage) @ coverage.whitener.T
    comparisons.compare("whitener of the cluster centres", whitened, np.eye(len(whitened)), CLOSED_FORM)
    most = max(unexplained(coverage, X[part]).max() for part in blocks(len(X), len(whitened)))
    comparisons.vanishes("no rise at the training rows", most - coverage.usual, CLOSED_FORM)
    comparisons.vanishes("room for the rise", coverage.usual - _MOST_USUAL, 0.0)
    comparisons.note(
        "Of the augmented variance, the cluster centres, their kernel's width, the power of the rise, and how far "
        "beyond the training rows it starts were taken as given."
    )


def _check_drift(
    comparisons: Comparisons, drift: Any, bases: Bases, posterior: FittedPosterior, rough: Floats
) -> None:
    """The level is what the model leaves of the targets when the date's own trend is not taken off."""
    data, sample = bases.data, bases.data.sample
    X, weights = data.inputs(sample), data.weights[sample]
    others = ~bases.trends(posterior.source, drift.column)
    design, w = posterior.design[sample][:, others], posterior.mean[others]
    # The distinct rows go in the order of their bytes, as in the fit. That orders the rows of one date.
    keys = X.row_keys() if isinstance(X, SparseRows) else [row.tobytes() for row in X + 0.0]
    _, first, row = np.unique(np.array(keys, dtype=object), return_index=True, return_inverse=True)
    totals, dates = np.bincount(row, weights).astype(float), dense(X[:, [drift.column]])[first, 0]
    levels = np.bincount(row, weights * (rough - design @ w)) / totals
    rounding = ROUNDING * (np.max(np.abs(design) @ np.abs(w) + np.abs(rough)) + posterior.cancelled)
    tolerance = (CLOSED_FORM * levels.var() + rounding * (rounding + levels.std())) / (np.ptp(dates) or 1.0)
    comparisons.compare("drift: the last date", drift.last, dates.max(), 0.0)
    comparisons.compare("drift: its rate", drift.rate, _rate(dates, levels, totals), tolerance)


def _rate(dates: Floats, levels: Floats, weights: Floats) -> float:
    """Neighbouring means of a random walk, d apart, differ with the variance 2/3 rate × d, plus that of the noise."""
    days = np.unique(dates)
    if len(days) < 2 * _STRETCHES:
        return 0.0
    noise = np.mean(np.diff(levels[np.argsort(dates, kind="stable")]) ** 2) / 2
    edges = np.r_[days, np.inf][-(-np.arange(_STRETCHES + 1) * len(days) // _STRETCHES)]
    shares = np.array([weights * ((low <= dates) & (dates < high)) for low, high in pairwise(edges)])
    shares /= shares.sum(axis=1, keepdims=True)
    times, means, errors = shares @ dates, shares @ levels, noise * np.sum(shares**2, axis=1)
    line = np.interp(times, times[[0, -1]], means[[0, -1]])
    scatter = (_STRETCHES - 1) * np.var(np.diff(means - line), ddof=1) - np.sum(errors[1:] + errors[:-1])
    return float(max(scatter, 0.0) / (2 / 3 * np.ptp(times)))
