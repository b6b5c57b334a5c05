"""Chooses among more terms than a fit can hold, by what each would gain in evidence beside the present ones.

This is the test of section 7.2.2, with its sparsity S and quality Q.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from bayes_prml.core.arrays import Floats, Ints, consecutive_slices
from bayes_prml.core.solvers.posterior import Posterior
from bayes_prml.core.terms import products
from bayes_prml.core.terms.factors import LINE, Factor, Factors, Term, TermFunctions
from bayes_prml.core.tied.climb import Climb
from bayes_prml.core.tied.surface import without_gaps
from bayes_prml.core.tied.terms import Block

_LOG_VARIANCES = np.arange(-10.0, 2.0)  # that are tried, beside the output's own
_AT_ONCE = 200
_MOST_INPUTS, _MOST_PAIRS, _OF_TWO_INPUTS, _MOST_PRODUCTS = 24, 48, 4, 8
# A product is the best of some 10,000, so by chance it would gain about this many nats.
_PENALTY = 7.0


def most_promising(
    climb: Climb, blocks: Sequence[Block], n_functions: int, penalty: float = -np.inf
) -> list[Block]:
    """Return them all, if they have at most so many functions. Otherwise return the best that pay the `penalty`."""
    counts = np.array([len(block.gains) for block in blocks], dtype=np.intp)
    if counts.sum() <= n_functions:
        return list(blocks)
    gains = np.concatenate([_gains(climb, blocks[k : k + _AT_ONCE]) for k in range(0, len(blocks), _AT_ONCE)])
    order = np.argsort(-gains, kind="stable")
    return [
        blocks[k]
        for k in np.sort(order[(np.cumsum(counts[order]) <= n_functions) & (gains[order] > penalty)])
    ]


def _gains(climb: Climb, blocks: Sequence[Block]) -> Floats:
    values, variances = np.vstack([block.values(climb.Z) for block in blocks]), _variances(climb)[:, None]
    gains, spans = (
        np.zeros((len(blocks), len(variances))),
        consecutive_slices(np.array([len(b.gains) for b in blocks])),
    )
    for posterior in climb.posteriors:
        weighted, absorbed = _projected(climb, posterior, values)
        for gain, span in zip(gains, spans, strict=True):
            sparsity, axes = np.linalg.eigh(
                weighted[span] @ values[span].T - absorbed[span] @ absorbed[span].T
            )
            quality = values[span] @ posterior.at_rows.slopes[0] @ axes
            gain += _gain(np.maximum(sparsity, 0.0), quality**2, variances).sum(axis=1)
    return np.asarray(gains.max(axis=1))


def forward_selection(values: Floats, outputs: Floats, roots: Floats, limit: int, enough: float) -> Ints:
    """Add the function of the greatest Q²/S, until there are `limit` or none gains `enough`."""
    values, left, picked = values * roots, outputs * roots, list[int]()
    direction, sizes = roots / np.linalg.norm(roots), np.square(values).sum(axis=1)
    while len(picked) < min(limit, len(values)):
        values, left = (each - np.outer(each @ direction, direction) for each in (values, left))
        gains = np.square(values @ left.T).sum(axis=1) / (
            np.square(values).sum(axis=1) + 1e-7 * sizes + 1e-300
        )
        gains[picked] = 0.0
        if not gains.max() > enough:
            break
        picked.append(best := int(gains.argmax()))
        direction = values[best] / np.linalg.norm(values[best])
    return np.array(picked, dtype=np.intp)


def add_products(climb: Climb, steps: dict[int, list[Factor]]) -> bool:
    """Add the products of two steps that pay a penalty, each as a term of its own, and say whether there were any."""
    if not (candidates := _likely_products(climb, steps)):
        return False
    functions = TermFunctions.of([term for _, term in candidates])
    values = functions.centred(climb.Z)
    means = np.nansum(values, axis=1) / np.maximum(np.isfinite(values).sum(axis=1), 1)
    values = without_gaps(values - means[:, None])
    sparsities, qualities, trust = map(
        np.array, zip(*(_factors(climb, each, values) for each in climb.posteriors), strict=True)
    )
    variances, blocks, logs = _variances(climb), list[Block](), list[float]()
    for _ in range(_MOST_PRODUCTS):
        own = np.maximum(np.einsum("kii->ki", sparsities), 0.0)
        gains = _gain(own, trust * qualities**2, variances[:, None, None]).sum(axis=1)
        if gains.max() < _PENALTY:
            break
        size, best = np.unravel_index(gains.argmax(), gains.shape)
        chosen = replace(functions[np.array([best])], means=means[[best]])
        blocks.append(Block("product", candidates[best][0], chosen, np.ones(1)))
        logs.append(float(np.log(variances[size])))
        moved = sparsities[:, best] / (1 / variances[size] + own[:, [best]])
        qualities = qualities - moved * qualities[:, [best]]
        sparsities = sparsities - moved[:, :, None] * sparsities[:, [best]]
    climb.add(blocks, np.array(logs))
    return bool(blocks)


def _factors(climb: Climb, posterior: Posterior, values: Floats) -> tuple[Floats, Floats, Floats]:
    """Return S among the functions, their Q, and the share of Q² that is to be trusted.

    Where the rows that bear on a function scatter more than the likelihood says, its Q² is scaled down to match. So
    a few outliers cannot buy a product of their own.
    """
    (weighted, absorbed), (slopes,) = _projected(climb, posterior, values), posterior.at_rows.slopes
    sparsity = weighted @ values.T - absorbed @ absorbed.T
    # The observations of one distinct row are taken to scatter around their mean as the likelihood says.
    squares = climb.one_of_each * slopes**2 + (1 - climb.one_of_each) * posterior.at_rows.curvatures[0, 0]
    scatter = (
        np.square(values - products.product(absorbed @ posterior.whitener, climb.phi, climb.workers))
        @ squares
    )
    return (
        sparsity,
        values @ slopes,
        sparsity.diagonal() / np.maximum(scatter, np.abs(sparsity.diagonal()) + 1e-300),
    )


def _likely_products(climb: Climb, steps: dict[int, list[Factor]]) -> list[tuple[tuple[int, ...], Term]]:
    """Scan all pairs of steps at once for what the residuals leave, and return the corners of the best pairs."""
    shares = climb.shares()
    inputs = sorted(steps, key=lambda column: -shares.get(column, 0.0))[:_MOST_INPUTS]
    if len(inputs) < 2:
        return []
    factors = [factor for column in inputs for factor in steps[column]]
    owners = np.repeat(np.arange(len(inputs)), [len(steps[column]) for column in inputs])
    values, scores = Factors.of(factors).values(climb.Z), np.zeros((len(factors),) * 2)
    values = np.where(np.isnan(values), np.nanmean(values, axis=1, keepdims=True), values)
    for posterior in climb.posteriors:
        (slopes,), ((curvatures,),) = posterior.at_rows[1:]
        centred = values - np.average(values, axis=1, weights=curvatures, keepdims=True)
        sizes = products.weighted_gram(centred**2, curvatures, climb.workers) + 0.3 * curvatures.mean()
        scores += np.square((centred * slopes) @ centred.T) / sizes
    firsts, seconds = np.nonzero(owners[:, None] < owners)
    found, seen = list[tuple[tuple[int, ...], Term]](), Counter[tuple[int, ...]]()
    for pair in np.argsort(-scores[firsts, seconds], kind="stable")[: 10 * _MOST_PAIRS]:
        first, second = firsts[pair], seconds[pair]
        seen[columns := (inputs[owners[first]], inputs[owners[second]])] += 1
        if seen[columns] <= _OF_TWO_INPUTS and len(found) < 4 * _MOST_PAIRS:
            found += [(columns, term) for term in product(_sides(factors[first]), _sides(factors[second]))]
    return found


def _sides(step: Factor) -> list[Factor]:
    """A ramp may rise or fall."""
    return [step, step._replace(location=step.high, scale=-step.scale)] if step.shape == LINE else [step]


def _projected(climb: Climb, posterior: Posterior, values: Floats) -> tuple[Floats, Floats]:
    weighted = values * posterior.at_rows.curvatures[0]
    return weighted, products.product(
        posterior.whitener, products.product(climb.phi, weighted.T, climb.workers), climb.workers, lower=True
    ).T


def _gain(sparsity: Floats, squared_quality: Floats, variances: Floats) -> Floats:
    """Equation (7.97)."""
    return np.asarray((squared_quality / (sparsity + 1 / variances) - np.log1p(sparsity * variances)) / 2)


def _variances(climb: Climb) -> Floats:
    return np.exp(_LOG_VARIANCES + climb.variances.unit)
