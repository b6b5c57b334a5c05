"""The kinds of candidate basis function from which a sparse model is chosen."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from bayes_prml.core import kernels
from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.compiled import compiled
from bayes_prml.core.kernels import rbf
from bayes_prml.core.kernels.settings import KernelSettings
from bayes_prml.core.terms.functions import ColumnFunctions, Functions, KernelFunctions
from bayes_prml.core.terms.products import weighted_squares
from bayes_prml.core.workers import Workers

# Up to this many inputs, computing an RBF value in registers is quicker than fetching it from memory.
_FEW_INPUTS = 128


@dataclass(frozen=True)
class Probes:
    """What a scan multiplies each candidate φ by: it wants φᵀv for each of `vectors`, then Σₙ weightsₙ φ(xₙ)²."""

    vectors: Floats  # (m, N)
    weights: Floats  # (N,)

    def products(self, values: Floats) -> Floats:
        """Return those m + 1 sums for each row of `values`."""
        return np.column_stack([values @ self.vectors.T, weighted_squares(values, self.weights)])

    @cached_property
    def padded_columns(self) -> Floats:
        """The vectors and the weights as columns, above three rows of zeros, as `rbf.project` wants them."""
        columns = np.zeros((len(self.weights) + 3, len(self.vectors) + 1))
        columns[:-3, :-1], columns[:-3, -1] = self.vectors.T, self.weights
        return columns

    @cached_property
    def totals(self) -> Floats:
        """The products of the constant 1."""
        return np.asarray(self.padded_columns.sum(axis=0))


class Candidates(Protocol):
    """Functions, numbered from 0, at the N distinct training rows."""

    labels: Ints  # the caller's number for each: a row or a column of X
    units: Floats  # the solver sees each function divided by this
    cost: float  # the multiply-adds in one value
    worth_storing: bool
    sparse: bool  # whether `products` skips the zeros, so that writing out all the values would cost far more

    def fill(self, numbers: Ints, out: Floats, workers: Workers) -> None:
        """Write these functions at every row into `out`, of shape (len(numbers), N)."""

    def products(self, numbers: Ints, probes: Probes) -> Floats:
        """Return `probes.products` of a few hundred sorted functions, on the calling thread."""

    def functions(self, numbers: Ints) -> Functions:
        """Return these candidates as a fitted model keeps them."""


class KernelCandidates:
    """A kernel on each of the `centres` among the rows of X, at its `rows`."""

    sparse = False

    def __init__(self, settings: KernelSettings, X: Floats, rows: Ints, centres: Ints) -> None:
        self._settings, self._X, self._rows = settings, X, rows
        kernel, points = settings.on_rows(X, np.concatenate([rows, centres]))
        self._kernel, self._points, self._centres = (
            kernel.transposed(),
            points[: len(rows)],
            points[len(rows) :],
        )
        self._gaussian = isinstance(kernel, kernels.Gaussian)
        self.labels, self.units, self.cost = centres, np.ones(len(centres)), kernel.cost(points)
        self.worth_storing = not (self._gaussian and points.shape[1] <= _FEW_INPUTS)

    def at(self, some: Ints) -> "KernelCandidates":
        """Return the candidates of some of the rows alone. There must be a centre on every row, or on none."""
        rows = self._rows[some]
        return KernelCandidates(self._settings, self._X, rows, rows if len(self.labels) else self.labels)

    def fill(self, numbers: Ints, out: Floats, workers: Workers) -> None:
        kernels.matrix(self._kernel, self._centres[numbers], self._points, workers, out)

    def products(self, numbers: Ints, probes: Probes) -> Floats:
        if self._gaussian:
            return rbf.project(probes.padded_columns, self._points, self._centres[numbers])
        return probes.products(self._kernel.block(self._centres[numbers], self._points))

    def functions(self, numbers: Ints) -> Functions:
        return KernelFunctions.on_rows(self._settings, self._X, self.labels[numbers])


class ColumnCandidates:
    """The columns of X at its `rows`, each in units of its own size, so that the caller's units play no part.

    With `centre` the columns' origins play none either. `frequencies` are those of the rows.
    """

    cost, worth_storing, sparse = 8.0, False, False  # It holds them all already.

    def __init__(self, X: Floats, rows: Ints, frequencies: Floats, *, centre: bool) -> None:
        low, high, means = _ranges_and_means(X, rows, frequencies / frequencies.sum())
        self._offsets = means if centre else np.zeros(X.shape[1])
        self.labels, (self.units, factors) = np.arange(X.shape[1]), column_units(low, high, self._offsets)
        self._values = _transposed(X, rows, self._offsets, factors)

    def fill(self, numbers: Ints, out: Floats, workers: Workers) -> None:
        np.take(self._values, numbers, axis=0, out=out, mode="clip")  # Any other mode goes through a buffer.

    def products(self, numbers: Ints, probes: Probes) -> Floats:
        consecutive = numbers[-1] - numbers[0] == len(numbers) - 1
        return probes.products(self._values[slice(numbers[0], numbers[-1] + 1) if consecutive else numbers])

    def functions(self, numbers: Ints) -> Functions:
        return ColumnFunctions(numbers, self._offsets)


def column_units(low: Floats, high: Floats, offsets: Floats) -> tuple[Floats, Floats]:
    """Return each column's unit, and the factor that takes it to those units, which is 0 for a constant."""
    reach = np.maximum(high - offsets, offsets - low)
    idle = reach <= 4 * np.spacing(np.maximum(high, -low))  # Such a column varies by rounding alone.
    units = np.where(idle, 1.0, reach)
    if not 1e-100 < units.min() <= units.max() < 1e100:
        raise ValueError(
            "A column of X is too large or too small for its weight's variance to be held. Change its units."
        )
    return units, ~idle / units


@compiled
def _ranges_and_means(X: Floats, rows: Ints, shares: Floats) -> tuple[Floats, Floats, Floats]:
    """Return each column's least, greatest and mean value. Averaging differences makes a constant's mean exact."""
    first = X[rows[0]]
    low, high, shift = first.copy(), first.copy(), np.zeros(len(first))
    for n in range(len(rows)):
        row = X[rows[n]]
        for j in range(len(first)):
            low[j], high[j] = min(low[j], row[j]), max(high[j], row[j])
            shift[j] += shares[n] * (row[j] - first[j])
    return low, high, first + shift


@compiled
def _transposed(X: Floats, rows: Ints, offsets: Floats, factors: Floats) -> Floats:
    """Return ((X[rows] − offsets) × factors)ᵀ in one pass, by bands of rows that stay in the cache."""
    values = np.empty((X.shape[1], len(rows)))
    for band in range(0, len(rows), 32):
        for j in range(X.shape[1]):
            for n in range(band, min(band + 32, len(rows))):
                values[j, n] = (X[rows[n], j] - offsets[j]) * factors[j]
    return values
