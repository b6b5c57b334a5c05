import numpy as np
import pytest

from bayes_prml import PolynomialRegressor, cross_check

YEARS = np.arange(1950.0, 2020.0)[:, None]
WAVE = np.sin(YEARS[:, 0] / 10) + np.random.default_rng(0).normal(0, 0.1, len(YEARS))


@pytest.mark.parametrize(
    ("name", "degree"), [("filip", 10), ("pontius", 2), ("wampler1", 5), ("wampler5", 5)]
)
def test_nist_problems_pass(reference, name, degree):
    table = reference(f"nist/{name}")
    result = cross_check(PolynomialRegressor(degree).fit(table[["x"]], table["y"]), table[["x"]], table["y"])
    assert result.passed, result
    assert result.idata is None


@pytest.mark.parametrize("options", [{}, {"penalty": 0.1}, {"penalty": 0.1, "penalize_intercept": True}])
@pytest.mark.parametrize("unit", [1.0, 1e-6])
def test_calendar_years_and_tiny_inputs_pass_with_weights(counts, options, unit):
    X, weights = YEARS * unit, counts(len(YEARS))
    model = PolynomialRegressor(6, **options).fit(X, WAVE, weights)
    assert cross_check(model, X, WAVE, sample_weight=weights, random_state=0).passed
    assert cross_check(model, X, WAVE, random_state=0).status == "failed"


@pytest.mark.parametrize("y", [WAVE * 1e9, WAVE * 1e-9, WAVE + 1e9, WAVE * 0, WAVE * 0 + 3])
def test_any_scale_of_y_passes_beside_a_constant_input(y):
    X = np.column_stack([YEARS, np.ones(len(YEARS)), np.cos(YEARS)])
    assert cross_check(PolynomialRegressor(3).fit(X, y), X, y, random_state=0).passed


def test_an_undetermined_fit_is_checked_at_its_rows():
    with pytest.warns(UserWarning, match="undetermined"):
        model = PolynomialRegressor(9).fit(YEARS[:5], WAVE[:5])
    result = cross_check(model, YEARS[:5], WAVE[:5])
    assert result.passed
    assert "do not fix every coefficient" in result.notes[-1]


@pytest.mark.parametrize("penalty", [0.0, 1.0])
def test_planted_faults_fail(curve, planted, failures, penalty):
    X, y = curve
    model = PolynomialRegressor(5, penalty=penalty).fit(X, y)
    assert "curve of coef_" in failures(cross_check(planted(model, coef_=lambda w: w * 1.001), X, y))
    assert failures(cross_check(planted(model, noise_precision_=lambda b: 2 * b), X, y)) == {
        "noise deviation"
    }
    assert "fitted values" in failures(cross_check(planted(model, penalty=lambda p: p + 1), X, y))
    assert "fitted values" in failures(cross_check(model, X[1:], y[1:]))


def test_cancellation_in_raw_powers_hides_no_fault(planted, failures):
    faulty = planted(PolynomialRegressor(9).fit(YEARS, WAVE), coef_=lambda w: w * 1.01)
    assert failures(cross_check(faulty, YEARS, WAVE, random_state=0)) == {"curve of coef_"}
