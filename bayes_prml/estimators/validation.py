"""Checks of the arguments, weights and labels that every estimator shares."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_array
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets

from bayes_prml.core.arrays import Floats, Ints

ClassWeight = str | dict[Any, float] | None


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


def encode_classes(
    y: NDArray[Any], weights: Floats, class_weight: ClassWeight
) -> tuple[NDArray[Any], Ints, Floats]:
    """Return the classes that have weight, each row's class number, and each class's weight.

    The number given to a row of weight 0 means nothing.
    """
    if y.dtype.kind not in "biuU":
        check_classification_targets(y)
    used = weights > 0
    classes, labels = np.unique(y[used]), np.zeros(len(y), dtype=np.intp)
    labels[used] = np.searchsorted(classes, y[used])
    if len(classes) < 2:
        raise ValueError("A classifier needs at least two classes of positive weight; y has only one class.")
    factors = np.ones(len(classes))
    if class_weight is not None:
        factors = compute_class_weight(class_weight, classes=classes, y=y[used], sample_weight=weights[used])
    if not (np.isfinite(factors).all() and factors.min() > 0):
        raise ValueError(f"Every class weight must be finite and above 0, not {class_weight!r}.")
    return classes, labels, factors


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


def require_flag(name: str, value: object) -> None:
    """Raise unless `value` is True or False."""
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {value!r}.")
