"""Decide what each column of a table holds."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayes_prml import limits
from bayes_prml.core.arrays import Floats
from bayes_prml.errors import InputError, counted, listed, quoted
from bayes_prml.tables.parsing.categories import merge_spellings, read_labels
from bayes_prml.tables.parsing.cells import NO_VALUE, Cells, Style
from bayes_prml.tables.parsing.clocks import CLOCK
from bayes_prml.tables.parsing.codes import gap_codes, in_words
from bayes_prml.tables.parsing.columns import Column, Inputs
from bayes_prml.tables.parsing.dates import Dates, looks_like_dates, read_dates
from bayes_prml.tables.parsing.day_numbers import as_dates, kind_of_day_numbers
from bayes_prml.tables.parsing.identifiers import identifies_rows, tells_nothing
from bayes_prml.tables.parsing.notices import Change
from bayes_prml.tables.parsing.numbers import looks_numeric, plain_numbers, read_numbers
from bayes_prml.tables.parsing.privacy import concealed, numbers_people
from bayes_prml.tables.parsing.subjects import numbers_subjects
from bayes_prml.tables.parsing.suspects import copies_of_target, far_values
from bayes_prml.tables.parsing.table import Table
from bayes_prml.tables.parsing.zones import zones_of


class NoInputs(InputError):
    """Every column was left out, for the reasons in `notices`."""

    def __init__(self, source: str, notices: Sequence[str] = ()) -> None:
        super().__init__(source, notices)
        self.source, self.notices = source, notices

    def __str__(self) -> str:
        return " ".join([f"{self.source} has no column to predict from.", *self.notices[:8]])


def infer_inputs(
    table: Table,
    y: Any = None,
    weights: Floats | None = None,
    *,
    keep: Collection[str] = (),
    categorical: Collection[str] = (),
) -> Inputs:
    """Read every column of `table` that a model can learn from, given the rows' targets and weights if they have any.

    Identifiers and free text are left out unless named in `keep` or `categorical`.
    """
    columns, values, notices, target = [], {}, list[str](), as_target(y)
    for name in table.cells.columns:
        cells, remarks = table.column(name), list[str]()
        wanted = name in keep or name in categorical
        if name in categorical:
            column, read = _as_category(name, read_labels(cells))
        elif not wanted and (reason := identifies_rows(cells, target)):
            notices.append(
                Change(f"Left out {quoted(name)}: {reason}. To use it, rename it or name it in --columns.")
            )
            continue
        else:
            column, read = infer_column(cells, table.style, remarks)
            if column.kind == "number" and not wanted and numbers_people(name, pd.Series(read)):
                column, read = _as_category(name, read_labels(cells, NO_VALUE))
            elif column.kind == "number":
                column, read, remarks = _behind_numbers(column, read, cells, table.style, wanted, remarks)
                wanted = True
        if reason := tells_nothing(column, pd.Series(read), wanted):
            notices.append(Change(f"Left out {quoted(name)}: {reason}."))
            continue
        notices += remarks
        if column.kind == "category":
            limits.CATEGORIES.enforce(len(column.categories), cells.place)
            column, read = concealed(column, read, weights, is_sample=table.is_sample)
        else:
            notices += far_values(cells, pd.Series(read), column.codes)
        columns.append(replace(column, missing=table.style.missing))
        values[name] = read
    if not columns:
        raise NoInputs(table.name, notices)
    frame = pd.DataFrame(values, index=table.cells.index)
    notices += () if target is None else copies_of_target(frame, target)
    return Inputs(frame, tuple(columns), tuple(notices), table.name)


def as_target(y: Any) -> Floats | None:
    """Return amounts as they are, and classes by their numbers."""
    if (values := np.asarray(y)).ndim != 1:
        return None
    return (
        values.astype(float)
        if values.dtype.kind in "biufm"
        else pd.factorize(values.astype(str), True)[0] * 1.0
    )


def infer_column(cells: Cells, style: Style, notices: list[str]) -> tuple[Column, Any]:
    """Read a column as what it is written as, and add to `notices` whatever was not plain."""
    name, dtype = cells.name, cells.values.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return _as_category(name, read_labels(cells))
    if dtype.kind in "iuf" or plain_numbers(cells.values) or (dtype.kind != "M" and cells.filled.empty):
        numbers = read_numbers(cells, style)
        return Column(name, "number", decimal=numbers.decimal, marks=numbers.marks), numbers.values
    if dtype.kind == "M" or looks_like_dates(cells):
        dates = read_dates(cells, style)
        order = {True: " (day first)", False: " (month first)", None: ""}[dates.day_first]
        notices.append((Change if order else str)(f"Read {quoted(name)} as dates{order}, counted in days."))
        return _as_dates(name, dates)
    if dtype.kind == "m" or looks_numeric(cells):
        numbers = read_numbers(cells, style)
        if numbers.unit:
            times = "1:30:00 is 1.5, and 45:00 is 0.75" if numbers.clock.startswith("m") else "1:30 is 1.5"
            meanings = {"%": "fractions: 12% is 0.12", CLOCK: f"hours: {times}"}
            meaning = meanings.get(numbers.unit, f"numbers in {quoted(numbers.unit)}")
            notices.append(Change(f"Read {quoted(name)} as {meaning}."))
        if thousands := numbers.marks.replace(numbers.decimal or "", ""):
            notices.append(Change(f"Read the {thousands!r} in {quoted(name)} as a thousands separator."))
        column = Column(name, "number", numbers.unit, numbers.decimal, numbers.marks, clock=numbers.clock)
        largest = float(np.nanmax(np.abs(numbers.values))) if numbers.unit == "%" else np.inf
        return replace(column, largest=largest), numbers.values
    return _as_category(name, in_one_spelling(name, read_labels(cells), notices))


def _behind_numbers(
    column: Column, numbers: Floats, cells: Cells, style: Style, wanted: bool, remarks: list[str]
) -> tuple[Column, Any, list[str]]:
    """An input's numbers may stand for subjects, dates or ticks, and some of them for gaps."""
    name, values = column.name, pd.Series(numbers)
    if not wanted and numbers_subjects(name, values):
        remark = Change(f"Read {quoted(name)} as labels, since it seems to number subjects.")
        return *_as_category(name, read_labels(cells, NO_VALUE)), [remark]
    if not column.unit and (kind := kind_of_day_numbers(name, values.dropna())):
        dates = Dates(as_dates(values), np.full(len(values), np.nan))
        return *_as_dates(name, dates), [Change(f"Read {quoted(name)} as dates, written as {kind}.")]
    # As labels, a tick box takes any other value for a new one, and not for a tick.
    if values.min() == values.max():
        return *_as_category(name, read_labels(cells, NO_VALUE)), []
    if style.keep_codes or not (codes := gap_codes(numbers)):
        return column, numbers, remarks
    remark = Change(
        f"In {quoted(name)}, took {in_words(codes)} as a code for a gap, with an effect of its own, since it lies far "
        f"from the other values ({counted(values.isin(codes).sum(), 'row')})."
    )
    return replace(column, codes=codes), numbers, [*remarks, remark]


def in_one_spelling(name: str, labels: pd.Categorical, notices: list[str]) -> pd.Categorical:
    """Merge labels that differ only in letter case or a final point, with a notice."""
    merged, replaced = merge_spellings(labels)
    if replaced:
        notices.append(
            Change(f"In {quoted(name)}, merged {listed(replaced)} with the label's commonest spelling.")
        )
    return merged


def _as_category(name: str, labels: pd.Categorical) -> tuple[Column, pd.Categorical]:
    return Column(name, "category", categories=tuple(labels.categories)), labels


def _as_dates(name: str, dates: Dates) -> tuple[Column, Any]:
    known = dates.values[~np.isnat(dates.values)]
    years = 1970 + known.astype("M8[Y]").astype(int) if len(known) else np.array([2019])
    return Column(
        name,
        "date",
        day_first=dates.day_first,
        clock=CLOCK if (known != known.astype("M8[D]")).any() else "",
        zones=zones_of(dates),
        middle_year=int(years.min() + years.max() + 1) // 2,
    ), dates.values
