import tracemalloc

import numpy as np
import pytest
from sklearn.datasets import make_moons
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bayes_prml import SVC, SVR, PlattScaling, cross_check

KERNELS = ["rbf", "linear", "poly", "sigmoid", "laplacian", "spline", "precomputed", rbf_kernel]
AGAINST_CVXPY = {"dual objective against CVXPY", "decision values against CVXPY"}
indefinite = pytest.mark.filterwarnings("ignore:The kernel is not positive semi-definite")


def check(model, X, y, weights=None):
    return cross_check(model.fit(X, y, sample_weight=weights), X, y, sample_weight=weights, random_state=0)


@indefinite
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("task", ["curve", "moons", "blobs"])
def test_every_kernel_passes_with_weights(request, counts, kernel, task):
    X, y = request.getfixturevalue(task)
    X = rbf_kernel(X) if kernel == "precomputed" else X / np.abs(X).max()
    model = SVR(kernel=kernel) if task == "curve" else SVC(kernel=kernel, class_weight="balanced")
    result = check(model, X, y, counts(len(y)))
    assert result.passed, result
    assert set(result.table["quantity"]) > AGAINST_CVXPY


@pytest.mark.parametrize("C", [1e-6, 1e4, np.inf])
def test_extreme_costs_pass(moons, C):
    assert (result := check(SVC(C=C, gamma=5.0), *moons)).passed, result


@pytest.mark.parametrize(
    ("scale", "shift", "epsilon"), [(1e9, 0, 0.1), (1e-9, 0, 0.1), (1, 1e6, 0), (0, 3, 0.1)]
)
def test_any_scale_of_y_passes(curve, scale, shift, epsilon):
    assert (result := check(SVR(epsilon=epsilon), curve[0], curve[1] * scale + shift)).passed, result


def test_reference_data_pass(reference):
    table = reference("raetsch/german")[:400]
    assert check(SVC(), table.iloc[:, :-1], table.iloc[:, -1]).passed


@indefinite
def test_an_indefinite_kernel_is_checked_as_a_stationary_point(moons, failures):
    result = check(SVC(kernel="sigmoid"), *moons)
    assert result.passed
    assert any("stationary point" in note for note in result.notes)
    with pytest.warns(UserWarning, match="SMO stopped|semi-definite"):
        assert "dual objective against CVXPY" in failures(check(SVC(kernel="sigmoid", max_iter=5), *moons))


@pytest.mark.parametrize("limit", [600, 30])
@pytest.mark.parametrize(
    ("task", "model"),
    [
        ("moons", SVC(max_iter=15)),
        ("moons", SVC(C=np.inf, gamma=5.0, max_iter=30)),
        ("curve", SVR(max_iter=8)),
    ],
)
def test_smo_stopped_early_fails_on_every_ground(request, monkeypatch, failures, task, model, limit):
    monkeypatch.setattr("bayes_prml.checks.convex.kkt.MAX_DENSE_ROWS", limit)
    with pytest.warns(ConvergenceWarning):
        failed = failures(check(model, *request.getfixturevalue(task)))
    assert "dual objective against CVXPY" in failed
    assert any(name.startswith("KKT") for name in failed)
    assert "duality gap: dual against primal" in failed


def test_a_loose_tol_is_no_excuse(moons):
    assert check(SVC(tol=1.0), *moons).status == "failed"


@pytest.mark.parametrize(
    ("attribute", "change", "quantity"),
    [
        ("dual_coef_", lambda c: c * 0.9, "dual objective against CVXPY"),
        ("dual_coef_", lambda c: c * 1.1, "KKT dual feasibility: a/C ≤ 1"),
        ("dual_coef_", lambda c: c + 0.01, "KKT stationarity: Σc = 0"),
        ("intercept_", lambda b: b + 0.2, "decision values against CVXPY"),
        ("intercept_", lambda b: b + 0.01, "KKT complementarity: no clearance where a > 0"),
        ("dual_coef_", lambda c: c * np.nan, "fitted values that are not finite"),
        ("C", lambda C: 2 * C, "KKT complementarity: no slack where a < C"),
        ("margin_", lambda m: m * 1.01, "margin_, as ‖w‖²"),
        ("dual_objective_", lambda d: d * 1.01, "dual_objective_"),
        ("duality_gap_", lambda g: g + 0.01, "duality_gap_"),
        ("slack_", lambda s: s * 1.01, "slack_"),
    ],
)
@pytest.mark.parametrize("task", ["curve", "moons", "blobs"])
def test_a_planted_fault_fails_its_own_row(request, planted, failures, task, attribute, change, quantity):
    X, y = request.getfixturevalue(task)
    model = (SVR() if task == "curve" else SVC()).fit(X, y)
    assert quantity in failures(cross_check(planted(model, **{attribute: change}), X, y))


