"""Sparse inputs give what dense ones give, and are never made dense."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.metrics.pairwise import pairwise_kernels, rbf_kernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from bayes_prml import (
    RVC,
    RVR,
    SVC,
    SVR,
    NuSVC,
    OneClassSVM,
    PlattScaling,
    SparseBayesClassifier,
    SparseBayesRegressor,
    cross_check,
    load,
    save,
)

rng = np.random.default_rng(0)
DENSE = rng.normal(size=(160, 12)) * (rng.random((160, 12)) < 0.4)
DENSE[:, 5], DENSE[:, 6], DENSE[:2] = 0, 3, DENSE[2:4]  # an empty column, a constant one, and copies of rows
Y = 2 * DENSE[:, 0] - DENSE[:, 1] + rng.normal(0, 0.5, len(DENSE))


def target(model):
    return Y > 0 if is_classifier(model) else Y


def outputs(model, X):
    return model.decision_function(X) if hasattr(model, "decision_function") else model.predict(X)


@pytest.mark.parametrize("kernel", ["rbf", "laplacian", "linear", "poly", "sigmoid"])
def test_kernels_against_scikit_learn(kernel):
    options = {"gamma": 0.05, "degree": 3, "coef0": 0.5}
    model = RVR(kernel=kernel, **options).fit(sparse.csr_matrix(DENSE), Y)
    expected = pairwise_kernels(DENSE[:50], DENSE[30:], kernel, filter_params=True, **options)
    for right in (DENSE[30:], sparse.coo_array(DENSE[30:])):
        np.testing.assert_allclose(
            model.kernel_matrix(sparse.csc_array(DENSE[:50]), right), expected, atol=1e-13
        )


@pytest.mark.parametrize(
    "model",
    [
        SVC(tol=1e-9),
        SVC(tol=1e-9, kernel=rbf_kernel),
        SVR(tol=1e-9, gamma=np.linspace(0, 0.2, 12)),
        SVR(tol=1e-9, kernel="linear"),
        NuSVC(tol=1e-9),
        OneClassSVM(tol=1e-9),
        PlattScaling(SVC(tol=1e-9)),
        SparseBayesRegressor(tol=1e-10),
        SparseBayesClassifier(tol=1e-10),
    ],
    ids=lambda model: type(model).__name__,
)
def test_the_dense_fit_is_the_sparse_one(model):
    X, y = sparse.csr_array(DENSE), target(model)
    thin, full = clone(model).fit(X, y), clone(model).fit(DENSE, y)
    for fitted, rows in ((thin, X), (thin, DENSE), (full, X)):
        np.testing.assert_allclose(outputs(fitted, rows), outputs(full, DENSE), atol=1e-4)


@pytest.mark.parametrize(
    "model", [SVC(kernel="linear"), RVR(gamma="learn"), RVC(gamma=0.02), SparseBayesRegressor()], ids=repr
)
@pytest.mark.slow
def test_saving_and_checking(model, tmp_path):
    X, y = sparse.csr_matrix(DENSE), target(model)
    save(model.fit(X, y), tmp_path / "model.npz")
    loaded = load(tmp_path / "model.npz")
    np.testing.assert_array_equal(outputs(loaded, X), outputs(model, X))
    assert model.score(X, y) > 0.75
    result = cross_check(loaded, X, y, random_state=0)
    assert result.passed, result.table.to_string()
    assert cross_check(loaded, 1.1 * X, y, random_state=0).status == "failed"


def test_the_callers_matrix_is_left_as_it_was():
    X = sparse.csr_array((np.array([1.0, 0, 2, 3, 1, 5]), [1, 0, 1, 0, 1, 0], [0, 3, 4, 5, 6]))
    before = X.data.copy(), X.indices.copy()
    found = SVR().fit(X, [1, 2, 3, 4]).predict(X)
    np.testing.assert_array_equal(before, (X.data, X.indices))
    np.testing.assert_allclose(found, SVR().fit(X.toarray(), [1, 2, 3, 4]).predict(X.toarray()))


def test_one_hot_categories_in_a_pipeline():
    codes = np.random.default_rng(1).integers(0, 30, (300, 3))
    assert (
        make_pipeline(OneHotEncoder(), SVC()).fit(codes, codes[:, 0] % 2).score(codes, codes[:, 0] % 2) == 1
    )


@pytest.mark.parametrize(
    "model",
    [SVC(), RVC(gamma=0.01, sparsity=3), RVR(gamma=0.01, sparsity=3), SparseBayesRegressor()],
    ids=repr,
)
def test_a_wide_matrix_is_never_made_dense(model):
    signal = sparse.csr_array(np.tile(DENSE[:, :2], (7, 1)))
    X = sparse.hstack(
        [signal, sparse.random(1120, 200_000, 5e-5, random_state=np.random.default_rng(0)) / 10]
    ).tocsr()
    y = np.tile(target(model), 7) + (
        0 if is_classifier(model) else np.random.default_rng(0).normal(0, 0.1, 1120)
    )
    tracemalloc.start()
    try:
        assert model.fit(X, y).score(X, y) > 0.7
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8 * X.shape[0] * X.shape[1] / 10


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (RVR(terms=("linear",)), "terms"),
        (RVR(solver="staged"), "staged"),
        (RVC(gamma="learn_per_input"), "learn_per_input"),
        (SVC(kernel="spline"), "spline"),
    ],
)
def test_what_needs_dense_inputs_is_named(model, name):
    with pytest.raises(TypeError, match=f"{name}.* needs dense inputs"):
        model.fit(sparse.csr_array(DENSE), target(model))
