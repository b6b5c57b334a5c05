"""Inputs that are known to break other RVM and SVM packages."""

import warnings

import numpy as np
import pytest
from scipy import sparse, stats
from sklearn.base import clone, is_classifier
from sklearn.exceptions import ConvergenceWarning, DataConversionWarning
from sklearn.metrics import recall_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import KFold, cross_val_predict

from bayes_prml import RVC, RVR, SVC, SVR, AutoRVC, AutoRVR, PlattScaling

machines = pytest.mark.parametrize("kind", [RVR, RVC, SVC, SVR])
solvers = pytest.mark.parametrize("solver", ["sequential", "reestimate"])


def scores(model, X):
    if not hasattr(model, "decision_function") and is_classifier(model):
        return model.predict_proba(X)
    return model.decision_function(X) if is_classifier(model) else model.predict(X)


@solvers
def test_two_rows(solver):
    model = RVR(solver=solver).fit([[0], [1]], [1, 3])
    np.testing.assert_allclose(model.predict([[0.5], [9]], True, variance="book"), [[2, 2], [1, 1]])
    # Either row misses the other by 2, and that has one degree of freedom.
    assert 2 < model.predict([[0.5]], True)[1] < 2 * stats.t.ppf(0.975, 1) / stats.norm.ppf(0.975)
    np.testing.assert_allclose(RVC(solver=solver).fit([[0], [1]], [0, 1]).predict_proba([[0.5], [9]]), 0.5)


@pytest.mark.parametrize("seed", range(4))
def test_pure_noise_gives_the_mean_or_the_class_rates(seed):
    rng = np.random.default_rng(seed)
    X, new, y = rng.normal(size=(300, 2)), rng.normal(size=(200, 2)), rng.normal(5, 2, size=300)
    mean, std = RVR().fit(X, y).predict(new, return_std=True)
    assert np.abs(mean - y.mean()).mean() < 0.3
    assert np.median(std) == pytest.approx(y.std(), rel=0.05)
    rate, model = np.mean(y > 6.5), RVC().fit(X, y > 6.5)
    # A few weights always fit chance. Each adds about the variance of one estimated rate.
    chance = np.sqrt((len(model.relevance_) + 1) * rate * (1 - rate) / len(y))
    assert len(model.relevance_) <= 5
    assert np.abs(model.predict_proba(new)[:, 1] - rate).mean() < 2 * chance


@pytest.mark.parametrize("kind", [RVR, RVC])
@pytest.mark.parametrize(("kernel", "rank"), [("linear", 2), ("poly", 10)])
@pytest.mark.parametrize("noise", [0.0, 0.01, 0.5])
def test_no_more_vectors_than_the_kernels_rank(kind, kernel, rank, noise):
    rng = np.random.default_rng(0)
    X = np.tile(rng.normal(size=(750, 2)), (2, 1))
    y = X @ [2, -1] + (kernel == "poly") * X[:, 0] ** 2 * X[:, 1] + noise * rng.normal(size=len(X))
    y = y > 0 if kind is RVC else y
    model = kind(kernel=kernel).fit(X, y)
    assert len(model.relevance_) <= rank
    assert model.score(X, y) > 0.9


@solvers
@pytest.mark.parametrize(("shift", "factor"), [(1000, 1), (0, 1e9), (0, 1e-9)])
def test_the_units_of_y_do_not_matter_to_rvr(solver, shift, factor, wave):
    X, y = wave
    plain, moved = RVR(solver=solver).fit(X, y), RVR(solver=solver).fit(X, factor * y + shift)
    np.testing.assert_array_equal(moved.relevance_, plain.relevance_)
    mean, std = moved.predict(X, return_std=True)
    np.testing.assert_allclose(
        [(mean - shift) / factor, std / factor], plain.predict(X, return_std=True), atol=1e-6
    )


@pytest.mark.parametrize(("shift", "factor"), [(1000, 1), (0, 1e9), (0, 1e-9)])
def test_the_units_of_y_do_not_matter_to_svr(shift, factor, wave):
    X, y = wave
    moved = SVR(C=factor, epsilon=0.1 * factor).fit(X, factor * y + shift)
    np.testing.assert_allclose((moved.predict(X) - shift) / factor, SVR().fit(X, y).predict(X), atol=5e-3)


