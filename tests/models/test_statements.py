"""Each statement against its equation, written out with SciPy or solved by scikit-learn."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import log_expit, log_softmax
from sklearn import linear_model, svm
from sklearn.metrics.pairwise import rbf_kernel, sigmoid_kernel

from bayes_prml.checks import sample_statement
from bayes_prml.checks.bayesian.density import Density
from bayes_prml.models import bayesian, convex

rng = np.random.default_rng(0)
DESIGN = rng.normal(size=(30, 3))
T = DESIGN @ [1, -1, 0] + rng.normal(0, 0.7, 30)
SIGNS, CLASSES = np.sign(T), np.digitize(T, [-0.5, 0.5])
COUNTS = rng.integers(1, 4, 30)
ALPHA, W = np.array([0.5, 2.0, 4.0]), np.array([0.3, -0.8, 0.1])
weighted = pytest.mark.parametrize("weights", [None, COUNTS])


def repeated(weights, *arrays):
    return [np.repeat(each, 1 if weights is None else weights, axis=0) for each in arrays]


def normal(x, mean, precision):
    return stats.norm.logpdf(x, mean, precision**-0.5).sum()


@weighted
def test_gaussian_regression_leaves_out_pruned_weights(weights):
    alpha = [0.5, np.inf, 4.0]
    model = bayesian.gaussian_regression(
        DESIGN, T, weight_precision=alpha, noise_precision=3.0, sample_weight=weights, names=["a", "c"]
    )
    design, t = repeated(weights, DESIGN[:, ::2], T)
    assert model.coords["basis"] == ("a", "c")
    assert Density(model).value(W[::2]) == pytest.approx(
        normal(W[::2], 0, ALPHA[::2]) + normal(t, design @ W[::2], 3)
    )


@weighted
@pytest.mark.parametrize("freedom", [None, 4.0])
def test_noise_that_varies_or_has_heavy_tails(weights, freedom):
    u, errors = np.array([0.4]), np.linspace(0, 1, 30)
    design, t, known = repeated(weights, DESIGN, T, errors**2)
    shared = {"weight_precision": ALPHA, "noise_precision": 3.0, "sample_weight": weights, "y_std": errors}

    def expected(factors, nu):
        return normal(W, 0, ALPHA) + stats.t.logpdf(t, nu, design @ W, np.sqrt(factors / 3 + known)).sum()

    varying = bayesian.varying_noise_regression(
        DESIGN,
        T,
        noise_design=DESIGN[:, :1],
        noise_weight_precision=[2.0],
        degrees_of_freedom=freedom,
        **shared,
    )
    assert Density(varying).value(np.r_[W, u]) == pytest.approx(
        expected(np.exp(design[:, :1] @ u), freedom or np.inf) + normal(u, 0, 2.0)
    )
    student = bayesian.student_regression(DESIGN, T, degrees_of_freedom=5.0, **shared)
    assert Density(student).value(W) == pytest.approx(expected(1.0, 5.0))


@weighted
def test_counts(weights):
    design, t = repeated(weights, DESIGN, CLASSES)
    shared, means = (
        {"weight_precision": ALPHA, "offset": 0.2, "sample_weight": weights},
        np.exp(design @ W + 0.2),
    )
    for model, counts in [
        (bayesian.poisson_regression(DESIGN, CLASSES, **shared), stats.poisson(means)),
        (
            bayesian.negative_binomial_regression(DESIGN, CLASSES, dispersion=0.5, **shared),
            stats.nbinom(2, 2 / (2 + means)),
        ),
    ]:
        assert Density(model).value(W) == pytest.approx(normal(W, 0, ALPHA) + counts.logpmf(t).sum())


@pytest.mark.parametrize("centred", [True, False])
@pytest.mark.parametrize("mean", [2.0, ALPHA])
def test_hyperpriors(mean, centred):
    prior = bayesian.Hyperprior(mean, shape=2.0, centred=centred)
    model = bayesian.gaussian_regression(
        DESIGN, T, weight_precision=prior, noise_precision=bayesian.Hyperprior(5.0)
    )
    alpha, beta = 1.5 * np.atleast_1d(mean), 3.0
    z = W * np.sqrt(alpha)
    expected = stats.gamma.logpdf(alpha, 2, scale=mean / 2).sum() + stats.expon.logpdf(beta, scale=5)
    expected += np.log(alpha).sum() + np.log(beta)  # the Jacobian of the logarithms
    expected += normal(T, DESIGN @ W, beta) + (normal(W, 0, alpha) if centred else normal(z, 0, 1.0))
    point = np.r_[np.log(alpha), W if centred else z, np.log(beta)]
    assert Density(model).value(point) == pytest.approx(expected)


@weighted
@pytest.mark.parametrize("shared", [True, False])
def test_marginal_likelihood(weights, shared):
    alpha, (design, t) = ALPHA[:1] if shared else ALPHA, repeated(weights, DESIGN, T)
    expected = stats.multivariate_normal.logpdf(t, cov=np.eye(len(t)) / 3 + design / alpha @ design.T)
    model = bayesian.marginal_likelihood(DESIGN, T, shared_precision=shared, sample_weight=weights)
    assert Density(model).value(np.log([*alpha, 3])) == pytest.approx(expected)


@weighted
def test_bernoulli_survives_huge_logits(weights):
    density = Density(
        bayesian.bernoulli_classifier(DESIGN, SIGNS > 0, weight_precision=ALPHA, sample_weight=weights)
    )
    design, signs = repeated(weights, DESIGN, SIGNS)
    for w in (W, 1e4 * W):
        value, gradient = density(w)
        assert value == pytest.approx(normal(w, 0, ALPHA) + log_expit(signs * (design @ w)).sum(), rel=1e-12)
        np.testing.assert_allclose(
            gradient, (signs * np.exp(log_expit(-signs * (design @ w)))) @ design - ALPHA * w
        )


@weighted
@pytest.mark.parametrize("one_against_rest", [False, True])
def test_several_classes(weights, one_against_rest):
    alpha = np.full((3, 3), np.inf)
    alpha[[0, 0, 2], [0, 2, 1]] = ALPHA
    matrix = np.zeros((3, 3))
    matrix[np.isfinite(alpha)] = W
    design, classes = repeated(weights, DESIGN, CLASSES)
    logits, member = design @ matrix.T, np.eye(3)[classes]
    terms = log_expit((2 * member - 1) * logits) if one_against_rest else member * log_softmax(logits, axis=1)
    model = bayesian.softmax_classifier(
        DESIGN, CLASSES, weight_precision=alpha, one_against_rest=one_against_rest, sample_weight=weights
    )
    assert Density(model).value(W) == pytest.approx(normal(W, 0, ALPHA) + terms.sum())


def solved(problem, name):
    problem.solve(solver="CLARABEL")
    return problem.var_dict[name].value


@weighted
def test_the_soft_margin_in_every_form_is_libsvms(weights):
    gram, options = rbf_kernel(DESIGN), {"C": 2.0, "sample_weight": weights}
    peer = svm.SVC(kernel="precomputed", C=2.0, tol=1e-8).fit(gram, SIGNS, weights)
    expected, features = peer.decision_function(gram) - peer.intercept_, convex.kernel_features(gram)
    for state in (convex.soft_margin_primal, convex.hinge_loss):
        np.testing.assert_allclose(
            features @ solved(state(features, SIGNS, **options), "w"), expected, atol=1e-4
        )
    a = solved(convex.soft_margin_dual(gram, SIGNS, **options), "a")
    np.testing.assert_allclose(gram @ (a * SIGNS), expected, atol=1e-4)


def test_the_hard_margin_of_two_points():
    X, t = np.array([[0.0, 0], [3, 4]]), [-1, 1]
    primal = convex.hard_margin_primal(X, t)
    np.testing.assert_allclose(solved(primal, "w"), [0.24, 0.32], atol=1e-6)
    np.testing.assert_allclose(convex.constraint(primal, "margin").dual_value, 0.08, atol=1e-6)
    np.testing.assert_allclose(solved(convex.hard_margin_dual(X @ X.T, t), "a"), 0.08, atol=1e-6)


@weighted
def test_svr_is_libsvms(weights):
    options = {"C": 2.0, "epsilon": 0.3}
    expected = svm.SVR(kernel="linear", tol=1e-8, **options).fit(DESIGN, T, weights).coef_[0]
    w = solved(convex.svr_primal(DESIGN, T, sample_weight=weights, **options), "w")
    dual = convex.svr_dual(DESIGN @ DESIGN.T, T, sample_weight=weights, **options)
    np.testing.assert_allclose(w, expected, atol=1e-4)
    np.testing.assert_allclose(
        (solved(dual, "a") - dual.var_dict["a_hat"].value) @ DESIGN, expected, atol=1e-4
    )


@weighted
def test_ridge_and_logistic_are_scikit_learns(weights):
    peer = linear_model.Ridge(3.0, fit_intercept=False).fit(DESIGN, T, weights)
    np.testing.assert_allclose(
        solved(convex.ridge(DESIGN, T, penalty=3.0, sample_weight=weights), "w"), peer.coef_, atol=1e-6
    )
    doubled = 2.0 * (np.ones(len(T)) if weights is None else weights)  # as C = 2
    peer = linear_model.LogisticRegression(tol=1e-10).fit(DESIGN, SIGNS, doubled)
    w = solved(convex.logistic_loss(DESIGN, SIGNS, C=2.0, sample_weight=weights), "w")
    np.testing.assert_allclose(w, peer.coef_[0], atol=1e-3)


@pytest.mark.parametrize(
    "name",
    ["soft_margin_primal", "hinge_loss", "logistic_loss", "soft_margin_dual", "svr_primal", "svr_dual"],
)
def test_a_sweep_of_c_reuses_the_problem(name):
    state, gram = getattr(convex, name), DESIGN @ DESIGN.T
    problem = state(gram if "dual" in name else DESIGN, SIGNS)
    assert problem.is_dcp(dpp=True)
    assert problem.value is None
    problem.solve(solver="CLARABEL")
    problem.param_dict["C"].value = 5.0
    fresh = state(gram if "dual" in name else DESIGN, SIGNS, C=5.0)
    assert problem.solve(solver="CLARABEL") == pytest.approx(fresh.solve(solver="CLARABEL"), rel=1e-6)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: convex.soft_margin_primal(DESIGN, SIGNS > 0), "among"),
        (lambda: convex.soft_margin_primal(DESIGN, SIGNS, C=np.inf), "C must be finite"),
        (lambda: convex.ridge(DESIGN, T[:, None]), "one target per row"),
        (lambda: convex.ridge(DESIGN, T * np.nan), "finite"),
        (lambda: convex.ridge(DESIGN, T, sample_weight=COUNTS - 1), "positive number per row"),
        (lambda: convex.soft_margin_dual(sigmoid_kernel(DESIGN), SIGNS), "semi-definite"),
        (lambda: convex.soft_margin_dual(DESIGN, SIGNS), "square and symmetric"),
        (lambda: bayesian.bernoulli_classifier(DESIGN, SIGNS, weight_precision=1.0), "among"),
        (lambda: bayesian.bernoulli_classifier(DESIGN, SIGNS > 0, weight_precision=0.0), "positive"),
        (lambda: bayesian.softmax_classifier(DESIGN, CLASSES, weight_precision=ALPHA), "shape"),
        (lambda: bayesian.marginal_likelihood(DESIGN, T, names=["a"]), "1 names for 3"),
        (lambda: bayesian.marginal_likelihood(DESIGN, T, noise_precision=-1.0), "positive"),
        (lambda: sample_statement(bayesian.pm.Model()), "at least one"),
    ],
)
def test_slips_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
