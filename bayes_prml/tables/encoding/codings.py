"""How one column becomes inputs.

For most estimators numbers and dates are scaled, and categories get indicators. Tied precisions take each column as one
input, with its gaps.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from bayes_prml.core.arrays import Floats, Mask
from bayes_prml.core.outliers import wild
from bayes_prml.core.tied.unseen import leaves_out_weekdays
from bayes_prml.tables.parsing.numbers import LARGEST

_EPOCH = np.datetime64("1970-01-01", "us")
_DAY = np.timedelta64(1, "D")


@dataclass(frozen=True)
class Scaling:
    """One input from a column of numbers or dates: gaps take the median, then it is standardised.

    With `marks_gaps` a second input is 1 where there was a gap, and 0 elsewhere. `codes` are numbers that stand for
    gaps. Where a column has several kinds of gap, each of the `marked` codes gets such an input too.
    """

    fill: float
    mean: float
    scale: float
    low: float
    high: float
    marks_gaps: bool = False
    codes: tuple[float, ...] = ()
    marked: tuple[float, ...] = ()

    @classmethod
    def of(cls, values: pd.Series, codes: tuple[float, ...] = (), *, mark_gaps: bool = False) -> Self:
        """Measure a training column."""
        numbers = as_numbers(values)
        marked = tuple(code for code in codes if code in numbers)[0 if values.isna().any() else 1 :]
        numbers = np.where(np.isin(numbers, codes), np.nan, numbers)
        gaps = np.isnan(numbers)
        known = np.zeros(1) if gaps.all() else numbers[~gaps]
        fill, low, high = float(np.median(known)), float(known.min()), float(known.max())
        # Without the mark, a code that was a real value would be lost, and so would all of a column with one value.
        marks = bool(gaps.any() and (mark_gaps or codes or (low == high and not gaps.all()))), codes, marked
        if low == high:
            return cls(fill, fill, 1.0, low, high, *marks)
        # One stray −999 would squeeze all the other values together.
        tame = np.where(gaps, fill, numbers)[~wild(numbers)]
        # In units of the range, so that the squares of tiny values do not underflow.
        shares = (tame - tame.min()) / np.ptp(tame)
        mean, scale = tame.min() + np.ptp(tame) * shares.mean(), np.ptp(tame) * shares.std()
        return cls(fill, float(mean), float(scale) or 1.0, low, high, *marks)

    def names(self, column: str) -> list[str]:
        """Name the inputs."""
        return [column, f"{column}=(missing)"][: 1 + self.marks_gaps] + [
            f"{column}={code:.15g}" for code in self.marked
        ]

    def numbers(self, values: pd.Series) -> Floats:
        """Return NaN for a code, as for any gap."""
        numbers = as_numbers(values)
        return np.where(np.isin(numbers, self.codes), np.nan, numbers) if self.codes else numbers

    def encode(self, values: pd.Series) -> Floats:
        """Return the inputs, one column for each."""
        numbers = self.numbers(values)
        marks = [np.isnan(numbers)] * self.marks_gaps + [as_numbers(values) == code for code in self.marked]
        return np.column_stack([self._input(numbers), *marks])

    def _input(self, numbers: Floats) -> Floats:
        return (np.where(np.isnan(numbers), self.fill, numbers) - self.mean) / self.scale

    def far(self, values: pd.Series) -> Mask:
        """Mark the values more than a standard deviation outside the training range, and dates at all outside it."""
        numbers, margin = self.numbers(values), 0.0 if values.dtype.kind == "M" else self.scale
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


@dataclass(frozen=True)
class Unscaled(Scaling):
    """The numbers or the days as they are, and NaN in a gap. The scale only says what is far."""

    weekdays: tuple[int, ...] = ()  # counted from a Thursday, if daily rows kept to some days of the week

    @classmethod
    def of(cls, values: pd.Series, codes: tuple[float, ...] = (), *, mark_gaps: bool = False) -> Self:
        found = replace(super().of(values, codes), marks_gaps=False)
        days = np.unique(np.floor(as_numbers(values.dropna()))) if values.dtype.kind == "M" else np.empty(0)
        weekdays = tuple(np.unique(days % 7).astype(int).tolist())
        return replace(found, weekdays=weekdays) if leaves_out_weekdays(days, len(weekdays)) else found

    def _input(self, numbers: Floats) -> Floats:
        return numbers

    def plain(self, cell: Any) -> float | None:
        """Return the input of a cell that needs no parsing, and otherwise None."""
        return float(cell) if type(cell) in (float, int) and not (self.codes or abs(cell) > LARGEST) else None

    def new_weekdays(self, values: pd.Series) -> Mask:
        """Mark the dates on a day of the week that the training rows left out."""
        return np.isin(np.floor(as_numbers(values)) % 7, np.setdiff1d(range(7), self.weekdays))


@dataclass(frozen=True)
class Codes(Indicators):
    """One input: the position among the `levels`, −1 for a new category, and NaN for a gap if training had none."""

    @classmethod
    def of(cls, values: pd.Series) -> Self:
        """Gaps come last."""
        found = super().of(values)
        pairs = sorted(zip(found.levels, found.shares, strict=True), key=lambda pair: pair[0] is None)
        return cls(tuple(level for level, _ in pairs), tuple(share for _, share in pairs))

    def names(self, column: str) -> list[str]:
        return [column]

    def encode(self, values: pd.Series) -> Floats:
        position = self._positions
        lookup = [*(position.get(level, -1.0) for level in values.cat.categories), position.get(None, np.nan)]
        return np.array(lookup)[values.cat.codes.to_numpy(), None]

    def plain(self, cell: object) -> float | None:
        """Return the input of a cell that spells a level exactly, and otherwise None."""
        return self._positions.get(cell) if type(cell) is str else None

    @cached_property
    def _positions(self) -> dict[str | None, float]:
        return {level: float(row) for row, level in enumerate(self.levels)}


def as_numbers(values: pd.Series) -> Floats:
    """Return a parsed column as floats, and dates as days since 1970."""
    array = values.to_numpy()
    return np.asarray((array - _EPOCH) / _DAY if array.dtype.kind == "M" else array, dtype=np.float64)
