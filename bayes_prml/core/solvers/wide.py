"""Re-estimates every precision at once where the candidates far outnumber the rows.

Sweeps of (7.87) let the candidates compete on equal terms, where single moves favour whichever came first. Through
the N × N matrix C of (7.86), a sweep costs N² for each candidate and not the cube of their number.
"""

import numpy as np
from scipy.linalg import blas, lapack

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.progress import announce
from bayes_prml.core.solvers.moves import LEAST_RIDGE
from bayes_prml.core.solvers.posterior import cholesky

# More sweeps recover few more of the true columns on generated tables.
_SWEEPS = 8
_MOST_ROWS = 1000
# A weight is dropped once its mean is within a tenth of a prior deviation of 0.
_LEAST_PULL = 1e-2


def suits(n_rows: int, n_candidates: int) -> bool:
    """Say whether the table is wide enough to need these sweeps, and short enough to afford them."""
    return n_rows <= _MOST_ROWS and n_candidates > 1.5 * n_rows + 1


def survivors(phi: Floats, t: Floats, beta: float) -> tuple[Ints, Floats]:
    """Return the sorted rows of Φᵀ that matter most after the sweeps at this β, and their ridges."""
    squares = np.einsum("pn,pn->p", phi, phi)
    kept = np.flatnonzero(squares > 1e-200)
    # Together they explain t's variance, in equal shares.
    variances = beta * (t @ t) / (len(kept) * squares[kept])
    for _ in range(_SWEEPS):
        announce(f"Weighing {len(kept):,} candidates together")
        if not len(kept):
            break
        scaled = phi[kept] * np.sqrt(variances)[:, None]
        whitener = lapack.dtrtri(cholesky(scaled.T @ scaled, np.ones(len(t))), lower=1, overwrite_c=1)[0]
        whitened = blas.dtrmm(1.0, whitener, scaled.T, lower=1, overwrite_b=1)
        gamma, pull = np.einsum("np,np->p", whitened, whitened), (whitener @ t) @ whitened
        alive = (gamma > 0) & (beta * pull**2 > _LEAST_PULL)
        kept = kept[alive]
        variances = (beta * variances * pull**2)[alive] / gamma[alive]
        variances = np.minimum(variances, 1 / (LEAST_RIDGE * squares[kept]))
    # Fewer functions than rows leave the noise something to be measured by.
    largest = np.sort(np.argsort(-variances * squares[kept])[: 2 * len(t) // 3])
    return kept[largest], 1 / variances[largest]
