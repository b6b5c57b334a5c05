"""Newton's step in a family's own parameters, where it has several, or where they move together with the weights."""

from collections.abc import Callable
from itertools import combinations
from typing import cast

import numpy as np

from bayes_prml.core.arrays import Floats
from bayes_prml.core.families.base import RowDesign, output_moments
from bayes_prml.core.families.laplace import LaplaceFamily
from bayes_prml.core.solvers.posterior import Posterior

# The parameters are logarithms or logits, so that one size of difference and of step suits them all.
_DIFFERENCE, _LONGEST_STEP = 1e-3, 0.7


def improved(
    at: Callable[[Floats], LaplaceFamily],
    point: Floats,
    bounds: tuple[Floats | float, Floats | float],
    posterior: Posterior,
) -> tuple[LaplaceFamily, float]:
    """Climb the log likelihood, averaged to second order over the outputs' posterior, and return the nats promised.

    The curvature allows for the weights following the parameters. Taking turns with them would crawl.
    """
    (means, variances), moves = output_moments(posterior), _DIFFERENCE * np.eye(len(point))

    def evaluate(place: Floats) -> tuple[float, Floats]:
        family = at(place)
        value, fitted = family.log_density(means[None])
        return value - float(family.curvature(fitted, 0)[0] @ variances) / 2, family.slope(fitted)[0]

    here = evaluate(point)[0]
    (up, pulls_up), (down, pulls_down) = (
        map(np.array, zip(*(evaluate(point + sign * move) for move in moves), strict=True))
        for sign in (1, -1)
    )
    gradient, information = (up - down) / (2 * _DIFFERENCE), np.diag(2 * here - up - down)
    for i, j in combinations(range(len(point)), 2):
        information[i, j] = information[j, i] = (
            up[i] + up[j] - here - evaluate(point + moves[i] + moves[j])[0]
        )
    following = (
        posterior.whitener @ (cast(RowDesign, posterior.design).values @ (pulls_up - pulls_down).T) / 2
    )
    free = np.where(gradient > 0, point < bounds[1] - 1e-9, point > bounds[0] + 1e-9)
    sizes, axes = np.linalg.eigh((information - following.T @ following)[np.ix_(free, free)] / _DIFFERENCE**2)
    step = np.zeros(len(point))
    step[free] = axes @ (gradient[free] @ axes / np.maximum(np.abs(sizes), 0.1))
    shortened = step / max(1.0, float(np.abs(step).max()) / _LONGEST_STEP)
    return at(np.clip(point + shortened, *bounds)), float(gradient @ step) / 2
