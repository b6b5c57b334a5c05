"""The one splitter, and the way in which a caller's choice of folds reaches the searches inside a fit."""

from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import BaseCrossValidator, check_cv

from bayes_prml.arguments import require_number
from bayes_prml.core.arrays import Ints
from bayes_prml.core.data import Data

Fold = tuple[Ints, Ints]


def suits_a_sample(cv: Any) -> bool:
    """Say whether these folds can be made of any sample of the rows, since they do not go by the rows' positions."""
    return cv is None or isinstance(cv, Integral) or getattr(cv, "goes_by_inputs", False)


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


class DealtKFold(BaseCrossValidator):
    """Deal shuffled groups into folds like cards. Unlike scikit-learn's splitters it takes any table, however small.

    Without groups each row is its own. With `stratify` the deal goes class by class, and the only group of a class
    is never held out, so that every fold trains on every class. A `seed` varies the deal.
    """

    __metadata_request__split: ClassVar[dict[str, bool]] = {"groups": True}

    def __init__(self, n_splits: int = 5, *, stratify: bool = False, seed: int | None = None) -> None:
        self.n_splits = n_splits
        self.stratify = stratify
        self.seed = seed

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Count the folds. A table too small to fill them all has fewer."""
        return self.n_splits if X is None else sum(1 for _ in self.split(X, y, groups))

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Fold]:
        """Yield the positions of the rows to fit on, and of those to score on."""
        group = np.arange(len(X)) if groups is None else np.unique(groups, return_inverse=True)[1]
        classes = _rarest_classes(group, y) if self.stratify else np.zeros(group.max() + 1, dtype=np.intp)
        count = len(classes)
        order = np.arange(count) if self.seed is None else np.random.default_rng(self.seed).permutation(count)
        fold = np.empty(count, dtype=np.intp)
        fold[order[_shuffled(classes[order], classes=self.stratify)]] = np.arange(count) % self.n_splits
        if self.stratify:
            fold[np.bincount(classes)[classes] == 1] = -1
        for k in range(min(self.n_splits, count)):
            held_out = fold[group] == k
            if 0 < held_out.sum() < len(group):
                yield np.flatnonzero(~held_out), np.flatnonzero(held_out)


def _rarest_classes(group: Ints, y: Any) -> Ints:
    """Return the number of the rarest class in each group, which is the one that most needs spreading."""
    _, numbers, sizes = np.unique(y, return_inverse=True, return_counts=True)
    order = np.lexsort((sizes[numbers], group))
    return np.asarray(numbers[order][np.unique(group[order], return_index=True)[1]])


@dataclass(frozen=True)
class Validation:
    """How a search is to hold rows out: by the folds of the caller's splitter, or else by dealing its groups."""

    given: list[Fold] | None = None
    n_splits: int | None = None

    @classmethod
    def of(cls, cv: Any, data: Data, *, classes: bool) -> "Validation":
        """Read scikit-learn's `cv`: None, a number of folds, a splitter, or the folds themselves."""
        if cv is None:
            return cls()
        if isinstance(cv, Integral):
            require_number("cv", cv, at_least=2, whole=True)
            return cls(n_splits=int(cv))
        return cls(list(check_cv(cv, data.y, classifier=classes).split(data.X, data.y, data.groups)))

    def folds(
        self,
        rows: Data,
        strata: NDArray[Any],
        *,
        classes: bool,
        count: int,
        most: int,
        copies: Ints | None = None,
    ) -> list[Fold]:
        """Return the folds of some `rows` of the table, by their positions among those.

        Left to itself it deals `count` folds and uses at `most` so many. Without groups it keeps `copies` together.
        """
        if self.given is not None:
            sides = [[np.flatnonzero(np.isin(rows.numbers, side)) for side in fold] for fold in self.given]
            return [(train, test) for train, test in sides if len(train) and len(test)]
        splitter = DealtKFold(self.n_splits or count, stratify=classes)
        folds = splitter.split(strata, strata, copies if rows.groups is None else rows.groups)
        return list(folds)[: self.n_splits or most]
