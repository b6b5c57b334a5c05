"""Amounts that are cut off at a floor or a ceiling, which have the probability of all that lies beyond them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from numpy.typing import ArrayLike
from scipy.special import log_ndtr, ndtr, ndtri

from bayes_prml.core.arrays import Floats
from bayes_prml.core.distributions.base import Distribution
from bayes_prml.core.distributions.normal import LogNormal, Normal, SquaredNormal
from bayes_prml.core.tracing import step

_FAR = 40.0  # deviations, beyond which a Gaussian has no probability in double precision
_HUGE = 1e150  # stands in for an absent limit, where infinity would give NaN


@dataclass(frozen=True, eq=False)
class LimitedNormal(Distribution):
    """z ~ N(loc, scale²), held between `low` and `high`. In a subclass the amount is a function of z."""

    loc: Floats
    scale: Floats
    low: Floats
    high: Floats

    def mean(self) -> Floats:
        centre, first, _ = self._moments
        return np.clip(centre + first, self.low, self.high)

    def std(self) -> Floats:
        _, first, second = self._moments
        return np.sqrt(np.maximum(second - first**2, 0.0))

    def ppf(self, q: ArrayLike) -> Floats:
        return np.clip(self._free.ppf(q), self.low, self.high)

    def cdf(self, x: ArrayLike) -> Floats:
        x = np.asarray(x)
        return np.where(x < self.low, 0.0, np.where(x >= self.high, 1.0, self._free.cdf(x)))

    def logpdf(self, x: ArrayLike) -> Floats:
        x, (below, above) = np.asarray(x), self._scores
        within = np.where((x < self.low) | (x > self.high), -np.inf, self._free.logpdf(x))
        return np.where(x == self.low, log_ndtr(below), np.where(x == self.high, log_ndtr(-above), within))

    def mass(self, x: ArrayLike) -> Floats:
        below, above = self._scores
        return np.asarray((x == self.low) * ndtr(below) + (x == self.high) * ndtr(-above))

    @property
    def _free(self) -> Distribution:
        return Normal(self.loc, self.scale)

    @staticmethod
    def _to_z(y: Floats) -> Floats:
        return y

    def _within(self, middle: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the amount at z = `middle`, and the two moments around it that the values within the limits give."""
        _, first, second = self._powers(middle, 2)
        return middle, first, second

    @cached_property
    def _ends(self) -> list[Floats]:
        with np.errstate(divide="ignore"):
            return [np.clip(self._to_z(limit), -_HUGE, _HUGE) for limit in (self.low, self.high)]

    @cached_property
    def _scores(self) -> list[Floats]:
        return [
            step(np.clip((end - self.loc) / self.scale, -_FAR, _FAR), "limit_score") for end in self._ends
        ]

    @cached_property
    def _moments(self) -> tuple[Floats, Floats, Floats]:
        """They are taken around the median, so that an amount which is all but surely at a limit keeps its digits."""
        centre, first, second = self._within(step(np.clip(self.loc, *self._ends), "middle"))
        for limit, score in zip((self.low, self.high), (self._scores[0], -self._scores[1]), strict=True):
            distance, chance = np.clip(limit, -_HUGE, _HUGE) - centre, step(ndtr(score), "at_limit")
            first, second = first + chance * distance, second + chance * distance * distance
        return centre, step(first, "first_moment"), step(second, "second_moment")

    def _powers(self, middle: Floats, highest: int) -> list[Floats]:
        """Return the integrals of (z − middle)ᵏ between the limits, by parts."""
        offset, found = self.loc - middle, [step(_between(*self._scores), "within")]
        ends = [offset + self.scale * score for score in self._scores]
        edges = [
            step(self.scale * np.exp(-(score**2) / 2) / np.sqrt(2 * np.pi), "edge") for score in self._scores
        ]
        for k in range(highest):
            lower = k * self.scale**2 * found[k - 1] if k else 0.0
            found.append(step(offset * found[k] + lower + edges[0] - edges[1], "partial_moment"))
            edges = [edge * end for edge, end in zip(edges, ends, strict=True)]
        return found


class LimitedSquaredNormal(LimitedNormal):
    @property
    def _free(self) -> Distribution:
        return SquaredNormal(self.loc, self.scale, np.zeros(len(self.loc)))

    @staticmethod
    def _to_z(y: Floats) -> Floats:
        return np.sqrt(y)

    def _within(self, middle: Floats) -> tuple[Floats, Floats, Floats]:
        _, first, second, third, fourth = self._powers(middle, 4)
        return middle**2, second + 2 * middle * first, fourth + 4 * middle * (third + middle * second)


class LimitedLogNormal(LimitedNormal):
    @property
    def _free(self) -> Distribution:
        return LogNormal(self.loc, self.scale)

    @staticmethod
    def _to_z(y: Floats) -> Floats:
        return np.log(y)

    def _within(self, middle: Floats) -> tuple[Floats, Floats, Floats]:
        none, once, twice = (
            step(
                np.exp(k * (self.loc - middle) + (k * self.scale) ** 2 / 2)
                * _between(*(score - k * self.scale for score in self._scores)),
                "partial_moment",
            )
            for k in range(3)
        )
        centre = np.exp(middle)
        return centre, centre * (once - none), centre**2 * (twice - 2 * once + none)


def _between(low: Floats, high: Floats) -> Floats:
    """Return a standard Gaussian's probability between two scores, from whichever tail keeps the digits."""
    side = np.where(low > 0, -1.0, 1.0)
    found: Floats = side * (ndtr(side * high) - ndtr(side * low))
    return found


@dataclass(frozen=True, eq=False)
class LimitedMean(Distribution):
    """The mean of a limited amount, whose `loc` is itself uncertain with the deviation `spread`."""

    amount: LimitedNormal
    spread: Floats

    def mean(self) -> Floats:
        return replace(self.amount, scale=np.hypot(self.amount.scale, self.spread)).mean()

    def std(self) -> Floats:
        scores, weights = hermegauss(40)
        squares = np.square(self._at(scores[:, None]) - self.mean())
        return np.asarray(np.sqrt(np.average(squares, axis=0, weights=weights)))

    def ppf(self, q: ArrayLike) -> Floats:
        return self._at(np.clip(ndtri(q), -_FAR, _FAR))

    def cdf(self, x: ArrayLike) -> Floats:
        return np.asarray(ndtr(self._score(x)))

    def logpdf(self, x: ArrayLike) -> Floats:
        score = self._score(x)
        slope = (self._at(score + 1e-4) - self._at(score - 1e-4)) / 2e-4
        with np.errstate(all="ignore"):
            return np.where(slope > 0, -(score**2 + np.log(2 * np.pi)) / 2 - np.log(slope), -np.inf)

    def _at(self, scores: Floats) -> Floats:
        return replace(self.amount, loc=self.amount.loc + self.spread * scores).mean()

    def _score(self, x: ArrayLike) -> Floats:
        """The mean rises with `loc`, so bisection finds where it reaches x."""
        score = np.zeros(np.broadcast(x, self.spread).shape)
        for reach in _FAR / 2.0 ** np.arange(1, 50):
            score += np.where(self._at(score) <= np.asarray(x), reach, -reach)
        return score
