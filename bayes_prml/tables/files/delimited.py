"""The rows of a text file: CSV, TSV, or fields separated by spaces."""

import codecs
import csv
import io
import re
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
from charset_normalizer import from_bytes
from clevercsv import Detector
from pyarrow import csv as arrow_csv

from bayes_prml import limits
from bayes_prml.errors import InputError, quoted

# In order of preference, since nearly any bytes are valid in the last.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SEPARATORS = [",", ";", "\t", "|", " "]
_SEPARATOR_NAMES = {"tab": "\t", r"\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_BLOCK_BYTES = 2**20
_SAMPLE_LINES = 200
_MARGIN = 120  # The lines at each end of a run come one by one, since a header or a footer may be among them.
_SAMPLE_CHARACTERS = 30_000

Opener = Callable[[], BinaryIO]


@dataclass(frozen=True)
class Delimited:
    """The way to open a text file, how to decode and split it, and what was assumed of that."""

    opener: Opener
    name: str
    encoding: str
    separator: str
    notices: tuple[str, ...]

    def rows(self, *, in_bulk: bool = False) -> Iterator[list[str] | pa.Table]:
        """Yield the fields of every row, empty ones too. `in_bulk`, long runs of plain rows come as Arrow's tables."""
        runs, done, waiting = _runs(self.opener, self.name, self.encoding), 0, deque[str]()
        if self.separator == " ":
            # NumPy writes the header after a "# ".
            runs = (
                [line.replace("\t", " ").strip().removeprefix("# ") + "\n" for line in run] for run in runs
            )

        def next_line() -> str:
            if not waiting:  # A quoted cell runs on.
                waiting.extend(next(runs, [""]))
            return waiting.popleft()

        reader = csv.reader(iter(next_line, ""), delimiter=self.separator, skipinitialspace=True, strict=True)

        def one_by_one(lines: list[str]) -> Iterator[list[str]]:
            nonlocal done
            waiting.extend(lines)
            while waiting:
                row, done = next(reader), done + 1
                yield row

        try:
            for run in runs:
                if in_bulk and len(run) > 3 * _MARGIN and (middle := self._plain(run)) is not None:
                    yield from one_by_one(run[:_MARGIN])
                    yield middle
                    done, run = done + len(middle), run[-_MARGIN:]
                yield from one_by_one(run)
        except csv.Error as error:
            raise InputError(
                f"{self.name}, row {done + 1}: a quotation mark is misplaced or never closed, or a cell is "
                f"too long ({error}). Correct the row, or save the table again as CSV."
            ) from error

    def _plain(self, run: list[str]) -> pa.Table | None:
        """Return the cells between the margins, if all lines are of a kind that Arrow and Python's reader agree on."""
        if self.separator not in ",;\t|" or max(map(len, run)) > csv.field_size_limit():
            return None
        lines, mark = pa.array(run), self.separator
        cell = rf'(?:"(?:[^"\n]|"")*"|[^ "{mark}\n][^"{mark}\n]*|)'
        text = "".join(run)
        tricky = [rf"^{cell}(?:[{mark}]{cell})*\n?$"] if '"' in text or " " in text else []
        for pattern in (*tricky, "[0-9A-Za-z]"):
            if not pc.all(pc.match_substring_regex(lines, pattern)).as_py():
                return None
        names = [*map(str, range(len(next(csv.reader(run[:1], delimiter=mark)))))]
        try:
            return arrow_csv.read_csv(
                pa.py_buffer("".join(run[_MARGIN:-_MARGIN]).encode()),
                arrow_csv.ReadOptions(column_names=names, block_size=32 * _BLOCK_BYTES, use_threads=False),
                arrow_csv.ParseOptions(delimiter=mark),
                arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
            )
        except pa.ArrowInvalid:  # The rows differ in length.
            return None


def open_delimited(opener: Opener, name: str, encoding: str | None, separator: str | None) -> Delimited:
    """Work out whichever of the encoding and the separator is not given."""
    notices: tuple[str, ...] = ()
    given, encoding = encoding, encoding or _detect_encoding(opener, name)
    if encoding == "cp1252" and not given:
        notices = (f"Read {name} as Windows-1252. If letters look wrong, pass --encoding.",)
    separator = _SEPARATOR_NAMES.get(separator or "", separator) or _detect_separator(opener, name, encoding)
    if len(separator) != 1 or separator in '"\r\n':
        raise InputError(f"--separator must be one character, 'tab' or 'space', not {quoted(separator)}.")
    return Delimited(opener, name, encoding, separator, notices)


def decoded_lines(data: bytes, name: str, encoding: str | None) -> Iterator[str]:
    """Yield the lines of a text file in another format."""
    opener = partial(io.BytesIO, data)
    return _lines(opener, name, encoding or _detect_encoding(opener, name))


def _detect_encoding(opener: Opener, name: str) -> str:
    """Judge by the first block that is not UTF-8. A file's only accent may be on its last line."""
    try:
        with opener() as file:
            for _ in codecs.iterdecode(iter(partial(file.read, _BLOCK_BYTES), b""), "utf_8"):
                pass
        return "utf_8"
    except UnicodeDecodeError as error:
        data = error.object
    # No threshold: tables of codes and symbols look like noise to a detector that expects prose.
    matches = from_bytes(data, cp_isolation=_ENCODINGS, threshold=float("inf"), preemptive_behaviour=False)
    if not matches:
        raise InputError(
            f"{name} is not text in UTF-8, UTF-16 or Windows-1252, nor a workbook or a Parquet file. "
            "If it is text, name its encoding with --encoding."
        )
    return min((match.encoding for match in matches), key=_ENCODINGS.index)


def _detect_separator(opener: Opener, name: str, encoding: str) -> str:
    lines = list(islice(filter(str.strip, _lines(opener, name, encoding)), _SAMPLE_LINES))
    # Lists inside cells, such as a|b|c, can outnumber the real separator, but the header lacks theirs.
    marks = [mark for mark in _SEPARATORS if all(mark in line for line in lines)] or _SEPARATORS
    # The detector's time grows with the square of a word's length.
    sample = re.sub(r"[^\s,;|\"]{60,}", "x", "".join(lines).replace("\0", ""))[:_SAMPLE_CHARACTERS]
    dialect = Detector().detect(sample, delimiters=marks)
    if dialect is None:
        raise InputError(f"{name}: cannot tell what separates the columns. Name it with --separator.")
    # With none, the table has one column, which a comma will not split.
    return str(dialect.delimiter or ",")


def _lines(opener: Opener, name: str, encoding: str) -> Iterator[str]:
    return chain.from_iterable(_runs(opener, name, encoding))


def _runs(opener: Opener, name: str, encoding: str) -> Iterator[list[str]]:
    """Yield the lines some megabytes at a time, and fewer at first."""
    longest, size, done = 200 * limits.COLUMNS.most, _BLOCK_BYTES // 16, 0
    try:
        with io.TextIOWrapper(opener(), encoding=encoding) as text:
            while block := text.read(size) + text.readline(longest):
                run = io.StringIO(block).readlines()
                if max(map(len, run)) >= longest:
                    raise InputError(
                        f"{name}, line {done + 1 + [len(line) >= longest for line in run].index(True)} is longer than "
                        f"{longest:,} characters, the limit. A table has one row on each line, and at most "
                        f"{limits.COLUMNS.most:,} columns."
                    )
                if not done and "\0" in run[0]:
                    raise InputError(
                        f"{name} is not a table: it holds binary data. If it is UTF-16 text without "
                        "a byte-order mark, pass --encoding utf-16-le."
                    )
                if "\ufeff" in block:
                    run = [line.removeprefix("\ufeff") or "\n" for line in run]
                yield run
                size, done = min(4 * size, 4 * _BLOCK_BYTES), done + len(run)
    except LookupError as error:
        raise InputError(f"--encoding {quoted(encoding)} is not the name of a text encoding.") from error
    except UnicodeError as error:
        raise InputError(f"{name} is not text in {encoding}. Name its encoding with --encoding.") from error
