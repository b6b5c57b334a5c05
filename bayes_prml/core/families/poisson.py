"""Counts whose variance is their mean. The output is the logarithm of that mean."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.special import gammaln

from bayes_prml.core.arrays import Floats
from bayes_prml.core.distributions import Distribution, LogNormal, NegativeBinomial
from bayes_prml.core.families.base import Likelihood
from bayes_prml.core.families.laplace import LaplaceLikelihood
from bayes_prml.core.families.observations import Observations
from bayes_prml.core.sparse.model import Outputs, SparseModel
from bayes_prml.core.terms.dictionary import Dictionary

# Rates are held between e to minus and to plus this, so that a trial step cannot overflow.
_REACH = 100.0


class Poisson(LaplaceLikelihood):
    """The counts of identical rows are added up, which loses nothing here."""

    def __init__(self, dictionary: Dictionary, observed: Observations, centre: bool) -> None:
        super().__init__(dictionary)
        self._counts, self._seen = observed.sums(observed.y), observed.totals
        self._constant = -float(observed.weights @ gammaln(observed.y + 1))
        self.offset = float(np.log((self._counts.sum() or 0.5) / self._seen.sum())) if centre else 0.0

    @classmethod
    def problems(
        cls, dictionary: Dictionary, observed: Observations, *, centre: bool = True
    ) -> list[Likelihood]:
        """With `centre` the model is of the log rate less the logarithm of the mean count."""
        return [cls(dictionary, observed, centre)]

    @classmethod
    def given(
        cls, dictionary: Dictionary, observed: Observations, X: Floats, own: Mapping[str, Any]
    ) -> list[LaplaceLikelihood]:
        counts = cls(dictionary, observed, centre=False)
        counts.offset = own["offset"]
        return [counts]

    def _rates(self, output: Floats) -> Floats:
        return np.exp(np.clip(output + self.offset, -_REACH, _REACH))

    def log_density(self, outputs: Floats) -> tuple[float, Floats]:
        rates = self._rates(outputs[0])
        return float(self._counts @ np.log(rates) - self._seen @ rates) + self._constant, rates

    def slope(self, fitted: Floats) -> Floats:
        return (self._counts - self._seen * fitted)[None]

    def curvature(self, fitted: Floats, k: int) -> Floats:
        return (self._seen * fitted)[None]

    @staticmethod
    def predictive(outputs: Outputs, model: SparseModel) -> Distribution:
        """The rate is log-normal, and a count is the negative binomial that has the mixture's mean and variance.

        The true posterior of a log rate is skewed to the left, so that the rate's mean is near the exponential of
        the mode. The log-normal is given that mean; centred on the mode, it would overstate every uncertain rate.
        """
        mode, variance = outputs.means[:, 0], outputs.covariances[:, 0, 0]
        if not outputs.include_noise:
            return LogNormal(mode - variance / 2, np.sqrt(variance))
        return NegativeBinomial(
            np.exp(mode), np.expm1(variance) + (model.dispersion or 0.0) * np.exp(variance)
        )

    @staticmethod
    def rough_outputs(observed: Observations) -> Floats:
        return np.asarray(np.log(observed.y + 0.5))


LIKELIHOOD = Poisson
