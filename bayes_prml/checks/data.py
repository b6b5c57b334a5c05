"""The rows that a model was fitted on, as its innermost estimator saw them."""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import linalg
from scipy.sparse import coo_array, issparse
from sklearn.base import is_classifier, is_outlier_detector
from sklearn.utils import check_array, check_consistent_length, column_or_1d, get_tags
from sklearn.utils.validation import validate_data

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.data import Data
from bayes_prml.core.sparse.diagnostics import Tried
from bayes_prml.core.sparse.staged.rows import LocalRows
from bayes_prml.core.sparse.staged.sample import LargeTable
from bayes_prml.core.sparse_rows import SparseRows
from bayes_prml.core.tied.table import SAMPLE_ROWS
from bayes_prml.core.workers import Workers
from bayes_prml.estimators.rvm.term_table import InputName
from bayes_prml.estimators.validation import PER_ROW, frequencies, without_unexposed

_BLOCK_CELLS = 4_000_000


class OtherData(ValueError):
    """The rows cannot be those that the model was fitted on."""

    def __init__(
        self,
        cause: str,
        remedy: str = "Pass the training data: the rows that the model was fitted on, in the same order.",
    ) -> None:
        super().__init__(f"{cause} {remedy}")


@dataclass(frozen=True)
class Training:
    """An estimator with its training rows. Rows of weight zero are left out of all but `table` and `all_X`."""

    model: Any  # a shallow copy that takes plain arrays
    table: Data  # y holds numbers, or positions in classes_; the weights include any class weights
    input_names: list[str]
    described: Sequence[
        InputName
    ] = ()  # the inputs of a model with tied precisions, as its `terms_` names them

    @cached_property
    def given(self) -> Data:
        """Every field of the kept rows but their inputs, such as `given.y_std`."""
        return replace(self.table, X=np.empty((len(self.table), 0)))[self.table.weights > 0]

    @property
    def record(self) -> Any:
        return self.model.record_

    @property
    def all_X(self) -> Floats:
        return self.table.X

    @property
    def rows(self) -> Ints:
        """The caller's numbers of the kept rows."""
        return self.given.numbers

    @property
    def y(self) -> NDArray[Any]:
        return self.given.y

    @property
    def weights(self) -> Floats:
        return self.given.weights

    @cached_property
    def sample(self) -> Ints:
        """The positions of the rows that set the error bars: all, or the sample that the staged solver draws."""
        if self.tried is None:
            return np.arange(len(self.rows))
        drawn = LargeTable.of(LocalRows(self.table, Workers()), classes=False).sample
        return np.searchsorted(self.rows, drawn.numbers)

    @property
    def precomputed(self) -> bool:
        """Whether X is the kernel matrix."""
        return bool(getattr(self.model, "kernel", None) == "precomputed")

    @property
    def tied(self) -> bool:
        return bool(getattr(self.model, "precisions", None) == "tied")

    @property
    def from_a_sample(self) -> bool:
        """Whether a family's own parameters were fitted to only some of the rows."""
        return self.tried is not None or (self.tied and len(self.distinct()[0]) > SAMPLE_ROWS)

    @property
    def tried(self) -> Tried | None:
        """The candidates of a staged fit, or None if the model was offered them all."""
        return getattr(self.model, "tried_", None)

    def inputs(self, at: Ints | slice = slice(None)) -> Floats:
        """Return X at the given positions among the kept rows."""
        return self.all_X[self.rows[at]]

    def distinct(self) -> tuple[Ints, Ints]:
        """Return the position of the first of each set of equal rows, and each row's set."""
        X = self.inputs()
        keys, axis = (np.array(X.row_keys(), dtype=object), None) if isinstance(X, SparseRows) else (X, 0)
        _, first, copy_of = np.unique(keys, axis=axis, return_index=True, return_inverse=True)
        return first, copy_of.ravel()

    def kernel(self, rows: Ints, columns: Ints) -> Floats:
        """Return the kernel between two sets of rows, in the caller's numbering."""
        if self.precomputed:
            return self.all_X[np.ix_(rows, columns)]
        if not (len(rows) and len(columns)):
            return np.zeros((len(rows), len(columns)))
        return np.asarray(self.model.kernel_matrix(self.all_X[rows], self.all_X[columns]), dtype=np.float64)

    def require_vectors(self, numbers: Ints, vectors: Floats) -> None:
        """Raise unless the vectors that the model stores are the rows that it says they are."""
        if not np.isin(numbers, self.rows).all():
            raise OtherData("The model keeps a row that is missing from these data, or has weight zero.")
        if self.precomputed:
            return
        low, high = column_ranges(self.all_X)
        misses = coo_array(SparseRows.of(self.all_X[numbers]) - SparseRows.of(vectors))
        if not np.all(
            np.abs(misses.data) <= (1e-6 * (high - low) + 1e-12 * np.maximum(high, -low))[misses.col]
        ):
            raise OtherData("The model's vectors are not the rows of X that it names.")


