"""The kinds of model, each fitted as the command line fits it: with its own search and no tuning."""

import time
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from bayes_prml import limits
from bayes_prml.automatic import AutoRVC, AutoRVR
from bayes_prml.cautions import quietly
from bayes_prml.core import families
from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.data import Data
from bayes_prml.core.families.response import PLAIN, look_like_counts
from bayes_prml.errors import InputError, in_shell_terms, listed, quoted
from bayes_prml.estimators.polynomial.bayesian import BayesianPolynomialRegressor
from bayes_prml.estimators.rvm.linear import SparseBayesClassifier, SparseBayesRegressor, SparseLinearModel
from bayes_prml.estimators.rvm.rvc import RVC
from bayes_prml.estimators.rvm.rvr import RVR
from bayes_prml.estimators.svm.platt import PlattScaling
from bayes_prml.estimators.svm.svc import SVC
from bayes_prml.estimators.svm.svr import SVR
from bayes_prml.evaluation.splits import inner_folds
from bayes_prml.selection.cost import search_svm
from bayes_prml.tables.dataset import Dataset, Task
from bayes_prml.tables.encoder import ColumnEncoder
from bayes_prml.tables.roles import RowFacts
from bayes_prml.tables.table_model import TableModel
from bayes_prml.workflows.request import Study
from bayes_prml.workflows.settings import machine_of

Kind = Literal["auto", "rvm", "svm", "polynomial", "linear"]
NAMES: dict[Kind, str] = {
    "auto": "automatic relevance vector machine",
    "polynomial": "Bayesian polynomial",
    "rvm": "relevance vector machine",
    "svm": "support vector machine",
    "linear": "sparse linear model",
}


@dataclass(frozen=True)
class Recipe:
    """A kind of model and its options: the polynomial's `degree`, the plain RVM's `gamma`, and what is `fixed` of
    any RVM's likelihood, noise and transform."""

    kind: Kind
    gamma: float | str | None = None
    degree: int | None = None
    fixed: Mapping[str, Any] = field(default_factory=dict)

    @property
    def name(self) -> str:
        """The kind of model, as it stands inside a sentence."""
        return NAMES[self.kind]

    def untried(self, data: Dataset) -> tuple[str, ...]:
        """The flags that could still mend the error bars for these amounts."""
        likelihood, noise, transform = ((PLAIN | dict(self.fixed))[name] for name in PLAIN)
        if self.kind == "auto" or families.named(likelihood).link == "log":
            return ("--likelihood negative_binomial",) if likelihood == "poisson" else ()
        y, plain = data.y, likelihood == "gaussian" and transform is None
        offers = {
            "--likelihood negative_binomial": plain and noise == "constant" and look_like_counts(y),
            "--transform log": plain and y.min() > 0,
            "--transform sqrt": plain and y.min() == 0,
            "--noise varying": noise == "constant" and not data.is_sparse,
            "--likelihood student": plain,
        }
        return tuple("--model rvm " * (self.kind != "rvm") + flag for flag, apt in offers.items() if apt)

    def offer_of_counts(self, data: Dataset) -> tuple[str, ...]:
        """A notice, if the target looks like counts and is not modelled as such."""
        plain = self.fixed.get("likelihood", "gaussian") == "gaussian" and not self.fixed.get("transform")
        if self.kind == "auto" or data.task != "regression" or not (plain and look_like_counts(data.y)):
            return ()
        return (
            f"{quoted(data.target)} holds small whole numbers. If they are counts, pass "
            f"{'--model rvm ' * (self.kind != 'rvm')}--likelihood negative_binomial, whose intervals are whole "
            "numbers and never negative.",
        )


@dataclass(frozen=True)
class Fitted:
    """A model, the time that it and its search took, and the warnings given meanwhile."""

    model: TableModel
    seconds: float
    warnings: tuple[str, ...]

    @property
    def vectors(self) -> Ints | None:
        """Positions of the relevance or support vectors among the rows fitted; None for a model without any."""
        machine = machine_of(self.model)
        if isinstance(machine, SparseLinearModel):  # Its `support_` names columns.
            return None
        return getattr(machine, "relevance_", getattr(machine, "support_", None))


def obstacle(recipe: Recipe, study: Study) -> str | None:
    """Say why this kind of model cannot be fitted to the study's rows, if it cannot."""
    data = study.data
    if data.facts.y_std is not None and recipe.kind == "svm":
        return "an SVM has no model of the noise for --y-std to add to"
    if recipe.kind == "svm" and len(data.y) > (limit := limits.TRAINING_ROWS).most:
        return f"there are more than {limit.most:,} {limit.what}, the limit"
    if data.task == "regression" or recipe.kind in ("auto", "rvm", "linear"):
        return None
    if recipe.kind == "polynomial":
        return f"a polynomial predicts amounts, and {quoted(data.target)} holds classes"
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


