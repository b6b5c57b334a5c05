"""The rows at which predictions are compared: some of the training rows, and others away from them."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import issparse

from bayes_prml.checks.bayesian.posterior import FittedPosterior
from bayes_prml.checks.comparisons import Comparisons
from bayes_prml.checks.data import Training
from bayes_prml.core.arrays import Floats, Ints

# The shortest and the longest move, as shares of each input's range.
_MOVES = (0.02, 2.0)
_MOVED, _FORECASTS = 100, 20


class Probes(NamedTuple):
    X: Floats
    posterior: FittedPosterior  # whose design is at these rows


def probe(
    comparisons: Comparisons, data: Training, posterior: FittedPosterior, at: Ints, rng: np.random.Generator
) -> Probes:
    """Return the training rows `at`, and after them any rows that were moved away, or past the last date."""
    X, design = data.inputs(at), posterior.design[at]
    coverage, foreign = getattr(data.record, "coverage", None), callable(getattr(data.model, "kernel", None))
    # Only the user knows which rows a kernel of their own takes, unless they asked for distances between rows.
    asked = getattr(data.model, "variance", None) == "augmented"
    if posterior.elsewhere is None or data.precomputed or issparse(X) or (foreign and not asked):
        return Probes(X, replace(posterior, design=design))
    seen = data.inputs()
    ranges, directions = np.ptp(seen, axis=0), rng.standard_normal((_MOVED, X.shape[1]))
    moves = np.geomspace(*_MOVES, _MOVED)[:, None] * (np.abs(directions) if foreign else directions)
    parts = [rng.choice(X, _MOVED) + moves * ranges]
    for drift in coverage.drifts if coverage else ():
        parts.append(rng.choice(X, _FORECASTS))
        parts[-1][:, drift.column] = (
            seen[:, drift.column].max() + np.geomspace(*_MOVES, _FORECASTS) * ranges[drift.column]
        )
    away = np.vstack(parts)
    comparisons.note(
        f"They were also compared at {len(away):,} rows away from the data, and past the last of any dates."
    )
    return Probes(
        np.vstack([X, away]), replace(posterior, design=np.vstack([design, posterior.elsewhere(away)]))
    )
