"""Runs the automatic models' search on a matrix of numbers."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from bayes_prml.core.data import Data
from bayes_prml.core.families.observations import Observations
from bayes_prml.core.families.response import PLAIN, Response
from bayes_prml.estimators.base import training_data
from bayes_prml.estimators.rvm.base import read_dates
from bayes_prml.estimators.rvm.rvc import RVC
from bayes_prml.estimators.rvm.rvr import RVR, require_amount_options
from bayes_prml.estimators.validation import encode_classes
from bayes_prml.resources import working
from bayes_prml.selection.choice import choices_table, choose
from bayes_prml.selection.samples import SearchRows
from bayes_prml.selection.splitters import Validation
from bayes_prml.selection.trials import Setting, Trials

# The loosest tolerance that the cross-check accepts. Smaller gains of evidence make no difference to predictions.
_TOL = 0.01
# Up to this many distinct rows, trying every row as a vector is worth its time.
_MOST_SEQUENTIAL_ROWS = 10_000


def choose_rvm(
    X: Any,
    y: Any,
    sample_weight: Any,
    *,
    classes: bool,
    cv: Any,
    dates: Any,
    fixed: Any = None,
    **per_row: Any,
) -> tuple[RVR | RVC, pd.DataFrame]:
    """Return the unfitted estimator that does best on held-out rows, and the table of all that were tried."""
    model = RVC(tol=_TOL) if classes else RVR(tol=_TOL)
    data = training_data(clone(model), X, y, sample_weight, "An automatic model", **per_row)
    dates, fixed = read_dates(dates, data.X.shape[1]), _checked(fixed)
    rows = _class_rows(data) if classes else _amount_rows(data, fixed)
    with working(model.memory_mb) as workers:
        trials = Trials(rows, Validation.of(cv, data, classes=classes), dates, workers)
        setting = choose(trials, fixed, seasons=bool(dates))
        gamma = trials.gamma(setting)
    model.set_params(
        kernel=None if setting.widths is None else "rbf",
        gamma=gamma,
        terms=setting.terms,
        sparsity=setting.sparsity,
        dates=dates or None,
        solver="staged" if len(rows.X) > _MOST_SEQUENTIAL_ROWS else "sequential",
        **({"min_alpha": setting.min_alpha} if classes else _amount_arguments(trials, setting)),
    )
    if isinstance(model, RVR):
        model.tuned = bool(trials.folds)
    return model, choices_table(trials, setting)


def _checked(fixed: Any) -> dict[str, Any]:
    if not (fixed is None or (isinstance(fixed, Mapping) and fixed.keys() <= PLAIN.keys())):
        raise ValueError(
            f"fixed must be a dict with any of the keys {', '.join(map(repr, PLAIN))}; not {fixed!r}."
        )
    require_amount_options(**PLAIN | dict(fixed or {}))
    return dict(fixed or {})


def _class_rows(data: Data) -> SearchRows:
    labels = encode_classes(data.y, data.weights, None)[0]
    response = Response("bernoulli" if len(labels) == 2 else "softmax", classes=labels)
    return SearchRows(response.scaled(Observations.of(data)), response.likelihood)


def _amount_rows(data: Data, fixed: dict[str, Any]) -> SearchRows:
    """Copies of a row count once, as they will in the last fit."""
    observed = Observations.of(data)
    Response(**fixed).require_amounts(observed)
    return SearchRows(Response().scaled(observed, observed.copies()), "gaussian")


def _amount_arguments(trials: Trials, setting: Setting) -> dict[str, Any]:
    found = {name: getattr(setting, name) for name in PLAIN} | {"variance": "augmented"}
    if (trial := trials.done.get(setting)) is None:
        return found
    positive = setting.likelihood == "gaussian" and np.min(trials.rows.observed.y) >= 0
    return found | {"error_scale": trial.error_scale, "nonnegative": bool(positive and trial.below_zero > 0)}
