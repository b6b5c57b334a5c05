"""Long tails, and values that lie so far from the rest of their column that they must not set its scale."""

import numpy as np
from scipy.special import ndtri

from bayes_prml.core.arrays import Floats, Mask

# A wild value lies beyond a gap this many times as wide as the range of all the values short of it. A long tail
# has gaps too, but they grow with the range, so it seldom has one this wide.
_GAP = 5.0
_FEWEST_VALUES = 6


def wild(values: Floats) -> Mask:
    """Mark the values, such as a stray −999, that a wide gap parts from at least four fifths of the distinct ones."""
    distinct = np.unique(values[~np.isnan(values)])
    if len(distinct) < _FEWEST_VALUES:
        return np.zeros(len(values), dtype=bool)
    return np.asarray((values > _last_tame(distinct)) | (values < -_last_tame(-distinct[::-1])))


def _last_tame(ascending: Floats) -> float:
    tail = len(ascending) // 5
    upper, bottom = ascending[-tail - 1 :], ascending[tail // 2]
    beyond = np.flatnonzero(np.diff(upper) > _GAP * (upper[:-1] - bottom))
    return float(upper[beyond[0] if len(beyond) else -1])


def tame_moments(X: Floats) -> tuple[Floats, Floats]:
    """Return each column's mean and variance, without its wild values."""
    means, variances = X.mean(axis=0), X.var(axis=0)
    for k, column in enumerate(X.T):
        if (far := wild(column)).any():
            means[k], variances[k] = column[~far].mean(), column[~far].var()
    return means, variances


def tail_reaches(X: Floats) -> Floats:
    """Return how many quartiles from its median each column reaches: upwards for all columns, then downwards."""
    quantiles = np.array(
        [np.quantile(np.unique(side), [0.5, 0.75, 1]) for side in np.hstack([X, -X]).T]
    ).reshape(-1, 3)
    median, quartile, last = quantiles.T
    return np.asarray((last - median) / np.where(quartile > median, quartile - median, np.inf))


def long_reach(n_rows: int) -> float:
    """Return the reach past which a tail is long: well beyond that of so many Gaussian values."""
    return max(1.4 * float(ndtri(1 - 0.5 / n_rows) / ndtri(0.75)), 2.5)


def has_long_tail(X: Floats) -> bool:
    return bool(np.any(tail_reaches(X) > long_reach(len(X))))


def weighted_median(values: Floats, weights: Floats) -> float:
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))


def typical_distance(values: Floats, weights: Floats, centre: float) -> float:
    """Return the median distance from `centre` of the values that differ from it, or else any positive size."""
    apart = values != centre
    return (
        weighted_median(np.abs(values - centre)[apart], weights[apart]) if apart.any() else abs(centre) or 1.0
    )


def winsorised(values: Floats, weights: Floats) -> Floats:
    """Pull the values in to within five typical distances of their median, which is 3.4 deviations of a Gaussian."""
    centre = weighted_median(values, weights)
    reach = 5 * typical_distance(values, weights, centre)
    return np.clip(values, centre - reach, centre + reach)


def trust(y: Floats, weights: Floats, known: Floats) -> Floats:
    """Return each target's relative precision before any fit, when the noise may be as large as y's own scatter."""
    return 1 / (1 + known / typical_distance(y, weights, weighted_median(y, weights)) ** 2)
