from itertools import combinations

import numpy as np
import pytest
from sklearn import datasets, svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale

from bayes_prml import SVC, SVR, PlattScaling
from bayes_prml.core.data import Data
from bayes_prml.selection.cost import search_svm


def dual_objective(model, X, targets, epsilon=0.0):
    coef, rows = model.dual_coef_[0], model.support_
    gram = pairwise_kernels(X[rows], metric=model.kernel, filter_params=True, gamma=0.2, degree=3, coef0=1)
    return targets[rows] @ coef - epsilon * np.abs(coef).sum() - coef @ gram @ coef / 2


@pytest.mark.parametrize("n_rows", [200, 3000])
@pytest.mark.parametrize(
    ("kernel", "C"), [("rbf", 0.01), ("rbf", 1), ("rbf", 50), ("linear", 0.3), ("poly", 0.3)]
)
def test_both_machines_reach_libsvms_dual_objective(kernel, C, n_rows):
    X, y = datasets.make_friedman1(n_rows, 5, noise=1, random_state=0)
    X, y, weights = scale(X), scale(y), np.random.default_rng(0).uniform(0.5, 2, n_rows)
    arguments = {"kernel": kernel, "C": C, "gamma": 0.2, "coef0": 1}
    for ours, theirs, targets, epsilon in [(SVC, svm.SVC, np.sign(y), 0.0), (SVR, svm.SVR, y, 0.1)]:
        model = ours(tol=1e-6, **arguments).fit(X, targets, weights)
        peer = theirs(tol=1e-5, **arguments).fit(X, targets, weights)
        objective = dual_objective(model, X, targets, epsilon)
        assert objective == pytest.approx(dual_objective(peer, X, targets, epsilon), rel=1e-6)
        assert model.dual_objective_ == pytest.approx(objective, rel=1e-9)
        assert 0 <= model.duality_gap_ < 1e-5 * objective


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_attributes_have_scikit_learns_shapes_and_signs(kernel, n_classes, blobs):
    X, y = blobs(n_classes)
    y, arguments = np.array(list("dbca"))[y], {"kernel": kernel, "tol": 1e-8, "class_weight": {"b": 2}}
    model, peer = SVC(**arguments).fit(X, y), svm.SVC(**arguments).fit(X, y)
    for name in ("classes_", "support_", "n_support_", "support_vectors_", "class_weight_"):
        np.testing.assert_array_equal(getattr(model, name), getattr(peer, name))
    for name in ("dual_coef_", "intercept_", *(["coef_"] * (kernel == "linear"))):
        np.testing.assert_allclose(getattr(model, name), getattr(peer, name), atol=2e-3, strict=True)
    for options in (
        {"decision_function_shape": "ovo"},
        {"decision_function_shape": "ovr", "break_ties": True},
    ):
        model.set_params(**options), peer.set_params(**options)
        np.testing.assert_allclose(
            model.decision_function(X), peer.decision_function(X), atol=1e-3, strict=True
        )
        np.testing.assert_array_equal(model.predict(3 * X), peer.predict(3 * X))


def test_hard_margin_of_a_problem_solved_by_hand():
    model = SVC(kernel="linear", C=np.inf).fit([[0, 0], [3, 4], [-5, 0], [9, 9]], [0, 1, 0, 1])
    assert model.margin_ == pytest.approx(2.5)
    np.testing.assert_allclose(model.coef_, [[6 / 25, 8 / 25]])
    np.testing.assert_allclose(
        [*model.intercept_, model.duality_gap_, *model.slack_], [-1, 0, 0, 0, 0, 0], atol=1e-9
    )


def test_slacks_and_gap_of_each_pair_follow_their_definitions(blobs):
    X, y = blobs(3)
    with pytest.warns(ConvergenceWarning):
        model = SVC(kernel="linear", C=2, max_iter=20, decision_function_shape="ovo").fit(X, y)
    for pair, (a, b) in enumerate(combinations(range(3), 2)):
        scores, square = model.decision_function(X)[:, pair], np.sum(model.coef_[pair] ** 2)
        np.testing.assert_allclose(model.slack_[b - 1, y == a], np.maximum(0, 1 - scores[y == a]), atol=1e-12)
        np.testing.assert_allclose(model.slack_[a, y == b], np.maximum(0, 1 + scores[y == b]), atol=1e-12)
        primal = square / 2 + 2 * (model.slack_[b - 1, y == a].sum() + model.slack_[a, y == b].sum())
        assert model.duality_gap_[pair] == pytest.approx(primal - model.dual_objective_[pair])
        assert model.margin_[pair] == pytest.approx(square**-0.5)
    assert not model.converged_


