"""One whole fit: from a dictionary, a likelihood and a solver to the fitted record, in the caller's units."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from bayes_prml.core import families as likelihoods
from bayes_prml.core.arrays import Floats, Ints, Mask, consecutive_slices
from bayes_prml.core.families.base import Likelihood
from bayes_prml.core.families.observations import Observations
from bayes_prml.core.solvers import sequential
from bayes_prml.core.solvers.posterior import Posterior
from bayes_prml.core.sparse.alternation import Solved, Solver, maximise_in_turn
from bayes_prml.core.sparse.model import SparseModel
from bayes_prml.core.sparse.penalty import solve_with_automatic_penalty
from bayes_prml.core.terms.dictionary import BIAS, Dictionary


@dataclass(frozen=True)
class Learned:
    """A fitted model, and how the fit went."""

    model: SparseModel
    sparsity: float
    log_evidence: float  # without the penalties
    n_iter: int
    converged: bool


@dataclass(frozen=True)
class Rules:
    """What is to be maximised, and how exactly."""

    likelihood: str
    options: dict[str, Any]  # for the likelihood
    sparsity: float | None  # None is the automatic penalty
    tol: float
    max_rounds: int
    min_alpha: float = 0.0  # bounds each precision but the bias's; for classes, which need no change of units

    @property
    def sequential(self) -> Solver:
        return partial(sequential.maximise, tol=self.tol, max_rounds=self.max_rounds)

    def problems(self, dictionary: Dictionary, observed: Observations) -> list[Likelihood]:
        return likelihoods.named(self.likelihood).problems(dictionary, observed, **self.options)


def learn(
    dictionary: Dictionary, observed: Observations, rules: Rules, solver: Solver | None = None
) -> Learned:
    """Fit by the `rules`, with the sequential solver unless another is given."""
    sparsity, solved = solve_all(
        rules.problems(dictionary, observed), observed, rules, solver or rules.sequential
    )
    problems, optima = [each.likelihood for each in solved], [each.optimum for each in solved]
    posteriors = [optimum.posterior for optimum in optima]
    return Learned(
        record(dictionary, rules.likelihood, problems, posteriors),
        sparsity,
        sum(problem.log_evidence(each) for problem, each in zip(problems, posteriors, strict=True))
        + observed.log_jacobian,
        max(optimum.n_iter for optimum in optima),
        all(optimum.converged for optimum in optima),
    )


def solve_all(
    problems: list[Likelihood], observed: Observations, rules: Rules, solver: Solver
) -> tuple[float, list[Solved]]:
    """Return the penalty for each function, and the optima under it."""
    picked = picked_weights(problems[0])

    def solve(penalty: float) -> list[Solved]:
        return [
            maximise_in_turn(each, penalty * picked, rules.min_alpha * picked, solver, rules.tol)
            for each in problems
        ]

    if rules.sparsity is None:
        return solve_with_automatic_penalty(problems, solve, observed.copies())
    return float(rules.sparsity), solve(rules.sparsity)


def picked_weights(problem: Likelihood) -> Floats:
    """Return 1 for each weight but a bias. That is not picked from among many, so it has no penalty."""
    return np.tile(np.arange(problem.dictionary.size) != BIAS, problem.n_outputs).astype(np.float64)


def record(
    dictionary: Dictionary, name: str, problems: list[Likelihood], posteriors: list[Posterior]
) -> SparseModel:
    """Lay the posteriors out output by output, over the functions that any of them kept."""
    first, has_bias = problems[0], dictionary.has_bias
    numbers = np.concatenate([k * first.n_weights + each.design.numbers for k, each in enumerate(posteriors)])
    outputs, functions = np.divmod(numbers, dictionary.size)
    kept, columns = _kept_in_callers_order(dictionary, functions)
    units = first.scale / np.concatenate([[1.0], *(part.units for part in dictionary.parts)])[functions]

    shape, place = (len(problems) * first.n_outputs, 1 + sum(map(len, kept))), (outputs, columns[functions])
    alpha, mean = np.full(shape, np.inf), np.zeros(shape)
    alpha[place] = np.concatenate([each.beta * each.ridges for each in posteriors]) / units**2
    mean[place] = np.concatenate([each.mean for each in posteriors]) * units
    chosen = tuple(part.functions(own) for part, own in zip(dictionary.parts, kept, strict=True))
    weights = mean[:, 1:]
    return SparseModel(
        functions=chosen,
        likelihood=name,
        weights=weights,
        intercept=mean[:, 0] + first.offset - weights @ np.concatenate([each.means for each in chosen]),
        alpha=alpha[:, 0 if has_bias else 1 :],
        covariance=_covariance(posteriors, units, np.isfinite(alpha), place, has_bias),
        has_bias=has_bias,
        offset=first.offset,
        **first.learned(posteriors[0]),
    )


def _kept_in_callers_order(dictionary: Dictionary, functions: Ints) -> tuple[list[Ints], Ints]:
    """Return each part's kept functions, sorted by label, and the column of the record for every function."""
    used = dictionary.by_part(np.unique(functions))
    kept = [own[np.argsort(part.labels[own])] for part, own in zip(dictionary.parts, used, strict=True)]
    order = np.concatenate([own + start for own, start in zip(kept, dictionary.starts, strict=False)])
    columns = np.zeros(dictionary.size, dtype=np.intp)
    columns[order] = np.arange(1, len(order) + 1)
    return kept, columns


def _covariance(
    posteriors: list[Posterior], units: Floats, active: Mask, place: tuple[Ints, Ints], has_bias: bool
) -> Floats:
    """Return the covariance of each output's bias and unpruned weights. A pruned bias gets a row of zeros."""
    covered = active.copy()
    covered[:, 0] = has_bias
    slots = (np.cumsum(covered) - 1).reshape(covered.shape)[place]
    covariance = np.zeros((covered.sum(), covered.sum()))
    runs = consecutive_slices(np.array([len(posterior.mean) for posterior in posteriors]))
    for posterior, own in zip(posteriors, runs, strict=True):
        covariance[np.ix_(slots[own], slots[own])] = posterior.covariance * np.outer(units[own], units[own])
    return covariance
