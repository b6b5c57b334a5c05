import importlib
import tracemalloc

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import quad
from scipy.spatial.distance import cdist
from sklearn.base import is_classifier
from sklearn.metrics.pairwise import pairwise_kernels

from bayes_prml import RVC, RVR, SVC, SVR
from bayes_prml.core import kernels
from bayes_prml.core.workers import Workers


@pytest.mark.parametrize("name", ["rbf", "linear", "poly", "sigmoid", "laplacian"])
def test_kernels_equal_scikit_learns(name, wave):
    X, y = wave
    arguments = {"gamma": 0.3, "degree": 5, "coef0": 0.4}
    expected = pairwise_kernels(X[:37], X[37:], metric=name, filter_params=True, **arguments)
    found = RVR(kernel=name, **arguments).fit(X, y).kernel_matrix(X[:37], X[37:])
    np.testing.assert_allclose(found, expected, rtol=1e-12, atol=1e-14)


def test_spline_kernel_is_its_defining_integral():
    x, y = np.array([0.7, 2.0]), np.array([1.9, 0.4])
    parts = [
        1 + a * b + quad(lambda u, a=a, b=b: (a - u) * (b - u), 0, min(a, b))[0]
        for a, b in zip(x, y, strict=True)
    ]
    assert kernels.Spline().block(x[None], y[None]).item() == pytest.approx(np.prod(parts), rel=1e-12)


@given(
    st.integers(0, 70), st.integers(0, 70), st.integers(1, 20), st.floats(-8, 3), st.sampled_from([0, 1e6])
)
def test_compiled_rbf_is_right_for_every_shape_and_width(n, m, inputs, log_gamma, shift):
    rng = np.random.default_rng(n + m)
    X, Y, weights = (
        rng.normal(size=(n, inputs)) + shift,
        rng.normal(size=(m, inputs)) + shift,
        rng.normal(size=n),
    )
    gamma = 10**log_gamma * rng.uniform(size=inputs)
    expected = np.exp(-cdist(X, Y, "sqeuclidean", w=gamma))
    kernel = kernels.Gaussian(gamma, shift)
    X, Y = kernel.prepare(X), kernel.prepare(Y)
    np.testing.assert_allclose(kernel.block(X, Y), expected, rtol=1e-11, atol=1e-59)
    np.testing.assert_allclose(kernel.combine(weights, X, Y), weights @ expected, atol=1e-13)
    np.testing.assert_allclose(kernel.block(X, X).diagonal(), 1, rtol=2e-13)


@pytest.mark.parametrize("kind", [RVR, RVC, SVC, SVR])
def test_no_square_matrix_past_the_memory_budget(kind):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2400, 2))
    y = np.sin(2 * X[:, 0]) + X[:, 1] + 0.3 * rng.normal(size=len(X))
    y = y > 0 if is_classifier(kind()) else y
    roomy = kind(kernel="laplacian", gamma=0.05).fit(X, y)
    tracemalloc.start()
    tight = kind(kernel="laplacian", gamma=0.05, memory_mb=2).fit(X, y)
    score = tight.score(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * len(X) ** 2 / 3
    assert score == pytest.approx(roomy.score(X, y), abs=0.005)


def test_compiled_code_runs_where_no_cache_can_be_written():
    double = eval("lambda x: 2 * x")  # It has no file, so Numba finds no folder for its cache.
    with pytest.raises(RuntimeError, match="no locator"):
        numba.njit(cache=True)(double)
    assert importlib.import_module("bayes_prml.core.compiled").compiled(double)(21) == 42


def test_an_error_in_any_thread_reaches_the_caller():
    def task(part):
        if part.start == 500:
            raise KeyboardInterrupt
        return part

    with Workers(threads=2) as workers, pytest.raises(KeyboardInterrupt):
        workers.map(task, 1000, 10, cost=1e9)
