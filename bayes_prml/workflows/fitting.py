"""Fit a recipe to some rows, by the calls that a user would make in Python."""

import time
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayes_prml.core.arrays import Ints
from bayes_prml.errors import InputError, in_shell_terms, quoted
from bayes_prml.estimators.rvm.linear import SparseLinearModel
from bayes_prml.evaluation.splits import LaterTimes
from bayes_prml.tables.dataset import Dataset
from bayes_prml.tables.encoding.encoder import ColumnEncoder
from bayes_prml.tables.model import TableModel
from bayes_prml.workflows.recipes import Recipe
from bayes_prml.workflows.settings import machine_of


@dataclass(frozen=True)
class Fitted:
    """A model, the time that it and its search took, and the warnings given meanwhile."""

    model: Any
    seconds: float
    warnings: tuple[str, ...]

    @property
    def vectors(self) -> Ints | None:
        """Positions of the relevance or support vectors among the rows fitted; None for a model without any."""
        machine = machine_of(self.model)
        if isinstance(machine, SparseLinearModel):  # Its `support_` names columns.
            return None
        return getattr(machine, "relevance_", getattr(machine, "support_", None))


def new_model(recipe: Recipe, data: Dataset) -> Any:
    """Return the unfitted model that takes these rows as they are."""
    estimator = recipe.kind.estimator(recipe, data)
    if data.is_sparse or recipe.kind.is_automatic:
        return estimator
    return TableModel(estimator, columns=data.columns, target=data.target)


def fit_arguments(recipe: Recipe, data: Dataset) -> dict[str, Any]:
    """What `fit`, and then `cross_check`, is given besides X and y. Only an RVM makes folds from `groups` itself."""
    return data.rows.arguments(besides=() if recipe.kind.is_rvm else ("groups",))


def fit_rows(recipe: Recipe, data: Dataset) -> Fitted:
    """Learn everything, from the encoding to the kernel width, from these rows alone."""
    return _watched(lambda: _fit(recipe, data), recipe, data)


def fit_in_stages(
    recipe: Recipe, sample: Dataset, encoder: ColumnEncoder, whole: Mapping[str, Any]
) -> Fitted:
    """Fit an RVM to the encoded arrays of a `whole` table, of which the encoder has seen the `sample`."""
    model, places = (
        new_model(recipe, sample),
        {each.name: k for each, k in zip(encoder.columns_, encoder.places, strict=True)},
    )
    cv = LaterTimes(places[sample.roles.time]) if sample.roles.time in places else None
    if recipe.kind.is_automatic:
        model.set_params(cv=cv).target_ = sample.target
    else:
        model.set_params(estimator__solver="staged", estimator__cv=cv)
    return _watched(lambda: model.fit_encoded(encoder, **whole), recipe, sample)


def _fit(recipe: Recipe, data: Dataset) -> Any:
    model = new_model(recipe, data).fit(data.rows.X, data.y, **fit_arguments(recipe, data))
    if data.is_sparse:
        model.svmlight_indices_ = np.array([int(column.name) for column in data.columns])
    elif recipe.kind.is_automatic:
        model.target_ = data.target
    return model


def _watched(fit: Callable[[], Any], recipe: Recipe, data: Dataset) -> Fitted:
    start = time.perf_counter()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        try:
            model = fit()
        except ValueError as error:
            raise InputError(
                f"Cannot fit the {recipe.kind.name} to {quoted(data.target)}: {in_shell_terms(error)}"
            ) from error
    # Folds of these rows would swell the file, and suit no other rows.
    if recipe.kind.is_rvm and not data.is_sparse:
        getattr(model, "estimator", model).cv = model.estimator_.cv = None
    messages = dict.fromkeys(in_shell_terms(warning.message) for warning in caught)
    return Fitted(model, time.perf_counter() - start, tuple(messages))
