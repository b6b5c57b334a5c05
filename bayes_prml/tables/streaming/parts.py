"""Read and encode any part of a large table in the way that was settled on its sample."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self, cast

import numpy as np
import pandas as pd

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.errors import quoted
from bayes_prml.tables.dataset import Dataset, Rows
from bayes_prml.tables.encoding.codings import as_numbers
from bayes_prml.tables.encoding.encoder import ColumnEncoder
from bayes_prml.tables.parsing.categories import read_labels
from bayes_prml.tables.parsing.cells import Style
from bayes_prml.tables.parsing.columns import Column
from bayes_prml.tables.parsing.inference import infer_column
from bayes_prml.tables.parsing.matching import read_inputs
from bayes_prml.tables.parsing.notices import Notice, added, dropped_rows
from bayes_prml.tables.parsing.numbers import read_numbers
from bayes_prml.tables.parsing.roles import group_keys, read_roles, require_times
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

    def complete(self, encoder: ColumnEncoder) -> None:
        """Give an encoder that has seen a sample the ranges of the whole, and take the sample's counts from it."""
        encoder.set_ranges(self.ranges)
        encoder.notices_ = without_counts(encoder.notices_)


def without_counts(notices: tuple[str, ...]) -> tuple[str, ...]:
    """Leave out the notices that count rows of the sample."""
    return tuple(notice for notice in notices if not notice.startswith(("Dropped ", "Filled ", "Kept ")))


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
    time : Column or None
        The one that `roles` names.
    groups_held_out, latest
        Nor must it see these groups, or any time after this.
    """

    survey: Survey
    first_row: Dataset
    encoder: ColumnEncoder
    style: Style
    examples: Mapping[str, pd.Series]
    classes: Mapping[str, Any] | None
    held_out: Ints
    time: Column | None = None
    groups_held_out: Any = ()
    latest: float = np.inf

    @classmethod
    def of(cls, survey: Survey, sample: Table, data: Dataset, encoder: ColumnEncoder, held_out: Ints) -> Self:
        """`data` is what `prepare` has made of `sample`."""
        classes = None
        if data.task == "classification":
            labels = _labels(sample, data.target)
            classes = dict.fromkeys(labels) | dict(zip(labels[data.X.index], data.y, strict=True))
        used = replace(sample, cells=sample.cells.loc[data.X.index])
        times = [infer_column(used.column(name), used.style, [])[0] for name in [data.roles.time] if name]
        examples = gather_examples(used, [*data.columns, *times, Column(data.target, "number")])
        return cls(
            survey,
            data[np.arange(1)],
            encoder,
            sample.style,
            examples,
            classes,
            held_out,
            next(iter(times), None),
        )

    def withholding(self, sample: Table, seen: Ints, scored: Ints) -> Self:
        """Hold out all rows of the groups of the `scored` rows, or all that come after those `seen`."""
        if self.time is not None:
            return replace(self, latest=self._times(replace(sample, cells=sample.cells.loc[seen])).max())
        group = cast(str, self.first_row.roles.group)
        keys = group_keys(replace(sample, cells=sample.cells.loc[scored]).column(group))
        return replace(self, groups_held_out=np.unique(keys))

    @property
    def names(self) -> list[str]:
        """The columns that are read."""
        roles, times = self.first_row.roles, [self.time.name] if self.time else []
        return [*dict.fromkeys([*self.first_row.X.columns, self.first_row.target, *roles.not_inputs, *times])]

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
            read_roles(used, replace(roles := self.first_row.roles, group=None, time=None), []),
        )
        # Numbers and ranks would hold for this part alone.
        per_row |= {"groups": group_keys(used.column(roles.group))} if roles.group else {}
        per_row |= {"times": self._times(used)} if self.time else {}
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
        withheld = data.X.index.isin(self.held_out)
        if data.rows.groups is not None:
            withheld |= np.isin(data.rows.groups, self.groups_held_out)
        if data.rows.times is not None:
            withheld |= data.rows.times > self.latest
        given = data.rows.arguments() | {
            "X": self.encoder.encode(data.rows.X),
            "y": data.y,
            "sample_weight": data.rows.weights * ~withheld,
        }
        for name, array in found.items():
            array[at] = given[name]
        return found

    @property
    def layout(self) -> dict[str, np.ndarray]:
        """What `arrays` gives for no rows."""
        found = {"X": np.empty((0, sum(self.encoder.widths))), "y": self.first_row.y[:0]}
        return found | {name: np.empty(0) for name in ("sample_weight", *self.first_row.rows.arguments())}

    def _times(self, table: Table) -> Floats:
        assert self.time is not None
        table = replace(table, style=self.style, examples=self.examples)
        times = as_numbers(read_inputs(table, [self.time]).frame[self.time.name])
        require_times(table.column(self.time.name), times)
        return times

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
