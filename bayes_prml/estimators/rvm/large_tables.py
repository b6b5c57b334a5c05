"""Hands an estimator's rows to the staged solver: a sample to hold, and the way to read any block of the rest."""

from dataclasses import dataclass
from functools import partial
from numbers import Integral
from operator import add
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier

from bayes_prml.core.arrays import Floats
from bayes_prml.core.families.observations import Observations
from bayes_prml.core.families.response import on_the_models_scale
from bayes_prml.core.sparse.staged.rows import Block, LocalRows, Rows, Total
from bayes_prml.core.sparse.staged.sample import Sample, draw_sample
from bayes_prml.core.workers import Workers
from bayes_prml.estimators.validation import known_errors, require_labels
from bayes_prml.selection.splitters import Validation


def read_rows(
    model: Any, X: Any, y: Any, sample_weight: Any, groups: Any, y_std: Any, workers: Workers
) -> tuple[Rows, Sample, Validation]:
    """Check the data, and return them with their sample and the way in which a search is to split that."""
    classes = is_classifier(model)
    if not hasattr(X, "__dask_graph__"):
        X, y, weights = model._training_data(X, y, sample_weight)
        if classes:  # Amounts would each be a class of their own, and so fill the sample.
            require_labels(y)
        local = LocalRows(Block(np.arange(len(X)), X, y, weights, known_errors(y_std, len(y))), workers)
        sample = draw_sample(local, classes=classes)
        return local, sample, model._validation(X, y, groups)[sample.rows.numbers]

    from bayes_prml.estimators.rvm.dask_rows import DaskRows

    if not hasattr(X, "rechunk"):
        raise ValueError("Of Dask's collections only arrays can be fitted. Pass X.to_dask_array().")
    if not (model.cv is None or isinstance(model.cv, Integral)):
        raise ValueError("With Dask arrays, cv must be None or a number of folds.")
    rows = DaskRows(X, y, sample_weight, y_std, numeric=not classes)
    held = (sample := draw_sample(rows, classes=classes)).rows
    if not sample.n_rows:
        raise ValueError("Every sample weight is zero, so there is nothing to fit.")
    model._training_data(held.X, held.y, held.weights)
    groups = None if groups is None else np.asarray(groups[held.numbers])
    return rows, sample, model._validation(held.X, held.y, groups)


@dataclass(frozen=True)
class AmountReader:
    likelihood: str
    transform: str | None
    copies: float
    least: float  # the least positive target of the whole table, which the root of a zero depends on

    @classmethod
    def of(cls, rows: Rows, likelihood: str, transform: str | None, copies: float) -> "AmountReader":
        return cls(
            likelihood,
            transform,
            copies,
            rows.reduce(_least_positive, min) if transform == "sqrt" else np.inf,
        )

    def __call__(self, block: Block) -> Observations:
        known = None if block.y_std is None else block.y_std**2
        observed = Observations(np.arange(len(block.y)), block.y, block.weights / self.copies, known)
        return on_the_models_scale(observed, self.likelihood, self.transform, self.least)


@dataclass(frozen=True)
class ClassReader:
    classes: NDArray[Any]
    class_weight: Floats

    def __call__(self, block: Block) -> Observations:
        labels = np.searchsorted(self.classes, block.y)
        weights = block.weights * self.class_weight[labels]
        return Observations(np.arange(len(labels)), labels, weights, n_classes=len(self.classes))


def class_totals(rows: Rows, classes: NDArray[Any]) -> Floats:
    """Return the weight of each class in the whole table."""
    total: Total = rows.reduce(partial(_class_totals, classes=classes), add)
    return total.value


def _class_totals(block: Block, *, classes: NDArray[Any]) -> Total:
    used = block[block.weights > 0]
    return Total(np.bincount(np.searchsorted(classes, used.y), used.weights, len(classes)).astype(np.float64))


def _least_positive(block: Block) -> float:
    return float(block.y.min(where=(block.y > 0) & (block.weights > 0), initial=np.inf))
