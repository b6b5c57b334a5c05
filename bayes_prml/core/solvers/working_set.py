"""The steps from one posterior to the next, within a working set of a few hundred weights whose H = ΦᵀBΦ is known."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.solvers.climb import Swept, climb
from bayes_prml.core.solvers.cycles import Progress
from bayes_prml.core.solvers.objective import Objective
from bayes_prml.core.solvers.posterior import Design, Posterior

# The nats that a step may lose. Some loss is needed: the moves do not settle where Laplace's evidence is highest.
_SETBACK = 2.0
# By the last of these a step is a single move, taken a hundredth of the way.
_SHORTER_STEPS = 6


def most_moves(set_size: int) -> int:
    """Return the cap on one climb. A large working set still returns to Python, and Ctrl-C, within a second."""
    return min(20 * set_size, 50 + int(1e9 / set_size**2))


@dataclass(frozen=True)
class WorkingSet:
    objective: Objective
    design: Design
    gram: Floats

    @classmethod
    def at(cls, objective: Objective, posterior: Posterior, design: Design) -> "WorkingSet":
        return cls(objective, design, objective.likelihood.gram(posterior, design))

    def at_posterior(self, posterior: Posterior) -> "WorkingSet":
        """Return this working set with the H of another posterior."""
        return (
            self
            if self.objective.likelihood.quadratic
            else WorkingSet.at(self.objective, posterior, self.design)
        )

    def among(self, kept: Ints) -> Floats:
        """Return H among the weights at these positions of the working set."""
        return self.gram.take(kept, axis=0).take(kept, axis=1)

    def posterior(self, kept: Ints, ridges: Floats, start: Floats) -> Posterior:
        """Return the posterior over the weights at these positions of the working set."""
        return self.objective.likelihood.posterior(self.design[kept], ridges, start, self.among(kept))

    def climb(
        self, posterior: Posterior, tolerance: float, max_moves: int, progress: Progress | None = None
    ) -> Posterior:
        """Make single moves from `posterior`, and take the longest step towards their end that is no setback.

        A classifier's moves trust a quadratic that knows nothing of the rows it already fits well, and may
        delete the very weights that fit them. So each step is judged by the true evidence.

        The quadratic may also value a function far above its penalty, and the true evidence far below. Refusing it
        would repeat the same round for ever, so a fit that is cycling lets it in, and `removals` then judges it.
        """
        cycling = progress is not None and progress.cycling
        for variances, mean in self._ever_shorter_steps(posterior, tolerance, max_moves, progress):
            if np.isfinite(variances.sum() + mean.sum()):
                kept = np.flatnonzero(variances)
                trial = self.posterior(kept, 1 / variances[kept], mean[kept])
                gain = self.objective(trial) - self.objective(posterior)
                if gain > -_SETBACK or (cycling and trial.log_evidence > posterior.log_evidence - _SETBACK):
                    return trial
        return posterior

    def climb_in_stages(
        self, posterior: Posterior, stages: Iterable[tuple[float, float]], tolerance: float
    ) -> Posterior | None:
        """Make single moves under each stage's share of the penalties and its greatest β. None if rounding wins."""
        state, noise = self._swept(posterior), self.objective.likelihood.noise
        count, misfit, penalties = len(posterior.mean), posterior.misfit, state.penalties
        for share, greatest in stages:
            bounds = (noise.n_observations, noise.least, min(noise.greatest, greatest))
            state = state._replace(penalties=share * penalties)
            count, misfit = climb(state, count, misfit, bounds, tolerance, most_moves(len(penalties)), False)
        kept = np.flatnonzero(state.variances)
        if not np.isfinite(state.variances.sum() + state.quality.sum()):
            return None
        return self.posterior(kept, 1 / state.variances[kept], -state.quality[kept])

    def _ever_shorter_steps(
        self, posterior: Posterior, tolerance: float, max_moves: int, progress: Progress | None
    ) -> Iterator[Floats]:
        """Yield the working set's prior variances and means: after the full step, half of it, then fewer moves too."""
        start = np.zeros((2, len(self.gram)))
        start[:, self._places(posterior)] = 1 / posterior.ridges, posterior.mean
        # Exchanges refine a solution, so neither a rough start nor a fit that is cycling has use for them.
        exchanging = progress is not None and not progress.cycling
        end = self._after_moves(posterior, tolerance, max(1, max_moves), exchanging)
        stride = 1.0 if progress is None else progress.strides(self.design.numbers, end[0] - start[0])
        for halvings in range(2 + _SHORTER_STEPS):
            if halvings >= 2:
                end = self._after_moves(posterior, tolerance, max(1, max_moves // 4**halvings), exchanging)
            share = stride / 2**halvings
            yield (1 - share) * start + share * end

    def _after_moves(
        self, posterior: Posterior, tolerance: float, max_moves: int, exchanging: bool
    ) -> Floats:
        """Return the working set's prior variances and posterior means after a run of single moves."""
        state, noise = self._swept(posterior), self.objective.likelihood.noise
        bounds = (noise.n_observations, noise.least, noise.greatest)
        climb(state, len(posterior.mean), posterior.misfit, bounds, tolerance, max_moves, exchanging)
        return np.array([state.variances, np.where(state.variances > 0, -state.quality, 0.0)])

    def _swept(self, posterior: Posterior) -> Swept:
        size, places, whitener = len(self.gram), self._places(posterior), posterior.whitener
        explained = whitener @ self.gram[places]
        explained[:, places] = whitener
        table = np.empty((size, size))
        np.matmul(whitener.T, explained, out=table[: len(places)])
        diagonal, quality = (
            self.gram.diagonal().copy(),
            self.objective.likelihood.gradient(posterior, self.design),
        )
        sparsity, variances = diagonal.copy(), np.zeros(size)
        sparsity[places], quality[places], variances[places] = 0.0, -posterior.mean, 1 / posterior.ridges
        sparsity -= np.einsum("ij,ij->j", explained, explained)
        penalties, floors = (
            self.objective.penalties[self.design.numbers],
            self.objective.floors[self.design.numbers],
        )
        return Swept(
            self.gram,
            diagonal,
            table,
            sparsity,
            quality,
            variances,
            np.resize(places, size),
            penalties,
            floors,
        )

    def _places(self, posterior: Posterior) -> Ints:
        return np.searchsorted(self.design.numbers, posterior.design.numbers)
