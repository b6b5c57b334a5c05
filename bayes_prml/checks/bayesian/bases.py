"""The candidate functions of a sparse model, rebuilt from its public attributes and its training rows."""

from abc import ABC, abstractmethod

import numpy as np
from scipy.sparse import csc_array, issparse

from bayes_prml.checks.bayesian.effects import Terms
from bayes_prml.checks.data import OtherData, Training, column_ranges
from bayes_prml.core.arrays import Floats, Ints, Mask
from bayes_prml.core.sparse.diagnostics import Tried
from bayes_prml.core.sparse_rows import dense
from bayes_prml.core.terms.factors import WAVE
from bayes_prml.estimators.rvm.linear import SparseLinearModel

BIAS = -1


class Bases(ABC):
    """A function is known by its source: a row or a column of X, a term, or `BIAS`."""

    kept: Ints  # the sources that the model keeps, besides the bias
    weights: Floats  # (K, len(kept))
    means: Floats  # what the fit took off each of those functions

    def __init__(self, data: Training) -> None:
        self.data, self.has_bias = data, bool(data.model.fit_intercept)
        self.min_alpha = float(getattr(data.model, "min_alpha", 0.0))

    def floors(self, sources: Ints) -> Floats:
        """Return the least precision that the model allows each of these functions."""
        return np.where(sources == BIAS, 0.0, self.min_alpha)

    @abstractmethod
    def values(self, sources: Ints) -> Floats:
        """Return functions other than the bias at the training rows, shape (N, len(sources))."""

    @abstractmethod
    def elsewhere(self, sources: Ints, X: Floats) -> Floats:
        """Return the functions, which may include the bias, at other dense rows."""

    @abstractmethod
    def name(self, source: int) -> str:
        """Return a function's label in the draws."""

    @abstractmethod
    def candidates(self) -> tuple[Ints, Ints]:
        """Return one source for each distinct candidate, and the position among those of every source."""

    def trends(self, sources: Ints, column: int) -> Mask:
        """Mark the terms that follow this input without being its seasons."""
        return np.zeros(len(sources), dtype=bool)

    def offered(self) -> Mask | bool:
        """Return whether each output could choose each of the `candidates`."""
        return True

    def columns(self, sources: Ints) -> Floats:
        """Return `values`, where the sources may include the bias."""
        columns = np.ones((len(self.data.rows), len(sources)))
        columns[:, sources != BIAS] = self.values(sources[sources != BIAS])
        return columns

    def all_weights(self) -> Floats:
        """Return the weights in the layout of `alpha_`, shape (K, columns)."""
        model = self.data.model
        bias = np.atleast_1d(model.intercept_) + self.weights @ self.means - getattr(model, "y_offset_", 0.0)
        return np.column_stack([bias, self.weights]) if model.fit_intercept else self.weights


class _Kernels(Bases):
    """The sources of terms come after those of the rows."""

    def __init__(self, data: Training) -> None:
        super().__init__(data)
        model, self._first_term, self._terms = data.model, len(data.all_X), Terms(data)
        data.require_vectors(model.relevance_, model.relevance_vectors_)
        self.kept = np.r_[model.relevance_, self._first_term + self._terms.kept]
        self.weights = np.hstack([np.atleast_2d(model.dual_coef_), np.atleast_2d(model.term_coef_)])
        self.means = np.r_[np.zeros(len(model.relevance_)), self._terms.means]

    def values(self, sources: Ints) -> Floats:
        values, rows = np.empty((len(self.data.rows), len(sources))), sources < self._first_term
        values[:, rows] = self.data.kernel(self.data.rows, sources[rows])
        values[:, ~rows] = self._terms.values(sources[~rows] - self._first_term)
        return values

    def elsewhere(self, sources: Ints, X: Floats) -> Floats:
        values, terms = np.ones((len(X), len(sources))), sources >= self._first_term
        if (rows := ~terms & (sources != BIAS)).any():
            values[:, rows] = self.data.model.kernel_matrix(X, self.data.all_X[sources[rows]])
        values[:, terms] = self._terms.values(sources[terms] - self._first_term, X)
        return values

    def trends(self, sources: Ints, column: int) -> Mask:
        firsts = enumerate((first for first, _ in self._terms.offered), self._first_term)
        return np.isin(
            sources, [source for source, first in firsts if first.column == column and first.shape != WAVE]
        )

    def name(self, source: int) -> str:
        return f"row {source}" if source < self._first_term else f"term {source - self._first_term}"

    def candidates(self) -> tuple[Ints, Ints]:
        first, copy_of = self.data.distinct()
        centres = self.data.rows[first[:0] if self.data.model.kernel is None else first]
        positions, terms = np.zeros(self._first_term, dtype=np.intp), np.arange(len(self._terms.offered))
        positions[self.data.rows] = copy_of
        return np.r_[centres, self._first_term + terms], np.r_[positions, len(centres) + terms]


class _TriedKernels(_Kernels):
    """The candidates of a staged fit's last stage."""

    def __init__(self, data: Training, tried: Tried) -> None:
        super().__init__(data)
        self._tried = tried
        if not (np.isin(tried.rows, data.rows).all() and np.isin(data.model.relevance_, tried.rows).all()):
            raise OtherData(
                "The rows that the model tried are not among these, or it keeps one that it did not try."
            )

    def candidates(self) -> tuple[Ints, Ints]:
        sources = np.r_[self._tried.rows, self._first_term + np.arange(len(self._terms.offered))]
        positions = np.zeros(self._first_term + len(self._terms.offered), dtype=np.intp)
        positions[sources] = np.arange(len(sources))
        return sources, positions

    def offered(self) -> Mask:
        return self._tried.offered


class _Columns(Bases):
    def __init__(self, data: Training) -> None:
        super().__init__(data)
        model, X = data.model, data.inputs()
        self.kept, self.weights = model.support_, np.atleast_2d(model.coef_)[:, model.support_]
        self.means, (low, high) = model.X_offset_[self.kept], column_ranges(X)
        centre, size = (
            data.weights / data.weights.sum() @ X if model.fit_intercept else 0.0,
            np.maximum(high, -low),
        )
        if np.any(np.abs(centre - model.X_offset_) > 1e-6 * (high - low) + 1e-12 * size):
            raise OtherData("X_offset_ is not the mean of these columns.")
        # As in the estimator, a column that varies by rounding alone is no candidate.
        self._varying = np.maximum(high - model.X_offset_, model.X_offset_ - low) > 4 * np.spacing(size)
        self._X = csc_array(X) if issparse(X) else X

    def values(self, sources: Ints) -> Floats:
        centred = dense(self._X[:, sources]) - self.data.model.X_offset_[sources]
        return np.asarray(centred * self._varying[sources])

    def elsewhere(self, sources: Ints, X: Floats) -> Floats:
        return np.where(sources == BIAS, 1.0, X[:, sources] - self.data.model.X_offset_[sources])

    def name(self, source: int) -> str:
        return self.data.input_names[source]

    def candidates(self) -> tuple[Ints, Ints]:
        columns = np.arange(self.data.all_X.shape[1])
        return columns, columns


def bases_of(data: Training) -> Bases:
    """Return the candidates of an RVM, or of a sparse linear model."""
    if isinstance(data.model, SparseLinearModel):
        return _Columns(data)
    return _Kernels(data) if data.tried is None else _TriedKernels(data, data.tried)
