"""Dask's rows as an automatic model's table: its columns are settled on a sample, and its parts encoded where they lie.

Imported only when a fit is given one of Dask's collections.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from operator import add
from typing import Any, NamedTuple, TypeVar

import dask
import numpy as np
import pandas as pd

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.sparse.staged.sample import SAMPLE_ROWS
from bayes_prml.errors import InputError, quoted
from bayes_prml.estimators.dask_frames import folded, in_parts, stacked
from bayes_prml.tables.encoding.encoder import ColumnEncoder
from bayes_prml.tables.files.frames import as_table
from bayes_prml.tables.parsing.columns import Inputs
from bayes_prml.tables.parsing.matching import read_inputs
from bayes_prml.tables.parsing.notices import Notice, dropped_rows
from bayes_prml.tables.parsing.table import Table
from bayes_prml.tables.streaming.examples import gather_examples
from bayes_prml.tables.streaming.parts import Totals
from bayes_prml.tables.streaming.survey import Survey, Winners

Result = TypeVar("Result")

_TARGET = "\0target"  # the name of no column of the user's
_SURVEY = Survey(
    target=_TARGET, weight=None, categorical=(), most_classes=0, n_sampled=SAMPLE_ROWS, n_held_out=0, seed=0
)


class Part(NamedTuple):
    """Some rows, indexed by their positions in the whole. `rest` has y, `sample_weight` and the like."""

    cells: pd.DataFrame
    rest: pd.DataFrame

    @classmethod
    def of(cls, start: int, given: Mapping[str, Any]) -> "Part":
        cells = pd.DataFrame(given["X"]).rename(columns=str)
        index = pd.RangeIndex(start, start + len(cells))
        rest = {name: np.asarray(values) for name, values in given.items() if name != "X"}
        return cls(cells.set_axis(index), pd.DataFrame({"sample_weight": 1.0} | rest, index))

    @property
    def used(self) -> "Part":
        rows = self.rest["y"].notna() & self.rest["sample_weight"].ne(0)
        return Part(self.cells[rows], self.rest[rows])


class DaskTable:
    """X, y and the other arguments of `fit`, of which X at least is one of Dask's collections."""

    def __init__(self, given: Mapping[str, Any]) -> None:
        parts, self._sizes = in_parts({name: each for name, each in given.items() if each is not None})
        starts = np.cumsum([0, *self._sizes]).tolist()
        self._parts = [dask.delayed(Part.of)(*each) for each in zip(starts, parts, strict=False)]
        self.n_rows = starts[-1]

    def sample(self) -> tuple[Table, pd.DataFrame]:
        """Return random rows and one of everything that is rare, with their `Part.rest`."""
        if not len(rows := self._add_up(_winners).rows):
            raise InputError("No row has a target and a weight above 0.")
        cells, rest = map(pd.concat, zip(*self._add_up(partial(_taken, rows)), strict=True))
        return replace(as_table(cells), is_sample=True), rest.infer_objects()

    def encoded(
        self, sample: Table, rest: pd.DataFrame, encoder: ColumnEncoder, target: str
    ) -> tuple[dict[str, Any], tuple[Notice, ...]]:
        """Read every cell, complete the `encoder`, and return the arguments of `fit` as arrays, with notices."""
        reading = replace(sample, cells=sample.cells[:0], examples=gather_examples(sample, encoder.columns_))
        reader = _Reader(reading, rest[:1], encoder, target)
        totals = self._add_up(reader.totals)
        totals.complete(encoder)
        shared = dask.delayed(reader.arrays, traverse=False)
        made, layout = [shared(part) for part in self._parts], reader.arrays(Part(sample.cells[:0], rest[:0]))
        return stacked(made, self._sizes, layout), totals.notices

    def _add_up(self, task: Callable[[Part], Result]) -> Result:
        shared = dask.delayed(task, traverse=False)
        found: Result = folded(add, [shared(part) for part in self._parts])
        return found


def _winners(part: Part) -> Winners:
    cells = part.cells.assign(**{_TARGET: part.used.rest["y"].notna().astype(float)})
    return _SURVEY.winners(Table("The DataFrame", cells))


def _taken(rows: Ints, part: Part) -> list[Part]:
    chosen = part.cells.index.isin(rows)
    return [Part(part.cells[chosen], part.rest[chosen])]


@dataclass(frozen=True)
class _Reader:
    """`reading` has the sample's style and examples, and `first` the `Part.rest` of its first row."""

    reading: Table
    first: pd.DataFrame
    encoder: ColumnEncoder
    target: str

    def totals(self, part: Part) -> Totals:
        inputs, blank = self._inputs(part), part.rest["y"].isna()
        notices = (
            dropped_rows(f"without {quoted(self.target)}", blank.index[blank]),
            dropped_rows("of weight 0", blank.index[~blank & part.rest["sample_weight"].eq(0)]),
            *self.encoder.describe_gaps(inputs.frame),
        )
        return Totals(len(inputs), notices, self.encoder.ranges(inputs.frame))

    def arrays(self, part: Part) -> dict[str, np.ndarray]:
        """Rows that are not to be fitted keep their places, with weight 0."""
        used, count = part.used.rest, len(part.rest)
        at = part.rest.index.get_indexer(used.index)
        found = {name: np.repeat(np.asarray(values), count) for name, values in self.first.items()}
        X: Floats = np.zeros((count, sum(self.encoder.widths)))
        X[at], found["sample_weight"] = self.encoder.encode(self._inputs(part)), np.zeros(count)
        for name, values in found.items():
            values[at] = used[name]
        return found | {"X": X}

    def _inputs(self, part: Part) -> Inputs:
        return read_inputs(replace(self.reading, cells=part.used.cells), self.encoder.columns_)
