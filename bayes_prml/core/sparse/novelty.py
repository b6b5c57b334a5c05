"""How far a point lies from the training data, judged from a few cluster centres.

The RVM's variance (7.91) shrinks away from the data, because all its basis functions do. A Gaussian process's
grows, because the data then explain none of its prior. The share left unexplained does not depend on the
targets, and a few centres give it nearly as well as all the rows would.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import cholesky, lapack
from scipy.sparse import issparse

from bayes_prml.core.arrays import Floats, covariance_root
from bayes_prml.core.kernels.settings import KernelSettings
from bayes_prml.core.outliers import tame_moments
from bayes_prml.core.sparse.clusters import centres_of, shuffled
from bayes_prml.core.sparse.drift import Drift
from bayes_prml.core.sparse_rows import SparseRows
from bayes_prml.core.tracing import step
from bayes_prml.core.units import in_units, unit_of
from bayes_prml.core.workers import Workers

_TRIAL_ROWS = 400
# So few centres cannot speak for the rows under a kernel whose γ is this many times that of the data's own spread.
_NARROWEST = 1e8
# The kernel is widened until the centres leave at most this share unexplained among the data.
_MOST_USUAL = 0.75


@dataclass(frozen=True, eq=False)
class Coverage:
    centres: Floats  # `SparseRows` if the inputs were
    gamma: Floats
    whitener: Floats  # L⁻¹, where LLᵀ is the kernel among the centres
    usual: float  # the unexplained share that the training rows stay under, and new rows like them
    far_variance: float  # that of the targets
    power: float = 1.0  # of the rise. Above 1, a row just past `usual` gains next to nothing.
    drifts: tuple[Drift, ...] = ()  # one for each date
    unit: float | Floats = 1.0  # The centres and γ are those of the inputs over this.

    def rise(self, unexplained: Floats) -> Floats:
        """Return a variance that is 0 among the data, and rises to `far_variance` far from them."""
        novelty = np.clip((unexplained - self.usual) / (1 - self.usual), 0.0, 1.0)
        note = "A variance that is 0 among the training rows, and rises far from them."
        return step(self.far_variance * novelty**self.power, "rise", note)

    def root(self, X: Floats, workers: Workers) -> Floats:
        """Return R with RRᵀ the added covariance between the rows. Near rows err alike, as under the kernel."""
        deviations = np.sqrt(self.rise(self.unexplained(X, workers)))
        far = np.flatnonzero(deviations)
        root = np.zeros((len(X), len(far)))
        if len(far):
            root[far] = deviations[far, None] * covariance_root(
                _among(in_units(X[far], self.unit), self.gamma)
            )
        return np.hstack([root, *(drift.root(X) for drift in self.drifts)])

    def unexplained(self, X: Floats, workers: Workers) -> Floats:
        """Return 1 − kᵀK⁻¹k, the variance (6.67) of a unit process observed at the centres."""
        rbf = KernelSettings("rbf", self.gamma, 0, 0.0)
        kernel, points, centres = rbf.between(in_units(X, self.unit), self.centres)
        kernel = kernel.transposed()

        def block(part: slice) -> Floats:
            return np.asarray(1 - np.square(self.whitener @ kernel.block(centres, points[part])).sum(axis=0))

        return np.concatenate(workers.map(block, len(X), 1024, len(X) * self.whitener.size))


def cover(X: Floats, kernel: KernelSettings | None, far_variance: float, workers: Workers) -> Coverage:
    """Summarise the distinct rows X, for a model with this RBF `kernel`, if it has one."""
    unit = unit_of(X, per_input=True)
    X = in_units(X, unit)
    means, variances = _moments(X)
    # However wide the model's kernel, it knows nothing several deviations beyond the data.
    gamma = 0.5 / (max(1, np.count_nonzero(variances)) * np.where(variances > 0, variances, np.inf))
    if kernel is not None:
        with np.errstate(over="ignore"):
            own = (np.sqrt(kernel.gamma) * np.minimum(unit / kernel.unit, 1e150)) ** 2
        gamma = np.clip(own, gamma, np.where(variances > 0, _NARROWEST * gamma, 1e100))
    points = SparseRows(X * np.sqrt(gamma)) if issparse(X) else (X - means) * np.sqrt(gamma)
    order = shuffled(points)
    X, points, half = X[order], points[order], min((len(X) + 1) // 2, _TRIAL_ROWS)
    # Centres found from half of the rows show how much of new rows, the other half, is left unexplained.
    centres, trial_centres = centres_of(X, points), centres_of(X[:half], points[:half])
    for _ in range(60):  # Widen the kernel until so few centres can speak for the rows.
        usual = float(np.quantile(_observed_at(trial_centres, gamma).unexplained(X[-half:], workers), 0.9))
        found = _observed_at(centres, gamma)
        if usual <= _MOST_USUAL:
            usual = max(usual, found.unexplained(X, workers).max())
        if usual <= _MOST_USUAL:
            break
        gamma = gamma / 1.5
    usual = min(float(usual), _MOST_USUAL)
    return replace(found, usual=usual, far_variance=far_variance, power=2.0, unit=unit)


def _moments(X: Floats) -> tuple[Floats, Floats]:
    """Return each column's mean and variance. That of a constant is exactly 0."""
    if not isinstance(X, SparseRows):
        means, variances, gaps = X.mean(axis=0), X.var(axis=0), np.diff(np.sort(X, axis=0), axis=0)
        # The search for wild values would outlast a small fit, so only columns with a wide gap undergo it.
        suspect = 3 * gaps.max(axis=0, initial=0.0) > gaps.sum(axis=0)
        means[suspect], variances[suspect] = tame_moments(X[:, suspect])
        return means, variances * gaps.any(axis=0)
    count, width = X.shape
    means, zeros = np.bincount(X.indices, X.data, width) / count, count - np.bincount(X.indices, None, width)
    squares = np.bincount(X.indices, (X.data - means[X.indices]) ** 2, width) + zeros * means**2
    return means, squares / count * np.not_equal(*X.ranges())


def _observed_at(centres: Floats, gamma: Floats) -> Coverage:
    among = _among(centres, gamma) + 1e-2 * np.eye(len(centres))
    factor = cholesky(among, lower=True, check_finite=False)
    return Coverage(centres, gamma, lapack.dtrtri(factor, lower=1)[0], 0.0, 0.0)


def _among(X: Floats, gamma: Floats) -> Floats:
    kernel, points, _ = KernelSettings("rbf", gamma, 0, 0.0).between(X, X)
    return kernel.block(points, points)
