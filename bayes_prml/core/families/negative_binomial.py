"""Counts that scatter more than Poisson's: the variance is μ + φμ², and the dispersion φ is learned."""

from functools import cached_property

import numpy as np
from scipy.special import betaln

from bayes_prml.core.arrays import Floats
from bayes_prml.core.distributions import Distribution
from bayes_prml.core.families.base import Outputs
from bayes_prml.core.families.log_link import Parameter
from bayes_prml.core.families.poisson import Poisson, mixed_counts


class NegativeBinomial(Poisson):
    parameter = Parameter("dispersion", first=1.0, least=1e-6, greatest=1e3)

    def log_normaliser(self) -> float:
        (y, frequencies), dispersion = self._histogram, self.value
        return float(frequencies @ (y * np.log(dispersion) - np.log(y) - betaln(y, 1 / dispersion)))

    def log_density(self, outputs: Floats) -> tuple[float, Floats]:
        rates = self.means(outputs)
        total = self.sums @ np.log(rates) - self._trials @ np.log1p(self.value * rates)
        return float(total) + self.constant, rates

    def slope(self, fitted: Floats) -> Floats:
        return super().slope(fitted) / (1 + self.value * fitted)

    def curvature(self, fitted: Floats, k: int) -> Floats:
        excess = self.value * fitted
        return (self._trials * excess / (1 + excess) ** 2)[None]

    @staticmethod
    def predictive(outputs: Outputs) -> Distribution:
        return mixed_counts(outputs, outputs.parameters["dispersion"])

    @property
    def _trials(self) -> Floats:
        return self.sums + self.seen / self.value

    @cached_property
    def _histogram(self) -> tuple[Floats, Floats]:
        """The positive counts that occur, and how often each does."""
        values, which = np.unique(self.observed.y, return_inverse=True)
        return values[values > 0], np.bincount(which, self.observed.weights)[values > 0].astype(np.float64)
