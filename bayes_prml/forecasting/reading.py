"""From a table to its series, each with its clock and its inputs in the past and the future."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bayes_prml import limits
from bayes_prml.arguments import require_number
from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.series.fit import MOST_ROWS
from bayes_prml.core.series.terms import Term
from bayes_prml.errors import InputError, advised, counted, in_rows, listed, quoted
from bayes_prml.forecasting.clock import Clock, clock_of
from bayes_prml.forecasting.regressors import holiday_terms, input_terms
from bayes_prml.tables.dataset import read_target
from bayes_prml.tables.encoding.encoder import ColumnEncoder
from bayes_prml.tables.parsing.categories import match_labels, read_labels
from bayes_prml.tables.parsing.columns import Column, Inputs
from bayes_prml.tables.parsing.dates import SHORT_MONTH, read_dates
from bayes_prml.tables.parsing.inference import NoInputs, in_one_spelling, infer_inputs
from bayes_prml.tables.parsing.matching import read_inputs
from bayes_prml.tables.parsing.names import Names
from bayes_prml.tables.parsing.notices import Change, Notice, dropped_rows
from bayes_prml.tables.parsing.table import Table

# The fewest of each. A quarterly series may begin and end within a year.
_DAYS_OF_A_MONTH, _MONTHS_OF_A_YEAR = 28, 2.5


@dataclass(frozen=True)
class Wanted:
    """The arguments of `forecast` that name columns, and how far and with which holidays to forecast."""

    target: str
    time: str
    horizon: int
    series: tuple[str, ...] = ()
    holidays: str | None = None
    drop: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Series:
    """`key` has its cells in the columns that tell the series apart, and `terms` those of holidays and inputs."""

    key: dict[str, Any]
    y: Floats
    clock: Clock
    terms: tuple[Term, ...] = ()

    @property
    def horizon(self) -> int:
        return len(self.clock.times) - len(self.y)

    @property
    def label(self) -> str:
        return ", ".join(map(str, self.key.values()))


def read_series(
    table: Table, future: Table | None, wanted: Wanted, notices: list[Notice]
) -> tuple[Wanted, list[Series]]:
    """Return the columns as the table spells them, and its series in the order in which they first occur."""
    wanted = _found(wanted, table)
    y = read_target(table.column(wanted.target), table.style, "regression", False, remarks := list[str]())
    known = y.notna().to_numpy()
    notices += [*table.notices, *remarks]
    if _has_short_months(table, wanted.time):
        table, future = _with_days(table, wanted.time), future and _with_days(future, wanted.time)
    whole, table, values = table, table[known], y[known].to_numpy(float)
    clock, times = _times(table, wanted.time)
    merged = list[str]()
    labels = {name: in_one_spelling(name, read_labels(table.column(name)), merged) for name in wanted.series}
    notices += merged
    numbers = _numbered([each.codes for each in labels.values()], len(values))
    rows = [each[np.argsort(times[each], kind="stable")] for each in _members(numbers)]
    found = [_series(table, wanted, own, times[own], values[own]) for own in rows]
    if any(len(own) > MOST_ROWS for own in rows):
        notices.append(f"A series is forecast from its latest {MOST_ROWS:,} rows.")
    if (inputs := _inputs(table, wanted, values, numbers, notices)) is None:
        notices.append(dropped_rows(f"without {quoted(wanted.target)}", whole.cells.index[~known]))
        return wanted, found
    encoder = ColumnEncoder(as_codes=True).fit(inputs)
    # Without a second table, the rows that have no target yet may hold the coming inputs.
    coming = _Future(whole[~known] if future is None else future, encoder, clock, labels, notices)
    for k, (one, own) in enumerate(zip(found, rows, strict=True)):
        X = np.vstack(
            [
                encoder.encode(inputs[own]),
                coming.inputs(one, {name: each[own[0]] for name, each in labels.items()}),
            ]
        )
        found[k] = replace(one, terms=(*one.terms, *input_terms(encoder, X, len(own))))
    unused = np.delete(whole.cells.index[~known], coming.used if future is None else [])
    notices.append(dropped_rows(f"without {quoted(wanted.target)}", unused))
    return wanted, found


def _found(wanted: Wanted, table: Table) -> Wanted:
    require_number("horizon", wanted.horizon, at_least=1, whole=True)
    limits.HORIZON.enforce(wanted.horizon, "The horizon")
    names = Names(table.cells.columns, table.name)
    target, time = names.find(wanted.target, "the target"), names.find(wanted.time, "the time")
    series, drop = names.find_all(wanted.series, "the series"), names.find_all(wanted.drop, "--drop")
    if len({target, time, *series}) < 2 + len(series):
        raise InputError("The target, the time and the series must each have a column of their own.")
    return replace(wanted, target=target, time=time, series=tuple(series), drop=tuple(drop))


def _has_short_months(table: Table, name: str) -> bool:
    """Spreadsheets write January 2021 as Jan-21. Were those numbers days, they would leave most months empty."""
    text = table.column(name).filled
    if text.empty or not text.str.fullmatch(SHORT_MONTH).all():
        return False
    numbers = text.str[-2:].astype(int).unique()
    may_be_days = len(numbers) >= _DAYS_OF_A_MONTH and 0 < numbers.min() <= numbers.max() <= 31
    return not may_be_days and text.nunique() > _MONTHS_OF_A_YEAR * len(numbers)


def _with_days(table: Table, name: str) -> Table:
    name = Names(table.cells.columns, table.name).find(name, "the time")
    days = table.column(name).text.str.replace(f"^({SHORT_MONTH})$", r"1 \1", regex=True)
    return replace(table, cells=table.cells.assign(**{name: days}))


def _times(table: Table, name: str) -> tuple[Column, pd.Index]:
    cells = table.column(name)
    try:
        inputs = infer_inputs(replace(table, cells=table.cells[[name]]), keep=[name])
    except NoInputs:
        raise InputError(f"{cells.place} has only one time, and a series needs several.") from None
    if inputs.columns[0].kind == "category":
        raise InputError(
            f"{cells.place} holds text. Write the times like 2024-01-31, 2024-01 or 2024 Q1, or as numbers."
        )
    if (gaps := inputs.frame[name].isna()).any():
        cells.refuse(gaps.reset_index(drop=True), "is not a time", "Every row with a target needs one.")
    return inputs.columns[0], _as_times(inputs.frame[name])


def _as_times(values: pd.Series) -> pd.Index:
    """Numbers such as 202401 are months."""
    if (
        values.dtype.kind == "f"
        and values.between(150001, 220012).all()
        and (values % 100).isin(range(1, 13)).all()
    ):
        values = pd.to_datetime(values.astype(int).astype(str), format="%Y%m")
    return pd.Index(values)


def _numbered(codes: list[Any], n_rows: int) -> Ints:
    keys = np.unique(np.array([np.zeros(n_rows), *codes]), axis=1, return_inverse=True)[1]
    return np.asarray(pd.factorize(keys.ravel())[0])


def _members(numbers: Ints) -> Iterator[Ints]:
    yield from np.split(np.argsort(numbers, kind="stable"), np.cumsum(np.bincount(numbers))[:-1])


def _series(table: Table, wanted: Wanted, rows: Ints, times: pd.Index, y: Floats) -> Series:
    key = {name: table.cells[name].iloc[rows[0]] for name in wanted.series}
    place = table.name + f", series {listed(key.values())}" * bool(key)
    if (again := times.duplicated(keep=False)).any() and not _clocks_went_back(
        table, wanted.time, rows[again]
    ):
        first = times[again][0]
        raise advised(
            InputError,
            f"{place}: the time {_shown(first)} is repeated ({in_rows(table.cells.index[rows[times == first]])}).",
            python="Name the columns that tell the series apart as series=, or add such rows up.",
            shell="Name the columns that tell the series apart in --series, or add such rows up.",
        )
    if len(y) < limits.FEWEST_ROWS:
        raise InputError(
            f"{place} has only {counted(len(y), 'row')} with a target. A forecast takes {limits.FEWEST_ROWS}."
        )
    if len(y) > 2 * limits.FEWEST_ROWS and times[-1] - times[-2] > 2 * (times[-2] - times[0]):
        raise InputError(
            f"{place}: the last time, {_shown(times[-1])} ({in_rows(table.cells.index[rows[-1:]])}), lies far after "
            f"all the others, which end at {_shown(times[-2])}. Correct it, or remove its row."
        )
    clock = clock_of(times, y, wanted.horizon)
    return Series(
        key, y, clock, () if wanted.holidays is None else tuple(holiday_terms(wanted.holidays, clock))
    )


def _clocks_went_back(table: Table, name: str, rows: Ints) -> bool:
    """An hour that the clock shows twice is no repeat, if its offsets from UTC differ."""
    cells = table.column(name)
    if cells.values.dtype.kind in "iuf" or not cells.filled.str.contains(":").any():
        return False
    dates = read_dates(cells, table.style)
    return not pd.DataFrame({"time": dates.values[rows], "offset": dates.offsets[rows]}).duplicated().any()


def _inputs(table: Table, wanted: Wanted, y: Floats, numbers: Ints, notices: list[Notice]) -> Inputs | None:
    """Read the other columns, but for those that never change within a series."""
    others = table.cells.drop(columns=[wanted.target, wanted.time, *wanted.series, *wanted.drop])
    constant = [
        name for name in others if others[name].astype(str).groupby(numbers).nunique(dropna=False).max() == 1
    ]
    notices += [Change(f"Left out {quoted(name)}: it never changes within a series.") for name in constant]
    try:
        inputs = infer_inputs(replace(table, cells=others.drop(columns=constant)), y)
    except NoInputs as refusal:
        notices += refusal.notices
        return None
    limits.SERIES_INPUTS.enforce(len(inputs.columns), table.name)
    notices += inputs.notices
    return inputs


class _Future:
    """The table of the coming inputs, in which each series looks its own rows up."""

    def __init__(
        self,
        table: Table,
        encoder: ColumnEncoder,
        clock: Column,
        labels: dict[str, pd.Categorical],
        notices: list[Notice],
    ) -> None:
        if table.cells.empty:
            raise advised(
                InputError,
                f"The forecast needs the coming values of {listed(each.name for each in encoder.columns_)}.",
                python="Give them in a second table as future=, or drop those columns.",
                shell="Give them in a second table with --future, or leave those columns out with --drop.",
            )
        inputs, names = read_inputs(table, encoder.columns_), Names(table.cells.columns, table.name)
        notices += inputs.notices
        self.used = list[int]()
        self._name, self._frame, self._X = table.name, inputs.frame, encoder.encode(inputs)
        self._times = _as_times(read_inputs(table, [clock]).frame[clock.name])
        # An input that all series share may be given once.
        self._labels = {
            name: match_labels(read_labels(table.column(own)), tuple(known.categories))[0]
            for name, known in labels.items()
            if (own := names.get(name)) is not None
        }

    def inputs(self, series: Series, labels: dict[str, str]) -> Floats:
        own = np.ones(len(self._X), dtype=bool)
        for name, written in self._labels.items():
            own &= written == labels[name]
        rows, place = np.flatnonzero(own), self._name + f", series {quoted(series.label)}" * bool(labels)
        wanted, given = series.clock.times[len(series.y) :], self._times[rows]
        if not isinstance(wanted, pd.DatetimeIndex):  # Fractions of a year are seldom written in full.
            step = float(np.diff(series.clock.times[-2:])[0])
            wanted, given = (np.round((each - wanted[0]) / step, 1) for each in (wanted, given))
        if (again := given.duplicated() & given.isin(wanted)).any():
            raise InputError(f"{place} has several rows for the time {_shown(self._times[rows][again][0])}.")
        rows, given = rows[~given.duplicated()], given[~given.duplicated()]
        if (lacking := (found := given.get_indexer(wanted)) < 0).any():
            first = series.clock.times[len(series.y) :][lacking][0]
            raise InputError(
                f"{place} lacks the inputs for {counted(int(lacking.sum()), 'time')} of the forecast, from "
                f"{_shown(first)}. Add those rows, or shorten the horizon."
            )
        for name, values in self._frame.iloc[rows[found]].items():
            if values.isna().any():
                raise InputError(
                    f"{place}, column {quoted(name)}, {in_rows(values.index[values.isna()])}: it is blank."
                )
        self.used += rows[found].tolist()
        return np.asarray(self._X[rows[found]])


def _shown(time: Any) -> str:
    return str(time).removesuffix(" 00:00:00").removesuffix(".0")
