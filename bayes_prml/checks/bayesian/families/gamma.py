"""Positive amounts whose variance is φμ² over their exposure."""

from typing import Any

import numpy as np
from scipy import stats

from bayes_prml.checks.bayesian.likelihood import Rows
from bayes_prml.checks.bayesian.log_link import LogLinkLikelihood
from bayes_prml.checks.bayesian.predictions import ENDS, Answers
from bayes_prml.checks.data import OtherData, Training
from bayes_prml.core.arrays import Floats
from bayes_prml.models import bayesian

_GREATEST_SHAPE = 1e6


class Gamma(LogLinkLikelihood):
    parameter = ("dispersion", 1e-10, 1e10)

    def __init__(self, data: Training) -> None:
        super().__init__(data)
        if self.t.min() <= 0:
            raise OtherData("A Gamma model takes only positive targets.")

    def regression(self, design: Floats, t: Floats, **keywords: Any) -> Any:
        return bayesian.gamma_regression(design, t, **keywords)

    def targets(self, means: Floats) -> Any:
        return self.targets_at(means, slice(None))

    def targets_at(self, means: Floats, at: Rows) -> Any:
        shapes = self.exposure[at] / self.value
        return stats.gamma(shapes, scale=means / shapes)

    def derivatives(self, means: Floats) -> tuple[Floats, Floats]:
        shapes = self.exposure / self.value
        return shapes * (self.t / means - 1), shapes * self.t / means

    def expected(self, mean: Floats, variance: Floats, noise: Floats) -> Answers:
        mean_square = np.exp(2 * mean + variance)
        return amounts_with(
            np.exp(mean), mean_square * (1 + self.value / self.usual_exposure), np.ones(len(mean))
        )


def amounts_with(mean: Floats, mean_square: Floats, positive: Floats) -> Answers:
    """Return the answers of an amount with these moments, which is Gamma with the probability `positive`, or else 0."""
    size = mean / positive
    shape = 1 / np.maximum(mean_square / positive / size**2 - 1, 1 / _GREATEST_SHAPE)
    ends = stats.gamma.isf(np.minimum((1 - ENDS) / positive, 1.0), shape, scale=size / shape)
    return mean, np.sqrt(positive * size**2 * (1 + 1 / shape) - mean**2), ends
