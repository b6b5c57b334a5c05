"""Counts whose variance is their mean."""

import numpy as np
from scipy.special import gammaln

from bayes_prml.core.arrays import Floats
from bayes_prml.core.distributions import Distribution, LogNormal, NegativeBinomial
from bayes_prml.core.families.base import Outputs
from bayes_prml.core.families.log_link import LogLinkFamily, matched
from bayes_prml.core.families.observations import Observations
from bayes_prml.core.tracing import step
from bayes_prml.errors import advised


class Poisson(LogLinkFamily):
    @staticmethod
    def require_domain(y: Floats, name: str) -> None:
        if len(odd := y[(y < 0) | (y != np.round(y)) | (y > 2**53)]):
            raise advised(
                ValueError,
                f"The {name} likelihood is for counts, which are whole numbers from 0, "
                f"but the target holds {odd[0]:g}.",
                python="For other positive amounts, use transform='log' or 'sqrt'.",
                shell="For other positive amounts, use --transform log or sqrt.",
            )

    def log_normaliser(self) -> float:
        return -float(self.observed.weights @ gammaln(self.observed.y + 1))

    def log_density(self, outputs: Floats) -> tuple[float, Floats]:
        rates = self.means(outputs)
        return float(self.sums @ np.log(rates) - self.seen @ rates) + self.constant, rates

    def slope(self, fitted: Floats) -> Floats:
        return (self.sums - self.seen * fitted)[None]

    def curvature(self, fitted: Floats, k: int) -> Floats:
        return (self.seen * fitted)[None]

    @staticmethod
    def predictive(outputs: Outputs) -> Distribution:
        return mixed_counts(outputs, 0.0)

    @staticmethod
    def rough_outputs(observed: Observations) -> Floats:
        return np.asarray(np.log(observed.y + 0.5))


def mixed_counts(outputs: Outputs, dispersion: float) -> Distribution:
    """The rate is log-normal, and a count is the negative binomial that has the mixture's mean and variance.

    The true posterior of a log rate is skewed to the left, so that the rate's mean is near the exponential of
    the mode. The log-normal is given that mean; centred on the mode, it would overstate every uncertain rate.
    """
    mode, variance = outputs.means[:, 0], outputs.covariances[:, 0, 0]
    if not outputs.include_noise:
        return LogNormal(mode - variance / 2, np.sqrt(variance))
    variance = matched(variance)
    mixed = np.expm1(variance) + dispersion * np.exp(variance)
    return NegativeBinomial(step(np.exp(mode), "rate"), step(mixed, "dispersion"))
