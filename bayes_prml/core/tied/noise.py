"""Noise that varies: a second fit with tied precisions, to the size of the errors of rows that were left out."""

from dataclasses import dataclass, replace

import numpy as np

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.families.log_variance import LogVariance
from bayes_prml.core.families.student import Student
from bayes_prml.core.outliers import winsorised
from bayes_prml.core.sparse.model import SparseModel
from bayes_prml.core.tied.climb import Climb, no_terms
from bayes_prml.core.tied.held_out import HeldOut, left_out
from bayes_prml.core.tied.record import recorded
from bayes_prml.core.tied.screening import most_promising
from bayes_prml.core.tied.spec import TiedSpec
from bayes_prml.core.tied.terms import offered

# Noise mostly goes with the amount itself, so the terms of that start far larger than those of the inputs.
_TYPICAL_OF_THE_AMOUNT, _UNIT, _OWN_DEVIATION = -2.5, -2.5, 1.5
_FREEDOM = 8.0  # The errors are taken as Student's t, so that one outlier does not raise the noise around it.
# Targets that are met exactly still count with this share of the mean square.
_LEAST_SQUARE = 1e-3
_COSINES, _MOST_FUNCTIONS = 3, 120


@dataclass(frozen=True, eq=False)
class VaryingNoise:
    """`model` takes the inputs and then the `pilot`, which is a sum of the main model's functions, bias first."""

    model: SparseModel
    pilot: Floats
    ratios: Floats  # how each distinct row's noise would have differed without that row


def vary_noise(climb: Climb, held_out: HeldOut, X: Floats, columns: Ints, spec: TiedSpec) -> VaryingNoise:
    """Fit the noise to these `columns` of the rows X and to the predicted amount, and weigh the climb's rows by it."""
    (problem,), (posterior,) = climb.problems, climb.posteriors
    assert isinstance(problem, Student)
    noise, observed = problem.own, problem.own.observed
    errors = observed.y - held_out.without(
        observed.row, observed.y - observed.means(observed.y)[observed.row]
    )
    squares = errors**2 / (1 + held_out.variances[0, observed.row] / noise.variances)
    typical = float(np.average(winsorised(squares, observed.weights), weights=observed.weights)) or 1.0
    squares = replace(observed, y=squares + _LEAST_SQUARE * typical)
    likelihood = LogVariance(problem.dictionary, squares, np.log(typical), min(noise.freedom, _FREEDOM))

    # A new row's group is not known, so the pilot leaves the groups out.
    of_groups = np.array([block.kind == "groups" for block in climb.blocks] + [False, False])
    pilot = np.where(of_groups[climb.variances.owners], 0.0, posterior.mean)
    pilot, sway = pilot * problem.scale, (posterior.at_rows.outputs[0] - held_out.means[0]) * problem.scale
    amounts = pilot @ climb.phi
    unswayed = np.clip(amounts - sway, amounts.min(), amounts.max())
    inputs = np.column_stack([X, unswayed])
    settings = replace(spec, kinds=("linear", "additive"), dates={}, monotone={})
    offer = offered(inputs, np.append(columns, X.shape[1]), settings, cosines=_COSINES, rough=False)
    own = Climb(
        [likelihood], offer.derived.values(inputs), no_terms(_UNIT, own=_OWN_DEVIATION), climb.workers
    )
    own.one_of_each = climb.one_of_each
    leading = [block for block in offer.blocks if block.inputs == (X.shape[1],)]
    own.add(leading, typical=np.full(len(leading), _TYPICAL_OF_THE_AMOUNT), pool=" of the amount")
    own.ascend(0.3, 4)
    if others := [block for block in offer.blocks if block not in leading]:
        own.add(most_promising(own, others, _MOST_FUNCTIONS))
    own.ascend(0.05, 12)

    fitted, without = own.posteriors[0].at_rows.outputs[0], left_out(own)
    bounds = float(fitted.min()), float(fitted.max()), 1.0
    model = replace(recorded(own, own.posteriors, own.variances, offer, "log_variance"), bounds=bounds)
    logs = np.log(model.mean(np.column_stack([X, amounts]), climb.workers))
    level = float(np.log(np.average(squares.y / np.exp(logs[observed.row]), weights=observed.weights)))
    level = level if np.isinf(noise.freedom) and observed.known is None else np.log(typical)
    climb.problems = [Student(problem.dictionary, replace(noise, outputs=logs, level=level))]
    return VaryingNoise(model, pilot, np.exp(np.clip(without.means[0], *bounds[:2]) - fitted))
