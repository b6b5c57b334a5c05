"""How held-out rows add up to a score, and how far chance can move it when they are not independent."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from bayes_prml.core.arrays import Floats, Ints, Mask


@dataclass(frozen=True)
class Sample:
    """The rows' weights, and the clusters within which their errors may be correlated. None means all alike."""

    weights: Floats | None = None
    clusters: Ints | None = None

    def __getitem__(self, rows: Ints | Mask) -> "Sample":
        weights = None if self.weights is None else self.weights[rows]
        return Sample(weights, None if self.clusters is None else self.clusters[rows])

    def mean(self, values: Floats | Mask) -> float:
        return float(np.average(values, weights=self.weights))

    def by_cluster(self, values: Floats) -> Floats:
        """Return one independent figure for each cluster. Their mean is that of `values`.

        Their ordinary standard error is the cluster-robust one of Liang and Zeger (1986).
        """
        if self.weights is None and self.clusters is None:
            return values
        rows, mean = np.arange(len(values)), self.mean(values)
        cluster = rows if self.clusters is None else np.unique(self.clusters, return_inverse=True)[1]
        weights = np.ones(len(values)) if self.weights is None else self.weights
        sums = np.bincount(cluster, weights / weights.sum() * (values - mean))
        return np.asarray(mean + len(sums) * sums)

    def effective_size(self, hits: Floats) -> float:
        """Return how many independent rows would fix the share of `hits` as well (Korn and Graubard, 1998)."""
        figures, share = self.by_cluster(hits), self.mean(hits)
        count = len(figures)
        if figures is hits or count < 2 or not (variance := figures.var(ddof=1) / count) > 1e-20:
            return count
        few_clusters = (stats.t.ppf(0.975, len(hits) - 1) / stats.t.ppf(0.975, count - 1)) ** 2
        return float(np.clip(share * (1 - share) / variance * few_clusters, 1, len(hits)))
