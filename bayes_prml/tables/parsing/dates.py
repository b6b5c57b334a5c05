"""Dates as people write them, with no guess at the order of day and month."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayes_prml.core.arrays import Floats
from bayes_prml.tables.parsing.cells import TEXT, Cells, Style
from bayes_prml.tables.parsing.day_numbers import as_dates

_CLOCK = r"(?:T|,? +)[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]+)?)?(?: ?[AaPp][Mm])?"
_OFFSET = r"Z|UTC|[-+](?:[01][0-9]|2[0-3])(?::?[0-5][0-9])?"
_TIME = rf"(?:{_CLOCK}(?: ?(?:{_OFFSET}))?)?"
_MONTH = (
    r"(?i:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
SHORT_MONTH = rf"{_MONTH}[- ][0-9]{{2}}"
_WEEKDAY = r"(?i:(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?,? )?"
_DAY = r"(?:0?[1-9]|[12][0-9]|3[01])(?:st|nd|rd|th)?"
_IN_WORDS = rf"{_WEEKDAY}(?:{_DAY}\.?[- /]?{_MONTH}[- /]?|{_MONTH}[- ]{_DAY},?[- ])"
# These need no order to be chosen: the year comes first, or the month is a word, or there is no day.
_CERTAIN = (
    rf"(?:(?:[0-9]{{4}}[-/.](?:0?[1-9]|1[0-2])[-/.][0-9]{{1,2}}"
    rf"|{_IN_WORDS}(?:[0-9]{{2}}){{1,2}}){_TIME}"
    rf"|{_MONTH}[- ][0-9]{{4}}|[12][0-9]{{3}}[-/](?:0[1-9]|1[0-2])|(?:0?[1-9]|1[0-2])/[12][0-9]{{3}}"
    rf"|[12][0-9]{{3}}[- ]{_MONTH}|[12][0-9]{{3}}[- ]?Q[1-4]|Q[1-4][- ][12][0-9]{{3}}"
    r"|[12][0-9]{3}[- ]?W[0-5][0-9])"
)
# 1.2.10 is a version, so with points a short year needs a padded day and month.
_YEAR_LAST = (
    r"(?:[0-9]{1,2}[-/][0-9]{1,2}[-/](?:[0-9]{2}){1,2}|[0-9]{1,2}\.[0-9]{1,2}\.[0-9]{4}"
    rf"|[0-9]{{2}}\.[0-9]{{2}}\.[0-9]{{2}}){_TIME}"
)
_WEEK = r"([0-9]{4})[- ]?W([0-9]{2})"
_FIELDS = r"^([0-9]+)[-/.]([0-9]+)[-/.]([0-9]+)(.*)$"
_SHORT_YEAR = rf"^({_IN_WORDS}|[0-9]{{1,2}}[-/.][0-9]{{1,2}}[-/.])([0-9]{{2}})({_TIME})$"
# No column of short years is taken to reach past this one.
_LAST_SHORT_YEAR = 2050
_CORRECT = (
    "Write it like 2024-01-31 or empty the cell; or pass --drop or --categorical with the column's name."
)


@dataclass(frozen=True)
class Dates:
    """A column's moments on their own clocks, NaT in its gaps, and how they were written."""

    values: NDArray[np.datetime64]
    offsets: Floats  # the minutes that each clock is ahead of UTC, or NaN where that is not stated
    zone: str = ""  # its name, if the column has one besides UTC
    day_first: bool | None = None


def looks_like_dates(cells: Cells) -> bool:
    """Tell whether a column is meant as dates, even if some cells cannot be read as such."""
    dated = cells.filled.str.fullmatch(f"(?:{_CERTAIN}|{_YEAR_LAST})")
    return bool(dated.mean() >= 0.5 or cells.filled[dated].nunique() > cells.filled.nunique() / 2)


def order_shown(text: pd.Series) -> set[bool]:
    """Return the values of `day_first` that some cell of `text` cannot be read without."""
    first, second = _leading_fields(text[text.str.fullmatch(_YEAR_LAST)])
    only = {True: (first > 12) & (second <= 12), False: (second > 12) & (first <= 12)}
    return {order for order, cells in only.items() if cells.any()}


def date_forms(text: pd.Series) -> pd.DataFrame:
    """Return all that `read_dates` learns about a column from each of its cells."""
    year_last = text.str.fullmatch(_YEAR_LAST)
    first, second = _leading_fields(text[year_last])
    order = ((first > 12) + 2 * (second > 12) + 4 * (first == second)).reindex(text.index, fill_value=-1)
    return pd.DataFrame({"dated": year_last | text.str.fullmatch(_CERTAIN), "order": order})


