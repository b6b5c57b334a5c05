"""Two classes, with p(second class) = σ(a): section 7.2.3."""

from typing import TYPE_CHECKING

import numpy as np
from scipy.special import expit

from bayes_prml.core.arrays import Floats
from bayes_prml.core.distributions import Categorical
from bayes_prml.core.families.base import Family, Outputs
from bayes_prml.core.families.laplace import LaplaceFamily
from bayes_prml.core.families.observations import Observations
from bayes_prml.core.terms.dictionary import Dictionary

if TYPE_CHECKING:
    from bayes_prml.core.families.response import Response

# The floor keeps products of probabilities away from subnormal numbers, which are very slow.
LEAST_PROBABILITY = 1e-40


class Bernoulli(LaplaceFamily):
    """`counts` (2, N) holds how often each class was seen at each row."""

    target, link = "class", "logit"

    def __init__(self, dictionary: Dictionary, counts: Floats) -> None:
        super().__init__(dictionary)
        self._successes, self._totals = counts[1:], counts.sum(axis=0)

    @classmethod
    def problems(cls, dictionary: Dictionary, observed: Observations, response: "Response") -> list[Family]:
        return [cls(dictionary, observed.class_counts())]

    def log_density(self, outputs: Floats) -> tuple[float, Floats]:
        normaliser = np.maximum(outputs[0], 0) + np.log1p(np.exp(-np.abs(outputs[0])))
        total = np.vdot(self._successes, outputs) - self._totals @ normaliser
        return float(total), np.maximum(expit(outputs), LEAST_PROBABILITY)

    def slope(self, fitted: Floats) -> Floats:
        return np.asarray(self._successes - self._totals * fitted)

    def curvature(self, fitted: Floats, k: int) -> Floats:
        """Return y(1 − y), kept positive where y rounds to 1."""
        return np.asarray(self._totals * fitted * np.maximum(1 - fitted, 1e-16))

    @staticmethod
    def predictive(outputs: Outputs) -> Categorical:
        return Categorical.from_logits(
            moderated_logit(outputs.means, np.einsum("nkk->nk", outputs.covariances))
        )


def moderated_logit(mean: Floats, variance: Floats) -> Floats:
    """Return κ(σ²)μ, equations (4.154) and (4.155): the logit of σ(a) averaged over a Gaussian a."""
    return mean / np.sqrt(1 + np.pi / 8 * np.maximum(variance, 0.0))
