"""Several targets in one automatic model."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from bayes_prml import AutoRVR, cross_check, export, load, save

rng = np.random.default_rng(0)
X = pd.DataFrame({"a": rng.uniform(0, 1, 300), "shop": rng.choice([*"xyz"], 300)})
ERRORS = rng.multivariate_normal([0, 0], [[1, -0.7], [-0.7, 1]], 300)
Y = pd.DataFrame(
    {"lift": np.sin(5 * X["a"]) + ERRORS[:, 0] / 4, "drag": np.exp(2 * X["a"] + ERRORS[:, 1] / 2)}
)
Y.loc[:9, "drag"] = np.nan


@pytest.fixture(scope="module")
def model():
    return AutoRVR().fit(X, Y)


def test_each_column_is_what_its_own_model_predicts(model, tmp_path):
    alone = [AutoRVR().fit(X, Y["lift"]), AutoRVR().fit(X[10:], Y["drag"][10:])]
    assert_allclose(
        model.predict(X, return_std=True), np.stack([each.predict(X, return_std=True) for each in alone], -1)
    )
    assert_allclose(
        model.predict_distribution(X).interval(0.9)[1][:, 1],
        alone[1].predict_distribution(X).interval(0.9)[1],
    )
    assert model.predict(X[:4], return_cov=True)[1].shape == (4, 4, 2)
    assert [each.summary().facts["Output"] for each in model.estimators_] == [
        "'lift'",
        "the natural logarithm of 'drag'",
    ]
    save(model, tmp_path / "model.npz")
    assert_array_equal(load(tmp_path / "model.npz").sample_y(X[:3], 2), model.sample_y(X[:3], 2))
    assert_allclose(AutoRVR().fit(pl.from_pandas(X), pl.from_pandas(Y)).predict(X), model.predict(X))


def test_draws_keep_the_correlation_and_each_targets_own_distribution(model):
    draws = model.sample_y(X[:3], 5000)
    assert draws.shape == (3, 2, 5000)
    assert np.corrcoef(draws[0, 0], np.log(draws[0, 1]))[0, 1] == pytest.approx(-0.7, abs=0.08)
    assert_allclose(
        np.mean(draws < model.predict_distribution(X[:3]).ppf(0.8)[..., None], axis=2), 0.8, atol=0.02
    )


def test_what_needs_one_target_says_so(model, tmp_path):
    for call in (lambda: export(model, tmp_path / "model.c"), lambda: cross_check(model, X, Y)):
        with pytest.raises(ValueError, match="one of its estimators_"):
            call()
    with pytest.raises(AttributeError, match="each of its estimators_"):
        _ = model.terms_
    with pytest.raises(ValueError, match="y_std describes one target"):
        AutoRVR().fit(X, Y, y_std=1.0)
    assert AutoRVR().fit(X, Y).fit(X, Y["lift"]).predict(X).shape == (300,)


def test_a_summary_and_a_target_of_words_get_clear_errors(model):
    with pytest.raises(AttributeError, match="each of its estimators_ has its own summary"):
        model.summary()
    with pytest.raises(ValueError, match="'b' of y does not"):
        AutoRVR().fit(np.arange(9.0)[:, None], pd.DataFrame({"a": np.arange(9.0), "b": [*"abcabcabc"]}))
