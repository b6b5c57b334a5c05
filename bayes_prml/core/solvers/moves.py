"""Tipping and Faul's single moves: the best prior for one weight, and what adding, deleting or re-estimating gains.

Everything is in the units of `posterior`, and a prior is held as its variance v = 1/λ, which is 0 when pruned.
"""

import numpy as np

from bayes_prml.core.arrays import Floats
from bayes_prml.core.compiled import inlined

# λᵢ stays above this fraction of Hᵢᵢ. That bounds the condition of H + Λ, so s and q keep a few digits.
LEAST_RIDGE = 1e-12
# A function with sᵢ below this fraction of Hᵢᵢ is, to working precision, one that the model has already.
# Adding it would only get round the bound above, at the price of hundreds of near copies.
COLLINEARITY_THRESHOLD = 1e-10


@inlined
def gain_terms(s: float, q: float, old: float, new: float, beta: float) -> tuple[float, float]:
    """Return a and ρ such that (7.97) rises by (a + ln ρ) / 2, in a form that does not cancel."""
    before, after = 1 + old * s, 1 + new * s
    return beta * q * q * (new - old) / (before * after), before / after


@inlined
def best_variance(
    s: float, q: float, old: float, diagonal: float, beta: float, penalty: float, floor: float
) -> float:
    """Equation (7.101), with λ at least `floor`; or 0 where q² ≤ s, or the function is not worth its `penalty`."""
    least = (1e-3 * LEAST_RIDGE if old else COLLINEARITY_THRESHOLD) * diagonal
    # A function is worth at most (q²/s − 1) / 2 nats, which settles most cases without a logarithm.
    if not (s > least and diagonal > 1e-200 and beta * q * q > (1 + 2 * penalty) * s):
        return 0.0
    best = min((beta * q * q - s) / s / s, 1 / max(LEAST_RIDGE * diagonal, floor))
    if penalty > 0:
        fit, ratio = gain_terms(s, q, 0.0, best, beta)
        if fit + np.log(ratio) <= 2 * penalty:
            return 0.0
    return best


@inlined
def penalty_paid(old: float, new: float, penalty: float) -> float:
    """Return what a move costs: the penalty for an addition, and its refund for a deletion."""
    return penalty if old == 0 else -penalty if new == 0 else 0.0


@inlined
def best_move(
    s: float, q: float, old: float, diagonal: float, beta: float, penalty: float, floor: float
) -> tuple[float, float]:
    """Return a weight's best prior variance, the others held, and the nats that moving there gains."""
    best = best_variance(s, q, old, diagonal, beta, penalty, floor)
    # Stricter than the climb, so that rounding cannot ask for a move that the climb would refuse.
    if best == old or (old == 0 and s < 2 * COLLINEARITY_THRESHOLD * diagonal):
        return old, 0.0
    fit, ratio = gain_terms(max(s, 0.0), q, old, best, beta)
    return best, (fit + np.log(ratio)) / 2 - penalty_paid(old, best, penalty)


def reestimated_ridges(gamma: Floats, mean: Floats, beta: float, diagonal: Floats, floors: Floats) -> Floats:
    """Equation (7.87), which moves every precision at once, held above the `floors` and the numerical bound."""
    return np.maximum(gamma / (beta * mean**2), np.maximum(LEAST_RIDGE * diagonal, floors))
