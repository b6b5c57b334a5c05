"""What `RVR` and `RVC` share: their candidates are kernels on the training rows."""

from functools import partial
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import is_classifier

from bayes_prml.core.arrays import Floats
from bayes_prml.core.fitted.functions import KernelFunctions
from bayes_prml.core.fitted.sparse import SparseModel
from bayes_prml.core.rvm.alternation import Solver
from bayes_prml.core.rvm.candidates import KernelCandidates
from bayes_prml.core.rvm.observations import Observations
from bayes_prml.core.rvm.solvers import reestimate
from bayes_prml.estimators.kernel_machine import KernelMachine
from bayes_prml.estimators.search.folds import Validation
from bayes_prml.estimators.search.widths import learn_gamma
from bayes_prml.estimators.sparse import SparseEstimator, distinct_rows
from bayes_prml.estimators.validation import known_errors, require_choice

_MOST_SWEEPS = 50_000


class RelevanceVectorMachine(KernelMachine, SparseEstimator):
    solver: str
    n_jobs: int | None
    cv: Any

    _GAMMA_RULES = ("scale", "auto", "learn", "learn_per_input")

    @property
    def coef_(self) -> Floats:
        """The weight of each input under a linear kernel: (n_inputs,), or (n_classes, n_inputs) past two classes."""
        return self._linear_coef(self.dual_coef_, self.relevance_vectors_)

    @property
    def _learns_width(self) -> bool:
        return isinstance(self.gamma, str) and self.gamma in ("learn", "learn_per_input")

    def _check_arguments(self) -> None:
        super()._check_arguments()
        require_choice("solver", self.solver, ("sequential", "reestimate"))

    def _solver(self) -> Solver:
        if self.solver == "sequential":
            return super()._solver()
        return partial(reestimate.maximise, tol=self.tol, max_sweeps=self.max_iter or _MOST_SWEEPS)

    def _pose(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None,
        groups: ArrayLike | None,
        y_std: ArrayLike | None = None,
    ) -> tuple[KernelCandidates, Observations]:
        """Check the arguments and the data, and settle the kernel's width."""
        self._check_arguments()
        X, y, weights = self._training_data(X, y, sample_weight)
        rows, row = distinct_rows(X, weights, precomputed=self._precomputed)
        observed = self._observe(row, y, weights, known_errors(y_std, len(y)))
        if self._learns_width:
            validation = Validation.of(self.cv, X, y, groups, classes=is_classifier(self))
            gamma = learn_gamma(self, X[rows], observed, validation[np.flatnonzero(weights)])
        else:
            gamma = self._fixed_gamma(X if self._precomputed else X[rows], observed.totals)
        return KernelCandidates(self._kernel_settings(gamma), X, rows, centres=rows), observed

    def _record(self) -> SparseModel:
        kernels = KernelFunctions(
            self._kernel_settings(self.gamma_), self.relevance_, self.relevance_vectors_
        )
        return SparseModel(
            functions=(kernels,),
            weights=np.atleast_2d(self.dual_coef_),
            intercept=np.atleast_1d(self.intercept_),
            **self._likelihood_fields(),
        )

    def _restore(self, model: SparseModel) -> None:
        super()._restore(model)
        kernels, one = cast(KernelFunctions, model.functions[0]), len(model.weights) == 1
        self.gamma_, self.relevance_, self.relevance_vectors_ = (
            kernels.kernel.gamma,
            kernels.rows,
            kernels.centres,
        )
        self.dual_coef_: Floats = model.weights[0] if one else model.weights
        self.intercept_: float | Floats = float(model.intercept[0]) if one else model.intercept
