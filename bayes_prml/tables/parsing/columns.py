"""Decide what each column of a table holds, and read the same columns from another table."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from bayes_prml import limits
from bayes_prml.core.arrays import Ints, Mask
from bayes_prml.errors import InputError, counted, listed, quoted
from bayes_prml.tables.parsing.categories import UNSEEN, match_labels, merge_spellings, read_labels
from bayes_prml.tables.parsing.cells import BLANKS, GAPS, NOTHINGS, Cells, Style
from bayes_prml.tables.parsing.dates import looks_like_dates, read_dates
from bayes_prml.tables.parsing.names import Names
from bayes_prml.tables.parsing.notices import Change, Notice, Tally
from bayes_prml.tables.parsing.numbers import CLOCK, looks_numeric, read_numbers
from bayes_prml.tables.parsing.subjects import numbers_subjects
from bayes_prml.tables.parsing.suspects import far_values, gap_words
from bayes_prml.tables.parsing.table import Table

_IDENTIFIER = re.compile(
    r"(?i:(?:.*[\W_])?(?:id|uid|uuid|key)|id[\W_].*|(?:row|record|case|obs|sample|serial)[\W_]?"
    r"(?:id|no\.?|nr\.?|num|number|names?)|row|index|idx|no\.?|nr\.?|#)|.*[a-z]I[dD]"
)
# Names that make a column an identifier only if it also counts up in ones.
_COUNTER = re.compile(
    r"(?i:obs|observation|record|case|sample|serial|subject|patient|item|entry|.*(?:id|no\.?|nr\.?|num|number|index))"
)
_MANY_LABELS = 20


@dataclass(frozen=True)
class Column:
    """What a column holds, and how the training table wrote it; `marks` are the points and commas seen."""

    name: str
    kind: Literal["number", "date", "category"]
    unit: str = ""
    decimal: str | None = None
    marks: str = ""
    day_first: bool | None = None
    categories: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()  # the values that stood for gaps


@dataclass(frozen=True)
class Inputs:
    """Parsed columns: floats, moments and categoricals with their gaps unfilled, and notices of what was done."""

    frame: pd.DataFrame
    columns: tuple[Column, ...]
    notices: tuple[Notice, ...]
    source: str

    def __len__(self) -> int:
        return len(self.frame)

    def __getitem__(self, rows: Ints | Mask | slice) -> "Inputs":
        return replace(self, frame=self.frame.iloc[rows])


def infer_column(cells: Cells, style: Style, notices: list[str]) -> tuple[Column, Any]:
    """Read a column as what it seems to hold, and add to `notices` whatever was not plain."""
    name, dtype = cells.name, cells.values.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return as_category(cells.name, read_labels(cells))
    if dtype.kind in "iuf" or (dtype.kind != "M" and cells.filled.empty):
        return Column(name, "number"), read_numbers(cells, style).values
    if dtype.kind == "M" or looks_like_dates(cells):
        dates = read_dates(cells, style)
        order = {True: " (day first)", False: " (month first)", None: ""}[dates.day_first]
        notices.append((Change if order else str)(f"Read {quoted(name)} as dates{order}, counted in days."))
        return Column(name, "date", day_first=dates.day_first), dates.values
    if dtype.kind == "m" or looks_numeric(cells):
        numbers = read_numbers(cells, style)
        if numbers.unit:
            meanings = {"%": "fractions: 12% is 0.12", CLOCK: "hours: 1:30 is 1.5"}
            meaning = meanings.get(numbers.unit, f"numbers in {quoted(numbers.unit)}")
            notices.append(Change(f"Read {quoted(name)} as {meaning}."))
        if thousands := numbers.marks.replace(numbers.decimal or "", ""):
            notices.append(Change(f"Read the {thousands!r} in {quoted(name)} as a thousands separator."))
        return Column(name, "number", numbers.unit, numbers.decimal, numbers.marks), numbers.values
    return as_category(name, in_one_spelling(name, read_labels(cells), notices))


def in_one_spelling(name: str, labels: pd.Categorical, notices: list[str]) -> pd.Categorical:
    """Merge labels that differ only in letter case or a final point, with a notice."""
    merged, replaced = merge_spellings(labels)
    if replaced:
        notices.append(
            Change(f"In {quoted(name)}, merged {listed(replaced)} with the label's commonest spelling.")
        )
    return merged


def as_category(name: str, labels: pd.Categorical) -> tuple[Column, pd.Categorical]:
    """Describe a column of labels."""
    return Column(name, "category", categories=tuple(labels.categories)), labels


def infer_inputs(table: Table, *, keep: Collection[str] = (), categorical: Collection[str] = ()) -> Inputs:
    """Read every column of `table` that a model can learn from.

    Identifiers and free text are left out unless named in `keep` or `categorical`.
    """
    columns, values, notices = [], {}, list[str]()
    for name in table.cells.columns:
        cells, remarks = table.column(name), list[str]()
        wanted = name in keep or name in categorical
        if name in categorical:
            column, read = as_category(name, read_labels(cells, BLANKS))
        elif not wanted and (reason := _useless_by_name(cells)):
            notices.append(
                Change(f"Left out {quoted(name)}: {reason}. To use it, rename it or name it in --columns.")
            )
            continue
        else:
            column, read = infer_column(cells, table.style, remarks)
            if not wanted and column.kind == "number" and numbers_subjects(name, pd.Series(read)):
                column, read = as_category(name, read_labels(cells))
                remarks, wanted = (
                    [Change(f"Read {quoted(name)} as labels, since it seems to number subjects.")],
                    True,
                )
        if reason := _useless_by_values(column, pd.Series(read), wanted):
            notices.append(Change(f"Left out {quoted(name)}: {reason}."))
            continue
        limits.CATEGORIES.enforce(len(column.categories), cells.place)
        columns.append(replace(column, missing=table.style.missing))
        values[name] = read
        notices += remarks
        if column.kind == "category":
            notices += gap_words(cells, read, verbatim=name in categorical)
        else:
            notices += far_values(cells, pd.Series(read))
    if not columns:
        raise InputError(" ".join([f"{table.name} has no column to predict from.", *notices[:8]]))
    return Inputs(pd.DataFrame(values, index=table.cells.index), tuple(columns), tuple(notices), table.name)


def _useless_by_name(cells: Cells) -> str | None:
    if cells.name.startswith("Unnamed: "):
        return "it has no name in the header"
    if re.fullmatch(r"__index_level_\d+__|__null_dask_index__", cells.name):
        return "it is the index of the DataFrame that was saved"
    named, counter = _IDENTIFIER.fullmatch(cells.name), _COUNTER.fullmatch(cells.name)
    # Some rows may have been entered twice.
    if not (named or counter) or cells.filled.nunique() <= 0.9 * len(cells.filled):
        return None
    # A measurement with such a name, a refractive index say, has fractions.
    if cells.filled.str.contains(r"[.,][0-9]*[1-9]").any():
        return None
    whole = cells.filled[cells.filled.str.fullmatch(r"[0-9]{1,15}(?:\.0)?")].to_numpy(dtype=float)
    counts = len(whole) > 1 and np.median(np.diff(np.sort(whole))) == 1
    return "it identifies the rows" if named or counts else None


def _useless_by_values(column: Column, values: pd.Series, wanted: bool) -> str | None:
    filled, distinct = values.count(), values.nunique()
    if not filled:
        return "it is empty"
    # One label among gaps is a tick box, which does tell rows apart.
    if distinct == 1 and (column.kind != "category" or filled == len(values)):
        return "it has only one value"
    if column.kind != "category" or wanted or distinct == 1:
        return None
    wordy = np.mean([label.count(" ") for label in column.categories]) >= 4
    unrepeated = distinct == filled or (distinct > _MANY_LABELS and distinct > filled / 2)
    if unrepeated or (wordy and distinct > 5 * _MANY_LABELS):
        what = "is free text" if wordy else "looks like an identifier or free text"
        return f"it {what} ({distinct:,} different values in {counted(filled, 'row')})"
    return None


def read_inputs(table: Table, columns: Sequence[Column]) -> Inputs:
    """Find a model's `columns` in `table` by name, and read each as what it was in training."""
    notices: list[Notice] = []
    table, values = table.with_zeros_for(column.name for column in columns), {}
    for column, name in zip(columns, find_columns(table, columns), strict=True):
        cells, own = table.with_examples(name)
        cells = cells.without(column.missing)
        if column.kind == "category":
            labels, new = _known_labels(column, cells)
            values[column.name] = labels[own]
            notices.append(_unseen(column, cells.place, table.cells.index[labels[own] == UNSEEN], new))
        else:
            values[column.name] = _read_as(column, cells, table.style, notices)[own]
    return Inputs(pd.DataFrame(values, index=table.cells.index), tuple(columns), tuple(notices), table.name)


