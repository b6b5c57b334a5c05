import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.stats import multivariate_normal
from sklearn.preprocessing import PolynomialFeatures

from bayes_prml import BayesianPolynomialRegressor


def dense_evidence(phi, t, alpha, beta):
    return multivariate_normal(cov=np.eye(len(t)) / beta + phi @ phi.T / alpha).logpdf(t)


@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("n_rows", [12, 80])
def test_posterior_predictive_and_evidence_equal_the_dense_formulas(surface, standardize, n_rows):
    X, y = surface[0][:n_rows], surface[1][:n_rows]
    model = BayesianPolynomialRegressor(3, weight_precision=0.5, noise_precision=9, standardize=standardize)
    phi, t, new = model.fit(X, y).design_matrix(X), y - model.y_offset_, X[:5] + 0.7
    S = np.linalg.inv(0.5 * np.eye(20) + 9 * phi.T @ phi)
    m = 9 * S @ phi.T @ t
    assert_allclose(model.design_coef_, m, atol=1e-8)
    assert_allclose(model.design_sigma_, S, atol=1e-8)
    assert model.log_evidence_ == pytest.approx(dense_evidence(phi, t, 0.5, 9), rel=1e-7)
    mean, std = model.predict(new, return_std=True)
    at, raw = model.design_matrix(new), PolynomialFeatures(3).fit_transform(new)
    assert_allclose([at @ m + model.y_offset_, raw @ model.coef_], [mean, mean], atol=1e-7)
    assert_allclose(std**2, 1 / 9 + np.diag(at @ S @ at.T), rtol=1e-7)
    assert_allclose(std**2, 1 / 9 + np.diag(raw @ model.sigma_ @ raw.T), rtol=1e-7)


def test_the_standardised_basis_is_the_documented_one():
    x = np.random.default_rng(0).exponential(size=(50, 1))
    phi = BayesianPolynomialRegressor(4).fit(x, np.sin(x[:, 0])).design_matrix(x)
    orthonormal = np.linalg.qr(np.vander(x[:, 0], 5, increasing=True))[0] * np.sqrt(50)
    assert_allclose(np.abs(phi), np.abs(orthonormal) / [1, 1.25, 2, 3.25, 5], atol=1e-10)


@pytest.mark.parametrize("degree", [1, 4, 9])
def test_the_raw_prior_on_calendar_years_matches_exact_arithmetic(exact, years, degree):
    x, t = years
    at = np.array([1989.5, 2003.25, 2022.0])
    truth = exact(x, t, degree, at, alpha=0.125, beta=64)
    model = BayesianPolynomialRegressor(degree, weight_precision=0.125, noise_precision=64, standardize=False)
    mean, std = model.fit(x[:, None], t).predict(at[:, None], return_std=True)
    assert_allclose([mean, std], [truth.mean, truth.std], atol=1e-7)
    assert_allclose(np.diag(model.sigma_), np.diag(truth.sigma), rtol=1e-6)
    assert model.log_evidence_ == pytest.approx(truth.log_evidence, rel=1e-8)


@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize(("alpha", "beta"), [(None, None), (2.0, None), (None, 4.0)])
def test_free_precisions_maximise_the_dense_evidence(surface, standardize, alpha, beta):
    X, y = surface
    model = BayesianPolynomialRegressor(
        2, weight_precision=alpha, noise_precision=beta, standardize=standardize
    ).fit(X, y)
    phi, t = model.design_matrix(X), y - model.y_offset_

    def precisions(logs):
        return alpha or np.exp(logs[0]), beta or np.exp(logs[1])

    best = minimize(lambda logs: -dense_evidence(phi, t, *precisions(logs)), [0, 0], method="Nelder-Mead")
    assert model.log_evidence_ == pytest.approx(-best.fun, abs=1e-5)
    assert_allclose([model.weight_precision_, model.noise_precision_], precisions(best.x), rtol=1e-2)


@pytest.mark.parametrize("noise", [0.0, 0.05])
@pytest.mark.parametrize("degree", [1, 2, 3, 6])
def test_the_evidence_finds_the_degree(degree, noise):
    rng = np.random.default_rng(degree)
    x = rng.uniform(-1, 1, 200)
    y = np.polynomial.Chebyshev(np.ones(degree + 1))(x) + noise * rng.normal(size=200)
    model = BayesianPolynomialRegressor().fit(x[:, None], y)
    assert model.degree_ == degree
    assert model.noise_precision_**-0.5 == pytest.approx(noise, rel=0.15, abs=1e-6)


@pytest.mark.parametrize("standardize", [True, False])
def test_the_evidence_of_each_degree_is_that_of_its_own_fit(surface, standardize):
    X, y = surface
    model = BayesianPolynomialRegressor(standardize=standardize).fit(X, y)
    alone = [BayesianPolynomialRegressor(m, standardize=standardize).fit(X, y) for m in range(5)]
    assert model.degree_ == 2
    assert_allclose(model.log_evidences_[:5], [one.log_evidence_ for one in alone], rtol=1e-9)
    assert_allclose(model.predict(X, return_std=True), alone[2].predict(X, return_std=True), atol=1e-8)


@pytest.mark.parametrize(("n_inputs", "top"), [(1, 20), (10, 3), (30, 2), (700, 1)])
def test_the_search_is_capped(n_inputs, top):
    X = np.random.default_rng(0).normal(size=(30, n_inputs))
    assert_array_equal(BayesianPolynomialRegressor().fit(X, X[:, 0]).degrees_, range(top + 1))


@pytest.mark.parametrize("degree", ["evidence", 9, 15])
def test_the_books_ten_points_give_a_sine_even_with_a_term_for_each(reference, degree):
    table, grid = reference("bishop/curvefitting"), np.linspace(0, 1, 100)
    model = BayesianPolynomialRegressor(degree).fit(table[["x"]].to_numpy(), table.t)
    error = model.predict(grid[:, None]) - np.sin(2 * np.pi * grid)
    assert np.sqrt(np.mean(error**2)) < 0.3  # the noise of a single point


def test_intervals_cover_new_rows():
    rng = np.random.default_rng(0)
    X = rng.uniform(-2, 2, (5000, 2))
    y = np.sin(X[:, 0]) * X[:, 1] + 0.3 * rng.normal(size=5000)
    mean, std = BayesianPolynomialRegressor().fit(X[:500], y[:500]).predict(X[500:], return_std=True)
    assert 0.92 < np.mean(np.abs(y[500:] - mean) < 1.96 * std) < 0.98


def test_origins_and_units_of_the_inputs_do_not_matter(surface):
    X, y = surface
    moved = X * [1e6, -1e-6, 1] + [0, 0, 2000]
    first, second = BayesianPolynomialRegressor().fit(X, y), BayesianPolynomialRegressor().fit(moved, y)
    assert_allclose(second.predict(moved, return_std=True), first.predict(X, return_std=True), atol=1e-8)


@pytest.mark.parametrize("n_rows", [2, 300])
def test_two_rows_or_pure_noise_give_the_mean_with_an_honest_deviation(n_rows):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(n_rows, 1)), rng.normal(5, 2, n_rows)
    mean, std = BayesianPolynomialRegressor().fit(X, y).predict(X, return_std=True)
    assert_allclose(mean, y.mean(), atol=0.2 * y.std())
    assert_allclose(std, y.std(), rtol=0.05)
