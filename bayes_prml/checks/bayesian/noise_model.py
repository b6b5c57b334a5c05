"""The model of a noise that varies, checked as the sparse model that it is: its mode, curvature and precisions."""

from typing import Any

import numpy as np
from scipy import stats

from bayes_prml.checks.bayesian.bases import Bases
from bayes_prml.checks.bayesian.likelihood import Likelihood, Rows
from bayes_prml.checks.bayesian.penalties import penalty_for
from bayes_prml.checks.bayesian.posterior import FittedPosterior
from bayes_prml.checks.bayesian.precisions import check_precisions
from bayes_prml.checks.bayesian.probes import Probes
from bayes_prml.checks.bayesian.reference import CEILING, Reference, compare_posterior, solve_statement
from bayes_prml.checks.bayesian.scalars import curve_moments
from bayes_prml.checks.comparisons import Comparisons
from bayes_prml.checks.data import OtherData, Training
from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.terms.steps import offered_steps
from bayes_prml.models import bayesian


def noise_factors(record: Any, X: Floats, *, averaged: bool) -> Floats:
    """Return the factor on the noise variance: at the mode, or `averaged` over its posterior, as in a prediction."""
    if (model := getattr(record, "noise", None)) is None:
        return np.ones(len(X))
    if record.pilot is not None:
        X = np.column_stack([X, record.pilot[0] + record.pilot[1:] @ record.functions[-1].centred(X)])
    design = np.vstack([np.ones((int(model.has_bias), len(X))), model.functions[-1].centred(X)]).T
    output = design @ np.r_[model.intercept[: int(model.has_bias)], model.weights[0]]
    if averaged:
        variance = np.sum(design @ model.covariance * design, axis=1)
        output = np.clip(output, *model.bounds[:2]) + np.minimum(variance, model.bounds[2]) / 2
    return np.asarray(np.exp(output))


def check_noise_model(
    comparisons: Comparisons,
    data: Training,
    squares: Floats,
    known: Floats,
    freedom: float | None,
    tol: float,
    rng: np.random.Generator,
) -> None:
    """Judge the noise model as a fit to the expected squared residuals of PyMC's posterior for the curve."""
    model, own = data.record.noise, Comparisons()
    if model is None and len(data.distinct()[0]) == 1:
        return
    if model is None or data.model.noise != "varying":
        raise OtherData("The model was fitted under another kind of noise.", "Fit it again.")
    bases, size = _Steps(data), model.weights.size
    posterior = FittedPosterior(
        _LogVariance(data, squares, known, freedom),
        bases.values(bases.kept),
        alpha=model.alpha[0],
        mean=model.weights[0],
        covariance=model.covariance,
        names=[bases.name(source) for source in bases.kept],
        owner=np.zeros(size, dtype=np.intp),
        source=bases.kept,
        cancelled=0.0,
    )
    reference = solve_statement(posterior)
    if reference.peak.converged:
        compare_posterior(own, posterior, reference, None)
        check_precisions(own, bases, posterior, reference, bases.penalty, tol, rng)
        posterior.likelihood.compare_predictions(own, Probes(data.inputs(), posterior), reference)
    else:
        own.require("PyMC's mode: condition number", reference.peak.condition, np.nan, False)
    comparisons.include(own, "Noise model")


class _Steps(Bases):
    """The kept steps, and then all that were offered. Like the kernels, the functions themselves are the solver's."""

    def __init__(self, data: Training) -> None:
        super().__init__(data)
        self._own, self.has_bias = data.record.noise.functions[0], False
        X, row = np.unique(data.inputs(), axis=0, return_inverse=True)
        self._offered = offered_steps(
            X, np.bincount(row.ravel(), data.weights).astype(float), self._own.direction
        )
        self.kept = np.arange(len(self._own.knots))
        only_copies = len(np.unique(np.column_stack([row.ravel(), data.y]), axis=0)) == len(X)
        self.penalty = penalty_for(
            len(self._offered.knots), data.weights.sum() / len(X) if only_copies else 1.0
        )

    def values(self, sources: Ints) -> Floats:
        X, own = self.data.inputs(), sources < len(self.kept)
        values = np.empty((len(sources), len(X)))
        values[own] = self._own[sources[own]].centred(X)
        values[~own] = self._offered[sources[~own] - len(self.kept)].centred(X)
        return values.T

    def elsewhere(self, sources: Ints, X: Floats) -> Floats:
        return np.asarray(self._own[sources].centred(X).T)

    def name(self, source: int) -> str:
        return f"step {source}"

    def candidates(self) -> tuple[Ints, Ints]:
        sources = np.arange(len(self.kept) + len(self._offered.knots))
        return sources, sources


class _LogVariance(Likelihood):
    """Residuals `t` with the squared scale exp(output) / β + `known`."""

    def __init__(self, data: Training, squares: Floats, known: Floats, freedom: float | None) -> None:
        super().__init__(data)
        self.t, self.known, self.freedom, self.level = (
            np.sqrt(squares),
            known,
            freedom,
            data.record.noise_precision,
        )
        self.true_curvature = not known.any()

    def statement(self, posterior: FittedPosterior, alpha: Any, at: Rows, hierarchical: bool) -> Any:
        return bayesian.varying_noise_regression(
            posterior.design[at, :0],
            self.t[at],
            noise_design=posterior.design[at],
            weight_precision=np.empty(0),
            noise_weight_precision=alpha,
            noise_precision=self.level,
            degrees_of_freedom=self.freedom,
            sample_weight=self.weights[at],
            y_std=np.sqrt(self.known[at]),
        )

    def log_likelihood(self, outputs: Floats, at: Rows = slice(None)) -> Floats:
        scale = np.sqrt(self.response(outputs, at) + self.known[at])
        return np.asarray(self.weights[at] * stats.t.logpdf(self.t[at], self.freedom or np.inf, scale=scale))

    def linearise(self, outputs: Floats) -> tuple[Floats, Floats]:
        """Differentiate in the logarithm of the whole squared scale, and carry that over by the learned share."""
        learned = self.response(outputs, slice(None))
        share, z = learned / (learned + self.known), self.t**2 / (learned + self.known)
        pull, bend = z, z
        if (nu := self.freedom) is not None:
            pull, bend = (nu + 1) * z / (nu + z), (nu + 1) * nu * z / (nu + z) ** 2
        root = np.sqrt(self.weights * bend / 2)
        return (share * root)[:, None, None], (self.weights * (pull - 1) / 2 / root)[:, None]

    def response(self, outputs: Floats, at: Rows) -> Floats:
        return np.asarray(np.exp(outputs[..., 0]) / self.level)

    def draw(self, outputs: Floats, at: Rows, rng: np.random.Generator) -> Any:
        return stats.t.rvs(
            self.freedom or np.inf,
            scale=np.sqrt(self.response(outputs, at) + self.known[at]),
            random_state=rng,
        )

    def compare_predictions(self, comparisons: Comparisons, probes: Probes, reference: Reference) -> Floats:
        """Predictions are held within what the training rows show, so only those bounds are left to compare."""
        means, variances = curve_moments(probes.posterior.design, reference)
        expected, bounds = (
            [means.min(), means.max(), min(variances.max(), 1.0)],
            self.data.record.noise.bounds,
        )
        tolerance = (reference.mean_tolerance + reference.variance_tolerance) * max(variances.max(), 1.0)
        comparisons.compare("bounds on its predictions", bounds, expected, tolerance, ceiling=CEILING)
        return np.array(bounds)
