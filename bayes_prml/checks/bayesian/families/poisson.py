"""Counts whose variance is their mean."""

from typing import Any

import numpy as np
from scipy import stats
from scipy.special import betainc

from bayes_prml.checks.bayesian.log_link import LogLinkLikelihood
from bayes_prml.checks.bayesian.predictions import ENDS, Answers
from bayes_prml.checks.data import OtherData, Training
from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.models import bayesian

# The quantiles are those of a variance at least this share above Poisson's.
_LEAST_EXCESS = 1e-6


class Poisson(LogLinkLikelihood):
    def __init__(self, data: Training) -> None:
        super().__init__(data)
        if np.any((self.t < 0) | (self.t != np.round(self.t))):
            raise OtherData("A model of counts takes only whole numbers from 0.")

    def regression(self, design: Floats, t: Floats, **keywords: Any) -> Any:
        return bayesian.poisson_regression(design, t, **keywords)

    def targets(self, means: Floats) -> Any:
        return stats.poisson(means)

    def derivatives(self, means: Floats) -> tuple[Floats, Floats]:
        return self.t - means, means

    def rough(self, at: Ints) -> Floats:
        return np.asarray(np.log(self.t[at] + 0.5))

    def expected(self, mean: Floats, variance: Floats, noise: Floats) -> Answers:
        """The rate is log-normal, with the mode's rate as its mean. The variance is the law of total variance's."""
        rate = np.exp(mean)
        return counts_with(rate, rate**2 * np.expm1(variance))


def counts_with(mean: Floats, excess: Floats) -> Answers:
    """Return the answers of the negative binomial whose variance exceeds its mean by so much."""
    odds = np.maximum(excess / mean, _LEAST_EXCESS)
    # Build the greatest count that falls short of each end, bit by bit. SciPy's own search can run for ever.
    short = np.full((2, len(mean)), -1.0)
    for bit in 2.0 ** np.arange(np.ceil(np.log2(40 * mean.max() + 1)), -1, -1):
        short += bit * (betainc(mean / odds, short + bit + 1, 1 / (1 + odds)) < ENDS)
    return mean, np.sqrt(mean + excess), short + 1
