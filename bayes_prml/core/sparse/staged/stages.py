"""Grows a sparse model on ever more rows. Each stage keeps its best functions, and tries fresh ones beside them.

A stage makes one dear pass, for the products of all its candidates with each other. The sequential solver then chooses
among those without the rows. Unless the noise is Gaussian that is only an approximation, so in the end the solver runs
once more on the few that were chosen, with a cheap pass for each of Newton's steps.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.families.base import Family, Own
from bayes_prml.core.progress import announce
from bayes_prml.core.solvers import sequential
from bayes_prml.core.solvers.effort import STARTING, Solver
from bayes_prml.core.solvers.objective import Objective
from bayes_prml.core.solvers.posterior import Optimum, Posterior
from bayes_prml.core.solvers.scores import score
from bayes_prml.core.sparse.alternation import Solved, own_turn
from bayes_prml.core.sparse.record import noise_record
from bayes_prml.core.sparse.spec import Spec
from bayes_prml.core.sparse.staged.expansion import Observer, Problem
from bayes_prml.core.sparse.staged.fresh import fresh_candidates, were_too_few
from bayes_prml.core.sparse.staged.rows import Rows
from bayes_prml.core.sparse.staged.sums import ByPasses, ExpandedSums, Quadratic, Weights
from bayes_prml.core.terms.dictionary import BIAS
from bayes_prml.core.workers import Workers

_MOST_TURNS = 10
# The nats that an attempt may lose, since its evidence is only rough.
_SETBACK = 2.0
# A stage is attempted again while it lowers the loss by this share. Past so many rows an attempt is dear, and has to
# earn more in proportion, up to five times as much.
_WORTH_AN_ATTEMPT, _MANY_ROWS, _MOST_ATTEMPTS = 0.02, 50_000, 8


class Stage(NamedTuple):
    rows: Rows
    share: float  # of those rows
    size: int  # the number of rows, roughly


@dataclass(frozen=True)
class Grown(Solved):
    """A model whose likelihood is the sample's, and whose weights are numbered as in the sample's dictionary."""

    tried: Ints  # the weights among which it is an optimum


@dataclass(frozen=True)
class Stages:
    """The stages of problem `number`. The `objective` is the sample's, so its arrays cover every candidate."""

    spec: Spec
    number: int
    objective: Objective
    observe: Observer

    def grow(self, model: Grown, stage: Stage, *, last: bool) -> Grown:
        """Return a better model, fitted to the rows of this stage. Only the `last` stage's is an exact optimum."""
        if model.likelihood.is_one_quadratic:
            inherited = len(model.optimum.posterior.mean)
            model, sums = self._widen(model, stage, seed=stage.size, last=last)
            if last and were_too_few(len(model.tried), inherited, len(model.optimum.posterior.mean)):
                model, sums = self._widen(model, stage, seed=stage.size + 1, last=last)
        else:
            model, sums = self._widen_repeatedly(self._at_mode(model, stage), stage, last=last)
        return self._polish(model, sums, stage) if last else model

    def _widen_repeatedly(self, model: Grown, stage: Stage, *, last: bool) -> tuple[Grown, Quadratic]:
        """Around an improved model the likelihood has another curvature, under which other functions pay."""
        for attempt in range(_MOST_ATTEMPTS):
            wider, sums = self._widen(model, stage, seed=stage.size + attempt, last=last)
            before, found = self._height(model), self._at_mode(wider, stage)
            # An expansion knows nothing of the rows that are fitted well, and may delete the weights that fit them.
            if self._height(found) < before - _SETBACK:
                return replace(model, tried=wider.tried), sums
            model, totals = found, sums.expansion
            # For classes the scale is the log loss, which is small where they are rare or well apart.
            scale = min(totals.n_observations, abs(totals.value))
            if (
                self._height(found)
                < before + _WORTH_AN_ATTEMPT * np.clip(stage.size / _MANY_ROWS, 1, 5) * scale
            ):
                break
        return model, sums

    def _at_mode(self, model: Grown, stage: Stage) -> Grown:
        """Refit any own parameters, and move the weights near to their mode under the true likelihood."""
        old = model.optimum.posterior
        likelihood, kept = _with_own_parameters(model.likelihood, old), old.design.numbers
        near = _carried(self._by_passes(likelihood, old, stage, kept, None), kept, old)
        return Grown(likelihood, renumbered(replace(model.optimum, posterior=near), kept), model.tried)

    def _height(self, model: Grown) -> float:
        return self.objective(model.optimum.posterior)

    def _widen(self, model: Grown, stage: Stage, *, seed: int, last: bool) -> tuple[Grown, Quadratic]:
        """Choose roughly among the model's functions and fresh ones. Also return the sums over them all."""
        likelihood, old = model.likelihood, model.optimum.posterior
        members = np.union1d(old.design.numbers, fresh_candidates(likelihood, old, seed, last=last))
        announce(f"RVM stage of {stage.size:,} rows: {len(old.mean)} weights, {len(members)} candidates")
        problem, at = self._problem(likelihood, old, stage, members), np.zeros(len(members))
        at[members.searchsorted(old.design.numbers)] = old.mean
        if self.spec.response.classes is not None:
            guide = self._problem(likelihood, old, stage, old.design.numbers)
            problem = replace(problem, thinning=partial(guide.chances, at=old.mean))
        sums = Quadratic(problem.expand(stage.rows, at), likelihood.noise, likelihood.dictionary.workers)
        return self._climb(
            model, sums, members, replace(STARTING, tol=max(self.spec.solver.tol, STARTING.tol))
        ), sums

    def _climb(self, model: Grown, sums: ExpandedSums, members: Ints, solver: Solver) -> Grown:
        objective, start = self._objective(sums, members), _carried(sums, members, model.optimum.posterior)
        found = sequential.maximise(objective, solver, start)
        found = replace(found, n_iter=model.optimum.n_iter + found.n_iter)
        return Grown(model.likelihood, renumbered(found, members), members)

    def _polish(self, model: Grown, wide: Quadratic, stage: Stage) -> Grown:
        """Climb to the optimum under the true likelihood."""
        likelihood, rough, members = model.likelihood, model.optimum.posterior, model.tried
        if likelihood.is_one_quadratic:
            # The squared errors keep more digits if they are summed near the optimum.
            problem = self._problem(likelihood, rough, stage, members)
            expansion = problem.expand(stage.rows, rough.at_rows.at, wide.expansion.hessian)
            sums: ExpandedSums = Quadratic(expansion, likelihood.noise, likelihood.dictionary.workers)
        else:
            biases = BIAS + likelihood.dictionary.size * np.arange(likelihood.n_outputs)
            listed = self._shortlist(wide, members, _carried(wide, members, rough), biases)
            members = members[listed]
            sums = self._by_passes(likelihood, rough, stage, members, wide.expansion.among(listed))
        return self._climb(model, sums, members, self.spec.solver)

    def _by_passes(
        self, likelihood: Family, model: Posterior, stage: Stage, members: Ints, hessian: Floats | None
    ) -> ByPasses:
        expand = partial(self._problem(likelihood, model, stage, members).expand, stage.rows)
        return ByPasses(expand, len(members), hessian, likelihood.dictionary.workers)

    def _shortlist(self, sums: ExpandedSums, members: Ints, posterior: Posterior, biases: Ints) -> Ints:
        """Return the positions of the kept weights, the biases, and the pruned ones that were nearest to being kept."""
        scores = score(self._objective(sums, members), posterior, np.arange(len(members)))
        nearest = np.argsort(-np.where(scores.active, -np.inf, scores.priority), kind="stable")
        listed = scores.active | np.isin(members, biases)
        listed[nearest[: 5 + len(posterior.mean) // 8]] = True
        return np.flatnonzero(listed)

    def _objective(self, sums: ExpandedSums, members: Ints) -> Objective:
        return Objective(sums, self.objective.penalties[members], self.objective.floors[members])

    def _problem(self, likelihood: Family, posterior: Posterior, stage: Stage, members: Ints) -> Problem:
        dictionary = likelihood.dictionary
        outputs, functions = np.divmod(members, dictionary.size)
        used = np.union1d([BIAS], functions)
        parameters = likelihood.parameters(posterior) if likelihood.has_own_parameters else {}
        noise = noise_record(likelihood)
        log_noise = None if noise is None else partial(noise.output, workers=Workers())
        return Problem(
            self.spec.response,
            self.number,
            Own(likelihood.offset, likelihood.scale, parameters, log_noise),
            self.observe,
            stage.share,
            tuple(
                part.functions(each)
                for part, each in zip(dictionary.parts, dictionary.by_part(used), strict=True)
            ),
            used.searchsorted(functions),
            outputs,
        )


def _carried(sums: ExpandedSums, members: Ints, other: Posterior) -> Posterior:
    """Return the posterior with the ridges of one whose weights are numbered as in the dictionary."""
    return sums.posterior(Weights(members.searchsorted(other.design.numbers)), other.ridges, other.mean)


def renumbered(optimum: Optimum, members: Ints) -> Optimum:
    """Number the weights as in the dictionary."""
    posterior = optimum.posterior
    return replace(optimum, posterior=replace(posterior, design=Weights(members[posterior.design.numbers])))


def _with_own_parameters(likelihood: Family, model: Posterior) -> Family:
    """Fit a family's own parameters to the sample, under the functions and the precisions of `model`."""
    if not likelihood.has_own_parameters:
        return likelihood
    posterior = likelihood.posterior(likelihood.design(model.design.numbers), model.ridges, model.mean)
    for _ in range(_MOST_TURNS):
        likelihood, posterior, _gain, reselected = own_turn(likelihood, posterior, STARTING, STARTING.tol)
        if not reselected:
            break
    return likelihood
