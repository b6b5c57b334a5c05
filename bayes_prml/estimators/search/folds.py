"""Repeatable subsamples and folds for the searches inside a fit. They accept any table, however small."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayes_prml.core.arrays import Ints


def _shuffled(y: NDArray[Any], *, classes: bool) -> Ints:
    """Return the rows in a fixed random order, class after class if there are classes."""
    order = np.random.default_rng(0).permutation(len(y))
    return order[np.argsort(y[order], kind="stable")] if classes else order


def subsample(y: NDArray[Any], most: int, *, classes: bool) -> Ints:
    """Return about `most` rows at random, with the classes in proportion and none left out."""
    if len(y) <= most:
        return np.arange(len(y))
    order = _shuffled(y, classes=classes)
    rows = order[np.linspace(0, len(y) - 1, most).astype(np.intp)]
    return np.union1d(rows, np.unique(y, return_index=True)[1]) if classes else np.sort(rows)


def dealt_folds(y: NDArray[Any], count: int, *, classes: bool) -> list[tuple[Ints, Ints]]:
    """Return (train, test) pairs. A class's only row is never held out, so every fold trains on every class."""
    fold = np.empty(len(y), dtype=np.intp)
    fold[_shuffled(y, classes=classes)] = np.arange(len(y)) % count
    if classes:
        fold[np.bincount(y)[y] == 1] = -1
    pairs = [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(count)]
    return [(train, test) for train, test in pairs if len(train) and len(test)]
