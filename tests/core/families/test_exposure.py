"""Exposures, and the Gamma and Tweedie families, against SciPy and scikit-learn's generalised linear models."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import logsumexp
from sklearn.linear_model import TweedieRegressor

from bayes_prml import RVR, AutoRVR
from bayes_prml.core.families.tweedie import _log_series

POWERS = {"negative_binomial": 1, "tweedie": 4 / 3, "gamma": 2}


def policies(n, seed):
    """Return the inputs, the years insured, the yearly mean, and a target of each family."""
    rng = np.random.default_rng(seed)
    X, years = rng.uniform(-1, 1, (n, 2)), rng.uniform(0.1, 3, n)
    rate = np.exp(X @ [0.8, -0.4])
    sums = rng.gamma(2 * rng.poisson(years * rate ** (2 / 3)), rate ** (1 / 3) / 2)
    targets = {"negative_binomial": rng.poisson(years * rate), "tweedie": sums}
    return X, years, rate, targets | {"gamma": rng.gamma(2 * years, rate / 2)}


@pytest.mark.parametrize("family", POWERS)
def test_the_family_is_found_and_its_mean_is_in_proportion_to_the_exposure(family):
    (X, years, _, y), (new, new_years, rate, fresh) = policies(1500, 0), policies(4000, 1)
    model, y = AutoRVR().fit(X, y[family], exposure=years), y[family]
    assert model.estimator_.likelihood_ == family
    assert_allclose(model.predict(new, exposure=new_years), new_years * model.predict(new), rtol=1e-13)
    assert_allclose(model.predict(X, exposure=years).sum(), y.sum())
    glm = TweedieRegressor(power=POWERS[family], alpha=0).fit(X, y / years, years)
    assert np.std(np.log(model.predict(new) / glm.predict(new))) < 0.05
    assert np.abs(np.log(model.predict(new) / rate)).mean() < 0.06
    stated = model.predict_distribution(new, exposure=new_years)
    assert np.mean(fresh[family] <= stated.ppf(0.95)) > 0.935
    assert np.mean(stated.cdf(0)) == pytest.approx(np.mean(fresh[family] == 0), abs=0.03)
    if family == "tweedie":
        assert model.estimator_.power_ == pytest.approx(4 / 3, abs=0.05)


@pytest.mark.parametrize("family", ["gamma", "tweedie"])
def test_skewed_amounts_get_their_family_without_an_exposure(family):
    rng = np.random.default_rng(0)
    rate = np.exp((X := rng.uniform(-1, 1, (800, 2))) @ [1.5, -0.4])
    y = rng.gamma(1, rate) if family == "gamma" else rng.gamma(rng.poisson(2 * rate**0.5), rate**0.5)
    assert AutoRVR().fit(X, y).estimator_.likelihood_ == family


@pytest.mark.parametrize("power", [1.1, 1.5, 1.95])
@pytest.mark.parametrize("dispersion", [0.002, 1.0, 50.0])
def test_tweedies_series_is_the_sum_over_every_number_of_claims(power, dispersion):
    y, numbers = np.array([0.01, 1.0, 3.0]), np.arange(1, 30_000)[:, None]
    rate, scale = y ** (2 - power) / (dispersion * (2 - power)), dispersion * (power - 1) * y ** (power - 1)
    terms = stats.poisson.logpmf(numbers, rate) + stats.gamma.logpdf(
        y, numbers * (2 - power) / (power - 1), 0, scale
    )
    ours = _log_series(y, np.full(3, dispersion), power) - np.log(y) - rate - y / scale
    assert_allclose(ours, logsumexp(terms, axis=0), atol=1e-8)


@pytest.mark.parametrize("family", POWERS)
def test_the_unit_of_the_exposure_changes_no_prediction(family):
    X, years, _, y = policies(200, 2)
    means = [
        AutoRVR().fit(X, y[family], exposure=each).predict(X, exposure=each) for each in (years, 365 * years)
    ]
    assert_allclose(*means, rtol=5e-3)


def test_a_named_exposure_is_no_input_and_is_read_from_new_rows():
    X, years, _, y = policies(200, 0)
    table = pd.DataFrame(X, columns=["a", "b"]).assign(years=years)
    with pytest.warns(UserWarning, match="Took 'years' as exposure"):
        model = AutoRVR().fit(table, y["negative_binomial"], exposure=table["years"])
    assert_allclose(model.predict(table), years * model.predict(table[["a", "b"]]))
    assert_allclose(model.explain(table).sum(axis=1), np.log(model.predict(table)))
    with pytest.raises(ValueError, match="is not an exposure"):
        model.predict(table.assign(years=-years))


def test_rows_without_exposure_or_claims_count_for_nothing():
    X, years, _, y = policies(200, 0)
    y, model = y["tweedie"], RVR(precisions="tied", kernel=None, likelihood="tweedie")
    plain = model.fit(X, y, exposure=years).predict(X)
    assert_allclose(
        model.fit(np.r_[X, X[:9] + 1], np.r_[y, [0] * 9], exposure=np.r_[years, [0] * 9]).predict(X), plain
    )
    assert model.predict(X[:2], exposure=0) == pytest.approx(0)


def test_dask_arrays_give_the_model_of_the_rows_in_memory():
    X, years, _, y = policies(5000, 0)
    model = RVR(precisions="tied", kernel=None, likelihood="tweedie")
    plain = model.fit(X, y["tweedie"], exposure=years).predict(X)
    X_, y_, years_ = (da.from_array(each, 2000) for each in (X, y["tweedie"], years))
    assert_allclose(model.fit(X_, y_, exposure=years_).predict(X), plain, rtol=0.02)


@pytest.mark.parametrize(
    ("model", "more", "words"),
    [
        (AutoRVR(), {"exposure": np.r_[-1, np.ones(49)]}, "cannot be negative"),
        (AutoRVR(), {"exposure": np.r_[np.nan, np.ones(49)]}, "exposure contains NaN"),
        (AutoRVR(), {"exposure": np.zeros(50)}, "exposure of 0 and a target that is not 0"),
        (AutoRVR(fixed={"transform": "sqrt"}), {"exposure": np.ones(50)}, "needs the log link"),
        (RVR(), {"exposure": np.ones(50)}, "needs the log link"),
        (AutoRVR(), {"exposure": np.ones(50), "censored": np.zeros(50)}, "censored .* with exposure"),
        (RVR(likelihood="gamma"), {}, "likelihood='tweedie'"),
    ],
)
def test_what_makes_no_sense_is_refused_by_name(model, more, words):
    X, _, _, y = policies(50, 0)
    with pytest.raises(ValueError, match=words):
        model.fit(X, y["tweedie"], **more)


def test_one_small_claim_does_not_turn_whole_costs_into_counts():
    rng = np.random.default_rng(0)
    cost = np.where(rng.random(400) < 0.15, np.round(rng.gamma(2, 800, 400)), 0)
    cost[0] = 4
    model = AutoRVR(interactions=False).fit(
        rng.normal(size=(400, 2)), cost, exposure=rng.uniform(0.5, 1, 400)
    )
    assert model.estimator_.likelihood_ == "tweedie"
    assert "evidence" not in repr(model.summary())


def test_a_name_in_place_of_the_exposures_is_refused():
    with pytest.raises(ValueError, match=r"such as table\['years'\]"):
        AutoRVR().fit(np.eye(8), np.arange(8), exposure="years")
