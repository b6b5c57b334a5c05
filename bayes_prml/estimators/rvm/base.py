"""What `RVR` and `RVC` share: their terms are kernels on the training rows, and the effects of single inputs."""

from collections.abc import Collection, Mapping
from numbers import Integral
from typing import Any, cast

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from bayes_prml.arguments import require_choice, require_number
from bayes_prml.core.arrays import Floats
from bayes_prml.core.data import Data
from bayes_prml.core.sparse.bases import Effects, Kernels, WidthRule
from bayes_prml.core.sparse.diagnostics import Tried
from bayes_prml.core.sparse.spec import Spec
from bayes_prml.core.sparse.staged.sample import LargeTable
from bayes_prml.core.terms.effects import KINDS
from bayes_prml.core.terms.functions import KernelFunctions
from bayes_prml.core.tied.spec import TiedSpec
from bayes_prml.core.tied.surface import PROFILES
from bayes_prml.estimators.base import view
from bayes_prml.estimators.kernel_machine import KernelMachine
from bayes_prml.estimators.rvm.explanation import ExplainableMixin
from bayes_prml.estimators.rvm.sparse_bayes import SparseEstimator, by_output
from bayes_prml.estimators.rvm.term_table import InputName, term_table
from bayes_prml.estimators.rvm.tied import check_precisions, read_categories, tied_spec
from bayes_prml.estimators.validation import is_lazy
from bayes_prml.selection.splitters import Validation, suits_a_sample
from bayes_prml.selection.widths import LearnedWidth


