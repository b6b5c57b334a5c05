"""Gaussian noise, where some targets are only bounds, or lie at a floor or a ceiling."""

from typing import Any

import numpy as np
from scipy import stats

from bayes_prml.checks.bayesian.families.gaussian import UnevenGaussian
from bayes_prml.checks.bayesian.likelihood import Rows
from bayes_prml.checks.bayesian.posterior import FittedPosterior
from bayes_prml.checks.bayesian.predictions import ENDS, Answers
from bayes_prml.checks.bayesian.reference import Reference
from bayes_prml.checks.bayesian.scalars import check_beside_the_curve, curve_moments
from bayes_prml.checks.comparisons import Comparisons
from bayes_prml.checks.data import OtherData, Training
from bayes_prml.core.arrays import Floats
from bayes_prml.models import bayesian
from bayes_prml.models.bayesian import Hyperprior

_NODES, _NODE_WEIGHTS = np.polynomial.legendre.leggauss(200)
_SCORES, _SCORE_WEIGHTS = np.polynomial.hermite_e.hermegauss(40)


class Censored(UnevenGaussian):
    """Every moment of a prediction within limits is found by quadrature."""

    exact = False

    def __init__(self, data: Training) -> None:
        super().__init__(data)
        asked = data.model.limits or (None, None)
        low, high = (
            absent if limit is None else limit for limit, absent in zip(asked, (-np.inf, np.inf), strict=True)
        )
        if (low, high) != (data.record.limits or (-np.inf, np.inf)):
            raise OtherData("The model was fitted with other limits.", "Fit it again.")
        self.sides = np.zeros(len(self.t)) if data.given.censored is None else data.given.censored.copy()
        self.sides[data.y <= low], self.sides[data.y >= high] = -1, 1
        self.low, self.high = max(low, 0.0) if self.transform else low, high
        self.log_jacobian = float(self.weights @ np.where(self.sides == 0, self.log_slopes, 0.0))

    def statement(self, posterior: FittedPosterior, alpha: Any, at: Rows, hierarchical: bool) -> Any:
        keywords = {"censored": self.sides[at], "sample_weight": self.weights[at], "weight_precision": alpha}
        return bayesian.censored_regression(
            posterior.design[at], self.t[at], noise_precision=1 / self.variances[at], **keywords
        )

    def log_likelihood(self, outputs: Floats, at: Rows = slice(None)) -> Floats:
        truths, t, sides = (
            stats.norm(outputs[..., 0], np.sqrt(self.variances[at])),
            self.t[at],
            self.sides[at],
        )
        return np.asarray(
            self.weights[at]
            * np.select([sides > 0, sides < 0], [truths.logsf(t), truths.logcdf(t)], truths.logpdf(t))
        )

    def linearise(self, outputs: Floats) -> tuple[Floats, Floats]:
        """The slope is the mean of the hidden error, and the curvature is what the bound takes off its variance."""
        deviations = np.sqrt(self.variances)
        scores, cut = (self.t - outputs[:, 0]) / deviations, self.sides != 0
        means, left = scores.copy(), np.zeros(len(scores))
        means[cut], left[cut] = stats.truncnorm.stats((self.sides * scores)[cut], np.inf)
        root = np.sqrt(self.weights * np.maximum(1 - left, 1e-12)) / deviations
        return root[:, None, None], (self.weights * np.where(cut, self.sides, 1) * means / deviations / root)[
            :, None
        ]

    def response(self, outputs: Floats, at: Rows) -> Floats:
        """Sampling compares the median, which needs no quadrature."""
        return self._amount(outputs[..., 0] + self.offset)

    def draw(self, outputs: Floats, at: Rows, rng: np.random.Generator) -> Any:
        return self._amount(rng.normal(outputs[..., 0] + self.offset, np.sqrt(self.variances[at])))

    def expected(self, mean: Floats, variance: Floats, noise: Floats) -> Answers:
        if self.data.record.limits is None:
            return super().expected(mean, variance, noise)
        deviation = np.sqrt(variance + noise)
        return *self._moments(mean, deviation), self._amount(stats.norm.ppf(ENDS, mean, deviation))

    def curve(self, mean: Floats, variance: Floats, noise: Floats) -> Answers:
        if self.data.record.limits is None:
            return super().curve(mean, variance, noise)
        means = np.array(
            [
                self._moments(mean + np.sqrt(variance) * score, np.sqrt(noise))[0]
                for score in (*_SCORES, *stats.norm.ppf(ENDS)[:, 0])
            ]
        )
        centre = self.expected(mean, variance, noise)[0]
        return (
            centre,
            np.sqrt(np.average((means[:-2] - centre) ** 2, axis=0, weights=_SCORE_WEIGHTS)),
            means[-2:],
        )

    def check_own_parameters(
        self,
        comparisons: Comparisons,
        posterior: FittedPosterior,
        reference: Reference,
        tol: float,
        rng: np.random.Generator,
    ) -> None:
        means, variances = curve_moments(posterior.design, reference)
        statement = bayesian.censored_regression(
            np.sqrt(variances)[:, None],
            self.t - means,
            censored=self.sides,
            weight_precision=1.0,
            noise_precision=Hyperprior(self.level),
            sample_weight=self.weights,
            y_std=np.sqrt(self.known),
        )
        fitted = {"beta": (self.level, self.level / 100, max(self.level, 1e6 / self._typical_square()))}
        check_beside_the_curve(
            comparisons, statement, "noise precision", fitted, tol, sampled=self.data.from_a_sample
        )

    def _amount(self, z: Floats) -> Floats:
        y = np.exp(z) if self.transform == "log" else np.maximum(z, 0.0) ** 2 if self.transform else z
        return np.clip(y, self.low, self.high)

    def _moments(self, mean: Floats, deviation: Floats) -> tuple[Floats, Floats]:
        """Integrate between the limits, and add the probability of each."""
        limits = np.array([self.low, self.high])
        with np.errstate(divide="ignore"):
            limits = (
                np.log(limits) if self.transform == "log" else np.sqrt(limits) if self.transform else limits
            )
        reach = 12 + 2 * deviation * (self.transform == "log")
        first, last = (np.clip((limit - mean) / deviation, -reach, reach) for limit in limits)
        scores = np.vstack([first, (first + last) / 2 + (last - first) / 2 * _NODES[:, None], last])
        within = (last - first) / 2 * _NODE_WEIGHTS[:, None] * stats.norm.pdf(scores[1:-1])
        chances = np.vstack([stats.norm.cdf(first), within, stats.norm.sf(last)])
        amounts = self._amount(mean + deviation * scores)
        centre = np.average(amounts, axis=0, weights=chances)
        return centre, np.sqrt(np.average((amounts - centre) ** 2, axis=0, weights=chances))