@pytest.mark.parametrize(
    ("model", "form"),
    [
        *(
            (model, np.asarray)
            for model in (RVR(), RVC(), SVR(tol=1e-9), SVC(tol=1e-9), AutoRVR(), AutoRVC())
        ),
        *((model, sparse.csr_array) for model in (RVR(), SVC(tol=1e-9))),
        (RVR(kernel="linear"), np.asarray),
        (RVR(kernel="poly", noise="varying"), np.asarray),
    ],
    ids=lambda each: getattr(each, "__name__", repr(each)),
)
def test_the_size_of_the_inputs_does_not_matter(model, form, wave):
    X, y = np.round(wave[0][:40], 1), np.round(wave[1][:40], 1)  # Ties must not go by rounding errors.
    new, y = np.vstack([wave[0][40:50], 5 * X[:5]]), y > 0 if is_classifier(model) else y

    def answers(size):
        fitted, rows = clone(model).fit(form(size * X), y), form(size * new)
        return fitted.predict(rows, True) if hasattr(fitted, "predict_distribution") else scores(fitted, rows)

    expected = answers(1.0)
    for size in (1e-300, 1e-160, 1e150, 1e300):
        np.testing.assert_allclose(answers(size), expected, atol=1e-6)


def test_attributes_are_in_the_units_of_the_inputs_at_any_size(wave):
    X, y = wave
    for options, name, power in [
        ({}, "gamma_", -2),
        ({"kernel": "linear"}, "coef_", -1),
        ({}, "relevance_vectors_", 1),
    ]:
        plain, small = (getattr(RVR(**options).fit(size * X, y), name) for size in (1.0, 1e-100))
        np.testing.assert_allclose(small, plain * 1e-100**power, rtol=1e-6)


@pytest.mark.parametrize("gamma", ["learn", "learn_per_input"])
def test_a_width_is_learned_at_any_size(gamma, wave):
    X, y = wave
    model = RVR(gamma=gamma, cv=KFold(2))
    plain, small = (model.fit(size * X[:60], y[:60]).predict(size * X, True) for size in (1.0, 1e-160))
    np.testing.assert_allclose(small, plain, atol=1e-4)


@pytest.mark.parametrize("model", [RVR(), RVR(solver="reestimate"), RVR(gamma="learn"), SVR()], ids=repr)
@pytest.mark.parametrize("value", [0.0, 0.1, -3e8])
def test_constant_y(model, value, wave):
    np.testing.assert_array_equal(model.fit(wave[0], np.full(150, value)).predict(wave[0] + 1), value)


@machines
def test_a_constant_column_is_ignored(kind, blobs):
    X, y = blobs()
    padded, gamma = np.column_stack([X, np.full(len(X), 2024.0)]), "scale" if kind in (RVR, RVC) else 0.5
    np.testing.assert_allclose(
        scores(kind(gamma=gamma).fit(padded, y), padded), scores(kind(gamma=gamma).fit(X, y), X), atol=1e-6
    )


@solvers
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_separable_classes(solver, kernel, n_classes, blobs):
    X, y = blobs(n_classes, n_rows=90, spread=0.05)
    model = RVC(kernel=kernel, solver=solver).fit(X, y)
    assert np.abs(model.dual_coef_).max() < 100
    assert 0.8 < model.predict_proba(X)[np.arange(len(y)), y].min() < 1


@pytest.mark.parametrize("model", [RVC(), RVC(multi_class="ovr"), PlattScaling(SVC())], ids=repr)
def test_three_classes_get_calibrated_probabilities(model):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 1))
    rates = np.where(X > 0, [0.8, 0.1, 0.1], [0.1, 0.8, 0.1])
    proba = model.fit(X, rng.multinomial(1, rates).argmax(axis=1)).predict_proba(X)
    np.testing.assert_allclose(proba.sum(axis=1), 1)
    np.testing.assert_allclose(proba[X[:, 0] > 0.5].mean(axis=0), [0.8, 0.1, 0.1], atol=0.04)


@machines
def test_every_way_to_give_a_kernel_works_in_cross_validation(kind, blobs):
    X, y = blobs()
    method, options = "decision_function" if is_classifier(kind()) else "predict", {"tol": 1e-6}
    expected = cross_val_predict(kind(gamma=1, **options), X, y, method=method)
    for kernel, inputs in [
        ("precomputed", rbf_kernel(X, gamma=1)),
        (lambda A, B: rbf_kernel(A, B, gamma=1), X),
    ]:
        found = cross_val_predict(kind(kernel=kernel, **options), inputs, y, method=method)
        np.testing.assert_allclose(found, expected, atol=1e-4)
    with pytest.warns(DataConversionWarning):
        assert kind().fit(X, y[:, None]).predict(X).shape == y.shape


