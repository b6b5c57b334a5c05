"""The joint term: a Gaussian process in several inputs at once, by Nyström's method on some centres."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import cholesky, lapack

from bayes_prml.core.arrays import Floats
from bayes_prml.core.terms.factors import TermFunctions
from bayes_prml.core.terms.products import product
from bayes_prml.core.workers import OneBlock

JITTER = 1e-6


def _matern(squares: Floats) -> tuple[Floats, Floats]:
    distances = np.sqrt(3 * squares)
    decay = np.exp(-distances)
    return (1 + distances) * decay, -1.5 * decay


def _smoother_matern(squares: Floats) -> tuple[Floats, Floats]:
    distances = np.sqrt(5 * squares)
    decay = np.exp(-distances)
    return (1 + distances + 5 / 3 * squares) * decay, -5 / 6 * (1 + distances) * decay


def _rbf(squares: Floats) -> tuple[Floats, Floats]:
    values = np.exp(-squares / 2)
    return values, -values / 2


# Each gives the kernel at some squared distances, and its slope in them.
# The Matérn kernels have the orders 3/2 and 5/2.
PROFILES: dict[str, Callable[[Floats], tuple[Floats, Floats]]] = {
    "matern": _matern,
    "matern52": _smoother_matern,
    "rbf": _rbf,
}


@dataclass(frozen=True, eq=False)
class Surface:
    """The functions L⁻¹k(x), where k(x) is the kernel to each centre and LLᵀ is that among the centres.

    Under weights of one precision their sum is a Gaussian process with this kernel, as far as the centres reach.
    """

    kernel: str
    coordinates: TermFunctions  # of Z; each is 0 in a gap
    gamma: Floats  # A squared distance is Σ gamma × (the difference in each coordinate)².
    centres: Floats  # (c, coordinates); each is the mean of several training rows, unless the noise is little
    jitter: float = JITTER  # is added to each centre's kernel with itself
    # A fit keeps its L⁻¹ if the jitter is so small that another machine would not find the same one.
    kept_whitener: Floats | None = None

    def points(self, Z: Floats) -> Floats:
        """Return the coordinates of the rows, shape (n, coordinates)."""
        return without_gaps(self.coordinates.centred(Z)).T

    def profile(self, points: Floats) -> tuple[Floats, Floats]:
        """Return the kernel between the centres and the points, shape (c, n), and its slope in the squared distance."""
        roots = np.sqrt(self.gamma)
        return PROFILES[self.kernel](squared_distances(self.centres * roots, points * roots))

    @cached_property
    def whitener(self) -> Floats:
        """L⁻¹."""
        if self.kept_whitener is not None:
            return self.kept_whitener
        among = self.profile(self.centres)[0] + self.jitter * np.eye(len(self.centres))
        return np.asarray(lapack.dtrtri(cholesky(among, lower=True, check_finite=False), lower=1)[0])

    def values(self, Z: Floats) -> Floats:
        """Return the functions, shape (c, n)."""
        return product(self.whitener, self.profile(self.points(Z))[0], OneBlock(), lower=True)


def without_gaps(values: Floats) -> Floats:
    """Put 0, the mean of a centred function, in the place of each NaN."""
    np.copyto(values, 0.0, where=np.isnan(values))
    return values


def squared_distances(left: Floats, right: Floats) -> Floats:
    squares = (-2 * left) @ right.T
    squares += np.einsum("id,id->i", left, left)[:, None]
    squares += np.einsum("nd,nd->n", right, right)
    return np.asarray(np.maximum(squares, 0.0, out=squares))
