"""The one dual problem behind every support vector machine, and what follows from its solution.

    maximise  tᵀc − ε‖c‖₁ − ½ cᵀKc   subject to  Σ cₙ = 0,  lowerₙ ≤ cₙ ≤ upperₙ

Classification (7.32) has ε = 0, t = ±1 and cₙ = aₙtₙ. Regression (7.61) has cₙ = aₙ − âₙ. Either way the
prediction is y(x) = Σ cₙ k(x, xₙ) + b, and t − Kc is called the residual. The machines of `nu` ask for
another `total` than 0, or for one sum on each of two `sides`.
"""

from dataclasses import dataclass

import numpy as np

from bayes_prml.core.arrays import Floats, Mask
from bayes_prml.core.compiled import compiled
from bayes_prml.core.svm.smo import slopes


@dataclass(frozen=True)
class Dual:
    targets: Floats
    lower: Floats
    upper: Floats
    epsilon: float = 0.0
    total: float = 0.0
    sides: Mask | None = None

    @classmethod
    def classification(cls, signs: Floats, bounds: Floats) -> "Dual":
        return cls(signs, np.where(signs > 0, 0.0, -bounds), np.where(signs > 0, bounds, 0.0))

    @classmethod
    def regression(cls, targets: Floats, bounds: Floats, epsilon: float) -> "Dual":
        return cls(targets, -bounds, bounds, epsilon)

    @property
    def hard(self) -> bool:
        return bool(self.upper[0] - self.lower[0] == np.inf)

    def terms(self, coef: Floats, residual: Floats) -> tuple[float, float]:
        """Return the objective's linear part, and cᵀKc = ‖w‖²."""
        linear = self.targets @ coef - (self.epsilon and self.epsilon * np.abs(coef).sum())
        return float(linear), float(coef @ (self.targets - residual))

    def stretched(self, coef: Floats, residual: Floats) -> tuple[Floats, Floats]:
        """Return the best feasible multiple of `coef`, and its residual."""
        linear, square = self.terms(coef, residual)
        used, bounds = coef != 0, np.where(coef > 0, self.upper, self.lower)
        if not (linear > 0 and square > 0):
            return np.zeros_like(coef), self.targets.copy()
        factor = min(linear / square, (bounds[used] / coef[used]).min())
        scaled = factor * coef
        scaled = np.where(np.abs(scaled) >= np.abs(bounds) * (1 - 1e-14), bounds, scaled)
        return scaled, self.targets - factor * (self.targets - residual)


@dataclass(frozen=True)
class Solution:
    coef: Floats
    bias: float
    slack: Floats
    margin: float  # NaN if ‖w‖² came out negative, which only an indefinite kernel allows
    objective: float
    duality_gap: float
    n_steps: int
    converged: bool
    implied: float = np.nan  # the C or the ε that a ν machine comes to


def solution(dual: Dual, coef: Floats, residual: Floats, n_steps: int, tol: float) -> Solution:
    """Derive the bias, the slacks and the duality gap from the multipliers."""
    bias, violation, slack, penalty, rounding = _primal(
        coef, residual, dual.targets, dual.lower, dual.upper, dual.epsilon
    )
    linear, square = dual.terms(coef, residual)
    primal = square / 2 + penalty + bias * dual.total
    if dual.hard:  # No slack is allowed, so the nearest feasible point is w stretched until none is left.
        primal = square / 2 / (1 - slack.max()) ** 2 if slack.max() < 1 else np.inf
    objective = linear - square / 2
    margin = square**-0.5 if square > 0 else np.inf if square >= -rounding else np.nan
    return Solution(
        coef, bias, slack, margin, objective, float(max(primal - objective, 0.0)), n_steps, violation <= tol
    )


@compiled
def middle(top: float, bottom: float) -> float:
    """Return the middle of the interval that the KKT conditions leave for a threshold, or its one finite end."""
    return bottom if top == -np.inf else top if bottom == np.inf else (top + bottom) / 2


@compiled
def _primal(
    coef: Floats, residual: Floats, targets: Floats, lower: Floats, upper: Floats, epsilon: float
) -> tuple[float, float, Floats, float, float]:
    """Return b, the largest violation of the KKT conditions, the slacks, their cost, and the rounding in ‖w‖²."""
    up, down = slopes(residual, coef, lower, upper, epsilon)
    top, bottom, total, n_free, rounding = -np.inf, np.inf, 0.0, 0, 0.0
    for n in range(len(coef)):
        top, bottom = max(top, up[n]), min(bottom, down[n])
        rounding += 1e-8 * abs(coef[n]) * (abs(targets[n]) + abs(residual[n]))
        if coef[n] != 0 and lower[n] < coef[n] < upper[n]:
            total, n_free = total + up[n], n_free + 1
    # (7.37) and (7.69) hold for free vectors only. With none, the KKT conditions leave an interval.
    bias = total / n_free if n_free else middle(top, bottom)
    slack, penalty = np.zeros(len(coef)), 0.0
    for n in range(len(coef)):
        bound = upper[n] if residual[n] > bias else -lower[n]
        if bound > 0 and abs(residual[n] - bias) > epsilon:
            slack[n] = abs(residual[n] - bias) - epsilon
            penalty += bound * slack[n]
    return bias, top - bottom, slack, penalty, rounding
