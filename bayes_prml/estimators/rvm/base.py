"""What `RVR` and `RVC` share: their candidates are kernels on the training rows, and terms."""

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.families.observations import Observations
from bayes_prml.core.kernels.settings import KernelSettings
from bayes_prml.core.solvers import reestimate
from bayes_prml.core.sparse.alternation import Solver
from bayes_prml.core.sparse.model import SparseModel
from bayes_prml.core.sparse.staged.expansion import Observer
from bayes_prml.core.sparse.staged.learning import LargeTable, learn_in_stages
from bayes_prml.core.sparse.staged.rows import Rows
from bayes_prml.core.terms.candidates import Candidates, KernelCandidates
from bayes_prml.core.terms.dictionary import Dictionary
from bayes_prml.core.terms.effects import TermCandidates
from bayes_prml.core.terms.factors import TermFunctions
from bayes_prml.core.terms.functions import KernelFunctions
from bayes_prml.core.workers import Workers
from bayes_prml.estimators.kernel_machine import KernelMachine
from bayes_prml.estimators.rvm.large_tables import read_rows
from bayes_prml.estimators.rvm.sparse_bayes import SparseEstimator, distinct_rows
from bayes_prml.estimators.rvm.term_table import InputName, term_table
from bayes_prml.estimators.rvm.terms import Offers, read_dates, read_kinds
from bayes_prml.estimators.validation import known_errors, require_choice
from bayes_prml.selection.splitters import Validation
from bayes_prml.selection.widths import learn_gamma

_MOST_SWEEPS = 50_000


class Posed(NamedTuple):
    """The candidates, kernels first, and the observations. For a staged fit both are of the `table`'s sample."""

    parts: list[Candidates]
    observed: Observations
    table: LargeTable | None = None