def find_columns(table: Table, columns: Sequence[Column]) -> list[str]:
    """Return the name that `table` has for each of a model's `columns`."""
    names = Names(table.cells.columns, table.name)
    found = [names.get(column.name) for column in columns]
    # Of the inputs "x" and "X", a lone "x" is only the first.
    exact = {column.name for column, name in zip(columns, found, strict=True) if name == column.name}
    missing = [
        column.name
        for column, name in zip(columns, found, strict=True)
        if name is None or (name != column.name and name in exact)
    ]
    if missing:
        raise InputError(
            f"{table.name} lacks {counted(len(missing), 'column')} that the model needs: {listed(missing)}. "
            + names.hint(missing[0], besides=found)
        )
    return [name for name in found if name is not None]


def _read_as(column: Column, cells: Cells, style: Style, notices: list[Notice]) -> Any:
    try:
        return _read_values(column, cells, style, notices)
    except InputError:
        # A few rows seldom show their own convention. The training table's is likely, if they look like it.
        alike = not any(
            cells.filled.str.contains(mark, regex=False).any() for mark in {*".,"} - {*column.marks}
        )
        day_first = column.day_first if style.day_first is None else style.day_first
        trained = replace(
            style, decimal=style.decimal or (column.decimal if alike else None), day_first=day_first
        )
        values = _read_values(column, cells, trained, notices)
    assumed = (
        f"the decimal mark {trained.decimal!r} (if that is wrong, rewrite the numbers or pass --decimal)"
    )
    if column.kind == "date":
        assumed = (
            f"the {'day' if day_first else 'month'} first (if that is wrong, write the dates like 2024-01-31, or pass "
            "--day-first or --month-first)"
        )
    notices.append(f"{cells.place} is ambiguous, and was read like the training table, with {assumed}.")
    return values


