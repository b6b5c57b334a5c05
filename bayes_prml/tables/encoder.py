"""Turn a table's columns into the standardised matrix that the estimators take."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from bayes_prml import limits
from bayes_prml.core.arrays import Floats, Mask
from bayes_prml.core.outliers import wild
from bayes_prml.errors import counted, quoted
from bayes_prml.estimators.rvm.term_table import InputName
from bayes_prml.tables.columns import Column, infer_inputs, read_inputs
from bayes_prml.tables.reading.source import as_table
from bayes_prml.tables.tallies import Tally, sentences

_EPOCH = np.datetime64("1970-01-01", "us")
_DAY = np.timedelta64(1, "D")


@dataclass(frozen=True)
class Scaling:
    """One input from a column of numbers or dates: gaps take the median, then it is standardised.

    With `marks_gaps` a second input is 1 where there was a gap, and 0 elsewhere.
    """

    fill: float
    mean: float
    scale: float
    low: float
    high: float
    marks_gaps: bool = False

    @classmethod
    def of(cls, values: pd.Series, *, mark_gaps: bool = False) -> Self:
        """Measure a training column."""
        numbers = _as_numbers(values)
        known = numbers[~np.isnan(numbers)] if values.count() else np.zeros(1)
        fill, low, high = float(np.median(known)), float(known.min()), float(known.max())
        marks = mark_gaps and bool(values.isna().any())
        if low == high:
            return cls(fill, fill, 1.0, low, high, marks)
        # One stray −999 would squeeze all the other values together.
        tame = np.where(np.isnan(numbers), fill, numbers)[~wild(numbers)]
        # In units of the range, so that the squares of tiny values do not underflow.
        shares = (tame - tame.min()) / np.ptp(tame)
        mean, scale = tame.min() + np.ptp(tame) * shares.mean(), np.ptp(tame) * shares.std()
        return cls(fill, float(mean), float(scale) or 1.0, low, high, marks)

    def names(self, column: str) -> list[str]:
        """Name the inputs."""
        return [column, f"{column}=(missing)"][: 1 + self.marks_gaps]

    def encode(self, values: pd.Series) -> Floats:
        """Return the inputs, one column for each."""
        gaps = np.isnan(numbers := _as_numbers(values))
        scaled = (np.where(gaps, self.fill, numbers) - self.mean) / self.scale
        return np.column_stack([scaled, gaps][: 1 + self.marks_gaps])

    def far(self, values: pd.Series) -> Mask:
        """Mark the values more than a standard deviation outside the training range, and dates at all outside it."""
        numbers, margin = _as_numbers(values), 0.0 if values.dtype.kind == "M" else self.scale
        return (numbers < self.low - margin) | (numbers > self.high + margin)


@dataclass(frozen=True)
class Indicators:
    """One 0/1 input per category, or a single one for two. Gaps seen in training are the category None."""

    levels: tuple[str | None, ...]
    shares: tuple[float, ...]

    @classmethod
    def of(cls, values: pd.Series) -> Self:
        """Count a training column's categories."""
        shares = values.value_counts(normalize=True, sort=False, dropna=False)
        shares = shares[shares > 0]
        return cls(tuple(None if pd.isna(level) else level for level in shares.index), tuple(shares.tolist()))

    @property
    def _first(self) -> int:
        return 1 if len(self.levels) == 2 else 0

    def names(self, column: str) -> list[str]:
        """Name the inputs, like "colour=red"."""
        return [f"{column}={'(missing)' if level is None else level}" for level in self.levels[self._first :]]

    def encode(self, values: pd.Series) -> Floats:
        """Return the inputs; a category unseen in training gets their training means."""
        rows = np.vstack([np.eye(len(self.levels)), self.shares])[:, self._first :]
        position = {level: row for row, level in enumerate(self.levels)}
        # A gap has the code -1, and so picks the last of these.
        lookup = np.array([position.get(level, -1) for level in [*values.cat.categories, None]])
        return np.asarray(rows[lookup[values.cat.codes.to_numpy()]])


