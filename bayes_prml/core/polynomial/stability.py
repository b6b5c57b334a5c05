"""Rules out degrees whose evidence is high only because the curve is free to swing where no row holds it.

The evidence judges a curve at the training rows alone. Copies of rows make interpolation look free of noise, and a
few far-out rows of a skewed input can each be met exactly by a swing of any size.
"""

from collections.abc import Callable

import numpy as np

from bayes_prml.core.arrays import Floats, Mask
from bayes_prml.core.outliers import has_long_tail, long_reach, tail_reaches
from bayes_prml.core.polynomial.fitting import Curve, Problem, pose

_MOST_ROWS = 1000
# A degree may predict rows left out this much worse, in mean square, than the best lower one. That leaves room for
# chance, and leaves the choice among sound degrees to the evidence. With a long tail a mistake costs far more, so
# there it must do better.
_WORSE = 1.5
# Between the rows the curve may leave the targets' range by this share of that range.
_OVERSHOOT = 0.5
# A fit that predicts rows left out to this share of the targets' variance has found the polynomial behind them.
_EXACT = 1e-8
# A row whose leverage is this near 1 is interpolated, and rounding hides how the curve would miss it.
_INTERPOLATED = 1e-7
# Evenly spread inputs reach 2 quartiles from their median. Past this many they thin out, and have a tail.
_THINNING = 2.5
_TAIL_ROWS = 4

Solver = Callable[[Problem, float], Curve]


class Stability:
    """Judges each degree in turn, from the lowest. `solve` fits a problem under a penalty α/β."""

    def __init__(
        self, X: Floats, t: Floats, weights: Floats, solve: Solver, top: int, *, centre: bool
    ) -> None:
        cases, case = np.unique(np.column_stack([X, t]), axis=0, return_inverse=True)
        X, t, weights = cases[:, :-1], cases[:, -1], np.bincount(case.ravel(), weights).astype(np.float64)
        # A swing shows first at the ends of each input's range, so those rows are always among the ones tried.
        in_tail = _in_tails(X)
        ends = np.unique(np.concatenate([X.argmin(axis=0), X.argmax(axis=0), np.flatnonzero(in_tail)]))
        rows = np.union1d(np.linspace(0, len(X) - 1, min(len(X), _MOST_ROWS)).astype(np.intp), ends)
        self._X, self._t, self._weights, self._in_tail = X[rows], t[rows], weights[rows], in_tail[rows]
        self._stands_for = np.where(np.isin(rows, ends), 1.0, len(X) / len(rows))
        self._solve, self._without_tails = solve, None
        if in_tail.any():
            self._without_tails = pose(X[~in_tail], t[~in_tail], weights[~in_tail], top, centre=centre)
        middle, steps = np.median(self._X, axis=0), np.linspace(0, 1, 21)[:, None, None]
        spokes = middle + steps * (X[ends[:100]] - middle)
        self._between = np.vstack([*spokes, (self._X + np.random.default_rng(0).permutation(self._X)) / 2])
        self._bounds = t.min() - _OVERSHOOT * np.ptp(t), t.max() + _OVERSHOOT * np.ptp(t)
        self._worse = 1.0 if has_long_tail(X) else _WORSE
        self._floor, self._least_error = _EXACT * float(t.var()), np.inf

    def accepts(self, problem: Problem, degree: int, penalty: float) -> bool:
        """Say whether this degree is as safe as the lower ones. A constant and a line always are."""
        curve = self._solve(problem := problem.up_to(degree), penalty)
        squares = self._errors_left_out(problem, curve) ** 2
        if self._without_tails is not None and degree > 0:
            # Fitted afresh, since a basis that was made for the tails too is tame on them.
            short = self._without_tails.up_to(degree)
            beyond = _values(short, self._solve(short, penalty), self._X[self._in_tail])
            squares[self._in_tail] = (beyond - self._t[self._in_tail]) ** 2
        error, least = float(np.average(squares, weights=self._stands_for)), self._least_error
        between = _values(problem, curve, self._between)
        bounded = self._bounds[0] <= between.min() and between.max() <= self._bounds[1]
        accepted = degree <= 1 or error <= self._floor or (bounded and error < self._worse * least)
        self._least_error = min(least, error) if accepted else least
        return bool(accepted)

    def _errors_left_out(self, problem: Problem, curve: Curve) -> Floats:
        """Return by how much each row is missed if it is left out together with its copies."""
        design, fit = problem.basis.evaluate(self._X, problem.powers[curve.used]), curve.orthonormal
        freedom = 1 - self._weights * np.sum((design @ fit.root) ** 2, axis=1)
        errors = (self._t - problem.offset - design @ fit.mean) / np.maximum(freedom, _INTERPOLATED)
        return np.where(freedom > _INTERPOLATED, errors, np.inf)


def _values(problem: Problem, curve: Curve, X: Floats) -> Floats:
    return problem.basis.evaluate(X, problem.powers[curve.used]) @ curve.orthonormal.mean + problem.offset


def _in_tails(X: Floats) -> Mask:
    """Mark the farthest rows on each side of each input where new rows may lie beyond them: several of a long tail.

    They are at most a third of the rows, so that the others can still be fitted.
    """
    marked, reaches, sides = np.zeros(len(X), dtype=bool), tail_reaches(X), np.hstack([X, -X]).T
    for side in np.argsort(-reaches):
        wanted = _TAIL_ROWS if reaches[side] > long_reach(len(X)) else int(reaches[side] > _THINNING)
        if count := min(wanted, len(X) // 3 - int(marked.sum())):
            marked[np.argsort(sides[side])[-count:]] = True
    return marked
