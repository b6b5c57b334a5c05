"""The matrix products that the likelihoods and the candidates share."""

import numpy as np

from bayes_prml.core.arrays import Floats
from bayes_prml.core.compiled import compiled_sums
from bayes_prml.core.workers import Workers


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
