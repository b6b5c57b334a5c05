"""Relevance vector regression, section 7.2.1."""

from dataclasses import replace
from typing import Any, Literal, Self, overload

import numpy as np
from numpy.typing import ArrayLike

from bayes_prml.core.arrays import Floats
from bayes_prml.core.fitted.sparse import SparseModel
from bayes_prml.core.novelty import Coverage, cover
from bayes_prml.core.rvm.observations import Observations
from bayes_prml.estimators.kernel_machine import GammaSpec, KernelSpec
from bayes_prml.estimators.resources import working
from bayes_prml.estimators.rvm import RelevanceVectorMachine
from bayes_prml.estimators.sparse import SparseRegressor
from bayes_prml.estimators.validation import require_choice

_VARIANCES = ("book", "augmented")


class RVR(SparseRegressor, RelevanceVectorMachine):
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
        No larger block of the kernel matrix is held. The columns of the kept vectors, and of about 100 others, may
        take this much or 1,024 MB, whichever is more.
    n_jobs : int or None
        Processes for the search of a learned width, as in joblib.
    sparsity : float or "auto"
        The nats charged for each kept vector, as for `SparseBayesRegressor`. 0 is the book's model.
    cv : int, splitter or None
        The folds of the search for a learned width, as in scikit-learn. None takes five of a small table and
        fewer of a large one, and keeps the `groups` of `fit` together.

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
    copies_ : float
        What the sample weights were divided by. It is 1, unless the width and the noise are both learned and repeated
        rows never differ in their target. Then it is the mean number of repeats, so that copies count once.
    noise_precision_, log_evidence_, y_offset_, gamma_, sparsity_, n_iter_, converged_
    """

    _coverage: Coverage | None

    _REMEDY_FOR_MEMORISING = (
        "The kernel is too narrow for so few rows: use gamma='learn_per_input', or SparseBayesRegressor to find the "
        "columns that matter."
    )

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
        sparsity: float | str = 0.0,
        cv: Any = None,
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
        self.sparsity = sparsity
        self.cv = cv

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Fit to X (n_rows, n_inputs) and y (n_rows,). Sample weights are frequencies; `groups` go to `cv`."""
        candidates, observed = self._pose(X, y, sample_weight, groups)
        self._learn(candidates, observed)
        if self.variance == "augmented":
            self._coverage = self._cover(candidates.inputs, observed)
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
        if not return_std:
            return self._mean(X)
        variance = self.variance if variance is None else variance
        require_choice("variance", variance, _VARIANCES)
        distribution = self._predictive(X, **({"coverage": None} if variance == "book" else {}))
        if variance == "augmented" and self._coverage is None:
            raise ValueError(
                "The augmented variance needs a model that was fitted with variance='augmented'."
            )
        return distribution.mean(), distribution.std()

    def _check_arguments(self) -> None:
        super()._check_arguments()
        require_choice("variance", self.variance, _VARIANCES)
        if self.variance == "augmented" and self._precomputed:
            raise ValueError(
                "variance='augmented' needs the inputs, which kernel='precomputed' does not give."
            )

    def _copies(self, observed: Observations) -> float:
        """A model that chooses for itself counts copies of a row once, since they make any fit look free of noise."""
        self.copies_ = observed.copies() if self._learns_width and self.noise_precision is None else 1.0
        return self.copies_

    def _warn_of_memorising(self, model: SparseModel, observed: Observations) -> None:
        if not self._learns_width:  # A learned one has been judged on held-out rows.
            super()._warn_of_memorising(model, observed)

    def _likelihood_options(self) -> dict[str, Any]:
        return {**super()._likelihood_options(), "centre": bool(self.fit_intercept and self.center_y)}

    def _record(self) -> SparseModel:
        return replace(super()._record(), coverage=self._coverage)

    def _restore(self, model: SparseModel) -> None:
        super()._restore(model)
        self._coverage = model.coverage

    def _cover(self, X: Floats, observed: Observations) -> Coverage:
        """Summarise where the distinct rows X lie, and how much y varies."""
        y, weights = observed.y, observed.weights
        variance = float(np.average((y - np.average(y, weights=weights)) ** 2, weights=weights))
        with working(self.memory_mb) as workers:
            return cover(X, self.gamma_ if self.kernel == "rbf" else 0.0, variance, workers)
