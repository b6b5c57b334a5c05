"""Support vector machines that are given a share ν of the rows, in place of a cost or a tube."""

from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import OutlierMixin

from bayes_prml.arguments import require_number
from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.svm import nu
from bayes_prml.estimators.kernel_machine import GammaSpec, KernelSpec
from bayes_prml.estimators.svm.base import SingleMachine
from bayes_prml.estimators.svm.svc import SupportVectorClassifier
from bayes_prml.estimators.svm.svr import SupportVectorRegressor
from bayes_prml.estimators.validation import ClassWeight
from bayes_prml.resources import working


def _require_share(share: Any) -> None:
    require_number("nu", share, above=0)
    if share > 1:
        raise ValueError(f"nu is a share of the rows, so it must be above 0 and at most 1, not {share!r}.")


class NuSVC(SupportVectorClassifier):
    """Maximise (7.38) subject to (7.39) to (7.41). At most a share ν of the rows are margin errors, and at least that
    share are support vectors.

    Parameters
    ----------
    nu : float
        Above 0, and at most twice the share of the smaller class in any pair of classes. Shares are by weight.
    class_weight : "balanced", dict or None
        Multiplies the sample weights.
    tol : float
        The largest violation of the KKT conditions, as a share of the margin.
    kernel, gamma, degree, coef0, max_iter, decision_function_shape, break_ties, memory_mb
        As for `SVC`.
    cache_size, shrinking, verbose, random_state, probability
        Accepted and ignored, as by `SVC`.

    Attributes
    ----------
    C_ : float, or array of shape (n_pairs,) for more than two classes
        The cost under which `SVC` has the same solution.
    classes_, class_weight_, support_, support_vectors_, n_support_, dual_coef_, intercept_, coef_, n_iter_
    margin_, dual_objective_, duality_gap_, slack_, gamma_, converged_
        Those of that `SVC`.
    """

    def __init__(
        self,
        *,
        nu: float = 0.5,
        kernel: KernelSpec = "rbf",
        gamma: GammaSpec = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        tol: float = 1e-3,
        max_iter: int = -1,
        class_weight: ClassWeight = None,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        memory_mb: float = 1024,
        cache_size: float = 200,
        shrinking: bool = True,
        verbose: bool | int = False,
        random_state: Any = None,
        probability: bool = False,
    ) -> None:
        self.nu = nu
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.tol = tol
        self.max_iter = max_iter
        self.class_weight = class_weight
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.memory_mb = memory_mb
        self.cache_size = cache_size
        self.shrinking = shrinking
        self.verbose = verbose
        self.random_state = random_state
        self.probability = probability

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to X (n_rows, n_inputs) and the labels y (n_rows,). Sample weights are frequencies."""
        _require_share(self.nu)
        costs = [pair.implied for pair in self._fit(X, y, sample_weight, 1.0, float(self.nu)).solutions]
        self.C_ = costs[0] if len(costs) == 1 else np.array(costs)
        return self

    def _require_feasible(self, classes: NDArray[Any], labels: Ints, bounds: Floats) -> None:
        """Each class of a pair must supply half of the multipliers' sum."""
        totals, names = np.bincount(labels, bounds), classes.tolist()
        if self.nu > (1 + 1e-12) * (most := 2 * totals.min() / (totals.min() + totals.max())):
            raise ValueError(
                f"nu={self.nu:g} is infeasible. It can be at most {most:.6g}, twice the share that "
                f"the class {names[totals.argmin()]!r} has beside the class {names[totals.argmax()]!r}. Lower nu, or "
                "pass class_weight='balanced'."
            )


