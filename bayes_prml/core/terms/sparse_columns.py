"""The columns of a sparse matrix as candidates. Centring would fill them, so it is done in the sums."""

import numpy as np

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.compiled import compiled_sums
from bayes_prml.core.sparse_rows import SparseRows
from bayes_prml.core.terms.candidates import Probes, column_units
from bayes_prml.core.terms.functions import ColumnFunctions, Functions
from bayes_prml.core.workers import Workers


class SparseColumnCandidates:
    """The same functions as `ColumnCandidates` gives for the dense matrix."""

    cost, worth_storing, sparse = 1.0, False, True

    def __init__(self, X: SparseRows, rows: Ints, frequencies: Floats, *, centre: bool) -> None:
        self._columns = columns = SparseRows.of(X[rows].T)
        low, high = X[rows].ranges()
        means = np.clip(columns @ (frequencies / frequencies.sum()), low, high)
        self._offsets = means if centre else np.zeros(len(columns))
        self.labels, (self.units, self._factors) = (
            np.arange(len(columns)),
            column_units(low, high, self._offsets),
        )
        self._arrays = columns.arrays()

    def fill(self, numbers: Ints, out: Floats, workers: Workers) -> None:
        np.subtract(self._columns[numbers].toarray(), self._offsets[numbers, None], out=out)
        out *= self._factors[numbers, None]

    def products(self, numbers: Ints, probes: Probes) -> Floats:
        return _products(
            *self._arrays, self._offsets, self._factors, numbers, probes.padded_columns, probes.totals
        )

    def functions(self, numbers: Ints) -> Functions:
        return ColumnFunctions(numbers, self._offsets)


@compiled_sums
def _products(
    starts: Ints,
    rows: Ints,
    values: Floats,
    offsets: Floats,
    factors: Floats,
    numbers: Ints,
    probes: Floats,
    totals: Floats,
) -> Floats:
    """Take a column for minus its offset on every row, and then mend the rows that have a value.

    A column with a value on every row may lie far from 0, so it is centred first, to keep its digits.
    """
    sums, last = np.empty((len(numbers), len(totals))), len(totals) - 1
    for i in range(len(numbers)):
        low, high, factor = starts[numbers[i]], starts[numbers[i] + 1], factors[numbers[i]]
        offset, own = offsets[numbers[i]], sums[i]
        rest = 0.0 if high - low == len(probes) - 3 else -offset * factor
        for k in range(last):
            own[k] = rest * totals[k]
        own[last] = rest * rest * totals[last]
        for a in range(low, high):
            value, probe = (values[a] - offset) * factor, probes[rows[a]]
            for k in range(last):
                own[k] += (value - rest) * probe[k]
            own[last] += (value * value - rest * rest) * probe[last]
    return sums
