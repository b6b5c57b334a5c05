"""The formulas of a sparse Bayesian model's outputs. The model's own code takes them on to its predictions."""

from typing import Any

import numpy as np

from bayes_prml.core.arrays import Floats
from bayes_prml.core.distributions import Categorical, NegativeBinomial
from bayes_prml.core.sparse.model import Moments, SparseModel
from bayes_prml.core.sparse.novelty import Coverage
from bayes_prml.core.sparse_rows import dense
from bayes_prml.core.tied.functions import TiedFunctions
from bayes_prml.exports import formulas as f
from bayes_prml.exports.amounts import Amount
from bayes_prml.exports.classes import Classes, from_distribution
from bayes_prml.exports.formulas import CannotExport, Value
from bayes_prml.exports.functions import centred, over_unit, radial
from bayes_prml.exports.symbols import Symbols
from bayes_prml.exports.tied import tied_values

# A count's interval takes a step for each count below its ends.
_GREATEST_RATE = 1e6


def answer(model: SparseModel, x: Value, level: float, exposure: Value | None) -> Amount | Classes:
    distribution = _distribution(model, x, "", None if exposure is None else Symbols(exposure))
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


def _distribution(model: SparseModel, x: Value, prefix: str, exposure: Any = None) -> Any:
    parts = [
        tied_values(each, x) if isinstance(each, TiedFunctions) else centred(each, x)
        for each in model.functions
    ]
    phi = f.join(1.0, *parts).step(f"{prefix}phi", "The constant 1, and then the basis functions.")
    means = f.times(f"{prefix}weights", model.all_weights, phi).step(f"{prefix}output", "Equation (7.90).")
    for_noise = (
        x if model.pilot is None else f.join(x, f.times("pilot", model.pilot, phi)).step("noise_inputs")
    )
    moments = Moments(
        Symbols.row(x),
        Symbols.row(means),
        _covariances(model, phi, prefix),
        None if model.coverage is None else _unexplained(model.coverage, x),
        np.ones(1) if model.noise is None else _distribution(model.noise, for_noise, "noise_").mean(),
    )
    return model.distribution(moments, exposure=exposure)


def _covariances(model: SparseModel, phi: Value, prefix: str) -> Any:
    """Return (4.150) between the outputs. What lies off the diagonal is computed only if the family reads it."""
    (outputs, columns), count = np.nonzero(model.in_covariance), len(model.weights)
    values = phi[columns + (not model.has_bias)].step(f"{prefix}uncertain")
    if count == 1 or model.covariance.ndim == 3:
        roots, own_values = (model.root, phi) if count > 1 else ([model.root], values)
        variances = f.join(*(_variance(root, own_values, prefix) for root in roots), 0.0)
        variances = variances.step(f"{prefix}variance", "The variance that the weights leave, (4.150).")
        return Symbols(variances, np.where(np.eye(count), np.arange(count), count)[None])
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


def _variance(root: Floats, values: Value, prefix: str) -> Value:
    """Return ‖φᵀR‖². A weight that is independent of all others needs no row of the matrix."""
    lone = np.count_nonzero(root, axis=0) == 1
    (alone, _), linked = np.nonzero(root[:, lone].T)[::-1], np.flatnonzero(root[:, ~lone].any(axis=1))
    total = f.constant("", 0.0)
    if len(linked):
        spreads = f.times(
            f"{prefix}root", root[np.ix_(linked, ~lone)].T, values[linked].step(f"{prefix}linked")
        )
        total = f.total(f.square(spreads.step(f"{prefix}spread")))
    if len(alone):
        total = total + f.total(
            f.square(f.per_entry(f"{prefix}deviations", root[:, lone].sum(axis=0)) * values[alone])
        )
    return total


def _unexplained(coverage: Coverage, x: Value) -> Any:
    x = over_unit("clusters", x, coverage.unit)
    nearness = radial("clusters", dense(coverage.centres), coverage.gamma, x).step("nearness")
    return Symbols(1 - f.total(f.square(f.times("whitener", coverage.whitener, nearness).step("explained"))))
