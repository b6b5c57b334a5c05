"""Find the table among a sheet's rows: below any title, and above any totals or notes."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from bayes_prml import limits
from bayes_prml.errors import InputError, counted, in_rows, listed, quoted
from bayes_prml.tables.parsing.cells import GAPS, NO_VALUE, TEXT
from bayes_prml.tables.parsing.names import tidy

_HEAD_ROWS = 100
_FOOT_ROWS = 10
_CHUNK_CELLS = 200_000
_VALUE = re.compile(r"[-+−(]?[$€£]?[.,]?\d[\d.,:/ -]*(?:[eE][-+]?\d+)?[%)]?")
_UNIT = re.compile(r"[^\d<>~]{1,15}(?:(?<=[a-z])[23][)\]]?)?")
_TOTAL = re.compile(r"(?i)(?:(?:grand )?totals?|totale|sum|summe|gesamt)\s?:?")
# These are plausible categories too, so alone they do not end a table.
_STATISTIC = re.compile(r"(?i)(?:average|mean|median|min|max|count|std|sd)\s?:?")


class Row(NamedTuple):
    """A row that is not empty, numbered as a spreadsheet would. Far from both ends, it may be a table of many."""

    number: int
    cells: Sequence[Any]

    @property
    def filled(self) -> list[str]:
        """The text of the cells that are not empty."""
        return [text for cell in self.cells if (text := str(cell).strip())]


@dataclass(frozen=True)
class Sheet:
    """Where rows come from: `separator` is that of a text file, and None for a workbook.

    Each of a workbook's `merged` ranges is its first and last row, counted from 1, and column, counted from 0.
    """

    name: str
    separator: str | None = None
    merged: Sequence[tuple[int, int, int, int]] = ()


@dataclass(frozen=True)
class Header:
    """What the user has said of the column names: their `row`, that there is none, or the `names` themselves."""

    row: int | None = None
    absent: bool = False
    names: tuple[str, ...] = ()

    def names_for(self, count: int, source: str) -> list[str]:
        """Return the given names, or else column1, column2 and so on."""
        if self.names and len(self.names) != count:
            raise InputError(
                f"--names lists {counted(len(self.names), 'name')}, but {source} has {counted(count, 'column')}."
            )
        return [*self.names] or [f"column{number}" for number in range(1, count + 1)]


def arrange(rows: Iterable[Sequence[Any]], sheet: Sheet, given: Header) -> tuple[pd.DataFrame, list[str]]:
    """Return the named columns among `rows`, indexed by row number, and notices of rows passed over."""
    notices: list[str] = []
    frame = _unmerged(pd.concat(chunks(_within_limits(rows, sheet.name), sheet, given, notices)), sheet)
    return named(frame, used_columns([frame])), notices


def chunks(
    rows: Iterable[Sequence[Any]], sheet: Sheet, given: Header, notices: list[str]
) -> Iterator[pd.DataFrame]:
    """Yield the table a part at a time, with every column, named or not. Rows passed over go to `notices`."""
    remaining, header_row = _numbered(rows, sheet.name), given.row
    if header_row is not None:
        remaining = (row for row in remaining if row.number >= header_row)
    head = list(islice(remaining, _HEAD_ROWS))
    if header_row is not None and (not head or head[0].number != header_row):
        raise InputError(f"{sheet.name}, row {header_row} is empty, so it cannot be the --header-row.")
    if not head:
        raise InputError(f"{sheet.name} is empty.")
    if header_row is None and (given.absent or given.names):
        names = given.names_for(len(head[0].cells), sheet.name)
        return _collect(Row(0, names), chain(head, remaining), sheet, notices)
    start = _find_header(head, sheet) if header_row is None else 0
    if header_row is None:
        _require_names(head[start], head[start + 1 :], sheet)
    if start:
        notices.append(
            f"Took row {head[start].number} as the header, and skipped the {counted(start, 'row')} above it, "
            f"from {quoted(' '.join(head[0].filled))}. If that is wrong, pass --header-row."
        )
    header, body = _with_row_names(head[start], head[start + 1 :], sheet), head[start + 1 :]
    if given.names:
        header = Row(header.number, given.names_for(len(header.cells), sheet.name))
    if len(body) > 1 and _holds_units(body[0], body[1:]):
        units, *body = body
        notices.append(f"Skipped row {units.number} as the columns' units ({listed(units.filled, 3)}).")
    return _collect(header, chain(body, remaining), sheet, notices)


def used_columns(frames: Iterable[pd.DataFrame]) -> list[int]:
    """Return the positions of the columns that have a name or a value, reading no further than it takes."""
    used: set[int] = set()
    for frame in frames:
        used |= {
            at
            for at, name in enumerate(frame.columns)
            if name or frame.iloc[:, at].astype(TEXT).str.strip().ne("").any()
        }
        if len(used) == frame.shape[1]:
            break
    return sorted(used)


def named(frame: pd.DataFrame, used: list[int]) -> pd.DataFrame:
    """Keep these columns. Unnamed ones are called as pandas calls them, so that a frame read by it matches."""
    return frame.iloc[:, used].set_axis([frame.columns[at] or f"Unnamed: {at}" for at in used], axis=1)


def _numbered(rows: Iterable[Sequence[Any]], name: str) -> Iterator[Row]:
    number = 1
    for cells in rows:
        if isinstance(cells, pa.Table):
            yield Row(number, cells)
            number += len(cells)
            continue
        limits.COLUMNS.enforce(len(cells), name)
        if _has_value(cells):
            yield Row(number, cells)
        number += 1


def _has_value(cells: Sequence[Any]) -> bool:
    return bool(cells) and bool(str(cells[0]).strip() or "".join(map(str, cells)).strip())


def _within_limits(rows: Iterable[Sequence[Any]], name: str) -> Iterator[Sequence[Any]]:
    n_rows = n_cells = 0
    for number, cells in enumerate(rows, start=1):
        if _has_value(cells):
            n_rows, n_cells = n_rows + 1, n_cells + len(cells)
        # The header and the rows around the table are given room here, and counted exactly later.
        if not number % 1000:
            limits.ROWS.enforce(n_rows - _HEAD_ROWS, name)
            limits.CELLS.enforce(n_cells - _HEAD_ROWS * len(cells), name)
        yield cells


def _find_header(head: list[Row], sheet: Sheet) -> int:
    """Return the position of the fullest row of words above the first row of values."""
    usual_length = Counter(len(row.cells) for row in reversed(head)).most_common(1)[0][0]
    usual_fill = sorted(len(row.filled) for row in head)[len(head) // 2]
    # Spaces split a title into words, so there only a row of the right length can be the header.
    aligned = [sheet.separator != " " or usual_length - len(row.cells) in (0, 1) for row in head]
    wide = [at for at, row in enumerate(head) if aligned[at] and _may_be_header(row, usual_fill)] or [0]
    valued = [at for at in wide if any(_VALUE.fullmatch(text) or text in GAPS for text in head[at].filled)]
    # A full row with values ends the search, and is itself the header only if none stands above it.
    end = next((at for at in valued if len(head[at].filled) >= usual_fill), None)
    above = [at for at in wide if at < (end or 0) and at not in valued]
    if end is None or len(above) > _FOOT_ROWS:
        return next((at for at in wide if _fill(head[at]) >= usual_fill), wide[0])
    if not above:
        return wide[0] if len(head[wide[0]].filled) >= usual_fill - 1 else end
    if sheet.separator == " ":
        return above[-1]
    # Among equals, the first row after an empty one: details stand apart, and units come below the names.
    return max(above, key=lambda at: (_fill(head[at]), head[at].number - at))


def _may_be_header(row: Row, usual_fill: int) -> bool:
    first, *others = row.filled
    detail = first.endswith(":") and not (others and others[0].endswith(":"))
    wide = len(row.filled) > usual_fill / 2 or _fill(row) == len(row.cells) == usual_fill
    return wide and not detail and not first.lower().startswith("sep=")


def _fill(row: Row) -> int:
    """Count the filled cells; the first always counts, since a column of row labels often has no name."""
    return len(row.filled) + (not str(row.cells[0]).strip())


def _require_names(row: Row, below: list[Row], sheet: Sheet) -> None:
    counting = [str(position) for position in range(len(row.filled))]
    if row.filled != counting and (all(map(_VALUE.fullmatch, row.filled)) or _is_like_a_case(row, below)):
        raise InputError(
            f"{sheet.name}, row {row.number} holds values ({listed(row.filled, 3)}), not column names. "
            "Pass --no-header, with --names a,b,c to name the columns; or --header-row if these are the names. "
            "If the rows are split wrongly, pass --separator; a single column with decimal commas needs "
            "--separator ';'."
        )


def _is_like_a_case(row: Row, below: list[Row]) -> bool:
    """Tell whether most cells of `row` could be among those below them, and none is a word above numbers.

    Years and wavelengths make names too, but they seldom lie among the values of their own columns.
    """
    others = [other for other in below if len(other.cells) == len(row.cells) and other.filled != row.filled]
    votes = []
    for at, cell in enumerate(row.cells):
        text, column = str(cell).strip(), {str(other.cells[at]).strip() for other in others} - NO_VALUE
        if text in NO_VALUE or not column:
            continue
        if not all(map(_VALUE.fullmatch, column)):
            if (
                text in column or len(column) < len(others) / 2
            ):  # A column of identifiers says nothing either way.
                votes.append(text in column)
        elif not _VALUE.fullmatch(text):
            return False
        else:
            own, *numbers = pd.to_numeric(
                [each.replace(",", ".") for each in (text, *column)], errors="coerce"
            )
            reach = (max(numbers) - min(numbers)) / 2
            votes.append(not (own < min(numbers) - reach or own > max(numbers) + reach))
    return sum(votes) > len(votes) / 2


def _with_row_names(header: Row, body: list[Row], sheet: Sheet) -> Row:
    """Align a header as R writes it, with no name for the first column."""
    if sheet.separator not in (" ", "\t") or not all(len(row.cells) == len(header.cells) + 1 for row in body):
        return header
    labelled = len({row.cells[0] for row in body}) == len(body) and any(row.cells[-1] for row in body)
    return Row(header.number, ["", *header.cells]) if labelled else header


def _holds_units(row: Row, below: list[Row]) -> bool:
    """Tell whether `row` has nothing but short words, each above a column of values."""
    words = {at: text for at, cell in enumerate(row.cells) if (text := str(cell).strip()) not in NO_VALUE}
    columns = [{str(other.cells[at]).strip() for other in below if at < len(other.cells)} for at in words]
    # A lone word could as well be a stray one, which must be refused and not skipped.
    stray = len(words) == 1 and any(word.isalpha() and len(word) > 2 for word in words.values())
    return (
        bool(words)
        and not stray
        and all(map(_UNIT.fullmatch, words.values()))
        and all(texts - NO_VALUE and all(map(_VALUE.fullmatch, texts - NO_VALUE)) for texts in columns)
    )


def _collect(header: Row, body: Iterator[Row], sheet: Sheet, notices: list[str]) -> Iterator[pd.DataFrame]:
    """Gather the rows in chunks, as Arrow text takes a fraction of the memory of Python's."""
    names = [tidy(cell) for cell in header.cells]
    size = max(_CHUNK_CELLS // len(names), 2 * _FOOT_ROWS)
    pending = list[Row]()
    for row in body:
        if isinstance(row.cells, pa.Table):
            yield _chunk(pending, names, sheet)
            yield _bulk(row.number, row.cells, names, sheet)
            pending.clear()
            continue
        pending.append(row)
        if len(pending) == size + 2 * _FOOT_ROWS:
            yield _chunk(pending[:size], names, sheet)
            del pending[:size]
    pending = _without_foot(pending, names, sheet, notices)
    if not pending:
        raise InputError(f"{sheet.name} has a header ({listed(header.filled)}) but no rows below it.")
    yield _chunk(pending, names, sheet)


def _unmerged(frame: pd.DataFrame, sheet: Sheet) -> pd.DataFrame:
    """Give every cell of a merged range its value. Titles and group names above the table stay as they are."""
    if not sheet.merged:
        return frame
    cells = frame.to_numpy(dtype=object, copy=True)
    for top, bottom, left, right in sheet.merged:
        if top in frame.index and left < cells.shape[1]:
            first, end = frame.index.searchsorted([top, bottom + 1])
            cells[first:end, left : right + 1] = cells[first, left]
    return pd.DataFrame(cells, index=frame.index, columns=frame.columns, dtype=object)


def _chunk(rows: list[Row], names: list[str], sheet: Sheet) -> pd.DataFrame:
    cells = [row.cells if len(row.cells) == len(names) else _aligned(row, names, sheet) for row in rows]
    dtype = object if sheet.separator is None else TEXT
    columns = {at: pd.array(column, dtype=dtype) for at, column in enumerate(zip(*cells, strict=True))}
    return pd.DataFrame(columns, index=[row.number for row in rows], dtype=dtype).set_axis(names, axis=1)


def _bulk(start: int, cells: pa.Table, names: list[str], sheet: Sheet) -> pd.DataFrame:
    numbers = np.arange(start, start + len(cells))
    if cells.num_columns != len(names):
        return _chunk(
            [*map(Row, numbers.tolist(), zip(*cells.to_pydict().values(), strict=True))], names, sheet
        )
    columns = {at: pd.array(column, dtype=TEXT) for at, column in enumerate(cells.columns)}
    return pd.DataFrame(columns, index=numbers).set_axis(names, axis=1)


def _aligned(row: Row, names: list[str], sheet: Sheet) -> list[Any]:
    """Pad or trim the empty end of a row; where cells may have slipped into another column, refuse."""
    needed = max((position + 1 for position, name in enumerate(names) if name), default=0)
    beyond = Row(row.number, row.cells[needed:]).filled
    if sheet.separator is not None and (beyond or len(row.cells) < needed):
        raise InputError(
            f"{sheet.name}, row {row.number} has {counted(len(row.cells), 'field')}, but the header has "
            f"{needed} ({listed(names[:needed], 3)}), when split at {quoted(sheet.separator)}. Correct the "
            "row, quote any text that holds the separator, or pass --separator or --header-row."
        )
    return [*row.cells, *[""] * len(names)][: len(names)]


def _without_foot(rows: list[Row], names: list[str], sheet: Sheet, notices: list[str]) -> list[Row]:
    """Leave out the totals and notes at the end, with a notice."""
    end = len(rows)
    for at in range(len(rows) - 1, max(0, len(rows) - _FOOT_ROWS), -1):
        row, above = rows[at], rows[at - 1]
        label, *others = row.filled
        total = _TOTAL.fullmatch(label) and label not in chain(names, *(row.filled for row in rows[:at]))
        note = not others and not _VALUE.fullmatch(label) and sum(map(bool, names)) > 1
        if not (total or note or _STATISTIC.fullmatch(label)):
            break
        # A row with one cell may be a case with gaps, unless it stands apart or lacks the separators.
        unsplit = sheet.separator is not None and len(row.cells) == 1 and not label.isalnum()
        apart = row.number > above.number + 1 and (at < 2 or above.number == rows[at - 2].number + 1)
        if total or apart or unsplit:
            end = at
    if end < len(rows):
        notices.append(
            f"Skipped {in_rows(row.number for row in rows[end:])} below the table as totals or notes, "
            f"from {quoted(' '.join(rows[end].filled))}."
        )
    return rows[:end]
