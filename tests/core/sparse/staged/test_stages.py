"""The staged solver on rows in memory, against dense formulas, the sequential solver and the true distributions."""

import math
from functools import reduce
from operator import add

import numpy as np
import pytest
from scipy.special import expit
from sklearn.datasets import make_blobs, make_moons
from sklearn.metrics import log_loss
from sklearn.model_selection import PredefinedSplit

from bayes_prml import RVC, RVR, load, save
from bayes_prml.core.sparse.staged import stages
from bayes_prml.core.sparse.staged.rows import Total
from bayes_prml.core.sparse.staged.sample import SAMPLE_ROWS

GAMMA = [0.2, 0.02, 0.001]
ROWS = SAMPLE_ROWS + 6000


@pytest.fixture(scope="module")
def wave():
    rng = np.random.default_rng(0)
    X = rng.uniform(-3, 3, (ROWS, 3))
    return X, np.sin(X[:, 0]) + X[:, 1] / 4 + rng.normal(0, 0.2, ROWS)


def design(model, X):
    """Return the unpruned functions at X, with their weights and precisions."""
    phi = np.column_stack([np.ones(len(X)), model.kernel_matrix(X, X[model.relevance_])])
    weights = np.r_[model.intercept_ - getattr(model, "y_offset_", 0), model.dual_coef_]
    kept = np.isfinite(model.alpha_)
    return phi[:, kept], weights[kept], model.alpha_[kept]


def test_regression_is_the_dense_posterior_on_all_rows_and_no_tried_row_gains(wave):
    (X, y), weights = wave, np.random.default_rng(1).choice([0.0, 1, 3], ROWS, p=[0.1, 0.6, 0.3])
    model = RVR(gamma=0.5, solver="staged").fit(X, y, weights)
    (phi, mean, alpha), beta, t = design(model, X), model.noise_precision_, y - model.y_offset_
    hessian = beta * (phi.T * weights) @ phi + np.diag(alpha)
    np.testing.assert_allclose(
        phi @ mean, phi @ np.linalg.solve(hessian, beta * (weights * t) @ phi), atol=1e-7
    )
    residuals = t - phi @ mean
    occam = np.log(alpha).sum() - np.linalg.slogdet(hessian)[1] - alpha @ mean**2
    evidence = (weights.sum() * np.log(beta / (2 * np.pi)) - beta * weights @ residuals**2 + occam) / 2
    assert model.log_evidence_ == pytest.approx(evidence, abs=1e-4)

    assert weights[model.tried_.rows].all()
    others = model.kernel_matrix(X, X[np.setdiff1d(model.tried_.rows, model.relevance_)])
    cross = beta * (phi.T * weights) @ others
    sparsity = beta * weights @ others**2 - np.sum(cross * np.linalg.solve(hessian, cross), axis=0)
    ratios = np.maximum((beta * (weights * residuals) @ others) ** 2 / sparsity, 1)
    assert len(ratios) > 100
    assert np.max(ratios - 1 - np.log(ratios)) / 2 < 2 * model.tol


def test_a_classifier_is_at_the_mode_of_all_rows_with_balanced_weights_from_all_rows():
    X, y = make_moons((ROWS - 3000, 3000), noise=0.3, shuffle=False, random_state=0)
    model = RVC(gamma=1.0, solver="staged", class_weight="balanced").fit(X, np.array(["no", "yes"])[y])
    np.testing.assert_allclose(model.class_weight_, ROWS / 2 / np.bincount(y))
    (phi, mean, alpha), weights = design(model, X), model.class_weight_[y]
    chances = expit(phi @ mean)
    gradient = (weights * (y - chances)) @ phi - alpha * mean
    hessian = (phi.T * weights * chances * (1 - chances)) @ phi + np.diag(alpha)
    assert gradient @ np.linalg.solve(hessian, gradient) < 1e-8


@pytest.mark.parametrize(
    "kind", ["log", "sqrt", "varying", "student, varying", "poisson", "negative binomial", "known errors"]
)
def test_every_likelihood_comes_near_the_true_model(kinds, kind):
    seen, new = kinds.draw(kind, ROWS, 0), kinds.draw(kind, 5000, 1)
    model = RVR(gamma=GAMMA, solver="staged", **kinds.KINDS[kind][0]).fit(seen.X, seen.y, **seen.errors)
    ours = model.predict_distribution(new.X, **new.errors).logpdf(new.y)
    assert np.mean(kinds.log_density(new.truth, new.y) - ours) < 0.01


@pytest.mark.parametrize("multi_class", ["softmax", "ovr"])
def test_many_classes_are_as_well_predicted_as_by_the_sequential_solver(multi_class):
    X, y = make_blobs(8000, centers=3, cluster_std=1.2, random_state=0)
    staged, sequential = (
        log_loss(
            y[3000:],
            RVC(solver=solver, multi_class=multi_class).fit(X[:3000], y[:3000]).predict_proba(X[3000:]),
        )
        for solver in ("staged", "sequential")
    )
    assert staged < 1.015 * sequential


