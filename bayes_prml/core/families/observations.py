"""The training targets, each tied to one of the distinct rows of inputs."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayes_prml.core.arrays import Floats, Ints


@dataclass(frozen=True)
class Observations:
    """Targets or class numbers `y` with positive frequencies. `row` says at which distinct row each was seen."""

    row: Ints
    y: NDArray[Any]
    weights: Floats
    known: Floats | None = None  # the variance of each target's own measurement error
    log_jacobian: float = 0.0  # of the transform that made `y`; it is part of the evidence
    n_classes: int = 0  # These observations need not show them all.

    def __getitem__(self, which: Ints) -> "Observations":
        """Take some of the observations, and number their rows afresh."""
        row = np.unique(self.row[which], return_inverse=True)[1]
        known = None if self.known is None else self.known[which]
        return Observations(row, self.y[which], self.weights[which], known, n_classes=self.n_classes)

    @cached_property
    def totals(self) -> Floats:
        """How often each distinct row was seen."""
        return np.asarray(np.bincount(self.row, self.weights), dtype=np.float64)

    def sums(self, values: NDArray[Any]) -> Floats:
        """Add up one value for each observation, times its frequency, within each distinct row."""
        return np.asarray(np.bincount(self.row, self.weights * values), dtype=np.float64)

    def means(self, values: NDArray[Any]) -> Floats:
        """Average one value for each observation within each distinct row."""
        return self.sums(values) / self.totals

    def class_counts(self) -> Floats:
        """Return how often each class was seen at each distinct row, shape (classes, N)."""
        return np.array([self.sums(self.y == k) for k in range(max(self.n_classes, int(self.y.max()) + 1))])

    def copies(self) -> float:
        """Return how often a row is repeated on average, if repeated rows always have the same target; else 1.

        Such rows are copies, and not fresh evidence. Where repeats do disagree, they are taken as independent.
        """
        return max(float(self.totals.mean()), 1.0) if self.n_cases() == len(self.totals) else 1.0

    def n_cases(self) -> int:
        """Count the observations that differ in their inputs or in their target."""
        if len(self.row) == len(self.totals):
            return len(self.row)
        return len(np.unique(np.column_stack([self.row, self.y]), axis=0))
