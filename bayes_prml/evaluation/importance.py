"""Permutation importance of the table's own columns, on held-out rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.progress import announce
from bayes_prml.evaluation.held_out import LOG_LOSS, RMS_ERROR, log_losses
from bayes_prml.evaluation.splits import MOST_ROWS_TO_CROSS_VALIDATE
from bayes_prml.tables.dataset import Dataset, Rows
from bayes_prml.tables.model import EncodedModel

REPEATS = 5
_MOST_ROWS, _FEWEST_ROWS = 1_000, 20
#: Rows times columns times encoded inputs, or tied functions, for a repeat in all folds.
#: So a wide table costs like a narrow one.
_BUDGET = 2e7
_AT_ONCE = 500_000  # numbers


@dataclass(frozen=True, kw_only=True)
class Importance:
    """How much worse held-out predictions get when one input column is shuffled.

    Attributes
    ----------
    names : tuple of str
        The table's own columns, in any order.
    increase, std : ndarray of shape (len(names),)
        The mean rise of `measure`, and its standard deviation over the shuffles.
    measure : str
        What rises, as in "RMS error" or "log loss".
    """

    names: tuple[str, ...]
    increase: Floats
    std: Floats
    measure: str


@dataclass(frozen=True)
class Shuffles:
    """Mean loss on rows of this total `weight`: as they are, and with a column shuffled, shape (n_columns, REPEATS)."""

    weight: float
    intact: float
    shuffled: Floats


def shuffle_columns(model: EncodedModel, data: Dataset, held_out: Ints, seed: int) -> Shuffles:
    """Give each column in turn the values of other rows, all of a category's indicators together.

    The values come from the whole table, since a small fold has too few rows to shuffle among themselves.
    """
    widths = model.encoder_.widths
    rng = np.random.default_rng([seed, held_out[0]])
    tied = getattr(model.estimator_, "precisions", None) == "tied"
    size = model.estimator_.term_coef_.shape[-1] if tied else sum(widths)
    share = 1.0 if len(data.y) > MOST_ROWS_TO_CROSS_VALIDATE else len(held_out) / len(data.y)
    affordable = np.clip(share * _BUDGET / (len(widths) * max(size, 1)), _FEWEST_ROWS, _MOST_ROWS)
    rows = rng.permutation(held_out)[: int(affordable)]
    donors = (rows + rng.integers(1, len(data.y), (REPEATS, len(rows)))).ravel() % len(data.y)
    intact = np.tile(model.encoder_.encode(data.rows.X[rows]), (REPEATS, 1))
    others, scored = model.encoder_.encode(data.rows.X[donors]), data.rows[np.tile(rows, REPEATS)]
    weights = data.rows.weights[rows]
    before, differ = _losses(model.estimator_, intact, scored), (intact != others).T
    owners = np.repeat(np.arange(len(widths)), widths)
    losses = np.tile(before, (len(widths), 1))
    # A call for each column of a wide table would cost more than its few rows do.
    for some in np.array_split(
        np.arange(len(widths)), min(1 + len(widths) * intact.size // _AT_ONCE, len(widths))
    ):
        announce(f"shuffling column {some[0] + 1} of {len(widths)}")
        own = owners == some[:, None]
        column, row = np.nonzero(own @ differ)
        if len(row):
            mixed = np.where(own[column], others[row], intact[row])
            losses[some[column], row] = _losses(model.estimator_, mixed, replace(scored, X=None)[row])
    shuffled = np.average(losses.reshape(len(widths), REPEATS, -1), 2, weights)
    return Shuffles(
        float(weights.sum()), float(np.average(before, weights=np.tile(weights, REPEATS))), shuffled
    )


def pool_importance(folds: Sequence[Shuffles], data: Dataset) -> Importance:
    """Average over the folds: the rise of the RMS error, or of the log loss."""
    weights = [fold.weight for fold in folds]
    intact = np.average([fold.intact for fold in folds], weights=weights)
    shuffled = np.average([fold.shuffled for fold in folds], weights=weights, axis=0)
    regression = data.task == "regression"
    rise = np.sqrt(shuffled) - np.sqrt(intact) if regression else shuffled - intact
    return Importance(
        names=tuple(column.name for column in data.columns),
        increase=rise.mean(axis=1),
        std=rise.std(axis=1, ddof=1),
        measure=RMS_ERROR if regression else LOG_LOSS,
    )


def _losses(estimator: Any, X: Floats, rows: Rows) -> Floats:
    if not is_classifier(estimator):
        errors = (
            estimator.predict(X, **({} if rows.exposure is None else {"exposure": rows.exposure})) - rows.y
        )
        # A prediction beyond a censored row's bound is not known to be wrong.
        return np.square(
            errors if rows.censored is None else np.where(rows.censored * errors > 0, 0.0, errors)
        )
    return log_losses(estimator.predict_proba(X), np.searchsorted(estimator.classes_, rows.y))
