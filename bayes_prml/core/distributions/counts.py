"""The distribution of a count."""

from dataclasses import dataclass
from functools import cached_property, singledispatch
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from bayes_prml.core.arrays import Floats
from bayes_prml.core.distributions.base import Distribution
from bayes_prml.core.tracing import step

# Past this, a count is as good as a continuous amount.
_VAST_COUNT = 1e12


@dataclass(frozen=True, eq=False)
class NegativeBinomial(Distribution):
    """Counts with this mean `rate`, and the variance rate + dispersion × rate²."""

    rate: Floats
    dispersion: Floats

    def mean(self) -> Floats:
        return self.rate

    def std(self) -> Floats:
        return np.sqrt(self.rate * (1 + self.dispersion * self.rate))

    def ppf(self, q: ArrayLike) -> Floats:
        return count_quantile(self.rate, self.std(), *self._shapes, q)

    def cdf(self, x: ArrayLike) -> Floats:
        return np.asarray(stats.nbinom.cdf(x, *self._shapes))

    def logpdf(self, x: ArrayLike) -> Floats:
        return np.asarray(stats.nbinom.logpmf(x, *self._shapes))

    def mass(self, x: ArrayLike) -> Floats:
        return np.exp(self.logpdf(x))

    @cached_property
    def _shapes(self) -> tuple[Floats, Floats]:
        """SciPy's n and p. A variance within a millionth of Poisson's is raised to that, so that 1 − p keeps digits."""
        excess = step(np.maximum(self.dispersion * self.rate, 1e-6), "excess")
        return step(self.rate / excess, "successes"), step(1 / (1 + excess), "chance")


@singledispatch
def count_quantile(rate: Any, std: Any, n: Any, p: Any, q: Any) -> Floats:
    """Return the least count whose cdf reaches q, by bisection. SciPy's own search can run for ever.

    The quantiles of vast counts are those of the gamma distribution with the same mean and variance.
    """
    q, rate, std, n, p = np.broadcast_arrays(np.asarray(q, float), rate, std, n, p)
    inner = (q > 0) & (q < 1)
    # By Cantelli's inequality, the quantile lies within these many deviations of the mean.
    odds = np.sqrt(np.where(inner, q, 0.5) / np.where(inner, 1 - q, 0.5))
    low = np.floor(np.clip(rate - std / odds, 0, _VAST_COUNT))
    high = np.ceil(np.minimum(rate + std * odds, _VAST_COUNT))
    for _ in range(int(_VAST_COUNT).bit_length()):
        if not (low < high).any():
            break
        middle = (low + high) // 2
        reached = stats.nbinom.cdf(middle, n, p) >= q
        low, high = np.where(reached, low, np.minimum(middle + 1, high)), np.where(reached, middle, high)
    counts, rest = np.where(inner, high, 0.0), ~(inner & (high < _VAST_COUNT))
    smooth = stats.gamma.ppf(q[rest], (rate * p)[rest], scale=1 / p[rest])
    counts[rest] = np.maximum(np.round(smooth), counts[rest])
    return counts
