"""Results as CSV in which a user's text stays text when a spreadsheet opens it."""

from dataclasses import replace

import pandas as pd

from bayes_prml.tables.parsing.cells import TEXT, Style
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
    """Write `frame` as CSV, with an apostrophe before any text that a spreadsheet would run as a formula."""
    safe = pd.DataFrame({position: _inert(cells) for position, (_, cells) in enumerate(frame.items())})
    names = _inert(pd.Series(frame.columns, dtype=TEXT))
    return str(safe.to_csv(index=False, header=header and list(names), lineterminator="\n"))


def _inert(cells: pd.Series) -> pd.Series:
    if cells.dtype.kind in "biufM":
        return cells
    # A lone carriage return would not be quoted, and so would start a new row.
    text = cells.astype(TEXT).fillna("").str.replace("\r\n?", "\n", regex=True)
    risky = text.str.match(f"(?:{_FORMULA})") & ~text.str.fullmatch(_SIGNED_NUMBER)
    return text.mask(risky, "'" + text)
