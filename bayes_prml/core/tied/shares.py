"""Splits a model's output among its inputs."""

from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np

from bayes_prml.core.arrays import Floats
from bayes_prml.core.sparse.diagnostics import Overview
from bayes_prml.core.sparse.model import SparseModel
from bayes_prml.core.terms.factors import GAP
from bayes_prml.core.tied.functions import TiedFunctions, TiedTerm
from bayes_prml.core.tied.surface import without_gaps

_ROWS, _POINTS = 500, 50
_ONE_WAY = 0.9  # An effect rises or falls if this share of its movement goes that way.


class Parts(NamedTuple):
    """The K outputs at n rows are `base` (K,), plus each input's `own` (inputs, K, n), plus their interactions."""

    base: Floats
    own: Floats


def parts_of(model: SparseModel, X: Floats) -> Parts:
    """An input's own part is its terms, and what a surface or a ridge does as it alone leaves its mean."""
    functions = cast(TiedFunctions, model.functions[1])
    Z, unseen, surface = functions.derived.values(X), functions.unseen, functions.surface
    base, own = model.intercept.copy(), np.zeros((functions.derived.n_inputs, len(model.weights), len(X)))
    values = without_gaps(functions.effects.centred(Z)) * functions.gains[:, None]
    for term, span in zip(functions.terms, functions.slices, strict=True):
        if is_own(term):
            own[term.inputs[0]] += model.weights[:, span] @ values[span]
        elif term.kind == "ridge":
            (place, index), ramps = (
                next(iter(functions.derived.indices().items())),
                functions.effects[np.r_[span]],
            )
            ramps = replace(ramps, first=replace(ramps.first, columns=ramps.first.columns - place))
            weights, at_zero = model.weights[:, span] * functions.gains[span], ramps.centred(np.zeros((1, 1)))
            base += weights @ at_zero[:, 0]
            for column, line in zip(
                term.inputs, index.weights[:, None] * without_gaps(index.lines.centred(Z)), strict=True
            ):
                own[column] += weights @ (ramps.centred(line[:, None]) - at_zero)
    for factor, weights in zip(
        unseen.first.listed(), model.weights.T[::-1][: len(unseen.means)][::-1], strict=True
    ):
        if factor.shape == GAP:
            own[factor.column] += weights[:, None] * np.isnan(X[:, factor.column])
    for each in (each for each in functions.cells if len(each.inputs) == 1):
        own[each.inputs[0]] += each.moments(X)[0]
    if model.balance is not None:
        base += model.balance
    if surface is not None:
        coefficients = model.weights[:, functions.slices[-1]] @ surface.whitener
        points = surface.points(Z)
        at_the_mean = coefficients @ surface.profile(0 * points[:1])[0]
        base += at_the_mean[:, 0]
        for column, places in enumerate(functions.derived.places()):
            if (mine := np.isin(surface.coordinates.first.columns, places)).any():
                _, first, row = np.unique(X[:, column], return_index=True, return_inverse=True)
                own[column] += (coefficients @ surface.profile(points[first] * mine)[0] - at_the_mean)[:, row]
    return Parts(base, own)


def is_own(term: TiedTerm) -> bool:
    return len(term.inputs) == 1 and term.kind not in ("joint", "subjects")


def overview(model: SparseModel, X: Floats, weights: Floats, n_rows: float) -> Overview:
    """Describe each input's part, from the first of the distinct rows X, which are in random order."""
    X, weights = X[:_ROWS], weights[:_ROWS]
    own = parts_of(model, X).own
    rest = model.weights @ model.functions[1].centred(X) - own.sum(axis=0)
    parts = np.concatenate([own, rest[None]])
    parts -= (means := np.average(parts, axis=2, weights=weights))[..., None]
    sizes = np.sqrt(np.average(parts**2, axis=2, weights=weights).mean(axis=1))
    shapes = (
        _shape(values, effect[0]) if len(effect) == 1 else "varies"
        for values, effect in zip(X.T, own, strict=True)
    )
    return Overview(float(n_rows), means[:-1], sizes, tuple(shapes))


def _shape(values: Floats, effect: Floats) -> str:
    order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
    if len(order) < 2:
        return "varies"
    heights = effect[order[np.linspace(0, len(order) - 1, _POINTS).astype(np.intp)]]
    movement = np.abs(np.diff(heights)).sum() or np.inf
    turns = {
        "peaks": 2 * heights.max() - heights[0] - heights[-1],
        "dips": heights[0] + heights[-1] - 2 * heights.min(),
    }
    ways = {"rises": heights[-1] - heights[0], "falls": heights[0] - heights[-1], **turns}
    return next((name for name, net in ways.items() if net >= (2 * _ONE_WAY - 1) * movement), "varies")
