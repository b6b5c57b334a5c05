"""Relevance vector machines that choose their own settings on held-out rows."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from pandas.api.types import is_numeric_dtype
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils.validation import check_is_fitted

from bayes_prml.core.arrays import Floats
from bayes_prml.core.distributions import Distribution, Seed
from bayes_prml.estimators.rvm.search import choose_rvm
from bayes_prml.estimators.rvm.term_table import term_table
from bayes_prml.tables.encoder import ColumnEncoder


class AutomaticModel(BaseEstimator):
    """What `AutoRVR` and `AutoRVC` share: reading the table, the search, and the last fit."""

    cv: Any
    dates: Mapping[int, float] | None
    estimator_: Any
    encoder_: ColumnEncoder | None

    @property
    def terms_(self) -> pd.DataFrame:
        """The kept terms, in the columns' own names and units."""
        check_is_fitted(self)
        if self.encoder_ is None:
            return self.estimator_.terms_
        return term_table(
            self.estimator_.record_, self.encoder_._input_names(), getattr(self, "classes_", None)
        )

    def _fit(
        self, X: Any, y: ArrayLike, weights: ArrayLike | None, fixed: Any = None, **per_row: Any
    ) -> Self:
        encoder = ColumnEncoder(mark_gaps=True).fit(X) if _is_raw(X) else None
        inputs, dates = (X, self.dates) if encoder is None else (encoder.transform(X), encoder.dates)
        chosen, self.choices_ = choose_rvm(
            inputs, y, weights, classes=is_classifier(self), cv=self.cv, dates=dates, fixed=fixed, **per_row
        )
        self.estimator_, self.encoder_ = chosen.fit(inputs, y, weights, **per_row), encoder
        self.n_features_in_ = chosen.n_features_in_ if encoder is None else X.shape[1]
        self.__dict__.pop("feature_names_in_", None)
        if encoder is not None or hasattr(chosen, "feature_names_in_"):
            self.feature_names_in_ = np.array([*map(str, X.columns)], dtype=object)
        return self

    def _encoded(self, X: Any) -> Any:
        check_is_fitted(self)
        if self.encoder_ is None:
            return X
        if not isinstance(X, pd.DataFrame):
            raise ValueError(
                "This model was fitted on a DataFrame with text, dates or gaps, so X must be one too."
            )
        return self.encoder_._transform_with_warnings(X)


def _is_raw(X: Any) -> bool:
    return isinstance(X, pd.DataFrame) and not (
        all(map(is_numeric_dtype, X.dtypes)) and X.notna().all(axis=None)
    )


class AutoRVR(RegressorMixin, AutomaticModel):
    """An `RVR` whose widths, terms, sparsity, transform and likelihood are chosen on held-out rows.

    Its error bars are scaled so that the 95% intervals of those rows held 95% of them. X may be an array of
    numbers, or a DataFrame with categories, dates and gaps.

    Parameters
    ----------
    cv : int, splitter or None
        The folds of the search, as in scikit-learn. None takes up to ten of a small table and fewer of a large
        one, and keeps the `groups` of `fit` together.
    fixed : dict or None
        Any of `RVR`'s "transform", "likelihood" and "noise" that are not to be searched, with their values.
    dates : dict or None
        As for `RVR`, where X holds only numbers. A DataFrame's own dates are found without it.

    Attributes
    ----------
    estimator_ : RVR
        The chosen model, fitted to all rows.
    choices_ : DataFrame
        A row for each setting that was tried, with its held-out scores.
    terms_ : DataFrame
    encoder_ : ColumnEncoder or None
        Turns X into what `estimator_` takes. It is None where X held only numbers, without gaps.
    """

    def __init__(
        self,
        *,
        cv: Any = None,
        fixed: Mapping[str, Any] | None = None,
        dates: Mapping[int, float] | None = None,
    ) -> None:
        self.cv = cv
        self.fixed = fixed
        self.dates = dates

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
        y_std: ArrayLike | None = None,
    ) -> Self:
        """Choose a model and fit it. The arguments are those of `RVR.fit`."""
        return self._fit(X, y, sample_weight, self.fixed, groups=groups, y_std=y_std)

    def predict(self, X: Any, return_std: bool = False, *, return_cov: bool = False) -> Any:
        """Return the predictive mean and, if asked, the deviation or the covariance, with the noise."""
        inputs = self._encoded(X)
        return self.estimator_.predict(inputs, return_std, return_cov=return_cov)

    def predict_distribution(
        self, X: Any, *, include_noise: bool = True, y_std: ArrayLike | None = None
    ) -> Distribution:
        """Return each row's predictive distribution, as `RVR` does."""
        inputs = self._encoded(X)
        found: Distribution = self.estimator_.predict_distribution(
            inputs, include_noise=include_noise, y_std=y_std
        )
        return found

    def sample_y(self, X: Any, n_samples: int = 1, random_state: Seed = 0) -> Floats:
        """Draw targets for all rows jointly, with their noise; the shape is (n_rows, n_samples)."""
        inputs = self._encoded(X)
        return np.asarray(self.estimator_.sample_y(inputs, n_samples, random_state))


class AutoRVC(ClassifierMixin, AutomaticModel):
    """An `RVC` whose widths, terms and sparsity are chosen by the log loss of held-out rows.

    Parameters
    ----------
    cv, dates
        As for `AutoRVR`.

    Attributes
    ----------
    estimator_ : RVC
    classes_, choices_, terms_, encoder_
        As for `AutoRVR`.
    """

    def __init__(self, *, cv: Any = None, dates: Mapping[int, float] | None = None) -> None:
        self.cv = cv
        self.dates = dates

    @property
    def classes_(self) -> NDArray[Any]:
        return np.asarray(self.estimator_.classes_)

    def fit(
        self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None, *, groups: ArrayLike | None = None
    ) -> Self:
        """Choose a model and fit it. The arguments are those of `RVC.fit`."""
        return self._fit(X, y, sample_weight, groups=groups)

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the most probable class."""
        inputs = self._encoded(X)
        return np.asarray(self.estimator_.predict(inputs))

    def predict_proba(self, X: Any) -> Floats:
        """Return each class's probability, shape (n_rows, n_classes)."""
        inputs = self._encoded(X)
        return np.asarray(self.estimator_.predict_proba(inputs))

    def decision_function(self, X: Any) -> Floats:
        """Return the moderated logit (n_rows,) for two classes, and log probabilities (n_rows, K) for more."""
        inputs = self._encoded(X)
        return np.asarray(self.estimator_.decision_function(inputs))
