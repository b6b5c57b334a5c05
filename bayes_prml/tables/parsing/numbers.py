"""Numbers as people write them: either decimal mark, thousands separators, signs, units and percentages.

The patterns run in Arrow, a column at a time, and so are in RE2's syntax.
"""

from dataclasses import dataclass, replace
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayes_prml.core.arrays import Floats
from bayes_prml.errors import quoted
from bayes_prml.tables.parsing import clocks
from bayes_prml.tables.parsing.categories import TRUTH_VALUES
from bayes_prml.tables.parsing.cells import NO_VALUE, TEXT, Cells, Style

LARGEST = 1e150  # Its square, which a variance needs, is still finite.

_SPACES = " \u00a0\u202f\u2009"
_CURRENCY = r"(?:[A-Z]{0,2}[$¢£¥₠-₿]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|Rs\.?|kr\.?)"
_NOT_IN_UNITS = r"0-9\x00-\x1f,:;!?+\-−–±()<>=&#*@_|"
_UNIT = rf"[^{_NOT_IN_UNITS}{_SPACES}.²³½¼¾][^{_NOT_IN_UNITS}]{{0,19}}|[a-z/]{{0,8}}(?:m|ft|in|s)[23]"
_AMOUNT = (
    rf"^(?P<open>\(?)(?P<sign>[-+−–]?)[{_SPACES}]?(?P<currency>{_CURRENCY}?)[{_SPACES}]*(?P<inner>[-−]?)"
    rf"(?P<digits>[.,]?[0-9](?:[.,'’{_SPACES}]?[0-9])*\.?)(?P<exponent>(?:[eE][-+]?[0-9]+)?)"
    rf"(?P<after>-?)[{_SPACES}]*(?P<unit>(?:{_UNIT})?)(?P<close>\)?)$"
)
_BARE = r"[-+]?[.,]?[0-9][0-9.,]*(?:[eE][-+]?[0-9]+)?"
_INFINITE = r"(?i:[-+−]?(?:inf|infinity|∞))"
# "2nd class", "2. Married" or "2 Elm Street"
_NUMBERED_LABEL = r"[0-9]+(?:(?:st|nd|rd|th)(?: .*)?|\. .+|(?: [A-Z][a-z]+){2}.*)"
_FEW_UNITS = 5
TOP = 500  # rows
_NO_VALUE = pa.array(sorted(NO_VALUE), pa.large_string())
_NO_NUMBER = "is not a finite number, in a column of numbers"
_CORRECT = "Correct or empty the cell; or pass --drop or --categorical with the column's name."


@dataclass(frozen=True)
class Numbers:
    """A column's values, NaN in its gaps, and how they were written; `marks` are the points and commas."""

    values: Floats
    unit: str = ""
    decimal: str | None = None
    marks: str = ""
    clock: str = ""


def is_number(text: pd.Series) -> pd.Series:
    """Mark the cells that are digits with separators and a sign, and nothing else."""
    return text.str.fullmatch(_BARE)


def looks_numeric(cells: Cells) -> bool:
    """Tell whether a column is meant as numbers, even if some cells cannot be read as such."""
    text = cells.filled
    if not text.str.contains(f"[0-9]|{_INFINITE}").any():  # The pattern of an amount is slow to compile.
        return False
    if _well_formed(text).mean() >= 0.5:
        return True
    parts = _parts(text)
    amount = _well_formed(parts["digits"]) & ~text.str.fullmatch(_NUMBERED_LABEL)
    # Many different words after the numbers are addresses or codes, not units.
    if parts["unit"][amount].nunique() > _FEW_UNITS:
        amount &= parts["unit"].isin(["", parts["unit"][amount].mode()[0]])
    # A single such value among words is a label, like 4WD.
    if text[amount].nunique() == 1 and not amount.all():
        amount &= parts["unit"].eq("")
    amount |= text.str.fullmatch(clocks.PATTERN) | text.str.fullmatch(_INFINITE)
    return bool(amount.mean() >= 0.5 or text[amount].nunique() > text.nunique() / 2)


def decimal_shown(text: pd.Series) -> set[str]:
    """Return the decimal marks that some cell of `text` cannot be read without."""
    parts = _parts(text)
    digits = parts["digits"] + parts["exponent"]
    point, comma = _fits(digits, "."), _fits(digits, ",")
    return {mark for mark, only in {".": point & ~comma, ",": comma & ~point}.items() if only.any()}


def number_forms(text: pd.Series) -> pd.DataFrame:
    """Return all that `read_numbers` learns about a column from each of its cells."""
    digits, bare = text, is_number(text)
    traits = {"bare": bare, "clock": False, "unit": ""}
    if not bare.all():  # The pattern of an amount is slow to compile.
        parts = _parts(text)
        digits = text.mask(~bare, parts["digits"] + parts["exponent"])
        traits |= {"clock": text.str.fullmatch(clocks.PATTERN), "unit": parts["currency"] + parts["unit"]}
    for mark in ".,":
        traits |= {mark: text.str.contains(mark, regex=False), f"fits {mark}": _fits(digits, mark)}
    return pd.DataFrame(traits)


def plain_floats(text: pd.Series) -> Floats | None:
    """Return the values, NaN for a gap, if Arrow can read every other cell as a finite number."""
    cells = pa.array(text)
    # Arrow takes as long to fail as to read a column of words, so the top is tried first.
    found = _finite(cells[:TOP])
    return found if found is None or len(cells) <= TOP else _finite(cells)


def _finite(cells: pa.Array) -> Floats | None:
    # Before Arrow 24, blanking the gaps with `if_else` garbles a slice of an array.
    filled = pc.and_not(pc.is_valid(cells), pc.is_in(cells, _NO_VALUE))
    try:
        values = np.asarray(pc.cast(cells.filter(filled), pa.float64()))
    except pa.ArrowInvalid:
        return None
    found = np.full(len(cells), np.nan)
    found[np.asarray(filled)] = values
    return found if np.isfinite(values).all() else None


def plain_numbers(values: pd.Series) -> Numbers | None:
    """Read a column of text at once, if it holds nothing but numbers and its top shows how they are written."""
    if not isinstance(values.dtype, pd.StringDtype) or (found := plain_floats(values)) is None:
        return None
    cells, filled = pa.array(values), ~np.isnan(found)
    points = pc.and_(pc.match_substring(cells[:TOP], "."), filled[:TOP])
    in_doubt = pc.match_substring_regex(cells[:TOP], r"^[-+]?[1-9][0-9]{0,2}\.[0-9]{3}$")
    if pc.any(pc.and_not(points, in_doubt)).as_py():
        return Numbers(found, decimal=".", marks=".")
    return None if pc.any(pc.and_(pc.match_substring(cells, "."), filled)).as_py() else Numbers(found)


def read_numbers(cells: Cells, style: Style) -> Numbers:
    """Read a column as finite numbers, or refuse it at the first cell that is none or is ambiguous."""
    if cells.values.dtype.kind in "biuf":
        numbers = Numbers(cells.values.to_numpy(dtype=np.float64, na_value=np.nan))
    elif cells.values.dtype.kind == "m":
        numbers = Numbers(cells.values.dt.total_seconds().to_numpy(dtype=np.float64) / 3600, clocks.CLOCK)
    elif plain := plain_numbers(cells.values):
        numbers = plain
    else:
        filled = _read_text(cells, _with_stored_numbers(cells), style)
        values = np.full(len(cells.values), np.nan)
        values[cells.filled.index] = filled.values
        numbers = replace(filled, values=values)
    huge = pd.Series(np.abs(numbers.values) > LARGEST)
    if huge.any():
        cells.refuse(huge, f"is infinite or larger than {LARGEST:g}", "Correct or empty the cell.")
    return numbers


def _with_stored_numbers(cells: Cells) -> pd.Series:
    """Spell the numbers that a workbook stores as such without a decimal mark, so that none is in doubt."""
    if cells.values.dtype != object:
        return cells.filled
    spelt = cells.filled.to_numpy(dtype=object)
    for position, value in enumerate(cells.values.to_numpy()[cells.filled.index]):
        if isinstance(value, float | Decimal) and np.isfinite(float(value)):
            sign, digits, exponent = Decimal(str(value)).as_tuple()
            spelt[position] = f"{'-' * sign}{''.join(map(str, digits))}e{exponent}"
    return pd.Series(spelt, index=cells.filled.index, dtype=TEXT)


def _read_text(cells: Cells, text: pd.Series, style: Style) -> Numbers:
    if is_number(text).all():
        return _read_bare(cells, text, style)
    if (truth := text.str.lower().isin([*TRUTH_VALUES])).any():
        return _read_text(cells, text.mask(truth, text.str.lower().replace(TRUTH_VALUES)), style)
    clock = text.str.fullmatch(clocks.PATTERN)
    if clock.mean() >= 0.5:
        if not clock.all():
            cells.refuse(~clock, "is not a time like 14:30, as the rest of the column is", _CORRECT)
        hours, notation = clocks.read_clock(cells, text, style.clock)
        return Numbers(hours, clocks.CLOCK, clock=notation)
    return _read_amounts(cells, text, style)


