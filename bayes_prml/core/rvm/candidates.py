"""The candidate basis functions: the bias, and a kernel on each training row."""

from collections.abc import Callable

import numpy as np

from bayes_prml.core import kernels
from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.kernels import rbf
from bayes_prml.core.rvm.products import weighted_squares
from bayes_prml.core.workers import Workers

# Up to this many inputs, computing an RBF value in registers is quicker than fetching it from memory.
_FEW_INPUTS = 128


class Basis:
    """Gives Φᵀ, one row per basis function, in pieces. Number 0 is the bias; it is all zeros if there is none."""

    def __init__(self, kernel: kernels.Kernel, points: Floats, workers: Workers, *, bias: bool) -> None:
        self.workers, self.n_rows, self.size = workers, len(points), len(points) + 1
        self._kernel, self._points, self._bias = kernel.transposed(), points, float(bias)
        self._gaussian = isinstance(kernel, kernels.Gaussian)
        self._stored: Floats | None = None
        if workers.fits(2 * self.size**2) and not (self._gaussian and points.shape[1] <= _FEW_INPUTS):
            self._stored = self.rows(np.arange(self.size))

    def rows(self, numbers: Ints) -> Floats:
        """Return these basis functions at every training row, shape (len(numbers), N)."""
        if self._stored is not None:
            return self._stored[numbers]
        centres = self._points[numbers - 1]
        return self._with_bias(numbers, kernels.matrix(self._kernel, centres, self._points, self.workers))

    def products(
        self, vectors: Floats, weights: Floats, numbers: Ints, then: Callable[[Floats], Floats] = np.asarray
    ) -> Floats:
        """Return φᵀv for each of `vectors` (m, N), and lastly Σₙ weightsₙ φ(xₙ)², shape (len(numbers), m + 1).

        `numbers` are sorted. Each block of the result passes through `then`, which may make it narrower.
        """
        right = np.zeros((self.n_rows + 3, len(vectors) + 1))
        right[: self.n_rows, :-1], right[: self.n_rows, -1] = vectors.T, weights

        def run(part: slice) -> Floats:
            block = numbers[part]
            if self._stored is not None:
                rows = self._stored[part if len(numbers) == self.size else block]
            elif self._gaussian:
                sums = rbf.project(right, self._points, self._points[block - 1])
                if block[0] == 0:
                    sums[0] = self._bias * right.sum(axis=0)
                return then(sums)
            else:
                rows = self._with_bias(block, self._kernel.block(self._points[block - 1], self._points))
            return then(np.column_stack([rows @ vectors.T, weighted_squares(rows, weights)]))

        cost = len(vectors) + (8 if self._stored is not None else self._kernel.cost(self._points))
        length = self.workers.block_length(256, self.n_rows)
        return np.concatenate(self.workers.map(run, len(numbers), length, cost * len(numbers) * self.n_rows))

    def _with_bias(self, numbers: Ints, values: Floats) -> Floats:
        values[numbers == 0] = self._bias
        return values
