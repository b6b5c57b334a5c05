"""The union of several kinds of candidate, and the bias: all that one fit may choose from."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.rvm.candidates import Candidates, Probes
from bayes_prml.core.workers import Workers

BIAS = 0


class Dictionary:
    """Gives Φᵀ, one row per function, in pieces. The bias is all zeros if the model is to have none."""

    def __init__(self, parts: Sequence[Candidates], n_rows: int, workers: Workers, *, bias: bool) -> None:
        self.parts, self.n_rows, self.workers, self.has_bias = parts, n_rows, workers, bias
        # The number of each part's first function, and lastly the count of all.
        self.starts: Ints = np.cumsum([1, *(len(part.labels) for part in parts)])
        self.size = int(self.starts[-1])
        self._stored: Floats | None = None
        if workers.fits(2 * self.size * n_rows) and any(part.worth_storing for part in parts):
            self._stored = self.values(np.arange(self.size))

    def values(self, numbers: Ints) -> Floats:
        """Return these functions at every training row, shape (len(numbers), N)."""
        if self._stored is not None:
            return self._stored[numbers]
        values = np.empty((len(numbers), self.n_rows))
        for part, run, own in self._runs(numbers):
            if part is None:
                values[run] = self.has_bias
            else:
                part.fill(own, values[run], self.workers)
        return values

    def products(
        self, probes: Probes, numbers: Ints, then: Callable[[Floats], Floats] = np.asarray
    ) -> Floats:
        """Return `probes.products` of the sorted functions `numbers`, without holding them all.

        Each block of the result passes through `then`, which may make it narrower.
        """

        def block(span: slice) -> Floats:
            if self._stored is not None:
                return then(
                    probes.products(self._stored[span if len(numbers) == self.size else numbers[span]])
                )
            sums = [
                self.has_bias * probes.padded_columns.sum(axis=0)
                if part is None
                else part.products(own, probes)
                for part, _, own in self._runs(numbers[span])
            ]
            return then(sums[0] if len(sums) == 1 and sums[0].ndim == 2 else np.vstack(sums))

        cost = len(probes.vectors) + (
            8 if self._stored is not None else max(part.cost for part in self.parts)
        )
        length = self.workers.block_length(256, self.n_rows)
        return np.concatenate(
            self.workers.map(block, len(numbers), length, cost * len(numbers) * self.n_rows)
        )

    def _runs(self, numbers: Ints) -> Iterator[tuple[Candidates | None, slice, Ints]]:
        """Yield each run of functions from one part (None for the bias), and their numbers within that part."""
        owners = np.searchsorted(self.starts, numbers, side="right") - 1
        ends = (np.flatnonzero(owners[1:] != owners[:-1]) + 1).tolist()
        for run in map(slice, [0, *ends], [*ends, len(numbers)]) if len(numbers) else ():
            owner = owners[run.start]
            yield self.parts[owner] if owner >= 0 else None, run, numbers[run] - self.starts[owner]