class NuSVR(SupportVectorRegressor):
    """Maximise (7.70) subject to (7.71) to (7.74). At most a share ν of the rows lie outside the tube, whose width is
    learned, and at least that share are support vectors.

    Parameters
    ----------
    nu : float
        Above 0, and at most 1.
    C : float
        Each row's cost, as in `SVR` and scikit-learn. The book writes C/N for it.
    kernel, gamma, degree, coef0, tol, max_iter, memory_mb, cache_size, shrinking, verbose
        As for `SVR`.

    Attributes
    ----------
    epsilon_ : float
        Half the tube's width, under which `SVR` has the same solution.
    support_, support_vectors_, n_support_, dual_coef_, intercept_, coef_, n_iter_
    margin_, dual_objective_, duality_gap_, slack_, gamma_, converged_
        Those of that `SVR`.
    """

    def __init__(
        self,
        *,
        nu: float = 0.5,
        C: float = 1.0,
        kernel: KernelSpec = "rbf",
        gamma: GammaSpec = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        tol: float = 1e-3,
        max_iter: int = -1,
        memory_mb: float = 1024,
        cache_size: float = 200,
        shrinking: bool = True,
        verbose: bool | int = False,
    ) -> None:
        self.nu = nu
        self.C = C
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.tol = tol
        self.max_iter = max_iter
        self.memory_mb = memory_mb
        self.cache_size = cache_size
        self.shrinking = shrinking
        self.verbose = verbose

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to X (n_rows, n_inputs) and y (n_rows,). Sample weights are frequencies."""
        _require_share(self.nu)
        self.epsilon_ = self._fit(X, y, sample_weight, partial(nu.regress, nu=float(self.nu))).implied
        return self


class OneClassSVM(OutlierMixin, SingleMachine):
    """Find a smooth boundary round all but a share ν of the rows, by parting them from the origin in feature space.

    Parameters
    ----------
    nu : float
        Above 0, and at most 1. At most this share of the rows lie outside, and at least this share are support vectors.
    kernel, gamma, degree, coef0, tol, max_iter, memory_mb, cache_size, shrinking, verbose
        As for `SVC`.

    Attributes
    ----------
    support_, support_vectors_, n_support_, dual_coef_, intercept_, offset_, coef_, n_iter_
        As in scikit-learn.
    margin_, dual_objective_, duality_gap_, slack_, gamma_, converged_
        As for a two-class `SVC`; `slack_` is how far each row's decision value lies below 0.
    """

    def __init__(
        self,
        *,
        nu: float = 0.5,
        kernel: KernelSpec = "rbf",
        gamma: GammaSpec = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        tol: float = 1e-3,
        max_iter: int = -1,
        memory_mb: float = 1024,
        cache_size: float = 200,
        shrinking: bool = True,
        verbose: bool | int = False,
    ) -> None:
        self.nu = nu
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.tol = tol
        self.max_iter = max_iter
        self.memory_mb = memory_mb
        self.cache_size = cache_size
        self.shrinking = shrinking
        self.verbose = verbose

    def fit(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to X (n_rows, n_inputs). Sample weights are frequencies, and y is ignored."""
        _require_share(self.nu)
        data = self._data(X, None, sample_weight)
        X, weights = data.X, data.weights
        settings, rows = self._kernel_settings(X), np.flatnonzero(weights)
        with working(self.memory_mb) as workers:
            steps = self._max_steps(len(rows))
            found = nu.enclose(
                *settings.on_rows(X, rows),
                weights[rows],
                workers,
                nu=float(self.nu),
                tol=self.tol,
                max_steps=steps,
            )
        self._store(found, settings, X, rows)
        return self

    def decision_function(self, X: ArrayLike) -> Floats:
        """Return a value for each row that is positive inside the boundary, and negative outside."""
        return self._scores(X)[:, 0]

    def score_samples(self, X: ArrayLike) -> Floats:
        """Return the decision values before `offset_` is taken off."""
        return self.decision_function(X) + self.offset_

    def predict(self, X: ArrayLike) -> Ints:
        """Return 1 for a row inside the boundary, and −1 for any other."""
        return np.where(self.decision_function(X) > 0, 1, -1)

    @property
    def offset_(self) -> Floats:
        """The threshold ρ."""
        return -self.record_.intercept
