"""The covariances of a series against the weights that they stand for, and its posterior against PyMC's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime

from bayes_prml.checks.bayesian.density import Density
from bayes_prml.core.series.baseline import repeated
from bayes_prml.core.series.evidence import Evidence, bias_variance
from bayes_prml.core.series.fit import predicted
from bayes_prml.core.series.terms import structural_terms
from bayes_prml.models.bayesian import gaussian_regression

STEPS, N = np.delete(np.arange(26.0), [3, 4, 11]), 18
Z = np.cumsum(np.random.default_rng(0).normal(size=N)) + 2 * np.sin(np.pi / 2 * STEPS[:N])


def designs(fine=1):
    """Return each term's functions of its independent weights, as a simulation by steps would make them."""
    times, at = np.arange(25 * fine + 1) / fine, (STEPS * fine).astype(int)

    def fading(memory):
        keep, lags = np.exp(-1 / fine / memory), np.subtract.outer(*[np.arange(len(times))] * 2)
        return np.tril(keep ** np.abs(lags)) * np.r_[1, np.full(len(times) - 1, np.sqrt(1 - keep**2))]

    walk = np.tri(len(times))[at, 1:] / np.sqrt(fine)
    slopes = [(np.cumsum(each, axis=0) - (each + each[0]) / 2)[at] / fine for each in map(fading, (3, 1000))]
    found = [walk, *slopes, fading(1.5)[at], fading(6)[at]]
    for shares in ([1, 0.5], [1, 1]):
        angles = np.pi / 2 * np.outer(STEPS, [1, 2])
        waves = np.c_[np.cos(angles), np.sin(angles)] * np.tile(shares, 2) / np.linalg.norm(shares)
        found += [waves, np.einsum("nk,nw->nkw", waves, walk).reshape(len(at), -1) / 2]
    return found


def test_each_covariance_is_that_of_its_weights():
    every = np.arange(len(STEPS))
    for term, design in zip(structural_terms(STEPS, {"year": 4}), designs(fine=20), strict=True):
        assert_allclose(term.between(STEPS, every, every), design @ design.T, rtol=1e-3, atol=1e-8)


def test_the_forecast_is_that_of_the_statement_in_weights():
    evidence = Evidence([*structural_terms(STEPS, {"year": 4})], STEPS, N)
    peak, parts = evidence.peak(Z), designs(fine=2)
    # The slopes' integrals are only approximate on steps so coarse, so they are given a root of their covariance.
    for k in (1, 2):
        values, vectors = np.linalg.eigh(evidence.terms[k].between(STEPS, *[np.arange(len(STEPS))] * 2))
        parts[k] = vectors * np.sqrt(np.maximum(values, 0))
    design = np.column_stack([np.ones(len(STEPS)), *parts])
    priors = np.repeat([bias_variance(Z), *np.exp(peak.logs[:-1])], [1, *(each.shape[1] for each in parts)])
    noise = np.exp(peak.logs[-1])
    density = Density(
        gaussian_regression(design[:N], Z, weight_precision=1 / priors, noise_precision=1 / noise)
    )
    covariance = np.linalg.inv(density.curvature(zero := np.zeros(len(priors)), np.eye(len(priors))))
    components, variances = predicted(evidence, peak, bias_variance(Z))
    assert_allclose(sum(components.values()), design @ covariance @ density(zero)[1], atol=1e-6)
    assert_allclose(variances, noise + np.diag(design[N:] @ covariance @ design[N:].T), rtol=1e-6)


def test_the_slope_is_that_of_the_evidence_and_the_fit_ends_at_its_peak():
    evidence = Evidence([*structural_terms(STEPS, {"year": 4})], STEPS, N)

    def numerical(logs):
        return approx_fprime(logs, lambda each: evidence.at(each, Z).log_density, 1e-5)

    assert_allclose(
        evidence.slope(evidence.at(evidence.typical, Z)).gradient, numerical(evidence.typical), atol=1e-4
    )
    assert np.abs(numerical(evidence.peak(Z).logs)).max() < 0.2


@pytest.mark.parametrize(("y", "expected"), [([1, 5, 2, 0] * 5, [1, 5, 2, 0, 1, 5]), (range(20), [19] * 6)])
def test_the_baseline_repeats_the_season_or_the_last_value(y, expected):
    assert repeated(np.arange(20), np.array(y, float), np.arange(20, 26), (4, 7)).tolist() == expected
