"""Student-t noise, whose heavy tails let the curve pass outliers by."""

from typing import TYPE_CHECKING, ClassVar

import numpy as np

from bayes_prml.core import distributions
from bayes_prml.core.arrays import Floats
from bayes_prml.core.families.base import Family, Outputs, Own
from bayes_prml.core.families.laplace import LaplaceFamily
from bayes_prml.core.families.noise import Noise
from bayes_prml.core.families.observations import Observations
from bayes_prml.core.outliers import weighted_median, winsorised
from bayes_prml.core.solvers.effort import Solver
from bayes_prml.core.solvers.posterior import Posterior
from bayes_prml.core.terms.dictionary import Dictionary
from bayes_prml.core.tracing import step

if TYPE_CHECKING:
    from bayes_prml.core.families.response import Response

_FIRST_FREEDOM = 4.0


class Student(LaplaceFamily):
    """The targets of identical rows stay apart, since one of them may be an outlier and the others not."""

    link, has_own_parameters = "identity", True
    refuses: ClassVar = {
        "transform": "With such heavy tails the target may have no finite mean or deviation."
    }

    def __init__(self, dictionary: Dictionary, noise: Noise) -> None:
        super().__init__(dictionary)
        self.own, self._observed, self.offset, self.scale = noise, noise.observed, noise.offset, noise.scale

    @classmethod
    def problems(cls, dictionary: Dictionary, observed: Observations, response: "Response") -> list[Family]:
        offset = weighted_median(observed.y, observed.weights) if response.centre else 0.0
        return [
            cls(dictionary, Noise.at_first(observed, offset, response, dictionary.workers, _FIRST_FREEDOM))
        ]

    @classmethod
    def given(
        cls, dictionary: Dictionary, observed: Observations, response: "Response", own: Own
    ) -> list[LaplaceFamily]:
        return [cls(dictionary, Noise.given(observed, own))]

    def log_density(self, outputs: Floats) -> tuple[float, tuple[Floats, Floats]]:
        errors = self._observed.y - outputs[0][self._observed.row]
        residuals = self.own.residuals(errors**2)
        total = self._observed.weights @ residuals.log_densities()
        return float(total), (errors, residuals.pulls / self.own.variances)

    def slope(self, fitted: tuple[Floats, Floats]) -> Floats:
        errors, precisions = fitted
        return self._observed.sums(precisions * errors)[None]

    def curvature(self, fitted: tuple[Floats, Floats], k: int) -> Floats:
        """The true curvature is negative at an outlier. This is EM's weight, scaled to average Fisher's information."""
        nu = self.own.freedom
        return (1 + 1 / nu) / (1 + 3 / nu) * self._observed.sums(fitted[1])[None]

    def refitted(self, posterior: Posterior) -> tuple[Family, float]:
        noise, gain = self.own.refitted(posterior)
        return Student(self.dictionary, noise), gain

    def reselected(self, posterior: Posterior, solver: Solver) -> Family | None:
        noise = self.own.reselected(posterior, solver)
        return None if noise is None else Student(self.dictionary, noise)

    def log_evidence(self, posterior: Posterior) -> float:
        return posterior.log_evidence - float(self._observed.weights.sum() * np.log(self.scale))

    def parameters(self, posterior: Posterior) -> dict[str, float]:
        return self.own.parameters()

    def noise_model(self) -> tuple[Family, Posterior] | None:
        return self.own.fit()

    @staticmethod
    def predictive(outputs: Outputs) -> distributions.Distribution:
        """A Gaussian curve plus Student-t noise is taken as one Student-t, with the sum of their variances."""
        mean, variance = outputs.means[:, 0], outputs.covariances[:, 0, 0]
        if not outputs.include_noise:
            return distributions.Normal(mean, np.sqrt(variance))
        total = step(outputs.noise + variance, "total_variance", "With the noise, (7.91).")
        freedom = 2 + (outputs.parameters["degrees_of_freedom"] - 2) * total / outputs.noise
        return distributions.Student(mean, step(np.sqrt(total), "scale"), step(freedom, "freedom"))

    @staticmethod
    def rough_outputs(observed: Observations) -> Floats:
        return winsorised(observed.y, observed.weights)