def _read_values(column: Column, cells: Cells, style: Style, notices: list[Notice]) -> Any:
    if column.kind == "date":
        return read_dates(cells, style).values
    grouped_by_points = column.decimal == "," and "." in column.marks
    numbers = read_numbers(cells, replace(style, point_is_usual=False) if grouped_by_points else style)
    if numbers.unit and numbers.unit.removesuffix("s") != column.unit.removesuffix("s"):
        trained = f"in {quoted(column.unit)}" if column.unit else "without a unit"
        cause = f"is in {quoted(numbers.unit)}, but the model was fitted on numbers {trained}"
        cells.refuse(cells.filled.notna(), cause, "Write the column as in the training table.")
    written = cells.values.dtype.kind not in "biuf" and not cells.filled.empty
    if column.unit == "%" and not numbers.unit and written:
        notices.append(f"{cells.place} has no percent signs, and was read as fractions: 0.12 is 12%.")
    return numbers.values


def _known_labels(column: Column, cells: Cells) -> tuple[pd.Categorical, list[str]]:
    values = cells.values
    if isinstance(values.dtype, pd.CategoricalDtype) and {*values.cat.categories} <= {
        UNSEEN,
        *column.categories,
    }:
        return values.array, []
    return match_labels(read_labels(cells, (GAPS | NOTHINGS) - {*column.categories}), column.categories)


def _unseen(column: Column, place: str, rows: pd.Index, new: list[str]) -> Tally:
    def wording(tally: Tally) -> str:
        return (
            f"{place}, {tally.in_rows}: the model has not seen the "
            f"{'category' if len(tally.labels) == 1 else 'categories'} {tally.listed}, and takes an average of "
            f"those it knows ({listed(column.categories, 5)})."
        )

    # Rows that an earlier reading has marked were reported then.
    return Tally.of(("unseen", column.name), rows if new else rows[:0], wording, new)
