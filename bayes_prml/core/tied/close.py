"""The fit where there is little noise, as from a simulator: a smoother surface, with a centre at every row."""

from copy import copy
from dataclasses import replace
from itertools import product
from typing import cast

import numpy as np

from bayes_prml.core.distributions import Normal
from bayes_prml.core.families.noise import FINER, LEAST_VARIANCE
from bayes_prml.core.families.observations import Observations
from bayes_prml.core.families.student import Student
from bayes_prml.core.tied.climb import Climb
from bayes_prml.core.tied.held_out import left_out
from bayes_prml.core.tied.table import Table
from bayes_prml.core.tied.widths import Widths
from bayes_prml.core.transforms import TRANSFORMS

MOST_CENTRES = 1000
_TOL, _MOST_STEPS = 0.05, 40
_SOME_NOISE = 1e-3 * FINER**2  # a thousandth of the targets' variance
_LEAST_SHARE = 0.05  # of the strongest input's variance, which is added to each for its first width
_TYPICAL = 1.0
# Some noise must beat none by this many nats. The RBF, which is the surer when wrong, must win by one for each width.
_MARGIN = 2.0


def close_fit(table: Table, additive: Climb) -> tuple[Climb, Widths | None]:
    """Start from no noise and from a little. From much, the evidence would take the detail for noise."""
    if not (coordinates := table.offer.coordinates) or len(table.Z) < 2:
        return additive, None
    found, (problem,) = additive.shares(), additive.problems
    assert isinstance(problem, Student)
    shares = np.array([found.get(block.inputs[0], 0.0) for block in coordinates])
    fits, learns = [], problem.own.learns_level
    for kernel, level in product(
        ("matern52", "rbf"), np.log([LEAST_VARIANCE, _SOME_NOISE]) if learns else [problem.own.level]
    ):
        climb, noisy = copy(additive), learns and level > np.log(LEAST_VARIANCE)
        climb.outputs = [*additive.outputs]
        climb.problems = [Student(problem.dictionary, replace(problem.own, level=level, learns_level=noisy))]
        widths = Widths(
            climb, coordinates, shares + _LEAST_SHARE * shares.max(), kernel, MOST_CENTRES, close=True
        )
        # The surface now carries the function, and a smooth one has a variance far above the targets' own.
        old, last = climb.variances, climb.variances.unit + _TYPICAL
        climb.variances = replace(old, logs=np.r_[old.logs[:-1], last], typical=np.r_[old.typical[:-1], last])
        climb.settle()
        fits.append(
            (
                widths.ascend(_TOL, _MOST_STEPS) - len(coordinates) * (kernel == "rbf") - _MARGIN * noisy,
                climb,
                widths,
            )
        )
    _, climb, widths = max(fits, key=lambda fit: fit[0])
    climb.problems = [
        Student(problem.dictionary, replace(cast(Student, climb.problems[0]).own, learns_level=learns))
    ]
    return climb, widths


def left_out_error(
    climb: Climb, widths: Widths | None, sample: Observations, transform: str | None
) -> float | None:
    """Return the RMS error of the median on rows that are left out, in the target's units, if the target has noise."""
    if not isinstance(problem := climb.problems[0], Student):
        return None
    z = problem.offset + problem.scale * left_out(climb, widths).means[0, sample.row]
    z = np.clip(z, sample.y.min() - np.ptp(sample.y), sample.y.max() + np.ptp(sample.y))
    errors = TRANSFORMS[transform].target(Normal(z, np.ones(len(z)))).median() - sample.given.y
    return float(np.sqrt(np.average(errors**2, weights=sample.weights)))
