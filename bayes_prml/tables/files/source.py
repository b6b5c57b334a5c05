"""Read a table from a file, a folder of Parquet files or standard input, whatever its format."""

import bz2
import gzip
import io
import lzma
import os
import sys
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, BinaryIO

import pandas as pd

from bayes_prml import limits
from bayes_prml.errors import InputError, PathLike, listed, quoted
from bayes_prml.tables.files import arff, parquet, svmlight, workbook
from bayes_prml.tables.files.delimited import open_delimited
from bayes_prml.tables.files.layout import Header, Sheet, arrange
from bayes_prml.tables.parsing.cells import TEXT, Style
from bayes_prml.tables.parsing.dates import order_shown
from bayes_prml.tables.parsing.numbers import decimal_shown
from bayes_prml.tables.parsing.table import Table

_STYLE_CELLS = 100_000
_PDF = b"%PDF"
_COMPRESSIONS: dict[bytes, Callable[[BinaryIO], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh91AY&SY": bz2.open,
    b"\xfd7zXZ\0": lzma.open,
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
    no_header: bool = False
    names: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    keep_codes: bool = False

    @property
    def header(self) -> Header:
        return Header(self.header_row, self.no_header, self.names)

    def check(self) -> None:
        """Refuse options that make no sense, whatever the file."""
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal must be '.' or ',', not {quoted(self.decimal)}.")
        if self.no_header and self.header_row is not None:
            raise InputError("--no-header and --header-row contradict each other. Pass one of them.")


def read_table(source: PathLike, options: ReadOptions | None = None) -> Table:
    """Read the file `source`, or standard input for "-". Its content decides the format, not its name."""
    options = options or ReadOptions()
    options.check()
    name = name_of(source)
    if os.path.isdir(source):
        stored = with_names(parquet.open_folder(name), options)
        stored.enforce_limits()
        return settled(Table(name, stored.read()), options)
    return settled(read_content(read_bytes(source)[1], name, options), options)


def read_bytes(source: PathLike) -> tuple[str, bytes]:
    """Return a file's name for messages, and all of its content, unpacked."""
    name = name_of(source)
    return name, _unpacked(_read_bytes(source, name), name)


def name_of(source: PathLike) -> str:
    return "standard input" if str(source) == "-" else str(source)


def settled(table: Table, options: ReadOptions) -> Table:
    """Check a table's shape and names, and work out its style."""
    _check_shape(table)
    return replace(
        table, style=replace(style_of(table, options), missing=options.missing, keep_codes=options.keep_codes)
    )


def is_delimited(head: bytes) -> bool:
    """Tell whether `read_content` would take a file that starts so for delimited text."""
    others = (parquet, workbook, arff, svmlight)
    return bool(head.strip()) and not (head.startswith(_PDF) or any(each.recognises(head) for each in others))


def read_content(data: bytes, name: str, options: ReadOptions) -> Table:
    """Read the whole of a file that is not compressed."""
    if not data or data.isspace():
        raise InputError(f"{name} is empty.")
    if parquet.recognises(data):
        return _renamed(Table(name, parquet.read_file(data, name)), options)
    if workbook.recognises(data):
        cells, name, notices = workbook.read(data, name, options.sheet, options.header)
        return Table(name, cells, Style(point_is_usual=False), tuple(notices))
    if arff.recognises(data):
        return _renamed(Table(name, arff.read(data, name, options.encoding)), options)
    if svmlight.recognises(data):
        table = Table(name, svmlight.read(data, name), notices=(svmlight.NOTICE,), omits_zeros=True)
        return _renamed(table, options)
    if data.startswith(_PDF):
        raise InputError(f"{name} is a PDF document. Export the table as CSV or xlsx.")
    return _read_text(data, name, options)


def _renamed(table: Table, options: ReadOptions) -> Table:
    """Apply --names to a format that has no row for its names."""
    if not options.names:
        return table
    return replace(
        table, cells=table.cells.set_axis(options.header.names_for(table.cells.shape[1], table.name), axis=1)
    )


def with_names(stored: parquet.Stored, options: ReadOptions) -> parquet.Stored:
    """Apply --names to Parquet that is still on the disk, and check the names."""
    names = options.header.names_for(len(stored.names), stored.name) if options.names else stored.names
    check_names(names, stored.name)
    return replace(stored, names=tuple(names))


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Explain a file that cannot be read."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror or error}.") from error


def _read_bytes(source: PathLike, name: str) -> bytes:
    most = limits.FILE_MEGABYTES.most * limits.MEGABYTE
    with reading(name):
        if str(source) == "-":
            data = sys.stdin.buffer.read(most + 1)
        else:
            size = os.path.getsize(source)
            limits.FILE_MEGABYTES.enforce(size / limits.MEGABYTE, name)
            with open(source, "rb") as file:
                # A pipe states no size.
                data = file.read(size or most + 1)
    limits.FILE_MEGABYTES.enforce(len(data) / limits.MEGABYTE, name)
    return data


@contextmanager
def unpacking(file: BinaryIO, name: str) -> Iterator[BinaryIO]:
    """Undo gzip, bzip2 or xz as `file` is read. Any other file is given back."""
    head = file.read(max(map(len, _COMPRESSIONS)))
    file.seek(0)
    unpack = next((unpack for signature, unpack in _COMPRESSIONS.items() if head.startswith(signature)), None)
    if unpack is None:
        yield file
        return
    try:
        with unpack(file) as content:
            yield content
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"{name} is a damaged compressed file ({quoted(error)}). Copy it again.") from error


def _unpacked(data: bytes, name: str) -> bytes:
    """Read no further than the limit."""
    with unpacking(io.BytesIO(data), name) as content:
        data = content.read(limits.FILE_MEGABYTES.most * limits.MEGABYTE + 1)
    limits.enforce_unpacked(len(data), name)
    return data


def _read_text(data: bytes, name: str, options: ReadOptions) -> Table:
    text = open_delimited(partial(io.BytesIO, data), name, options.encoding, options.separator)
    cells, notices = arrange(text.rows(), Sheet(name, text.separator), options.header)
    return Table(name, cells, Style(point_is_usual=text.separator != ";"), (*text.notices, *notices))


def _check_shape(table: Table) -> None:
    if table.cells.empty:
        raise InputError(f"{table.name} has no rows.")
    limits.enforce_shape(len(table.cells), len(table.cells.columns), table.name)
    check_names(table.cells.columns, table.name)


def check_names(names: Iterable[str], source: str) -> None:
    """Refuse a table in which two columns have one name."""
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated:
        raise InputError(
            f"{source} has more than one column named {listed(repeated)}. Give each a name of its own."
        )


def rows_for_style(n_columns: int) -> int:
    """Return the number of rows at the top of a table that decide its style."""
    return max(1, _STYLE_CELLS // max(1, n_columns))


def style_of(table: Table, options: ReadOptions) -> Style:
    """Settle the conventions by the options, or else by the top of the table where its columns agree."""
    top = table.cells.iloc[: rows_for_style(len(table.cells.columns))]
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
