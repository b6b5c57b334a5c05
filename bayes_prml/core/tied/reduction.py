"""A sparse model of a few dozen functions, fitted to the outputs of a full one.

The candidates are each input's whole curve as one table, and the full model's products, waves and kernels. They are
added one at a time, as in section 7.2.2, and the full posterior is then projected on them.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np
from scipy.linalg import cho_factor, cho_solve, eigh

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.sparse.model import SparseModel
from bayes_prml.core.terms.factors import LINE, NO_FACTOR, ONE, Factor, TermFunctions
from bayes_prml.core.tied.derived import NEW, Warp
from bayes_prml.core.tied.functions import TiedFunctions, TiedTerm
from bayes_prml.core.tied.screening import forward_selection
from bayes_prml.core.tied.surface import Surface, without_gaps
from bayes_prml.core.tied.terms import joined
from bayes_prml.core.tied.unseen import extended

_MOST_FOR_THE_NOISE = 4
_RIDGE = 1.0  # in rows; it holds a curve to the full model's where few rows say otherwise
_LEAST_GAMMA = 0.003  # A coordinate that adds less than this share to the distances is dropped.
_NEGLIGIBLE = 1e-4  # of the outputs' variance
_WORTH = 0.001  # A function must gain this share of the full model's own uncertainty.
_DIRECTIONS = 16
_DIGITS = 5  # of the tables, whose length in C is most of its size


class Curve(NamedTuple):
    """Some of the effects, all of one column of Z, with their values at its `knots`."""

    inputs: tuple[int, ...]
    column: int
    functions: Ints
    knots: Floats
    at_knots: Floats


def reduced(model: SparseModel, X: Floats, limit: int) -> SparseModel:
    """Return a model of at most `limit` functions, those of its noise included, that suits the rows X."""
    if model.noise is None or model.pilot is None:
        return _reduced(model, X, limit)
    inputs = np.column_stack([X, model.pilot[0] + model.pilot[1:] @ model.functions[1].centred(X)])
    noise = _reduced(model.noise, inputs, min(_MOST_FOR_THE_NOISE, limit // 5))
    used = cast(TiedFunctions, noise.functions[1]).n_in_terms
    return replace(_reduced(model, X, limit - used), noise=noise)


def _reduced(model: SparseModel, X: Floats, limit: int) -> SparseModel:
    full, count = cast(TiedFunctions, model.functions[1]), len(model.weights)
    phi = np.vstack([np.ones(len(X)), full.of_terms(full.derived.values(X))])
    outputs, roots = model.all_weights[:, : len(phi)] @ phi, np.ones(len(X))
    if model.family.target == "class":  # Log odds matter little where the class is all but certain.
        roots = np.sqrt(0.1 + np.mean(np.cosh(np.minimum(np.abs(outputs), 50) / 2) ** -2, axis=0))
    own = model.covariance
    if own.ndim == 2:
        own = np.einsum("kikj->kij", own.reshape(2 * model.alpha.shape))
    fitted, shares = own[:, : len(phi), : len(phi)], roots**2 / (roots @ roots)
    uncertainty = np.einsum("kij,ij->k", fitted, phi * shares @ phi.T)
    small = _chosen(
        full, model.weights, X, outputs, roots, limit, _WORTH * uncertainty.sum() * (roots @ roots)
    )
    psi = np.vstack([np.ones(len(X)), small.of_terms(small.derived.values(X))])
    gram = psi * shares @ psi.T
    gram += np.diag(1e-9 * gram.diagonal() + 1e-12)
    projection = cho_solve(cho_factor(gram), psi * shares @ phi.T)
    weights = model.all_weights[:, : len(phi)] @ projection.T
    covariances = np.array([_leading(projection @ each @ projection.T, gram) for each in fitted])
    lost = np.square(outputs - weights @ psi) @ shares / model.error_scale**2
    lost += np.maximum(uncertainty - np.einsum("kij,ij->k", covariances, gram), 1e-300)

    # The unseen functions keep their own variances, and a constant one takes what was lost.
    first = own.shape[1] - len(full.unseen.means)
    variances = np.einsum("kii->ki", own)[:, first:]
    kept = np.flatnonzero(variances.max(axis=0, initial=0.0) > _NEGLIGIBLE * outputs.var(axis=1).max())
    unseen = joined([full.unseen[kept], TermFunctions.of([(Factor(0, ONE), NO_FACTOR)])])
    # The surface's remainder is among what was lost.
    idle = np.full((count, int(small.surface is not None)), 1e-300)
    priors = np.hstack([idle, _rounded(variances[:, kept]), lost[:, None]])

    def padded(new: Floats, old: Floats) -> Floats:
        return np.hstack([new, 0 * idle[: len(new)], _rounded(old[:, first + kept]), np.zeros((len(new), 1))])

    sizes = np.sqrt(np.square(weights[:, 1:]).mean(axis=0) * psi[1:].var(axis=1))
    terms = [
        replace(term, size=float(np.linalg.norm(sizes[span])))
        for term, span in zip(small.terms, small.slices, strict=True)
    ]
    pilot, covariance = model.pilot, extended(covariances, [np.diag(each) for each in priors])
    return replace(
        model,
        functions=(model.functions[0], replace(small, terms=tuple(terms), unseen=unseen)),
        weights=padded(weights, model.all_weights)[:, 1:],
        intercept=weights[:, 0],
        alpha=1 / np.hstack([weights**2 + np.einsum("kii->ki", covariances) + 1e-300, priors]),
        covariance=covariance if count > 1 else covariance[0],
        pilot=None if pilot is None else padded((projection @ pilot[: len(phi)])[None], pilot[None])[0],
    )


def _leading(covariance: Floats, gram: Floats) -> Floats:
    """Keep the directions that matter most to the outputs. A full root would be most of the C source."""
    values, vectors = eigh(gram @ covariance @ gram, gram)
    return np.asarray(
        vectors[:, -_DIRECTIONS:] * np.maximum(values[-_DIRECTIONS:], 0.0) @ vectors[:, -_DIRECTIONS:].T
    )


def _chosen(
    full: TiedFunctions, weights: Floats, X: Floats, outputs: Floats, roots: Floats, limit: int, enough: float
) -> TiedFunctions:
    """Return the functions that together come closest to the outputs."""
    Z, curves = full.derived.values(X), list(_curves(full))
    effects = full.of_terms(Z)[: len(full.gains)]
    owners = np.repeat(np.arange(len(full.terms)), [term.count for term in full.terms])[: len(effects)]
    singles = np.setdiff1d(np.arange(len(effects)), [k for curve in curves for k in curve.functions]).astype(
        np.intp
    )
    surface = _coarse(full.surface, Z)
    others = np.vstack(
        [effects[singles], *([] if surface is None else [surface.profile(surface.points(Z))[0]])]
    )

    def refitted(some: list[Curve], beside: Floats) -> Floats:
        """Return the effects' weights under which these curves also do the work of what is left out."""
        own = np.array([k for curve in some for k in curve.functions], dtype=np.intp)
        design = np.vstack([effects[own], beside, np.ones(len(X))]) * roots
        left = (outputs - weights[:, own] @ effects[own]) * roots
        ridges = np.where(np.arange(len(design)) < len(own), _RIDGE, 1e-6)
        found = weights[:, : len(effects)].copy()
        found[:, own] += _regression(design, left, ridges)[: len(own)].T
        return found

    shapes = refitted(curves, effects[singles])
    pairs = [(curve, k) for curve in curves for k in range(len(outputs))]
    values = np.vstack(
        [*(shapes[k, curve.functions] @ effects[curve.functions] for curve, k in pairs), others]
    )
    picked = np.sort(forward_selection(values, outputs, roots, limit, enough))
    pairs, rest = [pairs[k] for k in picked[picked < len(pairs)]], picked[picked >= len(pairs)] - len(pairs)
    shapes = refitted(list({curve.column: curve for curve, _ in pairs}.values()), others[rest])

    warps = [
        Warp(curve.column, curve.knots, _rounded(shapes[k, curve.functions] @ curve.at_knots))
        for curve, k in pairs
    ]
    start = full.derived.n_inputs + len(full.derived.parts)
    lines = TermFunctions.of([(Factor(start + k, LINE), NO_FACTOR) for k in range(len(warps))])
    kept, centres = singles[rest[rest < len(singles)]], rest[rest >= len(singles)] - len(singles)
    terms = [TiedTerm("curve", curve.inputs, 1, 0.0, 0.0) for curve, _ in pairs]
    terms += [replace(full.terms[owner], count=1) for owner in owners[kept]]
    return TiedFunctions(
        replace(full.derived, parts=(*full.derived.parts, *warps)),
        (*terms, *([replace(full.terms[-1], count=len(centres))] if len(centres) else [])),
        joined([lines, full.effects[kept]]),
        np.r_[np.ones(len(warps)), full.gains[kept]],
        replace(surface, centres=surface.centres[centres]) if surface is not None and len(centres) else None,
        TermFunctions.of([]),
    )


