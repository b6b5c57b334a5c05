"""Read a loss matrix whose rows and columns are named by class."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from bayes_prml.core.arrays import Floats
from bayes_prml.errors import InputError, PathLike, listed
from bayes_prml.tables.files.source import ReadOptions, read_table
from bayes_prml.tables.parsing.categories import match_labels, read_labels
from bayes_prml.tables.parsing.cells import Cells
from bayes_prml.tables.parsing.numbers import read_numbers

_LAYOUT = "The header names the predicted classes, and the first column the true ones."


def read_loss(source: PathLike, classes: Sequence[Any] | np.ndarray, *, decimal: str | None = None) -> Floats:
    """Return `loss[k, j]`, the cost of saying `classes[j]` when `classes[k]` is true.

    The file's first row names the predicted classes and its first column the true ones, in any order.
    """
    # Classes may be numbers, which would not pass for a header unless it is pointed out.
    table = read_table(source, ReadOptions(header_row=1, decimal=decimal))
    labels = [str(label) for label in classes]
    corner, *predicted = table.cells.columns
    columns = _positions(Cells(pd.Series(predicted, dtype=object), corner, table.name), labels, "column")
    rows = _positions(table.column(corner), labels, "row")
    costs = []
    for position in columns:
        cells = table.column(predicted[position])
        values = read_numbers(cells, table.style).values
        if np.isnan(values).any():
            cells.refuse(pd.Series(np.isnan(values)), "is not a cost", "Fill every cell; 0 means no loss.")
        costs.append(values[rows])
    return np.column_stack(costs)


def _positions(cells: Cells, classes: list[str], what: str) -> list[int]:
    """Return where each class stands among the labels in `cells`."""
    matched, unknown = match_labels(read_labels(cells, frozenset()), classes)
    labels = list(matched)
    faults = {
        f"has a {what} for the unknown class": unknown,
        f"has no {what} for the class": [label for label in classes if label not in labels],
        f"has more than one {what} for the class": [label for label in classes if labels.count(label) > 1],
    }
    for fault, named in faults.items():
        if named:
            raise InputError(
                f"{cells.source} {fault} {listed(named)}. "
                f"The model's classes are {listed(classes, 20)}. {_LAYOUT}"
            )
    return [labels.index(label) for label in classes]
