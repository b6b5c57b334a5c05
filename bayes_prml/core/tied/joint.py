"""How the outputs of several rows err together, under tied precisions.

One weight stands for all the gaps of an input, and one for all its new levels. That gives each row the right variance.
But every gap hides a value of its own, and every new level has an effect of its own. Likewise one weight stands for all
that the surface's centres miss, which goes together only between rows that are near each other, and one for all cells.
"""

from dataclasses import replace
from typing import cast

import numpy as np

from bayes_prml.core.arrays import Floats
from bayes_prml.core.sparse.model import SparseModel
from bayes_prml.core.terms.factors import GAP, LEVEL
from bayes_prml.core.tied.derived import Levels
from bayes_prml.core.tied.functions import TiedFunctions
from bayes_prml.core.tied.surface import Surface, without_gaps
from bayes_prml.core.workers import Workers

_MOST_PIVOTS, _SETTLED = 300, 1e-3


def output_root(model: SparseModel, X: Floats, workers: Workers) -> tuple[Floats, Floats]:
    """Return R and v, for which RRᵀ + diag(v) is the covariance of the one output between the rows of X."""
    functions = cast(TiedFunctions, model.functions[-1])
    factors, Z = functions.unseen.first, functions.derived.values(X)
    values = without_gaps(functions.unseen.centred(Z)) * model.error_scale
    places = np.arange(len(model.covariance) - len(values), len(model.covariance))
    gaps, levels = factors.shapes == GAP, factors.shapes == LEVEL
    own = np.sum(values[gaps] * (model.covariance[np.ix_(places[gaps], places[gaps])] @ values[gaps]), axis=0)
    shared = model.covariance.copy()
    shared[places[gaps | levels]] = shared[:, places[gaps | levels]] = 0.0
    roots = []
    if functions.surface is not None:
        shared[last := len(shared) - len(values) - 1, last] = 0.0
        root, rest = _remainder(functions, Z)
        variance = model.covariance[last, last] * model.error_scale**2
        roots, own = [np.sqrt(variance) * root], own + variance * rest
    effects = [
        (
            values[k] * np.sqrt(model.covariance[places[k], places[k]]),
            cast(Levels, functions.derived.part(factors.columns[k])).keys(Z),
        )
        for k in np.flatnonzero(levels)
    ]
    for each in functions.cells:
        shared[place := 2 + functions.n_in_terms, place] = 0.0
        cells = np.unique(X[:, each.inputs], axis=0, return_inverse=True)[1]
        effects.append((np.sqrt(each.moments(X)[1]) * model.error_scale, cells.astype(np.float64)))
    roots.append(replace(model, covariance=shared).output_root(X, workers))
    for deviations, keys in effects:
        labels, counts = np.unique(keys[deviations > 0], return_counts=True, equal_nan=False)
        members = keys[:, None] == labels[counts > 1]
        roots.append(deviations[:, None] * members)
        own += deviations**2 * ~members.any(axis=1)
    return np.hstack(roots), own


def _remainder(functions: TiedFunctions, Z: Floats) -> tuple[Floats, Floats]:
    """Return a root of the kernel less what the centres explain, by pivoted Cholesky, and the variances left over."""
    surface = cast(Surface, functions.surface)
    points, explained = surface.points(Z), surface.values(Z)
    whole = np.maximum(1 - np.square(explained).sum(axis=0), 1e-300)
    rest, columns, count = whole.copy(), np.empty((min(len(Z), _MOST_PIVOTS), len(Z))), 0
    stated = np.maximum(whole - functions.usual_remainder, 0.0)
    while count < len(columns) and rest[pivot := int((rest * (stated > 0)).argmax())] > max(
        _SETTLED * np.median(whole), surface.jitter
    ):
        kernels = replace(surface, centres=points[[pivot]]).profile(points)[0][0]
        columns[count] = (
            kernels - explained[:, pivot] @ explained - columns[:count, pivot] @ columns[:count]
        ) / np.sqrt(rest[pivot])
        rest, count = np.maximum(rest - columns[count] ** 2, 0.0), count + 1
    return columns[:count].T * np.sqrt(
        stated / (whole := rest + np.square(columns[:count]).sum(axis=0) + 1e-300)
    )[:, None], rest * stated / whole
