"""Dates that are written as plain numbers. Each notation has a range of its own, so a number shows which it is in."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayes_prml.tables.parsing.names import words_of

_DIGITS = {"%Y%m%d": (1900_01_01, 2100_12_31), "%Y%m": (1900_01, 2100_12)}
# The least and the greatest value, the microseconds in a unit, and the origin.
_COUNTS = {
    "a spreadsheet's day numbers": (3_000, 73_000, 86_400e6, "1899-12-30"),
    "Unix seconds": (3e8, 4e9, 1e6, "1970-01-01"),
    "Unix milliseconds": (3e11, 4e12, 1e3, "1970-01-01"),
}
_DATE_WORDS = {"date", "dates", "datetime", "timestamp", "dob", "datum", "fecha"}
_MONTH_WORDS = {"month", "period", "yearmonth", "yyyymm"}
# A number of days whose column lies mostly below this, 1960 in a spreadsheet, is more likely counted from elsewhere.
_LEAST_USUAL_DAY = 22_000
# So many different amounts do not all spell a day of the calendar by chance.
_FEWEST_UNNAMED = 8


def kind_of_day_numbers(name: str, numbers: pd.Series) -> str | None:
    """Name the notation, if all of a column's numbers are dates in it. Only 20240131 needs no telling name."""
    words, low, high = {*words_of(name)}, numbers.min(), numbers.max()
    named = bool(words & _DATE_WORDS) or words == {"day"}
    for form, (least, greatest) in _DIGITS.items():
        if (
            least <= low <= high <= greatest
            and (named or (words & _MONTH_WORDS if form == "%Y%m" else numbers.nunique() >= _FEWEST_UNNAMED))
            and not np.isnat(as_dates(numbers)).any()
        ):
            return f"in {pd.Timestamp('2024-01-31').strftime(form)}"
    counts = (kind for kind, (least, greatest, *_) in _COUNTS.items() if least <= low <= high <= greatest)
    return next(counts, None) if named and len(numbers) and numbers.median() >= _LEAST_USUAL_DAY else None


def as_dates(numbers: pd.Series) -> NDArray[np.datetime64]:
    """Return NaT for a number that is no date."""
    values = numbers.to_numpy(dtype=float, na_value=np.nan)
    found = np.full(len(values), "NaT", "M8[us]")
    for form, (least, greatest) in _DIGITS.items():
        if (own := (values >= least) & (values <= greatest) & (np.floor(values) == values)).any():
            found[own] = pd.to_datetime(values[own].astype(int).astype(str), format=form, errors="coerce")
    for low, high, unit, origin in _COUNTS.values():
        own = (values >= low) & (values <= high)
        found[own] = np.datetime64(origin) + np.round(values[own] * unit / 1e3).astype("m8[ms]")
    return found
