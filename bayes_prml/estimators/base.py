"""What the kernel machines and the sparse Bayesian estimators share: checking the data that they are given."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from bayes_prml.core.arrays import Floats
from bayes_prml.estimators.validation import frequencies, refuse_masked, require_number


class IterativeEstimator(BaseEstimator):
    """A solver with a tolerance and a memory budget, on dense inputs.

    A subclass keeps its fit in public attributes, which users may read and even change. `_record` gathers them
    into the frozen record that predictions and the model file read, and `_restore` sets them from such a record.
    """

    tol: float
    memory_mb: float

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "intercept_")

    def _training_data(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None
    ) -> tuple[Floats, NDArray[Any], Floats]:
        require_number("tol", self.tol, above=0)
        require_number("memory_mb", self.memory_mb, above=0)
        refuse_masked(X=X, y=y)
        numeric = isinstance(self, RegressorMixin)
        inputs, targets = validate_data(self, X, y, dtype=np.float64, order="C", y_numeric=numeric)
        return (
            inputs,
            targets.astype(np.float64) if numeric else targets,
            frequencies(sample_weight, len(inputs)),
        )

    def _inputs(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        refuse_masked(X=X)
        inputs: Floats = validate_data(self, X, dtype=np.float64, order="C", reset=False)
        return inputs
