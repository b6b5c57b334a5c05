"""Where to run a simulator next."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import norm, qmc

from bayes_prml.arguments import require_choice, require_number
from bayes_prml.core.arrays import Floats
from bayes_prml.limits import SUGGESTED_RUNS
from bayes_prml.simulators.box import Box

_POINTS = 1024
_LEADERS, _NEIGHBOURS, _REACHES = 6, 30, (0.1, 0.02, 0.004)
# The bands are wide enough for the worst corner. A search that trusts them in full spends its runs far from the best.
_SHARE_OF_THE_DEVIATION = 0.5


def suggest(model: Any, bounds: Any, n: int = 1, *, goal: str = "explore") -> pd.DataFrame:
    """Return the inputs of the next `n` runs, the most useful first.

    Parameters
    ----------
    model : fitted AutoRVR, or RVR with tied precisions
    bounds : dict, or array-like of shape (n_inputs, 2)
        Each input's low and high value, or one value at which to hold it.
    n : int
        Each further run allows for what those before it will show.
    goal : "explore", "minimise" or "maximise"
        To explore is to lower the model's mean variance within the bounds. The others seek the greatest expected
        improvement on the best value that the model is fairly sure of.
    """
    require_number("n", n, at_least=1, whole=True)
    require_choice("goal", goal, ("explore", "minimise", "maximise", "minimize", "maximize"))
    SUGGESTED_RUNS.enforce(n, "n")
    box, sign = Box(model, bounds), -1 if goal.startswith("max") else 1
    # Each fit gets other points, so that a search is not held to one grid.
    rng = np.random.default_rng(np.float64(box.machine.log_evidence_).view(np.uint64))
    points = qmc.Sobol(len(box.names), seed=rng).random(_POINTS)
    if goal == "explore":
        points = np.r_[points, np.clip(1.2 * points[::-1] - 0.1, 0, 1)]
    for reach in _REACHES if goal != "explore" else ():
        mean, root, own = box.outputs(points)
        deviations = np.sqrt(np.square(root).sum(axis=1) + own)
        orders = np.argsort(-_log_improvements(sign * mean, deviations)), np.argsort(sign * mean + deviations)
        leaders = points[np.concatenate([order[:_LEADERS] for order in orders])].repeat(_NEIGHBOURS, axis=0)
        points = np.r_[points, np.clip(leaders + rng.normal(0, reach, leaders.shape), 0, 1)]
    mean, root, own = box.outputs(points)
    covariance, chosen = root @ root.T + np.diag(own), list[int]()
    beliefs = [(covariance, _noise(box, covariance))]
    # From few runs the widths may be far off, so exploring also fills the space as if all inputs mattered alike.
    if goal == "explore" and (plain := box.plain_covariance(points)) is not None:
        beliefs.append((plain, 1e-6))
    for _ in range(n):
        if goal == "explore":
            gains = np.prod(
                [
                    np.square(each[:_POINTS]).sum(axis=0) / (each.diagonal().clip(0) + noise)
                    for each, noise in beliefs
                ],
                axis=0,
            )
        else:
            gains = _log_improvements(sign * mean, np.sqrt(covariance.diagonal().clip(0)))
        gains[(points[:, None] == points[chosen]).all(axis=2).any(axis=1)] = -np.inf
        chosen.append(best := int(gains.argmax()))
        for each, noise in beliefs:
            each -= np.outer(each[best], each[best] / (max(each[best, best], 0.0) + noise))
    return box.rows(points[chosen])


def _noise(box: Box, covariance: Floats) -> float:
    """Under a log link the noise has no one size, and a run is taken to halve a usual variance."""
    record = box.machine.record_
    return (
        record.error_scale**2 / record.noise_precision
        if record.noise_precision
        else float(covariance.diagonal().mean())
    )


def _log_improvements(means: Floats, deviations: Floats) -> Floats:
    """Far below the mean the expected improvement underflows, so its logarithm goes on as a parabola."""
    deviations = np.maximum(_SHARE_OF_THE_DEVIATION * deviations, 1e-12 * np.abs(means).max() + 1e-300)
    scores = (np.min(means + deviations) - means) / deviations
    near = np.maximum(scores, -20.0)
    beyond = (near**2 - scores**2) / 2
    return np.asarray(np.log(deviations * (near * norm.cdf(near) + norm.pdf(near))) + beyond)
