"""A few centres that stand for many rows, dense or sparse."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse, vstack

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.compiled import compiled
from bayes_prml.core.sparse_rows import SparseRows, dense

_MEANS, _STRAYS = 48, 16
_ROWS_FOR_THE_MEANS = 400
_SWEEPS = 4
# Rows on a grid tie in their distances, and rounding must not decide between them.
_TIE = 1e-9


def shuffled(points: Any) -> Ints:
    """Return an order of the rows that looks random, but goes by their places and not by the digits that state them."""
    rng = np.random.default_rng(0)
    along = np.argsort(points @ rng.standard_normal(points.shape[1]), kind="stable")
    return np.asarray(along[rng.permutation(len(along))])


def centres_of(X: Any, points: Any) -> Any:
    """Return cluster means of the shuffled rows X, and then one by one the rows that lie farthest from all centres.

    Distances are those between the `points`, which are the rows in other units.
    """
    count, sample = points.shape[0], points[:_ROWS_FOR_THE_MEANS]
    labels = _k_means(np.ascontiguousarray(dense(sample @ sample.T)), min(max(count // 4, 1), _MEANS))
    members = np.bincount(labels)
    shares = (labels == np.flatnonzero(members)[:, None]) / members[labels]
    shares = csr_array(shares) if issparse(X) else shares
    means, sizes, strays = shares @ sample, (points * points).sum(axis=1), []
    nearest = sizes + ((means * means).sum(axis=1)[:, None] - 2 * dense(means @ points.T)).min(axis=0)
    for _ in range(min(_STRAYS, count // 4)):
        strays.append(row := _farthest(nearest))
        nearest = np.minimum(nearest, sizes + sizes[row] - 2 * (points @ dense(points[row : row + 1])[0]))
    parts = [shares @ X[:_ROWS_FOR_THE_MEANS], X[strays]]
    return SparseRows.of(vstack(parts)) if issparse(X) else np.vstack(parts)


@compiled
def _k_means(gram: Floats, count: int) -> Ints:
    """Label the points that have these inner products. Each seed lies as far as possible from those before."""
    size = len(gram)
    labels, nearest = np.zeros(size, np.intp), np.empty(size)
    _reassign(gram, 1, labels, nearest)
    for label in range(1, count):
        seed = _farthest(nearest)
        for n in range(size):
            distance = gram[n, n] - 2 * gram[seed, n] + gram[seed, seed]
            if distance < nearest[n] * (1 - _TIE):
                labels[n], nearest[n] = label, distance
    for _ in range(_SWEEPS):
        _reassign(gram, count, labels, nearest)
    return labels


@compiled
def _reassign(gram: Floats, count: int, labels: Ints, nearest: Floats) -> None:
    """Give each point the label of the nearest cluster's mean, and its squared distance from that."""
    size = len(gram)
    sums, totals, members = np.zeros((count, size)), np.zeros(count), np.zeros(count)
    for n in range(size):
        own = sums[labels[n]]
        for m in range(size):
            own[m] += gram[n, m]
    for n in range(size):
        totals[labels[n]] += sums[labels[n], n]
        members[labels[n]] += 1
        nearest[n] = np.inf
    for label in range(count):
        for n in range(size if members[label] else 0):
            distance = gram[n, n] + (totals[label] / members[label] - 2 * sums[label, n]) / members[label]
            if distance < nearest[n] * (1 - _TIE):
                labels[n], nearest[n] = label, distance


@compiled
def _farthest(distances: Floats) -> int:
    best = 0
    for n in range(len(distances)):
        if distances[n] > distances[best] * (1 + _TIE):
            best = n
    return best
