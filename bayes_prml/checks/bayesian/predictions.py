"""Holds the distribution that a regressor gives its user against one that is written out on PyMC's posterior."""

from abc import abstractmethod
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.special import ndtri

from bayes_prml.checks.bayesian.bands import banded
from bayes_prml.checks.bayesian.likelihood import Likelihood
from bayes_prml.checks.bayesian.probes import Probes
from bayes_prml.checks.bayesian.reference import CEILING, Reference
from bayes_prml.checks.bayesian.scalars import curve_moments
from bayes_prml.checks.comparisons import ROUNDING, Comparisons
from bayes_prml.checks.data import OtherData, Training
from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.estimators.rvm.linear import SparseBayesRegressor

ENDS = np.array([[0.025], [0.975]])
# The target's mean, its deviation, and its quantiles at `ENDS`, (2, n).
Answers = tuple[Floats, Floats, Floats]


class RegressionLikelihood(Likelihood):
    """The likelihood of an amount."""

    exponential = False  # whether a prediction is the exponential of the output
    usual_exposure = 1.0  # at which the predictions are compared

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

    def curve(self, mean: Floats, variance: Floats, noise: Floats) -> Answers:
        """Return the answers for the target's mean, which `include_noise=False` asks for."""
        return log_normal(mean, variance) if self.exponential else normal(mean, variance)

    def noise(self, X: Floats) -> Floats:
        """Return the squared scale of the learned noise, if there is any."""
        return np.zeros(len(X))

    def compare_predictions(self, comparisons: Comparisons, probes: Probes, reference: Reference) -> Floats:
        """The output's mean may be off by a small share of a deviation; the tolerance is that move's effect."""
        (X, posterior), model, record = probes, self.data.model, self.data.record
        if getattr(model, "variance", "") == "augmented" and record.coverage is None and not self.data.tied:
            raise OtherData("The model was fitted without the augmented variance.", "Fit it again.")
        exposed = {} if self.data.given.exposure is None else {"exposure": self.usual_exposure}
        target, band = (
            model.predict_distribution(X, include_noise=noisy, **exposed) for noisy in (True, False)
        )
        plain, moments = (
            [model.predict(X, **exposed), *model.predict(X, return_std=True, **exposed)],
            [target.mean(), target.std()],
        )
        comparisons.compare("predict against predict_distribution", plain, [moments[0], *moments], 0.0)

        curve, uncertainty = curve_moments(posterior.design, reference)
        curve, learned = curve + self.offset, self.noise(X)
        uncertainty = uncertainty + self._variance_of_a_pruned_mean()
        mean, variance = banded(record, X, curve, uncertainty)
        mean = mean + np.log(self.usual_exposure)
        noise, scale = learned * getattr(record, "error_scale", 1.0) ** 2, np.sqrt(uncertainty + learned)
        rounding = ROUNDING * (np.abs(posterior.design) @ np.abs(reference.peak.mode) + posterior.cancelled)
        shifts = [min(share, 1.0) * scale + rounding for share in (reference.mean_tolerance, CEILING)]
        for label, stated, restate in [("predictive", target, self.shipped), ("curve's", band, self.curve)]:
            answers = partial(self._steadied, restate, variance, noise)
            values, found = answers(mean), (stated.mean(), stated.std(), np.array(stated.interval(0.95)))
            near = _leeway(answers, mean, shifts[0], reference.variance_tolerance)
            far = _leeway(answers, mean, shifts[1], CEILING)
            for k, name in enumerate(("mean", "deviation", "interval")):
                comparisons.compare(f"{label} {name}", found[k], values[k], near[k], ceiling=far[k])
        return self.expected(curve, uncertainty, learned)[0]

    def _steadied(
        self,
        restate: Callable[[Floats, Floats, Floats], Answers],
        variance: Floats,
        noise: Floats,
        mean: Floats,
    ) -> Answers:
        """A monotone model's mean is that of a row with the usual variance and noise."""
        found, record = restate(mean, variance, noise), self.data.record
        if getattr(record, "steady", None) is None or record.noise_precision is None:
            return found
        usual, factor = np.multiply.outer(record.steady, np.full(len(mean), record.error_scale**2))
        usual = usual if record.bounds is None else np.minimum(usual, record.bounds[2])
        return self.shipped(mean, usual, factor / record.noise_precision)[0], *found[1:]

    def _variance_of_a_pruned_mean(self) -> float:
        """Return σ²/N for a linear model whose bias is pruned: the intercept's variance under a flat prior."""
        data, model = self.data, self.data.model
        asked = isinstance(model, SparseBayesRegressor) and model.variance == "auto" and model.fit_intercept
        if not (asked and np.isinf(model.alpha_[0])):
            return 0.0
        known = 0.0 if data.given.y_std is None else data.given.y_std**2
        return float(1 / np.sum(data.weights / (1 / model.noise_precision_ + known)))


def normal(mean: Floats, variance: Floats) -> Answers:
    return mean, np.sqrt(variance), mean + ndtri(ENDS) * np.sqrt(variance)


def log_normal(log_mean: Floats, variance: Floats) -> Answers:
    """Return the answers of an amount whose mean has this logarithm, and whose logarithm has this variance."""
    mean = np.exp(log_mean)
    return mean, mean * np.sqrt(np.expm1(variance)), np.exp(normal(log_mean - variance / 2, variance)[2])


def _leeway(answers: Callable[[Floats], Answers], mean: Floats, shift: Floats, share: float) -> list[Floats]:
    """Return how far each answer moves with the output's mean, plus a share of the deviation."""
    lower, values, higher = answers(mean - shift), answers(mean), answers(mean + shift)
    # An amount that is all but certain has a deviation far below the rounding of its mean, or of the other rows.
    spread = share * values[1] + ROUNDING * (values[1].max() + np.abs(values[0]))
    return [
        np.maximum(np.abs(low - value), np.abs(high - value)) + reach * spread
        for low, value, high, reach in zip(lower, values, higher, (1, 1, 2), strict=True)
    ]
