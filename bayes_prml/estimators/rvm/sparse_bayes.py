"""What every sparse Bayesian estimator shares, whatever its terms are."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning

from bayes_prml.arguments import require_choice, require_flag, require_number
from bayes_prml.cautions import warn
from bayes_prml.core.arrays import Floats
from bayes_prml.core.data import Data
from bayes_prml.core.distributions import Distribution
from bayes_prml.core.families.response import Response
from bayes_prml.core.solvers.effort import Solver
from bayes_prml.core.sparse.fit import fit
from bayes_prml.core.sparse.model import SparseModel
from bayes_prml.core.sparse.spec import Prior, Spec
from bayes_prml.core.sparse.staged.sample import LargeTable
from bayes_prml.core.tied import joint
from bayes_prml.core.tied.choice import Trial
from bayes_prml.core.tied.fit import fit_tied
from bayes_prml.core.tied.functions import TiedFunctions
from bayes_prml.core.tied.spec import TiedSpec
from bayes_prml.errors import advised
from bayes_prml.estimators.base import Estimator, view
from bayes_prml.estimators.predictive import PredictiveMixin
from bayes_prml.estimators.validation import (
    ClassWeight,
    encode_classes,
    exposures,
    ranks_in,
    warn_unless_frequencies,
)
from bayes_prml.resources import working


def by_output(values: Floats) -> Any:
    """A model of one output has no axis for the outputs."""
    return values[0] if len(values) == 1 else values


class SparseEstimator(Estimator):
    fit_intercept: bool
    sparsity: float | str
    tol: float
    max_iter: int | None
    memory_mb: float
    record_: SparseModel

    alpha_ = view(lambda record: by_output(record.alpha))
    sigma_ = view(lambda record: record.covariance)
    log_evidence_ = view(lambda record: record.diagnostics.log_evidence)
    sparsity_ = view(lambda record: record.diagnostics.sparsity)
    n_iter_ = view(lambda record: record.diagnostics.n_iter)
    converged_ = view(lambda record: record.diagnostics.converged)

    def _prior(self, min_alpha: float = 0.0) -> Prior:
        require_flag("fit_intercept", self.fit_intercept)
        if isinstance(self.sparsity, str):
            require_choice("sparsity, unless a number,", self.sparsity, ["auto"])
            return Prior(bool(self.fit_intercept), None, min_alpha)
        require_number("sparsity", self.sparsity, at_least=0)
        return Prior(bool(self.fit_intercept), self.sparsity, min_alpha)

    def _solver(self, name: str = "sequential") -> Solver:
        require_choice("solver", name, ("sequential", "staged", "reestimate"))
        require_number("tol", self.tol, above=0)
        require_number("memory_mb", self.memory_mb, above=0)
        if self.max_iter is not None:
            require_number("max_iter", self.max_iter, at_least=1, whole=True)
        return Solver(name, self.tol, self.max_iter)

    def _fit(self, spec: Spec | TiedSpec, data: Data | LargeTable, trial: Trial | None = None) -> None:
        with working(self.memory_mb) as workers:
            self.record_ = (
                fit_tied(spec, data, workers, trial)
                if isinstance(spec, TiedSpec)
                else fit(spec, data, workers)
            )
        if self.record_.diagnostics.copies == 1:
            warn_unless_frequencies((data if isinstance(data, Data) else data.sample).weights)
        if not self.converged_:
            warn(
                f"The evidence was still changing after {self.n_iter_} iterations, or the mode was not reached.",
                python="Raise max_iter or tol, or scale the inputs.",
                shell="--check says how far the fit is from an optimum, and the held-out scores how well it predicts.",
                kind=ConvergenceWarning,
            )


class SparseClassifier(ClassifierMixin, SparseEstimator):
    """A sparse model of classes, whose probabilities allow for the uncertainty of the weights."""

    class_weight: ClassWeight

    def decision_function(self, X: ArrayLike) -> Floats:
        """Return the moderated logit (n_rows,) for two classes, and log probabilities (n_rows, K) for more."""
        return np.asarray(self._predictive(X).scores)

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Return each class's probability, shape (n_rows, n_classes)."""
        return np.asarray(self._predictive(X).probabilities())

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return the most probable class."""
        choice = self._predictive(X).mode()
        return np.asarray(self.classes_[choice])

    def _predictive(self, X: ArrayLike) -> Any:
        inputs = self._inputs(X)
        with working(self.memory_mb) as workers:
            return self.record_.predictive(inputs, workers)

    def _fit_classes(
        self, spec: Spec | TiedSpec, data: Data | LargeTable, multi_class: str = "softmax", order: Any = None
    ) -> None:
        """Complete the spec with the classes, and fit it. A large table's sample has every class."""
        if isinstance(data, Data):
            labels, weights = data.y, data.weights
        else:
            labels = np.unique(data.sample.y)
            weights = np.ones(len(labels)) if self.class_weight is None else data.class_totals(labels)
        classes, _, factors = encode_classes(labels, weights, self.class_weight)
        ranks = None if order is None else ranks_in(order, classes)
        if isinstance(spec, TiedSpec) and spec.monotone:
            if len(classes) > 2 and ranks is None:
                raise advised(
                    ValueError,
                    "A monotone effect needs two classes or ordered ones, and these have no order.",
                    python="Give their order, or leave monotonic_cst out.",
                    shell="Give their --order, or leave --increasing and --decreasing out.",
                )
            # The output of two classes is the second's log odds, whichever the order puts higher.
            if len(classes) == 2 and ranks is not None and ranks[0] == 1:
                spec = replace(spec, monotone={column: -way for column, way in spec.monotone.items()})
        response = Response(
            "bernoulli" if len(classes) == 2 else multi_class if ranks is None else "ordinal",
            ranks=ranks,
            classes=classes,
            class_weight=factors,
            count_copies_once=isinstance(spec, TiedSpec),
        )
        self._fit(replace(spec, response=response), data)
        self.classes_, self.class_weight_ = classes, factors


