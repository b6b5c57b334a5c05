"""Checks of the weights, the labels and the other inputs for each row."""

from collections.abc import Callable
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_array, check_consistent_length, column_or_1d
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets

from bayes_prml.cautions import warn
from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.data import Data
from bayes_prml.core.outliers import has_long_tail
from bayes_prml.errors import listed
from bayes_prml.limits import ORDERED_CLASSES

ClassWeight = str | dict[Any, float] | None


def frequencies(sample_weight: ArrayLike | None, n_rows: int) -> Floats:
    """Return one finite, non-negative weight per row, not all of them zero."""
    if sample_weight is None:
        return np.ones(n_rows)
    weights = _one_per_row("sample_weight", sample_weight, n_rows)
    if weights.min() < 0:
        raise ValueError("sample_weight holds a negative value; weights are frequencies.")
    if not weights.any():
        raise ValueError("Every sample weight is zero, so there is nothing to fit.")
    return weights


def known_errors(y_std: ArrayLike | None, n_rows: int) -> Floats | None:
    """Return one finite, non-negative deviation per row, or None if no row has any."""
    if y_std is None:
        return None
    errors = _one_per_row("y_std", y_std, n_rows)
    if errors.min() < 0 or errors.max() > 1e100:
        raise ValueError("y_std holds a negative or an enormous value; it is a standard deviation.")
    return errors if errors.any() else None


def exposures(exposure: ArrayLike, n_rows: int) -> Floats:
    """Return one finite, non-negative exposure per row."""
    values = _one_per_row("exposure", exposure, n_rows)
    if values.min() < 0:
        raise ValueError(f"exposure holds {values.min():g}, and an exposure cannot be negative.")
    return values


def censoring(censored: ArrayLike, n_rows: int) -> Floats:
    sides = _one_per_row("censored", censored, n_rows)
    if len(odd := sides[~np.isin(sides, (-1, 0, 1))]):
        raise ValueError(
            f"censored holds {odd[0]:g}. It must be 1 where the truth is at least y, -1 where it is at most y, and 0 "
            "where it is y."
        )
    return sides


def without_unexposed(data: Data) -> Data:
    """A row without exposure must have the target 0, which tells nothing, so it gets the weight 0."""
    if data.exposure is None or data.exposure.all():
        return data
    if np.any((data.exposure == 0) & (data.weights > 0) & (data.y != 0)):
        raise ValueError(
            "A row has an exposure of 0 and a target that is not 0. Correct it, or leave it out."
        )
    return replace(data, weights=data.weights * (data.exposure > 0))


def group_labels(groups: ArrayLike, n_rows: int) -> NDArray[Any]:
    labels: NDArray[Any] = column_or_1d(groups)
    check_consistent_length(range(n_rows), labels)
    return labels


# The check of each optional field of `Data`, which `fit` takes under the same name.
PER_ROW: dict[str, Callable[[Any, int], NDArray[Any] | None]] = {
    "y_std": known_errors,
    "groups": group_labels,
    "exposure": exposures,
    "censored": censoring,
}


def _one_per_row(name: str, given: ArrayLike, n_rows: int) -> Floats:
    """Return a copy of these finite numbers. A single number stands for every row."""
    given = in_memory(gaps_in_y=False, **{name: given})[name]
    if isinstance(given, Real):
        given = np.full(n_rows, given)
    values: Floats = check_array(given, ensure_2d=False, dtype=np.float64, copy=True, input_name=name)
    if values.shape != (n_rows,):
        raise ValueError(f"{name} has shape {values.shape}, but there are {n_rows} rows.")
    return values


def is_lazy(value: Any) -> bool:
    """Say whether this is one of Dask's collections, without importing Dask."""
    return hasattr(value, "__dask_graph__")


