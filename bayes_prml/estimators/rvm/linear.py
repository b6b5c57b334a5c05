"""Sparse Bayesian learning on the columns of X themselves: which of them matter, with error bars."""

from dataclasses import replace
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike

from bayes_prml.arguments import require_choice
from bayes_prml.core.arrays import Floats
from bayes_prml.core.data import Data
from bayes_prml.core.sparse.bases import Columns
from bayes_prml.core.sparse.model import SparseModel
from bayes_prml.core.sparse.spec import Bands, Spec
from bayes_prml.core.sparse_rows import dense
from bayes_prml.core.terms.functions import ColumnFunctions
from bayes_prml.estimators.base import view
from bayes_prml.estimators.rvm.sparse_bayes import (
    SparseClassifier,
    SparseEstimator,
    SparseRegressor,
)
from bayes_prml.estimators.validation import ClassWeight, warn_of_few_skewed_rows


def _by_column(record: SparseModel, values: Floats) -> Floats:
    """Spread a value for each output and kept column over all the columns."""
    columns = cast(ColumnFunctions, record.functions[0])
    spread = np.zeros((len(values), len(columns.offsets)))
    spread[:, columns.columns] = values
    # As in scikit-learn, a classifier has a row of coefficients even where there is only one.
    return spread if record.family.target == "class" else spread[0]


class SparseLinearModel(SparseEstimator):
    """What `SparseBayesRegressor` and `SparseBayesClassifier` share: their candidates are the columns of X."""

    support_ = view(lambda record: record.functions[0].columns)
    X_offset_ = view(lambda record: record.functions[0].offsets)
    coef_ = view(lambda record: _by_column(record, record.weights))
    coef_std_ = view(lambda record: _by_column(record, record.deviations))
    intercept_ = view(
        lambda record: record.intercept if record.family.target == "class" else float(record.intercept[0])
    )

    def _spec(self) -> Spec:
        return Spec((Columns(),), prior=self._prior(), solver=self._solver())

    def _warn_of_few_skewed_rows(self, data: Data) -> None:
        warn_of_few_skewed_rows(dense(data.X[:, self.support_])[data.weights > 0])


class SparseBayesRegressor(SparseRegressor, SparseLinearModel):
    """Fit t = Σ wⱼ xⱼ + b + noise, with wⱼ ~ N(0, 1/αⱼ), and keep only the columns that earn their place.

    The precisions maximise the evidence (7.85) less `sparsity` nats for each kept column. There may be far more
    columns than rows, and their units play no part.

    Parameters
    ----------
    fit_intercept : bool
        Centre y and the columns, so that their origins play no part either.
    sparsity : float or "auto"
        The penalty in nats for each kept column: a prior on the model's size. 0 is the book's model, which keeps
        about a third of any useless columns. "auto" sets it so that a useless column is seldom kept.
    noise_precision : float or None
        β, or None to choose it by the evidence too.
    tol : float
        Stop when no single addition, deletion or re-estimate gains this many nats.
    max_iter : int or None
        The most rounds. None allows 1,000.
    memory_mb : float
        The budget for the solver's largest matrices.
    variance : "auto" or "book"
        "book" is (7.91). "auto" adds the error of the mean of y, and where the rows are few it widens the deviations
        to suit held-out rows, as `RVR` does.

    Attributes
    ----------
    coef_, coef_std_ : arrays of shape (n_inputs,)
        Each coefficient's posterior mean and deviation, given the kept columns; exactly 0 for a pruned one.
    intercept_ : float
        The prediction is X @ coef_ + intercept_.
    support_ : array of shape (m,)
        The numbers of the kept columns.
    alpha_, sigma_ : arrays of shape (1 + m,) and (1 + m, 1 + m)
        Prior precisions and posterior covariance of a bias and of the kept coefficients, for the columns less
        `X_offset_`. A pruned bias has precision inf, and the variance σ²/N unless `variance` is "book". With
        `fit_intercept=False` it has no place.
    error_scale_ : float
        The factor on the predictive deviations that held-out rows asked for.
    log_evidence_ : float
        (7.85), without the penalties.
    sparsity_ : float
        The penalty that was used.
    noise_precision_, X_offset_, y_offset_, n_iter_, converged_
    """

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        sparsity: float | str = "auto",
        noise_precision: float | None = None,
        tol: float = 1e-3,
        max_iter: int | None = None,
        memory_mb: float = 1024,
        variance: str = "auto",
    ) -> None:
        self.fit_intercept = fit_intercept
        self.sparsity = sparsity
        self.noise_precision = noise_precision
        self.variance = variance
        self.tol = tol
        self.max_iter = max_iter
        self.memory_mb = memory_mb

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        y_std: ArrayLike | None = None,
    ) -> Self:
        """Fit to X (n_rows, n_inputs) and y (n_rows,). Sample weights are frequencies, and `y_std` known errors."""
        require_choice("variance", self.variance, ("auto", "book"))
        spec = replace(self._spec(), response=self._response(centre=bool(self.fit_intercept)))
        spec = replace(
            spec, bands=Bands(calibrated=self.variance == "auto", uncertain_mean=self.variance == "auto")
        )
        self._fit(spec, data := self._data(X, y, sample_weight, y_std=y_std))
        self._warn_of_few_skewed_rows(data)
        return self

    def predict(self, X: ArrayLike, return_std: bool = False, *, return_cov: bool = False) -> Any:
        """Return the predictive mean (7.90) and, if asked, the deviation or the covariance, with the noise."""
        return self._predict(X, return_std, return_cov)


class SparseBayesClassifier(SparseClassifier, SparseLinearModel):
    """Fit p(class) = σ(Σ wⱼ xⱼ + b), or a softmax for more classes, and keep only the columns that earn their place.

    Each class has its own precision for each column, chosen under the Laplace approximation. Probabilities are
    moderated by the uncertainty of the weights, equations (4.153) to (4.155).

    Parameters
    ----------
    fit_intercept, sparsity, tol, max_iter, memory_mb
        As for `SparseBayesRegressor`. Past two classes the penalty is for each class that uses a column.
    class_weight : "balanced", dict or None
        Multiplies the sample weights. Probabilities then refer to the reweighted classes.

    Attributes
    ----------
    coef_, coef_std_ : arrays of shape (1, n_inputs), or (n_classes, n_inputs) past two classes
        For two classes they describe the logit of `classes_[1]`.
    intercept_ : array of shape (1,) or (n_classes,)
    support_ : array of shape (m,)
        The numbers of the columns that any class kept.
    alpha_, sigma_
        Laid out as in `RVC`, for the columns less `X_offset_`.
    log_evidence_ : float
        The Laplace evidence (7.114), without the penalties.
    classes_, class_weight_, sparsity_, X_offset_, n_iter_, converged_
    """

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        sparsity: float | str = "auto",
        class_weight: ClassWeight = None,
        tol: float = 1e-3,
        max_iter: int | None = None,
        memory_mb: float = 1024,
    ) -> None:
        self.fit_intercept = fit_intercept
        self.sparsity = sparsity
        self.class_weight = class_weight
        self.tol = tol
        self.max_iter = max_iter
        self.memory_mb = memory_mb

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to X (n_rows, n_inputs) and the labels y (n_rows,). Sample weights are frequencies."""
        self._fit_classes(self._spec(), data := self._data(X, y, sample_weight))
        self._warn_of_few_skewed_rows(data)
        return self
