"""The evidence as a function of each term's variance 1/α, with its hyperprior, and Newton's step towards its peak.

The slope in ln(1/α) is (α Σm² − Σγ)/2, summed over the term's weights. Where it vanishes, α = Σγ/Σm²: that is (7.87).
The curvature is the average information of Gilmour, Thompson and Cullis (1995).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.sparse import csr_array

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.solvers.posterior import Posterior, cholesky, log_occam, solve

# The logarithm of the share of the output's variance that a term of each kind typically has. These lie low, so that
# a small table takes on a term only as far as it shows a need for it.
TYPICAL = {
    "linear": -4.5,
    "logarithm": -5.0,
    "smooth": -6.0,
    "rough": -7.5,
    "season": -4.5,
    "levels": -4.5,
    "subjects": -3.0,
    "groups": -3.0,
    "gaps": -4.5,
    "product": -4.0,
    "pair": -5.5,
    "ridge": -4.5,
    "joint": -3.5,
}
# ln(1/α) is Gaussian around that. It has a deviation of its own, and another that all terms of a kind share. So they
# learn from each other how large such terms are in this table, and none is ever known to be exactly 0.
OWN_DEVIATION, SHARED_DEVIATION = 2.0, 2.5
BIAS_VARIANCE = 100.0  # times the output's variance
LONGEST_STEP = 2.5
# A precision stays above this share of its weights' curvature, which keeps the posterior well conditioned.
LEAST_PRECISION = 1e-11


@dataclass(frozen=True)
class Slope:
    """The first two derivatives of a log density in some hyperparameters."""

    gradient: Floats
    information: Floats

    def __add__(self, other: "Slope") -> "Slope":
        return Slope(self.gradient + other.gradient, self.information + other.information)

    def step(self) -> tuple[Floats, float]:
        """Return Newton's step, within bounds, and the nats that it promises."""
        if not len(self.gradient):
            return self.gradient, 0.0
        step = cho_solve(cho_factor(self.information, check_finite=False), self.gradient, check_finite=False)
        return np.clip(step, -LONGEST_STEP, LONGEST_STEP), float(step @ self.gradient) / 2


def pooled_prior(departures: Floats, pools: Sequence[object], own: float, shared: float) -> Slope:
    """Return the slope of a Gaussian, at these departures from its centre, under which each pool moves together."""
    pool = np.array([pools.index(each) for each in pools], dtype=np.intp)
    pull = shared**2 / (own**2 + shared**2 * np.bincount(pool)[pool])
    precision = (np.eye(len(pool)) - (pool[:, None] == pool) * pull) / own**2
    return Slope(-precision @ departures, precision)


def determined(posterior: Posterior) -> Floats:
    """Return γ of (7.89) for each weight."""
    return 1 - posterior.ridges * posterior.inverse_diagonal


def by_term(values: Floats, owners: Ints) -> Floats:
    """Add up one value for each weight of each output. `owners` has each function's term, and −1 for the bias."""
    totals = values.reshape(-1, len(owners)).sum(axis=0)
    return np.asarray(np.bincount(owners + 1, totals)[1:], dtype=np.float64)


def pulls(posterior: Posterior, owners: Ints) -> Floats:
    """Return L⁻¹ α m with one column for each term. L⁻ᵀ times that is the mean's slope in each ln(1/α)."""
    # The whitener is stored by columns, so that each term's part of it is one piece of memory.
    weights, columns = posterior.ridges * posterior.mean, posterior.whitener.T
    starts = np.flatnonzero(np.diff(own := np.tile(owners, len(weights) // len(owners)), prepend=-2))
    parts = csr_array((weights, np.arange(len(own)), np.append(starts, len(own)))) @ columns
    return np.asarray(parts.reshape(len(own) // len(owners), -1, len(own)).sum(axis=0)[1:].T)


def evidence_slope(posterior: Posterior, owners: Ints) -> Slope:
    squares = by_term(posterior.ridges * posterior.mean**2, owners)
    moved = pulls(posterior, owners)
    return Slope(
        (squares - by_term(determined(posterior), owners)) / 2, (np.diag(squares) - moved.T @ moved) / 2
    )


def steadied(slope: Slope) -> Slope:
    """Where a term is shrinking, the average information misses a part of the curvature. This is that part."""
    return Slope(slope.gradient, slope.information + np.diag(np.maximum(-slope.gradient, 0.0)))


@dataclass(frozen=True, eq=False)
class Variances:
    """The terms' ln(1/α) as they stand, their hyperprior, and how many functions each has. A bias comes before them."""

    logs: Floats
    counts: Ints
    typical: Floats
    pools: tuple[object, ...]
    unit: float  # the logarithm of the output's variance
    own: float = OWN_DEVIATION

    @cached_property
    def owners(self) -> Ints:
        return np.repeat(np.arange(-1, len(self.logs)), np.r_[1, self.counts].astype(np.intp))

    def ridges(self, n_outputs: int = 1) -> Floats:
        return np.tile(np.exp(-np.r_[self.logs, self.unit + np.log(BIAS_VARIANCE)])[self.owners], n_outputs)

    def prior(self) -> Slope:
        return pooled_prior(self.logs - self.typical, self.pools, self.own, SHARED_DEVIATION)

    def posterior(self, hessian: Floats, linear: Floats, design: Any = None) -> Posterior:
        """Return (7.82) and (7.83) for the log likelihood `linear`·w − ½wᵀHw."""
        ridges = self.ridges(len(linear) // len(self.owners))
        factor = cholesky(hessian, ridges := np.maximum(ridges, LEAST_PRECISION / 10 * hessian.diagonal()))
        mean = solve(factor, linear)
        return Posterior(
            design, ridges, mean, factor, 1.0, float(linear @ mean) / 2 + log_occam(factor, ridges), None
        )

    def slope(self, posteriors: Sequence[Posterior]) -> Slope:
        """Return the derivatives of the log evidence and the log hyperprior. A term at its bound does not rise."""
        first, *others = (evidence_slope(each, self.owners) for each in posteriors)
        found = steadied(sum(others, first)) + self.prior()
        held = (found.gradient > 0) & (self.logs > self._greatest(posteriors) - 1e-3)
        return Slope(np.where(held, 0.0, found.gradient), found.information + np.diag(1e6 * held))

    def moved(self, step: Floats, posteriors: Sequence[Posterior]) -> "Variances":
        return replace(self, logs=np.minimum(self.logs + step, self._greatest(posteriors)))

    def _greatest(self, posteriors: Sequence[Posterior]) -> Floats:
        curvatures = np.concatenate(
            [np.einsum("ij,ij->i", each.cholesky, each.cholesky) for each in posteriors]
        )
        largest = curvatures.reshape(-1, len(self.owners)).max(axis=0)
        starts = np.flatnonzero(np.diff(self.owners, prepend=-2))
        return np.asarray(-np.log(LEAST_PRECISION * np.maximum.reduceat(largest, starts)[1:]))
