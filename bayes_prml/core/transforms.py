"""Transforms of the target. The model is of z = ln y or z = √y, and its answers are in y's own units."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from bayes_prml.core.arrays import Floats
from bayes_prml.core.distributions import ClippedNormal, Distribution, LogNormal, Normal, SquaredNormal
from bayes_prml.core.distributions.limited import (
    LimitedLogNormal,
    LimitedMean,
    LimitedNormal,
    LimitedSquaredNormal,
)


class Transform(Protocol):
    def forward(self, y: Floats) -> Floats:
        """Return z."""

    def log_slopes(self, y: Floats) -> Floats:
        """Return ln dz/dy, which turns a density of z into one of y."""

    def variances(self, z: Floats, y_std: Floats) -> Floats:
        """Return the variance that an error of `y_std` in y gives z, to first order."""

    def target(self, z: Normal) -> Distribution:
        """Return the distribution of y."""

    def curve(self, z: Normal, noise: Floats) -> Distribution:
        """Return the distribution of y's mean, given that of z's mean and the variance of z's `noise`."""


class Identity:
    def forward(self, y: Floats) -> Floats:
        return y

    def log_slopes(self, y: Floats) -> Floats:
        return np.zeros(len(y))

    def variances(self, z: Floats, y_std: Floats) -> Floats:
        return y_std**2

    def target(self, z: Normal) -> Distribution:
        return z

    def curve(self, z: Normal, noise: Floats) -> Distribution:
        return z


class Clipped(Identity):
    """The model is of y itself, but what it predicts below 0 is taken to be 0."""

    def target(self, z: Normal) -> Distribution:
        return ClippedNormal(z.loc, z.scale, np.zeros(len(z.loc)))

    def curve(self, z: Normal, noise: Floats) -> Distribution:
        return ClippedNormal(z.loc, z.scale, _added_by_noise(self, z, noise))


class Log:
    def forward(self, y: Floats) -> Floats:
        return np.log(y)

    def log_slopes(self, y: Floats) -> Floats:
        return -np.log(y)

    def variances(self, z: Floats, y_std: Floats) -> Floats:
        return (y_std * np.exp(-z)) ** 2

    def target(self, z: Normal) -> Distribution:
        return LogNormal(z.loc, z.scale)

    def curve(self, z: Normal, noise: Floats) -> Distribution:
        return LogNormal(z.loc + noise / 2, z.scale)


class Sqrt:
    def forward(self, y: Floats) -> Floats:
        return np.sqrt(y)

    def log_slopes(self, y: Floats) -> Floats:
        """The slope is infinite at 0, so a zero takes that at a quarter of the least positive value."""
        least = y[y > 0].min() / 4 if y.any() else 1.0
        return np.asarray(-np.log(2 * np.sqrt(np.maximum(y, least))))

    def variances(self, z: Floats, y_std: Floats) -> Floats:
        """The last term keeps the variance finite at y = 0."""
        return y_std**2 / np.where(y_std > 0, 4 * z**2 + y_std, 1.0)

    def target(self, z: Normal) -> Distribution:
        return SquaredNormal(z.loc, z.scale, np.zeros(len(z.loc)))

    def curve(self, z: Normal, noise: Floats) -> Distribution:
        return SquaredNormal(z.loc, z.scale, _added_by_noise(self, z, noise))


@dataclass(frozen=True)
class Limited:
    """What the model predicts beyond a floor or a ceiling is taken to be that limit."""

    transform: str | None
    limits: tuple[float, float]

    def target(self, z: Normal) -> LimitedNormal:
        kind = {None: LimitedNormal, "log": LimitedLogNormal, "sqrt": LimitedSquaredNormal}[self.transform]
        low, high = self.limits if self.transform is None else np.maximum(self.limits, 0.0)
        return kind(z.loc, z.scale, np.full(len(z.loc), low), np.full(len(z.loc), high))

    def curve(self, z: Normal, noise: Floats) -> Distribution:
        return LimitedMean(self.target(Normal(z.loc, np.sqrt(noise))), z.scale)


def _added_by_noise(transform: Transform, z: Normal, noise: Floats) -> Floats:
    """Return how much the noise raises y's mean. Under a square that is its variance, unless z can be negative."""
    return np.maximum(
        transform.target(Normal(z.loc, np.sqrt(z.var() + noise))).mean() - transform.target(z).mean(), 0.0
    )


TRANSFORMS: dict[str | None, Transform] = {None: Identity(), "log": Log(), "sqrt": Sqrt()}
