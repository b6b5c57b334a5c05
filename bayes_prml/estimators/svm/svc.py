"""Support vector classification, sections 7.1 to 7.1.3."""

from itertools import combinations
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin

from bayes_prml.arguments import require_choice, require_number
from bayes_prml.core.arrays import Floats, Ints, consecutive_slices
from bayes_prml.core.kernels.settings import KernelSettings
from bayes_prml.core.svm import pairs
from bayes_prml.core.svm.model import SupportVectorModel
from bayes_prml.core.terms.functions import KernelFunctions
from bayes_prml.estimators.kernel_machine import GammaSpec, KernelSpec
from bayes_prml.estimators.svm.base import SupportVectorMachine
from bayes_prml.estimators.validation import ClassWeight, encode_classes
from bayes_prml.resources import working


class SupportVectorClassifier(ClassifierMixin, SupportVectorMachine):
    """What `SVC` and `NuSVC` share: a machine for each pair of classes, and their votes."""

    class_weight: ClassWeight
    decision_function_shape: str
    break_ties: bool
    probability: bool

    def _fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None, C: float, nu: float | None = None
    ) -> pairs.Pairs:
        if self.probability:
            raise ValueError(
                f"probability=True is not offered. For probabilities, use PlattScaling({type(self).__name__}(...))."
            )
        require_choice("decision_function_shape", self.decision_function_shape, ("ovr", "ovo"))
        data = self._data(X, y, sample_weight)
        X, y, weights = data.X, data.y, data.weights
        classes, labels, class_weight = encode_classes(y, weights, self.class_weight)
        rows = np.flatnonzero(weights)
        rows = rows[np.argsort(labels[rows], kind="stable")]
        settings, labels = self._kernel_settings(X), labels[rows]
        kernel, points = settings.on_rows(X, rows)
        bounds = C * weights[rows] * class_weight[labels]
        self._require_feasible(classes, labels, bounds)
        start, steps = self._start(len(X), rows, len(classes)), self._max_steps(len(rows))
        with working(self.memory_mb) as workers:
            found = pairs.solve(
                kernel, points, labels, bounds, workers, tol=self.tol, max_steps=steps, start=start, nu=nu
            )
        self.classes_, self.class_weight_ = classes, class_weight
        self._store(found, settings, X, rows, labels)
        self._note_convergence(all(pair.converged for pair in found.solutions))
        return found

    def _require_feasible(self, classes: NDArray[Any], labels: Ints, bounds: Floats) -> None:
        """Under a cost C every problem has a solution."""

    def decision_function(self, X: ArrayLike) -> Floats:
        """Return y(x), equation (7.13): shape (n_rows,) for two classes, and as in scikit-learn for more."""
        scores = self._scores(X)
        if len(self.classes_) == 2:
            return scores[:, 0]
        if self.decision_function_shape == "ovo":
            return scores
        votes, confidence = pairs.tally(scores, len(self.classes_))
        return votes + confidence

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return the class with the most votes."""
        scores = self._scores(X)
        if len(self.classes_) == 2:
            return self.classes_[(scores[:, 0] > 0).astype(np.intp)]
        votes, confidence = pairs.tally(scores, len(self.classes_))
        return np.asarray(self.classes_[np.argmax(votes + confidence if self.break_ties else votes, axis=1)])

    @property
    def coef_(self) -> Floats:
        """The weights w of a linear kernel, shape (n_pairs, n_inputs)."""
        own = consecutive_slices(self.n_support_)
        sums = [self._linear_coef(self.dual_coef_[:, part], self.support_vectors_[part]) for part in own]
        return np.array([sums[a][b - 1] + sums[b][a] for a, b in combinations(range(len(own)), 2)])

    def _start(self, n_rows: int, rows: Ints, n_classes: int) -> Floats | None:
        if not (self._can_start_warm(n_rows) and len(self.classes_) == n_classes):
            return None
        start = np.zeros((n_classes - 1, n_rows))
        start[:, self.support_] = -self.dual_coef_ if n_classes == 2 else self.dual_coef_
        return start[:, rows]

    def _store(self, found: pairs.Pairs, kernel: KernelSettings, X: Floats, rows: Ints, labels: Ints) -> None:
        two = len(self.classes_) == 2
        sign = -1.0 if two else 1.0  # scikit-learn's score favours the second of two classes, else the first.
        used = np.flatnonzero(found.coef.any(axis=0))
        biases, counts = (
            [pair.bias for pair in found.solutions],
            np.bincount(labels[used], minlength=len(self.classes_)),
        )
        kernels = KernelFunctions.on_rows(kernel, X, rows[used])
        self.record_ = SupportVectorModel(
            kernels, sign * found.coef[:, used], sign * np.array(biases), counts
        )
        self.n_iter_ = np.array([pair.n_steps for pair in found.solutions])
        slack = np.zeros((len(found.slack), len(X)))
        slack[:, rows] = found.slack
        self.slack_ = slack[0] if two else slack
        figures = np.array([(pair.margin, pair.objective, pair.duality_gap) for pair in found.solutions])
        self.margin_, self.dual_objective_, self.duality_gap_ = (
            figures[0].tolist() if two else figures.T.copy()
        )


class SVC(SupportVectorClassifier):
    """Minimise C Σ ξₙ + ½‖w‖² subject to tₙy(xₙ) ≥ 1 − ξₙ, equation (7.21), by SMO on its dual (7.32).

    Three or more classes are told apart one against one. For probabilities, wrap it in `PlattScaling`.

    Parameters
    ----------
    C : float
        The cost of a unit of slack, multiplied by each row's sample and class weight. `np.inf` is the hard
        margin, and raises if the classes are not separable.
    kernel : str or callable
        "rbf", "linear", "poly", "sigmoid", "laplacian", "spline", "precomputed", or a function of two matrices.
    gamma : "scale", "auto", float or array of shape (n_inputs,)
        As in scikit-learn, or one value per input.
    degree, coef0, class_weight, decision_function_shape, break_ties
        As in scikit-learn.
    tol : float
        The largest violation of the KKT conditions, as in libsvm.
    max_iter : int
        The most SMO steps for a pair of classes. -1 allows ten million, or 200 a row if that is more.
    warm_start : bool
        Start from the last fit's multipliers. That saves steps along a path of C.
    memory_mb : float
        No piece of the kernel matrix larger than this is held.
    cache_size, shrinking, verbose, random_state, probability
        Accepted so that code written for scikit-learn runs, and otherwise ignored. `probability` must be False.

    Attributes
    ----------
    classes_, class_weight_, support_, support_vectors_, n_support_, dual_coef_, intercept_, coef_, n_iter_
        As in scikit-learn, in shape and sign.
    margin_, dual_objective_, duality_gap_ : float, or array of shape (n_pairs,) for more than two classes
        1/‖w‖, the value of (7.32), and how far the primal objective lies above it.
    slack_ : array of shape (n_rows,), or (n_classes − 1, n_rows) laid out like `dual_coef_`
        Each training row's ξ; 0 for a row of weight 0.
    gamma_ : float or array
    converged_ : bool
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: KernelSpec = "rbf",
        gamma: GammaSpec = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        tol: float = 1e-3,
        max_iter: int = -1,
        class_weight: ClassWeight = None,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        warm_start: bool = False,
        memory_mb: float = 1024,
        cache_size: float = 200,
        shrinking: bool = True,
        verbose: bool | int = False,
        random_state: Any = None,
        probability: bool = False,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.tol = tol
        self.max_iter = max_iter
        self.class_weight = class_weight
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.warm_start = warm_start
        self.memory_mb = memory_mb
        self.cache_size = cache_size
        self.shrinking = shrinking
        self.verbose = verbose
        self.random_state = random_state
        self.probability = probability

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to X (n_rows, n_inputs) and the labels y (n_rows,). Sample weights are frequencies."""
        if not (isinstance(self.C, float | np.floating) and np.isposinf(self.C)):
            require_number("C", self.C, above=0)
        self._fit(X, y, sample_weight, self.C)
        return self
