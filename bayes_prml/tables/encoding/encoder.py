"""Turn a table's columns into the standardised matrix that the estimators take."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from bayes_prml import limits
from bayes_prml.core.arrays import Floats
from bayes_prml.errors import counted, quoted
from bayes_prml.estimators.rvm.term_table import InputName
from bayes_prml.tables.encoding.codings import Codes, Indicators, Scaling, Unscaled
from bayes_prml.tables.files.frames import as_table
from bayes_prml.tables.parsing.columns import Column, Inputs
from bayes_prml.tables.parsing.inference import infer_inputs
from bayes_prml.tables.parsing.matching import read_inputs
from bayes_prml.tables.parsing.notices import Tally, sentences
from bayes_prml.tables.parsing.privacy import describe_concealed
from bayes_prml.tables.parsing.table import Table

_FEW_ROWS = 100


class ColumnEncoder(TransformerMixin, BaseEstimator):
    """Fill gaps, standardise numbers and dates, and encode categories, matching columns by name.

    Parameters
    ----------
    columns : tuple of Column, optional
        The inputs and what each holds. By default `fit` works that out.
    mark_gaps : bool
        Give each column of numbers or dates that has gaps a second input, which says where they were.
    as_codes : bool
        Encode the columns as tied precisions take them: numbers and days as they are, the number of each
        category, and NaN for a gap.

    Attributes
    ----------
    columns_ : tuple of Column
    codings_ : tuple of Scaling or Indicators
        One for each column.
    notices_ : tuple of str
        How the gaps were filled, and the categories encoded.
    findings_ : tuple of str
        What the parsing found. These name the source and quote its cells, so a model file leaves them out.
    """

    findings_: tuple[str, ...] = ()

    def __init__(
        self, *, columns: tuple[Column, ...] | None = None, mark_gaps: bool = False, as_codes: bool = False
    ) -> None:
        self.columns = columns
        self.mark_gaps = mark_gaps
        self.as_codes = as_codes

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the fills, scales, ranges and categories of a DataFrame, or of the `Inputs` parsed from one."""
        if isinstance(X, Inputs):
            inputs = X
        else:
            table = as_table(X)
            inputs = infer_inputs(table, y) if self.columns is None else read_inputs(table, self.columns)
        self.columns_ = inputs.columns
        of_numbers, of_labels = (Unscaled, Codes) if self.as_codes else (Scaling, Indicators)
        self.codings_ = tuple(
            of_labels.of(inputs.frame[column.name])
            if column.kind == "category"
            else of_numbers.of(inputs.frame[column.name], column.codes, mark_gaps=self.mark_gaps)
            for column in self.columns_
        )
        self.check_size(len(inputs), inputs.source)
        self.findings_ = sentences(inputs.notices)
        self.notices_ = sentences([*self.describe_gaps(inputs.frame), *self._describe_categories()])
        return self

    def parse(self, X: Any) -> Inputs:
        """Read the columns of a DataFrame as they were read in training, unless that has been done."""
        check_is_fitted(self)
        return X if isinstance(X, Inputs) else self._read(as_table(X))

    def _read(self, table: Table) -> Inputs:
        inputs = read_inputs(table, self.columns_)
        return replace(
            inputs, notices=(*inputs.notices, *self._describe_new_weekdays(inputs.frame, table.name))
        )

    def read(self, table: Table) -> Inputs:
        """Parse a file's table, with tallies of its gaps and far rows besides those of new categories."""
        inputs = self._read(table)
        self.check_size(len(inputs), table.name)
        tallies = (*self.describe_gaps(inputs.frame), *self._describe_far_rows(inputs.frame, table.name))
        return replace(inputs, notices=(*inputs.notices, *tallies))

    def transform(self, X: Any) -> Floats:
        """Encode a DataFrame or its `Inputs`, as an array of shape (n_rows, n_inputs)."""
        return self.encode(X)

    def encode(self, X: Any) -> Floats:
        """Do the same, and return an array whatever scikit-learn's `set_output` says."""
        frame = self.parse(X).frame
        return np.hstack([coding.encode(frame[column.name]) for column, coding in self._pairs()])

    def encode_plain(self, X: Any) -> Floats | None:
        """Encode a few rows of stored numbers and known labels without pandas' cost for each column, or return None."""
        if not (type(X) is pd.DataFrame and 0 < len(X) <= _FEW_ROWS and X.columns.is_unique):
            return None
        cells, found = dict(zip(X.columns.tolist(), X.to_numpy(dtype=object).T.tolist(), strict=True)), []
        for column, coding in self._pairs():
            written = column.kind == "date" or column.unit or column.missing
            if written or column.name not in cells or not isinstance(coding, Unscaled | Codes):
                return None
            found.append([*map(coding.plain, cells[column.name])])
            if None in found[-1]:
                return None
        return np.ascontiguousarray(np.array(found).T)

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
    def places(self) -> list[int]:
        """The position of each column's first input."""
        return [0, *accumulate(self.widths)][:-1]

    @property
    def dates(self) -> dict[int, float]:
        """The position of each input that is a date, and the days in one unit of it, as `RVR` takes them."""
        return {k: each.days_per_unit for k, each in enumerate(self.input_names) if each.days_per_unit}

    @property
    def categories(self) -> tuple[int, ...]:
        """The position of each input that holds the numbers of categories, as `RVR` takes them."""
        return tuple(
            k for k, coding in zip(self.places, self.codings_, strict=True) if isinstance(coding, Codes)
        )

    @property
    def input_names(self) -> list[InputName]:
        """How each encoded input is named, and how its values go back to the column's own."""
        found = []
        for column, coding in self._pairs():
            names, dated = coding.names(column.name), column.kind == "date"
            if isinstance(coding, Codes):
                labels = tuple("(missing)" if level is None else level for level in coding.levels)
                found += [InputName(names.pop(), labels=labels)]
            elif isinstance(coding, Unscaled):
                found += [InputName(names.pop(0), days_per_unit=1.0 if dated else None, on_calendar=dated)]
            elif isinstance(coding, Scaling):
                found += [
                    InputName(names.pop(0), coding.mean, coding.scale, coding.scale if dated else None, dated)
                ]
            found += [
                InputName(name, opposite=f"{column.name}≠{name[len(column.name) + 1 :]}") for name in names
            ]
        return found

    def check_size(self, n_rows: int, source: str) -> None:
        """Refuse a table whose encoded matrix would be past the limits."""
        levels = sum(len(coding.levels) - 1 for coding in self.codings_ if isinstance(coding, Codes))
        limits.INPUTS.enforce(sum(self.widths) + levels, source)
        limits.ENCODED_CELLS.enforce(n_rows * sum(self.widths), source)

    def ranges(self, frame: pd.DataFrame) -> dict[str, tuple[float, float]]:
        """Return the least and the greatest value of each column of numbers or dates in a typed `frame`."""
        known = {
            column.name: pd.Series(coding.numbers(frame[column.name])).dropna()
            for column, coding in self._pairs()
            if isinstance(coding, Scaling)
        }
        return {name: (float(each.min()), float(each.max())) for name, each in known.items() if len(each)}

    def without_codes(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Return a typed `frame` with gaps in place of the numbers that stand for them, as a picture needs it."""
        return frame.mask(frame.isin({column.name: column.codes for column in self.columns_ if column.codes}))

    def set_ranges(self, ranges: Mapping[str, tuple[float, float]]) -> None:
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

    def _describe_far_rows(self, frame: pd.DataFrame, source: str) -> Iterator[Tally]:
        """Name the rows of a typed `frame` that lie far outside the training range of a column."""
        for column, coding in self._pairs():
            if isinstance(coding, Scaling):
                rows = frame.index[coding.far(frame[column.name])]
                yield Tally.of(("far", column.name), rows, partial(_far_in_words, source, column, coding))

    def _describe_new_weekdays(self, frame: pd.DataFrame, source: str) -> Iterator[Tally]:
        for column, coding in self._pairs():
            if isinstance(coding, Unscaled) and coding.weekdays:
                rows = frame.index[coding.new_weekdays(frame[column.name])]
                yield Tally.of(("weekday", column.name), rows, partial(_weekdays_in_words, source, column))

    def _describe_categories(self) -> Iterator[str]:
        for column in self.columns_:
            if (count := len(column.categories)) > 1:
                yield f"Encoded {quoted(column.name)} as {count:,} categories."
            yield from describe_concealed(column)

    def _pairs(self) -> Iterator[tuple[Column, Scaling | Indicators]]:
        return zip(self.columns_, self.codings_, strict=True)


def _gaps_in_words(column: Column, coding: Scaling | Indicators, gaps: Tally) -> str:
    if isinstance(coding, Unscaled):
        return f"Kept {counted(gaps.count, 'gap')} in {quoted(column.name)}; the model allows for what they hide."
    if isinstance(coding, Scaling):
        filling = f"the training median, {_shown(coding.fill, column)}"
    else:
        filling = "a category of their own" if None in coding.levels else "the average category"
    return f"Filled {counted(gaps.count, 'gap')} in {quoted(column.name)} with {filling}."


def _weekdays_in_words(source: str, column: Column, new: Tally) -> str:
    return (
        f"{source}, column {quoted(column.name)}, {new.in_rows}: the training rows had no such day of the week, so the "
        "model knows little of it."
    )


def _far_in_words(source: str, column: Column, coding: Scaling, far: Tally) -> str:
    where = "beyond the training period" if column.kind == "date" else "far outside the training range"
    return (
        f"{source}, column {quoted(column.name)}: {counted(far.count, 'value')} ({far.in_rows}) {where}, "
        f"{_shown(coding.low, column)} to {_shown(coding.high, column)}. Predictions there are extrapolations."
    )


def _shown(value: float, column: Column) -> str:
    return str(np.datetime64(int(np.floor(value)), "D")) if column.kind == "date" else f"{value:.6g}"
