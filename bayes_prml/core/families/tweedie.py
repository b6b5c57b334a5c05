"""Sums of a Poisson number of Gamma amounts, such as a policy's claims. They may be 0, and their variance is φμᵖ."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import expit, gammaln, logit

from bayes_prml.core import distributions
from bayes_prml.core.arrays import Floats
from bayes_prml.core.families.base import Family, Outputs, Own
from bayes_prml.core.families.laplace import LaplaceFamily
from bayes_prml.core.families.log_link import LogLinkFamily, matched
from bayes_prml.core.families.observations import Observations
from bayes_prml.core.families.own_parameters import improved
from bayes_prml.core.solvers.posterior import Posterior
from bayes_prml.core.terms.dictionary import Dictionary
from bayes_prml.core.tracing import step

if TYPE_CHECKING:
    from bayes_prml.core.families.response import Response

# Nearer to 1 the density has a peak at each number of amounts, and nearer to 2 it is the Gamma's.
POWERS = (1.1, 1.95)
_TERMS = 48  # of the series, spread over at least eight deviations on each side of its greatest


class Tweedie(LogLinkFamily):
    """`value` is φ for one unit of exposure. An amount over the exposure e is the sum of e amounts over one."""

    def __init__(
        self, dictionary: Dictionary, observed: Observations, offset: float, value: float, power: float = 1.5
    ) -> None:
        self.power = power
        super().__init__(dictionary, observed, offset, value)
        self.has_own_parameters = True

    @classmethod
    def problems(cls, dictionary: Dictionary, observed: Observations, response: "Response") -> list[Family]:
        exposure, rate = observed.exposure[observed.row], observed.rate()
        pearson = np.average((observed.y - exposure * rate) ** 2 / exposure, weights=observed.weights)
        value = max(float(pearson), 1e-6 * rate**2) / rate**1.5
        return [cls(dictionary, observed, float(np.log(rate)) if response.centre else 0.0, value)]

    @classmethod
    def given(
        cls, dictionary: Dictionary, observed: Observations, response: "Response", own: Own
    ) -> list[LaplaceFamily]:
        return [cls(dictionary, observed, own.offset, own.parameters["dispersion"], own.parameters["power"])]

    @staticmethod
    def require_domain(y: Floats, name: str) -> None:
        if y.min() < 0 or not y.any():
            raise ValueError(
                f"The {name} likelihood needs a target that is never negative and not always 0, but its least is "
                f"{y.min():g} and its greatest {y.max():g}."
            )

    def log_normaliser(self) -> float:
        positive = self.observed.y > 0
        y, dispersions = self.observed.y[positive], self._dispersions[self.observed.row[positive]]
        return float(self.observed.weights[positive] @ (_log_series(y, dispersions, self.power) - np.log(y)))

    def log_density(self, outputs: Floats) -> tuple[float, tuple[Floats, Floats]]:
        means, p = self.means(outputs), self.power
        scaled = means ** (1 - p) / self._dispersions
        seen, expected = self.sums * scaled, self.seen * means * scaled
        return self.constant + float(seen.sum() / (1 - p) - expected.sum() / (2 - p)), (seen, expected)

    def slope(self, fitted: tuple[Floats, Floats]) -> Floats:
        return (fitted[0] - fitted[1])[None]

    def curvature(self, fitted: tuple[Floats, Floats], k: int) -> Floats:
        return ((self.power - 1) * fitted[0] + (2 - self.power) * fitted[1])[None]

    def refitted(self, posterior: Posterior) -> tuple[Family, float]:
        """φ is taken in units of the mean target, where it hardly depends on the power."""
        rate, usual = self.observed.rate(), float(np.average(self.exposure, weights=self.seen))

        def at(point: Floats) -> "Tweedie":
            power = 1 + float(expit(point[1]))
            value = float(np.exp(point[0])) * usual * rate ** (2 - power)
            return Tweedie(self.dictionary, self.observed, self.offset, value, power)

        point = np.array([np.log(self.value / (usual * rate ** (2 - self.power))), logit(self.power - 1)])
        low, high = logit(np.array(POWERS) - 1)
        return improved(at, point, (np.array([np.log(1e-6), low]), np.array([np.log(1e6), high])), posterior)

    def parameters(self, posterior: Posterior) -> dict[str, float]:
        return {"dispersion": self.value, "power": self.power}

    @staticmethod
    def rough_outputs(observed: Observations) -> Floats:
        return np.asarray(np.log(observed.y + observed.rate() * observed.exposure[observed.row] / 10))

    @staticmethod
    def predictive(outputs: Outputs) -> distributions.Distribution:
        """It has the mixture's mean, variance and chance of 0, and is Gamma where it is positive."""
        mode, variance, p = outputs.means[:, 0], outputs.covariances[:, 0, 0], outputs.parameters["power"]
        if not outputs.include_noise:
            return distributions.LogNormal(mode - variance / 2, np.sqrt(variance))
        rate, variance = mode - np.log(outputs.exposure), matched(variance)
        relative = step(
            outputs.parameters["dispersion"] * np.exp((p - 2) * rate) / outputs.exposure, "scatter"
        )
        # The mean number of amounts is unsure too. Taken as Gamma, it makes their number negative binomial.
        number = np.exp((2 - p) * (1 - p) / 2 * variance) / ((2 - p) * relative)
        doubt = step(np.maximum(np.expm1((2 - p) ** 2 * variance), 1e-12), "doubt")
        positive = step(
            -np.expm1(-np.log1p(doubt * number) / doubt), "positive", "The probability of an amount above 0."
        )
        scatter = np.expm1(variance) + np.exp(p * (p - 1) / 2 * variance) * relative
        return distributions.Gamma.with_moments(np.exp(mode), scatter, positive)

    @cached_property
    def _dispersions(self) -> Floats:
        return self.value * self.exposure ** (1 - self.power)


def _log_series(y: Floats, dispersions: Floats, power: float) -> Floats:
    """Add up the terms for each number of amounts (Dunn and Smyth 2005). Where they are many, a few stand for all."""
    shape = (2 - power) / (power - 1)
    log_z = shape * np.log(y / (power - 1)) - (1 + shape) * np.log(dispersions) - np.log(2 - power)
    peak = y ** (2 - power) / (dispersions * (2 - power))
    strides = np.ceil(np.sqrt(peak * (power - 1)) / 3)
    counts = np.maximum(np.round(peak) - strides * (_TERMS // 2), 1)[:, None] + strides[:, None] * np.arange(
        _TERMS
    )
    if (most := int(counts.max(initial=1))) < counts.size:  # A table of them is then quicker.
        every = np.arange(1, most + 1)
        factorials = (gammaln(every + 1) + gammaln(every * shape))[counts.astype(np.intp) - 1]
    else:
        factorials = gammaln(counts + 1) + gammaln(counts * shape)
    terms = counts * log_z[:, None] - factorials
    top = terms.max(axis=1)
    return np.asarray(top + np.log(strides * np.exp(terms - top[:, None]).sum(axis=1)))
