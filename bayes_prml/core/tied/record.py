"""Lays a fit with tied precisions out as a fitted record, in the caller's units."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bayes_prml.core.arrays import Floats
from bayes_prml.core.kernels.settings import KernelSettings
from bayes_prml.core.solvers.posterior import Posterior
from bayes_prml.core.sparse.model import SparseModel
from bayes_prml.core.terms.factors import TermFunctions
from bayes_prml.core.terms.functions import KernelFunctions
from bayes_prml.core.tied.climb import Climb
from bayes_prml.core.tied.evidence import Variances
from bayes_prml.core.tied.functions import TiedFunctions, TiedTerm
from bayes_prml.core.tied.surface import JITTER
from bayes_prml.core.tied.terms import Offer, joined


def functions_of(climb: Climb, offer: Offer, weights: Floats, typical: Floats) -> TiedFunctions:
    """Return the climb's functions, with the size that each term has under these `weights`."""
    sizes = np.sqrt(np.mean([climb.term_values(each).var(axis=1) for each in weights], axis=0))
    named, remainder = [(block.kind, block.inputs) for block in climb.blocks], 0.0
    if (surface := climb.surface) is not None:
        surface = replace(surface, kept_whitener=surface.whitener) if surface.jitter < JITTER else surface
        sources = {place: column for column, places in enumerate(offer.derived.places()) for place in places}
        inputs = dict.fromkeys(sources[place] for place in surface.coordinates.first.columns.tolist())
        named.append(("joint", tuple(inputs)))
        remainder = 1 - float(np.square(climb.phi[-len(surface.centres) :]).sum(axis=0).mean())
    numbers = zip(climb.variances.counts.tolist(), typical.tolist(), sizes.tolist(), strict=True)
    return TiedFunctions(
        offer.derived,
        tuple(TiedTerm(*name, *own) for name, own in zip(named, numbers, strict=True)),
        joined([block.functions for block in climb.blocks]),
        np.concatenate([np.empty(0), *(block.gains for block in climb.blocks)]),
        surface,
        TermFunctions.of([]),
        remainder,
    )


def recorded(
    climb: Climb, posteriors: Sequence[Posterior], variances: Variances, offer: Offer, likelihood: str
) -> SparseModel:
    """Return the model of the terms alone. The `posteriors` may come from more rows than the climb has."""
    first, scale = climb.problems[0], climb.problems[0].scale
    weights = scale * np.concatenate([each.mean for each in posteriors]).reshape(-1, len(climb.phi))
    functions = functions_of(climb, offer, weights, variances.typical + 2 * np.log(scale))
    covariances = np.array([each.covariance for each in posteriors]) * scale**2
    no_kernels = KernelFunctions(
        KernelSettings("rbf", 0.0, 3, 1.0), np.empty(0, np.intp), np.empty((0, offer.n_inputs))
    )
    return SparseModel(
        functions=(no_kernels, functions),
        likelihood=likelihood,
        weights=weights[:, 1:],
        intercept=weights[:, 0] + first.offset,
        alpha=np.concatenate([each.ridges for each in posteriors]).reshape(weights.shape) / scale**2,
        covariance=covariances if len(posteriors) > 1 else covariances[0],
        has_bias=True,
        offset=first.offset,
        parameters=first.parameters(posteriors[0]),
    )
