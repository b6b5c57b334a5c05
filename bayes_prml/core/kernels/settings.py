"""A kernel as a model names it, and the step from that name to a function that the solvers can evaluate."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.kernels import functions
from bayes_prml.core.kernels.sparse_inputs import Side, Sparse
from bayes_prml.core.sparse_rows import SparseRows, dense
from bayes_prml.core.units import in_units

NAMES = ("rbf", "linear", "poly", "sigmoid", "laplacian", "spline", "precomputed")
WITH_GAMMA = ("rbf", "poly", "sigmoid", "laplacian")


@dataclass(frozen=True, eq=False)
class KernelSettings:
    """One of `NAMES` or a user's function, with its parameters."""

    name: str | Callable[[Floats, Floats], ArrayLike]
    gamma: float | Floats
    degree: int
    coef0: float
    unit: float | Floats = 1.0  # The kernel is that of the inputs over this.

    @property
    def precomputed(self) -> bool:
        """Whether the inputs are themselves kernel values, with a column for each training row."""
        return self.name == "precomputed"

    @property
    def plain_gamma(self) -> float | Floats:
        """γ for the inputs as they are, which is 0 or infinite if a float cannot hold it."""
        with np.errstate(over="ignore"):
            gamma = np.divide(self.gamma, self.unit) / (1.0 if self.name == "laplacian" else self.unit)
        return gamma if gamma.ndim else float(gamma)

    def build(self, near: Floats) -> functions.Kernel:
        """Return the kernel function, for use on rows like `near`."""
        if callable(self.name):
            return functions.Custom(self.name)
        match self.name:
            case "rbf":
                return functions.Gaussian(self.gamma, near[0] if len(near) else 0.0)
            case "laplacian":
                return functions.Laplacian(self.gamma)
            case "poly":
                return functions.Polynomial(self.gamma, self.coef0, int(self.degree))
            case "sigmoid":
                return functions.Sigmoid(self.gamma, self.coef0)
            case "spline":
                return functions.Spline()
            case "linear":
                return functions.Linear()
        raise ValueError(f"There is no kernel function named {self.name!r}.")

    def on_rows(self, X: Floats, rows: Ints) -> tuple[functions.Kernel, Floats]:
        """Return the kernel, and the points that stand for these rows of the training inputs."""
        if self.precomputed:
            return functions.Lookup(X), functions.numbered(len(X))[rows]
        if issparse(X):
            return self.between(X, X)[0], functions.numbered(len(X))[rows]
        chosen = in_units(X[rows], self.unit)
        kernel = self.build(chosen)
        return kernel, kernel.prepare(chosen)

    def between(self, X: Any, Y: Any) -> tuple[functions.Kernel, Floats, Floats]:
        """Return the kernel, with the points that stand for the rows of X and of Y. Either may be sparse."""
        X, Y = in_units(X, self.unit), in_units(Y, self.unit)
        if self.name == "spline" or not (issparse(X) or issparse(Y)):
            kernel = self.build(Y := dense(Y))
            return kernel, kernel.prepare(dense(X)), kernel.prepare(Y)
        X, Y, name = SparseRows.of(X), SparseRows.of(Y), self.name
        functions.require_shapes(X.shape[1] == Y.shape[1])
        if callable(name):
            kernel = functions.Custom(
                lambda x, y: dense(name(X[x[:, 0].astype(int)], Y[y[:, 0].astype(int)]))
            )
        else:
            left, right = (Side.of(rows, name, self.gamma) for rows in (X, Y))
            kernel = Sparse(name, int(self.degree), self.coef0, X.shape[1], left, right)
        return kernel, functions.numbered(len(X)), functions.numbered(len(Y))


def resolved_gamma(
    gamma: float | Floats | str, X: Floats, frequencies: Floats | None = None, *, precomputed: bool = False
) -> float | Floats:
    """Turn scikit-learn's "auto" or "scale" into a number. Given `frequencies`, "scale" ignores constant columns."""
    if not isinstance(gamma, str):
        return gamma
    if gamma == "auto" or precomputed:
        return float(1 / X.shape[1])
    with np.errstate(over="ignore", invalid="ignore"):
        if isinstance(X, SparseRows):
            variance = X.pooled_variance(frequencies)
        else:
            variance = X.var() if frequencies is None else _pooled_variance(X, frequencies)
    if not np.isfinite(variance):
        raise ValueError("The inputs are so large that their variance overflows. Scale them.")
    return float(1 / (X.shape[1] * variance)) if variance > 1e-300 else 1.0


def _pooled_variance(X: Floats, frequencies: Floats) -> float:
    varying = X[:, np.ptp(X, axis=0) > 0]
    if not varying.size:
        return 0.0
    share = frequencies / frequencies.sum()
    return float((share @ (varying - (share @ varying).mean()) ** 2).sum() / X.shape[1])
