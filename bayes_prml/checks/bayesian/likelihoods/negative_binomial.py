"""Counts whose variance is μ + φμ²."""

from typing import Any

import numpy as np
from scipy import stats

from bayes_prml.checks.bayesian.likelihood import Rows
from bayes_prml.checks.bayesian.likelihoods.poisson import Poisson
from bayes_prml.checks.bayesian.posterior import FittedPosterior
from bayes_prml.checks.bayesian.reference import Reference
from bayes_prml.checks.bayesian.scalars import check_scalars, curve_moments
from bayes_prml.checks.comparisons import Comparisons
from bayes_prml.checks.data import OtherData, Training
from bayes_prml.core.arrays import Floats
from bayes_prml.models import bayesian, own_parameters

DISPERSIONS = (1e-6, 1e3)


class NegativeBinomial(Poisson):
    def __init__(self, data: Training) -> None:
        super().__init__(data)
        self.dispersion, self._staged = data.model.dispersion_, data.tried is not None
        if not (self.dispersion or 0) > 0:
            raise OtherData("The model has no positive dispersion.", "Fit it again.")

    def statement(self, posterior: FittedPosterior, alpha: Any, at: Rows, hierarchical: bool) -> Any:
        return bayesian.negative_binomial_regression(
            posterior.design[at],
            self.t[at],
            weight_precision=alpha,
            dispersion=self.dispersion,
            offset=self.offset,
            sample_weight=self.weights[at],
        )

    def counts(self, rates: Floats) -> Any:
        return stats.nbinom(1 / self.dispersion, 1 / (1 + self.dispersion * rates))

    def check_own_parameters(
        self,
        comparisons: Comparisons,
        posterior: FittedPosterior,
        reference: Reference,
        tol: float,
        rng: np.random.Generator,
    ) -> None:
        means, variances = curve_moments(posterior, reference)
        statement = own_parameters.dispersion_given_curve(
            self.t, means + self.offset, variances, self.weights
        )
        fitted = {"dispersion": (self.dispersion, *DISPERSIONS)}
        check_scalars(comparisons, statement, fitted, tol, sampled=self._staged)


LIKELIHOOD = NegativeBinomial