def fit_rows(recipe: Recipe, data: Dataset, rows: Ints) -> Fitted:
    """Learn everything, from the encoding to the kernel width, from these rows alone."""
    X, y, facts = data.inputs(rows), data.y[rows], data.facts[rows]

    def fit() -> Any:
        if data.is_sparse:
            model = _estimator(recipe, data.task, X, y, facts).fit(X, y)
            model.svmlight_indices_ = np.array([int(column.name) for column in data.columns])
            return model
        encoder = fit_encoder(recipe, data, rows)
        encoded = encoder.transform(X)
        estimator = _estimator(recipe, data.task, encoded, y, facts)
        return data.model(estimator)._fit_encoded(encoder, encoded, y, **fit_arguments(recipe, facts))

    return _watched(fit, recipe, data)


def fit_encoder(recipe: Recipe, data: Dataset, rows: Ints) -> ColumnEncoder:
    """Learn the fills, scales and categories from these rows."""
    return ColumnEncoder(columns=data.columns, mark_gaps=recipe.kind == "auto").fit(data.X.iloc[rows])


def fit_in_stages(
    recipe: Recipe, data: Dataset, rows: Ints, encoder: ColumnEncoder, whole: Mapping[str, Any]
) -> Fitted:
    """Fit an RVM to the arrays of a `whole` table. An automatic one chooses its setting on these rows of a sample."""
    X, y, facts = encoder.transform(data.X.iloc[rows]), data.y[rows], data.facts[rows]

    def fit() -> TableModel:
        model, given = data.model(_estimator(recipe, data.task, X, y, facts)), dict(whole)
        if recipe.kind == "rvm":
            model.estimator.set_params(solver="staged")
            return model._fit_encoded(encoder, given.pop("X"), given.pop("y"), **given)
        with quietly():  # The fit that is kept gives its own warnings.
            model._fit_encoded(encoder, X, y, **fit_arguments(recipe, facts))
        model.estimator_.set_params(solver="staged").fit(**given)
        return model

    return _watched(fit, recipe, data)


def _watched(fit: Callable[[], TableModel], recipe: Recipe, data: Dataset) -> Fitted:
    start = time.perf_counter()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        try:
            model = fit()
        except ValueError as error:
            raise InputError(
                f"Cannot fit a {recipe.name} to {quoted(data.target)}: {in_shell_terms(error)}"
            ) from error
    # Folds of these rows would swell the file, and suit no other rows.
    if recipe.kind in ("auto", "rvm") and not data.is_sparse:
        model.estimator.cv = model.estimator_.cv = None
    messages = dict.fromkeys(in_shell_terms(warning.message) for warning in caught)
    return Fitted(model, time.perf_counter() - start, tuple(messages))


def fit_arguments(recipe: Recipe, facts: RowFacts) -> dict[str, Any]:
    """What `fit`, and then `cross_check`, is given besides X and y."""
    groups = facts.groups if recipe.kind in ("auto", "rvm") else None  # The SVM is handed its folds.
    given = {"sample_weight": facts.weights, "y_std": facts.y_std, "groups": groups}
    return {name: values for name, values in given.items() if values is not None}


def _estimator(recipe: Recipe, task: Task, X: Floats, y: NDArray[Any], facts: RowFacts) -> Any:
    classifying = task == "classification"
    if recipe.kind == "polynomial":
        return BayesianPolynomialRegressor("evidence" if recipe.degree is None else recipe.degree)
    if recipe.kind == "linear":
        return SparseBayesClassifier() if classifying else SparseBayesRegressor()
    if recipe.kind in ("auto", "rvm"):  # Groups go to its `fit`, so only times need folds.
        cv = None if facts.times is None else inner_folds(y, facts, stratify=classifying)
        if recipe.kind == "auto":
            return AutoRVC(cv=cv) if classifying else AutoRVR(cv=cv, fixed=dict(recipe.fixed) or None)
        gamma, variance = ("learn", "book") if issparse(X) else ("learn_per_input", "augmented")
        search: dict[str, Any] = {"gamma": recipe.gamma or gamma, "cv": cv}
        search |= {"solver": "staged"} if len(y) > limits.TRAINING_ROWS.most else {}
        return RVC(**search) if classifying else RVR(**search, **recipe.fixed, variance=variance)
    folds = inner_folds(y, facts, stratify=classifying)
    tuned = search_svm(SVC() if classifying else SVR(), Data.of(X, y, facts.weights), cv=folds)
    if not classifying:
        return tuned
    rarest = np.unique(y, return_counts=True)[1].min()
    return PlattScaling(tuned, cv=min(int(rarest), 5) if folds is None else folds)
