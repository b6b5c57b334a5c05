"""Notices of cells and columns that were read as they stand, although they may be mistakes."""

from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd

from bayes_prml.core.arrays import Floats
from bayes_prml.core.outliers import wild
from bayes_prml.errors import in_rows, listed, quoted
from bayes_prml.tables.parsing.cells import BLANKS, NO_VALUE, Cells
from bayes_prml.tables.parsing.notices import Change

_MOST_NAMED = 3
_FEWEST_ROWS, _MOST_ROWS = 20, 5_000
_A_COPY = 0.9999  # a correlation that leaves room for rounding


def far_values(cells: Cells, values: pd.Series, besides: Collection[float] = ()) -> Iterator[str]:
    """Name the numbers or dates that lie far from the rest of their column, as typing errors do."""
    dates = values.dtype.kind == "M"
    numbers = np.array((values - values.min()).dt.days if dates else values, dtype=float)
    numbers[np.isin(numbers, [*besides])] = np.nan
    for value in pd.unique(numbers[wild(numbers)])[:_MOST_NAMED]:
        places = np.flatnonzero(numbers == value)
        shown = str(values.iloc[places[0]].date()) if dates else f"{value:.15g}"
        other = "" if len(places) > 1 else "; if it is a slip, correct it"
        yield (
            f"{cells.place}, {in_rows(cells.values.index[places])}: {shown} lies far from the column's other values, "
            f"and was fitted as it stands. If it marks a gap, empty the cell or pass --missing {shown}{other}."
        )


def lost_classes(cells: Cells, labels: pd.Categorical) -> Iterator[str]:
    """Name the words, such as NA, that were taken as gaps in a target where they may be classes."""
    doubtful = cells.text.isin(NO_VALUE - BLANKS).to_numpy(dtype=bool) & labels.isna()
    if words := [word for word in cells.text[doubtful].unique() if word.isalpha()]:
        yield Change(
            f"In {quoted(cells.name)}, took {listed(words)} as a gap. If it is a class, spell it otherwise or name "
            "the column in --categorical."
        )


def copies_of_target(frame: pd.DataFrame, target: Floats) -> Iterator[str]:
    """Name the inputs that are the target again, in other units, on another scale or under other labels.

    A lone input is left alone, since a curve without noise is a proper thing to fit.
    """
    step = 1 + len(frame) // _MOST_ROWS
    y = pd.Series(target[::step])
    for name, values in frame.iloc[::step].reset_index(drop=True).items() if frame.shape[1] > 1 else ():
        known = values.notna() & y.notna()
        if known.sum() >= _FEWEST_ROWS and _is_copy(values[known], y[known]):
            yield Change(
                f"{quoted(name)} determines the target exactly, as a copy of it would. If new rows will not have "
                "it, leave it out, as --drop does."
            )


def _is_copy(values: pd.Series, y: pd.Series) -> bool:
    n_values, n_targets = values.nunique(), y.nunique()
    if min(n_values, n_targets) < 2:
        return False
    if n_values == n_targets <= len(y) / 5:
        return bool(len(pd.DataFrame({"x": values, "y": y}).drop_duplicates()) == n_targets)
    if values.dtype.kind != "f" or n_values < 10:
        return False
    return bool(abs(values.rank().corr(y.rank())) > _A_COPY) or bool(
        not wild(values.to_numpy()).any() and abs((values / values.abs().max()).corr(y)) > _A_COPY
    )
