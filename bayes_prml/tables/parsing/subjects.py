"""Finds a column that seems to say which subject each row belongs to."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from bayes_prml import limits
from bayes_prml.core.arrays import Ints
from bayes_prml.tables.parsing.cells import Cells
from bayes_prml.tables.parsing.dates import looks_like_dates
from bayes_prml.tables.parsing.numbers import is_number
from bayes_prml.tables.parsing.table import Table

_SUBJECT = re.compile(
    r"(?i:(?:.*[\W_])?(?:id|uid|uuid)|id[\W_].*|(?:subject|subj|patient|participant|person|individual|respondent|"
    r"animal|customer|client|user|household|firm|device)[\W_]?(?:id|no\.?|nr\.?|num|number|name|code)?)|.*[a-z]I[dD]"
)
# This only decides how a model is scored, so it looks at the start of a large table.
_MOST_ROWS, _MOST_COLUMNS = 20_000, 200
# A column with fewer values is an ordinary category, unless its name says otherwise.
_FEWEST_SUBJECTS = 10
# One subject seldom has more of the rows than this.
LARGEST_SHARE = 0.25
# So many repeats cannot all agree in another column by chance.
_FEWEST_REPEATS, _MOST_REPEATS = 30, 500


def numbers_subjects(name: str, values: pd.Series) -> bool:
    """Say whether a column of numbers is named as an identifier, and repeats as the numbers of subjects do."""
    return bool(
        _SUBJECT.fullmatch(name)
        and 3 <= (known := values.dropna()).nunique() <= min(0.7 * len(known), limits.CATEGORIES.most)
        and (known % 1 == 0).all()
    )


def repeated_identifier(table: Table, besides: Collection[str]) -> str | None:
    """Return the likeliest such column, if there is one."""
    names = [name for name in table.cells.columns[:_MOST_COLUMNS] if name not in besides]
    codes = np.array([pd.factorize(table.cells[name].iloc[:_MOST_ROWS])[0] for name in names])
    found = []
    for name, own in zip(names, codes, strict=True):
        count, named = own.max() + 1, bool(_SUBJECT.fullmatch(name))
        if not (3 if named else _FEWEST_SUBJECTS) <= count <= 0.7 * np.count_nonzero(own >= 0):
            continue
        if named or (
            np.bincount(own + 1).max() <= LARGEST_SHARE * len(own)
            and _acts_like_one(table.column(name), own, codes)
        ):
            found.append((named, int(count), name))
    return max(found)[2] if found else None


def _in_runs(own: Ints) -> bool:
    """Whether each value's rows stand together, as one subject's usually do."""
    return bool(np.count_nonzero(np.diff(own)) <= 1.1 * own.max())


def _has_traits(own: Ints, codes: Ints) -> bool:
    """Whether some other column varies between the values and never within one, as a subject's sex or diet does."""
    _, first, value = np.unique(own, return_index=True, return_inverse=True)
    repeats = np.flatnonzero(first[value] != np.arange(len(own)))
    repeats = repeats[:: 1 + len(repeats) // _MOST_REPEATS]
    if len(repeats) < _FEWEST_REPEATS:
        return False
    constant = codes[(codes[:, repeats] == codes[:, first[value[repeats]]]).all(axis=1)]
    sizes = (np.unique(other, return_counts=True)[1] for other in constant)
    return any(len(each) < len(first) and each.max() < 0.8 * len(own) for each in sizes)


def _acts_like_one(cells: Cells, own: Ints, codes: Ints) -> bool:
    """Labels need one of the two signs, and so do numbers that count up from 0 or 1. Other whole numbers need both."""
    signs = _in_runs(own) + _has_traits(own, codes)
    if not signs or looks_like_dates(cells):
        return False
    values = cells.filled.drop_duplicates()
    if not is_number(values).any():
        return True
    whole = values[values.str.fullmatch(r"[0-9]{1,15}(?:\.0)?")].to_numpy(dtype=float)
    return len(whole) == len(values) and bool(
        signs == 2 or (whole.min() <= 1 and whole.max() <= 1.25 * len(whole))
    )
