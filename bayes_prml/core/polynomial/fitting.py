"""Polynomial curve fitting: least squares (1.2), ridge (1.4) and the Bayesian posterior (1.70)-(1.72)."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg

from bayes_prml.core.arrays import Floats, Ints, Mask
from bayes_prml.core.polynomial.basis import OrthonormalBasis, amplitudes, fit_basis, list_powers, row_blocks
from bayes_prml.core.polynomial.evidence import TIE, Precisions, Spectrum, maximise_evidence
from bayes_prml.core.polynomial.least_squares import (
    Penalised,
    Reduced,
    graded_svd,
    least_squares,
    penalised_least_squares,
    reduce_rows,
)
from bayes_prml.core.progress import announce

# A learned noise variance is at least this share of the modelled target's mean square.
NOISE_FLOOR = 1e-14
# When sums of raw powers cancel by more than this factor, their weights cannot give accurate predictions.
_MAX_CANCELLATION = 1e5
_EPS = float(np.finfo(float).eps)


@dataclass(frozen=True)
class Problem:
    """Training rows, reduced to a triangle in the orthonormal basis."""

    basis: OrthonormalBasis
    powers: Ints  # (n_terms, n_inputs)
    data: Reduced  # over the visible terms
    n_rows: float  # the sum of the frequencies
    offset: float  # subtracted from the targets
    resolution: float  # the variance of the targets' own rounding

    def up_to(self, degree: int) -> "Problem":
        """Return the same problem without the terms above `degree`."""
        powers = self.powers[self.powers.sum(axis=1) <= degree]
        return replace(self, powers=powers, data=self.data.first(int(self.basis.visible(powers).sum())))


@dataclass(frozen=True)
class Curve:
    """A fitted polynomial, less the offset, on the terms marked `used`."""

    used: Mask
    orthonormal: Penalised  # for predictions
    raw: Penalised  # for reading


def pose(X: Floats, t: Floats, weights: Floats, degree: int, *, centre: bool) -> Problem:
    """Reduce rows of positive weight, in one pass and in blocks."""
    basis, powers = fit_basis(X, weights, degree), list_powers(X.shape[1], degree)
    # Averaging differences makes the mean of a constant target exact.
    offset = float(t[0] + np.average(t - t[0], weights=weights)) if centre else 0.0
    resolution = (_EPS * (float(np.abs(t).max()) or 1.0)) ** 2
    data = reduced(basis, powers, X, t - offset, weights)
    return Problem(basis, powers, data, float(weights.sum()), offset, resolution)


def reduced(basis: OrthonormalBasis, powers: Ints, X: Floats, t: Floats, weights: Floats) -> Reduced:
    """Return the triangle of the weighted rows, over the visible terms."""
    visible = powers[basis.visible(powers)]
    return reduce_rows(
        np.sqrt(weights[rows, None]) * np.column_stack([basis.evaluate(X[rows], visible), t[rows]])
        for rows in row_blocks(len(X), len(visible))
    )


def fit_least_squares(problem: Problem) -> tuple[Curve, int]:
    """Minimise (1.2). Returns the curve, which has no covariance, and the rank of the design."""
    used = problem.basis.visible(problem.powers)
    scale = amplitudes(problem.powers[used])
    w, rank = least_squares(replace(problem.data, R=problem.data.R * scale))
    return _with_raw(problem, used, Penalised(w * scale, np.empty((len(w), 0)))), rank


def fit_ridge(problem: Problem, penalty: float, *, penalize_intercept: bool = True) -> Curve:
    """Minimise (1.4), whose penalty is on the coefficients of raw powers."""
    basis, z = problem.basis, problem.data.z
    used = basis.varying(problem.powers)
    powers = problem.powers[used]
    R = np.zeros((len(z), len(powers)))
    R[:, basis.visible(powers)] = problem.data.R
    from_raw = basis.from_raw(powers)
    design, penalised = R @ from_raw, slice(0 if penalize_intercept else 1, None)
    raw = penalised_least_squares(design, z, np.sqrt(penalty) * np.eye(len(powers))[penalised])
    if (np.abs(design) @ np.abs(raw.root)).max() < _MAX_CANCELLATION:
        return Curve(used, Penalised(from_raw @ raw.mean, from_raw @ raw.root), raw)
    return Curve(used, penalised_least_squares(R, z, np.sqrt(penalty) * basis.to_raw(powers)[penalised]), raw)


def fit_standardised_ridge(problem: Problem, penalty: float) -> Curve:
    """Minimise (1.4) with the penalty on the weights of the scaled orthonormal terms."""
    used = problem.basis.visible(problem.powers)
    penalty_rows = np.diag(np.sqrt(penalty) / amplitudes(problem.powers[used]))
    return _with_raw(problem, used, penalised_least_squares(problem.data.R, problem.data.z, penalty_rows))


def maximum_likelihood_precision(problem: Problem, curve: Curve) -> float:
    """Return β of (1.63), which rounding keeps finite for an exact fit."""
    w = curve.orthonormal.mean[problem.basis.visible(problem.powers[curve.used])]
    return 1 / max(problem.data.squared_error(w) / problem.n_rows, problem.resolution)


def evidence_by_degree(
    problem: Problem, degrees: range, *, alpha: float | None, beta: float | None, standardise: bool
) -> dict[int, Precisions]:
    """Return the best precisions of every degree, with their evidence."""
    mean_square = (float(problem.data.z @ problem.data.z) + problem.data.leftover) / problem.n_rows
    max_beta = 1 / max(NOISE_FLOOR * mean_square, problem.resolution)
    results = {}
    for degree in degrees:
        announce(f"polynomial: evidence of degree {degree}")
        spectrum = _spectrum(problem.up_to(degree), standardise)
        results[degree] = maximise_evidence(spectrum, alpha=alpha, beta=beta, max_beta=max_beta)
    return results


def best_degree(tried: dict[int, Precisions]) -> int:
    """Return the lowest degree of highest evidence."""
    highest = max(each.log_evidence for each in tried.values())
    return min(degree for degree, each in tried.items() if each.log_evidence >= highest - TIE)


def _spectrum(problem: Problem, standardise: bool) -> Spectrum:
    basis, data = problem.basis, problem.data
    if standardise:
        scale = amplitudes(problem.powers[basis.visible(problem.powers)])
        vectors, values, _ = linalg.svd(data.R * scale, full_matrices=False)
    else:
        powers = problem.powers[basis.varying(problem.powers)]
        vectors, values = graded_svd(data.R @ basis.from_raw(powers)[basis.visible(powers)])
    return Spectrum(values, vectors.T @ data.z, data.leftover, problem.n_rows)


def _with_raw(problem: Problem, used: Mask, fit: Penalised) -> Curve:
    to_raw = problem.basis.to_raw(problem.powers[used])
    return Curve(used, fit, Penalised(to_raw @ fit.mean, to_raw @ fit.root))
