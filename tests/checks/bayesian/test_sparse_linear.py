"""The checks of the sparse linear models, and of the penalty for each kept function."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

from bayes_prml import RVC, RVR, SparseBayesClassifier, SparseBayesRegressor, cross_check, draw_posterior

ADDITION = "evidence gained by adding a pruned basis"
DELETION = "gain from deleting a kept basis, its penalty included"


def table(n_classes):
    """Twenty columns in all kinds of units and origins, of which three matter."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150, 20))
    y = 2 * X[:, 0] - 1.5 * X[:, 7] + X[:, 12] + rng.normal(size=150)
    X = pd.DataFrame((X + 100 * rng.normal(size=20)) * 10.0 ** rng.integers(-6, 6, 20)).add_prefix("c")
    if not n_classes:
        return SparseBayesRegressor(), X, y
    return SparseBayesClassifier(), X, np.digitize(y, [1] if n_classes == 2 else [-1, 1.5])


each_task = pytest.mark.parametrize("n_classes", [0, 2, 3])


@pytest.mark.slow
def test_a_true_fit_agrees_with_nuts_and_its_draws_name_the_columns():
    model, X, y = table(0)
    result = cross_check(model.fit(X, y), X, y, random_state=0)
    assert result.passed, result
    assert {"coef_std_", DELETION, "NUTS: covariance"} <= set(result.table["quantity"])
    w = draw_posterior(model, X, y, random_state=0).posterior["w"]
    assert w["basis"].values.tolist() == X.columns[model.support_].tolist()
    np.testing.assert_allclose(w.std(("chain", "draw")), model.coef_std_[model.support_], rtol=0.05)


@each_task
def test_true_fits_pass_with_weights(n_classes, counts, no_sampling, unsettled):
    model, X, y = table(n_classes)
    result = cross_check(model.fit(X, y, counts(150)), X, y, sample_weight=counts(150), random_state=0)
    assert not unsettled(result), result


@pytest.mark.slow
@each_task
def test_planted_faults_fail_their_own_rows(n_classes, planted, failures, no_sampling):
    model, X, y = table(n_classes)
    model.fit(X, y)

    def failed(**changes):
        return failures(cross_check(planted(model, **changes), X, y, random_state=0))

    assert "posterior mode" in failed(coef_=lambda w: 1.02 * w)
    assert "coef_std_" in failed(sigma_=lambda s: 1.21 * s)
    assert failed(intercept_=lambda b: b + 0.05)
    assert cross_check(model, X + X.std(), y).status == "failed"


@pytest.mark.slow
@each_task
def test_a_fit_under_another_penalty_fails(n_classes, planted, failures, no_sampling):
    model, X, y = table(n_classes)
    for used, stated, fault in [(0, 4, DELETION), (4, 0, ADDITION), (60, 4, ADDITION)]:
        model.set_params(sparsity=used).fit(X, y)
        faulty = planted(model, sparsity=lambda _, nats=stated: nats, sparsity_=lambda _, nats=stated: nats)
        assert failures(cross_check(faulty, X, y, random_state=0)) == {fault}


def test_a_column_that_pays_its_penalty_only_from_outside_passes(no_sampling, unsettled):
    X, y = load_iris(return_X_y=True)
    model = SparseBayesClassifier(sparsity=8).fit(X, y == 0)
    z = (model.coef_[0, model.support_] / model.coef_std_[0, model.support_]) ** 2
    assert z.max() / 2 < 7  # Seen from its own mode, it is worth less than this.
    assert not unsettled(result := cross_check(model, X, y == 0, random_state=0)), result


@pytest.mark.slow
@pytest.mark.parametrize("n_classes", [2, 3])
def test_rejected_must_be_left_out(rare_words, n_classes, monkeypatch, failures, no_sampling, unsettled):
    X, y = rare_words(n_classes, 0)
    model = SparseBayesClassifier().fit(X, y)
    assert not unsettled(result := cross_check(model, X, y, random_state=0)), result
    for module in ("additions", "removals"):
        monkeypatch.setattr(f"bayes_prml.core.solvers.{module}.pays_its_penalty", lambda *_: True)
    assert failures(cross_check(model.fit(X, y), X, y, random_state=0)) == {DELETION}


@pytest.mark.parametrize(("task", "model"), [("curve", RVR(sparsity="auto")), ("blobs", RVC(sparsity=2))])
def test_penalised_rvms_pass(request, task, model, no_sampling, unsettled):
    X, y = request.getfixturevalue(task)
    assert not unsettled(result := cross_check(model.fit(X, y), X, y, random_state=0)), result
