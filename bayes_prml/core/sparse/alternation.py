"""Learns a family's own parameters, such as a dispersion, in turn with the precisions."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from bayes_prml.core.arrays import Floats
from bayes_prml.core.families.base import Family
from bayes_prml.core.solvers import reestimate, sequential
from bayes_prml.core.solvers.effort import Solver
from bayes_prml.core.solvers.objective import Objective
from bayes_prml.core.solvers.posterior import Optimum, Posterior
from bayes_prml.core.solvers.removals import is_optimal

_MOST_TURNS, _MOST_REFITS = 100, 200
# Refits at fixed precisions go on until they gain less than this many nats, which leaves no trace. A rough fit stops
# at tol³, and so saves most of them.
_SETTLED = 1e-9
# A rough fit also stops after a turn that gains less than this many times tol.
_ROUGH_TURN = 300
# A turn that gains this many nats for each row has changed the noise by a seventh. Functions that are useful only
# in groups may then be worth having, so in the first turns the solver also starts afresh.
_UPHEAVAL, _FRESH_STARTS = 0.02, 5
# A solver may fail to settle under an early guess at the parameters. One that keeps failing is given up on.
_MOST_FAILURES = 3


@dataclass(frozen=True)
class Solved:
    """An optimum, and the likelihood under whose parameters it is one."""

    likelihood: Family
    optimum: Optimum


class Turn(NamedTuple):
    likelihood: Family
    posterior: Posterior
    gain: float  # in nats
    reselected: bool  # whether the family changed its own functions, such as the steps of the noise


def maximise_in_turn(likelihood: Family, penalties: Floats, floors: Floats, solver: Solver) -> Solved:
    """Stop when the family's parameters have settled, and under them no move gains `solver.tol` nats."""
    maximise, tol = reestimate.maximise if solver.name == "reestimate" else sequential.maximise, solver.tol
    optimum = maximise(Objective(likelihood, penalties, floors), solver)
    if not likelihood.has_own_parameters:
        return Solved(likelihood, optimum)
    n_iter, failures, settled = optimum.n_iter, 0, tol**3 if solver.rough else _SETTLED
    for turn in range(_MOST_TURNS):
        likelihood, posterior, gain, reselected = own_turn(likelihood, optimum.posterior, solver, settled)
        objective = Objective(likelihood, penalties, floors)
        roughly_done = solver.rough and gain < _ROUGH_TURN * tol
        if turn and (roughly_done or (not reselected and is_optimal(objective, posterior, tol))):
            return Solved(likelihood, Optimum(posterior, n_iter, posterior.at_mode))
        optimum = maximise(objective, solver, posterior)
        if turn < (1 if solver.rough else _FRESH_STARTS) and gain > _UPHEAVAL * likelihood.n_rows:
            rivals = optimum, maximise(objective, solver)
            optimum = max(rivals, key=lambda one: objective(one.posterior) - len(one.posterior.mean))
        n_iter, failures = n_iter + optimum.n_iter, failures + (not optimum.converged)
        if failures == _MOST_FAILURES:
            break
    return Solved(likelihood, replace(optimum, n_iter=n_iter, converged=False))


def own_turn(likelihood: Family, posterior: Posterior, solver: Solver, settled: float) -> Turn:
    """Fit the family's parameters and the weights to each other at fixed precisions, to within `settled` nats."""
    likelihood, posterior, gain = _refitted(likelihood, posterior, settled)
    if (other := likelihood.reselected(posterior, solver)) is None:
        return Turn(likelihood, posterior, gain, False)
    before = likelihood.log_evidence(posterior)
    likelihood, posterior, _ = _refitted(other, other.carried_over(posterior), settled)
    return Turn(likelihood, posterior, gain + (likelihood.log_evidence(posterior) - before), True)


def _refitted(likelihood: Family, posterior: Posterior, settled: float) -> tuple[Family, Posterior, float]:
    total = 0.0
    for _ in range(_MOST_REFITS):
        better, gain = likelihood.refitted(posterior)
        if not gain > settled:
            break
        likelihood, posterior, total = better, better.carried_over(posterior), total + gain
    return likelihood, posterior, total
