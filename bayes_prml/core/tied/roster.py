"""Treats the subjects of a large table's rows as those of its sample were treated."""

from dataclasses import dataclass, replace
from functools import partial
from operator import add

import numpy as np

from bayes_prml.core.data import Data
from bayes_prml.core.sparse.staged.rows import Rows
from bayes_prml.core.tied.derived import NEW, Levels
from bayes_prml.core.tied.order import Hashes
from bayes_prml.core.tied.sample import Tally, hashes
from bayes_prml.core.tied.table import Table


@dataclass(frozen=True, eq=False)
class Roster:
    """Has each group's number, or if the subjects are too many for an intercept each, what divides their weights."""

    tally: Tally
    weighs: bool
    traits: Levels | None = None  # They tell the subjects apart, unless there are groups.

    @classmethod
    def of(cls, table: Table, rows: Rows) -> "Roster | None":
        observed = table.observed
        if table.too_many_subjects:
            sizes = rows.reduce(partial(_sizes, table.traits), add)
            effects = 1 + np.maximum(sizes.values / observed.copies() - 1, 0.0) * table.correlation
            return cls(Tally(sizes.keys, effects), True, table.traits)
        if observed.given.groups is None or observed.X.shape[1] == table.offer.n_inputs:
            return None
        keys, first = np.unique(hashes(observed.given.groups), return_index=True)
        return cls(Tally(keys, observed.X[first, -1]), False)

    def __call__(self, block: Data) -> Data:
        keys = _keys(self.traits, block)
        if self.weighs:
            return replace(block, weights=block.weights / self.tally.at(keys, 1.0))
        return replace(block, X=np.column_stack([block.X, self.tally.at(keys, NEW)]))


def _keys(traits: Levels | None, block: Data) -> Hashes:
    """A row with a gap among the traits is a subject of its own."""
    if block.groups is not None:
        return hashes(block.groups)
    assert traits is not None
    keys = traits.keys(block.X)
    return np.where(np.isnan(keys), hashes(block.X), hashes(keys))


def _sizes(traits: Levels | None, block: Data) -> Tally:
    return Tally.of(_keys(traits, block[block.weights > 0]))
