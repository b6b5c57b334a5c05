"""What the checks' likelihoods for amounts share: the transform, each row's noise, and the predictions in y's units."""

from abc import abstractmethod
from typing import Any

import numpy as np

from bayes_prml.checks.bayesian.likelihood import Likelihood
from bayes_prml.checks.bayesian.noise_model import check_noise_model, noise_factors
from bayes_prml.checks.bayesian.posterior import FittedPosterior
from bayes_prml.checks.bayesian.predictions import bounded, compare_distribution, predicted
from bayes_prml.checks.bayesian.reference import Reference
from bayes_prml.checks.bayesian.scalars import check_scalars, curve_moments
from bayes_prml.checks.comparisons import Comparisons
from bayes_prml.checks.data import OtherData, Training
from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.models import bayesian, own_parameters

# The least learned variance, as a share of the targets' median squared distance from their centre. A sparse model
# also adds it to each squared residual.
LEAST_VARIANCE = 1e-6
FREEDOMS = (2.1, 100.0)


class AmountLikelihood(Likelihood):
    """`t` is the transformed target less its offset. Row n's noise has the squared scale `variances[n]`."""

    freedom: float | None = None  # Student's ν

    def __init__(self, data: Training) -> None:
        super().__init__(data)
        self.data, model = data, data.model
        self.transform, self.noise_model = (
            getattr(model, "transform_", None),
            getattr(model, "noise_model_", None),
        )
        if model.get_params().get("transform") != self.transform:
            raise OtherData("The model was fitted under another transform.", "Fit it again.")
        if model.noise_precision_ is None:
            raise OtherData("The model has no noise precision.", "Fit it again.")
        self.z, self.log_slopes, self.known = _transformed(data.y, data.y_std, self.transform)
        self.offset, self.t = model.y_offset_, self.z - model.y_offset_
        self.log_jacobian = float(self.weights @ self.log_slopes)
        self.factors = noise_factors(self.noise_model, data.inputs(), averaged=False)
        self.variances = self.factors / model.noise_precision_ + self.known

    @property
    def precisions(self) -> Floats:
        return np.asarray(self.weights / self.variances)

    @abstractmethod
    def expected(self, mean: Floats, variance: Floats, noise: Floats) -> tuple[Floats, Floats, Floats]:
        """Return y's mean, deviation and 95% interval (2, n), for a curve with this mean and variance."""

    def joint_statement(self, posterior: FittedPosterior) -> Any:
        if self.noise_model is None or not self.noise_model.weights.size:
            return None
        return bayesian.varying_noise_regression(
            posterior.design,
            self.t,
            noise_design=self.noise_model.functions[0].centred(self.data.inputs()).T,
            weight_precision=posterior.alpha,
            noise_weight_precision=self.noise_model.alpha[0],
            noise_precision=self.data.model.noise_precision_,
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
        model, (means, variances) = self.data.model, curve_moments(posterior, reference)
        least = LEAST_VARIANCE * self._typical_square()
        squares = (self.t - means) ** 2 + variances + (0.0 if posterior.shared_precision else least)
        beta, given = model.noise_precision_, model.noise_precision
        limits = (given, given) if given else (np.min(self.factors / squares) / 10, 1 / least)
        fitted = {"noise precision": (beta, min(limits), limits[1])}
        if self.freedom is not None:
            fitted["degrees of freedom"] = (self.freedom, *FREEDOMS)
        statement = own_parameters.noise_given_curve(
            squares, self.factors, self.known, self.weights, student=self.freedom is not None
        )
        staged = self.data.tried is not None
        check_scalars(comparisons, statement, fitted, tol, sampled=staged)
        if staged and self.noise_model is not None:
            comparisons.note("The model of the noise was fitted to a sample, and was taken as given.")
        elif getattr(model, "noise", None) == "varying" or self.noise_model is not None:
            check_noise_model(comparisons, self.data, squares, self.known, self.freedom, tol, rng)

    def compare_predictions(
        self,
        comparisons: Comparisons,
        data: Training,
        posterior: FittedPosterior,
        reference: Reference,
        at: Ints,
    ) -> Floats:
        """Write out (3.58) and (3.59) on PyMC's posterior, and take them to y's units."""
        mean, variance = curve_moments(posterior, reference, at)
        mean = mean + self.offset
        if self.transform == "log":
            mean, variance = bounded(mean, variance, self.z, data)
        noise = noise_factors(self.noise_model, data.inputs(at), averaged=True) / data.model.noise_precision_
        distribution = predicted(comparisons, data, at)
        scale = np.sqrt(variance + noise)
        compare_distribution(
            comparisons,
            distribution,
            lambda shift: self.expected(mean + shift, variance, noise),
            scale,
            posterior,
            reference,
            at,
        )
        # NUTS is compared with an exact posterior on the scale of the transform.
        return (
            np.array([distribution.loc, distribution.scale])
            if self.exact
            else np.asarray(distribution.mean())
        )

    def _typical_square(self) -> float:
        apart = self.t != 0
        if not apart.any():
            return self.offset**2 or 1.0
        return float(np.quantile(self.t[apart] ** 2, 0.5, weights=self.weights[apart], method="inverted_cdf"))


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
