"""The candidate basis functions: the bias, and a kernel on each training row."""

from collections.abc import Callable

import numpy as np

from bayes_prml.core import kernels
from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.workers import Workers

_LARGEST_STORED = 2500


class Basis:
    """Gives Φᵀ, one row per basis function, in pieces. Number 0 is the bias; it is all zeros if there is none."""

    def __init__(self, kernel: kernels.Kernel, points: Floats, workers: Workers, *, bias: bool) -> None:
        self.workers, self.n_rows, self.size = workers, len(points), len(points) + 1
        self._kernel, self._points, self._bias = kernel.transposed(), points, float(bias)
        self._stored: Floats | None = None
        cheap = isinstance(kernel, kernels.Gaussian) and points.shape[1] <= 32
        if workers.fits(2 * self.size**2) and (self.size <= _LARGEST_STORED or not cheap):
            self._stored = self.rows(np.arange(self.size))

    def rows(self, numbers: Ints) -> Floats:
        """Return these basis functions at every training row, shape (len(numbers), N)."""
        if self._stored is not None:
            return self._stored[numbers]
        centres = self._points[numbers - 1]
        return self._with_bias(numbers, kernels.matrix(self._kernel, centres, self._points, self.workers))

    def sweep(self, task: Callable[[Floats], Floats], numbers: Ints, cost: float) -> Floats:
        """Stack `task(rows)` over blocks of the sorted `numbers`; `cost` is its multiply-adds per value."""

        def run(part: slice) -> Floats:
            block = numbers[part]
            if self._stored is None:
                return task(self._with_bias(block, self._kernel.block(self._points[block - 1], self._points)))
            if len(numbers) == self.size:
                return task(self._stored[part])
            return task(self._stored[block])

        cost += 8 if self._stored is not None else self._kernel.cost(self._points)
        length = self.workers.block_length(192, self.n_rows)
        return np.concatenate(self.workers.map(run, len(numbers), length, cost * len(numbers) * self.n_rows))

    def _with_bias(self, numbers: Ints, values: Floats) -> Floats:
        values[numbers == 0] = self._bias
        return values
