"""Which rows are held out of which fit."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayes_prml.core.arrays import Ints
from bayes_prml.estimators.search.folds import DealtKFold

_DEFAULT_FOLDS = 5
#: Above this, one fold holds out enough rows to score on, and more folds only multiply the cost.
MOST_ROWS_TO_CROSS_VALIDATE = 2_000


@dataclass(frozen=True)
class Split:
    """Row positions to fit on, and others to score on."""

    train: Ints
    test: Ints


@dataclass(frozen=True)
class Plan:
    """The splits, their name in a sentence, and the classes that cannot be held out."""

    splits: tuple[Split, ...]
    method: str
    lone_classes: tuple[str, ...]


def plan_splits(y: NDArray[Any], *, stratify: bool, folds: int | None, seed: int) -> Plan:
    """Deal shuffled rows into folds, class by class. `folds=None` holds out one fold of a large table.

    Dealing leaves some of every class to fit on, however rare it is. The only row of a class is never held
    out, as no model could name it.
    """
    classes, sizes = np.unique(y if stratify else np.zeros(len(y)), return_counts=True)
    splitter = DealtKFold(folds or _DEFAULT_FOLDS, stratify=stratify, seed=seed)
    splits = tuple(Split(train, test) for train, test in splitter.split(y, y))
    method = f"{len(splits)}-fold cross-validation"
    if folds is None and len(y) > MOST_ROWS_TO_CROSS_VALIDATE:
        splits, method = splits[:1], f"a random hold-out of {len(splits[0].test):,} rows"
    return Plan(splits, method, tuple(map(str, classes[sizes == 1])))
