"""Several classes in one model."""

from typing import Any

import numpy as np
from scipy.special import log_softmax

from bayes_prml.checks.bayesian.classes import LEAST_PROBABILITY, ClassLikelihood, moderate
from bayes_prml.checks.bayesian.likelihood import Rows
from bayes_prml.checks.bayesian.posterior import FittedPosterior
from bayes_prml.core.arrays import Floats
from bayes_prml.models import bayesian


class Softmax(ClassLikelihood):
    def statement(self, posterior: FittedPosterior, alpha: Any, at: Rows, hierarchical: bool) -> Any:
        return bayesian.softmax_classifier(
            posterior.design[at], self.t[at], weight_precision=alpha, sample_weight=self.weights[at]
        )

    def log_likelihood(self, outputs: Floats, at: Rows = slice(None)) -> Floats:
        return np.asarray(
            self.weights[at] * (self.indicators[at] * log_softmax(outputs, axis=-1)).sum(axis=-1)
        )

    def linearise(self, outputs: Floats) -> tuple[Floats, Floats]:
        p, root = self.response(outputs, slice(None)), np.sqrt(self.weights)[:, None]
        deviation, mixing = np.sqrt(np.maximum(p, LEAST_PROBABILITY)), np.eye(p.shape[1]) - p[:, None, :]
        return (root * deviation)[..., None] * mixing, root * (self.indicators - p) / deviation

    def log_probabilities(self, outputs: Floats) -> Floats:
        return np.asarray(log_softmax(outputs, axis=-1))

    def moderated(self, outputs: Floats, output_root: Floats) -> Floats:
        """softmaxₖ = 1 / Σⱼ exp(aⱼ − aₖ), and each difference is moderated as a logit of its own."""
        odds = [
            moderate(outputs - outputs[:, [k]], output_root - output_root[..., [k]])
            for k in range(outputs.shape[1])
        ]
        return np.asarray(log_softmax(-np.logaddexp.reduce(odds, axis=2).T, axis=1))
