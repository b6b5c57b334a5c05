"""Read a table from a text file, a workbook, a Parquet file or standard input."""

import os
import sys
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd
import pyarrow as pa

from bayes_prml import limits
from bayes_prml.errors import InputError, PathLike, listed, quoted
from bayes_prml.tables.cells import TEXT, Cells, Style
from bayes_prml.tables.dates import order_shown
from bayes_prml.tables.numbers import decimal_shown
from bayes_prml.tables.reading.delimited import open_delimited
from bayes_prml.tables.reading.layout import Sheet, arrange
from bayes_prml.tables.reading.workbook import read_workbook

_STYLE_CELLS = 100_000
_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old (.xls) or password-protected workbook. Save it as xlsx or CSV",
    b"\x1f\x8b": "compressed with gzip. Unpack it first",
    b"%PDF": "a PDF document. Export the table as CSV or xlsx",
}


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """What a user may say about a file; each is worked out from the file where it is None."""

    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    day_first: bool | None = None
    sheet: str | None = None
    header_row: int | None = None


@dataclass(frozen=True)
class Table:
    """A table whose cells are still as the file has them.

    Attributes
    ----------
    name : str
        The file, for messages.
    cells : DataFrame
        Text, or the values that a workbook or Parquet file stores, indexed by the file's row numbers.
    notices : tuple of str
        What was passed over or assumed.
    """

    name: str
    cells: pd.DataFrame
    style: Style = field(default_factory=Style)
    notices: tuple[str, ...] = ()

    def column(self, name: str) -> Cells:
        """Return one column, by its exact name."""
        return Cells(self.cells[name].infer_objects(), name, self.name)


def read_table(source: PathLike, options: ReadOptions | None = None) -> Table:
    """Read the file `source`, or standard input for "-". Its content decides the format, not its name."""
    options = options or ReadOptions()
    if options.decimal not in (None, ".", ","):
        raise InputError(f"--decimal must be '.' or ',', not {quoted(options.decimal)}.")
    name = "standard input" if str(source) == "-" else str(source)
    data = _read_bytes(source, name)
    if data.startswith(b"PAR1") and (b"\0" in data[:1000] or data.endswith(b"PAR1")):
        table = Table(name, _read_parquet(data, name))
    elif data.startswith(b"PK\x03\x04"):
        cells, name, notices = read_workbook(data, name, options.sheet, options.header_row)
        table = Table(name, cells, Style(point_is_usual=False), tuple(notices))
    else:
        table = _read_text(data, name, options)
    _check_shape(table)
    return replace(table, style=_style(table, options))


def as_table(X: Any) -> Table:
    """Take a DataFrame from Python as a table."""
    if isinstance(X, Table):
        return X
    if not isinstance(X, pd.DataFrame):
        raise InputError(f"X must be a pandas DataFrame with the table's columns, not {type(X).__name__}.")
    table = Table("The DataFrame", X.set_axis(list(map(str, X.columns)), axis=1))
    _check_names(table)
    return replace(table, style=_style(table, ReadOptions()))


def _read_bytes(source: PathLike, name: str) -> bytes:
    most = limits.FILE_MEGABYTES.most * limits.MEGABYTE
    try:
        if str(source) == "-":
            data = sys.stdin.buffer.read(most + 1)
        else:
            size = os.path.getsize(source)
            limits.FILE_MEGABYTES.enforce(size / limits.MEGABYTE, name)
            with open(source, "rb") as file:
                # A pipe states no size.
                data = file.read(size or most + 1)
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror or error}.") from error
    limits.FILE_MEGABYTES.enforce(len(data) / limits.MEGABYTE, name)
    if not data or data.isspace():
        raise InputError(f"{name} is empty.")
    return data


def _read_text(data: bytes, name: str, options: ReadOptions) -> Table:
    for signature, what in _OTHER_FORMATS.items():
        if data.startswith(signature):
            raise InputError(f"{name} is {what}.")
    text = open_delimited(data, name, options.encoding, options.separator)
    cells, notices = arrange(text.rows(), Sheet(name, text.separator), options.header_row)
    if text.encoding == "cp1252" and not options.encoding:
        notices.insert(0, f"Read {name} as Windows-1252. If letters look wrong, pass --encoding.")
    return Table(name, cells, Style(point_is_usual=text.separator != ";"), tuple(notices))


def _read_parquet(data: bytes, name: str) -> pd.DataFrame:
    from pyarrow.parquet import ParquetFile

    try:
        file = ParquetFile(pa.BufferReader(data))
        about = file.metadata
        _check_size(about.num_rows, about.num_columns, name)
        unpacked = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
        limits.FILE_MEGABYTES.enforce(unpacked / limits.MEGABYTE, f"{name}, unpacked,")
        stored = file.read()
        stored.validate(full=True)
        cells = stored.to_pandas(ignore_metadata=True, integer_object_nulls=True)
    except (InputError, MemoryError):
        raise
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise InputError(f"{name} is a damaged Parquet file ({quoted(error)}). Export it again.") from error
    for position, column in enumerate(stored.schema):
        if pa.types.is_nested(column.type) or "binary" in str(column.type):
            cells.isetitem(position, cells.iloc[:, position].map(str, na_action="ignore"))
    return cells.set_axis(range(1, len(cells) + 1))


def _check_size(n_rows: int, n_columns: int, name: str) -> None:
    limits.ROWS.enforce(n_rows, name)
    limits.COLUMNS.enforce(n_columns, name)
    limits.CELLS.enforce(n_rows * n_columns, name)


def _check_shape(table: Table) -> None:
    if table.cells.empty:
        raise InputError(f"{table.name} has no rows.")
    _check_size(len(table.cells), len(table.cells.columns), table.name)
    _check_names(table)


def _check_names(table: Table) -> None:
    repeated = [name for name, count in Counter(table.cells.columns).items() if count > 1]
    if repeated:
        raise InputError(
            f"{table.name} has more than one column named {listed(repeated)}. Give each a name of its own."
        )


def _style(table: Table, options: ReadOptions) -> Style:
    """Settle the conventions by the options, or else by the top of the table where its columns agree."""
    top = table.cells.iloc[: max(1, _STYLE_CELLS // max(1, len(table.cells.columns)))]
    written = top.select_dtypes(include=["object", "string"]).to_numpy(dtype=object).ravel()
    text = pd.Series([cell.strip() for cell in written if isinstance(cell, str)], dtype=TEXT)
    if text.empty:
        return replace(table.style, decimal=options.decimal, day_first=options.day_first)
    marks, orders = decimal_shown(text), order_shown(text)
    decimal = marks.pop() if len(marks) == 1 else None
    day_first = orders.pop() if len(orders) == 1 else None
    return replace(
        table.style,
        decimal=options.decimal or decimal,
        day_first=day_first if options.day_first is None else options.day_first,
    )
