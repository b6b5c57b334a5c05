"""Gaussian noise, where some targets are known only to be at least or at most their value: Tobin's model."""

from copy import copy
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from scipy.special import log_ndtr

from bayes_prml.core.arrays import Floats
from bayes_prml.core.distributions import Distribution
from bayes_prml.core.families.base import Family, Outputs, Own
from bayes_prml.core.families.gaussian import Gaussian
from bayes_prml.core.families.laplace import LaplaceFamily
from bayes_prml.core.families.noise import LEAST_VARIANCE
from bayes_prml.core.families.observations import Observations
from bayes_prml.core.families.own_parameters import improved
from bayes_prml.core.outliers import typical_distance
from bayes_prml.core.solvers.posterior import Posterior
from bayes_prml.core.terms.dictionary import Dictionary

if TYPE_CHECKING:
    from bayes_prml.core.families.response import Response

LEVELS = (float(np.log(LEAST_VARIANCE)), 20.0)  # the bounds of the logarithm of the noise variance


class Censored(LaplaceFamily):
    """`Response` puts it in the place of the Gaussian family, and a fitted model goes by that one's name."""

    link, has_own_parameters = "identity", True
    refuses: ClassVar = {
        "noise": "A censored row does not show how large its error is.",
        "noise_precision": "The noise of censored rows is always learned.",
    }

    def __init__(
        self, dictionary: Dictionary, observed: Observations, offset: float, scale: float, level: float
    ) -> None:
        super().__init__(dictionary)
        assert observed.sides is not None
        self.observed, self.offset, self.scale, self.level = observed, offset, scale, level
        self._y, self._sides = (observed.y - offset) / scale, observed.sides
        self._known = 0.0 if observed.known is None else observed.known / scale**2

    @classmethod
    def problems(cls, dictionary: Dictionary, observed: Observations, response: "Response") -> list[Family]:
        offset = float(np.average(observed.y, weights=observed.weights)) if response.centre else 0.0
        return [
            cls(dictionary, observed, offset, typical_distance(observed.y, observed.weights, offset), 1.0)
        ]

    @classmethod
    def given(
        cls, dictionary: Dictionary, observed: Observations, response: "Response", own: Own
    ) -> list[LaplaceFamily]:
        level = -float(np.log(own.parameters["noise_precision"] * own.scale**2))
        return [cls(dictionary, observed, own.offset, own.scale, level)]

    def log_density(self, outputs: Floats) -> tuple[float, tuple[Floats, Floats]]:
        """Return it with each observation's slope and curvature."""
        deviations = np.sqrt(np.exp(self.level) + self._known) * np.ones(len(self._y))
        scores, cut = (outputs[0, self.observed.row] - self._y) / deviations, np.flatnonzero(self._sides)
        logs = -(scores**2 + np.log(2 * np.pi)) / 2
        slopes, curvatures, beyond = -scores, np.ones(len(scores)), self._sides[cut] * scores[cut]
        chances = log_ndtr(beyond)
        hazards = np.exp(logs[cut] - chances)
        slopes[cut], curvatures[cut] = (
            self._sides[cut] * hazards,
            np.clip(hazards * (hazards + beyond), 1e-12, 1),
        )
        logs -= np.log(deviations)
        # A probability has no units, so it gets back what `log_evidence` takes off every row.
        logs[cut] = chances + np.log(self.scale)
        return float(self.observed.weights @ logs), (slopes / deviations, curvatures / deviations**2)

    def slope(self, fitted: tuple[Floats, Floats]) -> Floats:
        return self.observed.sums(fitted[0])[None]

    def curvature(self, fitted: tuple[Floats, Floats], k: int) -> Floats:
        return self.observed.sums(fitted[1])[None]

    def refitted(self, posterior: Posterior) -> tuple[Family, float]:
        def at(point: Floats) -> "Censored":
            other = copy(self)
            other.level = float(point[0])
            return other

        return improved(at, np.array([self.level]), LEVELS, posterior)

    def log_evidence(self, posterior: Posterior) -> float:
        return posterior.log_evidence - float(self.observed.weights.sum() * np.log(self.scale))

    def parameters(self, posterior: Posterior) -> dict[str, float]:
        return {"noise_precision": float(np.exp(-self.level) / self.scale**2)}

    @staticmethod
    def predictive(outputs: Outputs) -> Distribution:
        return Gaussian.predictive(outputs)
