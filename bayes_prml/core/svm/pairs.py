"""Several classes, one against one, in libsvm's layout.

Rows are sorted by class. In the pair a < b, class a is +1; its rows' values stand in row b − 1 of an array of
shape (classes − 1, N), and those of class b in row a.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from bayes_prml.core import kernels
from bayes_prml.core.arrays import Floats, Ints, consecutive_slices
from bayes_prml.core.svm import rounds, smo
from bayes_prml.core.svm.dual import Dual, Solution, solution
from bayes_prml.core.svm.nu import classify
from bayes_prml.core.workers import Workers

_SMALL_CLASS = 150


@dataclass(frozen=True)
class Pairs:
    coef: Floats
    slack: Floats
    solutions: list[Solution]


def solve(
    kernel: kernels.Kernel,
    points: Floats,
    labels: Ints,
    bounds: Floats,
    workers: Workers,
    *,
    tol: float,
    max_steps: int,
    start: Floats | None,
    nu: float | None = None,
) -> Pairs:
    """Solve the dual of every pair of classes, or with `nu` that of its ν machine."""
    own, everything = consecutive_slices(np.bincount(labels)), np.arange(len(labels))
    gram = None
    if len(own) > 2 and len(points) <= _SMALL_CLASS * len(own) and workers.fits(2 * len(points) ** 2):
        gram = kernels.matrix(kernel, points, points, workers)  # Every pair would compute all of its part.
        kernel, points = kernels.Lookup(gram), kernels.numbered(len(points))
    coef, slack, solutions = np.zeros((len(own) - 1, len(labels))), np.zeros((len(own) - 1, len(labels))), []
    for a, b in combinations(range(len(own)), 2):
        rows = np.concatenate([everything[own[a]], everything[own[b]]])
        first = labels[rows] == a
        place = np.where(first, b - 1, a), rows
        dual = Dual.classification(np.where(first, 1.0, -1.0), bounds[rows])
        guess = None if start is None or not _balanced(start[place]) else start[place]
        found = None
        if nu is not None:
            found = classify(
                kernel, points[rows], dual.targets, bounds[rows], workers, nu=nu, tol=tol, max_steps=max_steps
            )
        elif gram is not None and guess is None and not dual.hard:  # Rounds would cost more than the steps.
            steps = min(max_steps, 100_000)
            found = solution(
                dual, *smo.solve_small(gram, rows, dual.targets, dual.lower, dual.upper, tol / 2, steps), tol
            )
        if found is None or (nu is None and not found.converged):
            found = rounds.solve(
                kernel, points[rows], dual, workers, tol=tol, max_steps=max_steps, start=guess
            )
        coef[place], slack[place] = found.coef, found.slack
        solutions.append(found)
    return Pairs(coef, slack, solutions)


def scores(
    kernel: kernels.Kernel, coef: Floats, vectors: Floats, counts: Ints, points: Floats, workers: Workers
) -> Floats:
    """Return every pair's Σ cₙ k(xₙ, x), shape (len(points), pairs). Each kernel value is computed once."""
    own = consecutive_slices(counts)
    first, second = np.triu_indices(len(own), 1)

    def block(part: slice) -> Floats:
        sums = np.array([coef[:, rows] @ kernel.block(vectors[rows], points[part]) for rows in own])
        return np.asarray(sums[first, second - 1] + sums[second, first]).T

    cost = len(points) * len(vectors) * (kernel.cost(points) + len(own))
    return np.vstack(workers.map(block, len(points), workers.block_length(256, len(vectors)), cost))


def tally(pair_scores: Floats, n_classes: int) -> tuple[Floats, Floats]:
    """Return each class's votes, and its summed score squeezed into (−⅓, ⅓) to break ties as scikit-learn does."""
    votes, total = np.zeros((2, n_classes, len(pair_scores)))
    for (a, b), score in zip(combinations(range(n_classes), 2), pair_scores.T, strict=True):
        votes[a] += score >= 0
        votes[b] += score < 0
        total[a] += score
        total[b] -= score
    return votes.T, (total / (3 * (np.abs(total) + 1))).T


def _balanced(coef: Floats) -> bool:
    return bool(abs(coef.sum()) <= 1e-12 * np.abs(coef).sum())
