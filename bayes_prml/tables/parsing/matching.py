"""Read a model's columns from another table, each as what it was in training."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayes_prml.core.arrays import Mask
from bayes_prml.errors import InputError, counted, listed, quoted
from bayes_prml.tables.parsing.categories import UNSEEN, match_labels, read_labels
from bayes_prml.tables.parsing.cells import Cells, Style
from bayes_prml.tables.parsing.columns import Column, Inputs
from bayes_prml.tables.parsing.dates import read_dates
from bayes_prml.tables.parsing.names import Names
from bayes_prml.tables.parsing.notices import Notice, Tally
from bayes_prml.tables.parsing.numbers import read_numbers
from bayes_prml.tables.parsing.privacy import is_forgotten, is_hashed, recalled
from bayes_prml.tables.parsing.table import Table
from bayes_prml.tables.parsing.zones import on_the_clock_of

_FAR_PERCENTAGE = 5


def read_inputs(table: Table, columns: Sequence[Column], *, fitted: Mask | None = None) -> Inputs:
    """Find a model's `columns` in `table` by name, and read them. `fitted` marks any rows that it was fitted on."""
    notices: list[Notice] = []
    table, values = table.with_zeros_for(column.name for column in columns), {}
    for column, name in zip(columns, find_columns(table, columns), strict=True):
        cells, own = table.with_examples(name)
        cells = cells.without(column.missing)
        if column.kind == "category":
            written = read_labels(cells)
            labels, new = match_labels(written, column.categories, column.salt)
            labels = labels if fitted is None else recalled(column, written, labels, fitted)
            values[column.name] = labels[own]
            notices.append(_unseen(column, cells.place, table.cells.index[labels[own] == UNSEEN], new))
        else:
            style = replace(table.style, clock=column.clock, middle_year=column.middle_year)
            values[column.name] = _read_as(column, cells, style, notices)[own]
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
        return on_the_clock_of(column, read_dates(cells, style), cells)
    grouped_by_points = column.decimal == "," and "." in column.marks
    numbers = read_numbers(cells, replace(style, point_is_usual=False) if grouped_by_points else style)
    if numbers.unit and numbers.unit.removesuffix("s") != column.unit.removesuffix("s"):
        trained = f"in {quoted(column.unit)}" if column.unit else "without a unit"
        cause = f"is in {quoted(numbers.unit)}, but the model was fitted on numbers {trained}"
        cells.refuse(cells.filled.notna(), cause, "Write the column as in the training table.")
    if not numbers.unit and (huge := np.abs(numbers.values) > max(1, _FAR_PERCENTAGE * column.largest)).any():
        cause = "has no percent sign, and as a fraction it is far beyond the percentages in training"
        cells.refuse(pd.Series(huge), cause, "Write 12% as 12% or as 0.12.")
    if (
        column.unit == "%"
        and not numbers.unit
        and cells.values.dtype.kind not in "biuf"
        and not cells.filled.empty
    ):
        notices.append(f"{cells.place} has no percent signs, and was read as fractions: 0.12 is 12%.")
    return numbers.values


def _unseen(column: Column, place: str, rows: pd.Index, new: list[str]) -> Tally:
    once = " more than once" * any(map(is_forgotten, column.categories))
    named = [each for each in column.categories if not (is_forgotten(each) or is_hashed(each, column.salt))]

    def wording(tally: Tally) -> str:
        return (
            f"{place}, {tally.in_rows}: the model has not seen the "
            f"{'category' if len(tally.labels) == 1 else 'categories'} {tally.listed}{once}, and takes an average of "
            f"those it knows{f' ({listed(named, 5)})' * bool(named)}."
        )

    # Rows that an earlier reading has marked were reported then.
    return Tally.of(("unseen", column.name), rows if new else rows[:0], wording, new)
