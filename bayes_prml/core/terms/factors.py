"""Terms: functions of one input, or products of two such, which a reader can name."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.workers import Workers

# The shapes that a factor gives to u: the constant 1, u itself, the logistic step (1 + tanh u) / 2, sin u, ln u,
# 1 where u is 0, 1 where u is NaN, and √u. Only the first and the last but one are not NaN in a gap.
ONE, LINE, STEP, WAVE, LOG, LEVEL, GAP, ROOT = range(8)
_SHAPES: dict[int, Callable[[Floats], Any]] = {
    ONE: np.ones_like,
    STEP: lambda u: (1 + np.tanh(u)) / 2,
    WAVE: np.sin,
    LOG: np.log,
    LEVEL: lambda u: 1 - np.abs(np.sign(u)),
    GAP: np.isnan,
    ROOT: np.sqrt,
}
_ROWS_FOR_SERIES = 64


class Factor(NamedTuple):
    """A shape of u = (x − location) / scale, where x is one input, held between `low` and `high`."""

    column: int
    shape: int
    location: float = 0.0
    scale: float = 1.0
    low: float = -np.inf
    high: float = np.inf


def cosine(column: int, order: int) -> Factor:
    """Return cos(π × order × x)."""
    return Factor(column, WAVE, -0.5 / order, 1 / (np.pi * order))


@dataclass(frozen=True, eq=False)
class Factors:
    """The fields of many a `Factor`, as arrays."""

    columns: Ints
    shapes: Ints
    locations: Floats
    scales: Floats
    lows: Floats
    highs: Floats

    @classmethod
    def of(cls, factors: Sequence[Factor]) -> "Factors":
        columns, shapes, *numbers = np.array(factors, dtype=np.float64).reshape(-1, 6).T
        return cls(columns.astype(np.intp), shapes.astype(np.intp), *map(np.ascontiguousarray, numbers))

    def listed(self) -> list[Factor]:
        return [Factor(*each) for each in zip(*(array.tolist() for array in self._arrays()), strict=True)]

    def __getitem__(self, which: Ints) -> "Factors":
        return Factors(*(array[which] for array in self._arrays()))  # type: ignore[arg-type]

    def values(self, X: Floats) -> Floats:
        """Return each factor at the rows of X, shape (m, n)."""
        u = np.ascontiguousarray(X.T[self.columns], dtype=np.float64)
        np.maximum(u, self.lows[:, None], out=u)
        np.minimum(u, self.highs[:, None], out=u)
        u -= self.locations[:, None]
        u /= self.scales[:, None]
        by_shape, series = self._with_series if len(X) >= _ROWS_FOR_SERIES else (self._by_shape, [])
        for shape, own in by_shape:
            u[own] = _SHAPES[shape](u[own])
        for first, *higher in series:
            before, last = np.ones(1), u[first]
            twice = 2 * last
            for own in higher:
                before, last = last, twice * last - before
                u[own] = last
        return np.asarray(u)

    @cached_property
    def _by_shape(self) -> list[tuple[int, Ints]]:
        return [(shape, np.flatnonzero(self.shapes == shape)) for shape in {*self.shapes.tolist()} - {LINE}]

    @cached_property
    def _with_series(self) -> tuple[list[tuple[int, Ints]], list[Ints]]:
        """Set apart the runs of a `cosine`'s orders, as a matrix for each length, with a column for each run.

        The higher orders follow by Chebyshev's recurrence, in a tenth of a sine's time.
        """
        if not (starts := np.flatnonzero((self.shapes == WAVE) & (self.locations == -0.5)).tolist()):
            return self._by_shape, []
        factors, runs, higher = (
            self.listed(),
            dict[int, list[range]](),
            np.zeros(len(self.shapes), dtype=bool),
        )
        for start in starts:
            end = start
            while factors[end : end + 1] == [cosine(factors[start].column, end - start + 1)]:
                end += 1
            if end > start + 1:
                runs.setdefault(end - start, []).append(range(start, end))
                higher[start + 1 : end] = True
        return [(shape, own[~higher[own]]) for shape, own in self._by_shape], [
            np.transpose(each) for each in runs.values()
        ]

    def _arrays(self) -> list[Floats]:
        return [getattr(self, field.name) for field in fields(self)]


Term = tuple[Factor, Factor]
NO_FACTOR = Factor(0, ONE)


@dataclass(frozen=True, eq=False)
class TermFunctions:
    """Each function is its `first` factor times its `second`, which is the constant 1 unless it is a product."""

    first: Factors
    second: Factors
    means: Floats

    @classmethod
    def of(cls, terms: Sequence[Term]) -> "TermFunctions":
        """Return the terms with nothing taken off them."""
        return cls(*(Factors.of([term[side] for term in terms]) for side in (0, 1)), np.zeros(len(terms)))  # type: ignore[call-arg, arg-type]

    def listed(self) -> list[Term]:
        return list(zip(self.first.listed(), self.second.listed(), strict=True))

    def __getitem__(self, which: Ints) -> "TermFunctions":
        return TermFunctions(self.first[which], self.second[which], self.means[which])

    def cost(self) -> float:
        return 30.0 * len(self.means)

    def centred(self, X: Floats) -> Floats:
        values, (products, second) = self.first.values(X), self._products
        if len(products):
            values[products] *= second.values(X)
        values -= self.means[:, None]
        return values

    @cached_property
    def _products(self) -> tuple[Ints, Factors]:
        return (products := np.flatnonzero(self.second.shapes != ONE)), self.second[products]

    def combine(self, weights: Floats, X: Floats, workers: Workers) -> Floats:
        length = workers.block_length(4096, len(self.means))
        blocks = workers.map(
            lambda part: weights @ self.centred(X[part]), len(X), length, self.cost() * len(X)
        )
        return np.concatenate(blocks)
