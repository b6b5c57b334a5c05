"""The terms of a series. A walk has a weight for every step, so each term is held as its covariance ΦΦᵀ."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from bayes_prml.core.arrays import Floats, Ints

TREND, ERRORS = "Trend", "Lingering errors"
_MOST_HARMONICS = 26
# The steps over which a slope, or an error, fades to 1/e. The evidence weighs the short against the long.
_MEMORIES_OF_SLOPES, _MEMORIES_OF_ERRORS = (3.0, 1000.0), (1.5, 6.0)
DEVIATION = 2.5  # of the hyperprior of a term's ln(1/α)


@dataclass(frozen=True, eq=False)
class Term:
    """The `features` times weights that are constant, or that move in time with the covariance `course`.

    `typical` is the centre of the hyperprior of ln(1/α), in units of the variance of one step's change.
    """

    component: str
    typical: float
    features: Floats  # (rows, k), for the past and the future
    course: Callable[[Floats, Floats], Floats] | None = None
    deviation: float = DEVIATION

    def between(self, steps: Floats, rows: Ints, others: Ints) -> Floats:
        products = self.features[rows] @ self.features[others].T
        return products if self.course is None else products * self.course(steps[rows, None], steps[others])

    def at(self, steps: Floats, rows: Ints) -> Floats:
        squares = np.square(self.features[rows]).sum(axis=1)
        return np.asarray(squares if self.course is None else squares * self.course(steps[rows], steps[rows]))


def structural_terms(steps: Floats, cycles: Mapping[str, float]) -> Iterator[Term]:
    """Yield a level and slopes that wander, errors that linger, and seasons that are fixed or drift.

    The `steps` start from 0, and `cycles` has the number of them in each season.
    """
    one = np.ones((len(steps), 1))
    yield Term(TREND, -1.5, one, np.minimum)
    for memory in _MEMORIES_OF_SLOPES:
        yield Term(TREND, -3.0, one, partial(_under_a_fading_slope, memory))
    for memory in _MEMORIES_OF_ERRORS:
        yield Term(ERRORS, -2.0, one, partial(_fading, memory))
    for name, period in cycles.items():
        orders = np.arange(1, min(int(period / 2 + 0.01), _MOST_HARMONICS) + 1)
        angles = 2 * np.pi / period * steps[:, None] * orders
        for shares in (1.0 / orders, np.ones(len(orders)))[
            : len(orders)
        ]:  # a smooth season, and a jagged one
            waves = np.hstack([np.cos(angles), np.sin(angles)]) * np.tile(shares, 2) / np.linalg.norm(shares)
            yield Term(name, 0.0, waves, deviation=2 * DEVIATION)
            yield Term(name, -2.0, waves / np.sqrt(period), np.minimum)


def _fading(memory: float, first: Floats, second: Floats) -> Floats:
    return np.exp(-np.abs(first - second) / memory)


def _under_a_fading_slope(memory: float, first: Floats, second: Floats) -> Floats:
    """The covariance of the integral of a slope that has the variance 1 and fades so."""
    ends = np.exp(-first / memory) + np.exp(-second / memory) - _fading(memory, first, second) - 1
    return np.asarray(memory * (2 * np.minimum(first, second) + memory * ends))
