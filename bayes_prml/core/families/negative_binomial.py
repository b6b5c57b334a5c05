"""Counts that scatter more than Poisson's: the variance is μ + φμ², and the dispersion φ is learned."""

from collections.abc import Mapping
from copy import copy
from typing import Any, cast

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import betaln

from bayes_prml.core.arrays import Floats
from bayes_prml.core.families.base import Likelihood, output_moments
from bayes_prml.core.families.laplace import LaplaceLikelihood
from bayes_prml.core.families.observations import Observations
from bayes_prml.core.families.poisson import Poisson
from bayes_prml.core.solvers.posterior import Posterior
from bayes_prml.core.terms.dictionary import Dictionary

DISPERSIONS = (1e-6, 1e3)


class NegativeBinomial(Poisson):
    has_own_parameters = True

    def __init__(self, dictionary: Dictionary, observed: Observations, centre: bool) -> None:
        super().__init__(dictionary, observed, centre)
        values, which = np.unique(observed.y, return_inverse=True)
        self._values, self._frequencies = values[values > 0], np.bincount(which, observed.weights)[values > 0]
        self._take(1.0)

    @classmethod
    def given(
        cls, dictionary: Dictionary, observed: Observations, X: Floats, own: Mapping[str, Any]
    ) -> list[LaplaceLikelihood]:
        (counts,) = super().given(dictionary, observed, X, own)
        cast(NegativeBinomial, counts)._take(own["dispersion"])
        return [counts]

    def _take(self, dispersion: float) -> None:
        """Set φ, and the terms of the log density that no output changes."""
        y, self._dispersion = self._values, dispersion
        self._constant = float(
            self._frequencies @ (y * np.log(dispersion) - np.log(y) - betaln(y, 1 / dispersion))
        )
        self._trials = self._counts + self._seen / dispersion

    def _with(self, log_dispersion: float) -> "NegativeBinomial":
        other = copy(self)
        other._take(float(np.exp(log_dispersion)))
        return other

    def log_density(self, outputs: Floats) -> tuple[float, Floats]:
        rates = self._rates(outputs[0])
        total = self._counts @ np.log(rates) - self._trials @ np.log1p(self._dispersion * rates)
        return float(total) + self._constant, rates

    def slope(self, fitted: Floats) -> Floats:
        return super().slope(fitted) / (1 + self._dispersion * fitted)

    def curvature(self, fitted: Floats, k: int) -> Floats:
        excess = self._dispersion * fitted
        return (self._trials * excess / (1 + excess) ** 2)[None]

    def refitted(self, posterior: Posterior) -> tuple[Likelihood, float]:
        """Maximise the log likelihood, averaged to second order over the posterior of the outputs."""
        means, variances = output_moments(posterior)

        def loss(log_dispersion: float) -> float:
            other = self._with(log_dispersion)
            value, rates = other.log_density(means[None])
            return float(other.curvature(rates, 0)[0] @ variances) / 2 - value

        best = minimize_scalar(loss, bounds=np.log(DISPERSIONS), method="bounded", options={"xatol": 1e-6})
        return self._with(best.x), loss(np.log(self._dispersion)) - float(best.fun)

    def learned(self, posterior: Posterior) -> dict[str, Any]:
        return {"dispersion": self._dispersion}


LIKELIHOOD = NegativeBinomial
