"""How far a series may stray from its forecast, judged by how far it has strayed from a straight line."""

from dataclasses import dataclass

import numpy as np

from bayes_prml.core.arrays import Floats
from bayes_prml.core.sparse_rows import dense

_STRETCHES = 6


@dataclass(frozen=True)
class Drift:
    """A random walk that starts at the `last` training value of one input. Its variance grows by `rate` per unit."""

    column: int
    last: float
    rate: float

    def variance(self, X: Floats) -> Floats:
        dates: Floats = dense(X[:, [self.column]])[:, 0]
        return self.rate * np.maximum(dates - self.last, 0.0)

    def root(self, X: Floats) -> Floats:
        """Return R with RRᵀ the covariance of the walk between the rows."""
        variances, row = np.unique(self.variance(X), return_inverse=True)
        return np.tril(np.tile(np.sqrt(np.diff(variances, prepend=0.0)), (len(variances), 1)))[row]


def drift_rate(dates: Floats, levels: Floats, weights: Floats) -> float:
    """Return the rate of a random walk under which the levels' means would move as they do from stretch to stretch.

    Of a walk, the means of neighbouring stretches of length d differ with the variance 2/3 rate × d. Independent noise
    adds to that, so its share is taken off.
    """
    distinct, place = np.unique(dates, return_inverse=True)
    if len(distinct) < 2 * _STRETCHES:
        return 0.0
    stretch = place * _STRETCHES // len(distinct)
    totals = np.bincount(stretch, weights)
    middles, means = (np.bincount(stretch, weights * each) / totals for each in (dates, levels))
    order = np.argsort(dates, kind="stable")
    noise = np.mean(np.diff(levels[order]) ** 2) / 2 * np.bincount(stretch, weights**2) / totals**2
    lengths = np.diff(middles)
    moves = np.diff(means) - lengths * (means[-1] - means[0]) / lengths.sum()
    # The line's slope has used up one of the moves.
    scatter = np.sum(moves**2) * len(moves) / (len(moves) - 1) - np.sum(noise[1:] + noise[:-1])
    return float(max(1.5 * scatter / lengths.sum(), 0.0))
