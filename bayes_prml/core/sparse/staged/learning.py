"""One whole staged fit: from a sample in memory, through ever more of the table, to the fitted record."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from bayes_prml.core.families.observations import Observations
from bayes_prml.core.solvers.objective import Objective
from bayes_prml.core.solvers.posterior import Optimum
from bayes_prml.core.sparse.diagnostics import Tried
from bayes_prml.core.sparse.learning import Learned, Rules, picked_weights, record, solve_all
from bayes_prml.core.sparse.staged.expansion import Observer
from bayes_prml.core.sparse.staged.rows import LocalRows, Rows
from bayes_prml.core.sparse.staged.sample import Sample
from bayes_prml.core.sparse.staged.stages import ROUGH_ROUNDS, ROUGH_TOL, Grown, Stage, Stages, renumbered
from bayes_prml.core.terms.candidates import KernelCandidates
from bayes_prml.core.terms.dictionary import BIAS, Dictionary
from bayes_prml.core.terms.effects import TermCandidates
from bayes_prml.core.terms.factors import TermFunctions
from bayes_prml.core.workers import Workers

# The sequential solver fits this many distinct rows by itself, with a kernel on each.
FIRST_ROWS = 2000
_GROWTH = 4


@dataclass(frozen=True)
class LargeTable:
    rows: Rows
    sample: Sample
    observe: Observer

    def needs_stages(self, n_distinct: int) -> bool:
        """Say whether the first stage would leave any row out, given the number of distinct rows in the sample."""
        return n_distinct > FIRST_ROWS or self.sample.n_rows > len(self.sample.rows.numbers)


def learn_in_stages(
    table: LargeTable, dictionary: Dictionary, observed: Observations, rules: Rules
) -> tuple[Learned, Tried]:
    """Fit the whole table. `dictionary` and `observed` are those of its sample, and so are the model's row numbers."""
    problems = rules.problems(dictionary, observed)
    sparsity, starts = _first_stage(dictionary, observed, rules)
    picked, stages, models = picked_weights(problems[0]), _stages(table, dictionary.workers), []
    for number, (problem, start) in enumerate(zip(problems, starts, strict=True)):
        objective = Objective(problem, sparsity * picked, rules.min_alpha * picked)
        solver = Stages(rules, number, objective, observed.n_classes > 0, table.observe)
        model = Grown(problem, start, start.posterior.design.numbers)
        for stage in stages:
            model = solver.grow(model, stage, last=stage is stages[-1])
        models.append(model)

    posteriors = [model.optimum.posterior for model in models]
    totals = posteriors[0].at_rows
    change_of_units = totals.log_jacobian - totals.n_observations * np.log(problems[0].scale)
    learned = Learned(
        record(dictionary, rules.likelihood, [model.likelihood for model in models], posteriors),
        sparsity,
        float(sum(each.log_evidence for each in posteriors) + change_of_units),
        max(model.optimum.n_iter for model in models),
        all(model.optimum.converged for model in models),
    )
    return learned, _tried(dictionary, models, table.sample)


def _first_stage(dictionary: Dictionary, observed: Observations, rules: Rules) -> tuple[float, list[Optimum]]:
    """Fit a few of the sample's rows roughly, with every candidate on them. Return the penalty and the optima."""
    some = np.sort(np.random.default_rng(0).permutation(dictionary.n_rows)[:FIRST_ROWS])
    options = rules.options
    parts = [part.at(some) for part in cast(list[KernelCandidates | TermCandidates], dictionary.parts)]
    small = Dictionary(parts, len(some), dictionary.workers, bias=dictionary.has_bias)
    if options.get("noise_inputs") is not None:
        options = options | {"noise_inputs": options["noise_inputs"][some]}
    few = observed[np.flatnonzero(np.isin(observed.row, some))]
    rough = replace(rules, options=options, tol=ROUGH_TOL, max_rounds=ROUGH_ROUNDS)
    problems = rough.problems(small, few)
    sparsity, solved = solve_all(problems, few, rough, rough.sequential)

    centres, terms = 1 + some[: small.starts[1] - 1], np.arange(dictionary.starts[1], dictionary.size)
    firsts = dictionary.size * np.arange(problems[0].n_outputs)[:, None]
    numbers = (firsts + np.concatenate([[BIAS], centres, terms])).ravel()
    return sparsity, [renumbered(each.optimum, numbers) for each in solved]


def _stages(table: LargeTable, workers: Workers) -> list[Stage]:
    """Return the stages after the first, each with about four times the rows of the one before.

    The sample serves the small ones. A small share of every block would cost more in sums than in rows, so a table
    far larger than the sample has a longer leap from that.
    """
    n_rows, sample = table.sample.n_rows, table.sample.rows
    local, held = LocalRows(sample, workers), len(sample.numbers)
    shares = [share for share in 1 / _GROWTH ** np.arange(3) if share == 1 or share * n_rows > held]
    stages = [Stage(table.rows, float(share), int(share * n_rows)) for share in shares]
    size = min(stages[-1].size // _GROWTH, held)
    while size >= FIRST_ROWS:
        stages.append(Stage(local, size / held, size))
        size //= _GROWTH
    return stages[::-1]


def _tried(dictionary: Dictionary, models: list[Grown], sample: Sample) -> Tried:
    n_weights = models[0].likelihood.n_weights
    offered = np.zeros((len(models), n_weights), dtype=bool)
    for own, model in zip(offered, models, strict=True):
        own[model.tried] = True
    offered = offered.reshape(-1, dictionary.size)
    functions = 1 + np.flatnonzero(offered[:, 1:].any(axis=0))
    centres, *terms = dictionary.by_part(functions)
    return Tried(
        sample.rows.numbers[dictionary.parts[0].labels[centres]],
        cast(TermFunctions, dictionary.parts[1].functions(terms[0])) if terms else TermFunctions.of([]),
        offered[:, functions],
    )
