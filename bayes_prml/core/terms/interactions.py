"""Finds the products of two inputs that are worth offering, from what a model without them leaves unexplained.

There are too many products to offer them all, and among so many the evidence would find some that only fit noise.
"""

from collections.abc import Collection
from itertools import product

import numpy as np

from bayes_prml.core.arrays import Floats
from bayes_prml.core.terms import effects as terms
from bayes_prml.core.terms.factors import LINE, STEP, Factor, Factors, Term, TermFunctions

_PARTS, _STEP_WIDTH = (2, 4, 8), 0.6
_MOST_FACTORS, _MOST_ROWS, _MOST_PAIRS = 1000, 5000, 30
_PER_PAIR = 6
# A product that rests on fewer rows than this would only memorise them.
_FEWEST_ROWS = 5
# However few the inputs, a score must be one that this many idle pairs would hardly reach.
_FEWEST_TESTS = 8


def promising_products(
    X: Floats, residuals: Floats, curvatures: Floats, leave_out: Collection[int], *, magnified: bool
) -> list[Term]:
    """Return products for the distinct rows X, by a score test on each pair of factors.

    `residuals` and `curvatures`, of shape (outputs, N), are the slope of each row's log likelihood in each output, and
    minus its second derivative.
    """
    rows = np.random.default_rng(0).permutation(len(X))[:_MOST_ROWS]
    X, residuals, curvatures = X[rows], residuals[:, rows], curvatures[:, rows]
    factors = _factors(X, leave_out, magnified)
    values, lines = Factors.of(factors).values(X), {one.column: one for one in factors if one.shape == LINE}
    if len(factors) > _MOST_FACTORS:
        kept = _most_telling(values, residuals)
        factors, values = [factors[k] for k in kept], values[kept]
    columns = np.array([factor.column for factor in factors])
    n_inputs = len({*columns})
    if n_inputs < 2:
        return []
    scores = np.max([_scores(values, *each) for each in zip(residuals, curvatures, strict=True)], axis=0)
    multiplicity = np.log(np.bincount(columns)[columns])  # An input with many factors has many tries.
    scores = scores - multiplicity[:, None] - multiplicity
    scores[columns[:, None] >= columns] = 0.0
    pairs: dict[tuple[int, int], list[Term]] = {}
    n_tests = len(residuals) * n_inputs * (n_inputs - 1) / 2
    likely = np.argwhere(scores > 2 * np.log(_FEWEST_TESTS))
    for i, j in likely[np.argsort(-scores[tuple(likely.T)], kind="stable")].tolist():
        pair = factors[i].column, factors[j].column
        # The bar sinks with each pair that clears it, as in the control of false discoveries.
        bar = 2 * np.log(n_tests / (len(pairs) + 1))
        if pair not in pairs and (len(pairs) == _MOST_PAIRS or scores[i, j] < bar):
            break
        if len(own := pairs.setdefault(pair, [])) < _PER_PAIR:
            own.append((factors[i], factors[j]))
    for (first, second), own in pairs.items():
        # A strong product of two lines shows best in their steps, whose score has no long tail to be divided by.
        own += [(lines[first], lines[second])] * ((lines[first], lines[second]) not in own)
    offered = [corner for own in pairs.values() for a, b in own for corner in product(_sides(a), _sides(b))]
    sizes = np.abs(TermFunctions.of(offered).centred(X))
    supported = sizes.sum(axis=1) >= _FEWEST_ROWS * sizes.max(axis=1)
    supported &= sizes.max(axis=1) > 0.05
    return [term for term, enough in zip(offered, supported, strict=True) if enough]


def _factors(X: Floats, leave_out: Collection[int], magnified: bool) -> list[Factor]:
    found: list[Factor] = []
    for column, values in enumerate(np.sort(X.T, axis=1)):
        if column in leave_out or values[0] == values[-1]:
            continue
        if terms.is_two_valued(values):
            found += [terms.indicator(column, values)]
        else:
            found += [
                terms.line(column, values, magnified=magnified),
                *terms.steps(column, values, _PARTS, _STEP_WIDTH),
            ]
    return found


def _most_telling(values: Floats, residuals: Floats) -> list[int]:
    """A factor of a useful product goes with the size of the residuals, whatever the other factor is."""
    centred, squares = values - values.mean(axis=1, keepdims=True), np.sum(residuals**2, axis=0)
    telling = (centred @ squares) ** 2 / (np.sum(centred**2, axis=1) + 1e-100)
    return sorted(np.argsort(-telling, kind="stable")[:_MOST_FACTORS].tolist())


def _scores(values: Floats, residuals: Floats, curvatures: Floats) -> Floats:
    """Return each product's squared score over its variance, which is χ² with one degree of freedom if it is idle.

    The variance is measured from the residuals themselves, so that a few wild rows cannot make a score large.
    """
    centred = values - (values @ curvatures / curvatures.sum())[:, None]
    centred, residuals = (
        centred.astype(np.float32),
        (residuals / (np.abs(residuals).max() or 1)).astype(np.float32),
    )
    weighted = centred**2 * np.abs(residuals)
    return np.asarray(((centred * residuals) @ centred.T) ** 2 / (weighted @ weighted.T + 1e-12))


def _sides(factor: Factor) -> list[Factor]:
    """A step or an indicator is offered both ways up, so that one product can pick out any corner."""
    if factor.shape == STEP:
        return [factor, factor._replace(scale=-factor.scale)]
    if factor.shape == LINE and factor.location == factor.low:
        return [factor, factor._replace(location=factor.high, scale=-factor.scale)]
    return [factor]
