"""A least-squares or ridge polynomial against the optimum of its CVXPY statement."""

from collections.abc import Callable

import numpy as np
from numpy.polynomial import Legendre, Polynomial, legendre

from bayes_prml.checks.comparisons import ROUNDING, Comparisons
from bayes_prml.checks.convex.solving import solve
from bayes_prml.checks.data import Training, blocks, triangle
from bayes_prml.checks.powers import compare_coefficients, monomials, probes
from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.models.convex import ridge

MAX_TERMS = 2000
# Relative to the length of the targets: what the solver is trusted to, and what is never passed.
_ACCURACY, _CEILING = 1e-7, 1e-3
_DEPENDENT = 1e-14


class _Coordinates:
    """The polynomials as sums of `terms`, with the rows compressed and the axes made orthonormal.

    None of this changes the problem, but no solver finds a correct digit in raw powers of a high degree.
    """

    def __init__(self, data: Training, t: Floats, terms: Callable[[Floats], Floats], to_raw: Floats) -> None:
        X, model = data.inputs(), data.model
        R = triangle(
            np.sqrt(data.weights[at, None]) * np.column_stack([terms(X[at]), t[at]])
            for at in blocks(len(X), len(to_raw))
        )
        penalised = to_raw if model.penalize_intercept else np.vstack([0 * to_raw[:1], to_raw[1:]])
        penalised = np.sqrt(model.penalty) * penalised if model.penalty else np.zeros_like(to_raw[:1])
        stacked = np.vstack([R[:, :-1], penalised])
        lengths = np.abs(stacked).max(axis=0)
        lengths[lengths == 0] = 1
        _, values, rotation = np.linalg.svd(stacked / lengths, full_matrices=False)
        kept = values > (1e-30 if model.penalty else _DEPENDENT * np.sqrt(len(values))) * values[0]
        self.terms, self.axes = terms, (rotation[kept] / lengths).T / values[kept]
        self.design, self.t, self.penalised = R[:, :-1] @ self.axes, R[:, -1], penalised @ self.axes
        self.condition, self.determined = values[0] / values[kept][-1], kept.sum() == len(to_raw)


def check_least_squares(comparisons: Comparisons, data: Training, rng: np.random.Generator) -> None:
    """Check a PolynomialRegressor."""
    model, X, count = data.model, data.inputs(), data.weights.sum()
    if len(model.powers_) > MAX_TERMS:
        comparisons.require("number of terms", len(model.powers_), MAX_TERMS, False)
        comparisons.note(f"Nothing was checked: the limit is {MAX_TERMS:,} terms.")
        return
    offset = 0.0 if model.penalty and model.penalize_intercept else np.average(data.y, weights=data.weights)
    best = _best_coordinates(data, data.y - offset)
    length = float(np.linalg.norm(best.t))
    problem = ridge(best.design, best.t / (length or 1), penalty=1.0, penalty_matrix=best.penalised)
    if not solve(comparisons, problem):
        return
    w = best.axes @ problem.var_dict["w"].value * length
    rounding = ROUNDING * np.sqrt(count) * np.abs(data.y).max()
    tolerance = (_ACCURACY + ROUNDING * best.condition) * length + rounding
    ceiling = _CEILING * length + rounding

    def curve(points: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the statement's values, and how far an error of `tolerance` or `ceiling` in w moves them."""
        terms = best.terms(points)
        leverage = np.linalg.norm(terms @ best.axes, axis=1)
        return (
            terms @ w + offset,
            tolerance * leverage + ROUNDING * np.abs(terms) @ np.abs(w),
            ceiling * leverage,
        )

    values, tolerances, ceilings = np.hstack([curve(X[at]) for at in blocks(len(X), len(w))])
    predicted = model.predict(X)
    comparisons.compare("fitted values", predicted, values, tolerances, ceiling=ceilings)
    size = (
        np.linalg.norm(np.sqrt(model.penalty) * model.coef_[0 if model.penalize_intercept else 1 :])
        if model.penalty
        else 0
    )
    objective = (data.weights @ (predicted - data.y) ** 2 + size**2) / 2
    reach = length + rounding
    comparisons.compare(
        "objective", objective, problem.value * length**2, tolerance * reach, ceiling=ceiling * reach
    )
    noise = np.sqrt(np.average((values - data.y) ** 2, weights=data.weights))
    comparisons.compare(
        "noise deviation",
        model.noise_precision_**-0.5,
        noise,
        tolerance / count**0.5 + ROUNDING * (not data.y.any()),
    )
    points = probes(data, rng) if best.determined else X[:200]
    compare_coefficients(comparisons, data, points, *curve(points))
    comparisons.note(f"The fit was checked on all {len(X):,} rows against CVXPY's minimum of (1.4).")
    if not best.determined:
        comparisons.note(
            "The rows do not fix every coefficient, so the curve was compared at training rows only."
        )


def _best_coordinates(data: Training, t: Floats) -> _Coordinates:
    """Use Legendre polynomials over the inputs' range; under a penalty, raw powers if they are better."""
    X = data.inputs()
    low, high = X.min(axis=0), X.max(axis=0)
    constant = high - low <= 4 * np.spacing(np.abs(X).max(axis=0))
    powers = data.model.powers_[~data.model.powers_[:, constant].any(axis=1)]
    low, high = np.where(constant, -1, low), np.where(constant, 1, high)

    def terms(points: Floats) -> Floats:
        product = np.ones((len(points), len(powers)))
        for u, power in zip(((points - low) * 2 / (high - low) - 1).T, powers.T, strict=True):
            product *= legendre.legvander(u, power.max())[:, power]
        return product

    identity = np.eye(len(powers))
    if not data.model.penalty:
        return _Coordinates(data, t, terms, identity)
    options = [_Coordinates(data, t, lambda points: monomials(points, powers), identity)]
    with np.errstate(over="ignore", invalid="ignore"):
        to_raw = _legendre_to_raw(powers, low, high)
    if np.abs(to_raw).max() < 1e100:
        options.append(_Coordinates(data, t, terms, to_raw))
    return min(options, key=lambda each: each.condition)


def _legendre_to_raw(powers: Ints, low: Floats, high: Floats) -> Floats:
    matrix = np.ones((len(powers), len(powers)))
    for power, *domain in zip(powers.T, low, high, strict=True):
        table = np.zeros((power.max() + 1,) * 2)
        for degree in range(len(table)):
            coefficients = Legendre.basis(degree, domain=domain).convert(kind=Polynomial).coef
            table[: len(coefficients), degree] = coefficients
        matrix *= table[np.ix_(power, power)]
    return matrix
