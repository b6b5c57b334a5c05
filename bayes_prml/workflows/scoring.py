"""Predictions for rows that a model was not fitted on, fold by fold."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.evaluation.held_out import HeldOut, HeldOutClasses, HeldOutValues
from bayes_prml.evaluation.importance import Shuffles, shuffle_columns
from bayes_prml.evaluation.splits import Split
from bayes_prml.tables.dataset import Dataset
from bayes_prml.workflows.recipes import Recipe, fit_rows


@dataclass(frozen=True)
class Fold:
    """What one fit predicted for its held-out `rows`. The model itself stays where it was fitted.

    Attributes
    ----------
    predicted : ndarray of shape (n,) or (n, n_classes)
        Means, or class probabilities.
    std : ndarray of shape (n,), or None for a classifier or an SVR
    baseline : float
        The training rows' mean, or the number of their commonest class.
    """

    rows: Ints
    predicted: Floats
    std: Floats | None
    baseline: float
    vectors: int | None
    seconds: float
    warnings: tuple[str, ...]
    shuffles: Shuffles | None


def score_fold(recipe: Recipe, data: Dataset, split: Split, *, shuffle_seed: int | None = None) -> Fold:
    """Fit on one side of `split` and predict the other; given a seed, with each column shuffled too."""
    fitted = fit_rows(recipe, data, split.train)
    model, X, std = fitted.model, data.X.iloc[split.test], None
    if data.task == "classification":
        predicted = model.predict_proba(X)
        baseline = np.argmax(np.unique(data.y[split.train], return_counts=True)[1])
    else:
        predicted, std = (
            (model.predict(X), None) if recipe.kind == "svm" else model.predict(X, return_std=True)
        )
        baseline = data.y[split.train].mean()
    shuffles = None if shuffle_seed is None else shuffle_columns(model, data, split.test, shuffle_seed)
    vectors = None if fitted.vectors is None else len(fitted.vectors)
    return Fold(
        split.test, predicted, std, float(baseline), vectors, fitted.seconds, fitted.warnings, shuffles
    )


def pool(folds: Sequence[Fold], data: Dataset) -> HeldOut:
    """Join the folds' predictions."""
    rows = np.concatenate([fold.rows for fold in folds])
    predicted = np.concatenate([fold.predicted for fold in folds])
    baseline = np.concatenate([np.full(len(fold.rows), fold.baseline) for fold in folds])
    if data.task == "classification":
        classes, numbers = np.unique(data.y, return_inverse=True)
        return HeldOutClasses(
            classes=classes,
            observed=numbers[rows],
            predicted=predicted.argmax(axis=1),
            baseline=baseline.astype(np.intp),
            proba=predicted,
        )
    stated = [fold.std for fold in folds if fold.std is not None]
    std = np.concatenate(stated) if stated else _rms_of_the_others(data.y[rows] - predicted)
    return HeldOutValues(observed=data.y[rows], predicted=predicted, baseline=baseline, std=std)


def _rms_of_the_others(residuals: Floats) -> Floats:
    """An SVR's deviation is its held-out RMS error. To score it, no row may widen its own interval."""
    squares = np.square(residuals)
    return np.asarray(np.sqrt(np.maximum(squares.sum() - squares, 0) / (len(squares) - 1)))


def fold_warnings(recipe: Recipe, folds: Sequence[Fold], *, besides: Sequence[str] = ()) -> tuple[str, ...]:
    """Pass on one warning from the folds; the others mostly repeat it with other numbers."""
    messages = [message for fold in folds for message in fold.warnings if message not in besides]
    return tuple(f"While scoring the {recipe.name}: {message}" for message in messages[:1])
