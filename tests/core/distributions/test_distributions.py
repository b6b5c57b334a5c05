"""The predictive distributions against SciPy's, and joint predictions against a Gaussian process."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import DotProduct, WhiteKernel

from bayes_prml import RVR, BayesianPolynomialRegressor, SparseBayesRegressor
from bayes_prml.core.distributions import (
    ClippedNormal,
    Gamma,
    Joined,
    LogNormal,
    NegativeBinomial,
    Normal,
    SquaredNormal,
    Student,
    concatenate,
)
from bayes_prml.core.transforms import Limited

A, B = np.array([0.3, 2.0, 9.0]), np.array([0.2, 1.0, 0.5])


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (Normal(A, B), stats.norm(A, B)),
        (Student(A, B, A + 2), stats.t(A + 2, A, B)),
        (LogNormal(A, B), stats.lognorm(B, scale=np.exp(A))),
        (NegativeBinomial(A, B), stats.nbinom(1 / B, 1 / (1 + A * B))),
        (NegativeBinomial(A, 0 * B), stats.poisson(A)),
        (SquaredNormal(A + 9, B, 0 * A), stats.ncx2(1, ((A + 9) / B) ** 2, scale=B**2)),
        (Gamma(A, B, np.ones(3)), stats.gamma(B, scale=A / B)),
    ],
    ids=["normal", "student", "lognormal", "negative binomial", "poisson", "squared", "gamma"],
)
def test_each_behaves_like_scipys(ours, theirs):
    x = theirs.ppf([[0.1], [0.7]])
    for method, arguments in {
        "mean": (),
        "std": (),
        "var": (),
        "median": (),
        "interval": (0.9,),
        "cdf": (x,),
    }.items():
        assert_allclose(getattr(ours, method)(*arguments), getattr(theirs, method)(*arguments), rtol=1e-5)
    assert_allclose(
        ours.logpdf(x), (theirs.logpmf if hasattr(theirs, "logpmf") else theirs.logpdf)(x), atol=1e-5
    )
    draws = ours.rvs((20_000, 3), random_state=0)
    assert_allclose(np.mean(draws <= x[1], axis=0), theirs.cdf(x[1]), atol=0.015)


@pytest.mark.parametrize("rows", [1, 3])
@pytest.mark.parametrize("size", [None, (), 1, 3, 4, (3, 1), (1, 3), (4, 3), (3, 4), (2, 1, 3)], ids=str)
def test_draws_have_scipys_shape_or_raise_its_error(rows, size):
    a, b = A[:rows], B[:rows]
    kinds = [Normal(a, b), LogNormal(a, b), NegativeBinomial(a, b), Student(a, b, a + 2)]
    kinds += [SquaredNormal(a, b, 0 * a), ClippedNormal(a, b, 0 * a), Joined((Normal(a, b),))]
    try:
        expected = np.size(stats.norm(a, b).rvs(size))
    except ValueError:
        for ours in kinds:
            with pytest.raises(ValueError, match="size does not match the broadcast shape"):
                ours.rvs(size)
    else:
        assert {ours.rvs(size).size for ours in kinds} == {expected}


@pytest.mark.parametrize("rate", [1e11, 1e13, 1e16, 1e20])
def test_vast_counts_have_the_quantiles_of_their_limits(rate):
    shares, rates = np.array([0.025, 0.5, 0.975]), np.full(3, rate)
    poisson, geometric = (NegativeBinomial(rates, np.full(3, each)).ppf(shares) for each in (0.0, 1.0))
    assert_allclose((poisson - rate) / np.sqrt(rate), stats.norm.ppf(shares), atol=1e-4)
    assert_allclose(geometric / rate, -np.log1p(-shares), rtol=1e-8)


@pytest.mark.parametrize(("kind", "power"), [(ClippedNormal, 1), (SquaredNormal, 2)])
def test_an_amount_that_is_cut_off_at_zero_is_never_negative(kind, power):
    roots = np.random.default_rng(0).normal([-0.5, 0.0, 1.0], 1.0, (400_000, 3))
    draws, ours = np.maximum(roots, 0) ** power, kind(np.array([-0.5, 0.0, 1.0]), np.ones(3), np.zeros(3))
    assert_allclose(ours.cdf(0.7), np.mean(draws <= 0.7, axis=0), atol=0.003)
    assert_allclose([ours.mean(), ours.std()], [draws.mean(axis=0), draws.std(axis=0)], rtol=0.02)
    assert_allclose(np.exp(ours.logpdf(0.0)), np.mean(draws == 0, axis=0), atol=0.003)
    assert ours.interval(0.95)[0].tolist() == [0, 0, 0]


def test_an_amount_that_may_be_zero_has_the_moments_that_it_was_given():
    ours = Gamma.with_moments(A, np.array([4.0, 2.0, 0.5]), np.array([0.3, 0.6, 0.99]))
    assert_allclose([ours.mean(), ours.var()], [A, A**2 * [4, 2, 0.5]])
    quantiles = ours.ppf((np.arange(200_000)[:, None] + 0.5) / 200_000)
    assert_allclose([quantiles.mean(axis=0), quantiles.std(axis=0)], [A, ours.std()], rtol=1e-3)
    assert_allclose([np.mean(quantiles == 0, axis=0), ours.cdf(0), ours.mass(0)], [[0.7, 0.4, 0.01]] * 3)


@pytest.mark.parametrize(("transform", "back"), [(None, np.positive), ("log", np.exp), ("sqrt", np.square)])
@pytest.mark.parametrize("limits", [(0.5, np.inf), (-np.inf, 4.0), (0.5, 4.0)])
def test_a_limited_amount_is_the_clipped_one(transform, back, limits):
    loc, scores = np.array([0.3, 1.5, 5.0]), stats.norm.ppf((np.arange(400_000)[:, None] + 0.5) / 400_000)
    z, way = loc + B * scores, Limited(transform, limits)
    values, ours = (
        np.clip(back(np.maximum(z, 0) if transform == "sqrt" else z), *limits),
        way.target(Normal(loc, B)),
    )
    assert_allclose(
        [ours.mean(), ours.std()], [values.mean(axis=0), values.std(axis=0)], rtol=1e-3, atol=1e-4
    )
    assert_allclose(ours.interval(0.9), np.quantile(values, [0.05, 0.95], axis=0), atol=1e-4, rtol=1e-4)
    for x in (0.5, 1.2, 4.0):
        assert_allclose([ours.cdf(x), ours.mass(x)], np.mean([values <= x, values == x], axis=1), atol=1e-5)
    curve = way.curve(Normal(loc, 0.6 * B), (0.8 * B) ** 2)
    assert_allclose(curve.mean(), ours.mean())
    assert_allclose(curve.cdf(curve.ppf(0.8))[1], 0.8)


def test_rows_of_different_kinds_can_be_joined():
    joined, theirs = (
        concatenate([Normal(A, B), LogNormal(A, B)]),
        [stats.norm(A, B), stats.lognorm(B, 0, np.exp(A))],
    )
    for method, arguments in {
        "mean": (),
        "std": (),
        "interval": (0.9,),
        "cdf": (2.0,),
        "logpdf": (2.0,),
    }.items():
        expected = np.hstack([getattr(each, method)(*arguments) for each in theirs])
        assert_allclose(getattr(joined, method)(*arguments), expected)


def test_the_covariance_is_that_of_the_equivalent_gaussian_process():
    rng = np.random.default_rng(0)
    X, new = rng.uniform(-3, 3, (60, 1)), np.linspace(-4, 4, 7)[:, None]
    y = np.sin(X[:, 0]) + 0.2 * rng.normal(size=60)
    model = RVR(gamma=0.5, fit_intercept=False, variance="book").fit(X, y)
    seen, unseen = (
        model.kernel_matrix(x, model.relevance_vectors_) / np.sqrt(model.alpha_) for x in (X, new)
    )
    kernel = DotProduct(0.0, "fixed") + WhiteKernel(1 / model.noise_precision_, "fixed")
    mean, covariance = GaussianProcessRegressor(kernel).fit(seen, y).predict(unseen, return_cov=True)
    assert_allclose(model.predict(new, return_cov=True)[0], mean, atol=1e-7)
    assert_allclose(model.predict(new, return_cov=True)[1], covariance, atol=1e-7)
    curve = model.predict_distribution(new, include_noise=False)
    assert_allclose(curve.var(), covariance.diagonal() - 1 / model.noise_precision_, atol=1e-7)
    with pytest.raises(RuntimeError, match="At most one"):
        model.predict(new, return_std=True, return_cov=True)


@pytest.mark.parametrize(
    "model",
    [
        RVR(variance="augmented"),
        RVR(variance="augmented", terms="linear", dates={0: 1.0}, error_scale=1.5),
        RVR(transform="log"),
        RVR(transform="sqrt", noise="varying"),
        RVR(likelihood="negative_binomial"),
        SparseBayesRegressor(),
        BayesianPolynomialRegressor(2),
    ],
    ids=repr,
)
def test_samples_have_the_stated_mean_and_covariance(model):
    rng = np.random.default_rng(0)
    X, new = rng.uniform(-1, 1, (25, 1)), np.array([[-0.9], [-0.8], [0.9], [1.2], [1.3]])
    model.fit(X, 1 + rng.poisson(np.exp(3 + X[:, 0])))
    (mean, covariance), draws = (
        model.predict(new, return_cov=True),
        model.sample_y(new, 40_000, random_state=0),
    )
    std = np.sqrt(covariance.diagonal())
    assert_allclose(std, model.predict(new, return_std=True)[1])
    assert_allclose((draws.mean(axis=1) - mean) / std, 0, atol=0.03)
    assert_allclose((np.cov(draws) - covariance) / np.outer(std, std), 0, atol=0.06)
    assert_allclose(model.predict_distribution(new, include_noise=False).mean(), mean)
    assert np.array_equal(model.sample_y(new, 3), model.sample_y(new, 3))


@pytest.mark.parametrize("options", [{}, {"transform": "log"}, {"likelihood": "negative_binomial"}], ids=str)
def test_an_unusual_row_gets_a_wider_interval_and_no_higher_prediction(options):
    rng = np.random.default_rng(0)
    X, far = rng.uniform(-1, 1, (80, 1)), np.array([[2.0], [3.0], [30.0]])
    model = RVR(variance="augmented", terms="linear", **options).fit(X, rng.poisson(np.exp(5 + 2 * X[:, 0])))
    (mean, std), (book_mean, book_std) = model.predict(far, True), model.predict(far, True, variance="book")
    assert_allclose(mean, book_mean, rtol=1e-12)
    assert np.all(std > book_std)
