"""Holds the distribution that a regressor gives its user against one that is written out on PyMC's posterior."""

from abc import abstractmethod

import numpy as np

from bayes_prml.checks.bayesian.bands import banded
from bayes_prml.checks.bayesian.likelihood import Likelihood
from bayes_prml.checks.bayesian.probes import Probes
from bayes_prml.checks.bayesian.reference import CEILING, Reference
from bayes_prml.checks.bayesian.scalars import curve_moments
from bayes_prml.checks.comparisons import ROUNDING, Comparisons
from bayes_prml.checks.data import OtherData, Training
from bayes_prml.core.arrays import Floats, Ints

ENDS = np.array([[0.025], [0.975]])
Answers = tuple[
    Floats, Floats, Floats
]  # the target's mean, its deviation, and its quantiles at `ENDS`, (2, n)


class RegressionLikelihood(Likelihood):
    """The likelihood of an amount."""

    exponential = False  # whether a prediction is the exponential of the output

    def __init__(self, data: Training) -> None:
        super().__init__(data)
        self.offset, self.transform = data.record.offset, getattr(data.record, "transform", None)
        if data.model.get_params().get("transform") != self.transform:
            raise OtherData("The model was fitted under another transform.", "Fit it again.")

    @abstractmethod
    def rough(self, at: Ints) -> Floats:
        """Return what these rows' targets say of the output by themselves. It sets the bounds and far variance."""

    @abstractmethod
    def expected(self, mean: Floats, variance: Floats, noise: Floats) -> Answers:
        """Return the answers for an output with this mean and variance, and a noise of this squared scale."""

    def shipped(self, mean: Floats, variance: Floats, noise: Floats) -> Answers:
        """Return them after any last step that is no part of the likelihood."""
        return self.expected(mean, variance, noise)

    def noise(self, X: Floats) -> Floats:
        """Return the squared scale of the learned noise, if there is any."""
        return np.zeros(len(X))

    def compare_predictions(self, comparisons: Comparisons, probes: Probes, reference: Reference) -> Floats:
        """The output's mean may be off by a small share of a deviation; the tolerance is that move's effect."""
        (X, posterior), model = probes, self.data.model
        if (getattr(model, "variance", "") == "augmented") > bool(
            getattr(self.data.record, "coverage", None)
        ):
            raise OtherData("The model was fitted without the augmented variance.", "Fit it again.")
        stated = model.predict_distribution(X)
        found = stated.mean(), stated.std(), np.array(stated.interval(0.95))
        plain = [model.predict(X), *model.predict(X, return_std=True)]
        comparisons.compare("predict against predict_distribution", plain, [found[0], *found[:2]], 0.0)

        curve, uncertainty = curve_moments(posterior.design, reference)
        curve, learned = curve + self.offset, self.noise(X)
        mean, variance = banded(self.data.record, X, curve, uncertainty)
        noise = learned * getattr(self.data.record, "error_scale", 1.0) ** 2
        rounding = ROUNDING * (np.abs(posterior.design) @ np.abs(reference.peak.mode) + posterior.cancelled)
        values = self.shipped(mean, variance, noise)

        def leeway(share: float, variance_share: float) -> list[Floats]:
            shift = min(share, 1.0) * np.sqrt(uncertainty + learned) + rounding
            lower, higher = (self.shipped(mean + move, variance, noise) for move in (-shift, shift))
            # An amount that is all but certainly 0 has a deviation far below the rounding of the others.
            spread = variance_share * values[1] + ROUNDING * values[1].max()
            return [
                np.maximum(np.abs(low - value), np.abs(high - value)) + reach * spread
                for low, value, high, reach in zip(lower, values, higher, (1, 1, 2), strict=True)
            ]

        near, far = leeway(reference.mean_tolerance, reference.variance_tolerance), leeway(CEILING, CEILING)
        for k, name in enumerate(("mean", "deviation", "interval")):
            comparisons.compare(f"predictive {name}", found[k], values[k], near[k], ceiling=far[k])
        return self.expected(curve, uncertainty, learned)[0]
