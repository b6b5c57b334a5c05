"""What the error bars of an amount add to the posterior of the weights, written out a second time."""

from typing import Any

import numpy as np
from scipy.sparse import issparse
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import rbf_kernel

from bayes_prml.core.arrays import Floats
from bayes_prml.core.sparse_rows import SparseRows, dense
from bayes_prml.core.units import in_units

# The variance of the noise with which a unit process is observed at the centres.
_JITTER = 0.01


def kernel_at_centres(coverage: Any) -> Floats:
    return _kernel(coverage, coverage.centres) + _JITTER * np.eye(len(coverage.centres))


def unexplained(coverage: Any, X: Floats) -> Floats:
    """Return the variance (6.67) of that process. The record's whitener plays no part."""
    k = _kernel(coverage, in_units(X, coverage.unit))
    return np.asarray(1 - np.sum(k * np.linalg.solve(kernel_at_centres(coverage), k), axis=0))


def banded(record: Any, X: Floats, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
    """Take the curve's posterior mean and variance to those that a prediction uses. A polynomial's stay as they are."""
    variance, rise = variance * getattr(record, "error_scale", 1.0) ** 2, np.zeros(len(mean))
    if (coverage := getattr(record, "coverage", None)) is not None:
        for drift in coverage.drifts:
            ahead = dense(X[:, [drift.column]])[:, 0] - drift.last
            variance = variance + np.where(ahead > 0, drift.rate * ahead, 0.0)
        novelty = np.interp(unexplained(coverage, X), [coverage.usual, 1.0], [0.0, 1.0])
        rise = coverage.far_variance * novelty**coverage.power
    if (bounds := getattr(record, "bounds", None)) is not None:
        mean, variance = np.clip(mean, *bounds[:2]), np.minimum(variance, bounds[2])
        rise = np.minimum(rise, bounds[2] - variance)
    mean = mean + (getattr(record, "balance", None) or 0.0)
    # The mean of y is exp(mean + variance / 2), which the rise must leave as it is.
    return mean - rise / 2 if getattr(record, "transform", None) == "log" else mean, variance + rise


def _kernel(coverage: Any, X: Floats) -> Floats:
    centres, scales = coverage.centres, np.sqrt(coverage.gamma)
    if issparse(centres) or issparse(X):
        return np.asarray(rbf_kernel(*(SparseRows.of(rows) * scales for rows in (centres, X)), gamma=1.0))
    return np.asarray(
        np.exp(-cdist((centres - centres[0]) * scales, (X - centres[0]) * scales, "sqeuclidean"))
    )
