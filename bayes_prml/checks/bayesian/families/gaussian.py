"""Gaussian noise, of one size or of each row's own, on the scale of any transform."""

from typing import Any

import numpy as np
from scipy import stats

from bayes_prml.checks.bayesian.amounts import AmountLikelihood, median_and_distance, pulled_in
from bayes_prml.checks.bayesian.likelihood import Rows
from bayes_prml.checks.bayesian.posterior import FittedPosterior
from bayes_prml.checks.bayesian.predictions import Answers, log_normal, normal
from bayes_prml.checks.data import Training
from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.models import bayesian

# A sparse model learns no noise precision above this, over the mean square of the modelled target.
GREATEST_BETA = 1e6
_NODES, _NODE_WEIGHTS = np.polynomial.legendre.leggauss(80)


class UnevenGaussian(AmountLikelihood):
    """The check treats it as any other likelihood, although Laplace's approximation is exact here."""

    def statement(self, posterior: FittedPosterior, alpha: Any, at: Rows, hierarchical: bool) -> Any:
        return bayesian.gaussian_regression(
            posterior.design[at],
            self.t[at],
            weight_precision=alpha,
            noise_precision=1 / self.variances[at],
            sample_weight=self.weights[at],
        )

    def log_likelihood(self, outputs: Floats, at: Rows = slice(None)) -> Floats:
        density = stats.norm.logpdf(self.t[at], outputs[..., 0], np.sqrt(self.variances[at]))
        return np.asarray(self.weights[at] * (density + self.log_slopes[at]))

    def linearise(self, outputs: Floats) -> tuple[Floats, Floats]:
        root = np.sqrt(self.precisions)[:, None]
        return root[..., None], root * (self.t[:, None] - outputs)

    def response(self, outputs: Floats, at: Rows) -> Floats:
        mean, noise = outputs[..., 0] + self.offset, self.variances[at] - self.known[at]
        if self.transform == "sqrt":
            ratio = mean / np.sqrt(noise)
            return np.asarray(
                noise * ((ratio**2 + 1) * stats.norm.cdf(ratio) + ratio * stats.norm.pdf(ratio))
            )
        return self._in_units(mean if self.transform is None else mean + noise / 2)

    def draw(self, outputs: Floats, at: Rows, rng: np.random.Generator) -> Any:
        return self._in_units(rng.normal(outputs[..., 0] + self.offset, np.sqrt(self.variances[at])))

    def rough(self, at: Ints) -> Floats:
        """With known errors, the targets are pulled in towards those that can be trusted."""
        z, weights = self.z[at], self.weights[at]
        if self.data.given.y_std is None:
            return z
        return pulled_in(z, weights * (1 / (1 + self.known[at] / median_and_distance(z, weights)[1] ** 2)))

    def expected(self, mean: Floats, variance: Floats, noise: Floats) -> Answers:
        total = variance + noise
        if self.transform == "sqrt":
            return _by_quadrature(mean, total, 2)
        return log_normal(mean + total / 2, total) if self.exponential else normal(mean, total)

    def shipped(self, mean: Floats, variance: Floats, noise: Floats) -> Answers:
        return (
            _by_quadrature(mean, variance + noise, 1) if self._cut else self.expected(mean, variance, noise)
        )

    def curve(self, mean: Floats, variance: Floats, noise: Floats) -> Answers:
        """A curve that is cut at 0, or squared, is lifted by what the noise adds to the target's mean."""
        if self.exponential:
            return log_normal(mean + (variance + noise) / 2, variance)
        if not (self._cut or self.transform == "sqrt"):
            return normal(mean, variance)
        average, deviation, ends = _by_quadrature(mean, variance, 1 if self._cut else 2)
        lift = self.shipped(mean, variance, noise)[0] - average
        return average + lift, deviation, ends + lift

    @property
    def _cut(self) -> bool:
        return bool(getattr(self.data.record, "nonnegative", False))

    def _in_units(self, z: Floats) -> Floats:
        return (
            z if self.transform is None else np.exp(z) if self.transform == "log" else np.maximum(z, 0) ** 2
        )


def _by_quadrature(mean: Floats, variance: Floats, power: int) -> Answers:
    """Return the answers for max(z, 0) to this power, by integrating over the positive values of the Gaussian z."""
    scale = np.sqrt(np.maximum(variance, 1e-200))
    low = np.clip(-mean / scale, -12, 40)
    high = np.hypot(np.maximum(low, 0), 12)
    scores = (low + high) / 2 + (high - low) / 2 * _NODES[:, None]
    shares = (high - low) / 2 * _NODE_WEIGHTS[:, None] * stats.norm.pdf(scores)
    y = np.maximum(mean + scale * scores, 0) ** power
    average = np.sum(shares * y, axis=0)
    squares = np.sum(shares * (y - average) ** 2, axis=0) + stats.norm.cdf(low) * average**2
    return average, np.sqrt(squares), np.maximum(normal(mean, variance)[2], 0) ** power


class Gaussian(UnevenGaussian):
    """One precision β for all rows. The evidence then has a closed form in β too, and the rows can be compressed."""

    exact = True

    def __init__(self, data: Training) -> None:
        super().__init__(data)
        self.beta, self.learned_beta = self.level, data.model.noise_precision is None
        self.greatest_beta = GREATEST_BETA / (
            np.average(self.t**2, weights=self.weights) or self.offset**2 or 1.0
        )

    def statement(self, posterior: FittedPosterior, alpha: Any, at: Rows, hierarchical: bool) -> Any:
        design, t, weights = posterior.compressed
        beta = bayesian.Hyperprior(self.beta) if hierarchical and self.learned_beta else self.beta
        return bayesian.gaussian_regression(
            design, t, weight_precision=alpha, noise_precision=beta, sample_weight=weights
        )

    def check_own_parameters(self, *arguments: Any) -> None:
        """With a precision for each weight, β is judged together with those."""
        if self.data.tied:
            super().check_own_parameters(*arguments)


def gaussian(data: Training) -> UnevenGaussian:
    """Return the likelihood that suits these rows and this noise."""
    varying = getattr(data.model, "noise", None) == "varying" or getattr(data.record, "noise", None)
    return UnevenGaussian(data) if varying or data.given.y_std is not None else Gaussian(data)
