"""Platt's sigmoid against its CVXPY statement, on held-out scores made afresh."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit
from sklearn import config_context
from sklearn.base import clone
from sklearn.model_selection import StratifiedGroupKFold, check_cv
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, check_consistent_length, column_or_1d, get_tags

from bayes_prml.checks.comparisons import Comparisons
from bayes_prml.checks.convex.solving import solve
from bayes_prml.checks.data import OtherData
from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.progress import announce
from bayes_prml.estimators.validation import frequencies
from bayes_prml.models.convex import platt_sigmoid

MAX_DENSE_ROWS = 5000
# A relative gap of 1e-9 in the cross-entropy leaves probabilities open to about its square root.
_PROBABILITY_TOLERANCE, _GRADIENT_TOLERANCE = 1e-3, 1e-5


def check_sigmoid(
    comparisons: Comparisons, model: Any, X: Any, y: ArrayLike, sample_weight: ArrayLike | None, groups: Any
) -> None:
    """Check the slope and offset of a PlattScaling."""
    labels = column_or_1d(y)
    check_consistent_length(X, labels)
    weights = frequencies(sample_weight, len(labels))
    used = weights > 0
    if set(labels[used].tolist()) != set(model.classes_.tolist()):
        raise OtherData("y does not hold the classes that the model knows.")
    folds, again = (_folds(model.cv, X, labels, used, groups) for _ in range(2))
    if not (folds and all(np.array_equal(a[1], b[1]) for a, b in zip(folds, again, strict=True))):
        comparisons.require("Platt: folds that can be repeated", 0, np.nan, False)
        comparisons.note(
            "The sigmoid was not checked: its folds cannot be repeated. Give the splitter a seed."
        )
        return
    parts = []
    for number, (train, test) in enumerate(folds):
        announce(f"Check: held-out scores, fold {number + 1} of {len(folds)}")
        fold_weights = None if sample_weight is None else weights[train]
        parts.append(_held_out(model.estimator_, X, labels, fold_weights, train, test).reshape(len(test), -1))
    rows = np.concatenate([test for _, test in folds])
    scores, rows = np.concatenate(parts)[used[rows]], rows[used[rows]]
    wanted = model.classes_[-scores.shape[1] :]
    for column, name, *line in zip(
        scores.T, wanted, np.ravel(model.slope_), np.ravel(model.offset_), strict=True
    ):
        _check_line(comparisons, column, labels[rows] == name, weights[rows], *line)
    comparisons.note(
        f"Platt's sigmoid was checked on {len(rows):,} held-out scores, from {len(folds)} refits."
    )


def _check_line(
    comparisons: Comparisons, scores: Floats, positive: Any, weights: Floats, slope: float, offset: float
) -> None:
    yes, no = weights[positive].sum(), weights[~positive].sum()
    t, p = np.where(positive, (yes + 1) / (yes + 2), 1 / (no + 2)), expit(slope * scores + offset)
    standard = (scores - scores.mean()) / (scores.std() or 1.0)
    gradient = np.average([(p - t) * standard, p - t], weights=weights, axis=1)
    comparisons.vanishes("Platt: a slope that is not negative", -slope, 0.0)
    if slope == 0:  # At the bound, the loss may rise with the slope.
        gradient[0] = min(gradient[0], 0.0)
    comparisons.compare("Platt: gradient of the cross-entropy", gradient, 0.0, _GRADIENT_TOLERANCE)
    if len(t) > MAX_DENSE_ROWS:
        comparisons.not_measured(
            "Platt's sigmoid by CVXPY",
            f"Past {MAX_DENSE_ROWS:,} rows the sigmoid is certified by its gradient alone.",
        )
    elif solve(comparisons, problem := platt_sigmoid(standard, t, sample_weight=weights)):
        best = expit(problem.var_dict["A"].value * standard + problem.var_dict["B"].value)
        comparisons.compare("Platt: probabilities against CVXPY", p, best, _PROBABILITY_TOLERANCE)


def _folds(cv: Any, X: Any, y: NDArray[Any], used: NDArray[np.bool_], groups: Any) -> list[tuple[Ints, Ints]]:
    splitter = check_cv(cv, y, classifier=True)
    if not isinstance(cv, Integral):
        return list(splitter.split(X, y, groups))
    rows, idle = np.flatnonzero(used), np.flatnonzero(~used)
    if groups is not None:
        splitter, groups = StratifiedGroupKFold(int(cv)), np.asarray(groups)[rows]
    # Rows of weight 0 train in every fold but the first, which matters to gamma="scale" and to a scaler.
    return [
        (np.union1d(rows[train], idle if number else idle[:0]), rows[test])
        for number, (train, test) in enumerate(splitter.split(rows, y[rows], groups))
        if len(test)
    ]


def _held_out(
    estimator: Any, X: Any, y: NDArray[Any], weights: Floats | None, train: Ints, test: Ints
) -> Floats:
    inputs = [_safe_indexing(X, rows) for rows in (train, test)]
    if get_tags(estimator).input_tags.pairwise:
        inputs = [np.asarray(part)[:, train] for part in inputs]
    argument, last = "", estimator
    while isinstance(last, Pipeline):
        argument, last = f"{argument}{last.steps[-1][0]}__", last.steps[-1][1]
    params = {} if weights is None else {f"{argument}sample_weight": weights}
    with config_context(enable_metadata_routing=False):
        return np.asarray(clone(estimator).fit(inputs[0], y[train], **params).decision_function(inputs[1]))
