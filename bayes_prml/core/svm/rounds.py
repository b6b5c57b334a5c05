"""Solves the dual in rounds: SMO on the worst violators, then one blocked update of the residuals."""

from collections.abc import Callable

import numpy as np

from bayes_prml.core import kernels
from bayes_prml.core.arrays import Floats, Ints, Mask
from bayes_prml.core.progress import announce
from bayes_prml.core.simd import WIDTH
from bayes_prml.core.svm import smo
from bayes_prml.core.svm.dual import Dual, Solution, middle, solution
from bayes_prml.core.workers import Workers

_WORKING_SET = 512
# SMO works on a set until its violation is this fraction of the whole problem's.
_REDUCTION = 0.2
# Rows are set aside once fewer than this share of them take part in any violation.
_SHRINK = 0.85
# A margin below this fraction of the points' length in feature space is lost in the kernel's rounding.
_LEAST_MARGIN = 1e-7


class NotSeparableError(ValueError):
    def __init__(self) -> None:
        super().__init__(
            "The classes are not separable with this kernel, so there is no hard margin. Use a finite C."
        )


class Rows:
    """The variables and their residuals. Rows that look settled are set aside, and brought up to date later."""

    def __init__(
        self, kernel: kernels.Kernel, points: Floats, dual: Dual, workers: Workers, start: Floats | None
    ) -> None:
        self.kernel, self.points, self.dual, self.workers = kernel, points, dual, workers
        self.coef, self.residual = np.zeros(len(points)), dual.targets.copy()
        self.live: Ints = np.arange(len(points))
        self.live_points = points
        self.set_aside: list[tuple[Ints, Floats]] = []  # Rows, and the coefficients that they last saw.
        if start is not None:
            self.move(self.live, start)

    def slopes(self) -> tuple[Floats, Floats]:
        """Return the live rows' slopes. Two sides are each measured from their own threshold, to be comparable."""
        up, down = self._own_slopes()
        shift = (
            0.0 if self.dual.sides is None else self.thresholds()[self.dual.sides[self.live].astype(np.intp)]
        )
        return up - shift, down - shift

    def thresholds(self) -> Floats:
        """Return the residual that free variables are to have, on the side False and on the side True."""
        assert self.dual.sides is not None
        (up, down), sides = self._own_slopes(), self.dual.sides[self.live]
        return np.array([middle(up[own].max(), down[own].min()) for own in (~sides, sides)])

    def extremes(self, up: Floats, down: Floats) -> Mask:
        """Mark the live rows that set each side's threshold, which is needed even if they violate nothing."""
        marked = np.zeros(len(up), dtype=bool)
        if self.dual.sides is not None:
            for side in (False, True):
                own = np.flatnonzero(self.dual.sides[self.live] == side)
                marked[own[[up[own].argmax(), down[own].argmin()]]] = True
        return marked

    def _own_slopes(self) -> tuple[Floats, Floats]:
        live, dual = self.live, self.dual
        return smo.slopes(
            self.residual[live], self.coef[live], dual.lower[live], dual.upper[live], dual.epsilon
        )

    def move(self, rows: Ints, coef: Floats) -> bool:
        """Set the coefficients of `rows`; say whether any changed."""
        change = coef - self.coef[rows]
        self.coef[rows] = coef
        self.residual[self.live] -= self._effect(rows, change, self.live_points)
        return bool(change.any())

    def keep(self, wanted: Mask) -> None:
        self.set_aside.append((self.live[~wanted], self.coef.copy()))
        self.live, self.live_points = self.live[wanted], self.live_points[wanted]

    def restore(self) -> None:
        everything = np.arange(len(self.coef))
        for rows, seen in self.set_aside:
            self.residual[rows] -= self._effect(everything, self.coef - seen, self.points[rows])
        self.live, self.live_points, self.set_aside = everything, self.points, []

    def _effect(self, rows: Ints, change: Floats, points: Floats) -> Floats:
        moved = np.flatnonzero(change)
        return kernels.expansion(self.kernel, change[moved], self.points[rows[moved]], points, self.workers)


