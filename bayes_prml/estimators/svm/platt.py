"""Probabilities for a classifier that gives only scores, section 7.1.1."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import log_expit, log_softmax
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.model_selection import StratifiedGroupKFold, check_cv
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, _safe_indexing, assert_all_finite, column_or_1d, get_tags, indexable
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.distributions import Categorical
from bayes_prml.core.svm.platt import fit_sigmoid
from bayes_prml.estimators.validation import frequencies, in_memory


class PlattScaling(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """Fit p(class) = σ(A y(x) + B), equation (7.43), to scores y(x) of rows that the scorer had not seen.

    Parameters
    ----------
    estimator
        A classifier with a `decision_function`, such as `SVC`, or a pipeline that ends in one.
    cv : int or splitter
        The folds that give the held-out scores; a number means stratified folds, which keep any groups whole.
        They need not score every row, so `TimeSeriesSplit` serves too.

    Attributes
    ----------
    estimator_
        The estimator fitted to all rows.
    slope_, offset_ : float, or array of shape (n_classes,)
        A and B. Past two classes each has a sigmoid against the rest, and the probabilities are normalised.
        A is never negative. It is 0 where the held-out scores are no better than chance.
    classes_
    """

    def __init__(self, estimator: Any, cv: Any = 5) -> None:
        self.estimator = estimator
        self.cv = cv

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inner = get_tags(self.estimator).input_tags
        tags.input_tags.pairwise, tags.input_tags.sparse = inner.pairwise, inner.sparse
        return tags

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Fit the estimator to all rows, and the sigmoid to cross-validated scores; `groups` go to `cv`."""
        if not hasattr(self.estimator, "decision_function"):
            raise ValueError("PlattScaling needs an estimator with a decision_function.")
        X, y, sample_weight, groups = in_memory(X=X, y=y, sample_weight=sample_weight, groups=groups).values()
        labels = column_or_1d(y, warn=True)
        assert_all_finite(labels, input_name="y")
        check_classification_targets(labels)
        X, labels, groups = indexable(X, labels, groups)
        weights = frequencies(sample_weight, len(labels))
        params = {} if sample_weight is None else {_weight_argument(self.estimator): weights}
        scorer = _per_class(clone(self.estimator))
        # The weights go to the estimator, or to a pipeline's last step, whether or not that has requested them.
        with config_context(enable_metadata_routing=False):
            fitted = clone(scorer).fit(X, labels, **params)
            folds = self._folds(X, labels, weights, fitted.classes_, groups)
            # Rows of weight 0 may name a class that does not count.
            known = np.where(np.isin(labels, fitted.classes_), labels, fitted.classes_[0])
        parts = Parallel()(delayed(_held_out_scores)(scorer, X, known, params, *fold) for fold in folds)
        tested = np.concatenate([test for _, test in folds])
        order = np.argsort(tested, kind="stable")
        scores, known, weights = np.concatenate(parts)[order], known[tested[order]], weights[tested[order]]

        wanted = fitted.classes_[1:] if len(fitted.classes_) == 2 else fitted.classes_
        lines = np.array(
            [fit_sigmoid(s, known == name, weights) for s, name in zip(scores.T, wanted, strict=True)]
        )
        self.estimator_, self.classes_ = fitted, fitted.classes_
        self.slope_, self.offset_ = lines[0].tolist() if len(wanted) == 1 else lines.T.copy()
        return self

    def decision_function(self, X: ArrayLike) -> Floats:
        """Return the logit (n_rows,) for two classes, and log probabilities (n_rows, K) for more."""
        check_is_fitted(self)
        logits = self.slope_ * self.estimator_.decision_function(X) + self.offset_
        return np.asarray(logits if logits.ndim == 1 else log_softmax(log_expit(logits), axis=1))

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Return each class's probability, shape (n_rows, n_classes)."""
        return Categorical(self.decision_function(X)).probabilities()

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return the most probable class, which near the boundary may differ from the estimator's own."""
        choice = Categorical(self.decision_function(X)).mode()
        return np.asarray(self.classes_[choice])

    @property
    def n_features_in_(self) -> int:
        return int(self.estimator_.n_features_in_)

    @property
    def feature_names_in_(self) -> NDArray[Any]:
        return np.asarray(self.estimator_.feature_names_in_)

    def _folds(
        self, X: Any, y: NDArray[Any], weights: Floats, classes: NDArray[Any], groups: Any
    ) -> list[tuple[Ints, Ints]]:
        """Split the rows. Numbered folds are dealt among rows of positive weight; the others join the first."""
        used, splitter = np.flatnonzero(weights), check_cv(self.cv, y, classifier=True)
        if isinstance(self.cv, Integral):
            for name in classes.tolist():
                if (count := int((y[used] == name).sum())) < int(self.cv):
                    raise ValueError(
                        f"Class {name!r} has {count} sample(s), fewer than the {self.cv} folds. Lower cv, or merge "
                        "or drop the class."
                    )
            numbered = splitter if groups is None else StratifiedGroupKFold(int(self.cv))
            fold, among = (
                np.zeros(len(y), dtype=np.intp),
                None if groups is None else np.asarray(groups)[used],
            )
            for number, (_, test) in enumerate(numbered.split(used, y[used], among)):
                fold[used[test]] = number
            folds = [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in np.unique(fold)]
        else:
            folds = list(splitter.split(X, y, groups))
        if not folds:
            raise ValueError("There is no fold that trains on every class and leaves rows to score.")
        if not all(np.isin(classes, y[np.intersect1d(train, used)]).all() for train, _ in folds):
            raise ValueError("A training fold lacks one of the classes. Use stratified folds.")
        return folds


def _held_out_scores(
    scorer: Any, X: Any, y: NDArray[Any], params: dict[str, Floats], train: Ints, test: Ints
) -> Floats:
    """scikit-learn's `cross_val_predict` would refuse folds that leave some rows unscored."""
    seen, unseen = (_safe_indexing(X, rows) for rows in (train, test))
    if get_tags(scorer).input_tags.pairwise:
        seen, unseen = (_safe_indexing(np.asarray(part), train, axis=1) for part in (seen, unseen))
    with config_context(enable_metadata_routing=False):
        fitted = clone(scorer).fit(seen, y[train], **{name: values[train] for name, values in params.items()})
        return np.reshape(fitted.decision_function(unseen), (len(test), -1))


def _weight_argument(estimator: Any) -> str:
    if isinstance(estimator, Pipeline):
        return f"{estimator.steps[-1][0]}__{_weight_argument(estimator.steps[-1][1])}"
    return "sample_weight"


def _per_class(estimator: Any) -> Any:
    """Ask for one score per class, not per pair of classes."""
    names = [name for name in estimator.get_params() if name.endswith("decision_function_shape")]
    return estimator.set_params(**dict.fromkeys(names, "ovr"))
