"""What the checks' likelihoods for classes share."""

from abc import abstractmethod
from typing import Any

import numpy as np

from bayes_prml.checks.bayesian.likelihood import Likelihood, Rows
from bayes_prml.checks.bayesian.probes import Probes
from bayes_prml.checks.bayesian.reference import CEILING, Reference
from bayes_prml.checks.comparisons import Comparisons
from bayes_prml.checks.data import Training
from bayes_prml.core.arrays import Floats

# Keeps 1/√p finite. A probability this small adds nothing to a curvature.
LEAST_PROBABILITY = 1e-20


class ClassLikelihood(Likelihood):
    """`indicators` (N, K) marks each row's class; two classes have a single column, for the second."""

    prediction = "probability"

    def __init__(self, data: Training) -> None:
        super().__init__(data)
        classes = data.model.classes_
        self.indicators = np.eye(len(classes))[data.y, 1 if len(classes) == 2 else 0 :]
        self.attributes = {"classes": [str(label) for label in classes]}

    @abstractmethod
    def log_probabilities(self, outputs: Floats) -> Floats:
        """Return the log probability of each class."""

    def moderated(self, outputs: Floats, output_root: Floats) -> Floats:
        """Return log probabilities averaged over the posterior, in which `output_root` (M, n, K) moves the outputs."""
        return self.log_probabilities(moderate(outputs, output_root))

    def response(self, outputs: Floats, at: Rows) -> Floats:
        return np.exp(self.log_probabilities(outputs))

    def draw(self, outputs: Floats, at: Rows, rng: np.random.Generator) -> Any:
        log_p = self.log_probabilities(outputs)
        return np.argmax(log_p + rng.gumbel(size=log_p.shape), axis=-1)

    def compare_predictions(self, comparisons: Comparisons, probes: Probes, reference: Reference) -> Floats:
        """Hold `predict_proba` against (4.155) written out on PyMC's Laplace approximation."""
        proba, outputs, peak = (
            self.data.model.predict_proba(probes.X),
            probes.posterior.outputs,
            reference.peak,
        )
        means, root = outputs(peak.mode) / self.data.record.error_scale, outputs(peak.root.T)
        if (steady := self.data.record.steady) is not None:  # Every output then has this one variance.
            root = np.sqrt(steady[0]) * np.eye(means.shape[1])[:, None] * np.ones(means.shape)
        expected = np.exp(self.moderated(means, root))
        tolerance = reference.mean_tolerance + reference.variance_tolerance
        comparisons.compare("probabilities", proba, expected, tolerance, ceiling=CEILING)
        return np.asarray(proba)


def moderate(mean: Floats, root: Floats) -> Floats:
    """Equation (4.154), for logits whose variance is the sum of the squares of `root` along its first axis."""
    return np.asarray(mean / np.sqrt(1 + np.pi * np.sum(root**2, axis=0) / 8))
