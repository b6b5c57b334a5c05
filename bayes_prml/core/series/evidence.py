"""The evidence (7.85) in terms of C = σ²I + Σ ΦΦᵀ/α, which suits terms that have more weights than there are rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky, lapack, solve_triangular

from bayes_prml.core.arrays import Floats
from bayes_prml.core.series.terms import DEVIATION, Term
from bayes_prml.core.tied.evidence import BIAS_VARIANCE, Slope, steadied

_TYPICAL_NOISE = -2.0
_LEAST_NOISE = 1e-12  # of the greatest variance of a row, which keeps C positive definite
_MOST_STEPS, _TOL = 60, 0.01


@dataclass(frozen=True, eq=False)
class Posterior:
    """For these ln(1/α) and ln σ², the root L of C and the independent surprises L⁻¹z, row after row."""

    logs: Floats
    root: Floats
    surprises: Floats
    log_density: float  # the log evidence and the log hyperprior


class Evidence:
    """That of the centred targets z at the first of the `steps`. Its hyperparameters end in that of the noise."""

    def __init__(self, terms: Sequence[Term], steps: Floats, n: int) -> None:
        self.terms, self.steps, self.past = terms, steps, np.arange(n)
        self._held = [term.course and term.between(steps, self.past, self.past) for term in terms]
        self.typical = np.array([*(term.typical for term in terms), _TYPICAL_NOISE])
        self._precisions = np.array([*(term.deviation for term in terms), DEVIATION]) ** -2

    def at(self, logs: Floats, z: Floats) -> Posterior:
        covariance = np.full((len(z), len(z)), bias_variance(z))
        for variance, term, held in zip(np.exp(logs), self.terms, self._held, strict=False):
            covariance += variance * (
                term.between(self.steps, self.past, self.past) if held is None else held
            )
        covariance[self.past, self.past] += np.exp(logs[-1]) + _LEAST_NOISE * covariance.diagonal().max()
        root = cholesky(covariance, lower=True, check_finite=False)
        surprises = solve_triangular(root, z, lower=True, check_finite=False)
        misfit = surprises @ surprises + self._precisions @ (logs - self.typical) ** 2
        return Posterior(logs, root, surprises, float(-misfit / 2 - np.log(root.diagonal()).sum()))

    def slope(self, here: Posterior) -> Slope:
        """The curvature is the average information, as in the fit of a table."""
        inverse = lapack.dpotri(here.root, lower=1)[0]
        inverse += np.tril(inverse, -1).T
        pulls, moves, traces = weights_of(here), [], []
        for term, held in zip(self.terms, self._held, strict=True):
            features = term.features[self.past]
            moves.append(features @ (pulls @ features) if held is None else held @ pulls)
            traces.append(np.vdot(inverse @ features, features) if held is None else np.vdot(inverse, held))
        moved = np.exp(here.logs)[:, None] * np.array([*moves, pulls])
        gradient = (moved @ pulls - np.exp(here.logs) * [*traces, np.trace(inverse)]) / 2
        prior = Slope(self._precisions * (self.typical - here.logs), np.diag(self._precisions))
        return steadied(Slope(gradient, moved @ inverse @ moved.T / 2)) + prior

    def peak(self, z: Floats) -> Posterior:
        here = self.at(self.typical, z)
        for _ in range(_MOST_STEPS):
            step, gain = self.slope(here).step()
            trials = (self.at(here.logs + step / 3**k, z) for k in range(3 * (gain > _TOL)))
            if (
                higher := next((each for each in trials if each.log_density > here.log_density), None)
            ) is None:
                break
            here = higher
        return here


def bias_variance(z: Floats) -> float:
    return BIAS_VARIANCE * (1 + float(np.var(z)))


def weights_of(posterior: Posterior) -> Floats:
    """Return C⁻¹z."""
    return np.asarray(
        solve_triangular(posterior.root, posterior.surprises, lower=True, trans=1, check_finite=False)
    )
