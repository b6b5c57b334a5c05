"""The sample of a large table that a staged fit holds in memory. Its rows are the possible centres of the kernels."""

from dataclasses import dataclass
from functools import partial
from operator import add
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.data import Data
from bayes_prml.core.sparse.staged.rows import Rows, Total, lots

SAMPLE_ROWS = 24_000
# However rare a class is, the sample has this many of its rows, or all of them.
ROWS_OF_A_CLASS = 100


@dataclass(frozen=True)
class LargeTable:
    """Rows that are read a block at a time, and a random sample of those that have weight."""

    rows: Rows
    sample: Data  # in the table's order
    n_rows: int  # those that have weight

    @classmethod
    def of(cls, rows: Rows, *, classes: bool) -> "LargeTable":
        """Draw the sample. It is the same however the table is stored."""
        draw = rows.reduce(partial(_draw, classes=classes), _merged)
        found = rows.reduce(partial(_take, numbers=np.sort(draw.numbers)), add)
        return cls(rows, found[np.argsort(found.numbers)], draw.seen)

    def class_totals(self, classes: NDArray[Any]) -> Floats:
        """Return the weight of each class in the whole table."""
        total: Total = self.rows.reduce(partial(_class_totals, classes=classes), add)
        return total.value

    def least_positive_target(self) -> float:
        return self.rows.reduce(_least_positive, min)


class _Draw(NamedTuple):
    """The rows that are in the sample of the blocks seen so far. Their inputs stay where they are."""

    numbers: Ints
    lots: Floats
    labels: NDArray[Any] | None
    seen: int


def _draw(block: Data, *, classes: bool) -> _Draw:
    used = block.weights > 0
    return _Draw(block.numbers[used], lots(block)[used], block.y[used] if classes else None, int(used.sum()))


def _merged(one: _Draw, other: _Draw) -> _Draw:
    numbers, drawn = np.concatenate([one.numbers, other.numbers]), np.concatenate([one.lots, other.lots])
    order, seen = np.argsort(drawn, kind="stable"), one.seen + other.seen
    if one.labels is None or other.labels is None:
        return _Draw(numbers[order[:SAMPLE_ROWS]], drawn[order[:SAMPLE_ROWS]], None, seen)
    labels = np.concatenate([one.labels, other.labels])
    by_class = np.argsort(labels[order], kind="stable")
    grouped, kept = labels[order[by_class]], np.arange(len(order)) < SAMPLE_ROWS
    kept[by_class] |= np.arange(len(order)) - np.searchsorted(grouped, grouped) < ROWS_OF_A_CLASS
    return _Draw(numbers[order[kept]], drawn[order[kept]], labels[order[kept]], seen)


def _take(block: Data, *, numbers: Ints) -> Data:
    low, high = np.searchsorted(numbers, [block.numbers[0], block.numbers[-1] + 1])
    return block[numbers[low:high] - block.numbers[0]]


def _class_totals(block: Data, *, classes: NDArray[Any]) -> Total:
    used = block[block.weights > 0]
    return Total(np.bincount(np.searchsorted(classes, used.y), used.weights, len(classes)).astype(np.float64))


def _least_positive(block: Data) -> float:
    return float(block.y.min(where=(block.y > 0) & (block.weights > 0), initial=np.inf))
