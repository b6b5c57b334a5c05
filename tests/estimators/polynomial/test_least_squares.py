import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Ridge
from sklearn.preprocessing import PolynomialFeatures

from bayes_prml import PolynomialRegressor


@pytest.mark.parametrize(("degree", "tolerance"), [(0, 0.005), (1, 0.005), (3, 0.005), (9, 0.125)])
def test_table_1_1(reference, degree, tolerance):
    # The targets are published to six decimals, which moves the interpolant's coefficients by over 0.1.
    model = PolynomialRegressor(degree).fit(np.arange(10)[:, None] / 9, reference("bishop/curvefitting").t)
    assert_allclose(model.coef_, reference("bishop/table_1_1")[f"M{degree}"].dropna(), atol=tolerance, rtol=0)


@pytest.mark.parametrize("name", ["filip", "pontius", *(f"wampler{i}" for i in range(1, 6))])
def test_nist_to_seven_digits_in_any_row_order(reference, name):
    certified = reference("nist/certified_coefficients").query("dataset == @name").estimate
    summary = reference("nist/certified_summary").set_index("dataset").loc[name]
    for seed in range(20):
        table = reference(f"nist/{name}").sample(frac=1, random_state=seed)
        model = PolynomialRegressor(len(certified) - 1).fit(table[["x"]], table.y)
        assert_allclose(model.coef_, certified, rtol=1e-7)
    assert summary.n / model.noise_precision_ == pytest.approx(
        summary.residual_sum_squares, abs=1e-15, rel=1e-7
    )


@pytest.mark.parametrize("degree", [2, 5, 9])
@pytest.mark.parametrize("penalty", [0, 1e-8, 1.0, 1e6])
@pytest.mark.parametrize("penalize_intercept", [False, True])
def test_calendar_years_match_exact_arithmetic(exact, years, degree, penalty, penalize_intercept):
    x, t = years
    at = np.array([1989.5, 2003.25, 2022.0])
    truth = exact(x, t, degree, at, alpha=penalty, free_intercept=not penalize_intercept)
    model = PolynomialRegressor(degree, penalty=penalty, penalize_intercept=penalize_intercept)
    assert_allclose(model.fit(x[:, None], t).predict(at[:, None]), truth.mean, atol=1e-7)
    assert_allclose(model.coef_, truth.coef, rtol=1e-6, atol=1e-12 * np.abs(truth.coef).max())


@pytest.mark.parametrize("penalty", [1e-10, 1e-3])
def test_ridge_with_more_terms_than_rows_matches_exact_arithmetic(exact, penalty):
    x, at = np.arange(9) / 8, np.array([0.0625, 0.5625, 1.0625])
    truth = exact(x, np.sin(6 * x), 24, at, alpha=penalty)
    model = PolynomialRegressor(24, penalty=penalty, penalize_intercept=True).fit(x[:, None], np.sin(6 * x))
    assert_allclose(model.predict(at[:, None]), truth.mean, atol=1e-7)
    assert_allclose(model.coef_, truth.coef, atol=1e-6)


@pytest.mark.parametrize("penalty", [0.0, 3.0])
def test_several_weighted_inputs_match_scikit_learn(surface, penalty):
    X, y = surface
    weights = np.random.default_rng(0).uniform(0.1, 3, len(y))
    features = PolynomialFeatures(3).fit(X)
    peer = Ridge(penalty, solver="svd").fit(features.transform(X)[:, 1:], y, sample_weight=weights)
    model = PolynomialRegressor(3, penalty=penalty).fit(X, y, sample_weight=weights)
    assert_array_equal(model.powers_, features.powers_)
    assert_allclose(model.design_matrix(X), features.transform(X))
    assert_allclose(model.coef_, [peer.intercept_, *peer.coef_], atol=1e-9)
    mean, std = model.predict(X, return_std=True)
    assert_allclose(std**2, np.average((y - mean) ** 2, weights=weights))


def test_degree_past_the_rows_warns_and_gives_the_lowest_interpolant():
    x = np.array([[2001.0], [2002.0], [2004.0], [2004.0]])
    with pytest.warns(UserWarning, match="undetermined: the rows fix only 3 of 8"):
        model = PolynomialRegressor(7).fit(x, [1, 4, 15, 17])
    assert_allclose(model.predict([[2003.0], [2010.0]]), [9, 100])
    assert not model.coef_[3:].any()


def test_dependent_inputs_warn_and_predict_as_one():
    x = np.linspace(0, 1, 30)[:, None]
    y = np.exp(x[:, 0])
    with pytest.warns(UserWarning, match="only 4 of 10"):
        model = PolynomialRegressor(3).fit(np.hstack([x, 1.8 * x + 32]), y)
    assert_allclose(model.predict(np.hstack([x, 1.8 * x + 32])), PolynomialRegressor(3).fit(x, y).predict(x))


def test_coefficients_that_overflow_warn_and_spare_the_predictions():
    x = np.linspace(1, 2, 30)[:, None]
    with pytest.warns(UserWarning, match="overflow"):
        model = PolynomialRegressor(9).fit(x * 1e-60, x[:, 0] ** 9)
    assert_allclose(model.predict(x * 1e-60), x[:, 0] ** 9)
