"""The rows as a solver sees them: each distinct row of inputs once, and the targets that were seen at it."""

from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha1
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.data import Data
from bayes_prml.core.sparse_rows import SparseRows


@dataclass(frozen=True)
class Observations:
    """The rows of positive weight. `row` says at which of the distinct rows, `X[first]`, each was seen."""

    X: Floats
    first: Ints
    row: Ints
    given: Data  # each observation as the caller gave it, less its inputs
    y: NDArray[Any]  # on the model's scale, or class numbers
    weights: Floats  # with any class weights
    known: Floats | None = None  # the variance of each target's own measurement error, on the model's scale
    log_jacobian: float = 0.0  # of the transform that made `y`; it is part of the evidence
    n_classes: int = 0  # These observations need not show them all.
    sides: Floats | None = None  # as `Data.censored`, with the targets that lie at a limit

    @classmethod
    def of(cls, data: Data, *, precomputed: bool = False, merged: bool = True) -> "Observations":
        """Take the targets as they are. Unless `merged`, every row is distinct, and must have weight."""
        first, row = _distinct_rows(data, precomputed) if merged else (np.arange(len(data)),) * 2
        given = replace(data, X=np.empty((len(data), 0)))[data.weights > 0]
        known = None if given.y_std is None else given.y_std**2
        return cls(data.X, first, row, given, given.y, given.weights, known)

    def __getitem__(self, which: Ints) -> "Observations":
        """Take some of the observations, and number their rows afresh."""
        rows, row = np.unique(self.row[which], return_inverse=True)
        known = None if self.known is None else self.known[which]
        targets = self.given[which], self.y[which], self.weights[which], known
        return Observations(
            self.X[self.first[rows]],
            np.arange(len(rows)),
            row,
            *targets,
            0.0,
            self.n_classes,
            None if self.sides is None else self.sides[which],
        )

    def as_data(self) -> Data:
        """Return a row for each observation, with the targets and the weights as they now are."""
        y_std = None if self.known is None or not self.known.any() else np.sqrt(self.known)
        return replace(self.given, X=self.inputs[self.row], y=self.y, weights=self.weights, y_std=y_std)

    @cached_property
    def inputs(self) -> Floats:
        """The distinct rows."""
        return self.X[self.first]

    @cached_property
    def totals(self) -> Floats:
        """How often each distinct row was seen."""
        return np.asarray(np.bincount(self.row, self.weights), dtype=np.float64)

    @cached_property
    def exposure(self) -> Floats:
        """That of each distinct row. Rows of different exposures are distinct."""
        found = np.ones(len(self.first))
        found[self.row] = 1.0 if self.given.exposure is None else self.given.exposure
        return found

    def rate(self) -> float:
        """Return the mean target for one unit of exposure, or something small if every target is 0."""
        return float((self.weights @ self.y or 0.5) / (self.totals @ self.exposure))

    def sums(self, values: NDArray[Any]) -> Floats:
        """Add up one value for each observation, times its frequency, within each distinct row."""
        return np.asarray(np.bincount(self.row, self.weights * values), dtype=np.float64)

    def means(self, values: NDArray[Any]) -> Floats:
        """Average one value for each observation within each distinct row."""
        return self.sums(values) / self.totals

    def class_counts(self) -> Floats:
        """Return how often each class was seen at each distinct row, shape (classes, N)."""
        return np.array([self.sums(self.y == k) for k in range(self.n_classes)])

    def copies(self) -> float:
        """Return how often a row is repeated on average, if repeated rows always have the same target; else 1.

        Such rows are copies, and not fresh evidence. Where repeats do disagree, they are taken as independent.
        """
        return max(float(self.totals.mean()), 1.0) if self.n_cases() == len(self.first) else 1.0

    def n_cases(self) -> int:
        """Count the observations that differ in their inputs or in their target."""
        if len(self.row) == len(self.first):
            return len(self.row)
        order = np.lexsort((self.y, self.row))
        row, y = self.row[order], self.y[order]
        return 1 + int(np.count_nonzero((row[1:] != row[:-1]) | (y[1:] != y[:-1])))


def _distinct_rows(data: Data, precomputed: bool) -> tuple[Ints, Ints]:
    """Return the first of each set of identical rows of positive weight, and the set of each such row.

    The sets are ordered by content, so shuffling or repeating rows hands the solver the same problem.
    """
    X, used = data.X, np.flatnonzero(data.weights)
    if isinstance(X, SparseRows):
        keys = np.array(X[used].row_keys(), dtype=object)
    elif precomputed:  # Sorting the rows themselves would copy the matrix.
        keys = np.array([sha1(X[n, used] + 0.0, usedforsecurity=False).hexdigest() for n in used])
    else:
        # Where the first column tells all rows apart it gives the same order, without copies of a wide table.
        width = 1 if len(np.unique(X[used, 0])) == len(used) else X.shape[1]
        values = X[used, :width] + 0.0  # −0 and 0 are one value.
        keys = values.view(np.dtype((np.void, values[0].nbytes))).ravel()
    _, first, row = np.unique(keys, return_index=True, return_inverse=True)
    if data.exposure is not None:
        keys = row * len(row) + np.unique(data.exposure[used], return_inverse=True)[1]
        _, first, row = np.unique(keys, return_index=True, return_inverse=True)
    return used[first], row
