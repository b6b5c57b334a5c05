"""Counts whose variance is μ + φμ²."""

from typing import Any

import numpy as np
from scipy import stats

from bayes_prml.checks.bayesian.families.poisson import Poisson, counts_with
from bayes_prml.checks.bayesian.predictions import Answers
from bayes_prml.core.arrays import Floats
from bayes_prml.models import bayesian


class NegativeBinomial(Poisson):
    parameter = ("dispersion", 1e-6, 1e3)

    def regression(self, design: Floats, t: Floats, **keywords: Any) -> Any:
        return bayesian.negative_binomial_regression(design, t, **keywords)

    def targets(self, means: Floats) -> Any:
        return stats.nbinom(1 / self.value, 1 / (1 + self.value * means))

    def derivatives(self, means: Floats) -> tuple[Floats, Floats]:
        damping = 1 + self.value * means
        return (self.t - means) / damping, means * (1 + self.value * self.t) / damping**2

    def expected(self, mean: Floats, variance: Floats, noise: Floats) -> Answers:
        rate, mean_square = np.exp(mean), np.exp(2 * mean + variance)
        return counts_with(rate, self.value * mean_square + rate**2 * np.expm1(variance))
