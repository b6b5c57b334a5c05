"""Grows a sparse model on ever more rows. Each stage keeps its best functions, and tries fresh ones beside them.

A stage makes one dear pass, for the products of all its candidates with each other. The sequential solver then chooses
among those without the rows. Unless the noise is Gaussian that is only an approximation, so the solver runs once more on
the few that were chosen, with a cheap pass for each of Newton's steps.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.progress import announce
from bayes_prml.core.rvm.alternation import is_optimal
from bayes_prml.core.rvm.dictionary import BIAS
from bayes_prml.core.rvm.likelihood import Likelihood
from bayes_prml.core.rvm.posterior import Optimum, Posterior
from bayes_prml.core.rvm.solvers import sequential
from bayes_prml.core.rvm.solvers.objective import Objective
from bayes_prml.core.rvm.solvers.scores import score
from bayes_prml.core.rvm.staged.expansion import Observer, Problem
from bayes_prml.core.rvm.staged.fresh import fresh_candidates
from bayes_prml.core.rvm.staged.rows import Rows
from bayes_prml.core.rvm.staged.sums import ByPasses, ExpandedSums, Quadratic, Weights

ROUGH_TOL, ROUGH_ROUNDS = 0.1, 30
_MOST_REFITS = 30


class Stage(NamedTuple):
    rows: Rows
    share: float  # of those rows
    size: int  # the number of rows, roughly


@dataclass(frozen=True)
class Grown:
    """A model whose weights are numbered as in the sample's dictionary."""

    likelihood: Likelihood  # of the sample, with the own parameters
    optimum: Optimum
    tried: Ints  # the weights among which it is an optimum


@dataclass(frozen=True)
class Stages:
    """The stages of problem `number` under the likelihood `name`. The arrays cover all the sample's candidates."""

    name: str
    number: int
    n_functions: int
    observe: Observer
    charges: Floats
    floors: Floats
    tol: float
    max_rounds: int

    def grow(self, model: Grown, stage: Stage, *, last: bool) -> Grown:
        """Return a better model, fitted to the rows of this stage."""
        old = model.optimum.posterior
        likelihood = _with_own_parameters(model.likelihood, old)
        exact = likelihood.quadratic and not likelihood.has_own_parameters
        if not exact:  # An expansion is only as good as the point that it is made around.
            old = self._settle(likelihood, stage, old, old.design.numbers, last=False, climb=False).posterior
        members = np.union1d(old.design.numbers, fresh_candidates(likelihood, old, stage.size))
        announce(f"RVM stage of {stage.size:,} rows: {len(old.mean)} weights, {len(members)} candidates")
        problem, at = self._problem(likelihood, old, stage, members), np.zeros(len(members))
        at[members.searchsorted(old.design.numbers)] = old.mean
        expansion, workers = problem.expand(stage.rows, at), likelihood.dictionary.workers
        sums = Quadratic(expansion, likelihood.noise, workers)
        found = self._maximise(sums, members, old, polish=last and exact)
        if exact and last:  # The squared errors keep more digits if they are summed near the optimum.
            expansion = problem.expand(stage.rows, found.posterior.at_rows.at, expansion.hessian)
            sums = Quadratic(expansion, likelihood.noise, workers)
            again = self._maximise(sums, members, renumbered(found, members).posterior, polish=True)
            found = replace(again, n_iter=found.n_iter + again.n_iter)
        if not exact:
            chosen = renumbered(found, members).posterior
            members = self._shortlist(sums, members, found.posterior)
            likelihood = _with_own_parameters(likelihood, chosen) if last else likelihood
            settled = self._settle(likelihood, stage, chosen, members, last=last, climb=last)
            return Grown(likelihood, replace(settled, n_iter=settled.n_iter + found.n_iter), members)
        return Grown(likelihood, renumbered(found, members), members)

    def _settle(
        self,
        likelihood: Likelihood,
        stage: Stage,
        start: Posterior,
        members: Ints,
        *,
        last: bool,
        climb: bool,
    ) -> Optimum:
        """Fit a few weights under the true likelihood. To `climb` is to move their precisions too."""
        expand = partial(self._problem(likelihood, start, stage, members).expand, stage.rows)
        sums = ByPasses(expand, len(members), likelihood.dictionary.workers, rough=not last)
        if climb:
            return renumbered(self._maximise(sums, members, start, polish=last), members)
        return renumbered(Optimum(_carried(sums, members, start), 0, True), members)

    def _maximise(self, sums: ExpandedSums, members: Ints, start: Posterior, *, polish: bool) -> Optimum:
        objective, start = self._objective(sums, members), _carried(sums, members, start)
        tol, rounds = (self.tol, self.max_rounds) if polish else (max(self.tol, ROUGH_TOL), ROUGH_ROUNDS)
        if is_optimal(objective, start, tol):
            return Optimum(start, 0, start.at_mode)
        return sequential.maximise(objective, tol=tol, max_rounds=rounds, start=start)

    def _shortlist(self, sums: ExpandedSums, members: Ints, posterior: Posterior) -> Ints:
        """Return the kept weights, the biases, and the pruned weights that came nearest to being kept."""
        scores = score(self._objective(sums, members), posterior, np.arange(len(members)))
        nearest = np.argsort(-np.where(scores.active, -np.inf, scores.promise), kind="stable")
        listed = scores.active | (members % self.n_functions == BIAS)
        listed[nearest[: 5 + len(posterior.mean) // 8]] = True
        return np.asarray(members[listed])

    def _objective(self, sums: ExpandedSums, members: Ints) -> Objective:
        return Objective(sums, self.charges[members], self.floors[members])

    def _problem(self, likelihood: Likelihood, posterior: Posterior, stage: Stage, members: Ints) -> Problem:
        dictionary = likelihood.dictionary
        outputs, functions = np.divmod(members, dictionary.size)
        used = np.union1d([BIAS], functions)
        own = likelihood.learned(posterior) if likelihood.has_own_parameters else {}
        return Problem(
            self.name,
            self.number,
            {"offset": likelihood.offset, "scale": likelihood.scale, **own},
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


def _with_own_parameters(likelihood: Likelihood, model: Posterior) -> Likelihood:
    """Fit a likelihood's own parameters to the sample, under the functions and the precisions of `model`."""
    if not likelihood.has_own_parameters:
        return likelihood
    design, mean = likelihood.design(model.design.numbers), model.mean
    for _ in range(_MOST_REFITS):
        posterior = likelihood.posterior(design, model.ridges, mean)
        (likelihood, gain), mean = likelihood.refitted(posterior), posterior.mean
        if gain < ROUGH_TOL:
            if (other := likelihood.reselected(posterior, ROUGH_TOL)) is None:
                break
            likelihood = other
    return likelihood
