"""What the kernel machines and the sparse Bayesian estimators share: checking the data that they are given."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, OutlierMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from bayes_prml.core.arrays import Floats
from bayes_prml.core.sparse_rows import SparseRows, dense
from bayes_prml.estimators.validation import frequencies, refuse_masked, require_number

_AS_INPUTS = {"dtype": np.float64, "order": "C", "accept_sparse": "csr"}


class IterativeEstimator(BaseEstimator):
    """A solver with a tolerance and a memory budget.

    A subclass keeps its fit in public attributes, which users may read and even change. `_record` gathers them
    into the frozen record that predictions and the model file read, and `_restore` sets them from such a record.
    """

    tol: float
    memory_mb: float

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "intercept_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = not self._needs_dense()
        return tags

    def _needs_dense(self) -> str | None:
        """Name the argument, if any, that rules out sparse inputs."""
        return None

    def _training_data(
        self, X: ArrayLike, y: ArrayLike | None, sample_weight: ArrayLike | None
    ) -> tuple[Floats, NDArray[Any], Floats]:
        """Sparse inputs come back as `SparseRows`."""
        require_number("tol", self.tol, above=0)
        require_number("memory_mb", self.memory_mb, above=0)
        refuse_masked(X=X, y=y)
        if issparse(X) and (argument := self._needs_dense()):
            raise TypeError(
                f"{argument} needs dense inputs, and X is sparse. Leave it out, or pass X.toarray()."
            )
        if isinstance(self, OutlierMixin):
            inputs, targets = validate_data(self, X, **_AS_INPUTS), np.empty(0)
        else:
            numeric = isinstance(self, RegressorMixin)
            inputs, targets = validate_data(self, X, y, y_numeric=numeric, **_AS_INPUTS)
            targets = targets.astype(np.float64) if numeric else targets
        inputs = SparseRows.of(inputs) if issparse(inputs) else inputs
        return inputs, targets, frequencies(sample_weight, len(inputs))

    def _inputs(self, X: ArrayLike) -> Floats:
        """A model that needs dense inputs was fitted on such, so it has few enough columns to make them so."""
        check_is_fitted(self)
        refuse_masked(X=X)
        inputs: Floats = validate_data(self, X, reset=False, **_AS_INPUTS)
        return SparseRows.of(inputs) if issparse(inputs) and not self._needs_dense() else dense(inputs)
