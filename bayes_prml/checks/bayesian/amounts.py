"""What the checks' likelihoods for amounts share, if they have a noise: the transform, and each row's noise."""

from typing import Any

import numpy as np

from bayes_prml.checks.bayesian.noise_model import check_noise_model, noise_factors
from bayes_prml.checks.bayesian.posterior import FittedPosterior
from bayes_prml.checks.bayesian.predictions import RegressionLikelihood
from bayes_prml.checks.bayesian.reference import Reference
from bayes_prml.checks.bayesian.scalars import check_scalars, curve_moments
from bayes_prml.checks.comparisons import Comparisons
from bayes_prml.checks.data import OtherData, Training
from bayes_prml.core.arrays import Floats
from bayes_prml.models import bayesian, own_parameters

# The least learned variance, as a share of the targets' median squared distance from their centre. A sparse model
# also adds it to each squared residual.
LEAST_VARIANCE = 1e-6
FREEDOMS = (2.1, 100.0)


class AmountLikelihood(RegressionLikelihood):
    """`t` is the transformed target less its offset. Row n's noise has the squared scale `variances[n]`."""

    freedom: float | None = None  # Student's ν

    def __init__(self, data: Training) -> None:
        super().__init__(data)
        self.noise_model, self.level = getattr(data.record, "noise", None), data.record.noise_precision
        if self.level is None:
            raise OtherData("The model has no noise precision.", "Fit it again.")
        # The other terms were fitted before any cells had taken their share of the noise.
        for cells in data.record.functions[1].cells[-1:] if data.tied else ():
            self.level *= cells.noise_left
        self.z, self.log_slopes, self.known = _transformed(data.y, data.given.y_std, self.transform)
        self.t, self.exponential = self.z - self.offset, self.transform == "log"
        self.log_jacobian = float(self.weights @ self.log_slopes)
        self.factors = noise_factors(data.record, data.inputs(), averaged=data.tied)
        self.variances = self.factors / self.level + self.known

    @property
    def precisions(self) -> Floats:
        return np.asarray(self.weights / self.variances)

    def noise(self, X: Floats) -> Floats:
        return np.asarray(
            noise_factors(self.data.record, X, averaged=True) / self.data.record.noise_precision
        )

    def joint_statement(self, posterior: FittedPosterior) -> Any:
        if self.noise_model is None or not self.noise_model.weights.size:
            return None
        return bayesian.varying_noise_regression(
            posterior.design,
            self.t,
            noise_design=self.noise_model.functions[0].centred(self.data.inputs()).T,
            weight_precision=posterior.alpha,
            noise_weight_precision=self.noise_model.alpha[0],
            noise_precision=self.level,
            degrees_of_freedom=self.freedom,
            sample_weight=self.weights,
            y_std=np.sqrt(self.known),
        )

    def check_own_parameters(
        self,
        comparisons: Comparisons,
        posterior: FittedPosterior,
        reference: Reference,
        tol: float,
        rng: np.random.Generator,
    ) -> None:
        """Each is fitted to the expected squared residuals. For Gaussian noise that makes the evidence stationary."""
        model, (means, variances) = self.data.model, curve_moments(posterior.design, reference)
        least = (
            LEAST_VARIANCE
            * self._typical_square()
            / (100 if getattr(model, "noise", None) == "little" else 1)
        )
        plain = posterior.shared_precision or (
            self.data.tied and self.freedom is None and not self.known.any()
        )
        squares = (self.t - means) ** 2 + variances + (0.0 if plain else least)
        beta, given = self.level, model.noise_precision
        limits = (given, given) if given else (np.min(self.factors / squares) / 10, 1 / least)
        fitted = {"noise precision": (beta, min(limits), limits[1])}
        if self.freedom is not None:
            fitted["degrees of freedom"] = (self.freedom, *FREEDOMS)
        statement = own_parameters.noise_given_curve(
            squares, self.factors, self.known, self.weights, student=self.freedom is not None
        )
        check_scalars(comparisons, statement, fitted, tol, sampled=self.data.from_a_sample)
        if self.data.tied:
            return
        if self.data.tried is not None and self.noise_model is not None:
            comparisons.not_judged(
                "the noise model", "The model of the noise was fitted to a sample, and was taken as given."
            )
        elif getattr(model, "noise", None) == "varying" or self.noise_model is not None:
            check_noise_model(comparisons, self.data, squares, self.known, self.freedom, tol, rng)

    def _typical_square(self) -> float:
        apart = self.t != 0
        if not apart.any():
            return self.offset**2 or 1.0
        return float(np.quantile(self.t[apart] ** 2, 0.5, weights=self.weights[apart], method="inverted_cdf"))


def median_and_distance(values: Floats, weights: Floats) -> tuple[float, float]:
    """Return the median, and the median distance from it of the values that differ from it."""
    middle = float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))
    if not (apart := values != middle).any():
        return middle, abs(middle) or 1.0
    distances = np.abs(values[apart] - middle)
    return middle, float(np.quantile(distances, 0.5, weights=weights[apart], method="inverted_cdf"))


def pulled_in(values: Floats, weights: Floats) -> Floats:
    """Hold the values within five such distances of their median."""
    middle, distance = median_and_distance(values, weights)
    return np.clip(values, middle - 5 * distance, middle + 5 * distance)


def _transformed(y: Floats, y_std: Floats | None, transform: str | None) -> tuple[Floats, Floats, Floats]:
    """Return z, ln dz/dy, and the variance that the known errors give z."""
    errors = np.zeros(len(y)) if y_std is None else y_std
    if transform is None:
        return y, np.zeros(len(y)), errors**2
    if y.min() < 0 or (transform == "log" and not y.all()):
        raise OtherData(f"The {transform} transform does not take these targets.")
    if transform == "log":
        return np.log(y), -np.log(y), (errors / y) ** 2
    # Both are kept finite at y = 0.
    lifted = np.where(y > 0, y, y[y > 0].min() / 4 if y.any() else 1.0)
    return (
        np.sqrt(y),
        -np.log(4 * lifted) / 2,
        np.divide(errors**2, 4 * y + errors, out=0 * y, where=errors > 0),
    )
