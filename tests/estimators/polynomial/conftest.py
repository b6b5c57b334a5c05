from fractions import Fraction
from math import log, pi
from types import SimpleNamespace

import numpy as np
import pytest


def _eliminate(matrix, right):
    """Solve a positive definite system of fractions; also return its log determinant."""
    rows, log_det = np.column_stack([matrix, right]), 0.0
    for i in range(len(rows)):
        pivot = rows[i, i]
        log_det += log(pivot.numerator) - log(pivot.denominator)
        rows[i] = rows[i] / pivot
        for j in set(range(len(rows))) - {i}:
            rows[j] = rows[j] - rows[j, i] * rows[i]
    return rows[:, len(rows) :], log_det


@pytest.fixture(scope="session")
def exact():
    """Solve (1.70)-(1.72) and (3.86) for one input in rational arithmetic, where nothing is rounded."""

    def solve(x, t, degree, at, *, alpha=0, beta=1, free_intercept=False):
        def powers(values):
            return np.array([[Fraction(float(v)) ** k for k in range(degree + 1)] for v in values])

        alpha, beta, phi, new = Fraction(alpha), Fraction(beta), powers(x), powers(at)
        t = np.array([Fraction(float(v)) for v in t])
        identity = np.eye(degree + 1, dtype=int).astype(object)
        prior = alpha * identity
        prior[0, 0] *= not free_intercept
        sigma, log_det = _eliminate(prior + beta * (phi.T @ phi), identity)
        mean = beta * (sigma @ (phi.T @ t))
        error = float(beta * (t @ (t - phi @ mean)))
        return SimpleNamespace(
            coef=mean.astype(float),
            sigma=sigma.astype(float),
            mean=(new @ mean).astype(float),
            std=np.sqrt((1 / beta + ((new @ sigma) * new).sum(axis=1)).astype(float)),
            log_evidence=alpha
            and 0.5 * ((degree + 1) * log(alpha) + len(t) * log(beta / (2 * pi)) - error - log_det),
        )

    return solve


@pytest.fixture
def surface():
    """A noisy quadratic in three inputs of different origins and units."""
    rng = np.random.default_rng(0)
    u = rng.normal(size=(80, 3))
    y = 1 + u[:, 0] - 2 * u[:, 1] * u[:, 2] + u[:, 2] ** 2 + 0.2 * rng.normal(size=80)
    return u * [1, 3, 0.5] + [0, 2, -1], y


@pytest.fixture
def years():
    rng = np.random.default_rng(1)
    x = np.arange(1990.0, 2021)
    return x, np.sin((x - 1990) / 5) + 0.1 * rng.normal(size=len(x))
