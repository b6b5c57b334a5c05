"""The terms of a `Spec`: kernels on the training rows, the columns themselves, and the effects of single inputs."""

from dataclasses import dataclass, replace
from typing import Any, Protocol, cast

from scipy.sparse import issparse

from bayes_prml.core.arrays import Floats
from bayes_prml.core.families.observations import Observations
from bayes_prml.core.families.response import Response
from bayes_prml.core.kernels.settings import WITH_GAMMA, KernelSettings, resolved_gamma
from bayes_prml.core.solvers.effort import STARTING
from bayes_prml.core.sparse.learning import learn
from bayes_prml.core.sparse.spec import Prior, Spec
from bayes_prml.core.terms.candidates import Candidates, ColumnCandidates, KernelCandidates
from bayes_prml.core.terms.dictionary import Dictionary
from bayes_prml.core.terms.effects import KINDS, TermCandidates, single_input_terms
from bayes_prml.core.terms.factors import Term
from bayes_prml.core.terms.interactions import promising_products
from bayes_prml.core.terms.sparse_columns import SparseColumnCandidates
from bayes_prml.core.units import in_units, unit_of
from bayes_prml.core.workers import Workers

_SCREENING_PENALTY = 2.0
# The second round looks for the products that the strongest ones were hiding.
_SCREENING_ROUNDS = 2


class WidthRule(Protocol):
    @property
    def per_input(self) -> bool: ...

    def __call__(self, spec: Spec, observed: Observations) -> "tuple[float | Floats, WidthRule | None]":
        """Return γ, and a rule by which a fold can find its own, if this one has learned much from the targets."""


@dataclass(frozen=True, eq=False)
class Kernels:
    """A kernel on each distinct row. With the `name` None there is none, and the other fields are only recorded."""

    name: Any = "rbf"  # as in `KernelSettings`
    gamma: float | Floats | str | WidthRule = "scale"
    degree: int = 3
    coef0: float = 1.0
    unit: float | Floats = 1.0  # of the inputs, for a γ that is a number

    @property
    def precomputed(self) -> bool:
        return isinstance(self.name, str) and self.name == "precomputed"

    def settled(self, spec: Spec, observed: Observations) -> "tuple[Kernels, Kernels]":
        """Return these kernels with a number for γ, and those that a fold of the same rows is to have."""
        rule, unit = self.gamma, self.unit
        if callable(rule):
            unit = unit_of(observed.inputs, per_input=rule.per_input)
            gamma, again = rule(spec, replace(observed, X=in_units(observed.X, unit)))
            found = replace(self, gamma=gamma, unit=unit)
            return found, found if again is None else replace(self, gamma=again)
        if not isinstance(rule, str):
            return self, self
        if rule == "scale" and self.name in (*WITH_GAMMA, "linear", None):
            unit = unit_of(observed.inputs)
        X = observed.X if self.precomputed else in_units(observed.inputs, unit)
        gamma = resolved_gamma(rule, X, observed.totals, precomputed=self.precomputed)
        return replace(self, gamma=gamma, unit=unit), self

    def candidates(self, spec: Spec, observed: Observations, workers: Workers) -> Candidates:
        """The kernels must be `settled`."""
        name, gamma = "rbf" if self.name is None else self.name, cast(Floats, self.gamma)
        settings = KernelSettings(name, gamma, self.degree, self.coef0, self.unit)
        rows = observed.first
        return KernelCandidates(settings, observed.X, rows, rows[:0] if self.name is None else rows)


@dataclass(frozen=True)
class Columns:
    """Each column of X, less its mean if there is a bias."""

    def candidates(self, spec: Spec, observed: Observations, workers: Workers) -> Candidates:
        kind: Any = SparseColumnCandidates if issparse(observed.X) else ColumnCandidates
        found: Candidates = kind(observed.X, observed.first, observed.totals, centre=spec.prior.bias)
        return found


@dataclass(frozen=True)
class Effects:
    """Lines, steps, bends and waves in single inputs, and products of two, by the `kinds` of `terms.effects`."""

    kinds: tuple[str, ...]

    def candidates(self, spec: Spec, observed: Observations, workers: Workers) -> Candidates:
        X = observed.inputs
        offered = single_input_terms(X, self.kinds, spec.dates, magnified=spec.response.magnified)
        if "products" in self.kinds:
            offered += _screened_products(spec, observed, workers)
        return TermCandidates(offered, X, observed.totals if spec.prior.bias else None, workers)


def _screened_products(spec: Spec, observed: Observations, workers: Workers) -> list[Term]:
    """Return the products that a rough fit of the single inputs' terms leaves a need for."""
    X, magnified, found = observed.inputs, spec.response.magnified, list[Term]()
    singles = single_input_terms(X, KINDS, spec.dates, magnified=magnified)
    for _ in range(_SCREENING_ROUNDS if singles else 0):
        residuals, curvatures = _left_over(singles + found, observed, spec.response, workers)
        promising, known = (
            promising_products(X, residuals, curvatures, spec.dates, magnified=magnified),
            {*found},
        )
        if not (new := [term for term in promising if term not in known]):
            break
        found += new
    return found


def _left_over(
    terms: list[Term], observed: Observations, response: Response, workers: Workers
) -> tuple[Floats, Floats]:
    """Return the residuals and the curvatures of a rough fit of these terms, each of shape (outputs, N)."""
    X, totals = observed.inputs, observed.totals
    if not observed.n_classes:
        observed, response = (
            replace(observed, y=response.rough_outputs(observed), known=None),
            Response(),
        )
    dictionary = Dictionary([TermCandidates(terms, X, totals, workers)], len(X), workers, bias=True)
    model = learn(Spec((), response, Prior(sparsity=_SCREENING_PENALTY), STARTING), dictionary, observed)
    if not observed.n_classes:
        return (observed.sums(observed.y) - totals * model.mean(X, workers))[None], totals[None]
    chances = model.predictive(X, workers).probabilities().T[-len(model.weights) :]
    return observed.class_counts()[-len(chances) :] - totals * chances, totals * chances * (1 - chances)
