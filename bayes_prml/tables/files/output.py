"""Results as CSV in which a user's text stays text when a spreadsheet opens it."""

from dataclasses import replace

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
    columns = [pa.array(_written(cells), pa.large_string()) for _, cells in frame.items()]
    lines = pc.binary_join_element_wise(*columns, pa.scalar(",", pa.large_string())).to_pylist()
    names = [",".join(_written(pd.Series(frame.columns, dtype=TEXT)))] if header else []
    return "\n".join([*names, *lines, ""])


def _written(cells: pd.Series) -> pd.Series:
    if cells.dtype.kind in "iuf":
        text = pd.Series(
            pd.array(pc.cast(pa.array(cells, from_pandas=True), pa.string()), dtype=TEXT)
        ).fillna("")
        whole = cells.dtype.kind == "f" and (cells == cells.round()).any()
        return text.str.replace(r"^(-?[0-9]+)$", r"\1.0", regex=True) if whole else text
    text = cells.astype(TEXT).fillna("")
    if plain_floats(text) is not None or not text.str.contains(f'^(?:{_FORMULA})|[",\r\n]').any():
        return text
    # A lone carriage return would start a new row for some readers.
    text = text.str.replace("\r\n?", "\n", regex=True)
    text = text.mask(text.str.match(f"(?:{_FORMULA})") & ~text.str.fullmatch(_SIGNED_NUMBER), "'" + text)
    return text.mask(text.str.contains('[",\n]'), '"' + text.str.replace('"', '""', regex=False) + '"')
