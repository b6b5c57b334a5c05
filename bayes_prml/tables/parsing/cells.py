"""The cells of one column: their text, their gaps, and how to point at one in a message."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NoReturn

import pandas as pd

from bayes_prml.errors import InputError, counted, quoted

TEXT = "string[pyarrow]"

_GAP_WORDS = ("na", "n/a", "n.a.", "n.a", "<na>", "null", "(null)", "missing", "#n/a", "#na", r"\n")
_SPREADSHEET_ERRORS = (
    *("#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#NV", "#SPILL!"),
    *("#CALC!", "#FIELD!", "#BLOCKED!", "#CONNECT!", "#BUSY!", "#UNKNOWN!", "#ERROR!"),
)
# Capitals are spelt out, since "Na" is sodium and "Nan" a name.
GAPS = frozenset(
    {"", "?", "nan", "NaN", "NAN", "-nan", "NaT", "Null", "Missing", "N/a", *_SPREADSHEET_ERRORS}
    | {*_GAP_WORDS, *map(str.upper, _GAP_WORDS)}
)
# The only gaps among labels, where "NA" may be North America and each spelling is a level of its own.
BLANKS = frozenset({"", "#N/A", *_SPREADSHEET_ERRORS})
# Gaps among numbers and dates, but not among class labels, as in none, mild and severe.
NOTHINGS = frozenset({"none", "None", "NONE", "nil", "-", "--", "---", "–", "—", "."})
NO_VALUE = GAPS | NOTHINGS
_OTHER_DIGITS = str.maketrans("０１２３４５６７８９．，－＋／：٠١٢٣٤٥٦٧٨٩", "0123456789.,-+/:0123456789")


@dataclass(frozen=True)
class Style:
    """What settles 1,234 and 01/02/2024 where a column's own values do not.

    Attributes
    ----------
    decimal : {".", ",", None}
        The decimal mark, from an option or the table's other columns.
    day_first : bool or None
        The order of day and month, likewise.
    point_is_usual : bool
        Whether 1.234 is a fraction even so. False in files of a kind that decimal commas are common in.
    missing : tuple of str
        Values that the user has said stand for gaps.
    keep_codes : bool
        Whether numbers such as −999 are taken as they stand.
    clock, middle_year
        As in the training table's `Column`, when that is read again.
    """

    decimal: str | None = None
    day_first: bool | None = None
    point_is_usual: bool = True
    missing: tuple[str, ...] = ()
    keep_codes: bool = False
    clock: str = ""
    middle_year: int | None = None


@dataclass(frozen=True)
class Cells:
    """One column as it was given, indexed by the row numbers to use in messages; `whole` unless it is a part."""

    values: pd.Series
    name: str
    source: str
    whole: bool = True

    @cached_property
    def text(self) -> pd.Series:
        """Every cell as text without the spaces around it; "" where there is no value."""
        return self.values.astype(TEXT).fillna("").str.strip()

    @cached_property
    def filled(self) -> pd.Series:
        """The text of the cells that are not gaps, indexed by position and with the digits 0 to 9."""
        text = self.text.reset_index(drop=True)
        if text.str.contains(f"[{''.join(map(chr, _OTHER_DIGITS))}]").any():
            text = text.str.translate(_OTHER_DIGITS)
        return text[~text.isin(NO_VALUE)]

    @property
    def place(self) -> str:
        """The file and the column, to open a message."""
        return f"{self.source}, column {quoted(self.name)}"

    def without(self, codes: Sequence[str]) -> "Cells":
        """Return these cells with a gap for each of `codes`, however its number or its date is written."""
        if not codes:
            return self
        given = pd.Series(codes, dtype=TEXT).str.strip()
        found = _comparable(self.text).isin(_comparable(given))
        kind = self.values.dtype.kind
        values = self.values.astype(float if kind in "iu" else object) if kind in "iub" else self.values
        return replace(self, values=values.mask(found.to_numpy(dtype=bool))) if found.any() else self

    def cite(self, position: int) -> str:
        """Show one cell with its row."""
        return f"{quoted(self.text.iloc[position])} in row {self.values.index[position]}"

    def refuse(self, faulty: pd.Series, cause: str, advice: str) -> NoReturn:
        """Stop at the first cell marked in `faulty`, a mask indexed by position."""
        position, *others = faulty.index[faulty]
        more = f" (and {'at least ' * (not self.whole)}{counted(len(others), 'more cell')})" if others else ""
        raise InputError(
            f"{self.place}, row {self.values.index[position]}: "
            f"{quoted(self.text.iloc[position])} {cause}{more}. {advice}"
        )


def _comparable(text: pd.Series) -> pd.Series:
    """Drop a fraction of zeros, a time of midnight and a typographic minus. Three zeros may be thousands."""
    text = text.str.replace("−", "-", regex=False).str.replace(
        r"[T ]00:00:00(?:\.0+)?(?:Z|\+00:00)?$", "", regex=True
    )
    return text.str.replace(r"^(-?[0-9]+)[.,](?:0{1,2}|0{4,})$", r"\1", regex=True).str.replace(
        r"^(-?[0-9]+),([0-9]{1,2})$", r"\1.\2", regex=True
    )