def solve(
    kernel: kernels.Kernel,
    points: Floats,
    dual: Dual,
    workers: Workers,
    *,
    tol: float,
    max_steps: int,
    start: Floats | None = None,
) -> Solution:
    """Solve until no pair of variables violates the KKT conditions by more than `tol`, as libsvm does.

    `start` is any vector that sums to 0, such as the solution for another C.
    """
    rows = Rows(kernel, points, dual, workers, start)
    if start is not None:
        rows.coef, rows.residual = dual.stretched(rows.coef, rows.residual)
    n_steps = climb(rows, lambda: tol, max_steps)
    return solution(dual, rows.coef, rows.residual, n_steps, tol)


def climb(rows: Rows, tolerance: Callable[[], float], max_steps: int) -> int:
    """Move the rows to the optimum, and count the steps. The tolerance may depend on where they stand."""
    hard, workers = rows.dual.hard, rows.workers
    size = int(max(2 * WIDTH, min(_WORKING_SET, np.sqrt(workers.memory / 16))))
    recent, n_steps, reach, moved = rows.live[:0], 0, 0.0, True
    while True:  # Every round takes a step or restores the rows, and steps are capped.
        up, down = rows.slopes()
        top, bottom, tol = up.max(), down.min(), tolerance()
        if top - bottom <= tol or n_steps >= max_steps or not moved:
            if not rows.set_aside:
                return n_steps
            rows.restore()
            moved = True
            continue
        announce(f"SMO: {n_steps:,} steps, KKT violation {top - bottom:.2g} (aim {tol:.2g})")

        violating = (up >= bottom) | (down <= top) | rows.extremes(up, down)
        if len(up) > size and not hard and violating.mean() < _SHRINK:
            rows.keep(violating)
            up, down = up[violating], down[violating]
        chosen, recent = _working_set(rows, up, down, size, recent)
        whole = len(chosen) == len(rows.points)
        aim = tol / 2 if whole and not hard else max(tol / 2, _REDUCTION * (top - bottom))
        coef, steps, diagonal = _optimise(rows, chosen, aim, min(max_steps - n_steps, 200 * size))
        n_steps, reach = n_steps + max(steps, 1), max(reach, diagonal)
        moved = rows.move(chosen, coef)
        if hard:
            _require_margin(rows, reach)


def _working_set(rows: Rows, up: Floats, down: Floats, size: int, recent: Ints) -> tuple[Ints, Ints]:
    """Return the rows to optimise, and those of them that are new.

    Last round's new rows stay if they are still free; without them the rounds zigzag.
    """
    if len(up) <= size:
        return rows.live, recent
    coef = rows.coef[recent]
    staying = recent[(coef != 0) & (coef > rows.dual.lower[recent]) & (coef < rows.dual.upper[recent])]
    staying = staying[: size // 2]
    half = (size - len(staying)) // 2
    worst = np.concatenate([np.argpartition(-up, half)[:half], np.argpartition(down, half)[:half]])
    return np.union1d(staying, rows.live[worst]), np.setdiff1d(rows.live[worst], staying)


def _optimise(rows: Rows, chosen: Ints, tolerance: float, max_steps: int) -> tuple[Floats, int, float]:
    """Return the new coefficients of `chosen`, the steps taken, and their largest k(x, x)."""
    count, dual = len(chosen), rows.dual
    padded = np.concatenate([chosen, chosen[:1].repeat(-count % WIDTH)])
    points = rows.points[padded]
    gram = kernels.matrix(rows.kernel, points, points, rows.workers)
    coef, lower, upper = rows.coef[padded], dual.lower[padded], dual.upper[padded]
    coef[count:] = lower[count:] = upper[count:] = 0.0
    problem = gram, rows.residual[padded], coef, lower, upper
    steps = (
        smo.optimise(*problem, dual.epsilon, tolerance, max_steps)
        if dual.sides is None
        else smo.optimise_sides(*problem, dual.sides[padded], tolerance, max_steps)
    )
    return coef[:count], steps, float(gram.diagonal().max())


def _require_margin(rows: Rows, reach: float) -> None:
    """Stop if the hard-margin dual is unbounded.

    For any feasible c the margin is at most ‖w‖ / tᵀc. Stretching c to its best length makes that bound fall
    geometrically where there is no margin, and not just as one over the number of steps.
    """
    with np.errstate(over="ignore", invalid="ignore"):
        linear, square = rows.dual.terms(rows.coef, rows.residual)
    if not (square > 0 and np.sqrt(square) > _LEAST_MARGIN * np.sqrt(abs(reach)) * linear):
        raise NotSeparableError
    if linear > 2 * square:
        rows.coef, rows.residual = rows.dual.stretched(rows.coef, rows.residual)
