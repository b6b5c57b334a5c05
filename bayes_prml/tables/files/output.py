"""Results as CSV in which a user's text stays text when a spreadsheet opens it."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from typing import BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayes_prml.tables.parsing.cells import TEXT, Style
from bayes_prml.tables.parsing.numbers import plain_floats
from bayes_prml.tables.parsing.table import Table

_FORMULA = r"\t|\s*[=+\-@＝＋－＠]"
_SIGNED_NUMBER = r" *[+-](?:[0-9., ]*(?:[0-9][eE][+-]?[0-9]+)? ?%?|-+) *"


def echoed(table: Table) -> pd.DataFrame:
    """Return the cells, with stored times as text that has as many digits in every part of the table."""
    cells = table.cells.copy(deep=False)
    for name in (name for name, dtype in cells.dtypes.items() if dtype.kind in "Mm"):
        times, own = replace(table, style=Style()).with_examples(name)
        cells[name] = times.text[own]
    return cells


def beside(cells: pd.DataFrame, results: pd.DataFrame) -> pd.DataFrame:
    """Put `results` to the right of `cells`; an input named like a result gets the prefix "input_"."""
    taken = {*cells.columns, *results.columns}
    renamed = {}
    for name in cells.columns.intersection(results.columns):
        free = ("input_" * repeats + name for repeats in range(1, len(taken) + 1))
        renamed[name] = next(candidate for candidate in free if candidate not in taken)
        taken.add(renamed[name])
    return pd.concat([cells.rename(columns=renamed), results.set_axis(cells.index)], axis=1)


def csv_text(frame: pd.DataFrame, *, header: bool = True) -> str:
    """Write `frame` as CSV, with an apostrophe before any text that a spreadsheet would run as a formula.

    Arrow's own writer would put quotation marks around all text, and so around every number that is echoed.
    """
    columns = [_written(cells) for _, cells in frame.items()]
    lines = pc.binary_join_element_wise(*columns, _text(",")).to_pylist()
    names = [",".join(_written(pd.Series(frame.columns, dtype=TEXT)).to_pylist())] if header else []
    return "\n".join([*names, *lines, ""])


@contextmanager
def writing_csv(file: BinaryIO) -> Iterator[Callable[[pd.DataFrame], None]]:
    """Yield a function that takes one batch of rows after another. A thread writes each while the next is made."""
    last: Future[int] | None = None

    def write(frame: pd.DataFrame) -> None:
        nonlocal last
        first = last is None
        if last is not None:
            last.result()
        last = thread.submit(lambda: file.write(csv_text(frame, header=first).encode(errors="replace")))

    with ThreadPoolExecutor(1) as thread:
        yield write
    if last is not None:
        last.result()


def _text(letters: str) -> pa.Scalar:
    return pa.scalar(letters, pa.large_string())


def _written(cells: pd.Series) -> pa.Array:
    if cells.dtype.kind not in "iuf":
        return pa.array(_guarded(cells.astype(TEXT).fillna("")), pa.large_string())
    text = pc.cast(pa.array(cells, from_pandas=True), pa.large_string())
    if cells.dtype.kind == "f" and (cells == cells.round()).any():
        whole = pc.ascii_is_decimal(pc.ascii_ltrim(text, "-"))
        text = pc.if_else(whole, pc.binary_join_element_wise(text, _text(".0"), _text("")), text)
    return text.fill_null("")


def _guarded(text: pd.Series) -> pd.Series:
    numbers = plain_floats(text)
    words = text if numbers is None else text[np.isnan(numbers)]
    if not words.str.contains(f'^(?:{_FORMULA})|[",\r\n]').any():
        return text
    # A lone carriage return would start a new row for some readers.
    text = text.str.replace("\r\n?", "\n", regex=True)
    text = text.mask(text.str.match(f"(?:{_FORMULA})") & ~text.str.fullmatch(_SIGNED_NUMBER), "'" + text)
    return text.mask(text.str.contains('[",\n]'), '"' + text.str.replace('"', '""', regex=False) + '"')
