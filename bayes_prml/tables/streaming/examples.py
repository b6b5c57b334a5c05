"""A few cells that show how a whole column is written, so that any part of it can be read as the whole would be.

One "31/01/2024" settles the order of every date in its column, and one "1,5" the meaning of every "1,234".
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bayes_prml.tables.parsing.cells import Cells
from bayes_prml.tables.parsing.columns import Column
from bayes_prml.tables.parsing.dates import date_forms
from bayes_prml.tables.parsing.matching import find_columns
from bayes_prml.tables.parsing.numbers import TOP, number_forms, plain_numbers
from bayes_prml.tables.parsing.table import Table

# No column that can be read has so many forms.
MOST_FORMS = 100
_UNITS = ("D", "s", "ms", "us")


def gather_examples(table: Table, columns: Sequence[Column]) -> dict[str, pd.Series]:
    """Return the first cell of each form, among `table` and its own examples, for `columns` and any stored times."""
    names = find_columns(table.with_zeros_for(column.name for column in columns), columns)
    wanted = {name: Column(name, "date") for name, dtype in table.cells.dtypes.items() if dtype.kind in "Mm"}
    wanted |= {name: column for name, column in zip(names, columns, strict=True) if name in table.cells}
    found = {}
    for name, column in wanted.items():
        values = table.among_examples(name)
        if column.kind == "number" and not (table.style.missing + column.missing) and plain_numbers(values):
            values = values.iloc[:TOP]
        cells = Cells(values.infer_objects(), name, table.name).without(table.style.missing + column.missing)
        found[name] = values[~forms(cells, column.kind).duplicated()].iloc[:MOST_FORMS]
    return found


def speaks_for_itself(table: Table, columns: Sequence[Column]) -> bool:
    """Say whether no other rows could change how these are read, which holds for labels and for plain numbers."""
    names = find_columns(table.with_zeros_for(column.name for column in columns), columns)
    return not any(dtype.kind in "Mm" for dtype in table.cells.dtypes) and all(
        column.kind == "category"
        or (
            column.kind == "number"
            and not column.unit
            and (table.cells[name].dtype.kind in "biuf" or plain_numbers(table.cells[name]))
        )
        for name, column in zip(names, columns, strict=True)
        if name in table.cells
    )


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
