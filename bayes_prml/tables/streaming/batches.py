"""Read a table of any length, some rows at a time, with the same cells as `read_table` gives."""

import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

import pandas as pd

from bayes_prml import limits
from bayes_prml.errors import InputError, PathLike
from bayes_prml.tables.files import layout, parquet
from bayes_prml.tables.files.delimited import open_delimited
from bayes_prml.tables.files.source import (
    ReadOptions,
    is_delimited,
    name_of,
    read_content,
    reading,
    rows_for_style,
    settled,
    unpacking,
    with_names,
)
from bayes_prml.tables.parsing.cells import Style
from bayes_prml.tables.parsing.table import Table

_MOST_ROWS = 50_000
_MOST_CELLS = 2_000_000


@dataclass(frozen=True)
class Batches:
    """A table that can be read again and again.

    Attributes
    ----------
    top : Table
        The first rows, and the style of all.
    frames : callable
        Given a number of rows, yields the cells in batches of no more. Some formats come whole.
    notices : list of str
        Complete once the last row has been read.
    """

    top: Table
    frames: Callable[[int], Iterator[pd.DataFrame]]
    notices: list[str]

    def tables(self, width: int) -> Iterator[Table]:
        """Yield the batches, for a caller who will make `width` numbers of each row."""
        size = min(_MOST_ROWS, max(1, _MOST_CELLS // max(width, self.top.cells.shape[1])))
        return (replace(self.top, cells=cells, notices=()) for cells in self.frames(size))


@contextmanager
def open_batches(source: PathLike, options: ReadOptions) -> Iterator[Batches]:
    """Open a file, a folder, or standard input for "-". What cannot be read twice is copied to a temporary file."""
    options.check()
    name = name_of(source)
    if os.path.isdir(source):
        yield _of_parquet(parquet.open_folder(name), options)
        return
    with tempfile.TemporaryDirectory(prefix="bayes-prml-") as scratch:
        with reading(name):
            path = _plain_file(source, name, Path(scratch))
            with path.open("rb") as file:
                head = file.read(limits.MEGABYTE)
        if parquet.recognises(head):
            yield _of_parquet(parquet.open_file(path, name), options)
        elif is_delimited(head):
            yield _of_text(path, name, options)
        else:
            limits.FILE_MEGABYTES.enforce(path.stat().st_size / limits.MEGABYTE, name)
            table = settled(read_content(path.read_bytes(), name, options), options)
            yield Batches(table, lambda _: iter([table.cells]), [*table.notices])


def _plain_file(source: PathLike, name: str, scratch: Path) -> Path:
    path = Path(source)
    if str(source) == "-":
        path = _copied(sys.stdin.buffer, name, scratch / "piped")
    elif not path.is_file():
        with path.open("rb") as pipe:
            path = _copied(pipe, name, scratch / "piped")
    with path.open("rb") as file, unpacking(file, name) as content:
        return path if content is file else _copied(content, name, scratch / "unpacked")


def _copied(content: BinaryIO, name: str, path: Path) -> Path:
    try:
        with path.open("wb") as copy:
            shutil.copyfileobj(content, copy)
    except OSError as error:
        if error.errno is None:  # A decompressor's complaint.
            raise
        raise InputError(
            f"Cannot copy {name} to a temporary file: {error.strerror}. Set TMPDIR to a folder with more room."
        ) from error
    return path


def _of_parquet(stored: parquet.Stored, options: ReadOptions) -> Batches:
    stored = with_names(stored, options)
    top = Table(stored.name, stored[: rows_for_style(len(stored.names))].read())
    return Batches(settled(top, options), stored.batches, [])


def _of_text(path: Path, name: str, options: ReadOptions) -> Batches:
    text = open_delimited(lambda: path.open("rb"), name, options.encoding, options.separator)
    notices = list[str]()

    def chunks() -> Iterator[pd.DataFrame]:
        own, rows = [*text.notices], text.rows(in_bulk=options.header.row is None)
        yield from layout.chunks(rows, layout.Sheet(name, text.separator), options.header, own)
        notices[:] = own

    def frames(size: int) -> Iterator[pd.DataFrame]:
        return _regrouped((layout.named(chunk, used) for chunk in chunks()), size)

    used = layout.used_columns(chunks())
    top = Table(name, next(frames(rows_for_style(len(used)))), Style(point_is_usual=text.separator != ";"))
    return Batches(settled(top, options), frames, notices)


def _regrouped(frames: Iterator[pd.DataFrame], size: int) -> Iterator[pd.DataFrame]:
    pending = next(frames)
    for frame in frames:
        while len(pending) > size:
            yield pending.iloc[:size]
            pending = pending.iloc[size:]
        pending = pd.concat([pending, frame])
    yield from (pending.iloc[start : start + size] for start in range(0, len(pending), size))
