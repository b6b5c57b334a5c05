"""What a forecast has to beat: the last season again, or the last value."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from bayes_prml.core.arrays import Floats

_HORIZONS = 24


def repeated(steps: ArrayLike, y: Floats, coming: ArrayLike, periods: Iterable[float]) -> Floats:
    """Repeat the last value or the last of one of the `periods`, whichever did best so far ahead in the past."""
    past, ahead = np.asarray(steps, dtype=float), np.asarray(coming) - np.max(steps)
    span = float(np.ptp(past))
    tried = np.unique(np.minimum(np.ceil(np.linspace(1, ahead.max(), _HORIZONS)), max(span // 3, 1)))
    seasons = [round(period) for period in periods if 1.5 * period <= span]
    judged = past >= past[0] + max([tried[-1], *(season * np.ceil(tried[-1] / season) for season in seasons)])

    def error(season: int) -> float:
        earlier = np.interp(past[judged, None] - season * np.ceil(tried / season), past, y)
        return float(np.square(y[judged, None] - earlier).sum())

    best = min([1, *seasons], key=error)
    return np.asarray(np.interp(past[-1] + ahead - best * np.ceil(ahead / best), past, y))