def test_bias_without_free_vectors_is_the_middle_of_its_interval(blobs):
    X, y = blobs()
    model = SVC(C=1e-3).fit(X, y)
    assert (np.abs(model.dual_coef_) == 1e-3).all()
    np.testing.assert_allclose(model.intercept_, svm.SVC(C=1e-3).fit(X, y).intercept_, atol=1e-8)


@pytest.mark.parametrize("kind", [SVC, SVR])
def test_weights_equal_repeated_rows(kind, blobs):
    X, y = blobs(3)
    weights = np.random.default_rng(0).integers(0, 4, len(y))
    weighted = kind(gamma=0.5, tol=1e-10).fit(X, y, weights)
    repeated = kind(gamma=0.5, tol=1e-10).fit(X.repeat(weights, axis=0), y.repeat(weights))
    method = "decision_function" if kind is SVC else "predict"
    np.testing.assert_allclose(getattr(weighted, method)(X), getattr(repeated, method)(X), atol=1e-7)


@pytest.mark.parametrize(("kind", "n_classes"), [(SVC, 2), (SVC, 3), (SVR, 3)])
def test_a_warm_path_reaches_the_same_optima_in_fewer_steps(kind, n_classes, blobs):
    X, y = blobs(n_classes, n_rows=600)
    warm, saved = kind(warm_start=True).fit(X, y), 0
    for C in (1.1, 1.2, 1.3, 1.2):
        cold = kind(C=C).fit(X, y)
        np.testing.assert_allclose(
            warm.set_params(C=C).fit(X, y).dual_objective_, cold.dual_objective_, rtol=1e-5
        )
        saved += np.sum(cold.n_iter_ - warm.n_iter_)
    assert saved > 0
    other = np.roll(y, 1)  # The old multipliers are infeasible for these labels.
    np.testing.assert_allclose(
        warm.fit(X, other).dual_objective_, cold.fit(X, other).dual_objective_, rtol=1e-5
    )


@pytest.mark.parametrize("n_classes", [2, 3])
def test_platt_scaling_equals_scikit_learns_with_the_books_signs(n_classes, blobs):
    X, y = blobs(n_classes)
    model = PlattScaling(SVC(tol=1e-8)).fit(X, y)
    peer = CalibratedClassifierCV(svm.SVC(tol=1e-8), ensemble=False).fit(X, y)
    np.testing.assert_allclose(model.predict_proba(X), peer.predict_proba(X), atol=1e-4)
    sigmoids = peer.calibrated_classifiers_[0].calibrators
    np.testing.assert_allclose(np.ravel(model.slope_), [-each.a_ for each in sigmoids], atol=1e-3)
    np.testing.assert_allclose(np.ravel(model.offset_), [-each.b_ for each in sigmoids], atol=1e-3)


def test_platt_scaling_passes_weights_through_a_pipeline(blobs):
    X, y = blobs()
    model = PlattScaling(make_pipeline(StandardScaler(), SVC()))
    plain = model.fit(X, y).predict_proba(X)[:, 1].mean()
    assert model.fit(X, y, np.where(y, 9.0, 1.0)).predict_proba(X)[:, 1].mean() > plain + 0.1


def test_the_search_mends_a_poor_default_in_any_units():
    X = np.random.default_rng(0).uniform(-2, 2, size=(600, 2))
    y = 1e4 * np.sin(3 * X[:, 0]) * np.cos(3 * X[:, 1])
    for model, targets in [(SVR(), y), (SVC(), y > 0)]:
        assert model.fit(X[:400], targets[:400]).score(X[400:], targets[400:]) < 0.75
        searched = search_svm(model, Data.of(X[:400], targets[:400]))
        assert searched.fit(X[:400], targets[:400]).score(X[400:], targets[400:]) > 0.85


def test_a_sigmoid_never_reverses_its_classifier():
    """Where scikit-learn's does, the best sigmoid that does not is the constant one."""
    y, reversed_tables = np.arange(16) % 2, 0
    for seed in range(12):
        X = np.random.default_rng(seed).normal(size=(16, 2)) + 0.7 * y[:, None]
        theirs = CalibratedClassifierCV(svm.SVC(tol=1e-8), ensemble=False).fit(X, y)
        reverses = theirs.calibrated_classifiers_[0].calibrators[0].a_ > 0
        expected = 0.5 if reverses else theirs.predict_proba(X)
        np.testing.assert_allclose(
            PlattScaling(SVC(tol=1e-8)).fit(X, y).predict_proba(X), expected, atol=1e-4
        )
        reversed_tables += reverses
    assert reversed_tables
