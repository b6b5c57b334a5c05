"""The sequential solver of section 7.2.2, in rounds: score every candidate, then climb within a small working set."""

import numpy as np

from bayes_prml.core.arrays import Ints
from bayes_prml.core.progress import announce
from bayes_prml.core.solvers.additions import RejectedAdditions
from bayes_prml.core.solvers.cycles import Progress
from bayes_prml.core.solvers.effort import Solver
from bayes_prml.core.solvers.groups import with_a_group
from bayes_prml.core.solvers.low_noise import with_low_noise_starts
from bayes_prml.core.solvers.objective import Objective
from bayes_prml.core.solvers.posterior import Optimum, Posterior, empty_posterior
from bayes_prml.core.solvers.removals import Removals
from bayes_prml.core.solvers.scores import Scores, score, score_roughly
from bayes_prml.core.solvers.starts import better_start
from bayes_prml.core.solvers.working_set import WorkingSet, most_moves
from bayes_prml.errors import advised

_MOST_ROUNDS = 1000
# The pruned weights in a working set. Its Gram matrix costs the square of this, and a smaller set needs more scans.
_NEWCOMERS = 100
# An exchange only improves on a solution, so it gets another round while it gains this many nats.
_WORTH_A_ROUND = 0.5
# The spells without progress after which a fit gives up. Under a quadratic likelihood every move gains, so only
# rounding can stall it. A classifier's cycles usually die out under the damping.
_PATIENCE_IF_QUADRATIC, _PATIENCE = 1, 9
_ROUGH_PATIENCE = 2
# A classifier may settle back to the model that a group had improved on. So each group must beat the last, and a fit
# takes only so many.
_MOST_GROUPS = 5
# A working set's functions cannot be taken in blocks, so they may have this many bytes however small the budget is.
_LEAST_SET_MEMORY = 2**30


def maximise(objective: Objective, solver: Solver, start: Posterior | None = None) -> Optimum:
    """Stop when a scan of every candidate finds no move worth `solver.tol` nats."""

    def solve(objective: Objective, tol: float, start: Posterior | None) -> Optimum:
        search = _Search(objective, tol, start, group_moves=solver.group_moves)
        return _climb(search, solver.max_iter or _MOST_ROUNDS)

    return with_low_noise_starts(solve(objective, solver.tol, start), objective, solver.tol, solve)


def _climb(search: "_Search", max_rounds: int) -> Optimum:
    fresh = not len(search.posterior.mean)
    for count in range(1, max_rounds + 1):
        weights, gain = len(search.posterior.mean), search.scores.most
        announce(f"RVM round {count}: {weights} weights, best move {gain:.2g} nats")
        gained = search.climb_a_working_set(first=fresh and count == 1) * (count < max_rounds)
        if search.scan_finds_nothing(gained=gained):
            if count == max_rounds or not search.finds_a_group():
                return Optimum(search.posterior, count, search.posterior.at_mode)
        elif search.stalled():
            break
    return Optimum(search.posterior, count, False)


