"""The check of a model with terms, and of the automatic models."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from bayes_prml import RVC, RVR, AutoRVC, AutoRVR, cross_check
from bayes_prml.core.terms.factors import Factors

ALL = ("linear", "additive", "products", "seasons")


@pytest.fixture(scope="module")
def table():
    rng, n = np.random.default_rng(0), 160
    X = pd.DataFrame({"day": np.arange(n), "u": rng.lognormal(0, 1.3, n), "v": rng.normal(size=n)})
    X["flag"] = rng.integers(0, 2, n)
    signal = np.sin(2 * np.pi * X["day"] / 7) + np.log(X["u"]) + 2 * X["flag"] * np.tanh(2 * X["v"])
    return X, (signal + rng.normal(0, 0.3, n)).to_numpy()


def with_terms(kind, **options):
    return kind(
        **{"gamma": np.array([0, 0.01, 0.5, 0.5]), "terms": ALL, "dates": {0: 1.0}, "sparsity": 2} | options
    )


@pytest.mark.slow
def test_kernels_and_terms_agree_with_nuts(table):
    model = with_terms(RVR, terms=("linear", "seasons")).fit(*table)
    assert "season" in set(model.terms_["kind"])
    assert len(model.relevance_) > 0
    result = cross_check(model, *table, random_state=0)
    assert result.passed, result
    assert "NUTS: covariance" in set(result.table["quantity"])


@pytest.mark.parametrize(
    ("model", "target"),
    [
        (with_terms(RVR, kernel=None, variance="augmented", error_scale=1.3), np.asarray),
        (with_terms(RVR, fit_intercept=False), np.asarray),
        (with_terms(RVR, transform="sqrt", noise="varying", tol=0.01), np.exp),
        (with_terms(RVR, nonnegative=True), lambda y: np.maximum(y + 2, 0)),
        (with_terms(RVR, likelihood="poisson"), lambda y: np.round(np.exp(1 + y / 2))),
        (with_terms(RVC, min_alpha=0.4), lambda y: y > 0),
        (with_terms(RVC, kernel=None, min_alpha=0.4), lambda y: np.digitize(y, [-1, 1])),
    ],
)
def test_true_fits_pass_with_weights(table, counts, model, target, no_sampling, unsettled):
    X, y, weights = table[0], target(table[1]), counts(160)
    result = cross_check(model.fit(X, y, weights), X, y, sample_weight=weights, random_state=0)
    assert not unsettled(result), result


def test_planted_faults_fail(table, planted, failures, no_sampling):
    model = with_terms(RVR, kernel=None).fit(*table)
    assert "posterior mode" in failures(cross_check(planted(model, term_coef_=lambda w: 1.02 * w), *table))
    moved = planted(
        model, term_functions_=lambda f: replace(f, first=replace(f.first, scales=1.1 * f.first.scales))
    )
    assert cross_check(moved, *table).status == "failed"
    lines = with_terms(RVR, kernel=None, terms="linear").fit(*table)
    claimed = planted(lines, terms=lambda _: ("linear", "seasons"))
    assert failures(cross_check(claimed, *table)) == {"evidence gained by adding a pruned basis"}


def test_the_check_does_not_share_the_solvers_arithmetic(table, monkeypatch, no_sampling):
    values = Factors.values
    monkeypatch.setattr(Factors, "values", lambda self, X: np.tanh(values(self, X)))
    assert cross_check(with_terms(RVR, kernel=None).fit(*table), *table).status == "failed"


@pytest.mark.parametrize(
    ("model", "target"), [(AutoRVR(), np.exp), (AutoRVC(), lambda y: y > 0)], ids=["amount", "class"]
)
def test_an_automatic_model_is_checked_on_its_raw_table(table, model, target, no_sampling, unsettled):
    X, y = table[0].copy(), target(table[1])
    X["day"], X["flag"] = pd.date_range("2024-01-01", periods=160), X["flag"].map({0: "off", 1: "on"})
    X.loc[::9, "v"] = np.nan
    assert not unsettled(result := cross_check(model.fit(X, y), X, y, random_state=0)), result
    assert cross_check(model, X, y[::-1], random_state=0).status == "failed"
