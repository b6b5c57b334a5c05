"""Names for the array types that the solvers pass around, and a way to cut an array into runs."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Mask = NDArray[np.bool_]


def consecutive_slices(lengths: Ints) -> list[slice]:
    """Return the slices that cut an array into consecutive runs of these lengths."""
    edges = [0, *np.cumsum(lengths).tolist()]
    return list(map(slice, edges, edges[1:]))


def covariance_root(covariance: Floats) -> Floats:
    """Return R with RRᵀ the covariance: in each variable's own units, and even if rounding left it just indefinite."""
    deviation = np.sqrt(np.diag(covariance))
    units = np.where(deviation > 0, deviation, 1.0)
    values, vectors = np.linalg.eigh(covariance / units / units[:, None])
    return np.asarray(deviation[:, None] * vectors * np.sqrt(np.maximum(values, 0)))
