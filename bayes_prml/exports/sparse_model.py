"""The formulas of a sparse Bayesian model's outputs. The model's own code takes them on to its predictions."""

from typing import Any

import numpy as np

from bayes_prml.core.distributions import Categorical, NegativeBinomial
from bayes_prml.core.sparse.model import Moments, SparseModel
from bayes_prml.core.sparse.novelty import Coverage
from bayes_prml.exports import formulas as f
from bayes_prml.exports.amounts import Amount
from bayes_prml.exports.classes import Classes, from_distribution
from bayes_prml.exports.formulas import CannotExport, Value
from bayes_prml.exports.functions import centred, radial
from bayes_prml.exports.symbols import Symbols

# A count's interval takes a step for each count below its ends.
_GREATEST_RATE = 1e6


def answer(model: SparseModel, x: Value, level: float) -> Amount | Classes:
    distribution = _distribution(model, x, "")
    if isinstance(distribution, Categorical):
        return from_distribution(distribution)
    if isinstance(distribution, NegativeBinomial) and (
        model.bounds is None or model.bounds[1] > np.log(_GREATEST_RATE)
    ):
        raise CannotExport(
            f"the intervals of the likelihood {model.likelihood} where counts can pass {_GREATEST_RATE:,.0f}",
            "Model such amounts on the log scale.",
        )
    return Amount.of(distribution, level)


def _distribution(model: SparseModel, x: Value, prefix: str) -> Any:
    parts = [centred(functions, x) for functions in model.functions]
    phi = f.join(1.0, *parts).step(f"{prefix}phi", "The constant 1, and then the basis functions.")
    means = f.times(f"{prefix}weights", model.all_weights, phi).step(f"{prefix}output", "Equation (7.90).")
    moments = Moments(
        Symbols.row(x),
        Symbols.row(means),
        _covariances(model, phi, prefix),
        None if model.coverage is None else _unexplained(model.coverage, x),
        np.ones(1) if model.noise is None else _distribution(model.noise, x, "noise_").mean(),
    )
    return model.distribution(moments)


def _covariances(model: SparseModel, phi: Value, prefix: str) -> Any:
    """Return (4.150) between the outputs. What lies off the diagonal is computed only if the family reads it."""
    (outputs, columns), count = np.nonzero(model.in_covariance), len(model.weights)
    values = phi[columns + (not model.has_bias)].step(f"{prefix}uncertain")
    members = outputs == np.arange(count)[:, None]
    spreads = [
        f.times(f"{prefix}root", model.root[mine].T, values[np.flatnonzero(mine)]).step(f"{prefix}spread")
        for mine in members
    ]
    own = f.join(*(f.total(f.square(spread)) for spread in spreads))
    own = own.step(f"{prefix}variance", "The variance that the weights leave, (4.150).")
    shared = [
        f.times("members", members, values * f.times("whole_root", model.root, spread)).step("shared")
        for spread in spreads
    ]
    places = count + np.arange(count**2).reshape(count, count)
    np.fill_diagonal(places, np.arange(count))
    return Symbols(f.join(own, *shared), places[None])


def _unexplained(coverage: Coverage, x: Value) -> Any:
    nearness = radial("clusters", coverage.centres, coverage.gamma, x).step("nearness")
    return Symbols(1 - f.total(f.square(f.times("whitener", coverage.whitener, nearness).step("explained"))))
