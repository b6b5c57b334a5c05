"""What the support vector machines share."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning

from bayes_prml.cautions import warn
from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.kernels.settings import KernelSettings
from bayes_prml.core.svm.dual import Solution
from bayes_prml.core.svm.model import SupportVectorModel
from bayes_prml.core.terms.functions import KernelFunctions
from bayes_prml.estimators.kernel_machine import KernelMachine
from bayes_prml.estimators.validation import require_number
from bayes_prml.resources import working


class SupportVectorMachine(KernelMachine):
    max_iter: int
    warm_start = False

    def _record(self) -> SupportVectorModel:
        kernels = KernelFunctions(self._kernel_settings(self.gamma_), self.support_, self.support_vectors_)
        return SupportVectorModel(kernels, self.dual_coef_, self.intercept_, self.n_support_)

    def _restore(self, model: SupportVectorModel) -> None:
        kernels = model.functions
        self.gamma_, self.support_, self.support_vectors_ = (
            kernels.kernel.gamma,
            kernels.rows,
            kernels.centres,
        )
        self.dual_coef_, self.intercept_, self.n_support_ = model.weights, model.intercept, model.counts

    def _scores(self, X: ArrayLike) -> Floats:
        inputs = self._inputs(X)
        with working(self.memory_mb) as workers:
            return self._record().scores(inputs, workers)

    def _max_steps(self, n_rows: int) -> int:
        require_number("max_iter", self.max_iter, at_least=-1, whole=True)
        return int(self.max_iter) if self.max_iter >= 0 else max(10_000_000, 200 * n_rows)

    def _can_start_warm(self, n_rows: int) -> bool:
        """Any earlier solution on as many rows will do: the solver takes its best feasible multiple, or 0."""
        return bool(self.warm_start) and hasattr(self, "slack_") and self.slack_.shape[-1] == n_rows

    def _record_convergence(self, converged: bool) -> None:
        self.converged_ = converged
        if np.isnan(self.margin_).any():
            warn(
                "The kernel is not positive semi-definite on this data, so the SVM has no meaningful optimum.",
                python="Use another kernel or an RVM; for kernel='spline', shift the inputs so that none is negative.",
            )
        elif not converged:
            warn(
                "SMO stopped before reaching its tolerance.",
                python="duality_gap_ says how far it is from the optimum. Scaling the inputs (with StandardScaler, "
                "say) usually helps; so may a smaller C, a larger nu or a larger max_iter.",
                shell="--check says how far it is from the optimum; --model rvm needs no such solver.",
                kind=ConvergenceWarning,
            )


class SingleMachine(SupportVectorMachine):
    """One expansion y(x), and not one for each pair of classes."""

    @property
    def coef_(self) -> Floats:
        """The weights w of a linear kernel, shape (1, n_inputs)."""
        return self._linear_coef(self.dual_coef_, self.support_vectors_)

    def _store(self, found: Solution, kernel: KernelSettings, X: Floats, rows: Ints) -> None:
        used = np.flatnonzero(found.coef)
        kernels = KernelFunctions.on_rows(kernel, X, rows[used])
        self._restore(
            SupportVectorModel(kernels, found.coef[None, used], np.array([found.bias]), np.array([len(used)]))
        )
        self.slack_ = np.zeros(len(X))
        self.slack_[rows] = found.slack
        self.margin_, self.dual_objective_ = found.margin, found.objective
        self.duality_gap_, self.n_iter_ = found.duality_gap, found.n_steps
        self._record_convergence(found.converged)
