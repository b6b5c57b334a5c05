"""Kernel functions. Each maps points X (n, d) and Y (m, d) to their (n, m) matrix."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist

from bayes_prml.core.arrays import Floats
from bayes_prml.core.kernels import rbf
from bayes_prml.core.workers import Workers

# The RVM squares kernel values twice over, and that must not overflow either.
_LARGEST_VALUE = 1e70


class Kernel:
    """What the solvers ask of a kernel. A subclass supplies `formula`."""

    def formula(self, X: Floats, Y: Floats) -> Floats:
        raise NotImplementedError

    def prepare(self, X: Floats) -> Floats:
        """Turn rows of inputs into the points that every other method takes."""
        return np.ascontiguousarray(X, dtype=np.float64)

    def cost(self, X: Floats) -> float:
        """Estimate the multiply-adds in one kernel value."""
        return float(X.shape[1] + 60)

    def block(self, X: Floats, Y: Floats, out: Floats | None = None) -> Floats:
        """Return the matrix of k(x, y), in `out` if that is given."""
        values = np.empty((len(X), len(Y)))
        if values.size:
            with np.errstate(over="ignore", invalid="ignore"):
                values = self.formula(X, Y)
            if not max(values.max(), -values.min()) < _LARGEST_VALUE:
                raise ValueError(
                    "The kernel overflows or is not a number on this data. Scale the inputs, or lower gamma or "
                    "the degree."
                )
        if out is None:
            return np.ascontiguousarray(values)
        out[...] = values
        return out

    def combine(self, weights: Floats, X: Floats, Y: Floats) -> Floats:
        """Return Σᵢ weightsᵢ k(xᵢ, y) for each y."""
        total = np.zeros(len(Y))
        for start in range(0, len(X), 256):
            total += weights[start : start + 256] @ self.block(X[start : start + 256], Y)
        return total

    def transposed(self) -> "Kernel":
        """Return k(y, x). It differs only for a user's own function or matrix."""
        return self


@dataclass(frozen=True)
class Gaussian(Kernel):
    """exp(−Σₖ γₖ (xₖ − yₖ)²), equation (6.23). `origin` is any point near the data; it only saves digits."""

    gamma: float | Floats
    origin: float | Floats = 0.0

    def prepare(self, X: Floats) -> Floats:
        return super().prepare((X - self.origin) * np.sqrt(self.gamma / np.log(2)))

    def cost(self, X: Floats) -> float:
        return float(X.shape[1] + 16)

    def block(self, X: Floats, Y: Floats, out: Floats | None = None) -> Floats:
        out = np.empty((len(X), len(Y))) if out is None else out
        require_shapes(X.shape[1] == Y.shape[1] and out.shape == (len(X), len(Y)) and out.flags.c_contiguous)
        rbf.fill(X, Y, out)
        return out

    def combine(self, weights: Floats, X: Floats, Y: Floats) -> Floats:
        require_shapes(X.shape[1] == Y.shape[1] and weights.shape == (len(X),))
        return rbf.combine(np.array(weights, dtype=np.float64), X, Y)


@dataclass(frozen=True)
class Laplacian(Kernel):
    """exp(−Σₖ γₖ |xₖ − yₖ|)."""

    gamma: float | Floats

    def prepare(self, X: Floats) -> Floats:
        return super().prepare(X * self.gamma)

    def formula(self, X: Floats, Y: Floats) -> Floats:
        return np.asarray(np.exp(-np.minimum(cdist(X, Y, "cityblock"), 138.0)))  # 1e-60, as for the RBF


class Linear(Kernel):
    """xᵀy."""

    def formula(self, X: Floats, Y: Floats) -> Floats:
        return X @ Y.T

    def combine(self, weights: Floats, X: Floats, Y: Floats) -> Floats:
        return self.block((weights @ X)[None], Y).ravel()


