"""Predictions for rows that a model was not fitted on, fold by fold."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.distributions import Distribution, Normal, concatenate
from bayes_prml.core.series.baseline import repeated
from bayes_prml.errors import InputError, in_shell_terms
from bayes_prml.evaluation.held_out import HeldOut, HeldOutClasses, HeldOutValues
from bayes_prml.evaluation.importance import Shuffles, shuffle_columns
from bayes_prml.evaluation.sample import Sample
from bayes_prml.evaluation.splits import Split, clusters
from bayes_prml.tables.dataset import Dataset, Rows
from bayes_prml.workflows.fitting import Fitted, fit_rows
from bayes_prml.workflows.recipes import Recipe
from bayes_prml.workflows.request import Study
from bayes_prml.workflows.settings import is_tied

_MOST_ROWS_IN_PAIRS = 2000
_USUAL_SEASONS = (4, 5, 7, 12, 24, 52)  # in rows


@dataclass(frozen=True)
class Fold:
    """What one fit predicted for its held-out `rows`. The model itself stays where it was fitted.

    Attributes
    ----------
    observed : ndarray of shape (n,)
        The targets, with a draw in place of each that is censored.
    predicted : ndarray of shape (n,) or (n, n_classes)
        Means, or class probabilities.
    distribution : Distribution, or None for a classifier or an SVR
    baseline : ndarray, shaped like `predicted`
        The training rows' mean, or their share of each class.
    """

    rows: Ints
    observed: NDArray[Any]
    predicted: Floats
    distribution: Distribution | None
    baseline: Floats
    vectors: int | None
    terms: int
    seconds: float
    warnings: tuple[str, ...]
    shuffles: Shuffles | None


def score_fold(recipe: Recipe, data: Dataset, split: Split, *, shuffle_seed: int | None = None) -> Fold:
    """Fit on one side of `split` and predict the other; given a seed, with each column shuffled too."""
    return score_fitted(fit_rows(recipe, data[split.train]), data, split, shuffle_seed)


def try_fold(recipe: Recipe, data: Dataset, split: Split) -> Fold | str:
    """Return the reason, if the model refuses these rows. That should not cost the user the other scores."""
    try:
        return score_fold(recipe, data, split)
    except InputError as error:
        return in_shell_terms(error.__cause__ or error)


def score_fitted(fitted: Fitted, data: Dataset, split: Split, shuffle_seed: int | None) -> Fold:
    """Predict the held-out side of `split` with a model that has not seen it."""
    model, new, seen, distribution = fitted.model, data.rows[split.test], data.y[split.train], None
    if data.task == "classification":
        classes = np.unique(data.y)  # Held-out groups or times may take a whole class with them.
        predicted = model.predict_proba(new.X) @ (model.classes_[:, None] == classes)
        seen = seen[:, None] == classes
    elif not hasattr(model, "predict_distribution"):
        predicted = model.predict(new.X)
    else:
        distribution = model.predict_distribution(
            new.X, **new.arguments(besides=("sample_weight", "groups", "censored"))
        )
        predicted = distribution.mean()
    baseline = np.full(
        predicted.shape, np.average(seen, axis=0, weights=data.rows[split.train].unequal_weights)
    )
    observed, training = new.y, data.rows[split.train]
    if new.exposure is not None and training.exposure is not None:
        baseline *= new.exposure / np.average(training.exposure, weights=training.weights)
    if is_series(data):
        past = training[np.argsort(cast(Ints, training.times))]
        baseline = repeated(cast(Ints, past.times), past.y, cast(Ints, new.times), _USUAL_SEASONS)
    if new.censored is not None:
        observed = _completed(new, cast(Distribution, distribution))
        completed = _completed(training, model.predict_distribution(training.X))
        baseline[:] = np.average(completed, weights=training.weights)
    shuffles = None if shuffle_seed is None else shuffle_columns(model, data, split.test, shuffle_seed)
    vectors = None if fitted.vectors is None else len(fitted.vectors)
    terms = len(model.terms_) if is_tied(model) else 0
    return Fold(
        split.test,
        observed,
        predicted,
        distribution,
        baseline,
        vectors,
        terms,
        fitted.seconds,
        fitted.warnings,
        shuffles,
    )


def is_series(data: Dataset) -> bool:
    """Say whether each time has one plain amount."""
    rows = data.rows
    plain = data.task == "regression" and rows.exposure is None and rows.censored is None
    return plain and rows.times is not None and len(np.unique(rows.times)) == len(rows)


def _completed(rows: Rows, stated: Distribution) -> Floats:
    """Draw each censored target from the part of its distribution that the bound leaves (Dunn and Smyth 1996)."""
    assert rows.censored is not None
    below, lots = stated.cdf(rows.y), np.random.default_rng(rows.numbers[0]).random(len(rows))
    drawn = stated.ppf(
        np.clip(np.where(rows.censored > 0, below + lots * (1 - below), lots * below), 1e-9, 1 - 1e-9)
    )
    return np.where(rows.censored * (drawn - rows.y) > 0, drawn, rows.y)


def about_the_scores(folds: Sequence[Fold], data: Dataset) -> tuple[str, ...]:
    """Return notices of what an exposure or censoring does to the scores."""
    if data.roles.time is not None and is_series(data):
        return ("For a series, the command forecast has a model that follows a wandering level and seasons.",)
    if data.rows.exposure is not None:
        return ("The baseline guesses one mean rate for every row, times the row's exposure.",)
    if data.rows.censored is None:
        return ()
    ordered, pairs = np.sum([_concordant(data.rows[fold.rows], fold.predicted) for fold in folds], axis=0)
    drawn = (
        "In the scores, a censored row's target is drawn from what its held-out prediction leaves possible."
    )
    concordance = (
        "Of the held-out pairs whose order is known, the model puts {:.1%} in that order (Harrell's C)."
    )
    return (drawn, concordance.format(ordered / pairs)) if pairs else (drawn,)


def _concordant(rows: Rows, predicted: Floats) -> tuple[float, float]:
    """Weigh the pairs whose order is known: those that are predicted in it, with ties at half, and then all."""
    assert rows.censored is not None
    y, sides, weights, means = (
        each[:: 1 + len(rows) // _MOST_ROWS_IN_PAIRS]
        for each in (rows.y, rows.censored, rows.weights, predicted)
    )
    known = (y[:, None] < y) * np.outer(weights * (sides <= 0), weights * (sides >= 0))
    return float(np.sum(known * (1 + np.sign(means - means[:, None]))) / 2), float(known.sum())


def pool(folds: Sequence[Fold], study: Study) -> HeldOut:
    """Join the folds' predictions."""
    data, rows = study.data, np.concatenate([fold.rows for fold in folds])
    predicted = np.concatenate([fold.predicted for fold in folds])
    baseline = np.concatenate([fold.baseline for fold in folds])
    scored = data.rows[rows]
    sample = Sample(scored.unequal_weights, clusters(scored))
    if data.task == "classification":
        classes, numbers = np.unique(data.y, return_inverse=True)
        return HeldOutClasses(
            classes=classes,
            observed=numbers[rows],
            predicted=predicted.argmax(axis=1),
            rates=baseline,
            proba=predicted,
            costs=study.costs,
            sample=sample,
        )
    observed = np.concatenate([fold.observed for fold in folds])
    stated = [fold.distribution for fold in folds if fold.distribution is not None]
    return HeldOutValues(
        observed=observed,
        predicted=predicted,
        baseline=baseline,
        distribution=concatenate(stated)
        if stated
        else Normal(predicted, _rms_of_the_others(observed - predicted, sample.weights)),
        level=study.level,
        repeats=is_series(data),
        sample=sample,
    )


def _rms_of_the_others(residuals: Floats, weights: Floats | None = None) -> Floats:
    """An SVR's deviation is its held-out RMS error. To score it, no row may widen its own interval."""
    weights = np.ones(len(residuals)) if weights is None else weights
    squares = weights * np.square(residuals)
    return np.asarray(np.sqrt(np.maximum(squares.sum() - squares, 0) / (weights.sum() - weights)))


def fold_warnings(recipe: Recipe, folds: Sequence[Fold], *, besides: Sequence[str] = ()) -> tuple[str, ...]:
    """Pass on one warning from the folds; the others mostly repeat it with other numbers."""
    messages = [message for fold in folds for message in fold.warnings if message not in besides]
    return tuple(f"While scoring the {recipe.kind.name}: {message}" for message in messages[:1])
