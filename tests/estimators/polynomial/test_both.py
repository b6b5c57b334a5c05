import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import parametrize_with_checks

from bayes_prml import BayesianPolynomialRegressor, PolynomialRegressor

SHIFTABLE = [
    PolynomialRegressor(),
    PolynomialRegressor(penalty=0.1),
    BayesianPolynomialRegressor(),
    BayesianPolynomialRegressor(2),
]
MODELS = [*SHIFTABLE, BayesianPolynomialRegressor(2, standardize=False)]
every_model = pytest.mark.parametrize("model", MODELS, ids=repr)


@pytest.mark.filterwarnings("ignore:Least squares is undetermined", "ignore:There are only")
@parametrize_with_checks(MODELS)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@every_model
def test_weights_are_frequencies(model, surface):
    X, y = surface
    counts = np.arange(len(y)) % 4
    weighted = clone(model).fit(X, np.where(counts, y, 1e12), sample_weight=counts)
    repeated = clone(model).fit(X.repeat(counts, axis=0), y.repeat(counts))
    assert_allclose(weighted.predict(X, return_std=True), repeated.predict(X, return_std=True), atol=1e-8)
    assert getattr(weighted, "log_evidence_", 0) == pytest.approx(getattr(repeated, "log_evidence_", 0))


@pytest.mark.parametrize("model", SHIFTABLE, ids=repr)
@pytest.mark.parametrize(("shift", "scale"), [(1000, 1), (0, 1e9), (0, 1e-9)])
def test_a_shifted_or_scaled_target_gives_the_same_model(model, surface, shift, scale):
    X, y = surface
    mean, std = clone(model).fit(X, y * scale + shift).predict(X, return_std=True)
    expected = clone(model).fit(X, y).predict(X, return_std=True)
    assert_allclose([(mean - shift) / scale, std / scale], expected, atol=1e-8)


@every_model
@pytest.mark.parametrize("value", [0.0, 0.1, -7e8])
def test_a_constant_target_is_predicted(model, surface, value):
    X, _ = surface
    mean, std = clone(model).fit(X, np.full(len(X), value)).predict(X + 1, return_std=True)
    assert_allclose(mean, value, rtol=1e-9)
    assert np.all((std > 0) & (std < 1e-6 * max(abs(value), 1)))


@every_model
def test_a_constant_column_is_ignored(model, surface):
    X, y = surface
    padded = clone(model).fit(np.insert(X, 1, 0.1, axis=1), y)
    expected = clone(model).fit(X, y).predict(X, return_std=True)
    assert_allclose(padded.predict(np.insert(X, 1, 55.0, axis=1), return_std=True), expected, atol=1e-8)
    assert not padded.coef_[padded.powers_[:, 1] > 0].any()


@pytest.mark.parametrize("model", [PolynomialRegressor(1), BayesianPolynomialRegressor()], ids=repr)
def test_a_line_has_its_slope_and_intercept(model):
    x = np.arange(20.0)
    assert_allclose(clone(model).fit(x[:, None], 2 * x + 5).coef_, [5, 2])


@every_model
def test_data_frames_and_searches(model, surface):
    X, y = pd.DataFrame(surface[0], columns=["a", "b", "c"]), surface[1]
    best = GridSearchCV(model, {"degree": [0, 1, 2]}).fit(X, y).best_estimator_
    assert best.degree == 2
    with pytest.raises(ValueError, match="feature names"):
        best.predict(X[["b", "a", "c"]])


def test_many_rows_go_in_blocks():
    X = np.random.default_rng(0).normal(size=(400_000, 6))
    y = X[:, 0] * X[:, 1] ** 2
    tracemalloc.start()
    mean, _ = BayesianPolynomialRegressor(3).fit(X, y).predict(X, return_std=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_allclose(mean, y, atol=1e-8)
    assert peak < 400_000 * 84 * 8  # the whole design matrix


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (PolynomialRegressor(40), "has 12,341 terms, and the limit is 5,000"),
        (BayesianPolynomialRegressor(10**9), "the limit is 100"),
        (PolynomialRegressor(-1), "degree must be a whole number"),
        (PolynomialRegressor(2.5), "degree must be a whole number"),
        (PolynomialRegressor(penalty=-1), "penalty must be"),
        (PolynomialRegressor(penalize_intercept="no"), "True or False"),
        (BayesianPolynomialRegressor("auto"), "'evidence'"),
        (BayesianPolynomialRegressor(noise_precision=0), "noise_precision must be"),
        (BayesianPolynomialRegressor(weight_precision=np.inf), "weight_precision must be"),
        (PolynomialRegressor(9, penalty=1), "Rescale X"),
        (BayesianPolynomialRegressor(9, standardize=False), "Rescale X"),
    ],
)
def test_refusals_name_the_cause(surface, model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(surface[0] * 1e30, surface[1])


def test_a_target_whose_square_overflows_is_refused(surface):
    with pytest.raises(ValueError, match="Rescale y"):
        BayesianPolynomialRegressor().fit(surface[0], surface[1] * 1e200)