def read_dates(cells: Cells, style: Style) -> Dates:
    """Read a column as dates, or refuse it at the first cell that is none or is ambiguous."""
    if cells.values.dtype.kind == "M":
        return _stored(pd.DatetimeIndex(cells.values))
    text, values = cells.filled, np.full(len(cells.values), "NaT", "M8[us]")
    values[text.index] = as_dates(pd.to_numeric(text.str.replace(",", "."), errors="coerce"))
    text = text[np.isnat(values[text.index])]
    year_last = text.str.fullmatch(_YEAR_LAST)
    dated = year_last | text.str.fullmatch(_CERTAIN)
    if not dated.all():
        cells.refuse(~dated, "is not a date, in a column of dates", _CORRECT)
    day_first, offsets = _order(cells, text[year_last], style), np.full(len(values), np.nan)
    if (zoned := text.str.fullmatch(f".*{_CLOCK} ?(?:{_OFFSET})")).any():
        parts = text[zoned].str.extract(f"^(.*?{_CLOCK}) ?({_OFFSET})$")
        offsets[parts.index] = parts[1].map({offset: minutes_of(offset) for offset in parts[1].unique()})
        text = text.mask(zoned, parts[0])
    text = _with_long_years(text, style.middle_year)
    order = r"\3-\2-\1\4" if day_first else r"\3-\1-\2\4"
    text = text.mask(year_last, text[year_last].str.replace(_FIELDS, order, regex=True))
    for quarter in range(1, 5):
        written = f"^(?:Q{quarter}[- ]([0-9]{{4}})|([0-9]{{4}})[- ]?Q{quarter})$"
        text = text.str.replace(written, rf"\1\2-{3 * quarter - 2:02}", regex=True)
    if (weeks := text.str.fullmatch(_WEEK)).any():  # A week of ISO 8601 is taken as its Monday.
        mondays = pd.to_datetime(
            text[weeks].str.replace(_WEEK, r"\1 \2 1", regex=True), format="%G %V %u", errors="coerce"
        )
        text = text.mask(weeks, mondays.dt.strftime("%Y-%m-%d"))
    moments = pd.to_datetime(text, format="mixed", errors="coerce")
    if moments.isna().any():
        cells.refuse(moments.isna(), "is not a date of the calendar", _CORRECT)
    values[text.index] = moments.to_numpy(dtype="M8[us]")
    return Dates(values, offsets, day_first=day_first)


def minutes_of(offset: str) -> int:
    """Read an offset from UTC, such as Z or +05:30."""
    digits = offset[1:].replace(":", "") if offset[0] in "+-" else "0"
    return (60 * int(digits[:2]) + int(digits[2:] or 0)) * (-1 if offset[0] == "-" else 1)


def _stored(moments: pd.DatetimeIndex) -> Dates:
    local = moments.tz_localize(None).to_numpy(dtype="M8[us]")
    if moments.tz is None:
        return Dates(local, np.full(len(local), np.nan))
    offsets = (local - moments.tz_convert(None).to_numpy(dtype="M8[us]")) / np.timedelta64(1, "m")
    zone = getattr(moments.tz, "key", None) or getattr(moments.tz, "zone", None) or ""
    return Dates(local, offsets, "" if zone.endswith("UTC") else zone)


def _order(cells: Cells, text: pd.Series, style: Style) -> bool | None:
    first, second = _leading_fields(text)
    if ((first > 12) & (second > 12)).any():
        cells.refuse((first > 12) & (second > 12), "is not a date of the calendar", _CORRECT)
    shown = order_shown(text)
    if len(shown) == 2:
        cause = f"has the month first, but {cells.cite((first > 12).idxmax())} has the day first"
        cells.refuse(second > 12, cause, "Write all dates in one order, best like 2024-01-31.")
    if shown:
        return shown.pop()
    if (first == second).all():
        return None
    if style.day_first is None:
        cause = "is ambiguous: no date in the column shows whether the day or the month comes first"
        cells.refuse(
            first != second,
            cause,
            "Write the dates like 2024-01-31, or on the command line pass --day-first or --month-first.",
        )
    return style.day_first


def _leading_fields(text: pd.Series) -> tuple[pd.Series, pd.Series]:
    first, second = (text.str.replace(_FIELDS, field, regex=True).astype(int) for field in (r"\1", r"\2"))
    return first, second


def _with_long_years(text: pd.Series, middle: int | None) -> pd.Series:
    """Take each year of two digits as the one that is nearest to the `middle` of the column."""
    if not (short := text.str.fullmatch(_SHORT_YEAR[1:-1])).any():
        return text
    parts = text[short].str.extract(_SHORT_YEAR).fillna("")
    years = parts[1].to_numpy(dtype=int)
    if middle is None:
        long = text[~short].str.extract("([0-9]{4})")[0].dropna().to_numpy(dtype=int)
        middle = int(np.median(long)) if len(long) else _middle_of_short_years(np.unique(years))
    years = middle - 50 + (years - middle + 50) % 100
    return text.mask(short, parts[0] + pd.Series(years, index=parts.index).astype(TEXT) + parts[2])


def _middle_of_short_years(years: NDArray[np.int64]) -> int:
    """Keep them together: the century is cut where no year is near, so that 68 and 69 stay neighbours."""
    gaps = np.diff(years, append=years[0] + 100)
    last = _LAST_SHORT_YEAR - (_LAST_SHORT_YEAR - years[gaps.argmax()]) % 100
    return int(last - (100 - gaps.max()) // 2)