class _Search:
    """The state between rounds: the posterior so far, and the scores of the last scan."""

    def __init__(
        self, objective: Objective, tol: float, start: Posterior | None, *, group_moves: bool
    ) -> None:
        self._objective, self._likelihood, self._tol = objective, objective.likelihood, tol
        self._worth_a_round = max(tol, _WORTH_A_ROUND)
        self._groups_left = _MOST_GROUPS if group_moves else 0
        self._last_group = -np.inf
        self._everything = np.arange(self._likelihood.n_weights)
        self._progress, self._removals = Progress(len(self._everything), tol), Removals(objective)
        self._rejected = RejectedAdditions(objective, tol)
        self.posterior = start or empty_posterior(self._likelihood)
        self.scores = self._survey()

    def climb_a_working_set(self, *, first: bool) -> float:
        """Make one round of moves, and return the nats that it gained."""
        before, members = self._objective(self.posterior), _members(self.scores, _NEWCOMERS, evenly=first)
        # A fit that is cycling makes no exchanges, but their candidates could crowd its best move out of the set.
        if self._progress.cycling:
            members = np.union1d(members, self.scores.numbers[self.scores.gains.argmax()])
        self._require_memory(len(members))
        working = WorkingSet.at(self._current_objective(), self.posterior, self._likelihood.design(members))
        if first:
            self.posterior = better_start(working, self.posterior)
            working = working.at_posterior(self.posterior)
        tolerance = self._climbing_tolerance(whole=first and len(members) == len(self._everything))
        self.posterior = working.climb(self.posterior, tolerance, most_moves(len(members)), self._progress)
        return self._objective(self.posterior) - before

    def scan_finds_nothing(self, *, gained: float) -> bool:
        """Say whether no move, exchange or removal is left. Exchanges count only while the evidence is rising."""
        self.scores = self._survey()
        rising = gained > self._worth_a_round
        while self.scores.settled(self._tol) and not (rising and self.scores.exchange > self._worth_a_round):
            if (smaller := self._removals(self.posterior)) is None:
                return True
            self.posterior = smaller
            self.scores = self._survey()
        return False

    def finds_a_group(self) -> bool:
        """Move on to a model with a group of functions that single moves cannot reach, if there is one."""
        found = with_a_group(self._objective, self.posterior, self.scores) if self._groups_left else None
        if found is None or self._objective(found) < self._last_group + self._tol:
            return False
        self._last_group = self._objective(found)
        self.posterior, self._groups_left = found, self._groups_left - 1
        self._progress = Progress(len(self._everything), self._tol)
        self.scores = self._survey()
        return True

    def stalled(self) -> bool:
        """Note this round's progress, and say whether there has been none for too long."""
        self._progress.observe(self._objective(self.posterior), float(self.scores.gains.max()))
        return self._progress.stalls > (_PATIENCE_IF_QUADRATIC if self._likelihood.quadratic else _PATIENCE)

    def _current_objective(self) -> Objective:
        """The penalties themselves can make a fit cycle, so once it does, the functions it has stay for free."""
        return self._objective.waived_for(self.posterior) if self._progress.cycling else self._objective

    def _survey(self) -> Scores:
        """Score every weight: roughly if that already shows a move, and otherwise exactly.

        A rough scan may offer a weight that is too collinear to be taken, so a fit that keeps cycling does without.
        """
        trusted = self._progress.stalls <= _ROUGH_PATIENCE
        rough = score_roughly(self._current_objective(), self.posterior) if trusted else None
        if rough is None or (rough := self._tested(rough)).settled(self._tol):
            return self._tested(score(self._current_objective(), self.posterior, self._everything))
        return rough

    def _tested(self, scores: Scores) -> Scores:
        """Overvalued additions make a fit cycle, and until it does they are not worth the refits that expose them."""
        return self._rejected.struck_from(scores, self.posterior, testing=self._progress.cycling)

    def _climbing_tolerance(self, *, whole: bool) -> float:
        """Polishing a working set while far better moves wait outside it only entrenches its weaker members."""
        rough = 0.0 if whole or self._progress.cycling else min(self.scores.most / 100, 0.1)
        return max(self._tol / 2, rough)

    def _require_memory(self, set_size: int) -> None:
        n_rows = self._likelihood.n_rows
        if set_size * max(n_rows, set_size) * 8 > max(self._likelihood.memory, _LEAST_SET_MEMORY):
            raise advised(
                ValueError,
                f"The model has grown to {len(self.posterior.mean):,} weights, which on {n_rows:,} rows is past the "
                "memory budget.",
                python="Raise memory_mb or sparsity, or use a wider kernel (a smaller gamma).",
                shell="Pass a smaller --gamma, or fit fewer rows.",
            )


def _members(scores: Scores, size: int, *, evenly: bool) -> Ints:
    """Return the active weights and `size` others.

    The most promising candidates tend to be neighbours, of which only one is needed. So half the places go to
    them, and half are spaced evenly down the ranking. The first working set is spaced `evenly` throughout, as the
    empty model's ranking says little. Row order plays no part.
    """
    active, pruned = scores.numbers[scores.active], scores.numbers[~scores.active]
    size = max(size, len(active) // 2)
    if len(pruned) <= size:
        return scores.numbers
    priority = scores.priority[~scores.active]
    order = np.argsort(-priority)
    depth = len(pruned) if evenly else max(int((priority > 1).sum()), size)
    top = 1 if evenly else size // 2
    ranks = np.concatenate([np.arange(top), np.linspace(top, depth - 1, size - top).astype(np.intp)])
    return np.sort(np.concatenate([active, pruned[order[ranks]]]))
