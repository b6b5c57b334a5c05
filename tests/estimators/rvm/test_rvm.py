"""The RVM against the book's formulas, written out densely."""

from itertools import product

import numpy as np
import pytest
from scipy.special import expit, log_expit, log_softmax, softmax
from scipy.stats import multivariate_normal
from sklearn import datasets
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss
from sklearn.metrics.pairwise import rbf_kernel

from bayes_prml import RVC, RVR

solvers = pytest.mark.parametrize("solver", ["sequential", "reestimate"])


def expanded(model, X):
    """Return Φ over the bias and every row, and each output's precisions (inf if pruned) and weights."""
    places = np.append(0, 1 + model.relevance_)
    alpha = np.full((len(np.atleast_2d(model.alpha_)), len(X) + 1), np.inf)
    mean = np.zeros(alpha.shape)
    alpha[:, places], mean[:, places[1:]] = model.alpha_, model.dual_coef_
    mean[:, 0] = model.intercept_ - getattr(model, "y_offset_", 0)
    return np.column_stack([np.ones(len(X)), rbf_kernel(X, gamma=model.gamma_)]), alpha.ravel(), mean.ravel()


def unpruned(model):
    """Return `sigma_` without the slots of pruned biases."""
    finite = np.isfinite(np.atleast_2d(model.alpha_))
    slots = finite.copy()
    slots[:, 0] = True
    return model.sigma_[np.ix_(finite[slots], finite[slots])]


def best_gain(hessian, projections, alpha):
    """Return the most that one move gains, by (7.97) and (7.101), leaving each weight out in turn."""
    gains = []
    for i in range(len(alpha)):
        rest = np.setdiff1d(np.flatnonzero(np.isfinite(alpha)), i)
        reach = np.linalg.solve(hessian[np.ix_(rest, rest)] + np.diag(alpha[rest]), hessian[rest, i])
        s, q = hessian[i, i] - reach @ hessian[rest, i], projections[i] - reach @ projections[rest]
        now = (q**2 / (alpha[i] + s) - np.log1p(s / alpha[i])) / 2
        gains.append((q**2 / s - 1 - np.log(q**2 / s)) / 2 - now if q**2 > s else -now)
    return max(gains)


@solvers
@pytest.mark.parametrize(
    "options", [{}, {"center_y": False}, {"noise_precision": 10.0}, {"gamma": 4.0}], ids=str
)
def test_regression_equals_the_dense_formulas_at_a_local_maximum(solver, options, wave):
    X, y = wave
    model = RVR(solver=solver, variance="book", **options).fit(X, y + 3)
    (phi, alpha, mean), beta, t = expanded(model, X), model.noise_precision_, y + 3 - model.y_offset_
    kept = np.isfinite(alpha)

    def evidence(beta):
        return multivariate_normal(cov=np.eye(len(t)) / beta + phi / alpha @ phi.T).logpdf(t)

    sigma = np.linalg.inv(np.diag(alpha[kept]) + beta * phi[:, kept].T @ phi[:, kept])
    assert model.log_evidence_ == pytest.approx(evidence(beta), abs=1e-7)
    np.testing.assert_allclose(unpruned(model), sigma, rtol=1e-6, atol=1e-10)
    np.testing.assert_allclose(mean[kept], beta * sigma @ phi[:, kept].T @ t, rtol=1e-6)
    predicted, std = model.predict(X, return_std=True)
    np.testing.assert_allclose(predicted, phi @ mean + model.y_offset_)
    np.testing.assert_allclose(std**2, [1 / beta + row @ sigma @ row for row in phi[:, kept]])
    assert model.predict(X[7:8], return_std=True)[1] == pytest.approx(std[7], rel=1e-10)
    assert best_gain(beta * phi.T @ phi, beta * phi.T @ t, alpha) <= model.tol
    if "noise_precision" not in options:
        assert max(evidence(beta * f) for f in np.linspace(0.97, 1.03, 13)) <= model.log_evidence_ + model.tol


@pytest.mark.parametrize(
    ("solver", "n_classes"), [*product(["sequential", "reestimate"], [2, 3]), ("sequential", 9)]
)
def test_classification_equals_the_dense_formulas_at_a_fixed_point(solver, n_classes, blobs):
    X, y = blobs(n_classes, n_rows=120, spread=0.7 if n_classes < 9 else 0.3)
    model = RVC(solver=solver).fit(X, y)
    phi, alpha, mean = expanded(model, X)
    logits, kept = mean.reshape(-1, phi.shape[1]) @ phi.T, np.isfinite(alpha)
    if n_classes == 2:
        p, t, fit = expit(logits), y[None], log_expit((2 * y - 1) * logits).sum()
    else:
        p, t = softmax(logits, axis=0), np.eye(n_classes)[y].T
        fit = np.sum(t * log_softmax(logits, axis=0))
    outputs = range(len(p))
    hessian = np.block([[phi.T * p[k] * ((k == j) - p[j]) @ phi for j in outputs] for k in outputs])
    gradient, precision = ((t - p) @ phi).ravel(), hessian[np.ix_(kept, kept)] + np.diag(alpha[kept])
    occam = np.log(alpha[kept]).sum() - alpha[kept] @ mean[kept] ** 2 - np.linalg.slogdet(precision)[1]

    np.testing.assert_allclose(gradient[kept], alpha[kept] * mean[kept], atol=1e-6)
    np.testing.assert_allclose(unpruned(model), np.linalg.inv(precision), rtol=1e-6, atol=1e-9)
    assert model.log_evidence_ == pytest.approx(fit + occam / 2, abs=1e-7)
    assert best_gain(hessian, hessian @ mean + gradient, alpha) <= model.tol


@pytest.mark.parametrize("n_classes", [2, 4])
def test_moderated_probabilities_are_the_average_over_the_posterior(n_classes, blobs):
    X, y = blobs(n_classes, n_rows=80, spread=0.5)
    model = RVC().fit(X, y)
    phi, alpha, mean = expanded(model, X)
    draws = np.zeros((20_000, len(mean)))
    kept = np.isfinite(alpha)
    draws[:, kept] = np.random.default_rng(0).multivariate_normal(mean[kept], unpruned(model), len(draws))

    def average(weights):
        logits = weights.reshape(len(weights), -1, phi.shape[1]) @ phi.T
        return (
            (expit(np.hstack([-logits, logits])) if n_classes == 2 else softmax(logits, axis=1))
            .mean(axis=0)
            .T
        )

    error = np.abs(model.predict_proba(X) - average(draws)).mean()
    assert error < 0.02  # what the probit approximation (4.153) may be off by
    assert error < np.abs(average(mean[None]) - average(draws)).mean()


def test_the_moderated_logit_is_the_books(blobs):
    X, y = blobs()
    model = RVC().fit(X, y)
    phi, alpha, mean = expanded(model, X)
    variance = np.diag(phi[:, np.isfinite(alpha)] @ unpruned(model) @ phi[:, np.isfinite(alpha)].T)
    np.testing.assert_allclose(model.decision_function(X), phi @ mean / np.sqrt(1 + np.pi * variance / 8))


def test_one_against_the_rest_is_one_binary_model_for_each_class(blobs):
    X, y = blobs(3)
    model, binaries = RVC(multi_class="ovr").fit(X, y), [RVC().fit(X, y == k) for k in range(3)]
    each = np.column_stack([binary.predict_proba(X)[:, 1] for binary in binaries])
    np.testing.assert_allclose(model.predict_proba(X), each / each.sum(axis=1, keepdims=True))
    assert model.log_evidence_ == pytest.approx(sum(binary.log_evidence_ for binary in binaries))


@solvers
def test_tippings_noise_free_sinc(solver):
    x, test = np.linspace(-10, 10, 100)[:, None], np.linspace(-10, 10, 1000)[:, None]
    model = RVR(kernel="spline", noise_precision=1e4, center_y=False, solver=solver).fit(
        x, np.sinc(x[:, 0] / np.pi)
    )
    assert 8 <= len(model.relevance_) <= 10
    assert np.abs(model.predict(test) - np.sinc(test[:, 0] / np.pi)).max() < 0.01


@pytest.mark.parametrize("model", [RVR(), RVC(), RVC(class_weight="balanced"), RVR(gamma="learn")], ids=repr)
def test_weights_equal_repeated_rows_in_any_order(model, blobs):
    X, y = blobs(3, n_rows=90)
    rng = np.random.default_rng(0)
    weights = rng.integers(0, 4, len(y))
    order = rng.permutation(np.arange(len(y)).repeat(weights))
    weighted, repeated = clone(model).fit(X, y, weights), clone(model).fit(X[order], y[order])
    assert weighted.log_evidence_ == pytest.approx(repeated.log_evidence_, abs=1e-7)
    assert set(weighted.relevance_) == set(order[repeated.relevance_])


def test_identical_rows_with_different_targets_count_in_the_evidence(wave):
    X, y = (
        wave[0][:50].repeat(3, axis=0),
        wave[1][:50].repeat(3) + np.random.default_rng(0).normal(0, 0.3, 150),
    )
    model = RVR().fit(X, y)
    phi, alpha, _ = expanded(model, X)
    covariance = np.eye(len(y)) / model.noise_precision_ + phi / alpha @ phi.T
    assert model.log_evidence_ == pytest.approx(multivariate_normal(cov=covariance).logpdf(y - y.mean()))


def test_a_wide_kernel_is_not_trapped_at_the_empty_model():
    X, y = datasets.make_regression(500, 30, n_informative=30, noise=10, random_state=0)
    assert RVR(gamma=0.002).fit(X[:250], y[:250]).score(X[250:], y[250:]) > 0.95
    classifier = RVC(gamma=0.002).fit(X[:250], y[:250] > 0)
    assert log_loss(y[250:] > 0, classifier.predict_proba(X[250:])) < 0.4


def test_noise_free_data_stay_sparse():
    x = np.linspace(-1, 1, 1000)[:, None]
    model = RVR(gamma=0.1).fit(x, x[:, 0] ** 2)
    assert len(model.relevance_) < 15
    assert np.abs(model.predict(x) - x[:, 0] ** 2).max() < 1e-3


def test_an_unsymmetric_kernel_has_the_rows_first_and_the_centres_second(wave):
    X, y = wave

    def ramp(rows, centres):
        return np.maximum(rows[:, :1] - centres[:, 0], 0)

    model = RVR(kernel=ramp).fit(X, y)
    expected = ramp(X, model.relevance_vectors_) @ model.dual_coef_ + model.intercept_
    np.testing.assert_allclose(model.predict(X), expected)
    np.testing.assert_allclose(
        RVR(kernel="precomputed").fit(ramp(X, X), y).predict(ramp(X, X)), expected, atol=1e-6
    )


@solvers
def test_reaching_the_cap_warns(solver):
    X, y = datasets.make_friedman1(300, random_state=0)
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        model = RVC(solver=solver, max_iter=1).fit(X, y > 14)
    assert (model.converged_, model.n_iter_) == (False, 1)


def test_the_books_loop_refuses_what_memory_cannot_hold(wave):
    with pytest.raises(ValueError, match="sequential"):
        RVR(solver="reestimate", memory_mb=0.1).fit(*wave)
