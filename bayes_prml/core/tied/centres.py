"""The centres of the joint surface: means of training rows, so that the model stores none of the rows themselves."""

import numpy as np
from scipy.linalg import lapack

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.tied.surface import Surface, squared_distances

_ROUNDS = 3


def cluster_means(points: Floats, gamma: Floats, most: int) -> Floats:
    """Return at most `most` means of k-means, each of two or more different points. Their order must be random."""
    points = points[np.sort(np.unique(points + 0.0, axis=0, return_index=True)[1])]
    scaled = points * np.sqrt(gamma)
    centres = scaled[_seeds(scaled, min(most, len(points) // 2))]
    for _ in range(_ROUNDS):
        distances = squared_distances(centres, scaled)
        members = distances.argmin(axis=0) == np.arange(len(centres))[:, None]
        for lone in np.flatnonzero(members.sum(axis=1) < 2):
            members[lone, np.argpartition(distances[lone], 1)[:2]] = True
        members = members[np.sort(np.unique(np.packbits(members, axis=1), axis=0, return_index=True)[1])]
        shares = members / members.sum(axis=1, keepdims=True)
        centres = shares @ scaled
    return np.asarray(shares @ points)


def needed(surface: Surface, least: float) -> Ints:
    """Return some of the centres, which leave at most this share of the variance unexplained at the others."""
    among = surface.profile(surface.centres)[0]
    # Left to rounding, the choice of the first would depend on the inputs' units.
    np.fill_diagonal(among, 1.0)
    _, order, rank, _ = lapack.dpstrf(among, tol=max(least, surface.jitter), lower=1)
    return np.asarray(np.sort(order[:rank] - 1), dtype=np.intp)


def _seeds(scaled: Floats, count: int) -> list[int]:
    """Pick points one by one, favouring those far from all that were picked, as k-means++ does."""
    lots, lengths = np.random.default_rng(0), np.einsum("nd,nd->n", scaled, scaled)
    nearest, picked = np.full(len(scaled), 4 * lengths.max() + 1), []
    for _ in range(count):
        picked.append(seed := int(np.argmax(nearest * lots.random(len(scaled)))))
        nearest = np.minimum(nearest, lengths + lengths[seed] - 2 * scaled @ scaled[seed])
    return picked
