"""The figures that are only reported: Laplace's error, and the cost of fixed precisions."""

import numpy as np
import pytest
from scipy import integrate
from scipy.special import expit

from bayes_prml import RVC, BayesianPolynomialRegressor, cross_check
from bayes_prml.checks.bayesian import nuts

pytestmark = pytest.mark.slow


def value(result, quantity):
    return result.table.set_index("quantity").loc[quantity, "reference"]


@pytest.fixture
def few_draws(monkeypatch):
    """For figures that are only reported, where no bound on the diagnostics has to be met."""
    monkeypatch.setattr("bayes_prml.checks.bayesian.monte_carlo.DRAWS", 300)
    monkeypatch.setattr(nuts, "TUNE", 75)


@pytest.mark.parametrize("exact_rows", [1000, 25])
def test_the_reported_laplace_error_matches_quadrature(monkeypatch, exact_rows):
    monkeypatch.setattr("bayes_prml.checks.bayesian.monte_carlo.MAX_EXACT_ROWS", exact_rows)
    rng = np.random.default_rng(0)
    x = rng.normal(size=30)
    y = rng.random(30) < expit(3 * x)
    gram = np.outer(x, np.eye(30)[0])  # one basis, so that the posterior can be integrated
    model = RVC(kernel="precomputed", fit_intercept=False).fit(gram, y)
    result = cross_check(model, gram, y, random_state=0)
    assert result.passed, result
    w = np.linspace(-10, 40, 5001)
    density = expit(np.outer(w, x * (2 * y - 1))).prod(axis=1) * np.exp(-model.alpha_[0] * w**2 / 2)
    mean = integrate.trapezoid(w * density) / integrate.trapezoid(density)
    shift = (mean - model.dual_coef_[0]) / np.sqrt(model.sigma_[0, 0])
    error = 1.3 / np.sqrt(value(result, "NUTS: least effective sample size"))
    assert shift > 4 * error
    assert value(result, "NUTS: largest shift of a mean, in deviations") == pytest.approx(
        shift, abs=4 * error
    )


def test_the_hierarchical_model_widens_the_error_bars_of_few_rows():
    X = np.linspace(0, 1, 6)[:, None]
    y = 3 * X[:, 0] + np.random.default_rng(0).normal(0, 0.3, len(X))
    result = cross_check(BayesianPolynomialRegressor(1).fit(X, y), X, y, hierarchical=True, random_state=0)
    assert result.passed, result
    # Given six rows, β is about Gamma(3), whose inverse has a mean well above the fitted variance.
    assert 1.05 < value(result, "Hierarchical: largest ratio of predictive deviations") < 1.6


def test_softmax_samples_hierarchically_on_the_reduced_route(blobs, few_draws, monkeypatch):
    monkeypatch.setattr("bayes_prml.checks.bayesian.monte_carlo.MAX_EXACT_ROWS", 60)
    monkeypatch.setattr("bayes_prml.checks.bayesian.monte_carlo.DRAWS", 100)
    result = cross_check(RVC().fit(*blobs), *blobs, hierarchical=True, random_state=0)
    assert result.passed, result
    assert 0.8 < value(result, "Hierarchical: median ratio of the curve's deviations") < 3
    assert 0 < value(result, "NUTS: largest change in a probability") < 0.3
    assert any("second order" in note for note in result.notes)
    assert any("figures are rough" in note for note in result.notes)