def _read_bare(cells: Cells, text: pd.Series, style: Style) -> Numbers:
    """Read cells that hold only a sign, digits with their separators, and an exponent."""
    marks = "".join(mark for mark in ".," if text.str.contains(mark, regex=False).any())
    decimal = _decimal_mark(cells, text, marks, style)
    for mark in marks:
        text = text.str.replace(mark, "." if mark == decimal else "", regex=False)
    return Numbers(_floats(text.str.replace(f"['’{_SPACES}]", "", regex=True)), decimal=decimal, marks=marks)


def _read_amounts(cells: Cells, text: pd.Series, style: Style) -> Numbers:
    parts = _parts(text)
    signs = pd.DataFrame({part: parts[part].ne("") for part in ("open", "sign", "inner", "after")}).sum(
        axis=1
    )
    sound = (signs <= 1) & (parts["open"].eq("") == parts["close"].eq(""))
    sound &= _well_formed(parts["digits"])
    if not sound.all():
        cells.refuse(~sound, _NO_NUMBER, _CORRECT)
    unit = _one_unit(cells, (parts["currency"] + " " + parts["unit"]).str.strip())
    numbers = _read_bare(cells, parts["digits"] + parts["exponent"], style)
    negative = (signs.eq(1) & parts["sign"].ne("+")).to_numpy(dtype=bool)
    values = np.where(negative, -numbers.values, numbers.values)
    return replace(numbers, values=values / 100 if unit == "%" else values, unit=unit)


def _one_unit(cells: Cells, units: pd.Series) -> str:
    unit = str(units.mode()[0])
    # "1 day" beside "2 days" is one unit, but "1 m" beside "2 ms" is not.
    stems = units.str.replace(r"^([a-z]{3,})s$", r"\1", regex=True)
    other = stems != stems[units == unit].iloc[0]
    if other.any():
        usual = f"are in {quoted(unit)}" if unit else "have no unit"
        advice = "Write all in one unit; or pass --drop or --categorical with the column's name."
        cells.refuse(other, f"differs from the column's other numbers, which {usual}", advice)
    return unit


def _decimal_mark(cells: Cells, text: pd.Series, marks: str, style: Style) -> str | None:
    """Choose the one mark under which every cell can be read; None if no cell has a point or comma."""
    if not marks:
        return None
    point, comma = _fits(text, "."), _fits(text, ",")
    if point.all() != comma.all():
        return "." if point.all() else ","
    if not (point | comma).all():
        cells.refuse(~(point | comma), _NO_NUMBER, _CORRECT)
    if not point.all():
        rare, usual = (~point, ~comma) if point.sum() >= comma.sum() else (~comma, ~point)
        cause = f"has another decimal mark than {cells.cite(usual.idxmax())}"
        cells.refuse(rare, cause, "Use one decimal mark throughout the column.")
    if style.decimal:
        return style.decimal
    if style.point_is_usual and marks == ".":
        return "."
    advice = "Write the numbers without thousands separators, or name the decimal mark with --decimal . or --decimal ,"
    cause = "is ambiguous: the mark may start a fraction or separate thousands"
    cells.refuse(text.str.contains("[.,]"), cause, advice)


def _well_formed(text: pd.Series) -> pd.Series:
    """The digits of a telephone number or a version are not grouped as an amount's are."""
    return _fits(text, ".") | _fits(text, ",")


def _fits(text: pd.Series, mark: str) -> pd.Series:
    """Mark the cells that are well formed if `mark` is the decimal mark."""
    group = f"[{',' if mark == '.' else '.'}'’{_SPACES}]"
    # Groups of three, or the Indian 12,34,567.
    grouped = f"[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+|[1-9][0-9]?(?:{group}[0-9]{{2}})+{group}[0-9]{{3}}"
    return text.str.fullmatch(
        f"[-+]?(?:(?:{grouped})(?:[{mark}][0-9]*)?|(?:[0-9]+[{mark}]?[0-9]*|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?)"
    )


def _parts(text: pd.Series) -> dict[str, pd.Series]:
    """Split each cell into the groups of `_AMOUNT`, all empty where it is no amount."""
    found = pc.extract_regex(pa.array(text), _AMOUNT)
    return {
        field.name: pd.Series(pd.array(part.fill_null(""), dtype=TEXT), index=text.index)
        for field, part in zip(found.type, found.flatten(), strict=True)
    }


def _floats(text: pd.Series) -> Floats:
    return np.asarray(pc.cast(pa.array(text), pa.float64()), dtype=np.float64)
