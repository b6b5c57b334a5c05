"""Tipping and Faul's single moves: the best prior for one weight, and what adding, deleting or re-estimating gains.

Everything is in the units of `model`, and a prior is held as its variance v = 1/λ, which is 0 when pruned.
"""

import numpy as np

from bayes_prml.core.arrays import Floats
from bayes_prml.core.compiled import compiled, inlined

# λᵢ stays above this fraction of Hᵢᵢ. That bounds the condition of H + Λ, so s and q keep a few digits.
LEAST_RIDGE = 1e-12
# A function with sᵢ below this fraction of Hᵢᵢ is, to working precision, one that the model has already.
# Adding it would only get round the bound above, at the price of hundreds of near copies.
LEAST_NEWS = 1e-10


@inlined
def best_variance(s: float, q: float, old: float, diagonal: float, beta: float) -> float:
    """Equation (7.101), or 0 where q² ≤ s."""
    least = (1e-3 * LEAST_RIDGE if old else LEAST_NEWS) * diagonal
    if not (s > least and diagonal > 1e-200 and beta * q * q > s):
        return 0.0
    return min((beta * q * q - s) / s / s, 1 / (LEAST_RIDGE * diagonal))


@inlined
def gain_terms(s: float, q: float, old: float, new: float, beta: float) -> tuple[float, float]:
    """Return a and ρ such that (7.97) rises by (a + ln ρ) / 2, in a form that does not cancel."""
    before, after = 1 + old * s, 1 + new * s
    return beta * q * q * (new - old) / (before * after), before / after


@compiled
def best_moves(
    s: Floats, q: Floats, variances: Floats, diagonal: Floats, beta: float
) -> tuple[Floats, Floats]:
    """Return each weight's best prior variance, the others held, and the nats that moving there gains."""
    best, gains = np.empty(len(s)), np.zeros(len(s))
    for i in range(len(s)):
        best[i] = best_variance(s[i], q[i], variances[i], diagonal[i], beta)
        # Stricter than the climb, so that rounding cannot ask for a move that the climb would refuse.
        if variances[i] == 0 and s[i] < 2 * LEAST_NEWS * diagonal[i]:
            best[i] = 0.0
        if best[i] != variances[i]:
            fit, ratio = gain_terms(max(s[i], 0.0), q[i], variances[i], best[i], beta)
            gains[i] = (fit + np.log(ratio)) / 2
    return best, gains
