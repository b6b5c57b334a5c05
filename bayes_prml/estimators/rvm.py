"""What `RVR` and `RVC` share."""

import warnings
from collections.abc import Callable
from hashlib import sha1
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.rvm.candidates import Basis
from bayes_prml.core.rvm.posterior import Fit, Likelihood
from bayes_prml.core.rvm.solvers import reestimate, sequential
from bayes_prml.estimators.kernel_machine import KernelMachine
from bayes_prml.estimators.resources import working
from bayes_prml.estimators.search.widths import learn_gamma
from bayes_prml.estimators.validation import require_choice, require_number


class RelevanceVectorMachine(KernelMachine):
    fit_intercept: bool
    solver: str
    max_iter: int | None
    n_jobs: int | None
    relevance_: Ints
    relevance_vectors_: Floats
    dual_coef_: Floats

    _GAMMA_RULES = ("scale", "auto", "learn", "learn_per_input")

    @property
    def coef_(self) -> Floats:
        """The weight of each input under a linear kernel: (n_inputs,), or (n_classes, n_inputs) past two classes."""
        return self._linear_coef(self.dual_coef_, self.relevance_vectors_)

    def _check_solver(self) -> None:
        require_choice("solver", self.solver, ("sequential", "reestimate"))
        if self.max_iter is not None:
            require_number("max_iter", self.max_iter, at_least=1, whole=True)

    def _choose_gamma(
        self, X: Floats, rows: Ints, group: Ints, y: NDArray[Any], weights: Floats
    ) -> float | Floats:
        """`rows` and `group` are from `distinct_rows`; `y` and `weights` cover the rows of positive weight."""
        if isinstance(self.gamma, str) and self.gamma in ("learn", "learn_per_input"):
            return learn_gamma(self, X[rows], group, y, weights)
        return self._fixed_gamma(X if self._precomputed else X[rows], group_sums(group, weights))

    def _maximise(self, likelihood: Likelihood, basis: Basis) -> Fit:
        if self.solver == "sequential":
            return sequential.maximise(likelihood, basis, tol=self.tol, max_rounds=self.max_iter or 1000)
        return reestimate.maximise(likelihood, basis, tol=self.tol, max_sweeps=self.max_iter or 50_000)

    def _store(self, fits: list[Fit], n_outputs: int, X: Floats, rows: Ints, scale: float = 1.0) -> Floats:
        """Set the attributes of one fit, or of one per output, in the caller's rows and units; return the biases."""
        size = len(rows) + 1
        numbers = np.concatenate([k * size + fit.posterior.design.numbers for k, fit in enumerate(fits)])
        outputs, functions = np.divmod(numbers, size)
        centres = np.append(-1, rows)[functions]  # The bias is row −1, so it sorts first.
        columns = np.union1d(centres, [-1])
        place = outputs, np.searchsorted(columns, centres)
        alpha, mean = np.full((n_outputs, len(columns)), np.inf), np.zeros((n_outputs, len(columns)))
        alpha[place] = np.concatenate([fit.posterior.beta * fit.posterior.ridges for fit in fits]) / scale**2
        mean[place] = np.concatenate([fit.posterior.mean for fit in fits]) * scale

        kept = np.isfinite(alpha)
        kept[:, 0] = self.fit_intercept
        slots = (np.cumsum(kept) - 1).reshape(kept.shape)[place]
        self.sigma_ = np.zeros((kept.sum(), kept.sum()))
        for fit in fits:
            own, slots = np.split(slots, [len(fit.posterior.mean)])
            self.sigma_[np.ix_(own, own)] = fit.posterior.covariance * scale**2

        which = 0 if n_outputs == 1 else slice(None)
        self.relevance_ = columns[1:]
        self.relevance_vectors_ = self._vectors(X, self.relevance_)
        self.alpha_, self.dual_coef_ = alpha[which, 0 if self.fit_intercept else 1 :], mean[which, 1:]
        self.log_evidence_ = sum(fit.posterior.log_evidence for fit in fits)
        self.n_iter_, self.converged_ = max(fit.n_iter for fit in fits), all(fit.converged for fit in fits)
        if not self.converged_:
            warnings.warn(
                f"The evidence was still changing after {self.n_iter_} iterations. Raise max_iter or tol, or scale "
                "the inputs.",
                ConvergenceWarning,
                stacklevel=3,
            )
        return mean[:, 0]

    def _by_blocks(self, X: Floats, task: Callable[[Floats], Floats]) -> Floats:
        """Stack `task(Φ)` over blocks of the valid rows X, where Φ's columns match `alpha_`."""
        kernel, vectors, points = self._against(X, self.relevance_, self.relevance_vectors_)

        def block(part: slice) -> Floats:
            phi = kernel.block(vectors, points[part])
            return task((np.vstack([np.ones(phi.shape[1]), phi]) if self.fit_intercept else phi).T)

        cost = len(points) * (len(vectors) * kernel.cost(points) + self.sigma_.size)
        with working(self.memory_mb) as workers:
            length = workers.block_length(1024, len(self.sigma_))
            return np.concatenate(workers.map(block, len(points), length, cost))


def group_sums(group: Ints, values: Floats) -> Floats:
    return np.asarray(np.bincount(group, values), dtype=np.float64)


def distinct_rows(X: Floats, weights: Floats, *, precomputed: bool) -> tuple[Ints, Ints]:
    """Return the first of each set of identical rows of positive weight, and the set of each such row.

    The sets are ordered by content, so shuffling or repeating rows hands the solver the same problem.
    """
    used = np.flatnonzero(weights)
    if precomputed:  # Sorting the rows themselves would copy the matrix.
        keys = np.array([sha1(X[n, used] + 0.0, usedforsecurity=False).hexdigest() for n in used])
    else:
        values = X[used] + 0.0  # −0 and 0 are one value.
        keys = values.view(np.dtype((np.void, values[0].nbytes))).ravel()
    _, first, group = np.unique(keys, return_index=True, return_inverse=True)
    return used[first], group