def in_memory(*, gaps_in_y: bool = False, **given: Any) -> dict[str, Any]:
    """Compute any of Dask's collections together, so that their rows stay in line, and refuse masked cells."""
    if any(map(is_lazy, given.values())):
        from bayes_prml.estimators.dask_frames import computed

        given = computed(given)
    refuse_masked(**given)
    refuse_missing_times(None if gaps_in_y else given.get("y"))
    return given


def refuse_missing_times(y: Any) -> None:
    """Raise if y holds NaT, which scikit-learn's checks would take for a number."""
    if getattr(getattr(y, "dtype", None), "kind", "") in ("m", "M") and np.isnat(np.asarray(y)).any():
        raise ValueError("y holds NaT, which is a missing value as NaN is. Drop those rows.")


def refuse_masked(**arrays: Any) -> None:
    """Raise if a masked array hides any cell. scikit-learn's checks would drop the mask and keep what is under it."""
    for name, array in arrays.items():
        if isinstance(array, np.ma.MaskedArray) and np.ma.is_masked(array):
            raise ValueError(
                f"{name} has masked cells, which are missing values as NaN is. Fill them, or drop their rows."
            )


def warn_unless_frequencies(weights: Floats) -> None:
    """A Bayesian model counts its evidence by the weights, so their size matters and not only their ratios."""
    used = weights[weights > 0]
    if np.any(used != np.round(used)) and not 0.5 <= used.mean() <= 10:
        warn(
            f"Sample weights are frequencies, so these {len(used):,} rows count as {used.sum():.3g} observations, and "
            f"the model will be far too {'timid' if used.mean() < 1 else 'sure of itself'}.",
            python="If they are 1/σ², pass σ as y_std. If they only say how much each row matters, divide them by "
            "their mean.",
            shell="If they are 1/σ², pass σ with --y-std. If they only say how much each row matters, divide them "
            "by their mean.",
        )


def warn_of_few_skewed_rows(X: Floats) -> None:
    """Warn if a model that chose to use the columns X has too few rows to know how they act beyond those."""
    if X.shape[1] and len(X) < 100 and 4 < len(rows := np.unique(X, axis=0)) < 15 and has_long_tail(rows):
        warn(
            f"There are only {len(rows)} different rows, and an input that the model uses has a long tail. New rows "
            "may lie far beyond these, and predictions there can be worse than the mean.",
            python="Take that input's logarithm, or use RVR(gamma='learn_per_input').",
            shell="Take that input's logarithm, or use --model rvm.",
        )


def encode_classes(
    y: NDArray[Any], weights: Floats, class_weight: ClassWeight
) -> tuple[NDArray[Any], Ints, Floats]:
    """Return the classes that have weight, each row's class number, and each class's weight.

    The number given to a row of weight 0 means nothing.
    """
    require_labels(y)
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


def order_in(y: Any) -> list[Any] | None:
    """Return the categories of an ordered Categorical of pandas, or of an Enum of Polars."""
    dtype = getattr(y, "dtype", None)
    ordered = getattr(dtype, "ordered", type(dtype).__name__ == "Enum")
    return [*getattr(dtype, "categories", ())] if ordered else None


def ranks_in(order: Any, classes: NDArray[Any]) -> Ints:
    """Return each class's place among those that the `order` lists, which may list others too."""
    if np.ndim(order) != 1 or len({*order}) < len(order):
        raise ValueError(f"order must list each class once, from the lowest to the highest; not {order!r}.")
    places = {label: place for place, label in enumerate(order)}
    if lacking := [label for label in classes.tolist() if label not in places]:
        raise ValueError(
            f"The order leaves out {listed(lacking)}. It must list every class, the lowest first."
        )
    ORDERED_CLASSES.enforce(len(classes), "The target")
    return np.argsort(np.argsort([places[label] for label in classes.tolist()]))


def require_labels(y: NDArray[Any]) -> None:
    """Raise if y holds amounts, and not classes."""
    if y.dtype.kind not in "biuU":
        check_classification_targets(y)
