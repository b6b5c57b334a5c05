"""The ν machines against libsvm, against the ordinary machines that they equal, and against CVXPY."""

from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
from sklearn import svm
from sklearn.base import clone
from sklearn.datasets import make_classification, make_friedman1

from bayes_prml import SVC, SVR, NuSVC, NuSVR, OneClassSVM, cross_check


def rows_for(kind, n, n_classes=2):
    if kind is NuSVC:
        return make_classification(n, 6, n_informative=4, n_classes=n_classes, flip_y=0.05, random_state=0)
    return make_friedman1(n, 6, noise=1.0, random_state=0)


def outputs(model, X):
    return model.decision_function(X) if hasattr(model, "decision_function") else model.predict(X)


@pytest.mark.parametrize(("n", "nu"), [(60, 0.6), (300, 0.3), (1500, 0.4)])
@pytest.mark.parametrize("kind", [NuSVC, NuSVR, OneClassSVM])
def test_libsvms_values_and_the_bounds_of_nu(kind, n, nu):
    X, y = rows_for(kind, n + 200)
    weights = np.random.default_rng(0).integers(1, 4, n)
    options = {"nu": nu, "gamma": 0.4, "tol": 1e-7}
    ours, theirs = (
        each(**options).fit(X[:n], y[:n], weights) for each in (kind, getattr(svm, kind.__name__))
    )
    expected = outputs(theirs, X[n:])
    # libsvm holds its kernel in single precision.
    np.testing.assert_allclose(outputs(ours, X[n:]), expected, atol=1e-4 * np.abs(expected).max())
    assert ours.converged_
    assert weights[ours.slack_ > 1e-5].sum() <= nu * weights.sum() <= weights[ours.support_].sum()
    repeated = clone(ours).fit(np.repeat(X[:n], weights, axis=0), np.repeat(y[:n], weights))
    np.testing.assert_allclose(outputs(repeated, X[n:]), outputs(ours, X[n:]), atol=1e-4)


@pytest.mark.parametrize("shape", ["ovo", "ovr"])
def test_several_classes(shape):
    X, y = rows_for(NuSVC, 300, 4)
    ours, theirs = (
        kind(nu=0.4, tol=1e-7, decision_function_shape=shape).fit(X, y) for kind in (NuSVC, svm.NuSVC)
    )
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-3)
    assert ours.C_.shape == (6,)


def test_each_equals_an_ordinary_machine():
    X, y = rows_for(NuSVC, 200)
    model = NuSVC(nu=0.4, tol=1e-9).fit(X, y)
    np.testing.assert_allclose(outputs(model, X), outputs(SVC(C=model.C_, tol=1e-9).fit(X, y), X), atol=1e-6)
    X, y = rows_for(NuSVR, 200)
    model = NuSVR(nu=0.4, C=5, tol=1e-9).fit(X, y)
    np.testing.assert_allclose(
        model.predict(X), SVR(C=5, epsilon=model.epsilon_, tol=1e-9).fit(X, y).predict(X), atol=1e-6
    )


def test_an_infeasible_nu_names_the_classes_and_the_limit():
    X, y = np.arange(50.0)[:, None], np.array(["rare"] * 5 + ["usual"] * 45)
    with pytest.raises(ValueError, match=r"infeasible.* at most 0\.2.*'rare'.*'usual'"):
        NuSVC(nu=0.21).fit(X, y)
    assert cross_check(NuSVC(nu=0.2).fit(X, y), X, y).passed
    assert NuSVC(nu=0.9, class_weight="balanced").fit(X, y).converged_


def test_a_nu_below_the_overlap_of_the_classes_is_refused():
    with pytest.raises(ValueError, match="leaves no margin"):
        NuSVC(nu=0.01, kernel="linear").fit(*rows_for(NuSVC, 300))


@pytest.mark.parametrize("kind", [NuSVC, NuSVR, OneClassSVM])
@pytest.mark.parametrize("nu", [0, 1.5, np.nan, "half"])
def test_nu_is_a_share(kind, nu):
    with pytest.raises(ValueError, match="nu"):
        kind(nu=nu).fit(*rows_for(kind, 30))


@pytest.mark.parametrize(
    ("model", "n"),
    [
        (NuSVC(nu=0.4), 100),
        (NuSVC(nu=0.7, kernel="linear"), 700),
        (NuSVR(nu=0.3, C=10), 100),
        (NuSVR(nu=0.3, kernel="linear"), 700),
        (NuSVR(nu=1.0, C=100), 60),
        (OneClassSVM(nu=0.2), 100),
        (OneClassSVM(nu=0.3), 700),
        (OneClassSVM(nu=1.0), 40),
    ],
    ids=repr,
)
def test_the_check_passes_a_true_fit_and_fails_a_false_one(model, n):
    X, y = rows_for(type(model), n)
    given = (X,) if isinstance(model, OneClassSVM) else (X, y)
    result = cross_check(model.fit(*given), *given)
    assert result.passed, result.table.to_string()
    assert result.table["quantity"].str.contains("against CVXPY").any()
    if n < 200:
        moved = deepcopy(model)
        moved.record_ = replace(moved.record_, intercept=moved.intercept_ + 0.1)
        for false in (moved, deepcopy(model).set_params(nu=model.nu / 500)):
            assert cross_check(false, *given).status == "failed"