def test_negative_multipliers_fail(moons, planted, failures):
    faulty = planted(SVC().fit(*moons), dual_coef_=np.negative)
    assert "KKT dual feasibility: a ≥ 0" in failures(cross_check(faulty, *moons))


def test_other_data_fail(blobs, counts):
    X, y = blobs
    model = SVC().fit(X, y)
    others = [
        (X[:40], y[:40]),
        (X + 0.1, y),
        (X, y[::-1]),
        (X, np.where(y == "ash", "fir", y)),
        (X, y[[0] * 90]),
    ]
    assert [cross_check(model, *other).status for other in others] == ["failed"] * len(others)
    assert cross_check(model, X, y, sample_weight=counts(len(y)) + 1).status == "failed"


@pytest.mark.parametrize(
    ("task", "model"), [("moons", SVC(C=np.inf, gamma=5.0)), ("blobs", SVC()), ("curve", SVR())]
)
def test_the_reduced_problem_keeps_the_optimum(request, monkeypatch, counts, task, model):
    X, y = request.getfixturevalue(task)
    monkeypatch.setattr("bayes_prml.checks.convex.kkt.MAX_DENSE_ROWS", 10)
    result = check(model, X, y, counts(len(y)))
    assert result.passed, result
    assert any("reduced problem" in note for note in result.notes)


def test_twenty_thousand_rows_pass_without_their_kernel_matrix():
    X, y = make_moons(20_000, noise=0.2, random_state=0)
    model = SVC().fit(X, y)
    check(SVC(), X[:20], y[:20])  # so that loading CVXPY is not traced
    tracemalloc.start()
    try:
        result, peak = cross_check(model, X, y), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert result.passed, result
    assert "all 20,000 rows" in result.notes[0]
    assert peak < 200e6


def test_an_unsolved_problem_is_inconclusive(moons, monkeypatch):
    import cvxpy

    def give_up(*_, **__):
        raise cvxpy.SolverError

    monkeypatch.setattr(cvxpy.Problem, "solve", give_up)
    assert check(SVC(), *moons).status == "inconclusive"


@pytest.mark.parametrize("task", ["moons", "blobs"])
@pytest.mark.parametrize("kind", ["plain", "pipeline", "precomputed"])
def test_platt_scaling_passes_with_weights(request, counts, task, kind):
    X, y = request.getfixturevalue(task)
    inner = {
        "plain": SVC(),
        "pipeline": make_pipeline(StandardScaler(), SVC()),
        "precomputed": SVC(kernel=kind),
    }
    result = check(
        PlattScaling(inner[kind]), rbf_kernel(X) if kind == "precomputed" else X, y, counts(len(y))
    )
    assert result.passed, result
    assert set(result.table["quantity"]) > AGAINST_CVXPY | {"Platt: probabilities against CVXPY"}


@pytest.mark.parametrize("attribute", ["slope_", "offset_"])
def test_a_wrong_sigmoid_fails(moons, planted, failures, attribute):
    faulty = planted(PlattScaling(SVC()).fit(*moons), **{attribute: lambda value: value + 0.1})
    expected = {"Platt: gradient of the cross-entropy", "Platt: probabilities against CVXPY"}
    assert failures(cross_check(faulty, *moons)) == expected


@pytest.mark.parametrize(("seed", "expected"), [(0, "passed"), (None, "inconclusive")])
def test_shuffled_folds_need_a_seed(moons, seed, expected):
    folds = StratifiedKFold(3, shuffle=True, random_state=seed)
    assert check(PlattScaling(SVC(), cv=folds), *moons).status == expected


def test_a_slope_is_0_only_where_the_bound_holds_it(moons, planted, failures):
    # Neighbours differ in their class, so held-out scores point the wrong way.
    X, y = np.arange(20.0)[:, None], np.arange(20) % 2
    model = PlattScaling(SVC(gamma=1), cv=StratifiedKFold(5, shuffle=True, random_state=0))
    assert check(model, X, y).passed
    assert model.slope_ == 0
    reversing = planted(model, slope_=lambda _: -0.5)
    assert "Platt: a slope that is not negative" in failures(cross_check(reversing, X, y))
    flat = planted(PlattScaling(SVC()).fit(*moons), slope_=lambda _: 0.0, offset_=lambda _: 0.0)
    assert "Platt: gradient of the cross-entropy" in failures(cross_check(flat, *moons))
