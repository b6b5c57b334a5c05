"""Positive amounts whose deviation is in proportion to their mean: the variance is φμ², over any exposure."""

from typing import TYPE_CHECKING

import numpy as np
from scipy.special import gammaln

from bayes_prml.core import distributions
from bayes_prml.core.arrays import Floats
from bayes_prml.core.families.base import Family, Outputs
from bayes_prml.core.families.log_link import LogLinkFamily, Parameter, matched
from bayes_prml.core.families.observations import Observations
from bayes_prml.core.terms.dictionary import Dictionary
from bayes_prml.errors import advised

if TYPE_CHECKING:
    from bayes_prml.core.families.response import Response


class Gamma(LogLinkFamily):
    """An amount over the exposure e is the sum of e amounts over one, so its shape is e/φ."""

    parameter = Parameter("dispersion", first=1.0, least=1e-10, greatest=1e10)

    @classmethod
    def problems(cls, dictionary: Dictionary, observed: Observations, response: "Response") -> list[Family]:
        """It starts from the shape 1 at the mean exposure, whatever that one's unit."""
        usual = float(np.average(observed.exposure, weights=observed.totals))
        return [cls(dictionary, observed, float(np.log(observed.rate())) if response.centre else 0.0, usual)]

    @staticmethod
    def require_domain(y: Floats, name: str) -> None:
        if y.min() <= 0:
            raise advised(
                ValueError,
                f"The {name} likelihood needs a positive target, but this one holds {y.min():g}.",
                python="If it is never negative, use likelihood='tweedie'.",
                shell="If it is never negative, use --likelihood tweedie.",
            )

    def log_normaliser(self) -> float:
        shapes, rows = self._shapes[self.observed.row], self.observed
        return float(
            rows.weights @ (shapes * np.log(shapes) - gammaln(shapes) + (shapes - 1) * np.log(rows.y))
        )

    def log_density(self, outputs: Floats) -> tuple[float, Floats]:
        means = self.means(outputs)
        return self.constant - float(self._shapes @ (self.seen * np.log(means) + self.sums / means)), means

    def slope(self, fitted: Floats) -> Floats:
        return (self._shapes * (self.sums / fitted - self.seen))[None]

    def curvature(self, fitted: Floats, k: int) -> Floats:
        return (self._shapes * self.sums / fitted)[None]

    @staticmethod
    def predictive(outputs: Outputs) -> distributions.Distribution:
        """An amount is the Gamma variable that has the mean and the variance of the mixture over the posterior."""
        mode, variance = outputs.means[:, 0], outputs.covariances[:, 0, 0]
        if not outputs.include_noise:
            return distributions.LogNormal(mode - variance / 2, np.sqrt(variance))
        variance = matched(variance)
        scatter = np.expm1(variance) + np.exp(variance) * outputs.parameters["dispersion"] / outputs.exposure
        return distributions.Gamma.with_moments(np.exp(mode), scatter, np.ones(len(mode)))

    @property
    def _shapes(self) -> Floats:
        return np.maximum(np.minimum(self.exposure / self.value, 1e8), 1e-8)
