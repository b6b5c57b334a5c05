"""Units for inputs so large or so small that their squares, and so a kernel's γ, would leave the range of a float."""

from typing import Any

import numpy as np
from scipy.sparse import issparse

from bayes_prml.core.arrays import Floats
from bayes_prml.core.sparse_rows import SparseRows

# A linear kernel squares its inputs, and the solver raises kernel values to the fourth power.
_ORDINARY = 1e25


def unit_of(X: Any, *, per_input: bool = False, constants: bool = False) -> float | Floats:
    """Return 1 for inputs of ordinary size, and else a power of 2 near their size. Dividing by that loses no digit.

    Constant columns count only with `constants`.
    """
    low, high = X.ranges() if isinstance(X, SparseRows) else (X.min(axis=0), X.max(axis=0))
    sizes = np.maximum(high, -low) * (constants or high > low)
    sizes = sizes if per_input else sizes.max()
    extreme = (sizes > _ORDINARY) | ((sizes > 0) & (sizes < 1 / _ORDINARY))
    units = np.where(extreme, np.ldexp(0.5, np.frexp(sizes)[1]), 1.0)
    return units if per_input and extreme.any() else float(units.max())


def in_units(X: Any, unit: float | Floats) -> Any:
    """Return X / unit. A row that is too far out for that stays finite."""
    if isinstance(unit, float) and unit == 1:
        return X
    if issparse(X):
        X = SparseRows.of(X)
        values = in_units(X.data, np.broadcast_to(unit, X.shape[1])[X.indices])
        return SparseRows((values, X.indices, X.indptr), shape=X.shape)
    with np.errstate(over="ignore"):
        return np.clip(X / unit, -1e200, 1e200)
