"""Relevance vector machines that choose their own settings on held-out rows."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from pandas.api.types import is_numeric_dtype
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone, is_classifier
from sklearn.utils.validation import check_is_fitted

from bayes_prml.cautions import quietly
from bayes_prml.core.arrays import Floats
from bayes_prml.core.distributions import Distribution, Seed
from bayes_prml.core.families.response import PLAIN, require_sense, require_targets
from bayes_prml.estimators.rvm.rvc import RVC
from bayes_prml.estimators.rvm.rvr import RVR
from bayes_prml.estimators.rvm.sparse_bayes import distinct_rows
from bayes_prml.estimators.rvm.terms import read_dates
from bayes_prml.estimators.validation import known_errors
from bayes_prml.selection.choice import choices_table, choose
from bayes_prml.selection.samples import SearchRows
from bayes_prml.selection.splitters import Validation
from bayes_prml.selection.trials import Setting, Trials
from bayes_prml.tables.encoder import ColumnEncoder

# The loosest tolerance that the cross-check accepts. Smaller gains of evidence make no difference to predictions.
_TOL = 0.01
# Up to this many distinct rows, trying every row as a vector is worth its time.
_MOST_SEQUENTIAL_ROWS = 10_000


class AutomaticModel(BaseEstimator):
    """What `AutoRVR` and `AutoRVC` share: reading the table, the search, and the last fit."""

    cv: Any
    dates: Mapping[int, float] | None
    estimator_: Any
    encoder_: ColumnEncoder | None
    _has_terms = True

    @property
    def terms_(self) -> pd.DataFrame:
        """The kept terms, in the columns' own names and units."""
        check_is_fitted(self)
        if self.encoder_ is None:
            return self.estimator_.terms_
        return self.estimator_._term_table(self.encoder_._input_names())

    def _fit(
        self,
        model: Any,
        X: Any,
        y: ArrayLike,
        weights: ArrayLike | None,
        groups: ArrayLike | None,
        **errors: Any,
    ) -> Self:
        encoder = ColumnEncoder(mark_gaps=True).fit(X) if _is_raw(X) else None
        inputs = X if encoder is None else encoder.transform(X)
        reader = clone(model)
        reader._judged = True  # so that it counts the copies of a row once, as the last fit will
        numbers, targets, counts = reader._training_data(inputs, y, weights)
        dates = read_dates(self.dates, numbers.shape[1]) if encoder is None else encoder.dates
        first, row = distinct_rows(numbers, counts)
        with quietly():  # The last fit gives any warning again.
            observed = reader._observe(row, targets, counts, known_errors(errors.get("y_std"), len(targets)))
        classes = is_classifier(self)
        fixed = self._fixed(observed.y, observed.known is not None)
        rows = SearchRows(
            numbers[first], observed, len(reader.classes_) if classes else 0, reader._likelihood
        )
        validation = Validation.of(self.cv, numbers, targets, groups, classes=classes)[np.flatnonzero(counts)]
        trials = Trials(model.set_params(dates=dates or None), rows, validation, dates)
        setting = choose(trials, fixed, seasons=bool(dates))

        chosen = self._finish(trials, setting)
        chosen.set_params(solver="staged" if len(first) > _MOST_SEQUENTIAL_ROWS else "sequential")
        chosen._judged = bool(trials.folds)
        chosen.fit(inputs, y, weights, **errors)
        self.estimator_, self.encoder_, self.choices_ = chosen, encoder, choices_table(trials, setting)
        self.n_features_in_ = numbers.shape[1] if encoder is None else X.shape[1]
        self.__dict__.pop("feature_names_in_", None)
        if encoder is not None or hasattr(chosen, "feature_names_in_"):
            self.feature_names_in_ = np.array([*map(str, X.columns)], dtype=object)
        return self

    def _fixed(self, y: Floats, has_errors: bool) -> dict[str, Any]:
        """Return the choices that the caller has made."""
        return {}

    def _finish(self, trials: Trials, setting: Setting) -> Any:
        """Return the estimator to fit to all rows."""
        return trials.estimator(setting)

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
        return self._fit(RVR(tol=_TOL), X, y, sample_weight, groups, y_std=y_std)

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

    def _fixed(self, y: Floats, has_errors: bool) -> dict[str, Any]:
        fixed = {} if self.fixed is None else self.fixed
        if not (isinstance(fixed, Mapping) and fixed.keys() <= PLAIN.keys()):
            raise ValueError(
                f"fixed must be a dict with any of the keys {', '.join(map(repr, PLAIN))}; not {fixed!r}."
            )
        given: dict[str, Any] = PLAIN | dict(fixed)
        require_sense(**given, y_std=has_errors)
        require_targets(y, given["likelihood"], given["transform"])
        return dict(fixed)

    def _finish(self, trials: Trials, setting: Setting) -> Any:
        model, trial = trials.estimator(setting).set_params(variance="augmented"), trials.done.get(setting)
        if trial is None:
            return model
        positive = setting.likelihood == "gaussian" and trials.rows.observed.y.min() >= 0
        return model.set_params(
            error_scale=trial.error_scale, nonnegative=bool(positive and trial.below_zero > 0)
        )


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
        return self._fit(RVC(tol=_TOL), X, y, sample_weight, groups)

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
