"""Levels that lie orders of magnitude apart, where an undamped step of Newton's method goes astray."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.metrics import log_loss

from bayes_prml import RVC, RVR, cross_check
from bayes_prml.core.tied.climb import Climb

TIED = {"precisions": "tied", "kernel": None, "categories": [0], "terms": ("linear",), "tol": 0.01}


def levels(n_rows, count, rng, size=3.0):
    """Return a category whose later levels are rare and one number, with their effect."""
    level, x = np.minimum(rng.geometric(4 / count, n_rows), count) - 1, rng.random(n_rows)
    return np.c_[level, x], 2 * x + size * rng.standard_normal(count)[level]


@pytest.mark.parametrize("seed", range(4))
def test_gamma_amounts_of_every_size_are_learned(seed):
    X, logs = levels(1000, 20, rng := np.random.default_rng(seed), size=5.0)
    model = RVR(likelihood="gamma", **TIED).fit(X, rng.gamma(10, np.exp(logs) / 10))
    assert model.dispersion_ == pytest.approx(1 / 10, rel=0.2)
    # Twenty-one weights from 1,000 rows leave a squared error of about 21 φ / 1,000.
    assert np.mean((np.log(model.predict(X)) - logs) ** 2) < 2.5 * 21 / 10 / 1000


def test_the_mode_is_found_from_wild_weights(monkeypatch):
    X, logs = levels(1000, 20, rng := np.random.default_rng(0), size=1.0)
    y, find_mode = rng.gamma(2, np.exp(logs) / 2), Climb.find_mode
    expected = RVR(likelihood="gamma", **TIED).fit(X, y).predict(X)

    def from_afar(climb):
        (near,) = climb.posteriors
        far = near.at_rows._replace(outputs=30 * near.at_rows.outputs)
        climb.posteriors = [replace(near, mean=30 * near.mean, at_rows=far)]
        return find_mode(climb)

    monkeypatch.setattr(Climb, "find_mode", from_afar)
    np.testing.assert_allclose(RVR(likelihood="gamma", **TIED).fit(X, y).predict(X), expected, rtol=1e-5)


@pytest.mark.parametrize("seed", range(4))
def test_the_passes_reach_the_mode_where_the_sample_lacked_a_levels_class(seed):
    X, odds = levels(12_000, 150, rng := np.random.default_rng(seed))
    y = np.digitize(odds - 4 + rng.logistic(size=len(X)), [-1, 1])
    truth = np.diff(expit([-1, 1] - (odds[:, None] - 4)), prepend=0, append=1)
    model = RVC(multi_class="ovr", **TIED).fit(X, y)
    assert model.log_evidence_ < 0
    assert log_loss(y, model.predict_proba(X)) < log_loss(y, truth) + 0.01


@pytest.mark.slow
@pytest.mark.parametrize("family", ["bernoulli", "softmax", "poisson"])
def test_the_covariance_and_the_evidence_of_all_rows_are_those_at_the_mode(family):
    X, outputs = levels(5000, 20, rng := np.random.default_rng(0), size=1.0)
    if family == "poisson":
        model, y = RVR(likelihood=family, **TIED), rng.poisson(np.exp(outputs - 3))
    else:
        chances = softmax(np.outer(outputs - 3, range(2 if family == "bernoulli" else 3)), axis=1)
        model, y = RVC(**TIED), rng.multinomial(1, chances).argmax(axis=1)
    assert cross_check(model.fit(X, y), X, y, random_state=0).passed
