"""Ordered classes, by cumulative logits."""

from typing import Any

import numpy as np
from scipy import stats

from bayes_prml.checks.bayesian.classes import LEAST_PROBABILITY, ClassLikelihood, moderate
from bayes_prml.checks.bayesian.likelihood import Rows
from bayes_prml.checks.bayesian.posterior import FittedPosterior
from bayes_prml.checks.bayesian.reference import Reference
from bayes_prml.checks.bayesian.scalars import check_beside_the_curve, curve_moments
from bayes_prml.checks.comparisons import Comparisons
from bayes_prml.checks.data import OtherData, Training
from bayes_prml.core.arrays import Floats
from bayes_prml.models import bayesian
from bayes_prml.models.bayesian import Hyperprior

_GAPS = (1e-4, 20.0)


class Ordinal(ClassLikelihood):
    def __init__(self, data: Training) -> None:
        super().__init__(data)
        classes, own = data.model.classes_.tolist(), data.record.parameters
        self.ranks = np.array([own[f"rank_{k}"] for k in range(len(classes))], dtype=int)
        self.thresholds = np.array([own[f"threshold_{k}"] for k in range(len(classes) - 1)])
        if data.model.order is not None and [classes[k] for k in np.argsort(self.ranks)] != [
            each for each in data.model.order if each in classes
        ]:
            raise OtherData("The model was fitted with another order of the classes.", "Fit it again.")

    def statement(self, posterior: FittedPosterior, alpha: Any, at: Rows, hierarchical: bool) -> Any:
        keywords = {
            "thresholds": self.thresholds,
            "weight_precision": alpha,
            "sample_weight": self.weights[at],
        }
        return bayesian.ordinal_classifier(posterior.design[at], self.ranks[self.t[at]], **keywords)

    def log_likelihood(self, outputs: Floats, at: Rows = slice(None)) -> Floats:
        return np.asarray(
            self.weights[at] * (self.indicators[at] * self.log_probabilities(outputs)).sum(axis=-1)
        )

    def linearise(self, outputs: Floats) -> tuple[Floats, Floats]:
        ends = np.r_[-np.inf, self.thresholds, np.inf][self.ranks[self.t, None] + [0, 1]] - outputs
        root = np.sqrt(self.weights * np.maximum(stats.logistic.pdf(ends).sum(axis=1), LEAST_PROBABILITY))
        return root[:, None, None], (self.weights * (stats.logistic.cdf(ends).sum(axis=1) - 1) / root)[
            :, None
        ]

    def log_probabilities(self, outputs: Floats) -> Floats:
        return self._between(self.thresholds - outputs)

    def moderated(self, outputs: Floats, output_root: Floats) -> Floats:
        return self._between(moderate(self.thresholds - outputs, output_root))

    def check_own_parameters(
        self,
        comparisons: Comparisons,
        posterior: FittedPosterior,
        reference: Reference,
        tol: float,
        rng: np.random.Generator,
    ) -> None:
        (means, variances), gaps = curve_moments(posterior.design, reference), np.diff(self.thresholds)
        keywords: Any = {
            "thresholds": Hyperprior(gaps),
            "weight_precision": 1.0,
            "sample_weight": self.weights,
        }
        statement = bayesian.ordinal_classifier(
            np.sqrt(variances)[:, None], self.ranks[self.t], offset=means, **keywords
        )
        check_beside_the_curve(
            comparisons,
            statement,
            "thresholds",
            {"gaps": (gaps, *_GAPS)},
            tol,
            sampled=self.data.from_a_sample,
        )

    def _between(self, logits: Floats) -> Floats:
        chances = np.diff(stats.logistic.cdf(logits), prepend=0.0, append=1.0, axis=-1)
        return np.asarray(np.log(np.maximum(chances, LEAST_PROBABILITY))[..., self.ranks])
