"""Sums of a Poisson number of Gamma amounts."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import stats
from scipy.special import logsumexp

from bayes_prml.checks.bayesian.families.gamma import amounts_with
from bayes_prml.checks.bayesian.likelihood import Rows
from bayes_prml.checks.bayesian.log_link import LogLinkLikelihood
from bayes_prml.checks.bayesian.posterior import FittedPosterior
from bayes_prml.checks.bayesian.predictions import Answers
from bayes_prml.checks.bayesian.reference import Reference
from bayes_prml.checks.bayesian.scalars import check_beside_the_curve, curve_moments
from bayes_prml.checks.comparisons import Comparisons
from bayes_prml.checks.data import OtherData, Training
from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.models import bayesian
from bayes_prml.models.bayesian import Hyperprior

_ODDS = (0.1 / 0.9, 0.95 / 0.05)  # the bounds of (p − 1) / (2 − p)


class Tweedie(LogLinkLikelihood):
    parameter = ("dispersion", 0.0, np.inf)

    def __init__(self, data: Training) -> None:
        super().__init__(data)
        self.power: float = data.record.parameters.get("power", 0.0)
        if self.t.min() < 0 or not 1 < self.power < 2:
            raise OtherData("A Tweedie model takes no negative target, and its power lies between 1 and 2.")
        self.dispersions = self.value * self.exposure ** (1 - self.power)

    def regression(self, design: Floats, t: Floats, **keywords: Any) -> Any:
        keywords.setdefault("power", self.power)
        return bayesian.tweedie_regression(design, t, **keywords)

    def targets(self, means: Floats) -> Any:
        raise NotImplementedError("SciPy has no Tweedie distribution.")

    def log_likelihood(self, outputs: Floats, at: Rows = slice(None)) -> Floats:
        return np.asarray(
            self.weights[at] * (self._exponent(self.response(outputs, at), at) + self._rest[at])
        )

    def draw(self, outputs: Floats, at: Rows, rng: np.random.Generator) -> Any:
        rate, shape, scale = self._claims(self.response(outputs, at), at)
        return rng.gamma(shape * rng.poisson(rate), scale)

    def derivatives(self, means: Floats) -> tuple[Floats, Floats]:
        p, variances = self.power, self.dispersions * means**self.power
        return (self.t - means) * means / variances, ((p - 1) * self.t + (2 - p) * means) * means / variances

    def rough(self, at: Ints) -> Floats:
        rate = self.weights @ self.t / (self.weights @ self.exposure)
        return np.asarray(np.log(self.t[at] + rate * self.exposure[at] / 10))

    def expected(self, mean: Floats, variance: Floats, noise: Floats) -> Answers:
        p, dispersion = self.power, self.value * self.usual_exposure ** (1 - self.power)
        means = stats.lognorm(np.sqrt(variance), scale=np.exp(mean - variance / 2))
        to_the_power = np.exp(p * np.log(means.median()) + p**2 * variance / 2)
        power_mean = np.exp((2 - p) * np.log(means.median()) + (2 - p) ** 2 * variance / 2)
        shape = 1 / np.maximum(np.expm1((2 - p) ** 2 * variance), 1e-12)
        positive = 1 - np.exp(-shape * np.log1p(power_mean / (dispersion * (2 - p)) / shape))
        return amounts_with(np.exp(mean), np.exp(2 * mean + variance) + dispersion * to_the_power, positive)

    def check_own_parameters(
        self,
        comparisons: Comparisons,
        posterior: FittedPosterior,
        reference: Reference,
        tol: float,
        rng: np.random.Generator,
    ) -> None:
        means, variances = curve_moments(posterior.design, reference)
        odds = (self.power - 1) / (2 - self.power)
        free = {
            "dispersion": Hyperprior(self.value),
            "power": Hyperprior(odds),
            "offset": means + self.offset,
        }
        statement = self.regression(
            np.sqrt(variances)[:, None], self.t, weight_precision=1.0, **self.of_rows(slice(None)) | free
        )
        # The statement's series is laid out for parameters near these.
        fitted = {
            "phi": (self.value, self.value / 2, self.value * 2),
            "odds": (odds, max(odds / 1.5, _ODDS[0]), min(odds * 1.5, _ODDS[1])),
        }
        check_beside_the_curve(
            comparisons, statement, "dispersion and power", fitted, tol, sampled=self.data.from_a_sample
        )

    def _claims(self, means: Floats, at: Rows) -> tuple[Floats, float, Floats]:
        """Return the mean number of amounts, and each one's shape and scale."""
        p, dispersions = self.power, self.dispersions[at]
        return (
            means ** (2 - p) / (dispersions * (2 - p)),
            (2 - p) / (p - 1),
            dispersions * (p - 1) * means ** (p - 1),
        )

    def _exponent(self, means: Floats, at: Rows) -> Floats:
        rate, _, scale = self._claims(means, at)
        return np.asarray(-rate - self.t[at] / scale)

    @cached_property
    def _rest(self) -> Floats:
        """The part of each row's log density that no mean changes, from the mixture where the mean is the target."""
        t = np.where(self.t > 0, self.t, 1.0)
        rate, shape, scale = self._claims(t, slice(None))
        numbers, stride = bayesian.likely_numbers(rate)
        terms = stats.poisson.logpmf(numbers.T, rate) + stats.gamma.logpdf(t, shape * numbers.T, scale=scale)
        return np.where(self.t > 0, logsumexp(terms, axis=0) + np.log(stride) + rate + t / scale, 0.0)
