"""A well-conditioned basis for polynomials in several inputs, and its relation to raw powers.

Each input gets the polynomials p₀ = 1, p₁, ... that are orthonormal over its training values (Forsythe's
three-term recurrence). The term with powers (m₁, ..., m_D) is the product of the p_mᵢ(xᵢ).
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement
from math import comb

import numpy as np

from bayes_prml.core.arrays import Floats, Ints, Mask

_BLOCK_CELLS = 4_000_000
# A polynomial this small on standardised values is rounding error, not a direction in the data.
_VANISHED = 1e-12


def count_terms(n_inputs: int, degree: int) -> int:
    """Return the number of terms of total degree up to `degree`, (D + M)! / (D! M!)."""
    return comb(n_inputs + degree, degree)


def list_powers(n_inputs: int, degree: int) -> Ints:
    """Return the power of each input in each term, (n_terms, n_inputs), by rising total degree."""
    factors = (f for k in range(degree + 1) for f in combinations_with_replacement(range(n_inputs), k))
    return np.array([np.bincount(np.array(f, dtype=np.intp), minlength=n_inputs) for f in factors])


def row_blocks(n_rows: int, n_terms: int) -> Iterator[slice]:
    """Split the rows so that one block of the design matrix stays small."""
    size = max(_BLOCK_CELLS // n_terms, n_terms)
    return (slice(start, start + size) for start in range(0, n_rows, size))


def raw_powers(X: Floats, powers: Ints) -> Floats:
    """Return the monomials of (1.1) and (1.74), shape (n_rows, n_terms)."""
    design = np.ones((len(X), len(powers)), order="F")
    for x, power in zip(X.T, powers.T, strict=True):
        design[:, power > 0] *= x[:, None] ** power[power > 0]
    return design


@dataclass(frozen=True, eq=False)
class OrthonormalBasis:
    """Per input, b_{m+1} p_{m+1} = (u − a_m) p_m − c_m p_{m−1} with u = (x − centre) / scale."""

    centre: Floats  # (n_inputs,)
    scale: Floats  # (n_inputs,)
    a: Floats  # (n_inputs, degree + 1)
    b: Floats  # (n_inputs, degree + 1)
    highest: Ints  # (n_inputs,); polynomials above this degree are zero at every training value

    @cached_property
    def c(self) -> Floats:
        """Equal to b, but zero once a polynomial vanishes on the data, so that all later ones do too."""
        return np.where(np.arange(self.b.shape[1]) <= self.highest[:, None], self.b, 0.0)

    def visible(self, powers: Ints) -> Mask:
        """Mark the terms that are not zero on every training row for want of distinct values."""
        return np.asarray((powers <= self.highest).all(axis=1))

    def varying(self, powers: Ints) -> Mask:
        """Mark the terms that involve no constant input."""
        return np.asarray(~powers[:, self.highest == 0].any(axis=1))

    def evaluate(self, X: Floats, powers: Ints) -> Floats:
        """Return the terms at each row, shape (n_rows, n_terms)."""
        design = np.ones((len(X), len(powers)), order="F")
        for i, power in enumerate(powers.T):
            u = (X[:, i] - self.centre[i]) / self.scale[i]
            p = [np.zeros_like(u), np.ones_like(u)]
            for m in range(power.max()):
                p.append(((u - self.a[i, m]) * p[-1] - self.c[i, m] * p[-2]) / self.b[i, m + 1])
            for term in np.flatnonzero(power):
                design[:, term] *= p[power[term] + 1]
        return design

    def to_raw(self, powers: Ints) -> Floats:
        """Return the matrix that turns weights on this basis into coefficients of raw powers."""
        tables = []
        for i, top in enumerate(powers.max(axis=0)):
            p = [np.zeros(top + 1), np.eye(1, top + 1)[0]]
            for m in range(top):
                times_u = (np.roll(p[-1], 1) - self.centre[i] * p[-1]) / self.scale[i]
                p.append((times_u - self.a[i, m] * p[-1] - self.c[i, m] * p[-2]) / self.b[i, m + 1])
            tables.append(np.column_stack(p[1:]))
        return _product_over_inputs(tables, powers)

    def from_raw(self, powers: Ints) -> Floats:
        """Return the inverse of `to_raw`, from its own recurrence: inverting would lose its small entries."""
        tables = []
        for i, top in enumerate(powers.max(axis=0)):
            a, b, c = self.a[i, : top + 1], self.b[i, 1 : top + 1], self.c[i, 1 : top + 1]
            times_u = np.diag(a) + np.diag(b, -1) + np.diag(c, 1)
            columns = [np.eye(1, top + 1)[0]]
            for _ in range(top):
                columns.append(self.centre[i] * columns[-1] + self.scale[i] * (times_u @ columns[-1]))
            tables.append(np.column_stack(columns))
        return _product_over_inputs(tables, powers)


def fit_basis(X: Floats, weights: Floats, degree: int) -> OrthonormalBasis:
    """Find each input's orthonormal polynomials up to `degree`, for rows of positive weight."""
    share = weights / weights.sum()
    inputs = [_orthonormalise(x, share, degree) for x in X.T]
    return OrthonormalBasis(*(np.array(field) for field in zip(*inputs, strict=True)))


def amplitudes(powers: Ints) -> Floats:
    """Scale each term so that, under an isotropic prior, those of degree k share a deviation of 1/(1 + k²/4).

    Unscaled orthonormal terms would make the wiggliest curve as likely as a line, and with as many terms as
    rows the evidence could not tell signal from noise. This decay is a Matérn-3/2 spectrum's: slight up to
    the cubic, then that of a cubic spline.
    """
    degrees = powers.sum(axis=1)
    return np.asarray(1 / ((1 + degrees**2 / 4) * np.sqrt(np.bincount(degrees)[degrees])))


def _orthonormalise(x: Floats, share: Floats, degree: int) -> tuple[float, float, Floats, Floats, int]:
    a, b = np.zeros(degree + 1), np.ones(degree + 1)
    centre, reach = float(share @ x), float(np.ptp(x))
    if reach <= 4 * np.spacing(np.abs(x).max()):
        return centre, 1.0, a, b, 0
    scale = reach * float(np.sqrt(share @ ((x - centre) / reach) ** 2))
    u, n_distinct = (x - centre) / scale, len(np.unique(x))
    previous, current = np.zeros_like(u), np.ones_like(u)
    for m in range(degree + 1):
        a[m] = share @ (u * current**2)
        following = (u - a[m]) * current - b[m] * previous
        norm = np.sqrt(share @ following**2)
        if m in (degree, n_distinct - 1) or norm < _VANISHED:
            break
        b[m + 1] = norm
        previous, current = current, following / norm
    return centre, scale, a, b, m


def _product_over_inputs(tables: list[Floats], powers: Ints) -> Floats:
    """Combine one triangular change of basis per input, each with first column (1, 0, ...), over terms."""
    matrix = np.ones((len(powers), len(powers)))
    for table, power in zip(tables, powers.T, strict=True):
        present = power > 0
        matrix[:, present] *= table[np.ix_(power, power[present])]
        matrix[np.ix_(present, ~present)] = 0
    return matrix
