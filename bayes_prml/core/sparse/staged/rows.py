"""A table that is read a block at a time, wherever its rows are held."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Protocol, TypeVar

import numpy as np

from bayes_prml.core.arrays import Floats
from bayes_prml.core.data import Data
from bayes_prml.core.workers import Workers

Result = TypeVar("Result")

# Blocks start at the multiples of this many rows, however the table is stored. So their sums do not depend on that.
BLOCK = 4096
# The blocks whose results are held at one time, for each thread.
_WAVE = 3


def lots(block: Data) -> Floats:
    """Return each row's fixed random number between 0 and 1. A sample is the rows with the lowest."""
    return np.random.default_rng(block.numbers[0]).random(len(block))


def blocks(data: Data) -> Iterator[Data]:
    return (data[start : start + BLOCK] for start in range(0, len(data), BLOCK))


class Rows(Protocol):
    def reduce(self, task: Callable[[Data], Result], merge: Callable[[Result, Result], Result]) -> Result:
        """Call `task` on every block and merge the results, in any order. `merge` must not change its arguments."""


@dataclass(frozen=True)
class LocalRows:
    """Rows in the memory of this process."""

    table: Data
    workers: Workers

    def reduce(self, task: Callable[[Data], Result], merge: Callable[[Result, Result], Result]) -> Result:
        return reduce(merge, self._results(task))

    def _results(self, task: Callable[[Data], Result]) -> Iterator[Result]:
        every, size = list(blocks(self.table)), _WAVE * self.workers.threads
        for wave in (every[start : start + size] for start in range(0, len(every), size)):
            yield from self.workers.each(task, wave)


@dataclass(frozen=True)
class Total:
    """A sum of vectors that keeps what rounding took from it, so that the order of its terms does not show.

    Otherwise a cluster would differ from one process in the last digit, and could then keep other functions.
    """

    rounded: Floats
    lost: Floats | None = None

    def __add__(self, other: "Total") -> "Total":
        if self.rounded.shape != other.rounded.shape:
            raise ValueError("The terms of a total differ in length.")
        rounded, lost = _two_sum(self.rounded, other.rounded)
        for earlier in (self.lost, other.lost):
            if earlier is not None:
                lost += earlier
        return Total(rounded, lost)

    def __sizeof__(self) -> int:
        """Dask goes by this, as it does for `Data`."""
        return sum(array.nbytes for array in vars(self).values() if array is not None)

    @property
    def value(self) -> Floats:
        return self.rounded if self.lost is None else self.rounded + self.lost


def _two_sum(first: Floats, second: Floats) -> tuple[Floats, Floats]:
    """Return the rounded sums and their exact errors, by Knuth's method."""
    share = (rounded := first + second) - first
    return rounded, (first - (rounded - share)) + (second - share)
