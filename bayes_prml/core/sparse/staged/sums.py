"""Two ways to give a solver its `posterior.Sums` from expansions, so that it never sees a row.

The weights are numbered from 0 within the expansion. A posterior's `at_rows` is the expansion around its mean.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.solvers.factors import sparsity_and_quality
from bayes_prml.core.solvers.moves import LEAST_RIDGE
from bayes_prml.core.solvers.newton import Point, laplace_posterior
from bayes_prml.core.solvers.posterior import NoiseRange, Posterior, cholesky, solve
from bayes_prml.core.sparse.staged.expansion import Expansion
from bayes_prml.core.workers import Workers


@dataclass(frozen=True)
class Weights:
    numbers: Ints

    def __getitem__(self, positions: Ints) -> "Weights":
        return Weights(self.numbers[positions])


class ExpandedSums(ABC):
    quadratic: ClassVar[bool]
    noise = NoiseRange(1.0, 1.0, 1.0)

    def __init__(self, size: int, workers: Workers) -> None:
        # An expansion says as much as a table with one row for each weight, and takes as much room.
        self.n_weights = self.n_rows = size
        self.memory, self._workers = workers.memory, workers

    @abstractmethod
    def posterior(
        self, design: Weights, ridges: Floats, start: Floats, gram: Floats | None = None
    ) -> Posterior: ...

    def design(self, numbers: Ints) -> Weights:
        return Weights(numbers)

    def gram(self, posterior: Posterior, design: Weights) -> Floats:
        return np.asarray(posterior.at_rows.among(design.numbers))

    def gradient(self, posterior: Posterior, design: Weights) -> Floats:
        return np.asarray(posterior.at_rows.gradient[design.numbers])

    def scan(self, posterior: Posterior, numbers: Ints) -> Floats:
        near, active = posterior.at_rows, posterior.design.numbers

        def block(part: slice) -> Floats:
            some = numbers[part]
            products = [
                near.hessian[some].take(active, axis=1),
                near.gradient[some],
                near.hessian[some, some],
            ]
            return sparsity_and_quality(posterior, np.column_stack(products))

        return np.concatenate(self._workers.map(block, len(numbers), 512, len(numbers) * len(active) ** 2))

    def with_noise(self, noise: NoiseRange) -> Self:
        other = copy(self)
        other.noise = noise
        return other

    def rough_scan(self, posterior: Posterior) -> None:
        return None

    def jointly_likely(self, beta: float) -> None:
        return None

    def _spread(self, design: Weights, mean: Floats) -> Floats:
        """Return all the weights, with zeros for the pruned ones."""
        weights = np.zeros(self.n_weights)
        weights[design.numbers] = mean
        return weights


class Quadratic(ExpandedSums):
    """Takes one expansion for the likelihood itself. That is exact for Gaussian noise, whose β it can learn too."""

    quadratic = True

    def __init__(self, expansion: Expansion, noise: NoiseRange, workers: Workers) -> None:
        super().__init__(len(expansion.at), workers)
        self.expansion, self.noise = expansion, noise._replace(n_observations=expansion.n_observations)

    def posterior(
        self, design: Weights, ridges: Floats, start: Floats, gram: Floats | None = None
    ) -> Posterior:
        numbers, count = design.numbers, self.noise.n_observations
        gram = self.expansion.among(numbers) if gram is None else gram
        ridges = np.maximum(ridges, LEAST_RIDGE / 2 * gram.diagonal())
        factor, mean = cholesky(gram, ridges), self.expansion.at[numbers]
        near = self._moved(self._spread(design, mean))
        for _ in range(2):  # The second step recovers the digits that the first lost.
            mean = mean + solve(factor, near.gradient[numbers] - ridges * mean)
            near = self._moved(self._spread(design, mean))
        # At β = 1 a Gaussian's log density is minus half of the squared errors, and of ln 2π for each row.
        misfit = float(ridges @ mean**2 - 2 * near.value - count * np.log(2 * np.pi))
        evidence = self.noise.log_evidence(misfit, factor, ridges)
        return Posterior(design, ridges, mean, factor, self.noise.best(misfit), evidence, near, misfit)

    def _moved(self, at: Floats) -> Expansion:
        old = self.expansion
        moved = np.flatnonzero(at != old.at)
        step = at[moved] - old.at[moved]
        gradient = old.gradient - step @ old.hessian[moved]
        value = old.value + float((old.gradient + gradient)[moved] @ step) / 2
        return replace(old, at=at, value=value, gradient=gradient)


class ByPasses(ExpandedSums):
    """Laplace's approximation, with a pass over the rows for each of Newton's steps. Summing H takes most of a pass."""

    quadratic = False

    def __init__(
        self,
        expand: Callable[[Floats, Floats | None], Expansion],
        size: int,
        guess: Floats | None,
        workers: Workers,
    ) -> None:
        """Without a `guess` at H, the posteriors are only rough."""
        super().__init__(size, workers)
        self._expand, self._hessian, self._rough = expand, guess, guess is None

    def posterior(
        self, design: Weights, ridges: Floats, start: Floats, gram: Floats | None = None
    ) -> Posterior:
        def evaluate(mean: Floats, fresh: bool) -> Point:
            near = self._expand(self._spread(design, mean), None if fresh else self._hessian)
            self._hessian, numbers = near.hessian, design.numbers
            return Point(near.value, lambda: (near.gradient[numbers], near.among(numbers)), near)

        enough = 1.0 if self._rough else -np.inf
        return laplace_posterior(design, ridges, start, evaluate, dear_hessian=True, enough=enough)
