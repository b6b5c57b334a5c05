"""The rows of one sheet of a workbook: xlsx through openpyxl, and xls and ods through calamine.

calamine reads xlsx too, but it holds a whole sheet at once, and cannot tell an unsaved formula from an empty cell.
"""

import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

import pandas as pd

from bayes_prml import limits
from bayes_prml.errors import InputError, listed, quoted
from bayes_prml.tables.files.layout import Header, Sheet, arrange
from bayes_prml.tables.parsing.names import tidy

_ZIP, _OLE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_LAST_ROW = 2**20
_GLANCE_ROWS = 100
# openpyxl's streaming reader passes over both of these. A formula whose saved value is empty text has t="str".
_MERGED = re.compile(rb'mergeCell ref="([A-Z]+[0-9]+:[A-Z]+[0-9]+)"')
_UNSAVED = re.compile(
    rb'<c r="([A-Z]+[0-9]+)"(?![^>]*t="str")[^>]*><f[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)
# XlsxWriter stores 0 for every formula, and asks whatever opens the workbook to compute them all.
_RECOMPUTE = re.compile(rb'fullCalcOnLoad="(?:1|true)"')
_ZERO = re.compile(rb'<c r="([A-Z]+[0-9]+)"[^>]*><f[^>]*(?:/>|>[^<]*</f>)<v>0</v></c>')

Ranges = list[tuple[int, int, int, int]]


@dataclass(frozen=True)
class _Worksheet:
    title: str
    visible: bool
    values: Callable[[], Iterable[Sequence[Any]]]
    # Returns the merged ranges, given the sheet's name for messages. It refuses a sheet whose values are not all there.
    inspect: Callable[[str], Ranges]

    def rows(self) -> Iterator[list[Any]]:
        for row in islice(self.values(), _LAST_ROW):
            cells = [_plain(cell) for cell in row]
            while cells and cells[-1] == "":
                cells.pop()
            yield cells


def recognises(data: bytes) -> bool:
    return data.startswith((_ZIP, _OLE))


def read(data: bytes, name: str, sheet: str | None, header: Header) -> tuple[pd.DataFrame, str, list[str]]:
    """Return the cells of `sheet`, or of the first that holds a table, with its name and any notices."""
    try:
        with _opened(data, name) as sheets:
            return _read_sheet(sheets, name, sheet, header)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # Damage surfaces as whatever the zip and XML parsers happen to raise.
        raise InputError(
            f"{name} is damaged or has a password, or is no xlsx, .xls or .ods workbook ({quoted(error)}). "
            "Save the table again as xlsx or CSV."
        ) from error


@contextmanager
def _opened(data: bytes, name: str) -> Iterator[list[_Worksheet]]:
    if data.startswith(_OLE):
        yield _by_calamine(data, b"")
        return
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        limits.enforce_unpacked(sum(member.file_size for member in archive.infolist()), name)
        if "content.xml" in archive.namelist():
            yield _by_calamine(data, archive.read("content.xml"))
            return
        # Imported here because it takes a third of a second, which readers of CSV need not wait for.
        from openpyxl.reader.excel import ExcelReader

        with warnings.catch_warnings():
            # Its warnings concern styles and extensions, which have no bearing on the values.
            warnings.filterwarnings("ignore", module="openpyxl")
            reader = ExcelReader(io.BytesIO(data), read_only=True, data_only=True)
            reader.read()
            paths = {sheet.name: part.target for sheet, part in reader.parser.find_sheets()}
            stale = bool(_RECOMPUTE.search(archive.read(reader.parser.workbook_part_name)))
            with closing(reader.wb) as book:
                yield [
                    _xlsx_sheet(sheet, partial(archive.read, paths[sheet.title]), stale)
                    for sheet in book.worksheets
                ]


def _xlsx_sheet(sheet: Any, source: Callable[[], bytes], stale: bool) -> _Worksheet:
    from openpyxl.utils import range_boundaries

    def inspect(name: str) -> Ranges:
        if unsaved := _UNSAVED.search(xml := source()) or (stale and _ZERO.search(xml)):
            raise InputError(
                f"{name}, cell {unsaved[1].decode()}: its formulas have no saved values, as when a program has "
                "written the workbook. Open it in a spreadsheet program and save it again."
            )
        corners = [range_boundaries(reference.decode()) for reference in _MERGED.findall(xml)]
        return [(top, bottom, left - 1, right - 1) for left, top, right, bottom in corners]

    sheet.reset_dimensions()  # Some programs record a wrong extent, which would cut the table short.
    return _Worksheet(
        sheet.title, sheet.sheet_state == "visible", partial(sheet.iter_rows, values_only=True), inspect
    )


def _by_calamine(data: bytes, ods_content: bytes) -> list[_Worksheet]:
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    book = CalamineWorkbook.from_filelike(io.BytesIO(data))

    def values(title: str) -> Iterable[Sequence[Any]]:
        sheet = book.get_sheet_by_name(title, load_merged_cells=False)
        limits.enforce_shape(sheet.total_height, sheet.total_width, f"The sheet {quoted(title)}")
        # These formats store every number as a float, and 7.0 should be the label 7.
        rows = sheet.to_python(skip_empty_area=False)
        return (
            [int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in row]
            for row in rows
        )

    def inspect(title: str, name: str) -> Ranges:
        if re.search(rb'number-rows-spanned="(?!1")', ods_content):
            raise InputError(
                f"{name} has cells that are merged across rows, which can be read only from xlsx or xls."
            )
        if ods_content:  # calamine knows the merged cells of xls alone.
            return []
        merged = book.get_sheet_by_name(title, load_merged_cells=True).merged_cell_ranges or []
        return [(top + 1, bottom + 1, left, right) for (top, left), (bottom, right) in merged]

    return [
        _Worksheet(
            each.name,
            each.visible == SheetVisibleEnum.Visible,
            partial(values, each.name),
            partial(inspect, each.name),
        )
        for each in book.sheets_metadata
    ]


def _read_sheet(
    sheets: list[_Worksheet], name: str, wanted: str | None, header: Header
) -> tuple[pd.DataFrame, str, list[str]]:
    chosen = _named(sheets, name, wanted) if wanted else max(sheets, key=_promise)
    others = [sheet.title for sheet in sheets if sheet is not chosen and any(_promise(sheet))]
    if others:
        name = f"{name} (sheet {quoted(chosen.title)}{'' if wanted else '; --sheet picks another'})"
    # Cells to the right of the header's last are kept, as unnamed columns.
    width = max(map(len, islice(chosen.rows(), _GLANCE_ROWS)), default=0)
    padded = (row and row + [""] * (width - len(row)) for row in chosen.rows())
    cells, notices = arrange(padded, Sheet(name, merged=chosen.inspect(name)), header)
    if others and not wanted:
        notices.insert(0, f"Read sheet {quoted(chosen.title)}, not {listed(others)}; --sheet picks another.")
    return cells.mask(cells == "", None), name, notices


def _named(sheets: list[_Worksheet], name: str, wanted: str) -> _Worksheet:
    titles = {tidy(sheet.title).casefold(): sheet for sheet in sheets}
    numbers = {str(number): sheet for number, sheet in enumerate(sheets, start=1)}
    if (found := (numbers | titles).get(tidy(wanted).casefold())) is None:
        there = listed(sheet.title for sheet in sheets)
        raise InputError(f"{name} has no sheet {quoted(wanted)} (--sheet). Its sheets are {there}.")
    return found


def _promise(sheet: _Worksheet) -> tuple[bool, bool, bool]:
    """Rank a sheet: visible with rows of several cells, then with numbers, then with any content."""
    rows = [[cell for cell in row if cell != ""] for row in islice(sheet.rows(), _GLANCE_ROWS)]
    tabular = sheet.visible and sum(len(row) > 1 for row in rows) > 1
    return tabular, any(isinstance(cell, int | float) for row in rows for cell in row), any(rows)


def _plain(cell: Any) -> Any:
    if isinstance(cell, datetime.timedelta):
        minutes, seconds = divmod(cell.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
    if isinstance(cell, datetime.datetime) and cell.time() == datetime.time():
        return cell.date()
    return "" if cell is None else cell
