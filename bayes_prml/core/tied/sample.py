"""The rows that stand for a large table in a fit with tied precisions.

A row's lot is a hash of its inputs. So the sample is the same however the table is sorted or stored, and the repeats of
a row come into it together.
"""

from dataclasses import dataclass, replace
from functools import partial
from hashlib import blake2b
from operator import add
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.data import Data
from bayes_prml.core.sparse.staged.rows import LocalRows, Rows
from bayes_prml.core.sparse.staged.sample import ROWS_OF_A_CLASS, SAMPLE_ROWS, LargeTable
from bayes_prml.core.tied.order import Hashes, mixed
from bayes_prml.core.tied.spec import TiedSpec
from bayes_prml.core.tied.subjects import MOST_SUBJECTS
from bayes_prml.core.workers import Workers

_MOST_CASES = 4 * SAMPLE_ROWS  # where few distinct inputs have many different targets
_ROWS_OF_A_GROUP = 8  # on average, where the groups are many
_HALF, _NEVER = np.uint64(32), np.uint64(2**64 - 1)


def hashes(values: NDArray[Any]) -> Hashes:
    """Return one for each value, or for each row of a matrix."""
    if values.dtype.kind == "f":
        bits = (np.where(np.isnan(values), np.nan, values).astype(np.float64) + 0.0).view(np.uint64)
    elif values.dtype.kind in "biuMm":
        bits = values.astype(np.uint64)
    else:
        labels, places = np.unique(values, return_inverse=True)
        digests = b"".join(
            blake2b(str(each).encode(errors="replace"), digest_size=8).digest() for each in labels
        )
        bits = np.frombuffer(digests, "<u8")[places]
    bits = bits if bits.ndim == 2 else bits[:, None]
    return np.asarray(mixed(bits + mixed(np.arange(bits.shape[1], dtype=np.uint64))).sum(axis=1))


@dataclass(frozen=True, eq=False)
class Tally:
    """A number for each of some sorted `keys`."""

    keys: Hashes
    values: Floats

    @classmethod
    def of(cls, keys: Hashes, values: Floats | None = None) -> "Tally":
        """Add up the values of equal keys, or count them."""
        distinct, places = np.unique(keys, return_inverse=True)
        return cls(distinct, np.bincount(places, values).astype(np.float64))

    def __add__(self, other: "Tally") -> "Tally":
        return Tally.of(np.r_[self.keys, other.keys], np.r_[self.values, other.values])

    def at(self, keys: Hashes, otherwise: float) -> Floats:
        places = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        return np.where(self.keys[places] == keys, self.values[places], otherwise)


@dataclass(frozen=True)
class SampledTable(LargeTable):
    """The sample has a row for each different case, with the weight of all its repeats."""

    weight: float  # of all rows
    is_whole: bool
    many_groups: bool  # too many for an intercept each


def sampled(spec: TiedSpec, data: Data | LargeTable, workers: Workers) -> Data | SampledTable:
    """Return a small table's rows, or a large one with its sample."""
    if isinstance(data, Data):
        if np.count_nonzero(data.weights) <= SAMPLE_ROWS:
            return data
        classes, grouped = spec.response.classes is not None, data.groups is not None
        data = draw(LocalRows(data, workers), spec.categories, classes=classes, grouped=grouped)
    assert isinstance(data, SampledTable)
    return data.sample if data.is_whole else data


def draw(rows: Rows, categories: tuple[int, ...], *, classes: bool, grouped: bool) -> SampledTable:
    """Take the distinct inputs of the lowest lots, and with them a row of everything that is rare."""
    lottery = _Lottery(categories, classes, None)
    if grouped and len((sizes := rows.reduce(_group_sizes, add)).keys) > MOST_SUBJECTS:
        lottery = replace(
            lottery, share=max(_ROWS_OF_A_GROUP / sizes.values.mean(), SAMPLE_ROWS / sizes.values.sum())
        )
    seen = rows.reduce(lottery.survey, lottery.merged)
    whole = seen.n_rows <= SAMPLE_ROWS or (len(seen.lots) < SAMPLE_ROWS and lottery.share is None)
    won = _distinct(rows.reduce(partial(lottery.winners, _NEVER if whole else seen.lots[-1]), _joined))
    whole, won = whole and len(won) < _MOST_CASES, won[:_MOST_CASES]
    sample = won + seen.rare[~np.isin(_cases(seen.rare), _cases(won))]
    return SampledTable(
        rows, sample[np.argsort(sample.numbers)], seen.n_rows, seen.weight, whole, lottery.share is not None
    )


