"""What every estimator shares: it checks the data, stores one frozen record, and shows that through attributes."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, is_outlier_detector, is_regressor
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from bayes_prml.core.arrays import Floats
from bayes_prml.core.data import Data
from bayes_prml.core.sparse_rows import SparseRows, dense
from bayes_prml.estimators.validation import PER_ROW, frequencies, in_memory, without_unexposed


def _as_inputs(estimator: Any) -> dict[str, Any]:
    finite = "allow-nan" if get_tags(estimator).input_tags.allow_nan else True
    return {"dtype": np.float64, "order": "C", "accept_sparse": "csr", "ensure_all_finite": finite}


def view(read: Callable[[Any], Any]) -> Any:
    """Return a fitted attribute that is read from `record_`, and through which the record cannot be changed."""

    def get(estimator: "Estimator") -> Any:
        value = read(estimator.record_)
        if isinstance(value, np.ndarray):
            value = value.view()
            value.flags.writeable = False
        return value

    return property(get)


class Estimator(BaseEstimator):
    record_: Any

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "record_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = not self._needs_dense()
        tags.input_tags.allow_nan = self._takes_gaps()
        return tags

    def _takes_gaps(self) -> bool:
        """Say whether the inputs may hold NaN."""
        return False

    def _needs_dense(self) -> str | None:
        """Name the argument, if any, that rules out sparse inputs."""
        return None

    def _data(
        self, X: ArrayLike, y: ArrayLike | None, sample_weight: ArrayLike | None, **per_row: Any
    ) -> Data:
        return training_data(self, X, y, sample_weight, self._needs_dense(), **per_row)

    def _inputs(self, X: ArrayLike) -> Floats:
        """A model that needs dense inputs was fitted on such, so it has few enough columns to make them so."""
        if self._is_checked(X):
            return np.ascontiguousarray(X)
        check_is_fitted(self)
        inputs: Floats = validate_data(self, in_memory(X=X)["X"], reset=False, **_as_inputs(self))
        return SparseRows.of(inputs) if issparse(inputs) and not self._needs_dense() else dense(inputs)

    def _is_checked(self, X: Any) -> bool:
        """Say whether scikit-learn's checks would pass X as it is. They take longer than predicting for one row."""
        plain = type(X) is np.ndarray and X.dtype == np.float64 and X.size > 0
        unnamed = "record_" in vars(self) and "feature_names_in_" not in vars(self)
        if not (plain and unnamed and X.shape[1:] == (self.n_features_in_,)):
            return False
        return not np.isinf(X).any() if self._takes_gaps() else bool(np.isfinite(X).all())


def training_data(
    estimator: Any, X: Any, y: Any, sample_weight: Any, needs_dense: str | None = None, **per_row: Any
) -> Data:
    """Check the rows, and note on the `estimator` what its inputs are. Sparse ones come back as `SparseRows`."""
    per_row = in_memory(X=X, y=y, sample_weight=sample_weight, **per_row)
    X, y, sample_weight = (per_row.pop(name) for name in ("X", "y", "sample_weight"))
    if issparse(X) and needs_dense:
        raise TypeError(
            f"{needs_dense} needs dense inputs, and X is sparse. Leave it out, or pass X.toarray()."
        )
    if is_outlier_detector(estimator):
        inputs = validate_data(estimator, X, **_as_inputs(estimator))
        targets = np.zeros(inputs.shape[0])
    else:
        inputs, targets = validate_data(
            estimator, X, y, y_numeric=is_regressor(estimator), **_as_inputs(estimator)
        )
        targets = targets.astype(np.float64) if is_regressor(estimator) else targets
    more = {
        name: PER_ROW[name](values, len(targets)) for name, values in per_row.items() if values is not None
    }
    inputs = SparseRows.of(inputs) if issparse(inputs) else inputs
    return without_unexposed(Data.of(inputs, targets, frequencies(sample_weight, len(targets)), **more))
