"""Student's t."""

from dataclasses import dataclass
from functools import singledispatch
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from bayes_prml.core.arrays import Floats
from bayes_prml.core.distributions.base import Distribution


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
        return self.loc + student_quantile(self.df, q) * self.scale

    def cdf(self, x: ArrayLike) -> Floats:
        return np.asarray(stats.t.cdf(x, self.df, self.loc, self.scale))

    def logpdf(self, x: ArrayLike) -> Floats:
        return np.asarray(stats.t.logpdf(x, self.df, self.loc, self.scale))


@singledispatch
def student_quantile(df: Any, q: Any) -> Floats:
    """Return the quantile of the standard t."""
    return np.asarray(stats.t.ppf(q, df))
