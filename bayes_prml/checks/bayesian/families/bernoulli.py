"""Two classes."""

from typing import Any

import numpy as np
from scipy.special import expit, log_expit

from bayes_prml.checks.bayesian.classes import LEAST_PROBABILITY, ClassLikelihood
from bayes_prml.checks.bayesian.likelihood import Rows
from bayes_prml.checks.bayesian.posterior import FittedPosterior
from bayes_prml.core.arrays import Floats
from bayes_prml.models import bayesian


class Bernoulli(ClassLikelihood):
    def statement(self, posterior: FittedPosterior, alpha: Any, at: Rows, hierarchical: bool) -> Any:
        return bayesian.bernoulli_classifier(
            posterior.design[at], self.t[at], weight_precision=alpha, sample_weight=self.weights[at]
        )

    def log_likelihood(self, outputs: Floats, at: Rows = slice(None)) -> Floats:
        return np.asarray(self.weights[at] * log_expit((2 * self.indicators[at] - 1) * outputs).sum(axis=-1))

    def linearise(self, outputs: Floats) -> tuple[Floats, Floats]:
        p, root = expit(outputs), np.sqrt(self.weights)[:, None]
        deviation = np.sqrt(np.maximum(p * expit(-outputs), LEAST_PROBABILITY))
        return (root * deviation)[..., None] * np.eye(p.shape[1]), root * (self.indicators - p) / deviation

    def log_probabilities(self, outputs: Floats) -> Floats:
        return np.asarray(log_expit(outputs * [-1, 1]))
