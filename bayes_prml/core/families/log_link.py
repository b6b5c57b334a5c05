"""What the families of a positive mean share: the log link, and the learning of one parameter of their own."""

from abc import abstractmethod
from copy import copy
from typing import TYPE_CHECKING, ClassVar, NamedTuple, Self

import numpy as np
from scipy.optimize import minimize_scalar

from bayes_prml.core.arrays import Floats
from bayes_prml.core.families.base import Family, Own, output_moments
from bayes_prml.core.families.laplace import LaplaceFamily
from bayes_prml.core.families.observations import Observations
from bayes_prml.core.solvers.posterior import Posterior
from bayes_prml.core.terms.dictionary import Dictionary

if TYPE_CHECKING:
    from bayes_prml.core.families.response import Response

# Means are held between e to minus and to plus this, so that a trial step cannot overflow.
_REACH = 100.0
_WIDEST = 2.0  # of an output's variances that a target's distribution is matched to


def matched(variance: Floats) -> Floats:
    """Return the output's variance, as far as a Gamma or negative binomial variable can follow it.

    Past that it would pile up at 0, and its interval would shrink as the doubt grew.
    """
    return np.minimum(variance, _WIDEST)


class Parameter(NamedTuple):
    """A positive number that a family learns, with its first guess and its bounds."""

    name: str
    first: float
    least: float
    greatest: float


class LogLinkFamily(LaplaceFamily):
    """The output is the logarithm of the target's mean, less those of the mean target and of any exposure.

    Identical rows are merged: each distinct one has the `sums` of its targets, and was `seen` so many times.
    """

    link = "log"
    refuses: ClassVar = {
        "transform": "This likelihood's model is on a log scale already.",
        **dict.fromkeys(
            ("noise", "y_std", "noise_precision"), "This likelihood's scatter follows from its mean."
        ),
    }
    parameter: ClassVar[Parameter | None] = None

    def __init__(self, dictionary: Dictionary, observed: Observations, offset: float, value: float) -> None:
        """`value` is that of the `parameter`, if there is one."""
        super().__init__(dictionary)
        self.observed, self.sums, self.seen = observed, observed.sums(observed.y), observed.totals
        self.offset, self.value, self.has_own_parameters = offset, value, self.parameter is not None
        self.exposure = observed.exposure
        self.constant = self.log_normaliser()

    @abstractmethod
    def log_normaliser(self) -> float:
        """Return the terms of the log likelihood that no output changes."""

    @classmethod
    def problems(cls, dictionary: Dictionary, observed: Observations, response: "Response") -> list[Family]:
        offset = float(np.log(observed.rate())) if response.centre else 0.0
        return [cls(dictionary, observed, offset, cls.parameter.first if cls.parameter else np.nan)]

    @classmethod
    def given(
        cls, dictionary: Dictionary, observed: Observations, response: "Response", own: Own
    ) -> list[LaplaceFamily]:
        value = own.parameters[cls.parameter.name] if cls.parameter else np.nan
        return [cls(dictionary, observed, own.offset, value)]

    @staticmethod
    def rough_outputs(observed: Observations) -> Floats:
        return np.asarray(np.log(observed.y))

    def means(self, outputs: Floats) -> Floats:
        """Return the target's mean at each distinct row."""
        return np.asarray(self.exposure * np.exp(np.clip(outputs[0] + self.offset, -_REACH, _REACH)))

    def refitted(self, posterior: Posterior) -> tuple[Family, float]:
        """Maximise the log likelihood, averaged to second order over the posterior of the outputs."""
        assert self.parameter is not None
        means, variances = output_moments(posterior)

        def loss(log_value: float) -> float:
            other = self._at(log_value)
            log_density, fitted = other.log_density(means[None])
            return float(other.curvature(fitted, 0)[0] @ variances) / 2 - log_density

        bounds = np.log([self.parameter.least, self.parameter.greatest])
        best = minimize_scalar(loss, bounds=bounds, method="bounded", options={"xatol": 1e-6})
        return self._at(best.x), loss(np.log(self.value)) - float(best.fun)

    def parameters(self, posterior: Posterior) -> dict[str, float]:
        return {self.parameter.name: self.value} if self.parameter else {}

    def _at(self, log_value: float) -> Self:
        other = copy(self)
        other.value = float(np.exp(log_value))
        other.constant = other.log_normaliser()
        return other
