"""Relevance vector classification, section 7.2.3."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

from numpy.typing import ArrayLike

from bayes_prml.arguments import require_choice, require_number
from bayes_prml.estimators.kernel_machine import GammaSpec, KernelSpec
from bayes_prml.estimators.rvm.base import RelevanceVectorMachine
from bayes_prml.estimators.rvm.sparse_bayes import SparseClassifier
from bayes_prml.estimators.validation import ClassWeight, order_in


class RVC(SparseClassifier, RelevanceVectorMachine):
    """Fit p(class) = σ(Σ wᵢ k(x, xᵢ) + b), with wᵢ ~ N(0, 1/αᵢ) and α chosen by the Laplace approximation.

    Probabilities are moderated by the uncertainty of the weights, equations (4.153) to (4.155).

    Parameters
    ----------
    kernel, gamma, degree, coef0, fit_intercept, solver, max_iter, memory_mb, n_jobs, sparsity, cv, terms, dates
        As for `RVR`.
    class_weight : "balanced", dict or None
        Multiplies the sample weights. Probabilities then refer to the reweighted classes.
    multi_class : "softmax" or "ovr"
        For three or more classes: one joint model (7.120) with a precision for each class and basis, or each
        class against the rest.
    tol : float
        Stop when no single move gains this many nats of the linearised evidence (7.118).
    min_alpha : float
        The least precision of any weight but the bias. It keeps a function that parts a few rows from the rest
        from predicting them with near certainty.
    precisions, categories, max_functions, monotonic_cst
        As for `RVR`. The classes share each term's precision. A monotone effect is on the second of two classes, or
        on the higher of ordered ones.
    order : sequence of labels or None
        With tied precisions, the classes from the lowest to the highest, for a cumulative-logit model. By default it is
        that of y, if y is an ordered Categorical.

    Attributes
    ----------
    classes_, class_weight_
    relevance_, relevance_vectors_, dual_coef_, intercept_, alpha_, sigma_
        For two classes as in `RVR`, describing the logit of `classes_[1]`. For K > 2, `relevance_` is the union
        over the classes; `dual_coef_` (K, m), `intercept_` (K,) and `alpha_` (K, 1 + m) hold 0 and inf for
        pruned weights; and `sigma_` covers each class's bias and unpruned weights, class after class.
    terms_ : DataFrame
        As in `RVR`, with the class whose logit each term is part of.
    log_evidence_ : float
        The Laplace evidence (7.114); for "ovr", its sum over the classes.
    term_coef_, term_functions_, coef_, gamma_, sparsity_, tried_, n_iter_, converged_
    """

    def __init__(
        self,
        *,
        kernel: KernelSpec | None = "rbf",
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
        sparsity: float | str = 0.0,
        cv: Any = None,
        terms: Sequence[str] = (),
        dates: Mapping[int, float] | None = None,
        min_alpha: float = 0.0,
        precisions: str = "each",
        categories: Sequence[int] | None = None,
        max_functions: int | None = None,
        monotonic_cst: Any = None,
        order: Sequence[Any] | None = None,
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
        self.sparsity = sparsity
        self.cv = cv
        self.terms = terms
        self.dates = dates
        self.min_alpha = min_alpha
        self.precisions = precisions
        self.categories = categories
        self.max_functions = max_functions
        self.monotonic_cst = monotonic_cst
        self.order = order

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Fit to X (n_rows, n_inputs) and labels y (n_rows,). The other arguments are those of `RVR.fit`."""
        require_choice("multi_class", self.multi_class, ("softmax", "ovr"))
        require_number("min_alpha", self.min_alpha, at_least=0)
        order = order_in(y) if self.order is None and self._tied else self.order
        self._fit_classes(*self._pose(X, y, sample_weight, groups, self.min_alpha), self.multi_class, order)
        return self
