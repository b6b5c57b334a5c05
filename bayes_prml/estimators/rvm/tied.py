"""What `RVR` and `RVC` check and pose under `precisions="tied"`."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from bayes_prml.arguments import require_choice, require_number
from bayes_prml.core.data import Data
from bayes_prml.core.sparse.staged.sample import LargeTable
from bayes_prml.core.terms.effects import KINDS
from bayes_prml.core.tied.spec import TiedSpec
from bayes_prml.core.tied.surface import PROFILES
from bayes_prml.selection.splitters import Validation

_NOT_FOR_TIED: dict[str, Any] = {"sparsity": 0.0, "min_alpha": 0.0, "fit_intercept": True, "center_y": True}
_ONLY_FOR_TIED = ("categories", "max_functions")


def check_precisions(estimator: Any) -> None:
    """Refuse an argument that belongs to the other kind of precisions."""
    require_choice("precisions", estimator.precisions, ("each", "tied"))
    if estimator.precisions == "each":
        if given := [name for name in _ONLY_FOR_TIED if getattr(estimator, name) is not None]:
            raise ValueError(f"{given[0]} needs precisions='tied'.")
        return
    for name, usual in _NOT_FOR_TIED.items():
        if (value := getattr(estimator, name, usual)) != usual:
            raise ValueError(f"{name}={value!r} cannot be combined with precisions='tied'.")
    if estimator.kernel is not None:
        require_choice("With precisions='tied', kernel, unless None,", estimator.kernel, PROFILES)
    if not (isinstance(estimator.gamma, str) and estimator.gamma in ("scale", "learn_per_input")):
        raise ValueError(
            "With precisions='tied' the evidence learns a width for each input, so leave gamma out."
        )
    if estimator.max_functions is not None:
        require_number("max_functions", estimator.max_functions, at_least=1, whole=True)


def tied_spec(
    estimator: Any, data: Data | LargeTable, kinds: tuple[str, ...], dates: dict[int, float]
) -> TiedSpec:
    """The caller completes it with the response."""
    held = data if isinstance(data, Data) else data.sample
    if held is not data and held.groups is not None:
        raise ValueError(
            "With precisions='tied', groups need rows that are in memory, and X is a Dask array."
        )
    if np.count_nonzero(held.weights) < 2:
        raise ValueError("Tied precisions need at least two rows, and X has 1 sample.")
    categories = _read_categories(estimator.categories, held.X.shape[1])
    if both := sorted({*categories} & dates.keys()):
        raise ValueError(f"The input {both[0]} cannot be in both categories and dates.")
    validation = Validation.of(estimator.cv, held, classes=is_classifier(estimator))
    return TiedSpec(
        kinds=kinds or KINDS,
        kernel=estimator.kernel,
        categories=categories,
        dates=dates,
        folds=validation.n_splits or validation.given,
        max_functions=estimator.max_functions,
        tol=estimator.tol,
        max_iter=estimator.max_iter,
    )


def _read_categories(categories: Any, n_inputs: int) -> tuple[int, ...]:
    found = () if categories is None else categories
    if np.ndim(found) != 1 or not all(
        isinstance(k, Integral) and not isinstance(k, bool) and 0 <= int(k) < n_inputs for k in found
    ):
        raise ValueError(
            f"categories must list positions of inputs, from 0 to {n_inputs - 1}; not {categories!r}."
        )
    return tuple(sorted({*map(int, found)}))
