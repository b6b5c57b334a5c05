"""Relevance vector classification, section 7.2.3."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import log_expit, log_softmax
from sklearn.base import ClassifierMixin

from bayes_prml.core.arrays import Floats
from bayes_prml.core.rvm.candidates import Basis
from bayes_prml.core.rvm.laplace import Classification
from bayes_prml.core.rvm.moderation import logit_covariances, moderated_logit, moderated_softmax
from bayes_prml.estimators.kernel_machine import ClassWeight, GammaSpec, KernelSpec, encode_classes
from bayes_prml.estimators.probabilities import most_probable, probabilities
from bayes_prml.estimators.resources import working
from bayes_prml.estimators.rvm import RelevanceVectorMachine, distinct_rows
from bayes_prml.estimators.validation import require_choice


class RVC(ClassifierMixin, RelevanceVectorMachine):
    """Fit p(class) = σ(Σ wᵢ k(x, xᵢ) + b), with wᵢ ~ N(0, 1/αᵢ) and α chosen by the Laplace approximation.

    Probabilities are moderated by the uncertainty of the weights, equations (4.153) to (4.155).

    Parameters
    ----------
    kernel, gamma, degree, coef0, fit_intercept, solver, max_iter, memory_mb, n_jobs
        As for `RVR`.
    class_weight : "balanced", dict or None
        Multiplies the sample weights. Probabilities then refer to the reweighted classes.
    multi_class : "softmax" or "ovr"
        For three or more classes: one joint model (7.120) with a precision for each class and basis, or each
        class against the rest.
    tol : float
        Stop when no single move gains this many nats of the linearised evidence (7.118).

    Attributes
    ----------
    classes_, class_weight_
    relevance_, relevance_vectors_, dual_coef_, intercept_, alpha_, sigma_
        For two classes as in `RVR`, describing the logit of `classes_[1]`. For K > 2, `relevance_` is the union
        over the classes; `dual_coef_` (K, m), `intercept_` (K,) and `alpha_` (K, 1 + m) hold 0 and inf for
        pruned weights; and `sigma_` covers each class's bias and unpruned weights, class after class.
    log_evidence_ : float
        The Laplace evidence (7.114); for "ovr", its sum over the classes.
    gamma_, n_iter_, converged_
    """

    def __init__(
        self,
        *,
        kernel: KernelSpec = "rbf",
        gamma: GammaSpec = "scale",
        degree: int = 3,
        coef0: float = 1.0,
        fit_intercept: bool = True,
        class_weight: ClassWeight = None,
        multi_class: str = "softmax",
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
        self.class_weight = class_weight
        self.multi_class = multi_class
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.memory_mb = memory_mb
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to X (n_rows, n_inputs) and the labels y (n_rows,). Sample weights are frequencies."""
        self._check_solver()
        require_choice("multi_class", self.multi_class, ("softmax", "ovr"))
        X, y, weights = self._training_data(X, y, sample_weight, numeric=False)
        classes, labels, class_weight = encode_classes(y, weights, self.class_weight)
        rows, group = distinct_rows(X, weights, precomputed=self._precomputed)
        labels, weights = labels[weights > 0], (weights * class_weight[labels])[weights > 0]
        counts = np.zeros((len(classes), len(rows)))
        np.add.at(counts, (labels, group), weights)
        problems = [counts]
        if len(classes) > 2 and self.multi_class == "ovr":
            problems = [
                np.array([np.delete(counts, k, axis=0).sum(axis=0), own]) for k, own in enumerate(counts)
            ]

        gamma = self._choose_gamma(X, rows, group, labels, weights)
        kernel, points = self._training_kernel(gamma, X, rows)
        with working(self.memory_mb) as workers:
            basis = Basis(kernel, points, workers, bias=self.fit_intercept)
            fits = [self._maximise(Classification(basis, problem), basis) for problem in problems]
            self.classes_, self.class_weight_, self.gamma_ = classes, class_weight, gamma
            biases = self._store(fits, 1 if len(classes) == 2 else len(classes), X, rows)
        self.intercept_ = float(biases[0]) if len(classes) == 2 else biases
        return self

    def decision_function(self, X: ArrayLike) -> Floats:
        """Return the moderated logit (n_rows,) for two classes, and log probabilities (n_rows, K) for more."""
        inputs = self._inputs(X)
        mean = np.atleast_2d(self.dual_coef_)
        kept = np.isfinite(np.atleast_2d(self.alpha_))
        if self.fit_intercept:
            mean, kept[:, 0] = np.column_stack([self.intercept_, mean]), True

        def block(phi: Floats) -> Floats:
            logits, covariances = phi @ mean.T, logit_covariances(phi, kept, self.sigma_)
            if len(mean) > 1 and self.multi_class == "softmax":
                return moderated_softmax(logits, covariances)
            each = moderated_logit(logits, np.einsum("nkk->nk", covariances))
            return each[:, 0] if len(mean) == 1 else np.asarray(log_softmax(log_expit(each), axis=1))

        return self._by_blocks(inputs, block)

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Return each class's probability, shape (n_rows, n_classes)."""
        return probabilities(self.decision_function(X))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return the most probable class."""
        choice = most_probable(self.decision_function(X))
        return self.classes_[choice]
