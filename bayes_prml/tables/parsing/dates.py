"""Dates as people write them, with no guess at the order of day and month."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayes_prml.tables.parsing.cells import Cells, Style

_TIME = (
    r"(?:(?:T|,? +)[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]+)?)?"
    r"(?: ?[AaPp][Mm])?(?: ?(?:Z|UTC|[-+][0-9]{2}(?::?[0-9]{2})?))?)?"
)
_MONTH = (
    r"(?i:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_WEEKDAY = r"(?i:(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?,? )?"
_DAY = r"(?:0?[1-9]|[12][0-9]|3[01])(?:st|nd|rd|th)?"
# These need no order to be chosen: the year comes first, or the month is a word, or there is no day.
_CERTAIN = (
    rf"(?:(?:[0-9]{{4}}[-/.](?:0?[1-9]|1[0-2])[-/.][0-9]{{1,2}}"
    rf"|{_WEEKDAY}(?:{_DAY}\.?[- /]?{_MONTH}[- /]?|{_MONTH}[- ]{_DAY},?[- ])(?:[0-9]{{2}}){{1,2}}){_TIME}"
    rf"|{_MONTH}[- ][0-9]{{4}}|[12][0-9]{{3}}[-/](?:0[1-9]|1[0-2])|(?:0?[1-9]|1[0-2])/[12][0-9]{{3}}"
    r"|[12][0-9]{3}-?Q[1-4])"
)
# 1.2.10 is a version, so with points a short year needs a padded day and month.
_YEAR_LAST = (
    r"(?:[0-9]{1,2}[-/][0-9]{1,2}[-/](?:[0-9]{2}){1,2}|[0-9]{1,2}\.[0-9]{1,2}\.[0-9]{4}"
    rf"|[0-9]{{2}}\.[0-9]{{2}}\.[0-9]{{2}}){_TIME}"
)
_FIELDS = r"^([0-9]+)[-/.]([0-9]+)[-/.]([0-9]+)(.*)$"
_CORRECT = (
    "Write it like 2024-01-31 or empty the cell; or pass --drop or --categorical with the column's name."
)


@dataclass(frozen=True)
class Dates:
    """A column's moments in UTC, NaT in its gaps, and the order that they were written in."""

    values: NDArray[np.datetime64]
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
        return Dates(_in_utc(pd.to_datetime(cells.values, utc=True)))
    text = cells.filled
    year_last = text.str.fullmatch(_YEAR_LAST)
    dated = year_last | text.str.fullmatch(_CERTAIN)
    if not dated.all():
        cells.refuse(~dated, "is not a date, in a column of dates", _CORRECT)
    day_first = _order(cells, text[year_last], style)
    if year_last.any():
        text = text.mask(year_last, _year_first(text[year_last], day_first))
    for quarter in range(4):
        text = text.str.replace(f"-?Q{quarter + 1}$", f"-{3 * quarter + 1:02}", regex=True)
    moments = pd.to_datetime(text, format="mixed", utc=True, errors="coerce")
    if moments.isna().any():
        cells.refuse(moments.isna(), "is not a date of the calendar", _CORRECT)
    return Dates(_in_utc(moments.reindex(range(len(cells.values)))), day_first)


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
            first != second, cause, "Write the dates like 2024-01-31, or pass --day-first or --month-first."
        )
    return style.day_first


def _leading_fields(text: pd.Series) -> tuple[pd.Series, pd.Series]:
    first, second = (text.str.replace(_FIELDS, field, regex=True).astype(int) for field in (r"\1", r"\2"))
    return first, second


def _year_first(text: pd.Series, day_first: bool | None) -> pd.Series:
    """Rewrite dates in ISO order; a short year is 1969 to 2068, as in POSIX."""
    text = text.str.replace(_FIELDS, r"\3-\2-\1\4" if day_first else r"\3-\1-\2\4", regex=True)
    text = text.str.replace(r"^(69|[7-9][0-9])-", r"19\1-", regex=True)
    return text.str.replace(r"^([0-9]{2})-", r"20\1-", regex=True)


def _in_utc(moments: pd.Series) -> NDArray[np.datetime64]:
    return np.asarray(moments.dt.tz_localize(None).to_numpy(dtype="datetime64[us]"))
