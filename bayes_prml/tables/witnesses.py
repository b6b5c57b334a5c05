"""A few cells that show how a whole column is written, so that any part of it can be read as the whole would be.

One "31/01/2024" settles the order of every date in its column, and one "1,5" the meaning of every "1,234".
"""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from bayes_prml.tables.cells import Cells
from bayes_prml.tables.columns import Column, find_columns
from bayes_prml.tables.dates import date_forms
from bayes_prml.tables.numbers import number_forms
from bayes_prml.tables.reading.source import Table

# No column that can be read has so many forms.
MOST_FORMS = 100
_UNITS = ("D", "s", "ms", "us")


def gather_witnesses(tables: Iterable[Table], columns: Sequence[Column]) -> dict[str, pd.Series]:
    """Return the first cell of each form, for the model's `columns` and for any stored times.

    A table that comes in one piece needs none.
    """
    found: dict[str, pd.Series] = {}
    seen: dict[str, set[int]] = {}
    for count, table in enumerate(tables):
        if not count:
            names = find_columns(table.with_zeros_for(column.name for column in columns), columns)
            wanted = {
                name: column for name, column in zip(names, columns, strict=True) if name in table.cells
            }
            times = [name for name, dtype in table.cells.dtypes.items() if dtype.kind in "Mm"]
            wanted = {name: Column(name, "date") for name in times} | wanted
        for name, column in wanted.items():
            first = forms(table.column(name).without(column.missing), column.kind).drop_duplicates()
            known = seen.setdefault(name, set())
            if len(new := first[~first.isin(known)].iloc[: MOST_FORMS - len(known)]):
                known.update(new)
                cells = table.cells[name].loc[new.index]
                found[name] = pd.concat([found[name], cells]) if name in found else cells
    return found if count else {}


def forms(cells: Cells, kind: str) -> pd.Series:
    """Return a number for each cell, equal for cells that say the same about how a column of this kind is written."""
    values = cells.values
    if values.dtype.kind in "Mm":  # pandas writes all of them with as many digits as one needs.
        ticks = values.to_numpy(dtype=f"{values.dtype.kind}8[{values.dt.unit}]")
        traits = pd.DataFrame(
            {unit: ticks == ticks.astype(f"{values.dtype.kind}8[{unit}]") for unit in _UNITS}
        )
    elif values.dtype.kind in "biuf" or kind == "category":
        traits = pd.DataFrame(index=range(len(values)))
    else:
        traits = date_forms(cells.filled) if kind == "date" else number_forms(cells.filled)
    found = values.isna().to_numpy().astype(np.uint64)
    if traits.size:
        found[traits.index] += pd.util.hash_pandas_object(traits, index=False).to_numpy()
    return pd.Series(found.view(np.int64), index=values.index)
