"""Checks of arguments and weights that every estimator shares."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array

from bayes_prml.core.arrays import Floats


def frequencies(sample_weight: ArrayLike | None, n_rows: int) -> Floats:
    """Return one finite, non-negative weight per row, not all of them zero."""
    if sample_weight is None:
        return np.ones(n_rows)
    if isinstance(sample_weight, Real):
        sample_weight = np.full(n_rows, sample_weight)
    weights: Floats = check_array(
        sample_weight, ensure_2d=False, dtype=np.float64, copy=True, input_name="sample_weight"
    )
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but there are {n_rows} rows.")
    if weights.min() < 0:
        raise ValueError("sample_weight holds a negative value; weights are frequencies.")
    if not weights.any():
        raise ValueError("Every sample weight is zero, so there is nothing to fit.")
    return weights


def require_number(
    name: str, value: Any, *, above: float | None = None, at_least: float | None = None, whole: bool = False
) -> None:
    """Raise unless `value` is a finite number in the stated range."""
    valid = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    valid = valid and bool(np.isfinite(float(value)))
    valid = valid and (above is None or value > above) and (at_least is None or value >= at_least)
    if not valid:
        wanted = "a whole number" if whole else "a finite number"
        wanted += "" if above is None else f" above {above:g}"
        wanted += "" if at_least is None else f" of at least {at_least:g}"
        raise ValueError(f"{name} must be {wanted}, not {value!r}.")


def require_choice(name: str, value: Any, choices: Collection[str]) -> None:
    """Raise unless `value` is one of `choices`."""
    if not (isinstance(value, str) and value in choices):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