def _curves(full: TiedFunctions) -> Iterator[Curve]:
    """Yield the levels of each category, and all the terms of each number but a date's trend and seasons."""
    numbers: dict[int, list[int]] = {}
    for term, span in zip(full.terms, full.slices, strict=True):
        if term.kind in ("levels", "subjects"):
            place, knots = int(full.effects.first.columns[span.start]), np.arange(NEW, term.count)
            yield Curve(term.inputs, place, np.arange(span.start, span.stop), knots, np.eye(len(knots))[1:])
        elif term.kind in ("logarithm", "smooth", "rough") or (
            term.kind == "linear" and full.derived.part(full.effects.first.columns[span.start]) is not None
        ):
            numbers.setdefault(term.inputs[0], []).extend(range(span.start, span.stop))
    for column, functions in numbers.items():
        warps = [part for part in full.derived.parts if isinstance(part, Warp) and part.column == column]
        knots = np.unique(np.r_[max(warps, key=lambda warp: len(warp.knots)).knots, warps[-1].knots])
        rows = np.full((len(knots), full.derived.n_inputs), np.nan)
        rows[:, column], own = knots, np.array(functions)
        values = without_gaps(full.effects[own].centred(full.derived.values(rows))) * full.gains[own, None]
        yield Curve((column,), column, own, knots, values)


def _coarse(surface: Surface | None, Z: Floats) -> Surface | None:
    """Return the surface without its idle coordinates, and with short numbers for its centres."""
    if surface is None:
        return None
    shares = surface.gamma * surface.points(Z).var(axis=0)
    kept = np.flatnonzero(shares >= _LEAST_GAMMA * shares.sum())
    return Surface(
        surface.kernel, surface.coordinates[kept], surface.gamma[kept], surface.centres[:, kept].round(3)
    )


def _regression(design: Floats, targets: Floats, ridges: Floats) -> Floats:
    """Return the weights of the rows of `design`, with a column for each row of `targets`."""
    return np.asarray(cho_solve(cho_factor(design @ design.T + np.diag(ridges)), design @ targets.T))


def _rounded(values: Floats) -> Floats:
    return np.array([float(f"{value:.{_DIGITS}g}") for value in values.ravel()]).reshape(values.shape)
