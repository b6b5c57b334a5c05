"""Smooth steps in single inputs, as candidate functions. They are bounded, so no far input can carry them away."""

from dataclasses import replace

import numpy as np
from scipy.linalg import solve

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.outliers import tame_moments
from bayes_prml.core.terms.candidates import Probes
from bayes_prml.core.terms.functions import Functions, StepFunctions
from bayes_prml.core.units import in_units, unit_of
from bayes_prml.core.workers import Workers

# Each input's rows are cut into this many equal parts, at each of three fineness levels, with a step at every cut.
_PARTS = (2, 5, 12)


def offered_steps(X: Floats, frequencies: Floats, direction: Floats) -> StepFunctions:
    """Return the steps in each column of the distinct rows X, and in X @ direction, each less its mean."""
    inputs = [*X.T, X @ direction]
    places = [(j, *step) for j, values in enumerate(inputs) for step in _knots_and_widths(values)]
    columns, knots, widths = np.reshape(places, (-1, 3)).T
    steps = StepFunctions(columns.astype(np.intp), knots, widths, np.zeros(len(knots)), direction)
    shares = frequencies / frequencies.sum()
    means = [steps[own].centred(X) @ shares for own in np.array_split(np.arange(len(knots)), len(inputs))]
    return replace(steps, means=np.concatenate(means))


def trend_direction(X: Floats, targets: Floats, frequencies: Floats) -> Floats:
    """Return the weights of a ridge regression, along which the targets rise; or zeros if there is one input."""
    if X.shape[1] == 1:
        return np.zeros(1)
    X = in_units(X, unit := unit_of(X, per_input=True))
    means, variances = tame_moments(X)
    scales = np.where(np.ptp(X, axis=0) > 0, np.sqrt(variances), np.inf)
    shares = frequencies / frequencies.sum()
    Z = np.clip((X - means) / scales, -5, 5)
    Z -= shares @ Z
    gram = (Z.T * shares) @ Z + (0.01 + X.shape[1] / len(X)) * np.eye(X.shape[1])
    return np.asarray(solve(gram, (shares * targets) @ Z, assume_a="pos") / scales / unit)


def _knots_and_widths(values: Floats) -> list[tuple[float, float]]:
    """A step rises from the middle of one part to the middle of the next. Tied values leave fewer steps."""
    steps = set()
    for parts in _PARTS:
        middles = np.unique(np.quantile(values, (np.arange(parts) + 0.5) / parts, method="nearest"))
        steps |= {*zip((middles[1:] + middles[:-1]) / 2, np.diff(middles) / 2, strict=True)}
    return sorted(steps)


class StepCandidates:
    """The `steps` at the distinct rows X."""

    cost, worth_storing, sparse = 20.0, True, False

    def __init__(self, steps: StepFunctions, X: Floats) -> None:
        self._steps, self._X = steps, X
        self.labels, self.units = np.arange(len(steps.knots)), np.ones(len(steps.knots))

    def fill(self, numbers: Ints, out: Floats, workers: Workers) -> None:
        out[...] = self._steps[numbers].centred(self._X)

    def products(self, numbers: Ints, probes: Probes) -> Floats:
        return probes.products(self._steps[numbers].centred(self._X))

    def functions(self, numbers: Ints) -> Functions:
        return self._steps[numbers]
