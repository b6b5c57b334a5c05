"""An estimator together with the encoding of its table: what the command line fits and saves."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from bayes_prml.core.arrays import Floats
from bayes_prml.core.distributions import Distribution, Normal, Seed
from bayes_prml.estimators.rvm.base import read_kinds
from bayes_prml.estimators.rvm.term_table import term_table
from bayes_prml.tables.columns import Column, read_inputs
from bayes_prml.tables.encoder import ColumnEncoder
from bayes_prml.tables.reading.source import Table
from bayes_prml.tables.tallies import Notice


def _has_error_bars(model: "TableModel") -> bool:
    return hasattr(model._inner, "predict_distribution") or getattr(model, "deviation_", None) is not None


def _has_terms(estimator: Any) -> bool:
    """Such an estimator is told which inputs are dates, and where the gaps were."""
    return hasattr(estimator, "dates") and bool(read_kinds(getattr(estimator, "terms", "linear")))


class TableModel(BaseEstimator):
    """Encode a raw DataFrame, then apply an estimator.

    Columns are matched by name, in any order, and others are ignored. A category that the model has
    not seen gives a warning.

    Parameters
    ----------
    estimator : estimator
        Cloned and fitted on the encoded inputs.
    columns : tuple of Column, optional
        The inputs and what each holds; by default `fit` works that out.
    target : str, optional
        The name of the predicted column, kept for the record.

    Attributes
    ----------
    encoder_ : ColumnEncoder
        Its `transform` gives the matrix that `estimator_` takes.
    estimator_ : estimator
        In place of an `AutoRVR` or `AutoRVC` it is the model that was chosen, and `choices_` holds what was tried.
    deviation_ : float or None
        For a regressor with no error bars of its own, the one that `predict` states for every row.
        `fit` clears it; the command line then sets it from held-out residuals.
    """

    def __init__(
        self, estimator: Any, *, columns: tuple[Column, ...] | None = None, target: str | None = None
    ) -> None:
        self.estimator = estimator
        self.columns = columns
        self.target = target

    def fit(self, X: pd.DataFrame, y: ArrayLike, **fit_params: Any) -> Self:
        """Fit the encoding and then the estimator, which is handed `fit_params`."""
        encoder = ColumnEncoder(columns=self.columns, mark_gaps=_has_terms(self.estimator)).fit(X)
        return self._fit_encoded(encoder, encoder.transform(X), y, **fit_params)

    def _fit_encoded(self, encoder: ColumnEncoder, encoded: Floats, y: ArrayLike, **fit_params: Any) -> Self:
        """Finish `fit` for a caller that has needed the encoded inputs already."""
        estimator = clone(self.estimator)
        if _has_terms(estimator) and estimator.dates is None:
            estimator.set_params(dates=encoder.dates)
        self.estimator_ = estimator.fit(encoded, y, **fit_params)
        self.__dict__.pop("choices_", None)
        if hasattr(estimator, "choices_"):
            self.estimator_, self.choices_ = estimator.estimator_, estimator.choices_
        self.encoder_ = encoder
        self.deviation_: float | None = None
        return self

    def read(self, table: Table) -> tuple[pd.DataFrame, tuple[Notice, ...]]:
        """Return the model's columns of `table`, and tallies of gaps, new categories and far rows."""
        check_is_fitted(self)
        inputs = read_inputs(table, self.encoder_.columns_)
        self.encoder_.check_size(len(inputs.frame), table.name)
        gaps = self.encoder_.describe_gaps(inputs.frame)
        far = self.encoder_.describe_far_rows(inputs.frame, table.name)
        return inputs.frame, (*inputs.notices, *gaps, *far)

    def predict(self, X: pd.DataFrame, return_std: bool = False, **options: Any) -> Any:
        """Predict for each row; with `return_std`, where the estimator has it, the deviation too."""
        encoded = self._encode(X)
        if return_std and self.deviation_ is not None:
            return self.estimator_.predict(encoded, **options), np.full(len(encoded), self.deviation_)
        return self.estimator_.predict(encoded, **options, **({"return_std": True} if return_std else {}))

    @available_if(_has_error_bars)  # type: ignore[untyped-decorator]
    def predict_distribution(self, X: pd.DataFrame, **options: Any) -> Distribution:
        """Return each row's predictive distribution. With `deviation_` it is a Gaussian, and takes no options."""
        encoded = self._encode(X)
        if self.deviation_ is None:
            found: Distribution = self.estimator_.predict_distribution(encoded, **options)
            return found
        if options:
            raise ValueError(f"One deviation for all rows leaves no room for {', '.join(options)}.")
        return Normal(self.estimator_.predict(encoded), np.full(len(encoded), self.deviation_))

    @available_if(lambda self: hasattr(self._inner, "sample_y"))  # type: ignore[untyped-decorator]
    def sample_y(self, X: pd.DataFrame, n_samples: int = 1, random_state: Seed = 0) -> Any:
        """Draw targets for all rows jointly; the shape is (n_rows, n_samples)."""
        encoded = self._encode(X)
        return self.estimator_.sample_y(encoded, n_samples, random_state)

    @available_if(lambda self: hasattr(self._inner, "predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: pd.DataFrame) -> Any:
        """Return the probabilities of `classes_`, of shape (n_rows, n_classes)."""
        encoded = self._encode(X)
        return self.estimator_.predict_proba(encoded)

    @available_if(lambda self: hasattr(self._inner, "decision_function"))  # type: ignore[untyped-decorator]
    def decision_function(self, X: pd.DataFrame) -> Any:
        """Return the estimator's decision values."""
        encoded = self._encode(X)
        return self.estimator_.decision_function(encoded)

    def score(self, X: pd.DataFrame, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the estimator's score: accuracy, or R²."""
        encoded = self._encode(X)
        return float(self.estimator_.score(encoded, y, sample_weight=sample_weight))

    @property
    def classes_(self) -> Any:
        """The class labels of a classifier."""
        return self.estimator_.classes_

    @property
    def terms_(self) -> pd.DataFrame:
        """An RVM's kept terms, in the columns' own names and units."""
        return term_table(
            self.estimator_.record_, self.encoder_._input_names(), getattr(self, "classes_", None)
        )

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The columns that a table must have."""
        return np.array([column.name for column in self.encoder_.columns_], dtype=object)

    @property
    def n_features_in_(self) -> int:
        """The number of columns that a table must have."""
        return len(self.encoder_.columns_)

    @property
    def _inner(self) -> Any:
        return getattr(self, "estimator_", self.estimator)

    def _encode(self, X: pd.DataFrame) -> Floats:
        check_is_fitted(self)
        return self.encoder_._transform_with_warnings(X)

    def __sklearn_tags__(self) -> Any:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator)
        tags.estimator_type, tags.target_tags = inner.estimator_type, inner.target_tags
        tags.classifier_tags, tags.regressor_tags = inner.classifier_tags, inner.regressor_tags
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags
