"""Chooses the scale, the family and the kind of noise for an `RVR` with tied precisions."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from sklearn.base import clone

from bayes_prml.core.families.response import PLAIN
from bayes_prml.core.sparse.staged.sample import LargeTable
from bayes_prml.core.tied.choice import compare_responses
from bayes_prml.estimators.base import training_data
from bayes_prml.estimators.rvm.base import read_dates, read_kinds
from bayes_prml.estimators.rvm.rvr import RVR, read_limits, require_amount_options
from bayes_prml.estimators.rvm.tied import check_precisions, tied_spec
from bayes_prml.resources import working


def with_its_sample(model: RVR, X: Any, y: Any, sample_weight: Any = None, **per_row: Any) -> LargeTable:
    """Sample Dask's rows once, for the choice and for the fit."""
    from bayes_prml.estimators.rvm.dask_rows import large_table

    return large_table(X, y, sample_weight, per_row, classes=False, categories=tuple(model.categories or ()))


def choose_response(
    model: RVR, X: Any, y: Any, fixed: Any, sample_weight: Any = None, **per_row: Any
) -> tuple[dict[str, Any], pd.DataFrame]:
    """Return the arguments that complete the model, and the table of all that were compared."""
    if not (fixed is None or (isinstance(fixed, Mapping) and fixed.keys() <= {*PLAIN, "limits"})):
        raise ValueError(
            f"fixed must be a dict with any of the keys {', '.join(map(repr, PLAIN))} and 'limits'; not {fixed!r}."
        )
    fixed = {name: read_limits(value) if name == "limits" else value for name, value in (fixed or {}).items()}
    require_amount_options(**{name: fixed.get(name, usual) for name, usual in PLAIN.items()})
    check_precisions(model)
    model = clone(model)
    rows = (
        X
        if isinstance(X, LargeTable)
        else training_data(model, X, y, sample_weight, "An automatic model", **per_row)
    )
    data = rows.sample if isinstance(rows, LargeTable) else rows
    spec = tied_spec(model, rows, read_kinds(model.terms), read_dates(model.dates, data.X.shape[1]))
    with working(model.memory_mb) as workers:
        trials, best = compare_responses(spec, rows, fixed, workers)
    table = pd.DataFrame(
        {name: getattr(trial.response, name) or "none" for name in PLAIN}
        | {name: getattr(trial, name) for name in ("log_evidence", "crps", "rms_error")}
        | {"chosen": trial is best}
        for trial in trials
    )
    never_negative = best.response.likelihood == "gaussian" and data.y[data.weights > 0].min() >= 0
    # A floor of 0 holds a target that is never negative, as `nonnegative` does.
    if (limits := best.response.limits) and never_negative and best.below_zero and "limits" not in fixed:
        limits = max(limits[0], 0.0), limits[1]
    chosen = {name: getattr(best.response, name) for name in PLAIN}
    return chosen | {
        "nonnegative": bool(never_negative and best.below_zero and not limits),
        "limits": limits,
    }, table
