"""The noise model's own likelihood: its output is added to the logarithm of each residual's squared scale."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.special import betaln

from bayes_prml.core.arrays import Floats
from bayes_prml.core.distributions import LogNormal
from bayes_prml.core.families.base import Family, Outputs
from bayes_prml.core.families.laplace import LaplaceFamily
from bayes_prml.core.families.observations import Observations
from bayes_prml.core.terms.dictionary import Dictionary

if TYPE_CHECKING:
    from bayes_prml.core.families.response import Response


class Residuals(NamedTuple):
    """Squared residuals, each with the squared scale `learned` + `known` of a Student-t, or of a Gaussian if ν is ∞."""

    squares: Floats
    learned: Floats
    known: Floats | float
    freedom: float

    @property
    def ratios(self) -> Floats:
        return self.squares / (self.learned + self.known)

    @property
    def pulls(self) -> Floats:
        """The weight that each residual has beside a Gaussian one's: (ν + 1) / (ν + its square over the scale's)."""
        return (1 + 1 / self.freedom) / (1 + self.ratios / self.freedom)

    def log_densities(self) -> Floats:
        nu, log_scales = self.freedom, np.log(self.learned + self.known) / 2
        if np.isinf(nu):
            return np.asarray(-(np.log(2 * np.pi) + self.ratios) / 2 - log_scales)
        constant = betaln(nu / 2, 0.5) + np.log(nu) / 2
        return np.asarray(-(nu + 1) / 2 * np.log1p(self.ratios / nu) - log_scales - constant)

    def slopes(self) -> Floats:
        """Return the derivatives of the log densities in ln `learned`."""
        return (self.pulls * self.ratios - 1) / 2 * self.learned / (self.learned + self.known)

    def curvatures(self) -> Floats:
        """Return minus their second derivatives. With known errors it is Gauss and Newton's, which stays positive."""
        shares = self.learned / (self.learned + self.known)
        return self.pulls * self.ratios / (1 + self.ratios / self.freedom) / 2 * shares**2


class LogVariance(LaplaceFamily):
    """`observed.y` holds squared residuals, and `level` the logarithm of their learned variance at an output of 0."""

    target, link = "residual", "log"

    def __init__(self, dictionary: Dictionary, observed: Observations, level: float, freedom: float) -> None:
        super().__init__(dictionary)
        self._observed, self._level, self._freedom = observed, level, freedom

    @classmethod
    def problems(cls, dictionary: Dictionary, observed: Observations, response: "Response") -> list[Family]:
        return [cls(dictionary, observed, 0.0, np.inf)]

    def log_density(self, outputs: Floats) -> tuple[float, Residuals]:
        observed = self._observed
        learned = np.exp(self._level + np.clip(outputs[0], -100, 100))[observed.row]
        residuals = Residuals(
            observed.y, learned, 0.0 if observed.known is None else observed.known, self._freedom
        )
        return float(observed.weights @ residuals.log_densities()), residuals

    def slope(self, fitted: Residuals) -> Floats:
        return self._observed.sums(fitted.slopes())[None]

    def curvature(self, fitted: Residuals, k: int) -> Floats:
        return self._observed.sums(fitted.curvatures())[None]

    @staticmethod
    def predictive(outputs: Outputs) -> LogNormal:
        """Return the distribution of the factor on the noise variance."""
        return LogNormal(outputs.means[:, 0], np.sqrt(outputs.covariances[:, 0, 0]))
