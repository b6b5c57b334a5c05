"""How the outputs of several rows err together, under tied precisions.

One weight stands for all the gaps of an input, and one for all its new levels. That gives each row the right variance.
But every gap hides a value of its own, and every new level has an effect of its own.
"""

from dataclasses import replace
from typing import cast

import numpy as np

from bayes_prml.core.arrays import Floats
from bayes_prml.core.sparse.model import SparseModel
from bayes_prml.core.terms.factors import GAP, LEVEL
from bayes_prml.core.tied.derived import Levels
from bayes_prml.core.tied.functions import TiedFunctions
from bayes_prml.core.tied.surface import without_gaps
from bayes_prml.core.workers import Workers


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
    roots = [replace(model, covariance=shared).output_root(X, workers)]
    for k in np.flatnonzero(levels):
        deviations = values[k] * np.sqrt(model.covariance[places[k], places[k]])
        keys = cast(Levels, functions.derived.part(factors.columns[k])).keys(Z)
        labels, counts = np.unique(keys[deviations > 0], return_counts=True, equal_nan=False)
        members = keys[:, None] == labels[counts > 1]
        roots.append(deviations[:, None] * members)
        own += deviations**2 * ~members.any(axis=1)
    return np.hstack(roots), own
