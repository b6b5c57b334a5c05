"""An RVM's `terms` and `dates`: reading those arguments, and settling which terms a fit is offered."""

from collections.abc import Hashable, Mapping
from numbers import Integral
from typing import Any

from bayes_prml.core import families as likelihoods
from bayes_prml.core.arrays import Floats
from bayes_prml.core.families.observations import Observations
from bayes_prml.core.sparse.drift import Drift, drift_rate
from bayes_prml.core.sparse.learning import Rules, learn
from bayes_prml.core.sparse.model import SparseModel
from bayes_prml.core.terms import interactions
from bayes_prml.core.terms.dictionary import Dictionary
from bayes_prml.core.terms.effects import KINDS, TermCandidates, single_input_terms
from bayes_prml.core.terms.factors import WAVE, Term, TermFunctions
from bayes_prml.core.workers import Workers
from bayes_prml.estimators.validation import require_choice, require_number

_ROUGH_TOL, _ROUGH_SPARSITY, _ROUGH_ROUNDS = 0.1, 2.0, 30
# The second round looks for the products that the strongest ones were hiding.
_ROUNDS = 2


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


def drifts(
    model: SparseModel, X: Floats, observed: Observations, dates: Mapping[int, float], workers: Workers
) -> tuple[Drift, ...]:
    """Measure how the level has wandered with each date, once the seasons and the other inputs are taken off it."""
    found, rough = [], likelihoods.named(model.likelihood).rough_outputs(observed)
    for column in dates:
        levels, terms = observed.means(rough) - model.output(X, workers), model.functions[-1]
        if isinstance(terms, TermFunctions):
            own = (terms.first.columns == column) & (terms.first.shapes != WAVE)
            levels += terms.combine(own * model.weights[0, model.weights.shape[1] - len(own) :], X, workers)
        rate = drift_rate(X[:, column], levels, observed.totals)
        found.append(Drift(column, float(X[:, column].max()), rate))
    return tuple(found)


class Offers:
    """The terms that fits to one set of distinct rows are offered. A search fits the same rows many times."""

    def __init__(self) -> None:
        self._singles: dict[Hashable, list[Term]] = {}
        self._products: list[Term] | None = None
        self._last: dict[Hashable, TermCandidates] = {}  # Their values are large, so only one set is kept.

    def singles(self, model: Any, X: Floats, kinds: tuple[str, ...]) -> list[Term]:
        if (key := (kinds, model._magnified)) not in self._singles:
            self._singles[key] = single_input_terms(X, kinds, model._dated, magnified=model._magnified)
        return self._singles[key]

    def products(self, model: Any, X: Floats, observed: Observations, workers: Workers) -> list[Term]:
        """The pairs of inputs that matter on one scale of the targets serve for the others too."""
        if self._products is None:
            self._products = _screened_products(model, self.singles(model, X, KINDS), X, observed, workers)
        return self._products

    def candidates(self, model: Any, X: Floats, observed: Observations, workers: Workers) -> TermCandidates:
        kinds = read_kinds(model.terms)
        if (key := (kinds, model._magnified)) not in self._last:
            products = self.products(model, X, observed, workers) if "products" in kinds else []
            frequencies = observed.totals if model.fit_intercept else None
            self._last = {
                key: TermCandidates(self.singles(model, X, kinds) + products, X, frequencies, workers)
            }
        return self._last[key]


def _screened_products(
    model: Any, singles: list[Term], X: Floats, observed: Observations, workers: Workers
) -> list[Term]:
    """Return the products that a rough fit of the `singles` to the distinct rows X leaves a need for."""
    found: list[Term] = []
    for _ in range(_ROUNDS if singles else 0):
        left_over = _left_over(singles + found, X, observed, model._likelihood, workers)
        promising = interactions.promising_products(X, *left_over, model._dated, magnified=model._magnified)
        known = {*found}
        if not (new := [term for term in promising if term not in known]):
            break
        found += new
    return found


def _left_over(
    terms: list[Term], X: Floats, observed: Observations, likelihood: str, workers: Workers
) -> tuple[Floats, Floats]:
    """Return the residuals and the curvatures of a rough fit of these terms, each of shape (outputs, N)."""
    classes, totals = likelihood in ("bernoulli", "softmax", "ovr"), observed.totals
    if not classes:
        rough = likelihoods.named(likelihood).rough_outputs(observed)
        observed, likelihood = Observations(observed.row, rough, observed.weights), "gaussian"
    dictionary = Dictionary([TermCandidates(terms, X, totals, workers)], len(X), workers, bias=True)
    model = learn(
        dictionary, observed, Rules(likelihood, {}, _ROUGH_SPARSITY, _ROUGH_TOL, _ROUGH_ROUNDS)
    ).model
    if not classes:
        return (observed.sums(observed.y) - totals * model.mean(X, workers))[None], totals[None]
    first = 1 if likelihood == "bernoulli" else 0
    chances = model.predictive(X, workers).probabilities().T[first:]
    return observed.class_counts()[first:] - totals * chances, totals * chances * (1 - chances)