class _Survey(NamedTuple):
    lots: Hashes  # the lowest that differ
    rare: Data
    n_rows: int
    weight: float


@dataclass(frozen=True)
class _Lottery:
    """Where the groups are many, a whole group wins or loses, with this `share` of its rows."""

    categories: tuple[int, ...]
    classes: bool
    share: float | None

    def lots(self, block: Data) -> Hashes:
        own = _inputs(block)
        if self.share is None or block.groups is None:
            return own
        together = (hashes(block.groups) >> _HALF << _HALF) | (own >> _HALF)
        return np.where(mixed(own) / _NEVER <= self.share, together, _NEVER)

    def survey(self, block: Data) -> _Survey:
        block = block[block.weights > 0]
        return _Survey(_lowest(self.lots(block)), self._rare(block), len(block), float(block.weights.sum()))

    def merged(self, one: _Survey, other: _Survey) -> _Survey:
        lots, rare = _lowest(np.r_[one.lots, other.lots]), self._rare(one.rare + other.rare)
        return _Survey(lots, rare, one.n_rows + other.n_rows, one.weight + other.weight)

    def winners(self, highest: np.uint64, block: Data) -> Data:
        return block[(block.weights > 0) & (self.lots(block) <= highest)]

    def _rare(self, block: Data) -> Data:
        """Return every level, both ends of each range, some of each class, and all that rules out a scale of y."""
        if not len(block := _distinct(block)):
            return block
        y, labels = block.y, [block.censored, block.groups if self.share is None else None]
        rows = [landmarks(block.X, self.categories)]
        if self.classes:
            order = np.argsort(y, kind="stable")
            rows.append(order[np.arange(len(y)) - np.searchsorted(y[order], y[order]) < ROWS_OF_A_CLASS])
        else:
            rows.append(landmarks(np.column_stack([y, np.where(y > 0, y, np.nan), y == np.round(y)]), ()))
        rows += [np.unique(each, return_index=True)[1] for each in labels if each is not None]
        return block[np.unique(np.concatenate(rows))]


def landmarks(X: Floats, categories: tuple[int, ...]) -> Ints:
    """Return the first row of each level, of each column's gaps, and of both ends of each range."""
    gaps, numbers = np.isnan(X), ~np.isin(np.arange(X.shape[1]), categories)
    ends = [
        gaps.argmax(axis=0),
        np.where(gaps, np.inf, X).argmin(axis=0),
        np.where(gaps, -np.inf, X).argmax(axis=0),
    ]
    levels = [np.unique(X[:, column], return_index=True)[1] for column in categories]
    return np.concatenate([*(each[numbers] for each in ends), *levels])


def _group_sizes(block: Data) -> Tally:
    assert block.groups is not None
    return Tally.of(hashes(block.groups[block.weights > 0]))


def _lowest(lots: Hashes) -> Hashes:
    lots = np.sort(lots[lots < _NEVER])
    return np.asarray(lots[np.diff(lots, append=_NEVER) > 0][:SAMPLE_ROWS])


def _combined(keys: Hashes, *columns: NDArray[Any] | None) -> Hashes:
    for values in (each for each in columns if each is not None):
        keys = mixed(keys) + hashes(values)
    return keys


def _inputs(block: Data) -> Hashes:
    return _combined(hashes(block.X), block.groups, block.exposure)


def _cases(block: Data) -> Hashes:
    return _combined(_inputs(block), block.y, block.y_std, block.censored)


def _distinct(block: Data) -> Data:
    """Return the first row of each case with the weight of all, in the order of their hashes."""
    block = block[np.argsort(block.numbers, kind="stable")]
    _, first, places = np.unique(_cases(block), return_index=True, return_inverse=True)
    return replace(block[first], weights=np.bincount(places, block.weights).astype(np.float64))


def _joined(one: Data, other: Data) -> Data:
    both = one + other
    return both if len(both) < 2 * _MOST_CASES else _distinct(both)[:_MOST_CASES]
