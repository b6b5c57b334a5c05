"""The sparsity and quality factors of section 7.2.2, from a candidate's products with the model."""

import numpy as np

from bayes_prml.core.arrays import Floats
from bayes_prml.core.compiled import compiled
from bayes_prml.core.solvers.moves import COLLINEARITY_THRESHOLD
from bayes_prml.core.solvers.posterior import Posterior


def sparsity_and_quality(posterior: Posterior, products: Floats) -> Floats:
    """Return Sᵢ/β and Qᵢ/β of (7.106) and (7.107), Hᵢᵢ, and a lower bound on the gain of the best exchange.

    Each row of `products` holds a candidate's H with the active weights, then φᵀ errors, then Hᵢᵢ.
    """
    explained = posterior.whitener @ products[:, :-2].T
    shares = posterior.whitener.T @ explained
    return _factors(
        explained,
        shares,
        products,
        posterior.mean,
        posterior.inverse_diagonal,
        posterior.ridges,
        posterior.beta,
    )


@compiled
def _factors(
    explained: Floats,
    shares: Floats,
    products: Floats,
    mean: Floats,
    inverse_diagonal: Floats,
    ridges: Floats,
    beta: float,
) -> Floats:
    count = len(products)
    s, q, least, exchange = np.empty(count), np.empty(count), np.empty(count), np.zeros(count)
    for i in range(count):
        s[i], q[i], least[i] = (
            products[i, -1],
            products[i, -2],
            2 * COLLINEARITY_THRESHOLD * products[i, -1] + 1e-200,
        )
    for a in range(len(mean)):
        for i in range(count):
            s[i] -= explained[a, i] * explained[a, i]
    for a in range(len(mean)):  # The bound is explained at `climb._best_exchange`.
        inverse = 1 / inverse_diagonal[a]
        held = beta * (mean[a] * inverse) ** 2 / (inverse - ridges[a])
        if held > 1:
            slope = (1 - 1 / held) / 2
            for i in range(count):
                freed_s, freed_q = s[i] + shares[a, i] ** 2 * inverse, q[i] + shares[a, i] * mean[a] * inverse
                gain = slope * (beta * freed_q * freed_q / freed_s - held)
                exchange[i] = gain if gain > exchange[i] and freed_s > least[i] else exchange[i]
    out = np.empty((count, 4))
    for i in range(count):
        out[i, 0], out[i, 1], out[i, 2], out[i, 3] = s[i], q[i], products[i, -1], exchange[i]
    return out
