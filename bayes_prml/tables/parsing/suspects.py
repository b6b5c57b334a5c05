"""Notices of cells that were read as they stand, although they may mean something else."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from bayes_prml.core.outliers import wild
from bayes_prml.errors import in_rows, listed, quoted
from bayes_prml.tables.parsing.cells import BLANKS, GAPS, NOTHINGS, Cells
from bayes_prml.tables.parsing.notices import Change

_MOST_NAMED = 3


def far_values(cells: Cells, values: pd.Series) -> Iterator[str]:
    """Name the numbers or dates that lie far from the rest of their column: typing errors, or codes for a gap."""
    dates = values.dtype.kind == "M"
    numbers = np.asarray((values - values.min()).dt.days if dates else values, dtype=float)
    far, negative = wild(numbers), numbers[numbers < 0]
    # A code such as −1 or −200 is near a column that runs into the thousands, but is its only negative value.
    if len(negative) > 2 and np.ptp(negative) == 0 and len(np.unique(numbers[numbers >= 0])) >= 10:
        far |= numbers < 0
    for value in pd.unique(numbers[far])[:_MOST_NAMED]:
        places = np.flatnonzero(numbers == value)
        shown = str(values.iloc[places[0]].date()) if dates else f"{value:.15g}"
        other = "" if len(places) > 1 else "; if it is a slip, correct it"
        yield (
            f"{cells.place}, {in_rows(cells.values.index[places])}: {shown} lies far from the column's other values, "
            f"and was fitted as it stands. If it marks a gap, empty the cell or pass --missing {shown}{other}."
        )


def gap_words(cells: Cells, labels: pd.Categorical, *, verbatim: bool) -> Iterator[str]:
    """Say what became of words such as NA or None in a column of labels, where they may be labels too."""
    if cells.values.dtype.kind not in "O":
        return
    doubtful = cells.text.isin((GAPS | NOTHINGS) - BLANKS).to_numpy(dtype=bool)
    if verbatim and doubtful.any():
        yield (
            f"In {quoted(cells.name)}, kept {listed(cells.text[doubtful].unique())} as a label, since the column is "
            "--categorical. If it marks a gap, name it with --missing."
        )
    elif words := [word for word in cells.text[doubtful & labels.isna()].unique() if word.isalpha()]:
        yield Change(
            f"In {quoted(cells.name)}, took {listed(words)} as a gap. If it is a label, spell it otherwise or name "
            "the column in --categorical."
        )
