"""Sobol's indices of a fitted function."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import norm, qmc, sobol_indices

from bayes_prml.arguments import require_level
from bayes_prml.core.distributions import Normal
from bayes_prml.core.transforms import TRANSFORMS
from bayes_prml.simulators.box import Box

# The estimate has many points. The posterior's draws, which only say how far it could move, have the first few.
_POINTS, _POINTS_OF_DRAWS, _DRAWS = 2**14, 2**10, 200
_MONTE_CARLO = 0.002  # about the most by which so many points miss an index
# An index is the squared sine of an angle, which an error of relative size e turns by e at most. That is taken to be
# two deviations of the turn.
_TURN = 0.5


def sensitivity(model: Any, bounds: Any, *, level: float = 0.95) -> pd.DataFrame:
    """Return the share of the target's variance that is due to each input, if all are uniform within their bounds.

    Parameters
    ----------
    model : fitted AutoRVR, or RVR with tied precisions
    bounds : dict, or array-like of shape (n_inputs, 2)
        Each input's low and high value, or one value at which to hold it.
    level : float
        The share of the posterior that each interval holds.

    Returns
    -------
    DataFrame
        By input: its `first` index, which is its share by itself, and its `total` one, with all its interactions. Each
        has an interval, in `first_lower`, `first_upper` and so on.
    """
    require_level(level)
    box = Box(model, bounds)
    size = len(box.names)
    A, B = np.hsplit(qmc.Sobol(2 * size, seed=0).random(_POINTS), 2)
    points = np.array([A, B, *(np.where(np.arange(size) == k, B, A) for k in range(size))])
    estimate = _indices(values := np.array([[box.means(each)] for each in points]))[:, 0]

    mean, root, _ = box.outputs(points[:, :_POINTS_OF_DRAWS].reshape(-1, size))
    lots = np.random.default_rng(0).normal(size=(_DRAWS, root.shape[1]))
    drawn = _as_targets(box.machine.record_, np.vstack([mean, mean + lots @ root.T]))
    found = _indices(drawn.reshape(1 + _DRAWS, len(points), -1).swapaxes(0, 1))
    ends = np.quantile(found[:, 1:] - found[:, :1], [(1 - level) / 2, (1 + level) / 2], axis=1)
    angles = np.arcsin(np.sqrt(estimate.clip(0, 1)))
    turn = _TURN * norm.ppf((1 + level) / 2) * _error(box.machine.record_) / (values[:2].std() or 1.0)
    lower, upper = (np.sin(np.clip(angles + each, 0, np.pi / 2)) ** 2 for each in (-turn, turn))
    lower, upper = (
        np.minimum(lower, estimate + ends[0]) - _MONTE_CARLO,
        np.maximum(upper, estimate + ends[1]) + _MONTE_CARLO,
    )
    columns = {"first": estimate[0], "total": estimate[1]}
    for k, name in enumerate(("first", "total")):
        columns |= {f"{name}_lower": lower[k], f"{name}_upper": upper[k]}
    return pd.DataFrame(columns, pd.Index(box.names, name="input")).clip(0, 1)


def _error(record: Any) -> float:
    """Return the part of the left-out error that is the fit's own. Draws miss it where it lies in one steep corner."""
    found = record.diagnostics
    return float(
        (found.left_out_error or 0.0) * np.sqrt(min(record.effective_parameters / found.overview.n_rows, 1.0))
    )


def _as_targets(record: Any, outputs: Any) -> Any:
    """Return the target's median at these outputs, but for a constant factor."""
    if record.family.link == "log":
        return np.exp(outputs)
    medians = TRANSFORMS[record.transform].target(Normal(outputs.ravel(), np.ones(outputs.size))).median()
    return np.clip(medians, *record.limits or (-np.inf, np.inf)).reshape(outputs.shape)


def _indices(values: Any) -> Any:
    """From several functions' values at A, B and each mixture, return the indices, shape (2, functions, inputs)."""
    values = values - values[:2].mean(axis=(0, 2), keepdims=True)
    found = sobol_indices(func={"f_A": values[0], "f_B": values[1], "f_AB": values[2:]}, n=values.shape[2])
    return np.reshape([found.first_order, found.total_order], (2, values.shape[1], -1))
