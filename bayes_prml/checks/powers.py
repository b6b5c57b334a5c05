"""A polynomial's `coef_` and `sigma_`, which are in raw powers, held against a curve in another basis."""

from typing import TYPE_CHECKING

import numpy as np

from bayes_prml.checks.comparisons import ROUNDING, Comparisons
from bayes_prml.checks.data import Training, some
from bayes_prml.core.arrays import Floats, Ints

if TYPE_CHECKING:
    from bayes_prml.checks.bayesian.density import Peak

_PROBES = 100
_CEILING = 0.05


def monomials(X: Floats, powers: Ints) -> Floats:
    """Return the terms of (1.1), shape (rows, terms)."""
    terms = np.ones((len(X), len(powers)))
    for x, power in zip(X.T, powers.T, strict=True):
        terms *= x[:, None] ** power
    return terms


def probes(data: Training, rng: np.random.Generator) -> Floats:
    """Return training rows, and points around the origin.

    On inputs such as calendar years the raw terms cancel at the training rows, and rounding would hide a
    fault. Around the origin they do not.
    """
    X = data.inputs()
    around = rng.uniform(-1, 1, (_PROBES, X.shape[1])) * np.abs(X).max(axis=0)
    return np.vstack([X[some(len(X), _PROBES, rng)], around])


def compare_coefficients(
    comparisons: Comparisons,
    data: Training,
    points: Floats,
    curve: Floats,
    tolerance: Floats,
    ceiling: Floats,
) -> None:
    """Hold the polynomial that `coef_` spells out against the statement's curve."""
    with np.errstate(over="ignore", invalid="ignore"):
        terms, coef = monomials(points, data.model.powers_), data.model.coef_
        rounding, spelled = ROUNDING * len(coef) * (np.abs(terms) @ np.abs(coef)), terms @ coef
    if _representable(comparisons, rounding):
        comparisons.compare(
            "curve of coef_", spelled, curve, tolerance + rounding, ceiling=ceiling + rounding
        )


def compare_raw_posterior(
    comparisons: Comparisons,
    data: Training,
    peak: "Peak",
    mean_tolerance: float,
    variance_tolerance: float,
    rng: np.random.Generator,
) -> None:
    """Hold the mean and variance that `coef_` and `sigma_` give the curve against PyMC's."""
    model, points = data.model, probes(data, rng)
    with np.errstate(over="ignore", invalid="ignore"):
        design, terms = model.design_matrix(points), monomials(points, model.powers_)
        variance = np.sum((design @ peak.root) ** 2, axis=1)
        spelled = np.sum(terms @ model.sigma_ * terms, axis=1)
        rounding = ROUNDING * len(peak.mode) * (np.abs(terms) @ np.sqrt(np.abs(np.diag(model.sigma_)))) ** 2
    if _representable(comparisons, rounding + variance):
        curve, deviation = design @ peak.mode + model.y_offset_, np.sqrt(variance)
        compare_coefficients(
            comparisons, data, points, curve, mean_tolerance * deviation, _CEILING * deviation
        )
        tolerance, ceiling = variance_tolerance * variance + rounding, _CEILING * variance + rounding
        comparisons.compare(
            "variance of the curve from sigma_", spelled, variance, tolerance, ceiling=ceiling
        )


def _representable(comparisons: Comparisons, sizes: Floats) -> bool:
    if np.isfinite(sizes).all():
        return True
    comparisons.note(
        "In raw powers the coefficients or their covariance are not finite, so they could not be checked."
    )
    return comparisons.require("raw powers: largest term", np.inf, np.finfo(float).max, False)
