"""Maximises the evidence over a dictionary whose rows are all in memory."""

from dataclasses import replace

import numpy as np

from bayes_prml.core.arrays import Floats
from bayes_prml.core.families.base import Family
from bayes_prml.core.families.observations import Observations
from bayes_prml.core.sparse.alternation import Solved, maximise_in_turn
from bayes_prml.core.sparse.diagnostics import Diagnostics
from bayes_prml.core.sparse.model import SparseModel
from bayes_prml.core.sparse.penalty import solve_with_automatic_penalty
from bayes_prml.core.sparse.record import record
from bayes_prml.core.sparse.spec import Spec
from bayes_prml.core.terms.dictionary import BIAS, Dictionary


def learn(spec: Spec, dictionary: Dictionary, observed: Observations) -> SparseModel:
    sparsity, solved = solve_all(spec, dictionary, observed)
    evidence = sum(each.likelihood.log_evidence(each.optimum.posterior) for each in solved)
    return recorded(spec, solved, sparsity, evidence + observed.log_jacobian)


def solve_all(spec: Spec, dictionary: Dictionary, observed: Observations) -> tuple[float, list[Solved]]:
    """Return the penalty for each function, and each problem's optimum under it."""
    problems, prior = spec.response.problems(dictionary, observed), spec.prior
    penalised = penalised_weights(problems[0])

    def solve(penalty: float) -> list[Solved]:
        return [
            maximise_in_turn(each, penalty * penalised, prior.min_alpha * penalised, spec.solver)
            for each in problems
        ]

    if prior.sparsity is None:
        return solve_with_automatic_penalty(problems, solve, observed.copies())
    return float(prior.sparsity), solve(prior.sparsity)


def penalised_weights(problem: Family) -> Floats:
    """Return 1 for each weight but a bias, which is not picked from among many."""
    return np.tile(np.arange(problem.dictionary.size) != BIAS, problem.n_outputs).astype(np.float64)


def recorded(spec: Spec, solved: list[Solved], sparsity: float, log_evidence: float) -> SparseModel:
    """Return the record of these optima, with how they were reached."""
    optima = [each.optimum for each in solved]
    n_iter, converged = max(each.n_iter for each in optima), all(each.converged for each in optima)
    model = record(
        spec.response.likelihood, [each.likelihood for each in solved], [each.posterior for each in optima]
    )
    return replace(model, diagnostics=Diagnostics(log_evidence, sparsity, n_iter, converged))
