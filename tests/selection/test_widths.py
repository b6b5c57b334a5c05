import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn import datasets
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel

from bayes_prml import RVC, RVR
from bayes_prml.selection.input_scales import _loss


def test_the_process_evidence_and_its_slopes(wave):
    X, y = wave
    point = np.array([-0.5, -2.0, -3.0])
    value, slopes = _loss(X, y[:, None], point[:2], point[2])
    shape = RBF(np.exp(-point[:2] / 2) / np.sqrt(2), "fixed") + WhiteKernel(np.exp(point[2]), "fixed")
    peer = GaussianProcessRegressor(ConstantKernel() * shape).fit(X, y).log_marginal_likelihood_value_
    assert -len(y) * (value + (1 + np.log(2 * np.pi)) / 2) == pytest.approx(peer, abs=1e-5)
    np.testing.assert_allclose(
        slopes, approx_fprime(point, lambda p: _loss(X, y[:, None], p[:2], p[2])[0]), atol=1e-5
    )


def test_widths_per_input_reach_tippings_result_on_friedman_1():
    X_test, y_test = datasets.make_friedman1(1000, random_state=100)
    errors = []
    for seed in range(4):
        model = RVR(gamma="learn_per_input").fit(*datasets.make_friedman1(240, noise=1, random_state=seed))
        errors.append(np.mean((model.predict(X_test) - y_test) ** 2))
        assert model.gamma_[5:].max() < model.gamma_[:3].min() / 10
    assert np.mean(errors) <= 0.5


@pytest.mark.parametrize("kernel", ["rbf", "laplacian"])
def test_one_learned_width_finds_fine_detail(kernel):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 100, size=(700, 1))
    y = np.sin(x[:, 0]) + 0.2 * rng.normal(size=len(x))
    model = RVR(kernel=kernel, gamma="learn").fit(x[:400], y[:400])
    assert isinstance(model.gamma_, float)
    assert model.score(x[400:], y[400:]) > 0.85


def test_a_classifier_learns_which_inputs_matter_in_any_units():
    X = np.random.default_rng(0).normal(size=(800, 8))
    y, units = np.sin(2 * X[:, 0]) > X[:, 1], 10.0 ** np.arange(-4, 4)
    X = np.column_stack([X * units, np.full(len(X), 7.0)])
    model = RVC(gamma="learn_per_input").fit(X[:300], y[:300])
    assert np.argmax(model.gamma_[:8] * units**2) == 0
    assert model.gamma_[8] == 0
    assert model.score(X[300:], y[300:]) > 0.95


def test_a_learned_width_does_not_fit_noise():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(400, 20)), rng.normal(size=400)
    mean, std = RVR(gamma="learn_per_input").fit(X[:200], y[:200]).predict(X[200:], return_std=True)
    assert np.mean(np.abs(y[200:] - mean) < 1.96 * std) > 0.9


@pytest.mark.parametrize("kind", [RVR, RVC])
@pytest.mark.parametrize("n_rows", [2, 11])
def test_tiny_tables_and_constant_inputs_get_a_width(kind, n_rows):
    y = np.arange(n_rows) == 0
    for X in (np.arange(2.0 * n_rows).reshape(-1, 2), np.ones((n_rows, 2))):
        assert np.isfinite(kind(gamma="learn_per_input").fit(X, y).gamma_).all()


def test_the_search_gives_the_same_width_in_parallel(wave):
    assert RVR(gamma="learn", n_jobs=2).fit(*wave).gamma_ == RVR(gamma="learn").fit(*wave).gamma_


def test_only_kernels_with_a_width_can_learn_one(wave):
    with pytest.raises(ValueError, match="rbf"):
        RVR(kernel="linear", gamma="learn").fit(*wave)


@pytest.mark.parametrize("options", [{}, {"gamma": 1e-3}, {"gamma": 5.0}, {"kernel": "laplacian"}], ids=str)
def test_augmented_deviation_grows_only_away_from_the_data(options, wave):
    X, y = wave
    book, augmented = (
        RVR(variance="book", **options).fit(X, y),
        RVR(variance="augmented", **options).fit(X, y),
    )
    far = np.array([[12.0, 0], [0, -12], [100, 100]])
    np.testing.assert_array_equal(augmented.predict(far), book.predict(far))
    assert augmented.predict(far, return_std=True)[1].min() > 0.95 * y.std()
    near = book.predict(X, return_std=True)[1]
    assert np.mean(augmented.predict(X, return_std=True)[1] < 1.01 * near) > 0.9
    np.testing.assert_array_equal(augmented.predict(X, return_std=True, variance="book")[1], near)


def test_augmented_deviation_grows_in_a_gap_and_keeps_the_model_small():
    rng = np.random.default_rng(0)
    x = np.append(rng.uniform(0, 5, 1500), rng.uniform(15, 20, 1500))[:, None]
    y = np.sin(2 * x[:, 0]) + 0.05 * rng.normal(size=len(x))
    model = RVR(gamma=1.0, variance="augmented").fit(x, y)
    inside, gap = model.predict([[2.5], [10.0]], return_std=True)[1]
    assert inside < 0.06
    assert gap > 0.9 * y.std()
    arrays = [
        each
        for part in (model.record_, *model.record_.functions, model.record_.coverage)
        for each in vars(part).values()
    ]
    assert max(len(value) for value in arrays if isinstance(value, np.ndarray)) <= 64


def test_augmented_deviation_must_be_asked_for_at_fit(wave):
    with pytest.raises(ValueError, match="fitted with variance='augmented'"):
        RVR(variance="book").fit(*wave).predict(wave[0], return_std=True, variance="augmented")
