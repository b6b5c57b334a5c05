"""Chooses an SVM's C and gamma by cross-validation."""

from typing import Any

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray
from sklearn.base import clone, is_classifier

from bayes_prml.cautions import quietly
from bayes_prml.core import kernels
from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.data import Data
from bayes_prml.core.kernels.settings import KernelSettings, resolved_gamma
from bayes_prml.core.progress import announce
from bayes_prml.resources import working
from bayes_prml.selection.splitters import Validation, subsample

_MOST_ROWS = 2500
_GAMMAS = 3.0 ** np.arange(-4, 4)  # multiples of "scale"
_COSTS = 4.0 ** np.arange(-1, 5)  # for regression, multiples of y's deviation


def search_svm(estimator: Any, data: Data, *, cv: Any = None, n_jobs: int | None = None) -> Any:
    """Return an unfitted copy of `estimator` with the best C, and the best gamma unless that is a number.

    Each gamma is one joblib task: its kernel matrix serves every fold, and each C starts from the last.
    """
    inputs, targets = data.X, data.y
    classes = is_classifier(estimator)
    targets = np.unique(targets, return_inverse=True)[1] if classes else targets.astype(np.float64)
    unit = 1.0 if classes else float(targets.std()) or 1.0
    model = (
        clone(estimator)
        if classes
        else clone(estimator).set_params(epsilon=0.1 * unit, tol=1e-3 * max(unit, 1))
    )
    rows = subsample(targets, _MOST_ROWS, classes=classes)
    validation, count = (
        Validation.of(cv, data, classes=classes),
        5 if len(rows) < 1000 else 3,
    )
    folds = validation.folds(data[rows], targets[rows], classes=classes, count=count, most=count)
    folds = [fold for fold in folds if not classes or np.ptp(targets[rows][fold[0]])]
    gammas = [
        resolved_gamma(model.gamma, inputs) * g for g in (_GAMMAS if isinstance(model.gamma, str) else [1.0])
    ]

    weights = data.weights[rows]
    tasks = (
        delayed(_path)(model, inputs[rows], targets[rows], folds, weights, gamma, unit) for gamma in gammas
    )
    announce("Searching for C and gamma")
    losses = np.array(Parallel(n_jobs=n_jobs)(tasks))
    # Ties, which are common among error counts, go to the middle of the grid.
    distance = np.add.outer(np.abs(np.arange(len(gammas)) - len(gammas) // 2), np.abs(np.log(_COSTS / 4)))
    best_gamma, best_cost = divmod(int(np.lexsort((distance.ravel(), losses.ravel()))[0]), len(_COSTS))
    model.set_params(gamma=gammas[best_gamma], C=float(unit * _COSTS[best_cost]))
    return model


def _path(
    model: Any,
    X: Floats,
    y: NDArray[Any],
    folds: list[tuple[Ints, Ints]],
    weights: Floats,
    gamma: float | Floats,
    unit: float,
) -> Floats:
    """Return the held-out errors, or squared errors, at each C."""
    kernel, points = KernelSettings(model.kernel, gamma, model.degree, model.coef0).on_rows(
        X, np.arange(len(X))
    )
    with working(model.memory_mb) as workers:
        gram = kernels.matrix(kernel, points, points, workers)
    losses = np.zeros(len(_COSTS))
    for train, test in folds:
        machine = clone(model).set_params(
            kernel="precomputed", gamma=1.0, warm_start=True, tol=0.03 * max(unit, 1)
        )
        machine.set_params(max_iter=100 * len(train))  # A setting that needs more is a poor one anyway.
        seen, unseen = gram[np.ix_(train, train)], gram[np.ix_(test, train)]
        for position, cost in enumerate(_COSTS):
            with quietly():
                guess = machine.set_params(C=unit * cost).fit(seen, y[train], weights[train]).predict(unseen)
            losses[position] += np.sum(
                weights[test] * (guess != y[test] if is_classifier(model) else (guess - y[test]) ** 2)
            )
    return losses
