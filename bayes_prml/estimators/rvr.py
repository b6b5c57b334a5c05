"""Relevance vector regression, section 7.2.1."""

from typing import Literal, Self, overload

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from bayes_prml.core import kernels
from bayes_prml.core.arrays import Floats
from bayes_prml.core.novelty import Coverage, cover
from bayes_prml.core.rvm.candidates import Basis
from bayes_prml.core.rvm.likelihoods.gaussian import Regression
from bayes_prml.estimators.kernel_machine import GammaSpec, KernelSpec
from bayes_prml.estimators.resources import working
from bayes_prml.estimators.rvm import RelevanceVectorMachine, distinct_rows, group_sums
from bayes_prml.estimators.validation import require_choice, require_number

_VARIANCES = ("book", "augmented")


class RVR(RegressorMixin, RelevanceVectorMachine):
    """Fit t = Σ wᵢ k(x, xᵢ) + b + noise, with wᵢ ~ N(0, 1/αᵢ) and the α that maximise the evidence (7.85).

    Most precisions go to infinity. The rows whose weights remain are the relevance vectors.

    Parameters
    ----------
    kernel : str or callable
        "rbf", "linear", "poly", "sigmoid", "laplacian", "spline", "precomputed", or a function of two
        matrices. It need not be positive definite, or symmetric.
    gamma : "scale", "auto", "learn", "learn_per_input", float or array of shape (n_inputs,)
        The kernel's inverse squared width. The two "learn" rules choose it by held-out prediction, for "rbf"
        and "laplacian".
    degree, coef0
        Of the "poly" and "sigmoid" kernels.
    fit_intercept : bool
        Offer a bias, which may be pruned like any weight. Without one, y is not centred either.
    center_y : bool
        Model y less its mean. False is the book's model.
    noise_precision : float or None
        β, or None to choose it by the evidence too.
    variance : "book" or "augmented"
        "book" is (7.91), which shrinks to the noise far from the data. "augmented" grows there to the
        variance of y. The mean is the same.
    solver : "sequential" or "reestimate"
        The fast solver of section 7.2.2, or the loop of (7.87) and (7.88), which costs N³.
    tol : float
        Stop when no single addition, deletion or re-estimate gains this many nats.
    max_iter : int or None
        The most rounds, or sweeps of the loop. None allows 1,000 and 50,000.
    memory_mb : float
        No piece of the kernel matrix larger than this is held.
    n_jobs : int or None
        Processes for the search of a learned width, as in joblib.

    Attributes
    ----------
    relevance_ : array of shape (m,)
        Row numbers of the relevance vectors, which `relevance_vectors_` holds.
    dual_coef_ : array of shape (m,)
    intercept_ : float
        The bias plus `y_offset_`, so that the prediction is K @ dual_coef_ + intercept_.
    alpha_, sigma_ : arrays of shape (1 + m,) and (1 + m, 1 + m)
        Prior precisions and posterior covariance, the bias first. A pruned bias has precision inf and
        variance 0; with `fit_intercept=False` it has no place.
    noise_precision_, log_evidence_, y_offset_, gamma_, n_iter_, converged_
    """

    def __init__(
        self,
        *,
        kernel: KernelSpec = "rbf",
        gamma: GammaSpec = "scale",
        degree: int = 3,
        coef0: float = 1.0,
        fit_intercept: bool = True,
        center_y: bool = True,
        noise_precision: float | None = None,
        variance: str = "book",
        solver: str = "sequential",
        tol: float = 1e-3,
        max_iter: int | None = None,
        memory_mb: float = 1024,
        n_jobs: int | None = None,
    ) -> None:
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.fit_intercept = fit_intercept
        self.center_y = center_y
        self.noise_precision = noise_precision
        self.variance = variance
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.memory_mb = memory_mb
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to X (n_rows, n_inputs) and y (n_rows,). Sample weights are frequencies."""
        self._check_arguments()
        X, y, weights = self._training_data(X, y, sample_weight, numeric=True)
        rows, group = distinct_rows(X, weights, precomputed=self._precomputed)
        y, weights = y[weights > 0], weights[weights > 0]
        offset, scale = self._standardisation(y, weights)
        targets, totals = (y - offset) / scale, group_sums(group, weights)
        means = group_sums(group, weights * targets) / totals
        scatter = float(weights @ (targets - means[group]) ** 2)
        beta = None if self.noise_precision is None else self.noise_precision * scale**2

        gamma = self._choose_gamma(X, rows, group, y, weights)
        kernel, points = self._training_kernel(gamma, X, rows)
        with working(self.memory_mb) as workers:
            basis = Basis(kernel, points, workers, bias=self.fit_intercept)
            fit = self._maximise(Regression(basis, means, totals, scatter, beta), basis)
            self.gamma_, self.y_offset_ = gamma, offset
            self.intercept_ = float(self._store([fit], 1, X, rows, scale)[0]) + offset
            self.noise_precision_ = self.noise_precision or fit.posterior.beta / scale**2
            self.log_evidence_ -= float(totals.sum() * np.log(scale))
            self._summarise(X[rows] if self.variance == "augmented" else None, y, weights)
        return self

    @overload
    def predict(
        self, X: ArrayLike, return_std: Literal[False] = ..., *, variance: str | None = ...
    ) -> Floats: ...
    @overload
    def predict(
        self, X: ArrayLike, return_std: Literal[True], *, variance: str | None = ...
    ) -> tuple[Floats, Floats]: ...
    def predict(
        self, X: ArrayLike, return_std: bool = False, *, variance: str | None = None
    ) -> Floats | tuple[Floats, Floats]:
        """Return the predictive mean (7.90) and, if asked, the deviation, which includes the noise.

        `variance="book"` gives (7.91) from a model that was fitted with "augmented".
        """
        inputs = self._inputs(X)
        kernel, vectors, points = self._against(inputs, self.relevance_, self.relevance_vectors_)
        with working(self.memory_mb) as workers:
            mean = kernels.expansion(kernel, self.dual_coef_, vectors, points, workers) + self.intercept_
        if not return_std:
            return mean
        variance = self.variance if variance is None else variance
        require_choice("variance", variance, _VARIANCES)
        doubt = self._by_blocks(inputs, lambda phi: np.einsum("ni,ni->n", phi @ self.sigma_, phi))
        spread = 1 / self.noise_precision_ + np.maximum(doubt, 0.0)
        if variance == "augmented":
            spread += self._far_variance_ * self._novelty(inputs)
        return mean, np.sqrt(spread)

    def _check_arguments(self) -> None:
        self._check_solver()
        require_choice("variance", self.variance, _VARIANCES)
        if self.noise_precision is not None:
            require_number("noise_precision", self.noise_precision, above=0)
        if self.variance == "augmented" and self._precomputed:
            raise ValueError(
                "variance='augmented' needs the inputs, which kernel='precomputed' does not give."
            )

    def _standardisation(self, y: Floats, weights: Floats) -> tuple[float, float]:
        """Return an offset and a scale that make the solver blind to the units of y."""
        if np.abs(y).max() > 1e100 or 0 < np.ptp(y) < 1e-100:
            raise ValueError("y is too large or too small for its variance to be held. Change its units.")
        centred = self.fit_intercept and self.center_y
        offset = float(y[0] + np.average(y - y[0], weights=weights)) if centred else 0.0
        return offset, float(np.sqrt(np.average((y - offset) ** 2, weights=weights))) or abs(offset) or 1.0

    def _summarise(self, X: Floats | None, y: Floats, weights: Floats) -> None:
        """Keep what the augmented variance needs: where the data lie, and how much y varies."""
        self._far_variance_ = float(np.average((y - np.average(y, weights=weights)) ** 2, weights=weights))
        self._coverage_centres_ = self._coverage_gamma_ = self._coverage_whitener_ = np.empty(0)
        self._coverage_usual_ = 0.0
        if X is not None:
            with working(self.memory_mb) as workers:
                found = cover(X, self.gamma_ if self.kernel == "rbf" else 0.0, workers)
            self._coverage_centres_, self._coverage_gamma_ = found.centres, found.gamma
            self._coverage_whitener_, self._coverage_usual_ = found.whitener, found.usual

    def _novelty(self, X: Floats) -> Floats:
        if not len(self._coverage_centres_):
            raise ValueError(
                "The augmented variance needs a model that was fitted with variance='augmented'."
            )
        found = Coverage(
            self._coverage_centres_, self._coverage_gamma_, self._coverage_whitener_, self._coverage_usual_
        )
        with working(self.memory_mb) as workers:
            return found.novelty(X, workers)
