"""Inputs of which most are 0, and which are therefore never made dense."""

from itertools import pairwise
from typing import Any, Self

import numpy as np
from scipy import sparse

from bayes_prml.core.arrays import Floats


class SparseRows(sparse.csr_array):
    """A CSR matrix of doubles with sorted columns and no stored zeros. Like an array, it has a length."""

    @classmethod
    def of(cls, X: Any) -> Self:
        """Convert any matrix, and leave it unchanged."""
        if isinstance(X, cls):
            return X
        rows = cls(X, dtype=np.float64, copy=True)
        rows.sum_duplicates()
        rows.eliminate_zeros()
        return rows

    def __len__(self) -> int:
        return int(self.shape[0])

    def arrays(self) -> tuple[Any, Any, Any]:
        """Return the rows' starts, the columns and the values, in the one set of types that compiled code takes."""
        return self.indptr.astype(np.intp), self.indices.astype(np.intp), self.data

    def pooled_variance(self, frequencies: Floats | None) -> float:
        """Return the variance of all the entries. With the rows' frequencies, constant columns count for nothing."""
        shares = np.full(len(self), 1 / len(self)) if frequencies is None else frequencies / frequencies.sum()
        varying = np.ones(self.shape[1], dtype=bool) if frequencies is None else np.not_equal(*self.ranges())
        if not varying.any():
            return 0.0
        used = varying[self.indices]
        values, weights = self.data[used], np.repeat(shares, np.diff(self.indptr))[used]
        mean, zeros = weights @ values / varying.sum(), max(varying.sum() - weights.sum(), 0.0)
        return float((weights @ (values - mean) ** 2 + zeros * mean**2) / self.shape[1])

    def ranges(self) -> tuple[Floats, Floats]:
        """Return each column's least and greatest value."""
        low, high = (np.ravel(end(axis=0).toarray()) for end in (self.min, self.max))
        return low, high

    def row_keys(self) -> list[bytes]:
        """Return something for each row that is equal only for equal rows."""
        starts, columns, values = self.arrays()
        return [
            columns[low:high].tobytes() + values[low:high].tobytes()
            for low, high in pairwise(starts.tolist())
        ]


def dense(X: Any) -> Any:
    """Return a small matrix as an array."""
    return X.toarray() if sparse.issparse(X) else X
