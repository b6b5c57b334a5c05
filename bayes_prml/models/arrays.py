"""Checks of the arrays that a statement is handed. Broadcasting would turn most slips into another model."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]


def table(matrix: ArrayLike, t: ArrayLike) -> tuple[Floats, Floats]:
    """Return a finite matrix and one finite target per row."""
    rows, targets = np.asarray(matrix, dtype=float), np.asarray(t, dtype=float)
    if rows.ndim != 2 or targets.shape != rows.shape[:1]:
        raise ValueError(
            f"Expected a matrix and one target per row, not shapes {rows.shape} and {targets.shape}."
        )
    if not (np.isfinite(rows).all() and np.isfinite(targets).all()):
        raise ValueError("The matrix and the targets must be finite.")
    return rows, targets


def row_weights(sample_weight: ArrayLike | None, n_rows: int) -> Floats:
    """Return one positive weight per row."""
    weights = np.ones(n_rows) if sample_weight is None else np.asarray(sample_weight, dtype=float)
    if weights.shape != (n_rows,) or not np.all(np.isfinite(weights) & (weights > 0)):
        raise ValueError("sample_weight must be one positive number per row; leave out rows of weight 0.")
    return weights


def require_labels(t: Floats, labels: ArrayLike) -> None:
    """Raise unless every target is one of `labels`."""
    if not np.isin(t, labels).all():
        raise ValueError(f"The targets must be among {np.asarray(labels).tolist()}.")


def counts(t: Floats) -> NDArray[np.int64]:
    """Return the targets as integers, or raise unless they are counts."""
    if not np.all((t >= 0) & (t == np.round(t))):
        raise ValueError("The targets must be whole numbers from 0.")
    return t.astype(np.int64)
