"""The ν machines of Schölkopf and others (2000, 2001). They fix the sum of the multipliers, and not a cost or a tube.

SMO keeps whatever sum it starts with. So each machine starts from a feasible point, and where there are two sums its
variables have two sides. Each side then has its own threshold, and the two give the bias with the margin or the tube.
"""

from dataclasses import replace

import numpy as np

from bayes_prml.core import kernels
from bayes_prml.core.arrays import Floats
from bayes_prml.core.svm.dual import Dual, Solution, solution
from bayes_prml.core.svm.rounds import Rows, climb
from bayes_prml.core.workers import Workers

# A margin ρ below this share of the largest pull that one row can have is taken for none.
_LEAST_MARGIN = 1e-8


class NoMarginError(ValueError):
    def __init__(self, nu: float) -> None:
        super().__init__(
            f"nu={nu:g} leaves no margin: with this kernel the classes overlap in more than that share of the rows, "
            "so the best weights are all 0. Raise nu, or use a more flexible kernel."
        )


def classify(
    kernel: kernels.Kernel,
    points: Floats,
    signs: Floats,
    bounds: Floats,
    workers: Workers,
    *,
    nu: float,
    tol: float,
    max_steps: int,
) -> Solution:
    """Solve (7.38) to (7.41), and divide by the margin ρ. That gives the ordinary machine for C = 1/ρ."""
    dual = replace(Dual.classification(signs, bounds), targets=np.zeros(len(signs)), sides=signs > 0)
    half, some = nu * bounds.sum() / 2, points[:: max(1, len(points) // 64)]
    least = _LEAST_MARGIN * float(np.abs(kernel.block(some, some)).max() * bounds.max())
    rows = Rows(kernel, points, dual, workers, _filled(dual.upper, half) - _filled(-dual.lower, half))

    def margin() -> float:
        second, first = rows.thresholds()
        return float(second - first) / 2

    n_steps = climb(rows, lambda: max(tol * max(margin(), least), 1e-5 * least), max_steps)
    if not (rho := margin()) > least:
        raise NoMarginError(nu)
    ordinary = Dual.classification(signs, bounds / rho)
    return replace(
        solution(ordinary, rows.coef / rho, signs + rows.residual / rho, n_steps, tol), implied=1 / rho
    )


def regress(
    kernel: kernels.Kernel,
    points: Floats,
    targets: Floats,
    bounds: Floats,
    workers: Workers,
    *,
    nu: float,
    tol: float,
    max_steps: int,
) -> Solution:
    """Solve (7.70) to (7.74), with a and −â as the two sides. That gives the ordinary machine for some ε."""
    count, none = len(targets), np.zeros(len(targets))
    dual = Dual(
        np.tile(targets, 2), np.r_[none, -bounds], np.r_[bounds, none], sides=np.arange(2 * count) < count
    )
    start = _filled(bounds, nu * bounds.sum() / 2)
    rows = Rows(kernel, np.vstack([points, points]), dual, workers, np.r_[start, -start])
    n_steps = climb(rows, lambda: tol / 2, max_steps)
    below, above = rows.thresholds()
    ordinary = Dual.regression(targets, bounds, max(float(above - below) / 2, 0.0))
    coef = rows.coef[:count] + rows.coef[count:]
    return replace(solution(ordinary, coef, rows.residual[:count], n_steps, tol), implied=ordinary.epsilon)


def enclose(
    kernel: kernels.Kernel,
    points: Floats,
    bounds: Floats,
    workers: Workers,
    *,
    nu: float,
    tol: float,
    max_steps: int,
) -> Solution:
    """Minimise ½cᵀKc subject to Σc = ν Σbounds, which parts all but a share ν of the rows from the origin."""
    dual = Dual(np.zeros(len(bounds)), np.zeros(len(bounds)), bounds, total=nu * float(bounds.sum()))
    rows = Rows(kernel, points, dual, workers, _filled(bounds, dual.total))
    n_steps = climb(rows, lambda: tol, max_steps)
    return solution(dual, rows.coef, rows.residual, n_steps, tol)


def _filled(bounds: Floats, amount: float) -> Floats:
    """Give rows their whole bound until the amount is used up. A sorted table must not give a lopsided start."""
    order, filled = np.random.default_rng(0).permutation(len(bounds)), np.empty(len(bounds))
    left = amount - (np.cumsum(bounds[order]) - bounds[order])
    whole = left >= bounds[order] - 1e-12 * amount
    filled[order] = np.where(left <= 1e-12 * amount, 0.0, np.where(whole, bounds[order], left))
    return filled
