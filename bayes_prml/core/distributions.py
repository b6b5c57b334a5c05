"""Predictive distributions, one for each row. Every interval, score and band is asked of these."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats
from scipy.special import expit, ndtr, ndtri

from bayes_prml.core.arrays import Floats, Ints

Seed = int | np.random.Generator | np.random.RandomState | None
# A share that is drawn at random stays this far from 0 and 1, whose quantiles are infinite.
LEAST_SHARE = 1e-16
# Past this, a count is as good as a continuous amount.
_VAST_COUNT = 1e12


def generator(seed: Seed) -> np.random.Generator:
    """Return a generator for any of the seeds that scikit-learn and SciPy take."""
    return np.random.default_rng(seed.randint(2**31) if isinstance(seed, np.random.RandomState) else seed)


class Distribution(ABC):
    """An amount at each row, with the methods of a frozen SciPy distribution. Arguments broadcast against the rows."""

    @abstractmethod
    def mean(self) -> Floats: ...

    @abstractmethod
    def std(self) -> Floats: ...

    @abstractmethod
    def ppf(self, q: ArrayLike) -> Floats:
        """Return the quantile at the share q."""

    @abstractmethod
    def cdf(self, x: ArrayLike) -> Floats:
        """Return the probability of x or less."""

    @abstractmethod
    def logpdf(self, x: ArrayLike) -> Floats:
        """Return the log density, or the log probability of a value that has one of its own, as a count does."""

    def var(self) -> Floats:
        return self.std() ** 2

    def median(self) -> Floats:
        return self.ppf(0.5)

    def interval(self, confidence: ArrayLike) -> tuple[Floats, Floats]:
        """Return the ends of the central interval that holds this share of the probability."""
        level = np.asarray(confidence)
        if not np.all((level >= 0) & (level <= 1)):
            raise ValueError(f"confidence must lie between 0 and 1, not {confidence!r}. Write 95% as 0.95.")
        return self.ppf((1 - level) / 2), self.ppf((1 + level) / 2)

    def rvs(self, size: int | tuple[int, ...] | None = None, random_state: Seed = None) -> Floats:
        """Draw for each row independently. As in SciPy, `size` is the whole shape, such as (draws, rows)."""
        shares = generator(random_state).random(self.mean().shape if size is None else size)
        return self.ppf(np.maximum(shares, LEAST_SHARE))

    def _mass(self, x: ArrayLike) -> Floats:
        """Return the probability of exactly x."""
        return np.zeros(np.broadcast(x, self.mean()).shape)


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
        return np.asarray(self.loc + np.where(self.scale > 0, ndtri(q), 0.0) * self.scale)

    def cdf(self, x: ArrayLike) -> Floats:
        return np.asarray(ndtr(self._scores(x)))

    def logpdf(self, x: ArrayLike) -> Floats:
        certain = np.where(self.loc == x, np.inf, -np.inf)
        with np.errstate(all="ignore"):
            density = -(self._scores(x) ** 2 + np.log(2 * np.pi)) / 2 - np.log(self.scale)
        return np.where(self.scale > 0, density, certain)

    def _mass(self, x: ArrayLike) -> Floats:
        return np.asarray((self.scale == 0) & (self.loc == x), dtype=np.float64)

    def _scores(self, x: ArrayLike) -> Floats:
        with np.errstate(all="ignore"):
            return np.where(
                (self.scale == 0) & (self.loc == x), np.inf, (np.asarray(x) - self.loc) / self.scale
            )


@dataclass(frozen=True, eq=False)
class Student(Distribution):
    """Student's t, with more than two degrees of freedom `df`."""

    loc: Floats
    scale: Floats
    df: Floats

    def mean(self) -> Floats:
        return self.loc

    def std(self) -> Floats:
        return self.scale * np.sqrt(self.df / (self.df - 2))

    def ppf(self, q: ArrayLike) -> Floats:
        return np.asarray(stats.t.ppf(q, self.df, self.loc, self.scale))

    def cdf(self, x: ArrayLike) -> Floats:
        return np.asarray(stats.t.cdf(x, self.df, self.loc, self.scale))

    def logpdf(self, x: ArrayLike) -> Floats:
        return np.asarray(stats.t.logpdf(x, self.df, self.loc, self.scale))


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
        return self.least + self._moments()[0]

    def std(self) -> Floats:
        second, fourth = self._moments()
        # Far from 0 the difference would cancel, and there z is never negative.
        uncut = 4 * (self.loc * self.scale) ** 2 + 2 * self.scale**4
        return np.asarray(
            np.sqrt(np.where(self.loc > 9 * self.scale, uncut, np.maximum(fourth - second**2, 0.0)))
        )

    def ppf(self, q: ArrayLike) -> Floats:
        return np.asarray(self.least + np.maximum(self._root.ppf(q), 0.0) ** 2)

    def cdf(self, x: ArrayLike) -> Floats:
        excess = np.asarray(x) - self.least
        return np.where(excess < 0, 0.0, self._root.cdf(np.sqrt(np.abs(excess))))

    def logpdf(self, x: ArrayLike) -> Floats:
        excess = np.asarray(x) - self.least
        z = np.sqrt(np.where(excess <= 0, 1.0, excess))
        at_least = np.where(excess == 0, stats.norm.logcdf(self._root._scores(0.0)), -np.inf)
        return np.where(excess <= 0, at_least, self._root.logpdf(z) - np.log(2 * z))

    def _mass(self, x: ArrayLike) -> Floats:
        return np.where(self.least == x, self._root.cdf(0.0), 0.0)

    @property
    def _root(self) -> Normal:
        return Normal(self.loc, self.scale)

    def _moments(self) -> tuple[Floats, Floats]:
        """Return the means of max(z, 0)² and of max(z, 0)⁴."""
        m, s, ratio = self.loc, self.scale, np.clip(-self._root._scores(0.0), -40, 40)
        above, edge = ndtr(ratio), m * s * np.exp(-(ratio**2) / 2) / np.sqrt(2 * np.pi)
        second = np.maximum((m**2 + s**2) * above + edge, 0.0)
        return second, (m**4 + 6 * (m * s) ** 2 + 3 * s**4) * above + (m**2 + 5 * s**2) * edge


