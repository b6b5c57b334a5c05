"""Names for the array types that the solvers pass around, and a few small operations on them."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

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


def pivoted_root(covariance: Floats) -> Floats:
    """Return such a root by Cholesky's method. It is far quicker, but its columns change abruptly with the matrix."""
    deviation = np.sqrt(np.maximum(np.diag(covariance), 0.0))
    if not deviation.any():
        return np.zeros((len(covariance), 0))
    units = np.where(deviation > 0, deviation, 1.0)
    factor, order, rank, _ = lapack.dpstrf(
        covariance / units / units[:, None], tol=np.finfo(float).eps, lower=1
    )
    return np.asarray(deviation[:, None] * np.tril(factor)[np.argsort(order), :rank])


def as_triangle(root: Floats) -> tuple[Floats, Ints]:
    """Return a lower triangle L and an order, for which L v[order] is as long as v times this `pivoted_root`."""
    square = np.pad(root, ((0, 0), (0, len(root) - root.shape[1])))[:, ::-1]
    order = np.argsort(np.where(square.any(axis=1), (square != 0).argmax(axis=1), 0), kind="stable")
    return np.ascontiguousarray(square[order].T), order
