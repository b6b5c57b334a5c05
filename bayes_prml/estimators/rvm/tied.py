"""What `RVR` and `RVC` check and pose under `precisions="tied"`."""

from collections.abc import Iterable, Mapping, Sequence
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
from bayes_prml.errors import advised, listed, quoted
from bayes_prml.selection.splitters import Validation

_NOT_FOR_TIED: dict[str, Any] = {"sparsity": 0.0, "min_alpha": 0.0, "fit_intercept": True, "center_y": True}
_ONLY_FOR_TIED = ("categories", "max_functions", "monotonic_cst", "limits", "order")


def check_precisions(estimator: Any) -> None:
    """Refuse an argument that belongs to the other kind of precisions."""
    require_choice("precisions", estimator.precisions, ("each", "tied"))
    if estimator.precisions == "each":
        given = [name for name in _ONLY_FOR_TIED if getattr(estimator, name, None) is not None]
        if given := given + ["noise='little'"] * (getattr(estimator, "noise", None) == "little"):
            raise ValueError(f"{given[0]} needs precisions='tied'.")
        return
    for name, usual in _NOT_FOR_TIED.items():
        if (value := getattr(estimator, name, usual)) != usual:
            raise ValueError(f"{name}={value!r} cannot be combined with precisions='tied'.")
    if estimator.kernel is None and getattr(estimator, "noise", None) == "little":
        raise ValueError(
            "Little noise needs the joint surface, so it cannot be combined with an additive model."
        )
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
    if np.count_nonzero(held.weights) < 2:
        raise ValueError("Tied precisions need at least two rows, and X has 1 sample.")
    categories = read_categories(estimator.categories, held.X.shape[1])
    if both := sorted({*categories} & dates.keys()):
        raise ValueError(f"The input {both[0]} cannot be in both categories and dates.")
    names = [*getattr(estimator, "feature_names_in_", range(held.X.shape[1]))]
    monotone = read_constraints(estimator.monotonic_cst, names)
    refuse_categories(names[k] for k in monotone if k in categories)
    if monotone and estimator.max_functions is not None:
        raise advised(
            ValueError,
            "A reduced model would not keep to the monotone constraints.",
            python="So monotonic_cst cannot be combined with max_functions.",
            shell="So --increasing and --decreasing cannot be combined with --max-functions.",
        )
    validation = Validation.of(estimator.cv, held, classes=is_classifier(estimator))
    folds = validation.given
    if folds and held is not data:
        folds = [(held.numbers[train], held.numbers[test]) for train, test in folds]
    return TiedSpec(
        kinds=kinds or KINDS,
        kernel=estimator.kernel,
        categories=categories,
        dates=dates,
        folds=validation.n_splits or folds,
        monotone=monotone,
        max_functions=estimator.max_functions,
        tol=estimator.tol,
        max_iter=estimator.max_iter,
    )


def read_constraints(given: Any, names: Sequence[Any]) -> dict[int, int]:
    """Return the direction of each constrained input, by position. `given` is as in scikit-learn, or by position."""
    if given is None:
        return {}
    if not isinstance(given, Mapping) and np.shape(given) != (len(names),):
        raise ValueError(
            f"monotonic_cst must be a dict, or have an entry for each of the {len(names)} columns."
        )
    found = {}
    for key, direction in given.items() if isinstance(given, Mapping) else enumerate(given):
        if not (key in names or (isinstance(key, Integral) and key in range(len(names)))):
            raise ValueError(
                f"monotonic_cst names {quoted(key)}, which is no column. There are {listed(names, 20)}."
            )
        if isinstance(direction, bool) or direction not in (-1, 0, 1):
            raise ValueError(f"monotonic_cst must be 1, -1 or 0 for {quoted(key)}, not {direction!r}.")
        found[names.index(key) if key in names else int(key)] = int(direction)
    return {column: direction for column, direction in found.items() if direction}


def refuse_categories(constrained: Iterable[Any]) -> None:
    if names := [*constrained]:
        raise ValueError(f"A monotone effect needs numbers or dates, and {listed(names)} holds categories.")


def read_categories(categories: Any, n_inputs: int) -> tuple[int, ...]:
    found = () if categories is None else categories
    if np.ndim(found) != 1 or not all(
        isinstance(k, Integral) and not isinstance(k, bool) and 0 <= int(k) < n_inputs for k in found
    ):
        raise ValueError(
            f"categories must list positions of inputs, from 0 to {n_inputs - 1}; not {categories!r}."
        )
    return tuple(sorted({*map(int, found)}))