class SparseRegressor(PredictiveMixin, RegressorMixin, SparseEstimator):
    noise_precision: float | None

    error_scale_ = view(lambda record: record.error_scale)
    y_offset_ = view(lambda record: record.offset)
    noise_precision_ = view(lambda record: record.noise_precision)

    def _response(self, **options: Any) -> Response:
        if self.noise_precision is not None:
            require_number("noise_precision", self.noise_precision, above=0)
        return Response(noise_precision=self.noise_precision, **options)

    def _predict(
        self, X: ArrayLike, return_std: bool, return_cov: bool, exposure: ArrayLike | None = None
    ) -> Any:
        inputs = self._inputs(X)
        exposed = self._exposed(exposure, len(inputs))
        if return_std or return_cov:
            return self._mean_with_spread(inputs, return_std, return_cov, **exposed)
        with working(self.memory_mb) as workers:
            return self.record_.mean(inputs, workers, **exposed)

    def _exposed(self, exposure: ArrayLike | None, n_rows: int) -> dict[str, Floats]:
        if exposure is None or self.record_.family.link != "log":
            return super()._exposed(exposure, n_rows)
        return {"exposure": exposures(exposure, n_rows)}

    def _distribution(
        self, inputs: Floats, include_noise: bool, y_std: Floats | None, exposure: Floats | None = None
    ) -> Distribution:
        if y_std is not None and (refusal := Response(self.record_.likelihood).conflict(y_std=True)):
            raise refusal
        with working(self.memory_mb) as workers:
            found: Distribution = self.record_.predictive(
                inputs, workers, include_noise=include_noise, y_std=y_std, exposure=exposure
            )
        return found

    def _output_root(self, inputs: Floats) -> tuple[Floats, Floats | float]:
        with working(self.memory_mb) as workers:
            if isinstance(self.record_.functions[-1], TiedFunctions):
                return joint.output_root(self.record_, inputs, workers)
            return self.record_.output_root(inputs, workers), 0.0