class ColumnEncoder(TransformerMixin, BaseEstimator):
    """Fill gaps, standardise numbers and dates, and encode categories, matching columns by name.

    Parameters
    ----------
    columns : tuple of Column, optional
        The inputs and what each holds. By default `fit` works that out; cross-validation passes
        those of the whole table, so that every fold reads it alike and learns only the statistics.
    mark_gaps : bool
        Give each column of numbers or dates that has gaps a second input, which says where they were.

    Attributes
    ----------
    columns_ : tuple of Column
    codings_ : tuple of Scaling or Indicators
        One for each column.
    notices_ : tuple of str
        What was done to the training data.
    """

    def __init__(self, *, columns: tuple[Column, ...] | None = None, mark_gaps: bool = False) -> None:
        self.columns = columns
        self.mark_gaps = mark_gaps

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        """Learn the fills, scales, ranges and categories of the raw table `X`."""
        table = as_table(X)
        inputs = infer_inputs(table) if self.columns is None else read_inputs(table, self.columns)
        self.columns_ = inputs.columns
        self.codings_ = tuple(
            Indicators.of(inputs.frame[column.name])
            if column.kind == "category"
            else Scaling.of(inputs.frame[column.name], mark_gaps=self.mark_gaps)
            for column in self.columns_
        )
        self.check_size(len(inputs.frame), table.name)
        self.notices_ = sentences(
            [*inputs.notices, *self.describe_gaps(inputs.frame), *self._describe_categories()]
        )
        return self

    def transform(self, X: pd.DataFrame) -> Floats:
        """Encode the raw table `X`, as an array of shape (n_rows, n_inputs)."""
        check_is_fitted(self)
        frame = read_inputs(as_table(X), self.columns_).frame
        return np.hstack([coding.encode(frame[column.name]) for column, coding in self._pairs()])

    def _transform_with_warnings(self, X: pd.DataFrame) -> Floats:
        """Also warn of new categories, at the line that called a model's method."""
        inputs = read_inputs(as_table(X), self.columns_)
        for notice in sentences(inputs.notices):
            warnings.warn(notice, UserWarning, stacklevel=4)
        return self.transform(inputs.frame)

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> np.ndarray:
        """Name the encoded inputs."""
        check_is_fitted(self)
        names = [name for column, coding in self._pairs() for name in coding.names(column.name)]
        return np.array(names, dtype=object)

    @property
    def widths(self) -> list[int]:
        """The number of consecutive inputs that each of `columns_` becomes."""
        return [len(coding.names(column.name)) for column, coding in self._pairs()]

    @property
    def dates(self) -> dict[int, float]:
        """The position of each input that is a date, and the days in one unit of it, as `RVR` takes them."""
        return {k: each.days_per_unit for k, each in enumerate(self._input_names()) if each.days_per_unit}

    def _input_names(self) -> list[InputName]:
        """Say how each encoded input is named, and how its values go back to the column's own."""
        found = []
        for column, coding in self._pairs():
            names, dated = coding.names(column.name), column.kind == "date"
            if isinstance(coding, Scaling):
                found += [
                    InputName(names.pop(0), coding.mean, coding.scale, coding.scale if dated else None, dated)
                ]
            found += [
                InputName(name, opposite=f"{column.name}≠{name[len(column.name) + 1 :]}") for name in names
            ]
        return found

    def check_size(self, n_rows: int, source: str) -> None:
        """Refuse a table whose encoded matrix would be past the limits."""
        n_inputs = sum(self.widths)
        limits.INPUTS.enforce(n_inputs, source)
        limits.ENCODED_CELLS.enforce(n_rows * n_inputs, source)

    def ranges(self, frame: pd.DataFrame) -> dict[str, tuple[float, float]]:
        """Return the least and the greatest value of each column of numbers or dates in a typed `frame`."""
        known = {
            column.name: _as_numbers(frame[column.name].dropna())
            for column in self.columns_
            if column.kind != "category"
        }
        return {name: (float(each.min()), float(each.max())) for name, each in known.items() if len(each)}

    def _set_ranges(self, ranges: Mapping[str, tuple[float, float]]) -> None:
        """Take the training ranges from a table of which `fit` saw a sample."""
        self.codings_ = tuple(
            replace(coding, low=ranges[column.name][0], high=ranges[column.name][1])
            if isinstance(coding, Scaling)
            else coding
            for column, coding in self._pairs()
        )

    def describe_gaps(self, frame: pd.DataFrame) -> Iterator[Tally]:
        """Count the gaps of each column of a typed `frame`, and say what fills them."""
        for column, coding in self._pairs():
            rows = frame.index[frame[column.name].isna()]
            yield Tally.of(("gaps", column.name), rows, partial(_gaps_in_words, column, coding))

    def describe_far_rows(self, frame: pd.DataFrame, source: str) -> Iterator[Tally]:
        """Name the rows of a typed `frame` that lie far outside the training range of a column."""
        for column, coding in self._pairs():
            if isinstance(coding, Scaling):
                rows = frame.index[coding.far(frame[column.name])]
                yield Tally.of(("far", column.name), rows, partial(_far_in_words, source, column, coding))

    def _describe_categories(self) -> Iterator[str]:
        for column in self.columns_:
            if (count := len(column.categories)) > 1:
                yield f"Encoded {quoted(column.name)} as {count:,} categories."

    def _pairs(self) -> Iterator[tuple[Column, Scaling | Indicators]]:
        return zip(self.columns_, self.codings_, strict=True)


def _gaps_in_words(column: Column, coding: Scaling | Indicators, gaps: Tally) -> str:
    if isinstance(coding, Scaling):
        filling = f"the training median, {_shown(coding.fill, column)}"
    else:
        filling = "a category of their own" if None in coding.levels else "the average category"
    return f"Filled {counted(gaps.count, 'gap')} in {quoted(column.name)} with {filling}."


def _far_in_words(source: str, column: Column, coding: Scaling, far: Tally) -> str:
    where = "beyond the training period" if column.kind == "date" else "far outside the training range"
    return (
        f"{source}, column {quoted(column.name)}: {counted(far.count, 'value')} ({far.in_rows}) {where}, "
        f"{_shown(coding.low, column)} to {_shown(coding.high, column)}. Predictions there are extrapolations."
    )


def _as_numbers(values: pd.Series) -> Floats:
    array = values.to_numpy()
    return np.asarray((array - _EPOCH) / _DAY if array.dtype.kind == "M" else array, dtype=np.float64)


def _shown(value: float, column: Column) -> str:
    return str(np.datetime64(int(np.floor(value)), "D")) if column.kind == "date" else f"{value:.6g}"