class RelevanceVectorMachine(ExplainableMixin, KernelMachine, SparseEstimator):
    solver: str
    n_jobs: int | None
    cv: Any
    terms: Any
    precisions: str
    categories: Any
    dates: Mapping[int, float] | None
    _GAMMA_RULES = ("scale", "auto", "learn", "learn_per_input")

    relevance_ = view(lambda record: record.functions[0].rows)
    relevance_vectors_ = view(lambda record: record.functions[0].centres)
    dual_coef_ = view(lambda record: by_output(record.weights)[..., : len(record.functions[0].rows)])
    term_coef_ = view(lambda record: by_output(record.weights)[..., len(record.functions[0].rows) :])
    term_functions_ = view(lambda record: record.functions[1] if len(record.functions) > 1 else None)
    intercept_ = view(
        lambda record: float(record.intercept[0]) if len(record.intercept) == 1 else record.intercept
    )

    @property
    def coef_(self) -> Floats:
        """The weight of each input under a linear kernel: (n_inputs,), or (n_classes, n_inputs) past two classes."""
        return self._linear_coef(self.dual_coef_, self.relevance_vectors_)

    @property
    def terms_(self) -> pd.DataFrame:
        """The kept terms by name, with each one's kind and what was learned of it."""
        check_is_fitted(self)
        return term_table(self.record_, self.input_names, getattr(self, "classes_", None))

    @property
    def input_names(self) -> list[InputName]:
        """How the terms name each input."""
        check_is_fitted(self)
        names = getattr(self, "feature_names_in_", [f"x{k}" for k in range(self.n_features_in_)])
        dates = read_dates(self.dates, self.n_features_in_)
        return [InputName(name, days_per_unit=dates.get(k)) for k, name in enumerate(names)]

    @property
    def tried_(self) -> Tried:
        """The candidates among which a staged fit of a large table is an optimum."""
        if (tried := self.record_.diagnostics.tried) is None:
            raise AttributeError("tried_ exists only after a staged fit of a large table.")
        return tried

    @property
    def _learns_width(self) -> bool:
        return isinstance(self.gamma, str) and self.gamma in ("learn", "learn_per_input")

    @property
    def _tied(self) -> bool:
        return isinstance(self.precisions, str) and self.precisions == "tied"

    @property
    def _tied_machine(self) -> Any:
        return self if self._tied else None

    @property
    def _input_columns(self) -> list[str]:
        return [each.name for each in self.input_names]

    def _explained_rows(self, X: Any) -> tuple[Floats, pd.DataFrame]:
        inputs = self._inputs(X)
        index = X.index if isinstance(X, pd.DataFrame) else range(len(inputs))
        return inputs, pd.DataFrame(0.0, index, self._input_columns)

    @property
    def _kernel_names(self) -> Collection[str]:
        return PROFILES if self._tied else super()._kernel_names

    def _takes_gaps(self) -> bool:
        return self._tied

    def _kernel_functions(self) -> KernelFunctions:
        return cast(KernelFunctions, self.record_.functions[0])

    def _needs_dense(self) -> str | None:
        arguments = {
            "precisions='tied'": self._tied,
            "solver='staged'": self.solver == "staged",
            "gamma='learn_per_input'": isinstance(self.gamma, str) and self.gamma == "learn_per_input",
            "terms": bool(np.size(self.terms)),
            "noise='varying'": getattr(self, "noise", None) == "varying",
        }
        return next((name for name, given in arguments.items() if given), super()._needs_dense())

    def _pose(
        self, X: Any, y: Any, sample_weight: Any, groups: Any, min_alpha: float = 0.0, **per_row: Any
    ) -> tuple[Spec | TiedSpec, Data | LargeTable]:
        """Check the arguments and the rows. The caller completes the spec with its response."""
        check_precisions(self)
        prior, solver, kinds = self._prior(min_alpha), self._solver(self.solver), self._checked_kinds()
        if self._tied:
            data = self._rows(X, y, sample_weight, groups=groups, **per_row)
            return tied_spec(self, data, kinds, read_dates(self.dates, self.n_features_in_)), data
        data = self._rows(X, y, sample_weight, groups=groups if self._learns_width else None, **per_row)
        held = data if isinstance(data, Data) else data.sample
        kernels = Kernels(self.kernel, self._width(held), self.degree, self.coef0)
        dates = read_dates(self.dates, held.X.shape[1])
        return Spec(
            (kernels, Effects(kinds)) if kinds else (kernels,), prior=prior, solver=solver, dates=dates
        ), data

    def _checked_kinds(self) -> tuple[str, ...]:
        kinds = read_kinds(self.terms)
        if self._tied:
            return kinds
        if self._precomputed and self.solver == "staged":
            raise ValueError("solver='staged' needs the inputs, which kernel='precomputed' does not give.")
        if self._precomputed and kinds:
            raise ValueError("Terms need the inputs, which kernel='precomputed' does not give.")
        if self.kernel is None and not kinds:
            raise ValueError(
                "With kernel=None the model has only its terms; give some, such as terms=('linear',)."
            )
        if "seasons" in kinds and self.dates is None:
            raise ValueError("The terms 'seasons' need `dates`, which says which inputs are dates.")
        return kinds

    def _rows(self, X: Any, y: Any, sample_weight: Any, **per_row: Any) -> Data | LargeTable:
        """The staged solver and tied precisions leave Dask's rows where they are."""
        if not ((self.solver == "staged" or self._tied) and is_lazy(X)):
            return self._data(X, y, sample_weight, **per_row)
        from bayes_prml.estimators.rvm.dask_rows import large_table

        if not suits_a_sample(self.cv):
            raise ValueError("With Dask's collections, cv must be None or a number of folds.")
        categories = read_categories(self.categories, X.shape[-1]) if self._tied else None
        table = large_table(X, y, sample_weight, per_row, classes=is_classifier(self), categories=categories)
        inputs = pd.DataFrame(table.sample.X, columns=X.columns) if hasattr(X, "columns") else table.sample.X
        self._data(inputs, table.sample.y, table.sample.weights)
        return table

    def _width(self, data: Data) -> float | Floats | str | WidthRule:
        if not self._learns_width:
            return self._checked_gamma(data.X.shape[1])
        if not (isinstance(self.kernel, str) and self.kernel in ("rbf", "laplacian")):
            raise ValueError(f"gamma={self.gamma!r} needs kernel='rbf' or 'laplacian'.")
        validation = Validation.of(self.cv, data, classes=is_classifier(self))
        return LearnedWidth(
            self.kernel, self.gamma == "learn_per_input", validation, self.n_jobs, self.memory_mb
        )


def read_kinds(terms: Any) -> tuple[str, ...]:
    """Return the kinds of term that were asked for. One name stands for a tuple of it."""
    if terms is None or isinstance(terms, str):
        terms = () if terms is None else (terms,)
    if not isinstance(terms, tuple | list | set | frozenset):
        raise ValueError(f"terms must be a tuple of names, such as ('linear', 'additive'), not {terms!r}.")
    for kind in terms:
        require_choice("each of terms", kind, KINDS)
    return tuple(kind for kind in KINDS if kind in terms)


def read_dates(dates: Any, n_inputs: int) -> dict[int, float]:
    """Return the days in one unit of each input that is a date."""
    if dates is None:
        return {}
    if not (
        isinstance(dates, Mapping) and all(isinstance(k, Integral) and k in range(n_inputs) for k in dates)
    ):
        raise ValueError(
            f"dates must be a dict from the positions of inputs, 0 to {n_inputs - 1}, to the days in one unit of "
            f"each, such as {{0: 1.0}}; not {dates!r}."
        )
    for days in dates.values():
        require_number("each value of dates", days, above=0)
    return {int(column): float(days) for column, days in dates.items()}
