"""A distribution whose point prediction is set apart from its error bars."""

from dataclasses import dataclass

from numpy.typing import ArrayLike

from bayes_prml.core.arrays import Floats
from bayes_prml.core.distributions.base import Distribution


@dataclass(frozen=True, eq=False)
class Steadied(Distribution):
    """The `inner` distribution, but with the mean that it would have if the row were as certain as a usual one.

    Under a transform or a limit the mean moves with the variance, which would break a monotone effect.
    """

    inner: Distribution
    steady_mean: Floats

    def mean(self) -> Floats:
        return self.steady_mean

    def std(self) -> Floats:
        return self.inner.std()

    def ppf(self, q: ArrayLike) -> Floats:
        return self.inner.ppf(q)

    def cdf(self, x: ArrayLike) -> Floats:
        return self.inner.cdf(x)

    def logpdf(self, x: ArrayLike) -> Floats:
        return self.inner.logpdf(x)

    def mass(self, x: ArrayLike) -> Floats:
        return self.inner.mass(x)