@dataclass(frozen=True, eq=False)
class ClippedNormal(Distribution):
    """least + max(z, 0), for z ~ N(loc, scale²). So `least` itself has the probability of a negative z."""

    loc: Floats
    scale: Floats
    least: Floats

    def mean(self) -> Floats:
        above, edge = self._tail()
        return np.asarray(self.least + np.maximum(self.loc * above + edge, 0.0))

    def std(self) -> Floats:
        (above, edge), m = self._tail(), self.loc
        variance = self.scale**2 * above + (m * above + edge) * (m * (1 - above) - edge)
        return np.asarray(np.sqrt(np.maximum(variance, 0.0)))

    def ppf(self, q: ArrayLike) -> Floats:
        return np.asarray(self.least + np.maximum(self._uncut.ppf(q), 0.0))

    def cdf(self, x: ArrayLike) -> Floats:
        above = np.asarray(x, float) - self.least
        return np.where(above < 0, 0.0, self._uncut.cdf(above))

    def logpdf(self, x: ArrayLike) -> Floats:
        above = np.asarray(x, float) - self.least
        at_least = np.where(above == 0, stats.norm.logcdf(self._uncut._scores(0.0)), -np.inf)
        return np.where(above <= 0, at_least, self._uncut.logpdf(above))

    def _mass(self, x: ArrayLike) -> Floats:
        return np.where(self.least == x, self._uncut.cdf(0.0), 0.0)

    @property
    def _uncut(self) -> Normal:
        return Normal(self.loc, self.scale)

    def _tail(self) -> tuple[Floats, Floats]:
        """Return the probability of a positive z, and z's variance times its density at 0."""
        ratio = np.clip(-self._uncut._scores(0.0), -40, 40)
        return ndtr(ratio), self.scale * np.exp(-(ratio**2) / 2) / np.sqrt(2 * np.pi)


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
        """Return the least count whose cdf reaches q, by bisection. SciPy's own search can run for ever.

        The quantiles of vast counts are those of the gamma distribution with the same mean and variance.
        """
        q, rate, std, n, p = np.broadcast_arrays(np.asarray(q, float), self.rate, self.std(), *self._shapes)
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

    def cdf(self, x: ArrayLike) -> Floats:
        return np.asarray(stats.nbinom.cdf(x, *self._shapes))

    def logpdf(self, x: ArrayLike) -> Floats:
        return np.asarray(stats.nbinom.logpmf(x, *self._shapes))

    def _mass(self, x: ArrayLike) -> Floats:
        return np.exp(self.logpdf(x))

    @property
    def _shapes(self) -> tuple[Floats, Floats]:
        """SciPy's n and p. A variance within a millionth of Poisson's is raised to that, so that 1 − p keeps digits."""
        excess = np.maximum(self.dispersion * self.rate, 1e-6)
        return self.rate / excess, 1 / (1 + excess)


@dataclass(frozen=True, eq=False)
class Joined(Distribution):
    """The rows of distributions of several kinds, one part after another."""

    parts: tuple[Distribution, ...]

    def mean(self) -> Floats:
        return np.concatenate([part.mean() for part in self.parts])

    def std(self) -> Floats:
        return np.concatenate([part.std() for part in self.parts])

    def ppf(self, q: ArrayLike) -> Floats:
        return self._each("ppf", q)

    def cdf(self, x: ArrayLike) -> Floats:
        return self._each("cdf", x)

    def logpdf(self, x: ArrayLike) -> Floats:
        return self._each("logpdf", x)

    def _mass(self, x: ArrayLike) -> Floats:
        return self._each("_mass", x)

    def _each(self, method: str, argument: ArrayLike) -> Floats:
        ends = np.cumsum([len(part.mean()) for part in self.parts])
        pieces = np.split(argument + np.zeros(ends[-1]), ends[:-1], axis=-1)
        return np.concatenate(
            [getattr(part, method)(own) for part, own in zip(self.parts, pieces, strict=True)], -1
        )


@dataclass(frozen=True, eq=False)
class Categorical:
    """Classes. `scores` is the second class's logit (n,) for two, and the log probabilities (n, K) for more."""

    scores: Floats

    def probabilities(self) -> Floats:
        """Return each class's probability, shape (n, K)."""
        scores = self.scores
        return np.asarray(expit(np.column_stack([-scores, scores])) if scores.ndim == 1 else np.exp(scores))

    def mode(self) -> Ints:
        """Return the number of the most probable class."""
        scores = self.scores
        return np.asarray((scores > 0).astype(np.intp) if scores.ndim == 1 else scores.argmax(axis=1))


Kind = TypeVar("Kind", bound=Any)


def concatenate(parts: Sequence[Kind]) -> Kind:
    """Join the rows of several distributions."""
    if len({*map(type, parts)}) > 1:
        return cast(Kind, Joined(tuple(parts)))
    names = [field.name for field in fields(parts[0])]
    joined: Kind = replace(
        parts[0], **{name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
    )
    return joined
