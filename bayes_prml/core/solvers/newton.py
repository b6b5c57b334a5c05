"""Newton's method for the mode of (7.109), and Laplace's approximation around it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from bayes_prml.core.arrays import Floats
from bayes_prml.core.solvers.moves import LEAST_RIDGE
from bayes_prml.core.solvers.posterior import Design, Posterior, cholesky, log_occam, solve

MAX_STEPS = 100
# Newton's decrement estimates twice the nats still to gain. Below the second value a rise is lost in rounding, which
# can also hold the decrement of an ill-conditioned problem above the first.
_SETTLED, _ROUNDING = 1e-14, 1e-6
_STEP_LENGTHS = [0.5**halvings for halvings in range(40)]
# A step that leaves more than this share of the decrement shows that H is out of date.
_SLOW = 0.05


class Point(NamedTuple):
    """The log likelihood at some weights."""

    value: float
    derivatives: Callable[[], tuple[Floats, Floats]]  # the gradient, and H
    at_rows: Any  # what the posterior keeps for the likelihood's own use


def laplace_posterior(
    design: Design,
    ridges: Floats,
    start: Floats,
    evaluate: Callable[[Floats, bool], Point],
    *,
    dear_hessian: bool = False,
    enough: float = -np.inf,
) -> Posterior:
    """Climb by damped steps until the decrement vanishes, or is below `enough`. The evidence is (7.114).

    `evaluate` is told whether H must be fresh. With a `dear_hessian` the steps reuse the last one for as long as they
    converge quickly, and only the step that is expected to be the last asks for it afresh.
    """
    mean, before, fresh = start, np.inf, not dear_hessian
    point = evaluate(mean, fresh)
    for steps_left in range(MAX_STEPS, -1, -1):
        slopes, hessian = point.derivatives()
        # H has moved since the ridges were chosen, and may have outgrown them.
        ridges = np.maximum(ridges, LEAST_RIDGE / 2 * hessian.diagonal())
        factor, gradient = cholesky(hessian, ridges), slopes - ridges * mean  # (7.110)
        step, height = solve(factor, gradient), point.value - float(ridges @ mean**2) / 2
        decrement = float(gradient @ step)
        rate, before = decrement / (before or 1.0), decrement
        stalled = dear_hessian and rate > 0.5 and decrement < _ROUNDING
        if (fresh and (decrement < _SETTLED or stalled)) or decrement < enough or not steps_left:
            break
        if dear_hessian:
            fresh = rate > _SLOW or decrement * (rate or 1.0) < _SETTLED or steps_left == 1
        for length in _STEP_LENGTHS:
            point = evaluate(trial := mean + length * step, fresh)
            if point.value - ridges @ trial**2 / 2 > height or decrement < _ROUNDING:
                break
        mean = trial
    evidence = height + log_occam(factor, ridges)
    return Posterior(
        design, ridges, mean, factor, 1.0, evidence, point.at_rows, at_mode=decrement < _ROUNDING
    )
