"""Gaussian noise of one size."""

from typing import Any

import numpy as np

from bayes_prml.checks.bayesian.likelihood import Likelihood, Rows
from bayes_prml.checks.bayesian.posterior import FittedPosterior
from bayes_prml.checks.bayesian.reference import CEILING, Reference
from bayes_prml.checks.comparisons import ROUNDING, Comparisons
from bayes_prml.checks.data import Training
from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.models import bayesian

# A sparse model learns no noise precision above this, over the mean square of the modelled target.
GREATEST_BETA = 1e6


class Gaussian(Likelihood):
    exact = True

    def __init__(self, data: Training) -> None:
        super().__init__(data)
        model = data.model
        self.offset, self.t = model.y_offset_, data.y - model.y_offset_
        self.beta, self.learned_beta = model.noise_precision_, model.noise_precision is None
        self.greatest_beta = GREATEST_BETA / (
            np.average(self.t**2, weights=self.weights) or self.offset**2 or 1.0
        )

    def statement(self, posterior: FittedPosterior, alpha: Any, at: Rows, hierarchical: bool) -> Any:
        design, t, weights = posterior.compressed
        beta = bayesian.Hyperprior(self.beta) if hierarchical and self.learned_beta else self.beta
        return bayesian.gaussian_regression(
            design, t, weight_precision=alpha, noise_precision=beta, sample_weight=weights
        )

    def log_likelihood(self, outputs: Floats, at: Rows = slice(None)) -> Floats:
        squares = (self.t[at] - outputs[..., 0]) ** 2
        return np.asarray(self.weights[at] * (np.log(self.beta / (2 * np.pi)) - self.beta * squares) / 2)

    def linearise(self, outputs: Floats) -> tuple[Floats, Floats]:
        root = np.sqrt(self.beta * self.weights)[:, None]
        return root[..., None], root * (self.t[:, None] - outputs)

    def response(self, outputs: Floats) -> Floats:
        return outputs[..., 0] + self.offset

    def draw(self, outputs: Floats, rng: np.random.Generator) -> Any:
        return rng.normal(self.response(outputs), self.beta**-0.5)

    def compare_predictions(
        self,
        comparisons: Comparisons,
        data: Training,
        posterior: FittedPosterior,
        reference: Reference,
        at: Ints,
    ) -> Floats:
        """Write out (3.58) and (3.59) on PyMC's posterior; return the estimator's mean and deviation."""
        book = {"variance": "book"} if getattr(data.model, "variance", "book") != "book" else {}
        if book:
            comparisons.note("The deviation checked is the book's (7.91), without the augmented term.")
        mean, std = data.model.predict(data.inputs(at), return_std=True, **book)
        design, peak = posterior.design[at], reference.peak
        expected = np.hypot(np.linalg.norm(design @ peak.root, axis=1), self.beta**-0.5)
        rounding = ROUNDING * (np.abs(design) @ np.abs(peak.mode) + posterior.cancelled)
        comparisons.compare(
            "predictive mean",
            mean,
            design @ peak.mode + self.offset,
            reference.mean_tolerance * expected + rounding,
            ceiling=CEILING * expected + rounding,
        )
        comparisons.compare(
            "predictive deviation",
            std,
            expected,
            reference.variance_tolerance * expected,
            ceiling=CEILING * expected,
        )
        return np.array([mean, std])


LIKELIHOOD = Gaussian
