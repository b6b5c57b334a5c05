"""How far a point lies from the training data, judged from a few cluster centres.

The RVM's variance (7.91) shrinks away from the data, because all its basis functions do. A Gaussian process's
grows, because the data then explain none of its prior. The share left unexplained does not depend on the
targets, and a few centres give it nearly as well as all the rows would.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.cluster.vq import kmeans, vq
from scipy.linalg import cholesky, solve_triangular

from bayes_prml.core import kernels
from bayes_prml.core.arrays import Floats, Ints, covariance_root
from bayes_prml.core.outliers import tame_moments
from bayes_prml.core.sparse.drift import Drift
from bayes_prml.core.tracing import step
from bayes_prml.core.workers import Workers

_MOST_CENTRES = 64
# Of those, this many may go to rows that lie apart from every cluster.
_FOR_STRAYS = 16
# The kernel is widened until the centres leave at most this share unexplained among the data.
_MOST_USUAL = 0.75


@dataclass(frozen=True, eq=False)
class Coverage:
    centres: Floats
    gamma: Floats
    whitener: Floats  # L⁻¹, where LLᵀ is the kernel among the centres
    usual: float  # the unexplained share that the training rows stay under, and new rows like them
    far_variance: float  # that of the targets
    power: float = 1.0  # of the rise. Above 1, a row just past `usual` gains next to nothing.
    drifts: tuple[Drift, ...] = ()  # one for each date

    def rise(self, unexplained: Floats) -> Floats:
        """Return a variance that is 0 among the data, and rises to `far_variance` far from them."""
        novelty = np.clip((unexplained - self.usual) / (1 - self.usual), 0.0, 1.0)
        note = "A variance that is 0 among the training rows, and rises far from them."
        return step(self.far_variance * novelty**self.power, "rise", note)

    def root(self, X: Floats, workers: Workers) -> Floats:
        """Return R with RRᵀ the added covariance between the rows. Near rows err alike, as under the kernel."""
        deviations = np.sqrt(self.rise(self.unexplained(X, workers)))
        far, kernel = np.flatnonzero(deviations), kernels.Gaussian(self.gamma, self.centres[0])
        root = np.zeros((len(X), len(far)))
        if len(far):
            points = kernel.prepare(X[far])
            root[far] = deviations[far, None] * covariance_root(kernel.block(points, points))
        return np.hstack([root, *(drift.root(X) for drift in self.drifts)])

    def unexplained(self, X: Floats, workers: Workers) -> Floats:
        """Return 1 − kᵀK⁻¹k, the variance (6.67) of a unit process observed at the centres."""
        kernel = kernels.Gaussian(self.gamma, self.centres[0])
        centres, points = kernel.prepare(self.centres), kernel.prepare(X)

        def block(part: slice) -> Floats:
            return np.asarray(1 - np.square(self.whitener @ kernel.block(centres, points[part])).sum(axis=0))

        return np.concatenate(workers.map(block, len(X), 1024, len(X) * self.whitener.size))


def cover(X: Floats, gamma: float | Floats, far_variance: float, workers: Workers) -> Coverage:
    """Summarise the distinct rows X, for a model whose RBF kernel has this `gamma` (0 for other kernels)."""
    variances = np.where(np.ptp(X, axis=0) > 0, tame_moments(X)[1], np.inf)
    # However wide the model's kernel, it knows nothing several deviations beyond the data.
    gamma = np.maximum(gamma, 0.5 / (max(1, np.isfinite(variances).sum()) * variances))
    # Centres found from half of the rows show how much of new rows, the other half, is left unexplained.
    halves = np.array_split(X[np.random.default_rng(0).permutation(len(X))], 2) if len(X) > 1 else [X, X]
    centres, trial_centres = _centres(X, np.sqrt(gamma)), _centres(halves[0], np.sqrt(gamma))
    for _ in range(60):  # Widen the kernel until so few centres can speak for the rows.
        found = _observed_at(centres, gamma)
        new_rows = np.quantile(_observed_at(trial_centres, gamma).unexplained(halves[1], workers), 0.9)
        own_rows = found.unexplained(X, workers).max()
        if own_rows <= _MOST_USUAL and new_rows <= _MOST_USUAL:
            break
        gamma = gamma / 1.5
    return replace(
        found, usual=float(min(max(own_rows, new_rows), _MOST_USUAL)), far_variance=far_variance, power=2.0
    )


def _observed_at(centres: Floats, gamma: Floats) -> Coverage:
    kernel = kernels.Gaussian(gamma, centres[0])
    points = kernel.prepare(centres)
    factor = cholesky(kernel.block(points, points) + 1e-2 * np.eye(len(points)), lower=True)
    return Coverage(centres, gamma, solve_triangular(factor, np.eye(len(points)), lower=True), 0.0, 0.0)


def _centres(X: Floats, scales: Floats) -> Floats:
    """Return cluster means, and then one by one the rows that lie farthest from all centres so far."""
    centres = _cluster_means(X, scales, int(np.clip(len(X) // 4, 1, _MOST_CENTRES - _FOR_STRAYS)))
    distances = vq(X * scales, centres * scales)[1]
    for _ in range(min(_FOR_STRAYS, len(X) // 4)):
        centres = np.vstack([centres, X[np.argmax(distances)]])
        distances = np.minimum(distances, np.linalg.norm((X - centres[-1]) * scales, axis=1))
    return centres


def _cluster_means(X: Floats, scales: Floats, count: int) -> Floats:
    """Run k-means from seeds that each lie as far as possible from those before."""
    scaled = (X - X.mean(axis=0)) * scales
    nearest, labels = np.square(scaled).sum(axis=1), np.zeros(len(X), dtype=np.intp)
    for label in range(1, count):
        distances = np.square(scaled - scaled[np.argmax(nearest)]).sum(axis=1)
        labels[distances < nearest] = label
        nearest = np.minimum(nearest, distances)
    if labels.any():  # SciPy would take a single seed of a single input for the number of clusters.
        labels = vq(scaled, kmeans(scaled, _means(scaled, labels), thresh=1e-3)[0])[0].astype(np.intp)
    return _means(X, labels)


def _means(X: Floats, labels: Ints) -> Floats:
    return np.array([X[labels == label].mean(axis=0) for label in np.unique(labels)])
