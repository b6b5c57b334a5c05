"""The sample of a large table that a staged fit holds in memory. Its rows are the possible centres of the kernels."""

from dataclasses import dataclass
from functools import partial
from operator import add
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.sparse.staged.rows import Block, Rows

SAMPLE_ROWS = 24_000
# However rare a class is, the sample has this many of its rows, or all of them.
_ROWS_OF_A_CLASS = 100


@dataclass(frozen=True)
class Sample:
    rows: Block  # in the table's order
    n_rows: int  # those of the whole table that have weight


class _Draw(NamedTuple):
    """The rows that are in the sample of the blocks seen so far. Their inputs stay where they are."""

    numbers: Ints
    lots: Floats
    labels: NDArray[Any] | None
    seen: int


def draw_sample(rows: Rows, *, classes: bool) -> Sample:
    """Return a random sample of the rows that have weight. It is the same however the table is stored."""
    draw = rows.reduce(partial(_draw, classes=classes), _merged)
    found = rows.reduce(partial(_take, numbers=np.sort(draw.numbers)), add)
    return Sample(found[np.argsort(found.numbers)], draw.seen)


def _draw(block: Block, *, classes: bool) -> _Draw:
    used = block.weights > 0
    return _Draw(block.numbers[used], block.lots()[used], block.y[used] if classes else None, int(used.sum()))


def _merged(one: _Draw, other: _Draw) -> _Draw:
    numbers, lots = np.concatenate([one.numbers, other.numbers]), np.concatenate([one.lots, other.lots])
    order, seen = np.argsort(lots, kind="stable"), one.seen + other.seen
    if one.labels is None or other.labels is None:
        return _Draw(numbers[order[:SAMPLE_ROWS]], lots[order[:SAMPLE_ROWS]], None, seen)
    labels = np.concatenate([one.labels, other.labels])
    by_class = np.argsort(labels[order], kind="stable")
    grouped, kept = labels[order[by_class]], np.arange(len(order)) < SAMPLE_ROWS
    kept[by_class] |= np.arange(len(order)) - np.searchsorted(grouped, grouped) < _ROWS_OF_A_CLASS
    return _Draw(numbers[order[kept]], lots[order[kept]], labels[order[kept]], seen)


def _take(block: Block, *, numbers: Ints) -> Block:
    low, high = np.searchsorted(numbers, [block.numbers[0], block.numbers[-1] + 1])
    return block[numbers[low:high] - block.numbers[0]]