def test_a_class_too_rare_for_a_random_sample_is_learned(monkeypatch):
    monkeypatch.setattr("bayes_prml.core.sparse.staged.sample.SAMPLE_ROWS", 300)
    X = np.random.default_rng(0).normal(size=(20_000, 2))
    y = np.arange(len(X)) >= len(X) - 8
    X[y] = 7 + X[y] / 4
    model = RVC(gamma=0.3, solver="staged").fit(X, y)
    np.testing.assert_array_equal(model.predict([[7, 7], [0, 0], [2, 2]]), [True, False, False])


def test_few_distinct_rows_give_their_means():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 3, (ROWS, 1)).astype(float)
    y = np.array([1.0, 5.0, 2.0])[X[:, 0].astype(int)] + rng.normal(size=ROWS)
    model = RVR(gamma=1.0, solver="staged").fit(X, y)
    np.testing.assert_allclose(
        model.predict([[0], [1], [2]]), [y[X[:, 0] == k].mean() for k in range(3)], atol=0.02
    )


@pytest.mark.parametrize("options", [{}, {"fit_intercept": False}, {"likelihood": "student"}], ids=str)
def test_a_constant_target_is_met(wave, options):
    X = wave[0][:2500]
    model = RVR(solver="staged", **options).fit(X, np.zeros(len(X)))
    np.testing.assert_allclose(model.predict(X[:5]), 0, atol=1e-12)


def test_terms_alone_find_the_true_line(wave):
    X, y = wave
    model = RVR(kernel=None, terms="linear", sparsity="auto", solver="staged").fit(X, y - np.sin(X[:, 0]))
    assert model.terms_["term"].tolist() == ["x1"]
    assert model.terms_["coef"].item() == pytest.approx(0.25, abs=0.003)


def test_a_small_table_gets_the_sequential_fit_and_leaves_no_trace_of_an_earlier_one(wave):
    (X, y), weights = wave, np.arange(300) % 3
    model = RVR(solver="staged").fit(X[:2500], y[:2500]).fit(X[:300], y[:300], weights)
    plain = RVR().fit(X[:300], y[:300], weights)
    np.testing.assert_array_equal(model.relevance_, plain.relevance_)
    np.testing.assert_array_equal(model.dual_coef_, plain.dual_coef_)
    assert not hasattr(model, "tried_")


def test_a_width_is_learned_on_the_callers_own_folds(wave):
    folds = PredefinedSplit(np.where(np.arange(ROWS) % 4, -1, 0))
    model = RVR(gamma="learn_per_input", cv=folds, solver="staged").fit(*wave)
    assert model.gamma_[2] < model.gamma_[0] / 100
    assert model.noise_precision_**-0.5 == pytest.approx(0.2, rel=0.02)


def test_a_staged_model_is_saved_whole(wave, tmp_path):
    X, y = wave
    model = RVR(gamma=GAMMA, solver="staged").fit(X, y)
    save(model, tmp_path / "model.npz")
    loaded = load(tmp_path / "model.npz")
    assert loaded.solver == "staged"
    np.testing.assert_array_equal(loaded.tried_.offered, model.tried_.offered)
    assert np.std(loaded.predict(X) - np.sin(X[:, 0]) - X[:, 1] / 4) < 0.02


def test_bad_targets_are_refused_also_outside_the_sample(wave):
    X, y = np.tile(wave[0], (10, 1)), np.exp(np.tile(wave[1], 10))
    y[-1] = -2
    with pytest.raises(ValueError, match="needs a positive target, but this one holds -2"):
        RVR(gamma=GAMMA, transform="log", solver="staged").fit(X, y)
    with pytest.raises(ValueError, match="Unknown label type: continuous"):
        RVC(solver="staged").fit(X, y)
    with pytest.raises(ValueError, match="solver='staged' needs the inputs"):
        RVR(kernel="precomputed", solver="staged").fit(np.eye(3), [1, 2, 3])


def test_a_total_is_the_exact_sum_in_any_order():
    rng = np.random.default_rng(0)
    terms = rng.normal(size=(60, 200)) * 10.0 ** rng.integers(-4, 4, (60, 200))
    exact = [math.fsum(column) for column in terms.T]
    assert (terms.sum(axis=0) != exact).any()
    halves = [reduce(add, map(Total, half)) for half in np.split(rng.permutation(terms), 2)]
    assert (halves[0] + halves[1]).value.tolist() == reduce(add, map(Total, terms)).value.tolist() == exact


def test_a_model_that_doubles_in_the_last_stage_gets_more_candidates(monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.uniform(-3, 3, (30_000, 2))
    # The curve is so faint that a sample of the rows shows only noise.
    y = 0.15 * np.sin(2 * X[:, 0]) * np.sin(2 * X[:, 1]) + rng.normal(size=len(X))
    twice = RVR(gamma=2.0, solver="staged", sparsity=3).fit(X, y)
    monkeypatch.setattr(stages, "were_too_few", lambda *_: False)
    once = RVR(gamma=2.0, solver="staged", sparsity=3).fit(X, y)
    assert len(twice.tried_.rows) > len(once.tried_.rows)
    assert twice.log_evidence_ > once.log_evidence_
