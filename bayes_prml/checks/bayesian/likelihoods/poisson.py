"""Counts whose variance is their mean."""

from typing import Any

import numpy as np
from scipy import stats

from bayes_prml.checks.bayesian.likelihood import Likelihood, Rows
from bayes_prml.checks.bayesian.posterior import FittedPosterior
from bayes_prml.checks.bayesian.predictions import bounded, compare_distribution, predicted
from bayes_prml.checks.bayesian.reference import Reference
from bayes_prml.checks.bayesian.scalars import curve_moments
from bayes_prml.checks.comparisons import Comparisons
from bayes_prml.checks.data import OtherData, Training
from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.models import bayesian


class Poisson(Likelihood):
    dispersion = 0.0

    def __init__(self, data: Training) -> None:
        super().__init__(data)
        self.offset = data.model.y_offset_
        if np.any((self.t < 0) | (self.t != np.round(self.t))) or data.y_std is not None:
            raise OtherData("A model of counts takes only whole numbers from 0, and no y_std.")

    def statement(self, posterior: FittedPosterior, alpha: Any, at: Rows, hierarchical: bool) -> Any:
        return bayesian.poisson_regression(
            posterior.design[at],
            self.t[at],
            weight_precision=alpha,
            offset=self.offset,
            sample_weight=self.weights[at],
        )

    def counts(self, rates: Floats) -> Any:
        """Return SciPy's distribution of the counts at these rates."""
        return stats.poisson(rates)

    def log_likelihood(self, outputs: Floats, at: Rows = slice(None)) -> Floats:
        return np.asarray(self.weights[at] * self.counts(self.response(outputs, at)).logpmf(self.t[at]))

    def linearise(self, outputs: Floats) -> tuple[Floats, Floats]:
        rates = np.exp(outputs[:, 0] + self.offset)
        damping = 1 + self.dispersion * rates
        root = np.sqrt(self.weights * rates * (1 + self.dispersion * self.t)) / damping
        return root[:, None, None], (self.weights * (self.t - rates) / damping / root)[:, None]

    def response(self, outputs: Floats, at: Rows) -> Floats:
        return np.exp(outputs[..., 0] + self.offset)

    def draw(self, outputs: Floats, at: Rows, rng: np.random.Generator) -> Any:
        return self.counts(self.response(outputs, at)).rvs(size=outputs.shape[:-1], random_state=rng)

    def compare_predictions(
        self,
        comparisons: Comparisons,
        data: Training,
        posterior: FittedPosterior,
        reference: Reference,
        at: Ints,
    ) -> Floats:
        """The rate is log-normal, with the mode's rate as its mean. The variance is the law of total variance's."""
        mode, variance = curve_moments(posterior, reference, at)
        mode, variance = bounded(mode + self.offset, variance, np.log(self.t + 0.5), data)

        def expected(shift: Floats) -> tuple[Floats, Floats]:
            rate = np.exp(mode + shift)
            mean_square = rate**2 * np.exp(variance)
            return rate, np.sqrt(rate + self.dispersion * mean_square + rate**2 * np.expm1(variance))

        distribution = predicted(comparisons, data, at)
        compare_distribution(comparisons, distribution, expected, np.sqrt(variance), posterior, reference, at)
        return np.asarray(distribution.mean())


LIKELIHOOD = Poisson