@dataclass(frozen=True)
class Polynomial(Kernel):
    """(γ xᵀy + c)ᵖ."""

    gamma: float | Floats
    coef0: float
    degree: int

    def formula(self, X: Floats, Y: Floats) -> Floats:
        base = (X * self.gamma) @ Y.T + self.coef0
        power = np.ones_like(base)
        for bit in f"{self.degree:b}":  # Repeated squaring is many times faster than `**`.
            power *= power
            if bit == "1":
                power *= base
        return power


@dataclass(frozen=True)
class Sigmoid(Kernel):
    """tanh(γ xᵀy + c), equation (6.37). It is not positive semi-definite."""

    gamma: float | Floats
    coef0: float

    def formula(self, X: Floats, Y: Floats) -> Floats:
        return np.tanh((X * self.gamma) @ Y.T + self.coef0)


class Spline(Kernel):
    """Tipping's linear spline: over the inputs, the product of 1 + xy + xym − (x + y)m²/2 + m³/3, m = min(x, y)."""

    def formula(self, X: Floats, Y: Floats) -> Floats:
        product = np.ones((len(X), len(Y)))
        for x, y in zip(X.T[:, :, None], Y.T, strict=True):
            m = np.minimum(x, y)
            product *= 1 + x * y * (1 + m) + m * m * (m / 3 - (x + y) / 2)
        return product


@dataclass(frozen=True)
class Custom(Kernel):
    """A user's function of two matrices."""

    function: Callable[[Floats, Floats], ArrayLike]

    def formula(self, X: Floats, Y: Floats) -> Floats:
        values = np.array(self.function(X, Y), dtype=np.float64)
        if values.shape != (len(X), len(Y)):
            raise ValueError(
                f"The kernel function must return one value per pair of rows, of shape {(len(X), len(Y))}; "
                f"it returned shape {values.shape}."
            )
        return values

    def transposed(self) -> Kernel:
        return Custom(lambda X, Y: self.formula(Y, X).T)


@dataclass(frozen=True)
class Lookup(Kernel):
    """A precomputed matrix. Its points are row and column numbers, of shape (n, 1)."""

    values: Floats

    def cost(self, X: Floats) -> float:
        return 20.0

    def formula(self, X: Floats, Y: Floats) -> Floats:
        return self.values[np.ix_(X[:, 0].astype(np.intp), Y[:, 0].astype(np.intp))]

    def transposed(self) -> Kernel:
        return Lookup(self.values.T)


def numbered(count: int) -> Floats:
    """Return the points that stand for the rows or columns of a `Lookup`."""
    return np.arange(count, dtype=np.float64)[:, None]


def matrix(kernel: Kernel, X: Floats, Y: Floats, workers: Workers, out: Floats | None = None) -> Floats:
    """Return the whole matrix of k(x, y), computed in parallel blocks."""
    values = np.empty((len(X), len(Y))) if out is None else out
    block = workers.block_length(256, len(Y))
    workers.map(
        lambda rows: kernel.block(X[rows], Y, values[rows]), len(X), block, values.size * kernel.cost(X)
    )
    return values


def expansion(kernel: Kernel, weights: Floats, X: Floats, Y: Floats, workers: Workers) -> Floats:
    """Return Σᵢ weightsᵢ k(xᵢ, y) for each y, in parallel blocks. `weights` is (n,) or (n, outputs)."""
    cost = len(X) * len(Y) * kernel.cost(X)
    if weights.ndim == 1:
        block = workers.block_length(1024, min(len(X), 256))
        return np.concatenate(
            workers.map(lambda part: kernel.combine(weights, X, Y[part]), len(Y), block, cost)
        )
    block = workers.block_length(128, len(X))
    return np.vstack(workers.map(lambda part: kernel.block(X, Y[part]).T @ weights, len(Y), block, cost))


def require_shapes(shapes_agree: bool) -> None:
    """Compiled code checks no bounds, and a model's arrays may come from a damaged file."""
    if not shapes_agree:
        raise ValueError("The shapes of the kernel's arguments do not agree.")
