"""Columns that a model cannot learn from: identifiers, free text, and those with one value."""

import re

import numpy as np
import pandas as pd

from bayes_prml.core.arrays import Floats
from bayes_prml.errors import counted
from bayes_prml.tables.parsing.cells import Cells
from bayes_prml.tables.parsing.columns import Column

_IDENTIFIER = re.compile(
    r"(?i:(?:.*[\W_])?(?:id|uid|uuid|key)|id[\W_].*|(?:row|record|case|obs|sample|serial)[\W_]?"
    r"(?:id|no\.?|nr\.?|num|number|names?))|.*[a-z]I[dD]"
)
# A measurement may have such a name too, so these must count up in ones.
_COUNTER = re.compile(
    r"(?i:row|idx|#|obs|observation|record|case|sample|serial|subject|patient|item|entry"
    r"|.*(?:id|no\.?|nr\.?|num|number|index))"
)
_MANY_LABELS = 20
# Numbers that go with the target so closely, in rank, are a measurement.
_TELLING = 0.5


def identifies_rows(cells: Cells, target: Floats | None) -> str | None:
    """Give the reason, if the column only tells the rows apart. Its name raises the question, and its values decide."""
    if cells.name.startswith("Unnamed: "):
        return "it has no name in the header"
    if re.fullmatch(r"__index_level_\d+__|__null_dask_index__", cells.name):
        return "it is the index of the DataFrame that was saved"
    if not ((named := _IDENTIFIER.fullmatch(cells.name)) or _COUNTER.fullmatch(cells.name)):
        return None
    # Some rows may have been entered twice.
    if (text := cells.filled).nunique() <= 0.9 * len(text):
        return None
    if text.str.contains(r"[.,][0-9]*[1-9]").any():
        return None
    text = text[text.str.fullmatch(r"-?[0-9]{1,15}(?:\.0)?")]
    whole = text.to_numpy(dtype=float)
    counts = len(whole) > 1 and np.median(np.diff(np.sort(whole))) == 1
    measures = target is not None and _measures(whole, target[text.index])
    return "it identifies the rows" if counts or (named and not measures) else None


def _measures(numbers: Floats, target: Floats) -> bool:
    """Numbers that were given out after sorting by the target follow it without a single exception."""
    steps = np.diff(target[np.argsort(numbers)])
    if not ((steps > 0).any() and (steps < 0).any()) or len(numbers) < _MANY_LABELS:
        return False
    return bool(abs(pd.Series(numbers).corr(pd.Series(target), method="spearman")) > _TELLING)


def tells_nothing(column: Column, values: pd.Series, wanted: bool) -> str | None:
    """Give the reason, if the values never differ or, as labels that were not `wanted`, hardly repeat."""
    if column.kind != "category" and values.min() < values.max():
        return None
    filled, distinct = values.count(), values.nunique()
    if not filled:
        return "it is empty"
    # One value among gaps is a tick box, which does tell rows apart.
    if distinct == 1:
        return "it has only one value" if filled == len(values) else None
    if column.kind != "category" or wanted:
        return None
    wordy = np.mean([label.count(" ") for label in column.categories]) >= 4
    unrepeated = distinct == filled or (distinct > _MANY_LABELS and distinct > filled / 2)
    if unrepeated or (wordy and distinct > 5 * _MANY_LABELS):
        what = "is free text" if wordy else "looks like an identifier or free text"
        return f"it {what} ({distinct:,} different values in {counted(filled, 'row')})"
    return None
