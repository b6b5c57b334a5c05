"""The rows of the Bayesian checks that need no sampling."""

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel

from bayes_prml import RVC, RVR, BayesianPolynomialRegressor, cross_check
from bayes_prml.checks.bayesian.bases import bases_of
from bayes_prml.checks.bayesian.candidates import nominate
from bayes_prml.checks.bayesian.reading import sparse_posterior
from bayes_prml.checks.bayesian.reference import solve_statement
from bayes_prml.checks.data import read_training

pytestmark = pytest.mark.usefixtures("no_sampling")

COVARIANCE = "covariance against the inverse Hessian"
ADDITION = "evidence gained by adding a pruned basis"


def check(model, X, y, weights=None):
    return cross_check(model.fit(X, y, sample_weight=weights), X, y, sample_weight=weights, random_state=0)


def lopsided(X, Y):
    return np.exp(-((X - 2 * Y.T) ** 2) / 10)


@pytest.mark.parametrize(
    ("task", "model"),
    [
        ("curve", RVR(kernel="spline", center_y=False)),
        ("curve", RVR(kernel=lopsided, fit_intercept=False, noise_precision=50.0)),
        ("curve", RVR(kernel="precomputed", solver="reestimate")),
        ("curve", BayesianPolynomialRegressor(4, standardize=False, weight_precision=2.0)),
        ("moons", RVC(kernel="sigmoid", class_weight={"no": 3.0})),
        ("blobs", RVC(kernel="laplacian", multi_class="ovr", class_weight="balanced")),
    ],
)
def test_options_pass_with_weights(request, counts, task, model, unsettled):
    X, y = request.getfixturevalue(task)
    X = rbf_kernel(X, gamma=0.1) if getattr(model, "kernel", "") == "precomputed" else X
    assert not unsettled(result := check(model, X, y, counts(len(y)))), result


def test_reference_data_with_repeated_rows_pass(reference, unsettled):
    table = reference("mass/mcycle")
    assert not unsettled(result := check(RVR(), table[["times"]], table["accel"] * 1e9)), result


def test_precisions_at_their_bounds_pass(unsettled):
    X = np.linspace(-10, 10, 60)[:, None]
    assert not unsettled(result := check(RVR(), X, np.sinc(X[:, 0] / np.pi))), result


def test_a_fully_pruned_model_passes_on_its_own_data_only(curve, failures, unsettled):
    X = curve[0]
    result = check(model := RVR(), X, np.full(len(X), 3.0))
    assert not unsettled(result)
    assert any("Every basis is pruned" in note for note in result.notes)
    assert {"log evidence", ADDITION} <= failures(cross_check(model, *curve))
    assert not unsettled(check(RVC(), X[:2], [0, 1]))


@pytest.mark.slow
@pytest.mark.parametrize(("task", "estimator"), [("curve", RVR), ("moons", RVC), ("blobs", RVC)])
def test_planted_faults_fail_their_own_rows(request, planted, failures, task, estimator):
    X, y = request.getfixturevalue(task)
    model = estimator().fit(X, y)

    def failed(**changes):
        return failures(cross_check(planted(model, **changes), X, y, random_state=0))

    def double_one(alpha):
        return np.where(alpha == alpha.min(), 2 * alpha, alpha)

    assert {"posterior mode", "distance from the mode, in deviations"} <= failed(
        dual_coef_=lambda w: 1.02 * w
    )
    assert {COVARIANCE, "log evidence"} <= failed(sigma_=lambda s: 1.3 * s, log_evidence_=lambda e: e + 0.01)
    assert {"evidence gradient in ln α", "evidence gained by PyMC's maximisation"} <= failed(
        alpha_=double_one
    )
    assert "posterior mode" in failures(cross_check(model, X, np.roll(y, 1), random_state=0))
    assert cross_check(model, X[::-1], y[::-1]).status == "failed"


def test_a_wrong_noise_precision_fails_though_the_posterior_suits_it(curve, planted, failures):
    beta = RVR().fit(*curve).noise_precision_
    faulty = planted(
        RVR(noise_precision=2 * beta, variance="book").fit(*curve), noise_precision=lambda _: None
    )
    failed = failures(cross_check(faulty, *curve, random_state=0))
    assert failed == {"evidence gradient in ln β", "evidence gained by PyMC's maximisation"}


