"""Whether a likelihood's own parameters, such as a dispersion, are where PyMC's maximisation puts them."""

from collections.abc import Mapping
from itertools import product
from typing import Any

import numpy as np
from scipy import optimize

from bayes_prml.checks.bayesian.density import Density
from bayes_prml.checks.bayesian.reference import Reference
from bayes_prml.checks.comparisons import Comparisons
from bayes_prml.core.arrays import Floats


def curve_moments(design: Floats, reference: Reference) -> tuple[Floats, Floats]:
    """Return the mean and the variance of the one output at the rows of a design, under PyMC's posterior."""
    return design @ reference.peak.mode, np.sum((design @ reference.peak.root) ** 2, axis=1)


def check_scalars(
    comparisons: Comparisons,
    statement: Any,
    fitted: Mapping[str, tuple[float, float, float]],
    tol: float,
    *,
    sampled: bool,
) -> None:
    """`fitted` holds each parameter's value, least and greatest. The statement's variables are their logarithms."""
    density, (point, low, high) = Density(statement), np.log(list(fitted.values())).T

    def loss(x: Floats) -> tuple[float, Floats]:
        value, gradient = density(x)
        return -value, -gradient

    # Towards a bound the density may be flat, so the second climb starts from the best of a coarse grid.
    grid = [np.array(each) for each in product(*np.linspace(low, high, 7).T)]
    starts = np.clip(point, low, high), max(grid, key=density.value)
    options = {"ftol": 1e-14, "gtol": 1e-6, "maxfun": 100}
    climbs = [
        optimize.minimize(
            loss, start, jac=True, method="L-BFGS-B", bounds=optimize.Bounds(low, high), options=options
        )
        for start in starts
    ]
    best = min(climbs, key=lambda climb: climb.fun)
    values = dict(zip(fitted, zip(np.exp(point), np.exp(best.x), strict=True), strict=True))
    judge_scalars(comparisons, values, -best.fun - density.value(point), tol, sampled=sampled)


def check_beside_the_curve(
    comparisons: Comparisons,
    statement: Any,
    name: str,
    fitted: Mapping[str, tuple[Any, float, float]],
    tol: float,
    *,
    sampled: bool,
) -> None:
    """Judge parameters that maximise the log likelihood, averaged to second order over the posterior of the outputs.

    The statement has one weight, which moves each row's output by its own deviation. `fitted` holds the value, the
    least and the greatest of each of its other variables.
    """
    density = Density(statement, only="t")
    (point, low, high), size = np.zeros((3, len(density.start))), len(density.start)
    for variable, three in fitted.items():
        place = density.place(variable)
        point[place], low[place], high[place] = map(np.log, three)

    def loss(x: Floats) -> float:
        return float(density.curvature(x, np.eye(size)[:, density.place("w")])[0, 0]) / 2 - density.value(x)

    options = {"ftol": 1e-13, "maxiter": 30, "eps": 1e-6}
    best = optimize.minimize(
        loss, np.clip(point, low, high), method="L-BFGS-B", bounds=optimize.Bounds(low, high), options=options
    )
    farthest = np.argmax(np.abs(best.x - point) - (low == high))
    values = {name: (float(np.exp(point[farthest])), float(np.exp(best.x[farthest])))}
    judge_scalars(comparisons, values, loss(point) - best.fun, tol, sampled=sampled)


def judge_scalars(
    comparisons: Comparisons,
    values: Mapping[str, tuple[float, float]],
    gain: float,
    tol: float,
    *,
    sampled: bool,
) -> None:
    """`values` holds each parameter as fitted and at PyMC's best, which gains so many nats.

    Parameters that were fitted to a sample need not be at their best for all rows, so a gain then proves no fault.
    """
    for name, (ours, theirs) in values.items():
        comparisons.report(name, ours, theirs)
    names, otherwise = " and ".join(values), "inconclusive" if sampled else "failed"
    best = comparisons.compare(f"nats gained by PyMC's best {names}", 0.0, gain, 2 * tol, otherwise=otherwise)
    if sampled and not best:
        comparisons.note(
            f"A fit of a large table takes its {names} from a sample, so all rows cannot confirm that."
        )
