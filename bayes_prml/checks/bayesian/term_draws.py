"""Draws of a model with tied precisions, with one named variable for each term."""

from typing import Any

import numpy as np
import xarray as xr

from bayes_prml.checks.bayesian.draws import inference_data
from bayes_prml.checks.bayesian.posterior import FittedPosterior
from bayes_prml.checks.data import Training
from bayes_prml.core.arrays import Floats
from bayes_prml.estimators.rvm.term_table import level_names, tied_names


def by_term(
    data: Training,
    posterior: FittedPosterior,
    w: Floats,
    rng: np.random.Generator,
    statistics: xr.Dataset | None = None,
) -> Any:
    """Build the container from weights of shape (chain, draw, M). A lone weight is in the units of `terms_`."""
    record, functions = data.record, data.record.functions[1]
    weights = w.reshape(*w.shape[:2], posterior.n_outputs, -1)
    dims = ("chain", "draw", "class")
    coords: dict[str, Any] = {
        "class": [str(each) for each in getattr(data.model, "classes_", [0])[-posterior.n_outputs :]]
    }
    variables: dict[str, Any] = {"intercept": (dims, weights[..., 0] + record.offset)}
    for (name, unit), term, span in zip(
        tied_names(functions, data.described), functions.terms, functions.slices, strict=True
    ):
        # netCDF keeps the slash for its groups.
        name, own = name.replace("/", "∕"), weights[..., 1:][..., span]
        name += " (input)" * (name in (*dims, "intercept"))
        if unit is not None:
            variables[name] = dims, own[..., 0] * functions.gains[span.start] * unit
        else:
            variables[name] = (
                (*dims, axis := f"{name}: {'level' if term.kind == 'levels' else 'function'}"),
                own,
            )
            coords[axis] = (
                level_names(functions, span, data.described[term.inputs[0]])
                if term.kind == "levels"
                else [*range(term.count)]
            )
    named = xr.Dataset(variables, coords)
    return inference_data(
        data,
        posterior,
        w,
        rng,
        statistics,
        named if posterior.n_outputs > 1 else named.squeeze("class", drop=True),
    )
