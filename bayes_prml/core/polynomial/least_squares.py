"""Least squares, plain and penalised, by orthogonal factorisations. Nothing here forms ΦᵀΦ."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from bayes_prml.core.arrays import Floats

# Relative to the largest singular value. In an orthonormal basis only dependent terms come this low.
_RANK_TOLERANCE = 1e-11


@dataclass(frozen=True)
class Reduced:
    """All that a linear model can learn from the rows: ‖Φw − t‖² = ‖Rw − z‖² + leftover for every w."""

    R: Floats
    z: Floats
    leftover: float

    def first(self, n_terms: int) -> "Reduced":
        """Return the same for the first terms alone; R must be upper triangular."""
        dropped = self.z[n_terms:]
        return Reduced(self.R[:n_terms, :n_terms], self.z[:n_terms], self.leftover + float(dropped @ dropped))

    def squared_error(self, w: Floats) -> float:
        """Return ‖Φw − t‖², twice the error (1.2)."""
        return self.leftover + float(np.sum((self.R @ w - self.z) ** 2))


@dataclass(frozen=True)
class Penalised:
    """The minimiser of ‖Φw − t‖² + ‖Pw‖², and a square root of (ΦᵀΦ + PᵀP)⁻¹."""

    mean: Floats
    root: Floats


def reduce_rows(blocks: Iterable[Floats]) -> Reduced:
    """Factorise [Φ t], given in blocks of rows, holding one block at a time."""
    triangle = None
    for block in blocks:
        stacked = block if triangle is None else np.vstack([triangle, block])
        triangle = linalg.qr(stacked, mode="raw", overwrite_a=True, check_finite=False)[1]
    assert triangle is not None
    n_terms = triangle.shape[1] - 1
    return Reduced(triangle[:, :-1], triangle[:, -1], 0.0).first(n_terms)


def least_squares(data: Reduced) -> tuple[Floats, int]:
    """Minimise (1.2). Returns the weights, the shortest ones if there are many, and the rank."""
    w, _, rank, _ = linalg.lstsq(data.R, data.z, cond=_RANK_TOLERANCE)
    if rank == len(w):
        # Back-substitution keeps the digits of small weights, which a rotation mixes with the large.
        w = linalg.solve_triangular(data.R, data.z)
    return w, int(rank)


def penalised_least_squares(R: Floats, z: Floats, penalty_rows: Floats) -> Penalised:
    """Minimise ‖Rw − z‖² + ‖Pw‖², as in (1.4), by treating the rows of P as observations of zero."""
    stacked = np.vstack([R, penalty_rows])
    targets = np.concatenate([z, np.zeros(len(penalty_rows))])
    # Large rows first and pivoted columns keep QR accurate when their sizes differ by many orders.
    order = np.argsort(-np.abs(stacked).max(axis=1), kind="stable")
    projected, triangle, pivots = linalg.qr_multiply(stacked[order], targets[order], pivoting=True)
    unpivot = np.argsort(pivots)
    mean = linalg.solve_triangular(triangle, projected)
    root = linalg.solve_triangular(triangle, np.eye(len(triangle)))
    return Penalised(mean[unpivot], root[unpivot])


def graded_svd(matrix: Floats) -> tuple[Floats, Floats]:
    """Return the left singular vectors and singular values of a wide matrix with badly scaled entries.

    The usual algorithm finds singular values only to within rounding of the largest, which for raw powers
    loses most of them. Jacobi's method finds each to relative accuracy.
    """
    # joba=2: both rows and columns may be scaled; jobu=3, jobv=0: right vectors only; jobr=0: drop nothing.
    values, _, vectors, work, _, info = linalg.lapack.dgejsv(matrix.T, joba=2, jobu=3, jobv=0, jobr=0, jobp=0)
    if info != 0:
        raise linalg.LinAlgError("The singular values of the raw powers did not converge; rescale X.")
    return vectors, values * (work[0] / work[1])
