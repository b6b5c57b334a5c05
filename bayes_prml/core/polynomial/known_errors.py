"""A Bayesian polynomial whose rows have known errors: row n has the noise variance 1/β + knownₙ.

For a given β that is the usual model, with each row's precision multiplied by 1 / (1 + β knownₙ).
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize_scalar

from bayes_prml.core.arrays import Floats
from bayes_prml.core.outliers import typical_distance
from bayes_prml.core.polynomial.fitting import Problem, evidence_by_degree, reduced

# The least learned variance, as a share of the targets' typical squared distance from their centre.
_LEAST_VARIANCE = 1e-6


@dataclass(frozen=True)
class KnownErrors:
    """Rows with their frequencies and known variances."""

    X: Floats
    t: Floats
    frequencies: Floats
    known: Floats

    def weights(self, beta: float) -> Floats:
        return self.frequencies / (1 + beta * self.known)

    def posed(self, problem: Problem, beta: float) -> Problem:
        """Return the problem with the same basis and offset, and with the rows weighted for this β."""
        data = reduced(problem.basis, problem.powers, self.X, self.t - problem.offset, self.weights(beta))
        return replace(problem, data=data, n_rows=float(self.frequencies.sum()))

    def log_evidence_shift(self, beta: float) -> float:
        """Return what the evidence of the `posed` problem lacks: the normalisers of the wider Gaussians."""
        return -float(self.frequencies @ np.log1p(beta * self.known)) / 2

    def best_beta(self, problem: Problem, degree: int, alpha: float | None, standardise: bool) -> float:
        """Return the β of highest evidence for this degree."""
        problem, only = problem.up_to(degree), range(degree, degree + 1)

        def loss(log_beta: float) -> float:
            beta = float(np.exp(log_beta))
            found = evidence_by_degree(
                self.posed(problem, beta), only, alpha=alpha, beta=beta, standardise=standardise
            )
            return -found[degree].log_evidence - self.log_evidence_shift(beta)

        typical = typical_distance(self.t, self.frequencies, problem.offset)
        farthest = max(float(np.abs(self.t - problem.offset).max()), typical)
        grid = np.linspace(-np.log(4 * farthest**2), -np.log(_LEAST_VARIANCE * typical**2), 12)
        best = int(np.argmin([loss(point) for point in grid]))
        bounds = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
        return float(
            np.exp(minimize_scalar(loss, bounds=bounds, method="bounded", options={"xatol": 1e-6}).x)
        )
