"""The basis functions that a fitted model kept."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from bayes_prml.core import kernels
from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.kernels.settings import KernelSettings
from bayes_prml.core.sparse_rows import dense
from bayes_prml.core.workers import Workers


class Functions(Protocol):
    """m functions of the inputs X (n, d)."""

    @property
    def means(self) -> Floats:
        """What was taken off each function for the fit, shape (m,)."""

    def cost(self) -> float:
        """Estimate the multiply-adds in evaluating all the functions at one row."""

    def centred(self, X: Floats) -> Floats:
        """Return the functions less their `means`, shape (m, n)."""

    def combine(self, weights: Floats, X: Floats, workers: Workers) -> Floats:
        """Return `weights @ centred(X)`, without holding that matrix if it would be large."""


@dataclass(frozen=True, eq=False)
class KernelFunctions:
    """k(x, cᵢ) for the `centres` cᵢ, which were these `rows` of the training inputs."""

    kernel: KernelSettings
    rows: Ints
    centres: Floats  # empty for a precomputed kernel, and `SparseRows` if the inputs were

    @classmethod
    def on_rows(cls, kernel: KernelSettings, X: Floats, rows: Ints) -> "KernelFunctions":
        return cls(kernel, rows, np.empty((0, 0)) if kernel.precomputed else X[rows])

    @property
    def means(self) -> Floats:
        return np.zeros(len(self.rows))

    def cost(self) -> float:
        return float(len(self.rows) * (self.centres.shape[1] + 20))

    def centred(self, X: Floats) -> Floats:
        kernel, centres, points = self.against(X)
        return kernel.block(centres, points)

    def combine(self, weights: Floats, X: Floats, workers: Workers) -> Floats:
        kernel, centres, points = self.against(X)
        return kernels.expansion(kernel, weights, centres, points, workers)

    def against(self, X: Floats) -> tuple[kernels.Kernel, Floats, Floats]:
        """Return k(centre, x) as a kernel, with the points of the centres and those of X."""
        if self.kernel.precomputed:
            return kernels.Lookup(X.T), kernels.numbered(X.shape[1])[self.rows], kernels.numbered(len(X))
        kernel, points, centres = self.kernel.between(X, self.centres)
        return kernel.transposed(), centres, points


@dataclass(frozen=True, eq=False)
class ColumnFunctions:
    """Some `columns` of the inputs themselves. `offsets` has what was taken off every input, kept or not."""

    columns: Ints
    offsets: Floats

    @property
    def means(self) -> Floats:
        return self.offsets[self.columns]

    def cost(self) -> float:
        return float(len(self.columns))

    def centred(self, X: Floats) -> Floats:
        return np.asarray(dense(X[:, self.columns]) - self.means).T

    def combine(self, weights: Floats, X: Floats, workers: Workers) -> Floats:
        return weights @ self.centred(X)


@dataclass(frozen=True, eq=False)
class StepFunctions:
    """Smooth steps tanh((u − knot) / width). Each u is one of the d `columns` of X; column d is X @ `direction`."""

    columns: Ints
    knots: Floats
    widths: Floats
    means: Floats
    direction: Floats

    def __getitem__(self, which: Ints) -> "StepFunctions":
        return StepFunctions(
            self.columns[which], self.knots[which], self.widths[which], self.means[which], self.direction
        )

    def cost(self) -> float:
        return 20.0 * len(self.columns) + len(self.direction)

    def centred(self, X: Floats) -> Floats:
        along = self.columns == len(self.direction)
        u = X.T[np.where(along, 0, self.columns)]
        if along.any():
            u[along] = X @ self.direction
        return np.asarray(np.tanh((u - self.knots[:, None]) / self.widths[:, None]) - self.means[:, None])

    def combine(self, weights: Floats, X: Floats, workers: Workers) -> Floats:
        return weights @ self.centred(X)
