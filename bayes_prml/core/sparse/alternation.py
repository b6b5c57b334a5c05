"""Learns a likelihood's own parameters, such as a dispersion, in turn with the precisions."""

from dataclasses import dataclass, replace
from typing import Protocol

from bayes_prml.core.arrays import Floats
from bayes_prml.core.families.base import Likelihood
from bayes_prml.core.solvers.additions import final_scores
from bayes_prml.core.solvers.objective import Objective
from bayes_prml.core.solvers.posterior import Optimum, Posterior
from bayes_prml.core.solvers.removals import Removals

_MOST_TURNS, _MOST_REFITS = 100, 200
# Refits at fixed precisions go on until they gain less than this many nats, which leaves no trace. The rough fits of a
# search, whose tol is too loose for a check, stop at tol³ and so save most of their refits.
_SETTLED, _ROUGHLY_SETTLED, _ROUGH_TOL = 1e-9, 1e-3, 0.01
# They also stop after a turn that gains less than this many times tol.
_ROUGH_TURN = 300
# A turn that gains this many nats for each row has changed the noise by a seventh. Functions that are useful only
# in groups may then be worth having, so in the first turns the solver also starts afresh.
_UPHEAVAL, _FRESH_STARTS = 0.02, 5
# A solver may fail to settle under an early guess at the parameters. One that keeps failing is given up on.
_MOST_FAILURES = 3


class Solver(Protocol):
    def __call__(self, objective: Objective, *, start: Posterior | None = None) -> Optimum: ...


@dataclass(frozen=True)
class Solved:
    """An optimum, and the likelihood under whose parameters it is one."""

    likelihood: Likelihood
    optimum: Optimum


def maximise_in_turn(
    likelihood: Likelihood, penalties: Floats, floors: Floats, solver: Solver, tol: float
) -> Solved:
    """Stop when the likelihood's parameters have settled, and under them no move gains `tol` nats."""
    optimum = solver(Objective(likelihood, penalties, floors))
    if not likelihood.has_own_parameters:
        return Solved(likelihood, optimum)
    n_iter, failures, rough = optimum.n_iter, 0, tol > _ROUGH_TOL
    for turn in range(_MOST_TURNS):
        likelihood, posterior, gain = _refitted(likelihood, optimum.posterior, tol)
        if (other := likelihood.reselected(posterior, tol)) is not None:
            before = likelihood.log_evidence(posterior)
            likelihood, posterior, _ = _refitted(other, other.carried_over(posterior), tol)
            gain += likelihood.log_evidence(posterior) - before
        objective = Objective(likelihood, penalties, floors)
        roughly_done = rough and gain < _ROUGH_TURN * tol
        if turn and (roughly_done or (other is None and is_optimal(objective, posterior, tol))):
            return Solved(likelihood, Optimum(posterior, n_iter, posterior.at_mode))
        optimum = solver(objective, start=posterior)
        if turn < (1 if rough else _FRESH_STARTS) and gain > _UPHEAVAL * likelihood.n_rows:
            rivals = optimum, solver(objective)
            optimum = max(rivals, key=lambda one: objective(one.posterior) - len(one.posterior.mean))
        n_iter, failures = n_iter + optimum.n_iter, failures + (not optimum.converged)
        if failures == _MOST_FAILURES:
            break
    return Solved(likelihood, replace(optimum, n_iter=n_iter, converged=False))


def is_optimal(objective: Objective, posterior: Posterior, tol: float) -> bool:
    """Say whether a solver would stop here."""
    return (
        final_scores(objective, posterior, tol).settled(tol) and Removals(objective, tol)(posterior) is None
    )


def _refitted(
    likelihood: Likelihood, posterior: Posterior, tol: float
) -> tuple[Likelihood, Posterior, float]:
    """Fit the parameters and the weights to each other, at fixed precisions. Also return the nats gained."""
    total = 0.0
    for _ in range(_MOST_REFITS):
        better, gain = likelihood.refitted(posterior)
        if not gain > (min(tol**3, _ROUGHLY_SETTLED) if tol > _ROUGH_TOL else _SETTLED):
            break
        likelihood, posterior, total = better, better.carried_over(posterior), total + gain
    return likelihood, posterior, total