@pytest.mark.parametrize(("task", "estimator"), [("curve", RVR), ("blobs", RVC)])
def test_a_missing_basis_is_the_only_fault_found(request, planted, failures, task, estimator):
    X, y = request.getfixturevalue(task)
    gram = rbf_kernel(X, gamma=0.3)
    # Fitted with all but three bases hidden, so that it is optimal among those three.
    book = {"variance": "book"} if estimator is RVR else {}
    model = estimator(kernel="precomputed", **book).fit(gram * (np.arange(len(y)) < 3), y)
    shown = np.where(np.arange(len(y)) < 3, gram, gram[:, ::-1])
    assert failures(cross_check(model, shown, y, random_state=0)) == {ADDITION}


def test_a_solver_stopped_early_fails(moons):
    with pytest.warns(ConvergenceWarning):
        assert check(RVC(max_iter=1), *moons).status == "failed"


@pytest.mark.slow
def test_planted_faults_in_a_polynomial_on_calendar_years(planted, failures, unsettled):
    X = np.arange(1950.0, 2020.0)[:, None]
    y = np.sin(X[:, 0] / 10) + np.random.default_rng(0).normal(0, 0.1, len(X))
    model = BayesianPolynomialRegressor()
    assert not unsettled(check(model, X, y))

    def failed(**changes):
        return failures(cross_check(planted(model, **changes), X, y, random_state=0))

    both = failed(coef_=lambda w: 1.01 * w, sigma_=lambda s: 1.3 * s)
    assert both == {"curve of coef_", "variance of the curve from sigma_"}
    assert {"evidence gradient in ln α", "log evidence"} <= failed(weight_precision_=lambda a: 2 * a)
    assert {"evidence gradient in ln β", COVARIANCE} <= failed(noise_precision_=lambda b: 2 * b)
    assert "posterior mode" in failures(cross_check(model, X, y[::-1], random_state=0))


def test_a_model_past_the_limit_is_inconclusive_at_once(curve, monkeypatch):
    monkeypatch.setattr("bayes_prml.checks.bayesian.procedure.MAX_WEIGHTS", 2)
    result = check(RVR(), *curve)
    assert result.status == "inconclusive"
    assert "Nothing was checked" in result.notes[0]


def test_blocks_of_any_size_give_the_same_table(blobs, monkeypatch, unsettled):
    whole = check(model := RVC(), *blobs)
    monkeypatch.setattr("bayes_prml.checks.data._BLOCK_CELLS", 500)
    pieces = cross_check(model, *blobs, random_state=0)
    assert not unsettled(whole)
    assert not unsettled(pieces)
    for quantity in ("log evidence", "evidence gradient in ln α", ADDITION):
        rows = [
            result.table.set_index("quantity").loc[quantity, ["fitted", "reference"]]
            for result in (whole, pieces)
        ]
        np.testing.assert_allclose(*np.array(rows, dtype=float), atol=1e-8)


def test_nominees_are_scored_accurately_where_the_sparsity_cancels(monkeypatch):
    monkeypatch.setattr("bayes_prml.checks.bayesian.candidates.LEAST_SPARSITY", 0.0)
    rng = np.random.default_rng(0)
    X = rng.uniform(-10, 10, (1000, 2))
    y = np.sinc(X[:, 0] / np.pi) + 0.1 * X[:, 1] + rng.normal(0, 0.01, len(X))
    bases = bases_of(read_training(RVR().fit(X, y), X, y, None))
    posterior = sparse_posterior(bases)
    peak = solve_statement(posterior).peak
    nominees = nominate(bases, posterior, peak, penalty=0.0)
    root = np.sqrt(posterior.likelihood.beta)
    Q = np.linalg.qr(
        np.vstack([root * posterior.design, np.diag(np.sqrt(posterior.alpha))]), mode="complete"
    )[0]
    rest = Q[: len(X), len(posterior.alpha) :].T * root
    s, q = (
        np.sum((rest @ nominees.columns) ** 2, axis=0),
        (rest @ posterior.likelihood.t) @ (rest @ nominees.columns),
    )
    own = posterior.likelihood.beta * np.sum(nominees.columns**2, axis=0)
    assert (s / own).min() < 1e-8
    np.testing.assert_allclose(nominees.alpha, np.maximum(s**2 / (q**2 - s), 1e-12 * own), rtol=0.01)
