"""Times of day and durations, such as 14:30, 58:20 and 1:02:10, as hours."""

import numpy as np
import pandas as pd

from bayes_prml.core.arrays import Floats
from bayes_prml.tables.parsing.cells import Cells

CLOCK = "h:mm"
# pandas writes a duration with its days in front.
PATTERN = r"(?:-?[0-9]{1,5} days? \+?)?[0-9]{1,4}:[0-5][0-9](?::[0-5][0-9])?(?:\.[0-9]+)?(?: ?[AaPp][Mm])?"
_PARTS = r"(?:(-?\d+) days? \+?)?(\d+):(\d+)(?::(\d+))?(\.\d+)? ?([AaPp])?"

# What a column shows of its notation. With short times alone, 58:20 may be hours or minutes, and nothing says which.
_SHORT, _LONG, _HOURS, _MINUTES = "h:mm", "h:mm:ss", "h:mm or h:mm:ss", "m:ss or h:mm:ss"


def read_clock(cells: Cells, text: pd.Series, trained: str) -> tuple[Floats, str]:
    """Return the hours and the notation, which is the `trained` one if there is any."""
    parts = text.str.extract(_PARTS)
    days, first, second, third, fraction = (parts[k].fillna("0").to_numpy(dtype=float) for k in range(5))
    long, fractional = (parts[k].fillna("").ne("").to_numpy(dtype=bool) for k in (3, 4))
    half = parts[5].fillna("").str.lower().to_numpy(dtype=str)
    first = np.where(half == "", first, first % 12 + 12 * (half == "p"))
    as_hours = 24 * days + first + second / 60 + (third + fraction) / 3600
    as_minutes = first / 60 + (second + fraction) / 3600
    short, seconds = ~long & (half == ""), (third + fraction > 0) & long
    notation = trained or _notation(as_hours, short, seconds.any(), (short & fractional).any())
    if (unlike := {_SHORT: seconds, _LONG: short}.get(notation, short & long)).any():
        cells.refuse(
            pd.Series(unlike, index=text.index),
            f"is ambiguous: the model was fitted on times like {'58:20' if notation == _SHORT else '1:02:10'} alone, "
            "so nothing shows whether 58:20 counts hours or minutes",
            "Write the times as in the training table.",
        )
    return np.where(short & (fractional | (notation == _MINUTES)), as_minutes, as_hours), notation


def _notation(hours: Floats, short: np.ndarray, has_seconds: bool, has_fractions: bool) -> str:
    """Beside long times, short ones count whichever unit puts them nearer to those."""
    if has_fractions or not has_seconds:
        return _MINUTES if has_fractions else _SHORT
    if not short.any():
        return _LONG
    return _MINUTES if np.median(hours[short]) > np.sqrt(60) * np.median(hours[~short]) else _HOURS