@solvers
def test_a_line_keeps_its_slope_and_intercept_apart(solver):
    x = np.linspace(0, 10, 50)[:, None]
    model = RVR(kernel="linear", solver=solver).fit(x, 2 * x[:, 0] + 5)
    np.testing.assert_allclose([*model.coef_, model.intercept_], [2, 5], atol=1e-5)
    model = SVR(kernel="linear", C=100, epsilon=0, tol=1e-7).fit(x, 2 * x[:, 0] + 5)
    np.testing.assert_allclose([*model.coef_[0], *model.intercept_], [2, 5], atol=1e-5)


def test_badly_scaled_polynomial_svm_ends():
    X = [[1, 1e5], [2, 1e5]]
    assert list(SVC(kernel="poly", degree=2, gamma=1).fit(X, [0, 1]).predict(X)) == [0, 1]
    rng = np.random.default_rng(0)
    with pytest.warns(ConvergenceWarning, match="Scaling"):
        SVC(kernel="poly", degree=2, gamma=1).fit(
            rng.normal(size=(40, 2)) * [1, 1e5], rng.integers(2, size=40)
        )


@machines
def test_a_kernel_that_overflows_is_refused(kind, blobs):
    X, y = blobs()
    with pytest.raises(ValueError, match="overflows"):
        kind(kernel="poly", degree=200, gamma=1).fit(1e3 * X, y)


@machines
@pytest.mark.parametrize("kernel", ["sigmoid", lambda A, B: -A @ B.T], ids=["sigmoid", "negative"])
def test_an_indefinite_kernel_gives_a_finite_answer(kind, kernel, blobs):
    X, y = blobs()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The kernel is not positive")
        assert np.isfinite(scores(kind(kernel=kernel, gamma=2).fit(X, y), X)).all()


def test_an_svm_says_when_its_kernel_was_indefinite(blobs):
    with pytest.warns(UserWarning, match="not positive semi-definite"):
        SVR(kernel=lambda A, B: -A @ B.T).fit(*blobs())


@pytest.mark.parametrize("n_rows", [20, 2000])
def test_no_hard_margin_between_classes_that_touch(n_rows, blobs):
    X, y = blobs(n_rows=n_rows, spread=2)
    with pytest.raises(ValueError, match="not separable"):
        SVC(kernel="linear", C=np.inf).fit(X, y)
    X, y = blobs(n_rows=n_rows, spread=0.1)
    assert SVC(C=np.inf).fit(X, y).slack_.max() < 1e-3
    with pytest.raises(ValueError, match="not separable"):
        SVC(C=np.inf).fit(np.vstack([X, X[:1]]), np.append(y, 1 - y[0]))


@machines
def test_row_numbers_are_the_callers_when_the_first_rows_weigh_nothing(kind, blobs):
    X, y = blobs()
    model, cut = kind(gamma=1).fit(X, y, np.arange(len(y)) >= 30), kind(gamma=1).fit(X[30:], y[30:])
    name = "support_" if kind in (SVC, SVR) else "relevance_"
    np.testing.assert_array_equal(getattr(model, name), getattr(cut, name) + 30)
    np.testing.assert_array_equal(X[getattr(model, name)], getattr(model, f"{name}vectors_"))


def test_platt_scaling_of_huge_scores_and_rare_classes(blobs):
    class Huge(SVC):
        def decision_function(self, X):
            return 1e5 + 1e3 * super().decision_function(X)

    X, y = blobs()
    expected = PlattScaling(SVC()).fit(X, y).predict_proba(X)
    np.testing.assert_allclose(PlattScaling(Huge()).fit(X, y).predict_proba(X), expected, atol=1e-7)
    with pytest.raises(ValueError, match=r"Class 2 has 3 .* fewer than the 5 folds"):
        PlattScaling(SVC()).fit(X, np.where(np.arange(len(y)) < 3, 2, y))


@pytest.mark.parametrize("kind", [RVC, SVC])
def test_balanced_class_weights_find_the_rare_class(kind):
    y = np.arange(2000) % 20 == 0
    X = np.random.default_rng(0).normal(size=(len(y), 2)) + y[:, None]
    plain, balanced = (
        kind(class_weight=w).fit(X[:1000], y[:1000]).predict(X[1000:]) for w in (None, "balanced")
    )
    assert recall_score(y[1000:], plain) < 0.3
    assert recall_score(y[1000:], balanced) > 0.55