def column_ranges(X: Any) -> tuple[Floats, Floats]:
    """Return each column's least and greatest value."""
    return X.ranges() if isinstance(X, SparseRows) else (X.min(axis=0), X.max(axis=0))


def read_training(
    model: Any, X: Any, y: ArrayLike | None, sample_weight: ArrayLike | None, **per_row: Any
) -> Training:
    """Validate the data as `fit` did, without changing the model. `per_row` holds the other fields of `Data`."""
    columns = [str(name) for name in getattr(X, "columns", [])]
    unnamed = columns and not hasattr(model, "feature_names_in_")
    inputs = validate_data(
        model,
        np.asarray(X) if unnamed else X,
        dtype=np.float64,
        reset=False,
        accept_sparse="csr",
        ensure_all_finite="allow-nan" if get_tags(model).input_tags.allow_nan else True,
    )
    if issparse(inputs):
        inputs = SparseRows.of(inputs) if get_tags(model).input_tags.sparse else inputs.toarray()
    if y is None and not is_outlier_detector(model):
        raise ValueError(f"The check of a {type(model).__name__} needs the y that it was fitted on.")
    targets: Any = np.zeros(len(inputs)) if is_outlier_detector(model) else column_or_1d(y)
    check_consistent_length(inputs, targets)
    plain = copy(model)
    names = vars(plain).pop("feature_names_in_", columns or [f"x{i}" for i in range(inputs.shape[1])])
    weights = frequencies(sample_weight, len(inputs))
    if is_classifier(model):
        position = {label: k for k, label in enumerate(model.classes_.tolist())}
        targets = np.array([position.get(label, -1) for label in targets.tolist()])
        if np.any((targets < 0) & (weights > 0)):
            raise OtherData("y holds a class that the model does not know.")
        weights *= np.asarray(model.class_weight_)[targets]
    else:
        targets = check_array(targets, ensure_2d=False, dtype=np.float64, input_name="y")
    weights /= getattr(getattr(model.record_, "diagnostics", None), "copies", 1.0)
    more = {
        name: PER_ROW[name](values, len(inputs)) for name, values in per_row.items() if values is not None
    }
    data = Training(plain, without_unexposed(Data.of(inputs, targets, weights, **more)), list(names))
    if data.table.y_std is not None and not hasattr(model, "predict_distribution"):
        raise ValueError(f"y_std is for the Bayesian regressors, and not for a {type(model).__name__}.")
    if data.precomputed and inputs.shape[0] != inputs.shape[1]:
        raise OtherData("A precomputed kernel must be the square matrix that the model was fitted on.")
    if not weights.any():
        raise OtherData("No row belongs to a class of positive weight.")
    return data


def blocks(length: int, width: int) -> Iterator[slice]:
    """Split `length` items so that a block times `width` stays near 32 MB."""
    size = max(_BLOCK_CELLS // max(width, 1), 1)
    return (slice(start, start + size) for start in range(0, length, size))


def triangle(parts: Iterable[Floats]) -> Floats:
    """Return R of the QR factorisation of stacked blocks: fewer rows with the same inner products."""
    stacked: list[Floats] = []
    for part in parts:
        stacked = [linalg.qr(np.vstack([*stacked, part]), mode="raw")[1]]
    return stacked[0]


def some(count: int, at_most: int, rng: np.random.Generator) -> Ints:
    """Return all positions below `count`, or a sorted random choice of them if they are too many."""
    return np.sort(rng.permutation(count)[:at_most])
