"""A sparse linear model's coefficients, in the names and units of the table's own columns."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayes_prml.core.distributions import Normal
from bayes_prml.estimators.rvm.linear import SparseLinearModel
from bayes_prml.tables.encoding.codings import Indicators, Scaling
from bayes_prml.tables.model import TableModel
from bayes_prml.tables.parsing.columns import Column
from bayes_prml.tables.parsing.numbers import CLOCK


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
    codings: list[tuple[Column, Scaling | Indicators]]
    if isinstance(model, TableModel):
        encoder, names = model.encoder_, model.encoder_.get_feature_names_out()
        pairs = zip(columns, encoder.codings_, encoder.widths, strict=True)
        codings = [(column, coding) for column, coding, width in pairs for _ in range(width)]
    else:
        names, as_it_is = np.array([column.name for column in columns], dtype=object), Scaling(0, 0, 1, 0, 0)
        codings = [(column, as_it_is) for column in columns]
    means, scales = np.array(
        [(c.mean, c.scale) if isinstance(c, Scaling) else (0.0, 1.0) for _, c in codings]
    ).T
    posterior = Normal(np.atleast_2d(estimator.coef_) / scales, np.atleast_2d(estimator.coef_std_) / scales)
    values, std, (lower, upper) = posterior.mean(), posterior.std(), posterior.interval(level)
    labels = model.classes_.tolist()[-len(values) :] if hasattr(model, "classes_") else [None]
    places = sorted(zip(*np.nonzero(values), strict=True), key=lambda at: (at[0], -abs(values[at]) / std[at]))
    kept = tuple(
        Coefficient(
            input=names[j],
            per=_step(*codings[j]),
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


def _step(column: Column, coding: Scaling | Indicators) -> str | None:
    """Name one unit of a column. Percentages are read as fractions, and times of day as hours."""
    if isinstance(coding, Indicators):
        return None
    return (
        "day"
        if column.kind == "date"
        else {"": "unit", "%": "100%", CLOCK: "hour"}.get(column.unit, column.unit)
    )
