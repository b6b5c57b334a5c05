"""What the support vector machines share."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning

from bayes_prml.arguments import require_number
from bayes_prml.cautions import warn
from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.kernels.settings import WITH_GAMMA, KernelSettings, resolved_gamma
from bayes_prml.core.svm.dual import Solution
from bayes_prml.core.svm.model import SupportVectorModel
from bayes_prml.core.terms.functions import KernelFunctions
from bayes_prml.core.units import in_units, unit_of
from bayes_prml.estimators.base import view
from bayes_prml.estimators.kernel_machine import KernelMachine
from bayes_prml.resources import working


class SupportVectorMachine(KernelMachine):
    max_iter: int
    warm_start = False

    record_: SupportVectorModel

    support_ = view(lambda record: record.functions.rows)
    support_vectors_ = view(lambda record: record.functions.centres)
    n_support_ = view(lambda record: record.counts)
    dual_coef_ = view(lambda record: record.weights)
    intercept_ = view(lambda record: record.intercept)

    def _kernel_functions(self) -> KernelFunctions:
        return self.record_.functions

    def _kernel_settings(self, X: Floats) -> KernelSettings:
        rule = self._checked_gamma(X.shape[1])
        scaled = isinstance(rule, str) and rule == "scale" and self.kernel in WITH_GAMMA
        unit = unit_of(X, constants=True) if scaled else 1.0
        gamma = resolved_gamma(rule, in_units(X, unit), precomputed=self._precomputed)
        return KernelSettings(self.kernel, gamma, self.degree, self.coef0, unit)

    def _scores(self, X: ArrayLike) -> Floats:
        inputs = self._inputs(X)
        with working(self.memory_mb) as workers:
            return self.record_.scores(inputs, workers)

    def _max_steps(self, n_rows: int) -> int:
        require_number("max_iter", self.max_iter, at_least=-1, whole=True)
        return int(self.max_iter) if self.max_iter >= 0 else max(10_000_000, 200 * n_rows)

    def _can_start_warm(self, n_rows: int) -> bool:
        """Any earlier solution on as many rows will do: the solver takes its best feasible multiple, or 0."""
        return bool(self.warm_start) and hasattr(self, "slack_") and self.slack_.shape[-1] == n_rows

    def _note_convergence(self, converged: bool) -> None:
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
        self.record_ = SupportVectorModel(
            kernels, found.coef[None, used], np.array([found.bias]), np.array([len(used)])
        )
        self.slack_ = np.zeros(len(X))
        self.slack_[rows] = found.slack
        self.margin_, self.dual_objective_ = found.margin, found.objective
        self.duality_gap_, self.n_iter_ = found.duality_gap, found.n_steps
        self._note_convergence(found.converged)
