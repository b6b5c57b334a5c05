"""Time zones. A model counts time on the clock of its training rows, since that is what daily seasons follow."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayes_prml.errors import listed
from bayes_prml.tables.parsing.cells import Cells
from bayes_prml.tables.parsing.columns import UTC, Column
from bayes_prml.tables.parsing.dates import Dates, minutes_of

_MINUTE, _HOUR = np.timedelta64(1, "m"), 60


def zones_of(dates: Dates) -> tuple[str, ...]:
    """Return the name of the zone, or else the offsets that occur."""
    offsets = np.unique(dates.offsets[~np.isnan(dates.offsets)])
    return (dates.zone,) if dates.zone else tuple(map(_written, offsets))


def on_the_clock_of(column: Column, dates: Dates, cells: Cells) -> NDArray[np.datetime64]:
    """Convert `dates` to the training table's clock. Those without a zone are taken to be on it."""
    stated = ~np.isnan(dates.offsets)
    in_utc = dates.values - np.nan_to_num(dates.offsets).astype(np.int64) * _MINUTE
    if not stated.any():
        return dates.values
    if not column.zones:
        if column.clock and not dates.zone and (dates.offsets == 0).any():
            cause = "is in UTC, but the training times had no zone, so the model's clock is unknown"
            _refuse(cells, dates.offsets == 0, cause)
        return dates.values
    if column.zones[0][0] not in "+-":
        local = pd.DatetimeIndex(in_utc, tz="UTC").tz_convert(column.zones[0]).tz_localize(None)
        return np.where(stated, local.to_numpy("M8[us]"), dates.values)
    known = np.array([*map(minutes_of, column.zones)])
    other = stated & ~np.isin(dates.offsets, known)
    # An hour's difference may be summer time, or the next zone.
    summer = (np.abs(dates.offsets - known[0]) == _HOUR) & (dates.offsets != 0) & (column.zones != UTC)
    if (unsure := other & (summer | (len(known) > 1))).any():
        cause = (
            f"has another offset than the training times ({listed(column.zones)}), and their zone is unknown"
        )
        _refuse(cells, unsure, cause)
    return np.where(other, in_utc + int(known[0]) * _MINUTE, dates.values)


def _refuse(cells: Cells, faulty: NDArray[np.bool_], cause: str) -> None:
    cells.refuse(pd.Series(faulty), cause, "Write the times on the training table's clock, without a zone.")


def _written(minutes: float) -> str:
    return "{}{:02}:{:02}".format("-" if minutes < 0 else "+", *divmod(abs(int(minutes)), _HOUR))
