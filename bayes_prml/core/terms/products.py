"""The matrix products that the likelihoods and the candidates share."""

import numpy as np

from bayes_prml.core.arrays import Floats
from bayes_prml.core.compiled import compiled_sums
from bayes_prml.core.workers import Workers

_BAND, _COLUMNS = 128, 2048


def product(left: Floats, right: Floats, workers: Workers, *, lower: bool = False) -> Floats:
    """Return left @ right. If `left` is `lower` triangular, most of its zeros are passed over."""
    found, band = np.empty((len(left), right.shape[1])), _BAND if lower else len(left) + 1

    def part(columns: slice) -> None:
        for start in range(0, len(left), band):
            rows, inner = slice(start, start + band), slice(start + band if lower else None)
            np.matmul(left[rows, inner], right[inner, columns], out=found[rows, columns])

    workers.map(part, right.shape[1], _COLUMNS, left.size * right.shape[1] / (1 + lower))
    return found


def squared_lengths(lower: Floats, right: Floats, workers: Workers) -> Floats:
    """Return that of each column of `lower` @ `right`."""
    whitened = product(lower, right, workers, lower=True)
    return np.asarray(np.einsum("mn,mn->n", whitened, whitened))


def weighted_gram(values: Floats, weights: Floats | None, workers: Workers) -> Floats:
    """Return Φᵀ diag(weights) Φ, given Φᵀ. None stands for weights of 1, and saves a copy of Φ."""
    roots = None if weights is None else np.sqrt(weights)

    def part(rows: slice) -> Floats:
        scaled = values[:, rows] if roots is None else values[:, rows] * roots[rows]
        return scaled @ scaled.T

    size, count = values.shape
    parts = workers.map(part, count, max(2048, 8 * size), size * size * count / 2)
    return sum(parts[1:], parts[0])


@compiled_sums
def weighted_squares(values: Floats, weights: Floats) -> Floats:
    """Return Σₙ weightsₙ φᵢ(xₙ)² for each row φᵢ of `values`."""
    sums = np.empty(len(values))
    for i in range(len(values)):
        total = 0.0
        for n in range(len(weights)):
            total += values[i, n] * values[i, n] * weights[n]
        sums[i] = total
    return sums
