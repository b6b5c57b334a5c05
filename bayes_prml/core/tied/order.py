"""Puts the rows and the columns in an order that depends on their content alone.

A fit then does the same arithmetic however the table was sorted. The order of the rows is also a random one, so that
the first rows are a sample.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayes_prml.core.arrays import Ints
from bayes_prml.core.data import Data
from bayes_prml.core.families.observations import Observations

Hashes = NDArray[np.uint64]


def in_order(data: Data) -> tuple[Observations, Ints]:
    """Return the rows that have weight, and the order of the columns. Different groups or exposures stay apart."""
    data = data[data.weights > 0]
    ranks, targets = np.array([_ranks(column) for column in data.X.T]), _ranks(data.y)
    by_position = _row_hashes(ranks, mixed(np.arange(len(ranks), dtype=np.uint64)))
    # Copies are left out here, so that repeating a row is the same as raising its weight.
    cases = np.unique(by_position + targets, return_index=True)[1]
    signatures = np.zeros(len(ranks), dtype=np.uint64)
    # The second round tells apart columns that differ only in how they go with the others.
    for _ in range(2):
        rows = _row_hashes(ranks[:, cases], signatures) + mixed(targets[cases])
        signatures = np.array([mixed(rows + column[cases]).sum() for column in ranks])
    columns = np.argsort(signatures, kind="stable")
    keys = _row_hashes(ranks, mixed(np.argsort(columns).astype(np.uint64)))
    for values in (each for each in (data.groups, data.exposure) if each is not None):
        keys = mixed(keys) + _ranks(values)
    order = np.lexsort(
        (data.weights, *(each for each in (data.y_std, data.censored) if each is not None), targets, keys)
    )
    _, first, row = np.unique(keys[order], return_index=True, return_inverse=True)
    return replace(Observations.of(data[order], merged=False), first=first, row=row), columns


def _ranks(values: NDArray[Any]) -> Hashes:
    """Ranks do not change with the units."""
    return np.asarray(np.unique(values, return_inverse=True)[1], dtype=np.uint64)


def _row_hashes(ranks: Hashes, salts: Hashes) -> Hashes:
    total = np.zeros(ranks.shape[1], dtype=np.uint64)
    for column, salt in zip(ranks, salts, strict=True):
        total += mixed(column + salt)
    return total


def mixed(values: Hashes) -> Hashes:
    """Scatter the bits, with the constants of SplitMix64 (Steele, Lea and Flood 2014)."""
    values = values + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        values = (values ^ (values >> np.uint64(shift))) * np.uint64(factor)
    return values ^ (values >> np.uint64(31))
