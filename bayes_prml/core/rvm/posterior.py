"""What the solvers know of a likelihood, and what they return.

A weight is numbered output × basis.size + basis number. Regression and two classes have one output.

The solvers work with ridges λᵢ = αᵢ/β rather than precisions, because then no matrix depends on β: with
H = ΦᵀBΦ the posterior covariance is (H + Λ)⁻¹/β. For classification β = 1 and λ = α.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from scipy.linalg import lapack

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.rvm.candidates import Basis


@dataclass(frozen=True)
class Design:
    """Some of the weights, in ascending order, with their basis functions as rows of `values` (Φᵀ)."""

    numbers: Ints
    outputs: Ints
    values: Floats

    @classmethod
    def of(cls, basis: Basis, numbers: Ints) -> "Design":
        outputs, functions = np.divmod(numbers, basis.size)
        return cls(numbers, outputs, basis.rows(functions))

    def __getitem__(self, which: Ints) -> "Design":
        return Design(self.numbers[which], self.outputs[which], self.values[which])

    def by_output(self, n_outputs: int) -> list[slice]:
        if n_outputs == 1:
            return [slice(None)]
        edges = np.searchsorted(self.outputs, np.arange(n_outputs + 1)).tolist()
        return list(map(slice, edges, edges[1:]))


@dataclass(frozen=True)
class Posterior:
    """The Gaussian over the active weights: exact for regression (7.82), Laplace's for classes (7.112)."""

    design: Design
    ridges: Floats
    mean: Floats
    cholesky: Floats  # L, with LLᵀ = H + Λ
    beta: float
    log_evidence: float
    errors: Floats  # (outputs, N): weight × (t − y), so that Φᵀ errors is the gradient of the fit
    probabilities: Floats | None = None  # (outputs, N)
    misfit: float = 0.0  # ‖t − Φm‖² + mᵀΛm

    @cached_property
    def whitener(self) -> Floats:
        """L⁻¹. Applying it by matrix products is several times faster than triangular solves."""
        return np.asarray(lapack.dtrtri(self.cholesky, lower=1)[0]) if len(self.mean) else self.cholesky

    @cached_property
    def spread(self) -> Floats:
        """The diagonal of (H + Λ)⁻¹."""
        return np.asarray(np.einsum("ij,ij->j", self.whitener, self.whitener))

    @property
    def covariance(self) -> Floats:
        """Σ, equation (7.83)."""
        return self.whitener.T @ self.whitener / self.beta


@dataclass(frozen=True)
class Fit:
    posterior: Posterior
    n_iter: int
    converged: bool


class Likelihood(Protocol):
    n_outputs: int
    exact: bool  # Whether H is the same for every posterior, so that each move raises the evidence.

    def posterior(
        self, design: Design, ridges: Floats, start: Floats, gram: Floats | None = None
    ) -> Posterior:
        """Return the posterior for these ridges. `start` is a guess at its mean, and `gram` at its H."""

    def gram(self, posterior: Posterior, design: Design) -> Floats:
        """Return H = ΦᵀBΦ among the weights of `design`."""

    def scan(self, posterior: Posterior, numbers: Ints) -> Floats:
        """Return `appraisal.appraise` of the sorted weights `numbers`."""

    def noise(self) -> tuple[float, float, float]:
        """Return N and the least and greatest β allowed; the best β is N / misfit within them."""


def empty_posterior(likelihood: Likelihood, basis: Basis) -> Posterior:
    """Return the model in which every weight is pruned."""
    none = np.empty(0, np.intp)
    return likelihood.posterior(Design(none, none, np.empty((0, basis.n_rows))), np.empty(0), np.empty(0))


def project(design: Design, errors: Floats) -> Floats:
    """Return φᵢᵀ errors for each weight, taking the errors of its own output."""
    return np.concatenate(
        [design.values[own] @ errors[k] for k, own in enumerate(design.by_output(len(errors)))]
    )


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
