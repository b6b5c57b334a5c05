"""Student-t noise."""

from typing import Any

import numpy as np
from scipy import stats

from bayes_prml.checks.bayesian.amounts import AmountLikelihood, pulled_in
from bayes_prml.checks.bayesian.likelihood import Rows
from bayes_prml.checks.bayesian.posterior import FittedPosterior
from bayes_prml.checks.bayesian.predictions import ENDS, Answers
from bayes_prml.checks.data import OtherData, Training
from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.models import bayesian


class Student(AmountLikelihood):
    true_curvature = False
    freedom: float

    def __init__(self, data: Training) -> None:
        super().__init__(data)
        self.freedom = data.record.parameters.get("degrees_of_freedom", 0.0)
        if not self.freedom > 2:
            raise OtherData("The model has no degrees of freedom above 2.", "Fit it again.")

    def statement(self, posterior: FittedPosterior, alpha: Any, at: Rows, hierarchical: bool) -> Any:
        return bayesian.student_regression(
            posterior.design[at],
            self.t[at],
            weight_precision=alpha,
            noise_precision=1 / self.variances[at],
            degrees_of_freedom=self.freedom,
            sample_weight=self.weights[at],
        )

    def log_likelihood(self, outputs: Floats, at: Rows = slice(None)) -> Floats:
        density = stats.t.logpdf(self.t[at], self.freedom, outputs[..., 0], np.sqrt(self.variances[at]))
        return np.asarray(self.weights[at] * density)

    def linearise(self, outputs: Floats) -> tuple[Floats, Floats]:
        """The curvature is defined as the slope over the residual, times (ν + 1) / (ν + 3)."""
        nu, residuals = self.freedom, self.t - outputs[:, 0]
        secant = self.weights * (nu + 1) / (nu * self.variances + residuals**2)
        root = np.sqrt(secant * (nu + 1) / (nu + 3))
        return root[:, None, None], (secant * residuals / root)[:, None]

    def response(self, outputs: Floats, at: Rows) -> Floats:
        return outputs[..., 0] + self.offset

    def draw(self, outputs: Floats, at: Rows, rng: np.random.Generator) -> Any:
        mean = self.response(outputs, at)
        return mean + np.sqrt(self.variances[at]) * rng.standard_t(self.freedom, mean.shape)

    def rough(self, at: Ints) -> Floats:
        return pulled_in(self.z[at], self.weights[at])

    def expected(self, mean: Floats, variance: Floats, noise: Floats) -> Answers:
        """The sum of curve and noise is the t whose squared scale, and whose variance, are the sums of theirs."""
        square, total = variance + noise, variance + noise * stats.t.var(self.freedom)
        return mean, np.sqrt(total), stats.t.ppf(ENDS, 2 * total / (total - square), mean, np.sqrt(square))
