"""The rows of one sheet of an xlsx workbook."""

import datetime
import io
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from typing import Any

import pandas as pd

from bayes_prml import limits
from bayes_prml.errors import InputError, listed, quoted
from bayes_prml.tables.names import tidy
from bayes_prml.tables.reading.layout import Sheet, arrange

_LAST_ROW = 2**20
_GLANCE_ROWS = 100


def read_workbook(
    data: bytes, name: str, sheet: str | None, header_row: int | None
) -> tuple[pd.DataFrame, str, list[str]]:
    """Return the cells of `sheet`, or of the first that holds a table, with its name and any notices."""
    # Imported here because it takes a third of a second, which readers of CSV need not wait for.
    from openpyxl import load_workbook

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
        limits.FILE_MEGABYTES.enforce(unpacked / limits.MEGABYTE, f"{name}, unpacked,")
        with warnings.catch_warnings():
            # Its warnings concern styles and extensions, which have no bearing on the values.
            warnings.filterwarnings("ignore", module="openpyxl")
            with closing(load_workbook(io.BytesIO(data), read_only=True, data_only=True)) as book:
                return _read_sheet(book.worksheets, name, sheet, header_row)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # Damage surfaces as whatever the zip and XML parsers happen to raise.
        raise InputError(
            f"{name} is damaged, or is a zip archive but no xlsx workbook ({quoted(error)}). "
            "Save the table again as xlsx or CSV."
        ) from error


def _read_sheet(
    sheets: list[Any], name: str, wanted: str | None, header_row: int | None
) -> tuple[pd.DataFrame, str, list[str]]:
    chosen = _named(sheets, name, wanted) if wanted else max(sheets, key=_promise)
    others = [sheet.title for sheet in sheets if sheet is not chosen and any(_promise(sheet))]
    if others:
        name = f"{name} (sheet {quoted(chosen.title)}{'' if wanted else '; --sheet picks another'})"
    # Cells to the right of the header's last are kept, as unnamed columns.
    width = max(map(len, islice(_rows(chosen), _GLANCE_ROWS)), default=0)
    padded = (row and row + [""] * (width - len(row)) for row in _rows(chosen))
    cells, notices = arrange(padded, Sheet(name), header_row)
    if others and not wanted:
        notices.insert(0, f"Read sheet {quoted(chosen.title)}, not {listed(others)}; --sheet picks another.")
    return cells.mask(cells == "", None), name, notices


def _named(sheets: list[Any], name: str, wanted: str) -> Any:
    titles = {tidy(sheet.title).casefold(): sheet for sheet in sheets}
    numbers = {str(number): sheet for number, sheet in enumerate(sheets, start=1)}
    if (found := (numbers | titles).get(tidy(wanted).casefold())) is None:
        there = listed(sheet.title for sheet in sheets)
        raise InputError(f"{name} has no sheet {quoted(wanted)} (--sheet). Its sheets are {there}.")
    return found


def _promise(sheet: Any) -> tuple[bool, bool, bool]:
    """Rank a sheet: visible with rows of several cells, then with numbers, then with any content."""
    rows = [[cell for cell in row if cell != ""] for row in islice(_rows(sheet), _GLANCE_ROWS)]
    tabular = sheet.sheet_state == "visible" and sum(len(row) > 1 for row in rows) > 1
    return tabular, any(isinstance(cell, int | float) for row in rows for cell in row), any(rows)


def _rows(sheet: Any) -> Iterator[list[Any]]:
    # Some programs record a wrong extent, which would cut the table short.
    sheet.reset_dimensions()
    for row in islice(sheet.iter_rows(values_only=True), _LAST_ROW):
        cells = list(row)
        while cells and cells[-1] is None:
            cells.pop()
        yield [_plain(cell) for cell in cells]


def _plain(cell: Any) -> Any:
    if isinstance(cell, datetime.timedelta):
        minutes, seconds = divmod(cell.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
    if isinstance(cell, datetime.datetime) and cell.time() == datetime.time():
        return cell.date()
    return "" if cell is None else cell
