"""The distribution of an amount that is never negative, and may be exactly 0."""

from dataclasses import dataclass
from functools import singledispatch
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats
from scipy.special import gammaincinv

from bayes_prml.core.arrays import Floats
from bayes_prml.core.distributions.base import Distribution
from bayes_prml.core.tracing import step

# An amount whose deviation is a thousandth of its mean is as good as certain.
GREATEST_SHAPE = 1e6
_LEAST_SHAPE = (
    1e-4  # Such an amount is all but surely 0, and an export cannot find the quantiles of a smaller one.
)


@dataclass(frozen=True, eq=False)
class Gamma(Distribution):
    """With the probability `positive` a Gamma variable of this shape and mean `size`, and otherwise 0."""

    size: Floats
    shape: Floats
    positive: Floats

    @classmethod
    def with_moments(cls, mean: Floats, relative_variance: Floats, positive: Floats) -> Self:
        """`relative_variance` is the variance over the squared mean."""
        shape = 1 / np.maximum(positive * relative_variance - (1 - positive), 1 / GREATEST_SHAPE)
        return cls(step(mean / positive, "size"), step(shape, "shape"), positive)

    def mean(self) -> Floats:
        return self.positive * self.size

    def std(self) -> Floats:
        return self.size * np.sqrt(self.positive * (1 / self.shape + 1 - self.positive))

    def ppf(self, q: ArrayLike) -> Floats:
        share = step(1 - (1 - np.asarray(q)) / self.positive, "share")
        quantile = gamma_quantile(shape := np.maximum(self.shape, _LEAST_SHAPE), np.maximum(share, 1e-300))
        return self.size / shape * quantile * np.where(share > 0, 1.0, 0.0)

    def cdf(self, x: ArrayLike) -> Floats:
        return np.where(np.asarray(x) < 0, 0.0, 1 - self.positive * self._amounts.sf(x))

    def logpdf(self, x: ArrayLike) -> Floats:
        with np.errstate(divide="ignore"):
            at_zero = np.log1p(-self.positive)
        return np.where(np.asarray(x) == 0, at_zero, np.log(self.positive) + self._amounts.logpdf(x))

    def mass(self, x: ArrayLike) -> Floats:
        return np.where(np.asarray(x) == 0, 1 - self.positive, 0.0)

    @property
    def _amounts(self) -> Any:
        return stats.gamma(self.shape, scale=self.size / self.shape)


@singledispatch
def gamma_quantile(shape: Any, share: Any) -> Floats:
    """Return the quantile of a Gamma variable whose scale is 1."""
    return np.asarray(gammaincinv(shape, share))
