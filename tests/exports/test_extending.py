"""The family that docs/extending.md spells out, with nothing added but its two lines in the tables."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import GammaRegressor

from bayes_prml import RVC, RVR, cross_check, export, load, save
from bayes_prml.checks.bayesian import families as checked
from bayes_prml.core import families as solved
from bayes_prml.core.distributions import Normal
from bayes_prml.models import bayesian

PAGE = (Path(__file__).parents[2] / "docs" / "extending.md").read_text(encoding="utf-8")
FAMILY, STATEMENT, CHECK = re.findall(r"^```py\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)
SHAPE = 3.0


def defined(name, code, **names):
    exec(code, names)
    return names[name]


def waits(n):
    rng = np.random.default_rng(0)
    X = rng.uniform(-2, 2, (n, 3))
    return X, rng.gamma(SHAPE, np.exp(1 + 0.5 * X[:, 0] - 0.4 * X[:, 2]) / SHAPE)


@pytest.fixture(autouse=True)
def _family(monkeypatch):
    monkeypatch.setitem(solved.FAMILIES, "waiting", defined("Waiting", FAMILY))


@pytest.mark.parametrize(("solver", "n"), [("sequential", 1000), ("staged", 5000)])
def test_it_recovers_the_shape_and_agrees_with_a_peer(solver, n):
    X, y = waits(n)
    model = RVR(likelihood="waiting", kernel=None, terms="linear", solver=solver).fit(X, y)
    assert hasattr(model, "tried_") == (solver == "staged")
    # The estimate of ln k has a deviation of √(2/n) or less.
    assert np.log(model.record_.parameters["shape"] / SHAPE) == pytest.approx(0, abs=4 * np.sqrt(2 / n))
    peer = GammaRegressor(alpha=0).fit(X, y)
    # Pruning or shrinking an idle column moves the curve by less than its weight's deviation times its range.
    np.testing.assert_allclose(np.log(model.predict(X)), np.log(peer.predict(X)), atol=4 / np.sqrt(SHAPE * n))


@pytest.mark.slow
def test_it_is_checked_once_the_check_knows_it(monkeypatch):
    X, y = waits(200)
    model = RVR(likelihood="waiting", gamma=0.05, variance="augmented").fit(X, y)
    with pytest.raises(ValueError, match="The check has no likelihood named 'waiting'"):
        cross_check(model, X, y)
    statement = defined("waiting_regression", STATEMENT, **vars(bayesian))
    monkeypatch.setattr(bayesian, "waiting_regression", statement, raising=False)
    monkeypatch.setitem(checked.FAMILIES, "waiting", defined("Waiting", CHECK))
    monkeypatch.setattr("bayes_prml.checks.bayesian.monte_carlo.DRAWS", 100)  # Its figures are only reported.
    assert (result := cross_check(model, X, y, random_state=0)).passed, result

    model.record_ = replace(model.record_, parameters={"shape": 1.1 * model.record_.parameters["shape"]})
    verdicts = cross_check(model, X, y, random_state=0).table.set_index("quantity")["verdict"]
    assert verdicts["nats gained by PyMC's best shape"] == "failed"


def test_it_is_saved_and_exported(agree, tmp_path):
    X, y = waits(200)
    model = RVR(likelihood="waiting", gamma=0.05, variance="augmented").fit(X, y)
    save(model, tmp_path / "model.npz")
    opened, new = load(tmp_path / "model.npz"), 2 * X[:40]
    np.testing.assert_array_equal(opened.predict(new, return_std=True), model.predict(new, return_std=True))
    agree(opened, new, y.std())


@pytest.mark.parametrize(
    ("location", "words"),
    [(np.arctan, "uses arctan"), (stats.norm.cdf, "NumPy array"), (lambda m: m if m > 0 else -m, "branches")],
)
def test_a_prediction_that_is_no_formula_is_refused(location, words, monkeypatch, tmp_path):
    model = RVR(likelihood="waiting", gamma=0.05).fit(*waits(50))
    predictive = staticmethod(lambda outputs: Normal(location(outputs.means[:, 0]), np.ones(1)))
    monkeypatch.setattr(solved.FAMILIES["waiting"], "predictive", predictive)
    with pytest.raises(ValueError, match=f"Cannot export a prediction that .*{words}"):
        export(model, tmp_path / "model.c")


def test_an_unknown_likelihood_is_never_checked_as_another():
    X = np.random.default_rng(0).normal(size=(60, 2))
    model = RVC().fit(X, y := np.digitize(X[:, 0], [-0.5, 0.5]))
    with pytest.raises(ValueError, match="no likelihood named 'nested'"):
        cross_check(model.set_params(multi_class="nested"), X, y)
    assert cross_check(model.set_params(multi_class="ovr"), X, y).status == "failed"
