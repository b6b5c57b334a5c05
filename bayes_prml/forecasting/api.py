"""`forecast`, and the backtests that its report shows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bayes_prml import limits
from bayes_prml.arguments import require_level
from bayes_prml.cautions import warn
from bayes_prml.core.arrays import Floats
from bayes_prml.core.series.baseline import repeated
from bayes_prml.core.series.fit import Outlook, fit_series
from bayes_prml.forecasting.reading import Series, Wanted, read_series
from bayes_prml.tables.files.frames import as_table
from bayes_prml.tables.files.output import beside
from bayes_prml.tables.parsing.notices import Change, Notice, Tally, sentences

_ORIGINS = 3


@dataclass(frozen=True, eq=False)
class Backtest:
    """A forecast from the first `n_past` rows of a series, with what then came and what repeating would have said."""

    n_past: int
    outlook: Outlook
    observed: Floats
    baseline: Floats


def forecast(
    table: Any,
    *,
    target: str,
    time: str,
    horizon: int,
    future: Any = None,
    series: str | Sequence[str] | None = None,
    holidays: str | None = None,
    level: float = 0.95,
) -> pd.DataFrame:
    """Forecast a series with a wandering level and slope, seasons, holidays and inputs, whose sizes the evidence sets.

    Parameters
    ----------
    table : DataFrame of pandas, Polars or Arrow
        A row for each time, in any order. Times may be missing or uneven. Every other column is an input.
    target, time : str
        The columns of the amount, and of the dates or the numbers that count time. The time may be the index too.
    horizon : int
        The number of steps to forecast. The step is inferred from the times.
    future : DataFrame, optional
        The time and the inputs of every coming step. By default these are the table's rows that have no target.
    series : str or sequence of str, optional
        The columns that tell several series apart. Each series is fitted by itself.
    holidays : str, optional
        A country's ISO code, with any region, as in "US" or "DE-BY".
    level : float
        The share that each interval should hold.

    Returns
    -------
    DataFrame
        Any columns of `series`, the time, `prediction`, `std`, `lower` and `upper`.
    """
    require_level(level)
    names = () if series is None else (series,) if isinstance(series, str) else tuple(series)
    past, notices = as_table(_with_index(table, time, *names)), list[Notice]()
    coming = None if future is None else replace(as_table(_with_index(future, time, *names)), name="future")
    wanted, found = read_series(past, coming, Wanted(target, time, horizon, names, holidays), notices)
    for sentence in sentences(each for each in notices if isinstance(each, Change | Tally)):
        warn(sentence)
    results = as_frame(found, [outlook_of(each) for each in found], wanted.time, level)
    if (zone := getattr(past.cells[wanted.time].dtype, "tz", None)) is not None:
        times = results.iloc[:, len(names)].dt.tz_localize(zone, np.ones(len(results), bool), "shift_forward")
        results[times.name] = times
    return results


def _with_index(table: Any, time: str, *series: str) -> Any:
    """The index of pandas may hold the times and the series. Dates that have no name there go by that of `time`."""
    if not isinstance(table, pd.DataFrame):
        return table
    if isinstance(table.index, pd.DatetimeIndex | pd.PeriodIndex) and table.index.name is None:
        table = table.rename_axis(time)
    return table.reset_index(
        [name for name in (time, *series) if name in table.index.names and name not in table]
    )


def outlook_of(series: Series, n_past: int | None = None, horizon: int | None = None) -> Outlook:
    """Forecast the coming times, or `horizon` rows from an earlier origin."""
    n_past = n_past or len(series.y)
    end = n_past + (horizon or series.horizon)
    terms = [replace(term, features=term.features[:end]) for term in series.terms]
    return fit_series(series.clock.steps[:end], series.y[:n_past], series.clock.cycles, terms)


def backtests(series: Series) -> list[Backtest]:
    """Forecast the last three horizons, each from the rows before it. They are cut so that half of the rows stay."""
    n, steps = len(series.y), series.clock.steps
    horizon = min(series.horizon, max(n // (2 * _ORIGINS), 1))
    return [
        Backtest(
            origin,
            outlook_of(series, origin, horizon),
            series.y[origin : origin + horizon],
            repeated(
                steps[:origin],
                series.y[:origin],
                steps[origin : origin + horizon],
                series.clock.cycles.values(),
            ),
        )
        for origin in range(n - _ORIGINS * horizon, n, horizon)
        if origin >= limits.FEWEST_ROWS
    ]


def as_frame(found: Sequence[Series], outlooks: Sequence[Outlook], time: str, level: float) -> pd.DataFrame:
    frames = []
    for one, outlook in zip(found, outlooks, strict=True):
        lower, upper = outlook.interval(level)
        results = pd.DataFrame(
            {"prediction": outlook.mean(), "std": outlook.std(), "lower": lower, "upper": upper}
        )
        frames.append(beside(pd.DataFrame(one.key | {time: one.clock.times[len(one.y) :]}), results))
    return pd.concat(frames, ignore_index=True)
