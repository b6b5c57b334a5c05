"""The kinds of model that the command line offers, and the estimator that each makes for some rows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bayes_prml import limits
from bayes_prml.automatic import AutoRVC, AutoRVR
from bayes_prml.core import families
from bayes_prml.core.data import Data
from bayes_prml.core.families.response import PLAIN, look_like_counts
from bayes_prml.errors import listed, quoted
from bayes_prml.estimators.polynomial.bayesian import BayesianPolynomialRegressor
from bayes_prml.estimators.rvm.linear import SparseBayesClassifier, SparseBayesRegressor
from bayes_prml.estimators.rvm.rvc import RVC
from bayes_prml.estimators.rvm.rvr import RVR
from bayes_prml.estimators.svm.platt import PlattScaling
from bayes_prml.estimators.svm.svc import SVC
from bayes_prml.estimators.svm.svr import SVR
from bayes_prml.evaluation.splits import inner_folds
from bayes_prml.selection.cost import search_svm
from bayes_prml.selection.splitters import Fold
from bayes_prml.tables.dataset import Dataset
from bayes_prml.tables.encoding.encoder import ColumnEncoder
from bayes_prml.workflows.request import Study


@dataclass(frozen=True)
class Kind:
    """A row of `KINDS`: all that the workflows need to know of a kind of model."""

    name: str  # as it stands inside a sentence
    estimator: Callable[["Recipe", Dataset], Any]
    obstacle: Callable[[Study], str | None] = lambda study: None  # why it cannot be fitted to these rows
    is_rvm: bool = False  # It takes `fixed` and `groups`, and can be fitted in stages.
    is_automatic: bool = False  # It encodes a table itself, and chooses its own likelihood and scale.
    takes_sparse_rows: bool = True


@dataclass(frozen=True)
class Recipe:
    """A kind of model and its options."""

    model: str  # a key of `KINDS`
    gamma: float | str | None = None  # of the plain RVM
    tied: bool = False  # whether the plain RVM has tied precisions
    degree: int | None = None  # of the polynomial
    additive: bool = False  # of the automatic model, like the next
    max_functions: int | None = None
    fixed: Mapping[str, Any] = field(default_factory=dict)  # of any RVM's likelihood, noise and transform

    @property
    def kind(self) -> Kind:
        return KINDS[self.model]

    def untried(self, data: Dataset) -> tuple[str, ...]:
        """The flags that could still mend the error bars for these amounts."""
        likelihood, noise, transform = ((PLAIN | dict(self.fixed))[name] for name in PLAIN)
        if self.kind.is_automatic or families.named(likelihood).link == "log":
            return ("--likelihood negative_binomial",) if likelihood == "poisson" else ()
        y, plain = data.y, likelihood == "gaussian" and transform is None
        offers = {
            "--likelihood negative_binomial": plain and noise == "constant" and look_like_counts(y),
            "--transform log": plain and y.min() > 0,
            "--transform sqrt": plain and y.min() == 0,
            "--noise varying": noise == "constant" and not data.is_sparse,
            "--likelihood student": plain,
        }
        return tuple("--model rvm " * (not self.kind.is_rvm) + flag for flag, apt in offers.items() if apt)

    def offer_of_counts(self, data: Dataset) -> tuple[str, ...]:
        """A notice, if the target looks like counts and is not modelled as such."""
        plain = self.fixed.get("likelihood", "gaussian") == "gaussian" and not self.fixed.get("transform")
        if self.kind.is_automatic or data.task != "regression" or not (plain and look_like_counts(data.y)):
            return ()
        return (
            f"{quoted(data.target)} holds small whole numbers. If they are counts, pass "
            f"{'--model rvm ' * (not self.kind.is_rvm)}--likelihood negative_binomial, whose intervals are whole "
            "numbers and never negative.",
        )


def _automatic(recipe: Recipe, data: Dataset) -> Any:
    options: dict[str, Any] = {
        "cv": _forecasts(data),
        "interactions": not recipe.additive,
        "max_functions": recipe.max_functions,
        "monotonic_cst": dict(data.monotone) or None,
    }
    return (
        AutoRVC(**options, order=[*data.order] or None)
        if data.task == "classification"
        else AutoRVR(**options, fixed=dict(recipe.fixed) or None)
    )


def _rvm(recipe: Recipe, data: Dataset) -> Any:
    gamma = "learn" if data.is_sparse else "learn_per_input"
    search: dict[str, Any] = {"gamma": recipe.gamma or gamma, "cv": _forecasts(data)}
    search |= {"precisions": "tied"} if recipe.tied else {}
    search |= {"solver": "staged"} if len(data.y) > limits.TRAINING_ROWS.most else {}
    return RVC(**search) if data.task == "classification" else RVR(**search, **recipe.fixed)


def _forecasts(data: Dataset) -> list[Fold] | None:
    """Groups go to an RVM's `fit`, so only times need folds."""
    return None if data.rows.times is None else inner_folds(data.rows, stratify=data.task == "classification")


def _svm(recipe: Recipe, data: Dataset) -> Any:
    rows, classifying = data.rows, data.task == "classification"
    X = rows.X if data.is_sparse else ColumnEncoder().fit(rows.X).encode(rows.X)
    folds = inner_folds(rows, stratify=classifying)
    tuned = search_svm(SVC() if classifying else SVR(), Data.of(X, rows.y, rows.weights), cv=folds)
    if not classifying:
        return tuned
    rarest = np.unique(rows.y, return_counts=True)[1].min()
    return PlattScaling(tuned, cv=min(int(rarest), 5) if folds is None else folds)


def _obstacle_to_svm(study: Study) -> str | None:
    data = study.data
    if data.rows.y_std is not None:
        return "an SVM has no model of the noise for --y-std to add to"
    if len(data.y) > (limit := limits.TRAINING_ROWS).most:
        return f"there are more than {limit.most:,} {limit.what}, the limit"
    if data.task == "regression":
        return None
    classes, numbers = np.unique(data.y, return_inverse=True)
    counts = np.array(
        [np.bincount(numbers[split.train], minlength=len(classes)) for split in study.plan.splits]
    )
    if len(rare := classes[(counts == 1).any(axis=0)]):
        return (
            "to calibrate its probabilities an SVM needs two rows of each class besides those held out, and "
            f"{quoted(data.target)} has too few of {listed(rare)}"
        )
    return None


def _polynomial(recipe: Recipe, data: Dataset) -> Any:
    return BayesianPolynomialRegressor("evidence" if recipe.degree is None else recipe.degree)


def _obstacle_to_polynomial(study: Study) -> str | None:
    if study.data.task == "regression":
        return None
    return f"a polynomial predicts amounts, and {quoted(study.data.target)} holds classes"


def _linear(recipe: Recipe, data: Dataset) -> Any:
    return SparseBayesClassifier() if data.task == "classification" else SparseBayesRegressor()


KINDS = {
    "auto": Kind("automatic relevance vector machine", _automatic, is_rvm=True, is_automatic=True),
    "rvm": Kind("relevance vector machine", _rvm, is_rvm=True),
    "svm": Kind("support vector machine", _svm, _obstacle_to_svm),
    "polynomial": Kind("Bayesian polynomial", _polynomial, _obstacle_to_polynomial, takes_sparse_rows=False),
    "linear": Kind("sparse linear model", _linear),
}
