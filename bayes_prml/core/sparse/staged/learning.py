"""One whole staged fit: from a sample in memory, through ever more of the table, to the fitted record."""

from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np

from bayes_prml.core.data import Data
from bayes_prml.core.families.observations import Observations
from bayes_prml.core.families.response import Response
from bayes_prml.core.solvers.effort import STARTING
from bayes_prml.core.solvers.objective import Objective
from bayes_prml.core.solvers.posterior import Optimum
from bayes_prml.core.sparse.diagnostics import Tried
from bayes_prml.core.sparse.learning import penalised_weights, recorded, solve_all
from bayes_prml.core.sparse.model import SparseModel
from bayes_prml.core.sparse.spec import Spec
from bayes_prml.core.sparse.staged.rows import LocalRows
from bayes_prml.core.sparse.staged.sample import LargeTable
from bayes_prml.core.sparse.staged.stages import Grown, Stage, Stages, renumbered
from bayes_prml.core.terms.candidates import KernelCandidates
from bayes_prml.core.terms.dictionary import BIAS, Dictionary
from bayes_prml.core.terms.effects import TermCandidates
from bayes_prml.core.terms.factors import TermFunctions
from bayes_prml.core.workers import Workers

# The sequential solver fits this many distinct rows by itself, with a kernel on each.
FIRST_ROWS = 2000
_GROWTH = 4


def needs_stages(table: LargeTable, n_distinct: int) -> bool:
    """Say whether the first stage would leave any row out, given the number of distinct rows in the sample."""
    return n_distinct > FIRST_ROWS or table.n_rows > len(table.sample)


def learn_in_stages(
    spec: Spec, dictionary: Dictionary, observed: Observations, table: LargeTable, copies: float
) -> SparseModel:
    """Fit the whole table. `dictionary` and `observed` are those of its sample, and so are the model's row numbers."""
    least = table.least_positive_target() if spec.response.transform == "sqrt" else np.inf
    observe = partial(_observe, spec.response, copies, least)
    problems = spec.response.problems(dictionary, observed)
    sparsity, starts = _first_stage(spec, dictionary, observed, problems[0].n_outputs)
    penalised, stages, models = penalised_weights(problems[0]), _stages(table, dictionary.workers), []
    for number, (problem, start) in enumerate(zip(problems, starts, strict=True)):
        objective = Objective(problem, sparsity * penalised, spec.prior.min_alpha * penalised)
        solver, grown = (
            Stages(spec, number, objective, observe),
            Grown(problem, start, start.posterior.design.numbers),
        )
        for stage in stages:
            grown = solver.grow(grown, stage, last=stage is stages[-1])
        models.append(grown)
    totals = models[0].optimum.posterior.at_rows
    change_of_units = totals.log_jacobian - totals.n_observations * np.log(problems[0].scale)
    evidence = float(sum(each.optimum.posterior.log_evidence for each in models) + change_of_units)
    model = recorded(spec, [*models], sparsity, evidence)
    return replace(
        model, diagnostics=replace(model.diagnostics, tried=_tried(dictionary, models, table.sample))
    )


def _observe(response: Response, copies: float, least: float, block: Data) -> Observations:
    return response.scaled(Observations.of(block, merged=False), copies, least)


def _first_stage(
    spec: Spec, dictionary: Dictionary, observed: Observations, n_outputs: int
) -> tuple[float, list[Optimum]]:
    """Fit a few of the sample's rows roughly, with every candidate on them. Return the penalty and the optima."""
    some = np.sort(np.random.default_rng(0).permutation(dictionary.n_rows)[:FIRST_ROWS])
    parts = [part.at(some) for part in cast(list[KernelCandidates | TermCandidates], dictionary.parts)]
    small = Dictionary(parts, len(some), dictionary.workers, bias=dictionary.has_bias)
    few = observed[np.flatnonzero(np.isin(observed.row, some))]
    sparsity, solved = solve_all(replace(spec, solver=STARTING), small, few)
    centres, terms = 1 + some[: small.starts[1] - 1], np.arange(dictionary.starts[1], dictionary.size)
    firsts = dictionary.size * np.arange(n_outputs)[:, None]
    numbers = (firsts + np.concatenate([[BIAS], centres, terms])).ravel()
    return sparsity, [renumbered(each.optimum, numbers) for each in solved]


def _stages(table: LargeTable, workers: Workers) -> list[Stage]:
    """Return the stages after the first, each with about four times the rows of the one before.

    The sample serves the small ones. A small share of every block would cost more in sums than in rows, so a table
    far larger than the sample has a longer leap from that.
    """
    n_rows, sample = table.n_rows, table.sample
    local, held = LocalRows(sample, workers), len(sample.numbers)
    shares = [share for share in 1 / _GROWTH ** np.arange(3) if share == 1 or share * n_rows > held]
    stages = [Stage(table.rows, float(share), int(share * n_rows)) for share in shares]
    size = min(stages[-1].size // _GROWTH, held)
    while size >= FIRST_ROWS:
        stages.append(Stage(local, size / held, size))
        size //= _GROWTH
    return stages[::-1]


def _tried(dictionary: Dictionary, models: list[Grown], sample: Data) -> Tried:
    n_weights = models[0].likelihood.n_weights
    offered = np.zeros((len(models), n_weights), dtype=bool)
    for own, model in zip(offered, models, strict=True):
        own[model.tried] = True
    offered = offered.reshape(-1, dictionary.size)
    functions = 1 + np.flatnonzero(offered[:, 1:].any(axis=0))
    centres, *terms = dictionary.by_part(functions)
    return Tried(
        sample.numbers[dictionary.parts[0].labels[centres]],
        cast(TermFunctions, dictionary.parts[1].functions(terms[0])) if terms else TermFunctions.of([]),
        offered[:, functions],
    )
