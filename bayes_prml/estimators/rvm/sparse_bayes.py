"""What every sparse Bayesian estimator shares, whatever its candidate functions are."""

from collections.abc import Sequence
from hashlib import sha1
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.exceptions import ConvergenceWarning

from bayes_prml.cautions import warn
from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.families.observations import Observations
from bayes_prml.core.sparse.alternation import Solver
from bayes_prml.core.sparse.learning import Learned, Rules, learn
from bayes_prml.core.sparse.model import SparseModel
from bayes_prml.core.sparse_rows import SparseRows
from bayes_prml.core.terms.candidates import Candidates
from bayes_prml.core.terms.dictionary import Dictionary
from bayes_prml.core.workers import Workers
from bayes_prml.estimators.base import IterativeEstimator
from bayes_prml.estimators.validation import (
    ClassWeight,
    encode_classes,
    require_choice,
    require_number,
    warn_unless_frequencies,
)
from bayes_prml.resources import working

_MOST_ROUNDS = 1000


class SparseEstimator(IterativeEstimator):
    """Candidates × a likelihood × a solver. One subclass brings the candidates, and another the likelihood."""

    fit_intercept: bool
    sparsity: float | str
    max_iter: int | None
    alpha_: Floats
    sigma_: Floats

    @property
    def _likelihood(self) -> str:
        """The name of a file in `core/rvm/likelihoods`."""
        raise NotImplementedError

    def _observe(self, row: Ints, y: NDArray[Any], weights: Floats, y_std: Floats | None) -> Observations:
        raise NotImplementedError

    def _record(self) -> SparseModel:
        raise NotImplementedError

    def _restore(self, model: SparseModel) -> None:
        self.alpha_, self.sigma_ = model.alpha[0] if len(model.alpha) == 1 else model.alpha, model.covariance

    def _likelihood_fields(self) -> dict[str, Any]:
        """Return the fields of the record that do not depend on the kind of candidate."""
        return {
            "likelihood": self._likelihood,
            "alpha": np.atleast_2d(self.alpha_),
            "covariance": self.sigma_,
            "has_bias": bool(self.fit_intercept),
        }

    def _check_arguments(self) -> None:
        if isinstance(self.sparsity, str):
            require_choice("sparsity, unless a number,", self.sparsity, ["auto"])
        else:
            require_number("sparsity", self.sparsity, at_least=0)
        if self.max_iter is not None:
            require_number("max_iter", self.max_iter, at_least=1, whole=True)

    def _rules(self, options: dict[str, Any], min_alpha: float) -> Rules:
        penalty = None if isinstance(self.sparsity, str) else self.sparsity
        return Rules(self._likelihood, options, penalty, self.tol, self.max_iter or _MOST_ROUNDS, min_alpha)

    def _other_solver(self) -> Solver | None:
        """Return the solver, unless it is the sequential one."""
        return None

    def _learn(
        self,
        parts: Sequence[Candidates],
        observed: Observations,
        workers: Workers,
        min_alpha: float = 0.0,
        **options: Any,
    ) -> None:
        """Maximise the evidence, and set the fitted attributes. The likelihood is handed `options`."""
        dictionary = Dictionary(parts, len(observed.totals), workers, bias=bool(self.fit_intercept))
        self._keep(
            learn(dictionary, observed, self._rules(options, min_alpha), self._other_solver()), observed
        )

    def _keep(self, learned: Learned, observed: Observations) -> None:
        self._restore(learned.model)
        self.sparsity_, self.log_evidence_ = learned.sparsity, learned.log_evidence
        self.n_iter_, self.converged_ = learned.n_iter, learned.converged
        if not self.converged_:
            warn(
                f"The evidence was still changing after {self.n_iter_} iterations, or the mode was not reached.",
                python="Raise max_iter or tol, or scale the inputs.",
                shell="--check says how far the fit is from an optimum, and the held-out scores how well it predicts.",
                kind=ConvergenceWarning,
            )
        self._warn_of_memorising(learned.model, observed)

    def _warn_of_memorising(self, model: SparseModel, observed: Observations) -> None:
        """Only a learned noise level can be explained away."""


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

    def _probability_band(self, X: ArrayLike, level: float) -> Floats:
        return self._record().probability_band(self._inputs(X), level)

    def _predictive(self, X: ArrayLike) -> Any:
        inputs = self._inputs(X)
        with working(self.memory_mb) as workers:
            return self._record().predictive(inputs, workers)

    @property
    def _likelihood(self) -> str:
        return "bernoulli" if len(self.classes_) == 2 else "softmax"

    def _observe(self, row: Ints, y: NDArray[Any], weights: Floats, y_std: Floats | None) -> Observations:
        """Number the classes, and pair the labels of positive weight with their distinct rows."""
        warn_unless_frequencies(weights)
        self.classes_, labels, self.class_weight_ = encode_classes(y, weights, self.class_weight)
        used, weights = weights > 0, weights * self.class_weight_[labels]
        return Observations(row, labels[used], weights[used], n_classes=len(self.classes_))


def distinct_rows(X: Floats, weights: Floats, *, precomputed: bool = False) -> tuple[Ints, Ints]:
    """Return the first of each set of identical rows of positive weight, and the set of each such row.

    The sets are ordered by content, so shuffling or repeating rows hands the solver the same problem.
    """
    used = np.flatnonzero(weights)
    if isinstance(X, SparseRows):
        keys = np.array(X[used].row_keys(), dtype=object)
    elif precomputed:  # Sorting the rows themselves would copy the matrix.
        keys = np.array([sha1(X[n, used] + 0.0, usedforsecurity=False).hexdigest() for n in used])
    else:
        # Where the first column tells all rows apart it gives the same order, without copies of a wide table.
        width = 1 if len(np.unique(X[used, 0])) == len(used) else X.shape[1]
        values = X[used, :width] + 0.0  # −0 and 0 are one value.
        keys = values.view(np.dtype((np.void, values[0].nbytes))).ravel()
    _, first, row = np.unique(keys, return_index=True, return_inverse=True)
    return used[first], row
