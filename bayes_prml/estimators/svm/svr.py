"""Support vector regression, section 7.1.4."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from bayes_prml.arguments import require_number
from bayes_prml.core.arrays import Floats
from bayes_prml.core.kernels import Kernel
from bayes_prml.core.svm.dual import Dual, Solution
from bayes_prml.core.svm.rounds import solve
from bayes_prml.core.workers import Workers
from bayes_prml.estimators.kernel_machine import GammaSpec, KernelSpec
from bayes_prml.estimators.svm.base import SingleMachine
from bayes_prml.resources import working


class SupportVectorRegressor(RegressorMixin, SingleMachine):
    """What `SVR` and `NuSVR` share."""

    C: float

    def predict(self, X: ArrayLike) -> Floats:
        """Return y(x), equation (7.64), for each row."""
        return self._scores(X)[:, 0]

    def _fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None, solver: Callable[..., Solution]
    ) -> Solution:
        require_number("C", self.C, above=0)
        data = self._data(X, y, sample_weight)
        X, y, weights = data.X, data.y, data.weights
        settings, rows = self._kernel_settings(X), np.flatnonzero(weights)
        centre = float(np.median(y[rows]))  # Σc = 0 makes the dual blind to a shift, which only costs digits.
        targets = y[rows] - centre
        deviation = float(targets.std()) or 1.0
        options: dict[str, Any] = {
            "tol": max(self.tol * min(1.0, deviation), 1e-13 * deviation),
            "max_steps": self._max_steps(len(rows)),
        }
        if self._can_start_warm(len(weights)) and weights[self.support_].all():
            options["start"] = np.bincount(self.support_, self.dual_coef_[0], len(weights)).astype(
                np.float64
            )[rows]
        with working(self.memory_mb) as workers:
            found = solver(*settings.on_rows(X, rows), targets, self.C * weights[rows], workers, **options)
        self._store(replace(found, bias=found.bias + centre), settings, X, rows)
        return found


class SVR(SupportVectorRegressor):
    """Minimise C Σ max(0, |y(xₙ) − tₙ| − ε) + ½‖w‖², equation (7.55), by SMO on its dual (7.61).

    Parameters
    ----------
    C : float
        The cost of a unit of slack, multiplied by each row's sample weight.
    epsilon : float
        Half the width of the tube in which errors are free, in the units of y.
    kernel, gamma, degree, coef0, max_iter, warm_start, memory_mb
        As for `SVC`.
    tol : float
        The largest violation of the KKT conditions, in the units of y. Where y's deviation is below 1 it is
        multiplied by that deviation.
    cache_size, shrinking, verbose
        Accepted so that code written for scikit-learn runs, and otherwise ignored.

    Attributes
    ----------
    support_, support_vectors_, n_support_, dual_coef_, intercept_, coef_, n_iter_
        As in scikit-learn.
    margin_, dual_objective_, duality_gap_, slack_, gamma_, converged_
        As for a two-class `SVC`; `slack_` is each row's distance from the tube.
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        epsilon: float = 0.1,
        kernel: KernelSpec = "rbf",
        gamma: GammaSpec = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        tol: float = 1e-3,
        max_iter: int = -1,
        warm_start: bool = False,
        memory_mb: float = 1024,
        cache_size: float = 200,
        shrinking: bool = True,
        verbose: bool | int = False,
    ) -> None:
        self.C = C
        self.epsilon = epsilon
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.tol = tol
        self.max_iter = max_iter
        self.warm_start = warm_start
        self.memory_mb = memory_mb
        self.cache_size = cache_size
        self.shrinking = shrinking
        self.verbose = verbose

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to X (n_rows, n_inputs) and y (n_rows,). Sample weights are frequencies."""
        require_number("epsilon", self.epsilon, at_least=0)
        self._fit(X, y, sample_weight, self._solve)
        return self

    def _solve(
        self,
        kernel: Kernel,
        points: Floats,
        targets: Floats,
        bounds: Floats,
        workers: Workers,
        **options: Any,
    ) -> Solution:
        return solve(
            kernel, points, Dual.regression(targets, bounds, float(self.epsilon)), workers, **options
        )
