"""The kinds of model, each fitted as the command line fits it: with its own search and no tuning."""

import time
import warnings
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.errors import InputError, in_shell_terms, listed, quoted
from bayes_prml.estimators.linear import SparseBayesClassifier, SparseBayesRegressor, SparseLinearModel
from bayes_prml.estimators.platt import PlattScaling
from bayes_prml.estimators.polynomial import BayesianPolynomialRegressor
from bayes_prml.estimators.rvc import RVC
from bayes_prml.estimators.rvr import RVR
from bayes_prml.estimators.search.svm import search_svm
from bayes_prml.estimators.svc import SVC
from bayes_prml.estimators.svr import SVR
from bayes_prml.tables.dataset import Dataset, Task
from bayes_prml.tables.encoder import ColumnEncoder
from bayes_prml.tables.table_model import TableModel
from bayes_prml.workflows.request import Study

Kind = Literal["rvm", "svm", "polynomial", "linear"]
NAMES: dict[Kind, str] = {
    "polynomial": "Bayesian polynomial",
    "rvm": "relevance vector machine",
    "svm": "support vector machine",
    "linear": "sparse linear model",
}


@dataclass(frozen=True)
class Recipe:
    """A kind of model and, for the RVM, a kernel width in place of the learned ones."""

    kind: Kind
    gamma: float | str | None = None

    @property
    def name(self) -> str:
        """The kind of model, as it stands inside a sentence."""
        return NAMES[self.kind]


@dataclass(frozen=True)
class Fitted:
    """A model, the time that it and its search took, and the warnings given meanwhile."""

    model: TableModel
    seconds: float
    warnings: tuple[str, ...]

    @property
    def vectors(self) -> Ints | None:
        """Positions of the relevance or support vectors among the rows fitted; None for a model without any."""
        machine = _machine(self.model)
        if isinstance(machine, SparseLinearModel):  # Its `support_` names columns.
            return None
        return getattr(machine, "relevance_", getattr(machine, "support_", None))


def obstacle(recipe: Recipe, study: Study) -> str | None:
    """Say why this kind of model cannot be fitted to the study's rows, if it cannot."""
    data = study.data
    if data.task == "regression" or recipe.kind in ("rvm", "linear"):
        return None
    if recipe.kind == "polynomial":
        return f"a polynomial predicts amounts, and {quoted(data.target)} holds classes"
    classes, numbers = np.unique(data.y, return_inverse=True)
    fewest = np.min([np.bincount(numbers[split.train]) for split in study.plan.splits], axis=0)
    if len(rare := classes[fewest < 2]):
        return (
            "to calibrate its probabilities an SVM needs two rows of each class besides those held out, and "
            f"{quoted(data.target)} has too few of {listed(rare)}"
        )
    return None


def fit_rows(recipe: Recipe, data: Dataset, rows: Ints) -> Fitted:
    """Learn everything, from the encoding to the kernel width, from these rows alone."""
    X, y = data.X.iloc[rows], data.y[rows]
    start = time.perf_counter()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        try:
            encoder = ColumnEncoder(columns=data.columns).fit(X)
            encoded = encoder.transform(X)
            model = data.model(_estimator(recipe, data.task, encoded, y))._fit_encoded(encoder, encoded, y)
        except ValueError as error:
            raise InputError(
                f"Cannot fit a {recipe.name} to {quoted(data.target)}: {in_shell_terms(error)}"
            ) from error
    messages = dict.fromkeys(in_shell_terms(warning.message) for warning in caught)
    return Fitted(model, time.perf_counter() - start, tuple(messages))


def _estimator(recipe: Recipe, task: Task, X: Floats, y: NDArray[Any]) -> Any:
    classifying = task == "classification"
    if recipe.kind == "polynomial":
        return BayesianPolynomialRegressor("evidence")
    if recipe.kind == "rvm":
        gamma = recipe.gamma or "learn_per_input"
        return RVC(gamma=gamma) if classifying else RVR(gamma=gamma, variance="augmented")
    if recipe.kind == "linear":
        return SparseBayesClassifier() if classifying else SparseBayesRegressor()
    tuned = search_svm(SVC() if classifying else SVR(), X, y)
    if not classifying:
        return tuned
    rarest = np.unique(y, return_counts=True)[1].min()
    return PlattScaling(tuned, cv=min(int(rarest), 5))


def settings(model: TableModel) -> dict[str, Any]:
    """What the fit chose or learned. Kernel widths refer to the standardised inputs."""
    machine = _machine(model)
    found: dict[str, Any] = {}
    if hasattr(machine, "degree_"):
        found["degree"] = int(machine.degree_)
    elif isinstance(machine, SparseLinearModel):
        found["sparsity"] = machine.sparsity_
    else:
        found["kernel"] = machine.kernel
        names = model.encoder_.get_feature_names_out()
        widths = np.ravel(machine.gamma_).tolist()
        found["gamma"] = widths[0] if len(set(widths)) == 1 else dict(zip(names, widths, strict=True))
    found |= {name: float(getattr(machine, name)) for name in ("C", "epsilon") if hasattr(machine, name)}
    if hasattr(machine, "noise_precision_"):
        found["noise_std"] = float(machine.noise_precision_**-0.5)
    if hasattr(machine, "log_evidence_"):
        found["log_evidence"] = float(machine.log_evidence_)
    return found


def _machine(model: TableModel) -> Any:
    estimator = model.estimator_
    return estimator.estimator_ if isinstance(estimator, PlattScaling) else estimator
