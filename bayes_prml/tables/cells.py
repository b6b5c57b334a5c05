"""The cells of one column: their text, their gaps, and how to point at one in a message."""

from dataclasses import dataclass
from functools import cached_property
from typing import NoReturn

import pandas as pd

from bayes_prml.errors import InputError, counted, quoted

TEXT = "string[pyarrow]"

_GAP_WORDS = ("na", "n/a", "n.a.", "n.a", "<na>", "null", "(null)", "missing", "#n/a", "#na", r"\n")
_SPREADSHEET_ERRORS = ("#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#NV")
# Capitals are spelt out, since "Na" is sodium and "Nan" a name.
GAPS = frozenset(
    {"", "?", "nan", "NaN", "NAN", "-nan", "NaT", "Null", "Missing", "N/a", *_SPREADSHEET_ERRORS}
    | {*_GAP_WORDS, *map(str.upper, _GAP_WORDS)}
)
# Gaps too, except among class labels, as in none, mild and severe.
NOTHINGS = frozenset({"none", "None", "NONE", "nil", "-", "--", "---", "–", "—", "."})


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
    """

    decimal: str | None = None
    day_first: bool | None = None
    point_is_usual: bool = True


@dataclass(frozen=True)
class Cells:
    """One column as it was given, indexed by the row numbers to use in messages."""

    values: pd.Series
    name: str
    source: str

    @cached_property
    def text(self) -> pd.Series:
        """Every cell as text without the spaces around it; "" where there is no value."""
        return self.values.astype(TEXT).fillna("").str.strip()

    @cached_property
    def filled(self) -> pd.Series:
        """The text of the cells that are not gaps, indexed by position."""
        text = self.text.reset_index(drop=True)
        return text[~text.isin(GAPS | NOTHINGS)]

    @property
    def place(self) -> str:
        """The file and the column, to open a message."""
        return f"{self.source}, column {quoted(self.name)}"

    def cite(self, position: int) -> str:
        """Show one cell with its row."""
        return f"{quoted(self.text.iloc[position])} in row {self.values.index[position]}"

    def refuse(self, faulty: pd.Series, cause: str, advice: str) -> NoReturn:
        """Stop at the first cell marked in `faulty`, a mask indexed by position."""
        position, *others = faulty.index[faulty]
        more = f" (and {counted(len(others), 'more cell')})" if others else ""
        raise InputError(
            f"{self.place}, row {self.values.index[position]}: "
            f"{quoted(self.text.iloc[position])} {cause}{more}. {advice}"
        )
