"""Relevance vector machines that choose their own settings on held-out rows."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin, RegressorMixin, is_classifier

from bayes_prml.core.distributions import Distribution
from bayes_prml.errors import quoted
from bayes_prml.estimators.rvm.base import read_dates
from bayes_prml.estimators.rvm.rvc import RVC
from bayes_prml.estimators.rvm.rvr import RVR
from bayes_prml.estimators.rvm.search import choose_rvm
from bayes_prml.tables.encoding.codings import Scaling
from bayes_prml.tables.encoding.encoder import ColumnEncoder
from bayes_prml.tables.files.frames import in_pandas, is_frame
from bayes_prml.tables.model import EncodedModel
from bayes_prml.tables.parsing.columns import Inputs, infer_inputs
from bayes_prml.tables.parsing.table import Table


class AutomaticModel(EncodedModel):
    """What `AutoRVR` and `AutoRVC` share: the search, and the last fit."""

    cv: Any
    dates: Mapping[int, float] | None

    @property
    def target(self) -> str | None:
        """The name of the predicted column, if y had one."""
        return getattr(self, "target_", None)

    def new_encoder(self) -> ColumnEncoder:
        return ColumnEncoder(mark_gaps=True)

    def fit_encoded(self, encoder: ColumnEncoder, X: Any, y: Any, **per_row: Any) -> Self:
        self._search(X, y, encoder.dates | self._counted_dates(encoder), **per_row)
        self.encoder_ = encoder
        return self

    def _fit(self, X: Any, y: ArrayLike, **per_row: Any) -> Self:
        self.__dict__.pop("feature_names_in_", None)
        name = getattr(y, "name", None)
        self.target_ = name if name and isinstance(name, str) else None
        if not (is_frame(X) or isinstance(X, Inputs)):
            self._search(X, y, self.dates, **per_row)
            self.encoder_, self.n_features_in_ = None, self.estimator_.n_features_in_
            return self
        X = in_pandas(X)
        names = (X.frame if isinstance(X, Inputs) else X).columns
        self.feature_names_in_, self.n_features_in_ = np.array([*map(str, names)], dtype=object), len(names)
        encoder = self.new_encoder().set_params(standardise=not _only_wraps_an_array(X))
        return self._fit_table(encoder, X, y, **per_row)

    def _search(self, X: Any, y: Any, dates: Any, sample_weight: Any = None, **per_row: Any) -> None:
        fixed = getattr(self, "fixed", None)
        chosen, self.choices_ = choose_rvm(
            X, y, sample_weight, classes=is_classifier(self), cv=self.cv, dates=dates, fixed=fixed, **per_row
        )
        self.estimator_ = chosen.fit(X, y, sample_weight, **per_row)

    @property
    def _inner(self) -> Any:
        return RVC if is_classifier(self) else RVR

    def _infer(self, table: Table) -> Inputs:
        return infer_inputs(table, keep=self._dates_by_name())

    def _dates_by_name(self) -> dict[str, float]:
        if self.dates is None:
            return {}
        return {
            self.feature_names_in_[k]: days for k, days in read_dates(self.dates, self.n_features_in_).items()
        }

    def _counted_dates(self, encoder: ColumnEncoder) -> dict[int, float]:
        """Restate `dates` for the encoded inputs, which have other places and other units."""
        given, found = self._dates_by_name(), {}
        starts = np.cumsum([0, *encoder.widths]).tolist()
        for column, coding, start in zip(encoder.columns_, encoder.codings_, starts, strict=False):
            if column.name in given and column.kind != "date":
                if not isinstance(coding, Scaling):
                    raise ValueError(f"dates names the column {quoted(column.name)}, which holds categories.")
                found[start] = given[column.name] * coding.scale
        return found

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "encoder_")


def _only_wraps_an_array(X: Any) -> bool:
    """scikit-learn requires that such a frame gives the model of its array, so its numbers must stay as they are."""
    return bool(
        isinstance(X, pd.DataFrame)
        and [*X.columns] == [*range(X.shape[1])]
        and all(dtype.kind in "iuf" for dtype in X.dtypes)
        and X.notna().all(axis=None)
    )


class AutoRVR(RegressorMixin, AutomaticModel):
    """An `RVR` whose widths, terms, sparsity, transform and likelihood are chosen on held-out rows.

    Its error bars are scaled so that the 95% intervals of those rows held 95% of them. X may be an array of
    numbers, or a DataFrame of pandas, Polars or Arrow, which is read as `bayes-prml fit` reads a file.

    Parameters
    ----------
    cv : int, splitter or None
        The folds of the search, as in scikit-learn. None takes up to ten of a small table and fewer of a large
        one, and keeps the `groups` of `fit` together.
    fixed : dict or None
        Any of `RVR`'s "transform", "likelihood" and "noise" that are not to be searched, with their values.
    dates : dict or None
        As for `RVR`: the columns of X that count time in numbers. A DataFrame's own dates are found without it.

    Attributes
    ----------
    estimator_ : RVR
        The chosen model, fitted to all rows.
    choices_ : DataFrame
        A row for each setting that was tried, with its held-out scores.
    terms_ : DataFrame
    encoder_ : ColumnEncoder or None
        Turns X into what `estimator_` takes. It is None where X was an array.
    notices_ : tuple of str
        What was assumed about a DataFrame. Whatever drops or reinterprets data is also a warning.
    target_ : str or None
        The name of y, if it had one.
    deviation_ : None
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
        return self._fit(X, y, sample_weight=sample_weight, groups=groups, y_std=y_std)

    def predict(self, X: Any, return_std: bool = False, *, return_cov: bool = False) -> Any:
        """Return the predictive mean and, if asked, the deviation or the covariance, with the noise."""
        inputs = self.encode(X)
        return self.estimator_.predict(inputs, return_std, return_cov=return_cov)

    def predict_distribution(
        self, X: Any, *, include_noise: bool = True, y_std: ArrayLike | None = None
    ) -> Distribution:
        """Return each row's predictive distribution, as `RVR` does."""
        inputs = self.encode(X)
        found: Distribution = self.estimator_.predict_distribution(
            inputs, include_noise=include_noise, y_std=y_std
        )
        return found


class AutoRVC(ClassifierMixin, AutomaticModel):
    """An `RVC` whose widths, terms and sparsity are chosen by the log loss of held-out rows.

    Parameters
    ----------
    cv, dates
        As for `AutoRVR`.

    Attributes
    ----------
    estimator_ : RVC
    classes_, choices_, terms_, encoder_, notices_, target_, deviation_
        As for `AutoRVR`.
    """

    def __init__(self, *, cv: Any = None, dates: Mapping[int, float] | None = None) -> None:
        self.cv = cv
        self.dates = dates

    def fit(
        self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None, *, groups: ArrayLike | None = None
    ) -> Self:
        """Choose a model and fit it. The arguments are those of `RVC.fit`."""
        return self._fit(X, y, sample_weight=sample_weight, groups=groups)

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the most probable class."""
        inputs = self.encode(X)
        return np.asarray(self.estimator_.predict(inputs))
