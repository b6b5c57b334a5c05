"""The step between the times of a series, its seasons, and the times to come."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from bayes_prml.core.arrays import Floats
from bayes_prml.errors import counted

_DAY, _DAYS_IN_A_YEAR = pd.Timedelta(days=1), 365.25
_YEARLY = "Yearly season"
_CYCLES = {"Daily season": 1.0, "Weekly season": 7.0, _YEARLY: _DAYS_IN_A_YEAR}  # in days
_REGULAR = 0.3  # A gap between two times is the step if it has this share of them all.
_LONGEST_FOUND_SEASON, _SEASONAL = 60, 0.4


@dataclass(frozen=True, eq=False)
class Clock:
    """The past and the coming `times`, where each lies in `steps`, and the number of steps in each of the `cycles`."""

    times: pd.Index
    steps: Floats
    step: str  # in words
    cycles: dict[str, float] = field(default_factory=dict)
    months: int = 0  # in a step, if it is a whole number of them
    length: pd.Timedelta = _DAY  # of any other step between dates


def clock_of(past: pd.Index, y: Floats, horizon: int) -> Clock:
    """Infer it from the times of a series, which are in order."""
    if not isinstance(past, pd.DatetimeIndex):
        return _of_numbers(past.to_numpy(float), y, horizon)
    months, days = (12 * past.year + past.month).to_numpy(), past.day.to_numpy()
    gaps = np.diff(past.to_numpy())
    step = pd.Timedelta(_usual(gaps[gaps > np.timedelta64(0, "s")]))
    in_months = step / _DAY * 12 / _DAYS_IN_A_YEAR
    weeks = not (gaps % np.timedelta64(7, "D")).any() and np.ptp(days) > 3
    if round(in_months) and abs(in_months - round(in_months)) < 0.15 and np.diff(months).all() and not weeks:
        return _of_months(past, months, int(_usual(np.diff(months))), horizon)
    times = past.append(_coming(past, step, horizon))
    cycles = {name: days * (_DAY / step) for name, days in _CYCLES.items() if days * (_DAY / step) >= 2}
    unit = next((unit for unit in ("day", "hour", "minute") if not step % pd.Timedelta(1, unit)), "second")
    words = f"{(count := step / pd.Timedelta(1, unit)):g} {unit}{'s' * (count != 1)}"
    return Clock(times, ((times - times[0]) / step).to_numpy(), words, cycles, length=step)


def _usual(gaps: Any) -> Any:
    """Return the least gap that is common, or else the middle one."""
    values, counts = np.unique(gaps, return_counts=True)
    common = values[counts >= _REGULAR * len(gaps)]
    return common[0] if len(common) else np.sort(gaps)[(len(gaps) - 1) // 2]


def _of_months(past: pd.DatetimeIndex, months: Any, count: int, horizon: int) -> Clock:
    day, ahead = (
        31 if past.is_month_end.all() else int(_usual(past.day.to_numpy())),
        count * np.arange(1, horizon + 1),
    )
    coming = pd.DatetimeIndex([past[-1] + pd.DateOffset(months=int(each), day=day) for each in ahead])
    words = {3: "1 quarter", 12: "1 year"}.get(count, counted(count, "month"))
    cycles = {_YEARLY: 12 / count} if count <= 6 else {}
    return Clock(
        past.append(coming.as_unit(past.unit)),
        np.r_[months, months[-1] + ahead] / count,
        words,
        cycles,
        count,
    )


def _coming(past: pd.DatetimeIndex, step: pd.Timedelta, horizon: int) -> pd.DatetimeIndex:
    """A series of working days, or of opening hours, keeps to them."""
    span, week = past[-1] - past[0], 7 * _DAY
    regular = step <= _DAY and not ((past - past[0]) % step).to_numpy().any() and not _DAY % step
    slots = len(np.unique(past.time)) * len(np.unique(past.day_of_week))
    if not regular or span < 3 * _DAY or len(past) < 3 * len(np.unique(past.time)):
        return pd.date_range(past[-1] + step, periods=horizon, freq=step, unit=past.unit)
    weeks = 2 + horizon // slots
    coming = pd.date_range(past[-1] + step, past[-1] + weeks * week, freq=step, unit=past.unit)
    kept = (coming - coming.normalize()).isin(past - past.normalize())
    return coming[kept & (coming.day_of_week.isin(past.day_of_week) | (span < 2 * week))][:horizon]


def _of_numbers(past: Floats, y: Floats, horizon: int) -> Clock:
    """Years with fractions have a season. Any other count of time has one if the series repeats itself."""
    step = float(_usual(np.diff(past).round(9))) or float(np.diff(past).min())
    years, whole = 1500 <= past[0] <= past[-1] <= 2200, np.all(past == np.round(past))
    parts = min((2, 4, 12, 52), key=lambda count: abs(count * step - 1))
    if in_parts := years and abs(parts * step - 1) < 0.05:
        step = 1 / parts
    times = np.r_[past, past[-1] + step * np.arange(1, horizon + 1)]
    steps = (times - times[0]) / step
    steps = steps.round() if np.abs(steps - steps.round()).max() < 0.1 else steps
    cycles = {_YEARLY: float(parts)} if in_parts else {} if years else _found_season(steps[: len(y)], y)
    return Clock(pd.Index(times.astype(np.int64) if whole else times), steps, f"{step:.4g}", cycles)


def _found_season(steps: Floats, y: Floats) -> dict[str, float]:
    """Take the first lag at which the changes are nearly as correlated as at any."""
    changes = np.diff(np.interp(steps[-1] - np.arange(min(steps[-1] + 1, 1000))[::-1], steps, y))
    changes = (changes - changes.mean()) / (np.ptp(changes) or 1.0)
    lags = np.arange(1, min(len(changes) // 2, _LONGEST_FOUND_SEASON) + 1)
    likeness = np.array([changes[lag:] @ changes[:-lag] for lag in lags]) / (changes @ changes or 1.0)
    likeness *= np.minimum.accumulate(likeness) < 0  # A season lies beyond a lag at which they are opposed.
    if not likeness.max(initial=0) > _SEASONAL:
        return {}
    period = int(lags[likeness.argmax()])
    return {f"Season of {period} steps": float(period)}
