"""The Gaussian, and what the exponential, the square and a cut at 0 make of it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats
from scipy.special import ndtr, ndtri

from bayes_prml.core.arrays import Floats
from bayes_prml.core.distributions.base import Distribution
from bayes_prml.core.tracing import step


@dataclass(frozen=True, eq=False)
class Normal(Distribution):
    """Gaussians. Unlike SciPy's, a deviation may be 0."""

    loc: Floats
    scale: Floats

    def mean(self) -> Floats:
        return self.loc

    def std(self) -> Floats:
        return self.scale

    def ppf(self, q: ArrayLike) -> Floats:
        return self.loc + np.where(self.scale > 0, ndtri(q), 0.0) * self.scale

    def cdf(self, x: ArrayLike) -> Floats:
        return np.asarray(ndtr(self.scores(x)))

    def logpdf(self, x: ArrayLike) -> Floats:
        certain = np.where(self.loc == x, np.inf, -np.inf)
        with np.errstate(all="ignore"):
            density = -(self.scores(x) ** 2 + np.log(2 * np.pi)) / 2 - np.log(self.scale)
        return np.where(self.scale > 0, density, certain)

    def mass(self, x: ArrayLike) -> Floats:
        return np.asarray((self.scale == 0) & (self.loc == x), dtype=np.float64)

    def scores(self, x: ArrayLike) -> Floats:
        """Return how many deviations x lies above the mean."""
        with np.errstate(all="ignore"):
            return np.where(
                (self.scale == 0) & (self.loc == x), np.inf, (np.asarray(x) - self.loc) / self.scale
            )


@dataclass(frozen=True, eq=False)
class LogNormal(Distribution):
    """exp(z), for z ~ N(loc, scale²)."""

    loc: Floats
    scale: Floats

    def mean(self) -> Floats:
        return np.exp(self.loc + self.scale**2 / 2)

    def std(self) -> Floats:
        return self.mean() * np.sqrt(np.expm1(self.scale**2))

    def ppf(self, q: ArrayLike) -> Floats:
        return np.exp(Normal(self.loc, self.scale).ppf(q))

    def cdf(self, x: ArrayLike) -> Floats:
        with np.errstate(divide="ignore"):
            return Normal(self.loc, self.scale).cdf(np.log(np.maximum(x, 0.0)))

    def logpdf(self, x: ArrayLike) -> Floats:
        outside = np.asarray(x) <= 0
        z = np.log(np.where(outside, 1.0, x))
        return np.where(outside, -np.inf, Normal(self.loc, self.scale).logpdf(z) - z)


@dataclass(frozen=True, eq=False)
class SquaredNormal(Distribution):
    """least + max(z, 0)², for z ~ N(loc, scale²). So `least` itself has the probability of a negative z."""

    loc: Floats
    scale: Floats
    least: Floats

    def mean(self) -> Floats:
        return self.least + self._moments[0]

    def std(self) -> Floats:
        second, fourth = self._moments
        # Far from 0 the difference would cancel, and there z is never negative.
        uncut = 4 * (self.loc * self.scale) ** 2 + 2 * self.scale**4
        return np.sqrt(np.where(self.loc > 9 * self.scale, uncut, np.maximum(fourth - second**2, 0.0)))

    def ppf(self, q: ArrayLike) -> Floats:
        return self.least + np.square(np.maximum(self._root.ppf(q), 0.0))

    def cdf(self, x: ArrayLike) -> Floats:
        excess = np.asarray(x) - self.least
        return np.where(excess < 0, 0.0, self._root.cdf(np.sqrt(np.abs(excess))))

    def logpdf(self, x: ArrayLike) -> Floats:
        excess = np.asarray(x) - self.least
        z = np.sqrt(np.where(excess <= 0, 1.0, excess))
        at_least = np.where(excess == 0, stats.norm.logcdf(self._root.scores(0.0)), -np.inf)
        return np.where(excess <= 0, at_least, self._root.logpdf(z) - np.log(2 * z))

    def mass(self, x: ArrayLike) -> Floats:
        return np.where(self.least == x, self._root.cdf(0.0), 0.0)

    @property
    def _root(self) -> Normal:
        return Normal(self.loc, self.scale)

    @cached_property
    def _moments(self) -> tuple[Floats, Floats]:
        """Return the means of max(z, 0)² and of max(z, 0)⁴."""
        m, s, (above, edge) = self.loc, self.scale, _tail(self.loc, self.scale)
        second = np.maximum((m**2 + s**2) * above + m * edge, 0.0)
        fourth = (m**4 + 6 * (m * s) ** 2 + 3 * s**4) * above + (m**2 + 5 * s**2) * m * edge
        return step(second, "second_moment", "The model is of the square root of y."), step(
            fourth, "fourth_moment"
        )


@dataclass(frozen=True, eq=False)
class ClippedNormal(Distribution):
    """least + max(z, 0), for z ~ N(loc, scale²). So `least` itself has the probability of a negative z."""

    loc: Floats
    scale: Floats
    least: Floats

    def mean(self) -> Floats:
        above, edge = self._tail
        return self.least + np.maximum(self.loc * above + edge, 0.0)

    def std(self) -> Floats:
        (above, edge), m = self._tail, self.loc
        variance = self.scale**2 * above + (m * above + edge) * (m * (1 - above) - edge)
        return np.sqrt(np.maximum(variance, 0.0))

    def ppf(self, q: ArrayLike) -> Floats:
        return self.least + np.maximum(self._uncut.ppf(q), 0.0)

    def cdf(self, x: ArrayLike) -> Floats:
        above = np.asarray(x, float) - self.least
        return np.where(above < 0, 0.0, self._uncut.cdf(above))

    def logpdf(self, x: ArrayLike) -> Floats:
        above = np.asarray(x, float) - self.least
        at_least = np.where(above == 0, stats.norm.logcdf(self._uncut.scores(0.0)), -np.inf)
        return np.where(above <= 0, at_least, self._uncut.logpdf(above))

    def mass(self, x: ArrayLike) -> Floats:
        return np.where(self.least == x, self._uncut.cdf(0.0), 0.0)

    @property
    def _uncut(self) -> Normal:
        return Normal(self.loc, self.scale)

    @cached_property
    def _tail(self) -> tuple[Floats, Floats]:
        return _tail(self.loc, self.scale)


def _tail(loc: Floats, scale: Floats) -> tuple[Floats, Floats]:
    """Return the probability of a positive z, and z's variance times its density at 0."""
    with np.errstate(all="ignore"):  # A certain 0 is not positive, and `fmax` drops its NaN.
        ratio = step(np.minimum(np.fmax(loc / scale, -40), 40), "ratio")
    above = step(ndtr(ratio), "above", "The probability of a positive output. A negative one stands for 0.")
    return above, step(scale * np.exp(-(ratio**2) / 2) / np.sqrt(2 * np.pi), "edge")
