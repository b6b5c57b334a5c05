"""Read and encode any part of a large table in the way that was settled on its sample."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from bayes_prml.core.arrays import Ints
from bayes_prml.errors import quoted
from bayes_prml.tables.dataset import Dataset, Rows
from bayes_prml.tables.encoding.encoder import ColumnEncoder
from bayes_prml.tables.parsing.categories import read_labels
from bayes_prml.tables.parsing.cells import Style
from bayes_prml.tables.parsing.columns import Column
from bayes_prml.tables.parsing.matching import read_inputs
from bayes_prml.tables.parsing.notices import Notice, added, dropped_rows
from bayes_prml.tables.parsing.numbers import read_numbers
from bayes_prml.tables.parsing.roles import read_roles
from bayes_prml.tables.parsing.table import Table
from bayes_prml.tables.streaming.examples import gather_examples
from bayes_prml.tables.streaming.survey import Survey


@dataclass(frozen=True)
class Totals:
    """The number of rows that can be used, what was noticed in them, and the range of each of their numbers."""

    n_rows: int
    notices: tuple[Notice, ...]
    ranges: dict[str, tuple[float, float]]

    def __add__(self, later: "Totals") -> "Totals":
        ranges = self.ranges | later.ranges
        for name, (low, high) in self.ranges.items():
            ranges[name] = min(low, ranges[name][0]), max(high, ranges[name][1])
        return Totals(self.n_rows + later.n_rows, added(self.notices + later.notices), ranges)


@dataclass(frozen=True)
class PartReader:
    """All that a worker needs to know of the sample.

    Attributes
    ----------
    first_row : Dataset
        The sample's first row, for its columns, its roles and the type of its target.
    classes : mapping, or None for amounts
        The class for each way of writing the target; None for those that mean a gap.
    held_out : ndarray
        The numbers of the rows that the fit must not see.
    """

    survey: Survey
    first_row: Dataset
    encoder: ColumnEncoder
    style: Style
    examples: Mapping[str, pd.Series]
    classes: Mapping[str, Any] | None
    held_out: Ints

    @classmethod
    def of(cls, survey: Survey, sample: Table, data: Dataset, encoder: ColumnEncoder, held_out: Ints) -> Self:
        """`data` is what `prepare` has made of `sample`."""
        classes = None
        if data.task == "classification":
            labels = _labels(sample, data.target)
            classes = dict.fromkeys(labels) | dict(zip(labels[data.X.index], data.y, strict=True))
        used = replace(sample, cells=sample.cells.loc[data.X.index])
        examples = gather_examples(used, [*data.columns, Column(data.target, "number")])
        return cls(survey, data[np.arange(1)], encoder, sample.style, examples, classes, held_out)

    @property
    def names(self) -> list[str]:
        """The columns that are read."""
        return [*self.first_row.X.columns, self.first_row.target, *self.first_row.roles.not_inputs]

    def read(self, table: Table) -> tuple[Dataset, tuple[Notice, ...]]:
        """Return the rows that have a target and a weight, and notices of the rest and of the inputs."""
        table, target = replace(table, style=self.style, examples=self.examples), self.first_row.target
        weighty = self.survey.has_weight(table)
        y = self._targets(replace(table, cells=table.cells[self.survey.has_target(table) & weighty]))
        rows, used = table.cells.index, replace(table, cells=table.cells.loc[y.index])
        dropped = {
            f"without {quoted(target)}": rows[weighty].difference(y.index),
            "of weight 0": rows[~weighty],
        }
        inputs, per_row = (
            read_inputs(used, self.first_row.columns),
            read_roles(used, self.first_row.roles, []),
        )
        data = replace(
            self.first_row, rows=Rows.of(inputs, y.to_numpy(dtype=self.first_row.y.dtype), **per_row)
        )
        return data, (*(dropped_rows(*each) for each in dropped.items()), *inputs.notices)

    def totals(self, table: Table) -> Totals:
        """Read every cell, so that a bad one is refused before the long work."""
        data, notices = self.read(table)
        return Totals(
            len(data.y), (*notices, *self.encoder.describe_gaps(data.X)), self.encoder.ranges(data.X)
        )

    def arrays(self, table: Table) -> dict[str, np.ndarray]:
        """Return the arguments of `fit`. Rows that are not to be fitted keep their places, with weight 0."""
        data, n_rows = self.read(table)[0], len(table.cells)
        at = table.cells.index.get_indexer(data.X.index)
        found = {name: np.zeros((n_rows, *each.shape[1:])) for name, each in self.layout.items()}
        found["y"] = np.repeat(self.first_row.y, n_rows)
        given = data.rows.arguments() | {
            "X": self.encoder.encode(data.rows.X),
            "y": data.y,
            "sample_weight": data.rows.weights * ~data.X.index.isin(self.held_out),
        }
        for name, array in found.items():
            array[at] = given[name]
        return found

    @property
    def layout(self) -> dict[str, np.ndarray]:
        """What `arrays` gives for no rows."""
        found = {"X": np.empty((0, sum(self.encoder.widths))), "y": self.first_row.y[:0]}
        return found | {name: np.empty(0) for name in ("sample_weight", *self.first_row.rows.arguments())}

    def _targets(self, table: Table) -> pd.Series:
        """Return those that are no gaps, by row number."""
        target = self.first_row.target
        if self.classes is None:
            cells, own = table.with_examples(target)
            return pd.Series(read_numbers(cells, self.style).values[own], index=table.cells.index).dropna()
        labels = _labels(table, target)
        if (new := ~labels.isin([*self.classes])).any():
            cause = "is none of the classes in a sample of the rows"
            table.column(target).refuse(
                new.reset_index(drop=True), cause, "Pass --task to say what the column holds."
            )
        return labels.map(pd.Series(self.classes, dtype=object)).dropna()


def _labels(table: Table, name: str) -> pd.Series:
    return pd.Series(read_labels(table.column(name), frozenset()), index=table.cells.index, dtype=object)
