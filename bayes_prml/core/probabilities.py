"""The check that an array holds probability distributions."""

import numpy as np
from numpy.typing import ArrayLike

from bayes_prml.core.arrays import Floats

# Wide enough for probabilities computed in single precision, too narrow for counts or scores.
_TOLERANCE = 1e-5


def as_distribution(name: str, values: ArrayLike, *, n_axes: int = 1) -> Floats:
    """Return `values` as floats, having checked that they sum to one over the last `n_axes` axes."""
    p = np.asarray(values, dtype=np.float64)
    if p.ndim < n_axes:
        wanted = "a list of probabilities" if n_axes == 1 else "a table of probabilities"
        raise ValueError(f"{name} must be {wanted}, but has shape {p.shape}.")
    if not np.isfinite(p).all():
        raise ValueError(f"{name} holds a missing or infinite value.")
    if (p < 0).any():
        raise ValueError(f"{name} holds a negative probability, {p.min():g}.")
    totals = np.ravel(p.sum(axis=tuple(range(-n_axes, 0))))
    if (wrong := totals[np.abs(totals - 1) > _TOLERANCE]).size:
        where = "along its last axis" if n_axes == 1 else "over the table"
        raise ValueError(f"{name} must sum to one {where}, not to {wrong[0]:g}. Divide it by its sum.")
    return p
