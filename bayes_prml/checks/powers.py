"""A polynomial's `coef_` and `sigma_`, which are in raw powers, held against a curve in another basis."""

from typing import TYPE_CHECKING

import numpy as np

from bayes_prml.checks.data import Fit, some
from bayes_prml.checks.ledger import ROUNDING, Ledger
from bayes_prml.core.arrays import Floats, Ints

if TYPE_CHECKING:
    from bayes_prml.checks.density import Peak

_PROBES = 100
_CEILING = 0.05


def monomials(X: Floats, powers: Ints) -> Floats:
    """Return the terms of (1.1), shape (rows, terms)."""
    terms = np.ones((len(X), len(powers)))
    for x, power in zip(X.T, powers.T, strict=True):
        terms *= x[:, None] ** power
    return terms


def probes(fit: Fit, rng: np.random.Generator) -> Floats:
    """Return training rows, and points around the origin.

    On inputs such as calendar years the raw terms cancel at the training rows, and rounding would hide a
    fault. Around the origin they do not.
    """
    X = fit.inputs()
    around = rng.uniform(-1, 1, (_PROBES, X.shape[1])) * np.abs(X).max(axis=0)
    return np.vstack([X[some(len(X), _PROBES, rng)], around])


def compare_coefficients(
    ledger: Ledger, fit: Fit, points: Floats, curve: Floats, room: Floats, ceiling: Floats
) -> None:
    """Hold the polynomial that `coef_` spells out against the statement's curve."""
    with np.errstate(over="ignore", invalid="ignore"):
        terms, coef = monomials(points, fit.model.powers_), fit.model.coef_
        rounding, spelled = ROUNDING * len(coef) * (np.abs(terms) @ np.abs(coef)), terms @ coef
    if _representable(ledger, rounding):
        ledger.compare("curve of coef_", spelled, curve, room + rounding, ceiling=ceiling + rounding)


def compare_raw_posterior(
    ledger: Ledger, fit: Fit, peak: "Peak", mean_room: float, variance_room: float, rng: np.random.Generator
) -> None:
    """Hold the mean and variance that `coef_` and `sigma_` give the curve against PyMC's."""
    model, points = fit.model, probes(fit, rng)
    with np.errstate(over="ignore", invalid="ignore"):
        design, terms = model.design_matrix(points), monomials(points, model.powers_)
        variance = np.sum((design @ peak.root) ** 2, axis=1)
        spelled = np.sum(terms @ model.sigma_ * terms, axis=1)
        rounding = ROUNDING * len(peak.mode) * (np.abs(terms) @ np.sqrt(np.abs(np.diag(model.sigma_)))) ** 2
    if _representable(ledger, rounding + variance):
        curve, deviation = design @ peak.mode + model.y_offset_, np.sqrt(variance)
        compare_coefficients(ledger, fit, points, curve, mean_room * deviation, _CEILING * deviation)
        room, ceiling = variance_room * variance + rounding, _CEILING * variance + rounding
        ledger.compare("variance of the curve from sigma_", spelled, variance, room, ceiling=ceiling)


def _representable(ledger: Ledger, sizes: Floats) -> bool:
    if np.isfinite(sizes).all():
        return True
    ledger.note(
        "In raw powers the coefficients or their covariance are not finite, so they could not be checked."
    )
    return ledger.require("raw powers: largest term", np.inf, np.finfo(float).max, False)
