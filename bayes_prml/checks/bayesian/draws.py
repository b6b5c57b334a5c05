"""Draws of the weights, dressed as ArviZ expects: with predictions, log likelihood and observations."""

from typing import Any

import numpy as np
import xarray as xr

from bayes_prml.checks import stack
from bayes_prml.checks.bayesian.posterior import FittedPosterior
from bayes_prml.checks.data import Training, blocks, some
from bayes_prml.core.arrays import Floats, covariance_root

# Two arrays of draws × rows are kept, 64 MB at this limit and 4,000 draws.
MAX_ROWS = 1000


def inference_data(
    data: Training,
    posterior: FittedPosterior,
    w: Floats,
    rng: np.random.Generator,
    statistics: xr.Dataset | None = None,
    named: xr.Dataset | None = None,
) -> Any:
    """Build the container from weights of shape (chain, draw, M). Its posterior is `w`, or else `named`."""
    at = some(len(posterior.design), MAX_ROWS, rng)
    flat = w.reshape(w.shape[0] * w.shape[1], -1)
    predicted, log_likelihood = [], []
    for part in blocks(len(flat), 4 * len(at) * posterior.n_outputs):
        outputs = posterior.outputs(flat[part], at)
        predicted.append(posterior.likelihood.draw(outputs, at, rng))
        log_likelihood.append(posterior.likelihood.log_likelihood(outputs, at))
    draws = {"chain": np.arange(w.shape[0]), "draw": np.arange(w.shape[1])}

    def per_row(parts: list[Any]) -> xr.Dataset:
        values = np.concatenate(parts).reshape(*w.shape[:2], -1)
        return xr.Dataset({"y": (("chain", "draw", "row"), values)}, {**draws, "row": data.rows[at]})

    if named is None:
        named = xr.Dataset({"w": (("chain", "draw", "basis"), w)}, {"basis": posterior.names})
    groups = {
        "posterior": named.assign_coords(draws),
        "posterior_predictive": per_row(predicted),
        "log_likelihood": per_row(log_likelihood),
        "observed_data": xr.Dataset(
            {"y": ("row", data.y[at])}, {"row": data.rows[at]}, posterior.likelihood.attributes
        ),
    }
    return stack.container(groups if statistics is None else {**groups, "sample_stats": statistics})


def closed_form_draws(posterior: FittedPosterior, shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
    """Draw independently from the fitted Gaussian, shape (*shape, M)."""
    root = covariance_root(posterior.covariance)
    return np.asarray(posterior.mean + rng.standard_normal((*shape, len(root))) @ root.T)
