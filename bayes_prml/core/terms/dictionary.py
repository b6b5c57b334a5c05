"""The union of several kinds of candidate, and the bias: all that one fit may choose from."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.terms.candidates import Candidates, Probes
from bayes_prml.core.workers import Workers

BIAS = 0


class Dictionary:
    """Gives Φᵀ, one row per function, in pieces. The bias is all zeros if the model is to have none."""

    def __init__(
        self, parts: Sequence[Candidates], n_rows: int, workers: Workers, *, bias: bool, scanned: bool = True
    ) -> None:
        """Values are worth storing only if all the candidates are to be `scanned`."""
        self.parts, self.n_rows, self.workers, self.has_bias = parts, n_rows, workers, bias
        # The number of each part's first function, and lastly the count of all.
        self.starts: Ints = np.cumsum([1, *(len(part.labels) for part in parts)])
        self.size = int(self.starts[-1])
        self.sparse = any(part.sparse for part in parts)
        self._stored: Floats | None = None
        if scanned and workers.fits(2 * self.size * n_rows) and any(part.worth_storing for part in parts):
            self._stored = self.values(np.arange(self.size))

    def by_part(self, numbers: Ints) -> list[Ints]:
        """Return each part's own numbers for those of these functions that are its."""
        return [numbers[(low <= numbers) & (numbers < high)] - low for low, high in pairwise(self.starts)]

    def values(self, numbers: Ints, workers: Workers | None = None) -> Floats:
        """Return these functions at every training row, shape (len(numbers), N)."""
        if self._stored is not None:
            return self._stored[numbers]
        values, workers = np.empty((len(numbers), self.n_rows)), workers or self.workers
        # The first part writes in place, even where it is then overwritten. That saves a copy of most of the rows.
        if len((first := self.parts[0]).labels):
            first.fill(np.minimum(np.maximum(numbers - 1, 0), len(first.labels) - 1), values, workers)
        values[numbers == BIAS] = self.has_bias
        for part, start in zip(self.parts[1:], self.starts[1:], strict=False):
            places = np.flatnonzero((numbers >= start) & (numbers < start + len(part.labels)))
            part.fill(numbers[places] - start, rows := np.empty((len(places), self.n_rows)), workers)
            values[places] = rows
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
            some = numbers[span]
            edges = some.searchsorted(self.starts).tolist()
            sums = np.empty((len(some), len(probes.vectors) + 1))
            if edges[0]:
                sums[0] = probes.totals if self.has_bias else 0.0
            for part, start, low, high in zip(self.parts, self.starts, edges, edges[1:], strict=False):
                if low < high:
                    sums[low:high] = part.products(some[low:high] - start, probes)
            return then(sums)

        cost = len(probes.vectors) + (
            8 if self._stored is not None else max(part.cost for part in self.parts)
        )
        length = self.workers.block_length(256, self.n_rows)
        return np.concatenate(
            self.workers.map(block, len(numbers), length, cost * len(numbers) * self.n_rows)
        )