class RelevanceVectorMachine(KernelMachine, SparseEstimator):
    solver: str
    n_jobs: int | None
    cv: Any
    terms: Any = ()
    dates: Mapping[int, float] | None = None
    term_functions_: TermFunctions | None
    relevance_: Ints
    _offers: Offers | None = None  # shared by the fits of a search to one fold

    _GAMMA_RULES = ("scale", "auto", "learn", "learn_per_input")

    @property
    def coef_(self) -> Floats:
        """The weight of each input under a linear kernel: (n_inputs,), or (n_classes, n_inputs) past two classes."""
        return self._linear_coef(self.dual_coef_, self.relevance_vectors_)

    @property
    def terms_(self) -> pd.DataFrame:
        """The kept terms by name, with each one's kind, coefficient and posterior deviation."""
        check_is_fitted(self)
        names = getattr(self, "feature_names_in_", [f"x{k}" for k in range(self.n_features_in_)])
        dates = self._dated
        return self._term_table([InputName(name, days_per_unit=dates.get(k)) for k, name in enumerate(names)])

    @property
    def _dated(self) -> dict[int, float]:
        return read_dates(self.dates, self.n_features_in_)

    def _term_table(self, inputs: list[InputName]) -> pd.DataFrame:
        return term_table(self._record(), inputs, getattr(self, "classes_", None))

    @property
    def _has_terms(self) -> bool:
        return bool(read_kinds(self.terms))

    @property
    def _learns_width(self) -> bool:
        return isinstance(self.gamma, str) and self.gamma in ("learn", "learn_per_input")

    @property
    def _magnified(self) -> bool:
        """Whether a prediction is the exponential or the square of the functions' sum."""
        return False

    def _check_arguments(self) -> None:
        super()._check_arguments()
        require_choice("solver", self.solver, ("sequential", "staged", "reestimate"))
        if self._precomputed and self.solver == "staged":
            raise ValueError("solver='staged' needs the inputs, which kernel='precomputed' does not give.")
        kinds = read_kinds(self.terms)
        if self._precomputed and kinds:
            raise ValueError("Terms need the inputs, which kernel='precomputed' does not give.")
        if self.kernel is None and not kinds:
            raise ValueError(
                "With kernel=None the model has only its terms; give some, such as terms=('linear',)."
            )
        if "seasons" in kinds and self.dates is None:
            raise ValueError("The terms 'seasons' need `dates`, which says which inputs are dates.")

    def _needs_dense(self) -> str | None:
        arguments = {
            "solver='staged'": self.solver == "staged",
            "gamma='learn_per_input'": isinstance(self.gamma, str) and self.gamma == "learn_per_input",
            "terms": bool(np.size(self.terms)),
            "variance='augmented'": getattr(self, "variance", None) == "augmented",
            "noise='varying'": getattr(self, "noise", None) == "varying",
        }
        return next((name for name, given in arguments.items() if given), super()._needs_dense())

    def _kernel_settings(self, gamma: float | Floats) -> KernelSettings:
        """A model without a kernel is one that is offered no centres."""
        return KernelSettings("rbf" if self.kernel is None else self.kernel, gamma, self.degree, self.coef0)

    def _other_solver(self) -> Solver | None:
        if self.solver != "reestimate":
            return None
        return partial(reestimate.maximise, tol=self.tol, max_sweeps=self.max_iter or _MOST_SWEEPS)

    def _reader(self, rows: Rows) -> Observer:
        """Return the way to read any block of these rows as `_observe` has read their sample."""
        raise NotImplementedError

    def _pose(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None,
        groups: ArrayLike | None,
        y_std: ArrayLike | None,
        workers: Workers,
    ) -> Posed:
        """Check the arguments and the data, and settle the kernel's width and the terms."""
        self._check_arguments()
        for stale in ("screened_products_", "tried_"):
            self.__dict__.pop(stale, None)
        if self.solver != "staged":
            X, y, weights = self._training_data(X, y, sample_weight)
            validation = self._validation(X, y, groups)
            return Posed(*self._candidates(X, y, weights, known_errors(y_std, len(y)), validation, workers))
        rows, sample, validation = read_rows(self, X, y, sample_weight, groups, y_std, workers)
        held = sample.rows
        parts, observed = self._candidates(held.X, held.y, held.weights, held.y_std, validation, workers)
        return Posed(parts, observed, LargeTable(rows, sample, self._reader(rows)))

    def _validation(self, X: Floats, y: Any, groups: ArrayLike | None) -> Validation:
        """Return the way in which the search for a width is to hold rows out."""
        cv, groups = (self.cv, groups) if self._learns_width else (None, None)
        return Validation.of(cv, X, y, groups, classes=is_classifier(self))

    def _candidates(
        self,
        X: Floats,
        y: Any,
        weights: Floats,
        y_std: Floats | None,
        validation: Validation,
        workers: Workers,
    ) -> tuple[list[Candidates], Observations]:
        rows, row = distinct_rows(X, weights, precomputed=self._precomputed)
        observed = self._observe(row, y, weights, y_std)
        if self._learns_width:
            gamma = learn_gamma(self, X[rows], observed, validation[np.flatnonzero(weights)])
        else:
            gamma = self._fixed_gamma(X if self._precomputed else X[rows], observed.totals)
        centres = rows[:0] if self.kernel is None else rows
        parts: list[Candidates] = [KernelCandidates(self._kernel_settings(gamma), X, rows, centres)]
        if self._has_terms:
            parts.append(self._offered_terms(X[rows], observed, workers))
        return parts, observed

    def _solve(self, posed: Posed, workers: Workers, min_alpha: float = 0.0, **options: Any) -> None:
        """Maximise the evidence, and set the fitted attributes. A small table has no need of stages."""
        parts, observed, table = posed
        if table is None or not table.needs_stages(len(observed.totals)):
            self._learn(parts, observed, workers, min_alpha, **options)
        else:
            bias = bool(self.fit_intercept)
            dictionary = Dictionary(parts, len(observed.totals), workers, bias=bias, scanned=False)
            rules = self._rules(options, min_alpha)
            learned, self.tried_ = learn_in_stages(table, dictionary, observed, rules)
            self._keep(learned, observed)
        if table is not None:
            self.relevance_ = table.sample.rows.numbers[self.relevance_]

    def _offered_terms(self, X: Floats, observed: Observations, workers: Workers) -> TermCandidates:
        offers = self._offers or Offers()
        if "products" in read_kinds(self.terms):
            self.screened_products_ = TermFunctions.of(offers.products(self, X, observed, workers))
        return offers.candidates(self, X, observed, workers)

    def _record(self) -> SparseModel:
        kernels = KernelFunctions(
            self._kernel_settings(self.gamma_), self.relevance_, self.relevance_vectors_
        )
        return SparseModel(
            functions=(kernels,) if self.term_functions_ is None else (kernels, self.term_functions_),
            weights=np.hstack([np.atleast_2d(self.dual_coef_), np.atleast_2d(self.term_coef_)]),
            intercept=np.atleast_1d(self.intercept_),
            **self._likelihood_fields(),
        )

    def _restore(self, model: SparseModel) -> None:
        super()._restore(model)
        kernels, one = cast(KernelFunctions, model.functions[0]), len(model.weights) == 1
        self.gamma_, self.relevance_, self.relevance_vectors_ = (
            kernels.kernel.gamma,
            kernels.rows,
            kernels.centres,
        )
        self.term_functions_ = cast(TermFunctions, model.functions[1]) if len(model.functions) > 1 else None
        weights = model.weights[0] if one else model.weights
        self.dual_coef_: Floats = weights[..., : len(kernels.rows)]
        self.term_coef_: Floats = weights[..., len(kernels.rows) :]
        self.intercept_: float | Floats = float(model.intercept[0]) if one else model.intercept
