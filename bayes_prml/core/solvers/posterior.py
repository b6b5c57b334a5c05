"""What the solvers know of a likelihood, and what they return. Nothing here is as long as the table.

A weight is numbered output × (size of the dictionary) + its function's number. Most likelihoods have one output.

The solvers work with ridges λᵢ = αᵢ/β rather than precisions, because then no matrix depends on β: with
H = ΦᵀBΦ the posterior covariance is (H + Λ)⁻¹/β. Where there is no Gaussian noise, β = 1 and λ = α.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np
from scipy.linalg import lapack

from bayes_prml.core.arrays import Floats, Ints


class Design(Protocol):
    """Some of the weights, in ascending order, with whatever their likelihood keeps about them."""

    @property
    def numbers(self) -> Ints: ...

    def __getitem__(self, positions: Ints) -> Self: ...


class NoiseRange(NamedTuple):
    """The number of observations, and the least and greatest β allowed."""

    n_observations: float
    least: float
    greatest: float

    def best(self, misfit: float) -> float:
        """Return the β of highest evidence, N / misfit, within the range."""
        return max(self.least, self.n_observations / max(misfit, self.n_observations / self.greatest))

    def log_evidence(self, misfit: float, factor: Floats, ridges: Floats) -> float:
        """Return (7.85) at the best β, given the lower `factor` of H + Λ."""
        count, beta = self.n_observations, self.best(misfit)
        return float((count * np.log(beta / (2 * np.pi)) - beta * misfit) / 2 + log_occam(factor, ridges))


@dataclass(frozen=True)
class Posterior:
    """The Gaussian over the active weights: exact for Gaussian noise (7.82), and otherwise Laplace's (7.112)."""

    design: Design
    ridges: Floats
    mean: Floats
    cholesky: Floats  # L, with LLᵀ = H + Λ
    beta: float
    log_evidence: float
    at_rows: Any  # the likelihood's own notes, which no solver reads
    misfit: float = 0.0  # ‖t − Φm‖² + mᵀΛm
    at_mode: bool = True  # False if Newton's method reached its cap of steps

    @cached_property
    def whitener(self) -> Floats:
        """L⁻¹. Applying it by matrix products is several times faster than triangular solves."""
        return np.asarray(lapack.dtrtri(self.cholesky, lower=1)[0]) if len(self.mean) else self.cholesky

    @cached_property
    def inverse_diagonal(self) -> Floats:
        """The diagonal of (H + Λ)⁻¹."""
        return np.asarray(np.einsum("ij,ij->j", self.whitener, self.whitener))

    @property
    def covariance(self) -> Floats:
        """Σ, equation (7.83)."""
        return self.whitener.T @ self.whitener / self.beta


@dataclass(frozen=True)
class Optimum:
    """Where a solver stopped."""

    posterior: Posterior
    n_iter: int
    converged: bool


class Sums(Protocol):
    """The sums over the rows that a solver may ask of a likelihood."""

    # Whether H is the same for every posterior, so that each move raises the evidence.
    quadratic: ClassVar[bool]
    n_weights: int
    n_rows: int
    noise: NoiseRange
    memory: float  # the bytes that one matrix may take

    def design(self, numbers: Ints) -> Any:
        """Return the `Design` of the sorted weights `numbers`."""

    def posterior(self, design: Any, ridges: Floats, start: Floats, gram: Floats | None = None) -> Posterior:
        """Return the posterior for these ridges. `start` is a guess at its mean, and `gram` at its H."""

    def gram(self, posterior: Posterior, design: Any) -> Floats:
        """Return H = ΦᵀBΦ among the weights of `design`."""

    def gradient(self, posterior: Posterior, design: Any) -> Floats:
        """Return the slope of the log likelihood in the weights of `design`, over β."""

    def scan(self, posterior: Posterior, numbers: Ints) -> Floats:
        """Return `factors.sparsity_and_quality` of the sorted weights `numbers`."""

    def rough_scan(self, posterior: Posterior) -> Floats | None:
        """Return a `scan` of all weights that understates every pruned one's gain, if that is far cheaper."""

    def with_noise(self, noise: NoiseRange) -> Self:
        """Return the same likelihood with another range for β."""

    def jointly_likely(self, beta: float) -> Posterior | None:
        """Return a posterior over the weights that stand out when all compete at once, if that is cheap."""


def empty_posterior(likelihood: Sums) -> Posterior:
    """Return the model in which every weight is pruned."""
    return likelihood.posterior(likelihood.design(np.empty(0, np.intp)), np.empty(0), np.empty(0))


def cholesky(gram: Floats, ridges: Floats) -> Floats:
    """Return the lower factor of H + Λ."""
    matrix = gram.copy()
    matrix.flat[:: len(ridges) + 1] += ridges
    factor, failed = lapack.dpotrf(matrix.T, lower=1, overwrite_a=1)
    if failed:
        raise np.linalg.LinAlgError("The posterior precision is not positive definite. Scale the inputs.")
    return np.asarray(factor)


def solve(factor: Floats, right: Floats) -> Floats:
    """Return (LLᵀ)⁻¹ right."""
    return np.asarray(lapack.dpotrs(factor, right, lower=1)[0]) if len(right) else right


def log_occam(factor: Floats, ridges: Floats) -> float:
    """Return ½ ln |ΣA|, the evidence's penalty for the weights."""
    return float(np.log(np.sqrt(ridges) / factor.diagonal()).sum())
