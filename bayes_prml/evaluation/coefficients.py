"""A sparse linear model's coefficients, in the names and units of the table's own columns."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayes_prml.core.distributions import Normal
from bayes_prml.estimators.rvm.linear import SparseLinearModel
from bayes_prml.estimators.rvm.term_table import InputName
from bayes_prml.tables.model import TableModel
from bayes_prml.tables.parsing.clocks import CLOCK
from bayes_prml.tables.parsing.columns import Column


@dataclass(frozen=True, kw_only=True)
class Coefficient:
    """What one more `per` of an input adds to the prediction, or to the log odds of the class `label`."""

    input: str
    per: str | None  # None for a category, whose coefficient applies to the rows that have it
    label: str | int | None
    value: float
    std: float
    lower: float
    upper: float


@dataclass(frozen=True)
class Coefficients:
    """The kept coefficients, the clearest first, with each output's intercept and the inputs left out."""

    kept: tuple[Coefficient, ...]
    intercepts: dict[str | int | None, float]
    pruned: tuple[str, ...]
    level: float  # of the intervals


def coefficients(model: Any, columns: tuple[Column, ...], level: float) -> Coefficients | None:
    """Undo the encoder's scaling, if there is any. Only a sparse linear model has such coefficients."""
    if not isinstance(estimator := getattr(model, "estimator_", model), SparseLinearModel):
        return None
    if isinstance(model, TableModel):
        inputs = model.encoder_.input_names
        steps = dict(zip(model.encoder_.places, map(_step, columns), strict=True))
    else:
        inputs, steps = [InputName(column.name) for column in columns], dict(enumerate(map(_step, columns)))
    names = np.array([each.name for each in inputs], dtype=object)
    means, scales = np.array([(each.origin, each.unit) for each in inputs]).T
    posterior = Normal(np.atleast_2d(estimator.coef_) / scales, np.atleast_2d(estimator.coef_std_) / scales)
    values, std, (lower, upper) = posterior.mean(), posterior.std(), posterior.interval(level)
    labels = model.classes_.tolist()[-len(values) :] if hasattr(model, "classes_") else [None]
    places = sorted(zip(*np.nonzero(values), strict=True), key=lambda at: (at[0], -abs(values[at]) / std[at]))
    kept = tuple(
        Coefficient(
            input=names[j],
            per=steps.get(j),
            label=labels[k],
            value=float(values[k, j]),
            std=float(std[k, j]),
            lower=float(lower[k, j]),
            upper=float(upper[k, j]),
        )
        for k, j in places
    )
    intercepts = dict(zip(labels, (estimator.intercept_ - values @ means).tolist(), strict=True))
    return Coefficients(kept, intercepts, tuple(names[~values.any(axis=0)]), level)


def _step(column: Column) -> str | None:
    """Name one unit of a column. Percentages are read as fractions, and times of day as hours."""
    if column.kind == "category":
        return None
    return (
        "day"
        if column.kind == "date"
        else {"": "unit", "%": "100%", CLOCK: "hour"}.get(column.unit, column.unit)
    )
