"""Terms recover the functions that made a table, under names and coefficients that a reader could compute from."""

import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression

from bayes_prml import RVC, RVR
from bayes_prml.core.sparse.drift import Drift, drift_rate

ALL = ("linear", "additive", "products")


def terms_only(terms, **options):
    return RVR(kernel=None, terms=terms, **{"sparsity": 4} | options)


def table(n=400, seed=0):
    """Inputs in their own units, and noise of deviation 1."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "area": rng.uniform(30, 150, n),
            "dose": rng.normal(0.002, 0.0005, n),
            "lift": rng.integers(0, 2, n),
            "income": rng.lognormal(10, 1.2, n),
        }
    )
    return X, rng.normal(size=n)


def test_linear_terms_have_the_coefficients_and_deviations_of_least_squares():
    X, noise = table()
    y = 0.5 * X["area"] - 9000 * X["dose"] + 7 * X["lift"] + noise
    found = terms_only("linear").fit(X, y).terms_.set_index("term").loc[["area", "dose", "lift=1"]]
    used = X[["area", "dose", "lift"]]
    peer, centred = LinearRegression().fit(used, y), (used - used.mean()).to_numpy()
    variance = np.sum((y - peer.predict(used)) ** 2) / (len(y) - 4)
    assert_allclose(found["coef"], peer.coef_, rtol=2e-3)
    assert_allclose(
        found["std"], np.sqrt(variance * np.linalg.inv(centred.T @ centred).diagonal()), rtol=0.02
    )
    assert found["kind"].tolist() == ["linear", "linear", "indicator"]


def as_named(name, X):
    """Compute a term from its name alone."""
    if " × " in name:
        return np.prod([as_named(part, X) for part in name.split(" × ")], axis=0)
    if match := re.fullmatch(r"amount of (\w+) (above|below) (\S+)", name):
        return np.maximum((X[match[1]] - float(match[3])) * (1 if match[2] == "above" else -1), 0)
    if match := re.fullmatch(r"(ln)?\((\w+) ([−+]) (\S+)\)", name):
        shifted = X[match[2]] + float(match[4]) * (1 if match[3] == "+" else -1)
        return np.log(shifted) if match[1] else shifted
    column, _, level = name.partition("=")
    return X[column] == float(level) if level else X[column]


@pytest.mark.parametrize(
    ("kind", "truth"),
    [
        ("bend", lambda X: np.abs(X["area"] - table()[0]["area"].median())),
        ("logarithm", lambda X: 3 * np.log(X["income"])),
        ("product", lambda X: 0.2 * X["area"] * X["lift"]),
        ("product", lambda X: 500 * (X["area"] - 90) * (X["dose"] - 0.002)),
    ],
)
def test_the_table_of_terms_gives_the_predictions(kind, truth):
    X, noise = table()
    model = terms_only(ALL, sparsity=8).fit(X, truth(X) + noise)
    assert kind in set(model.terms_["kind"])
    rebuilt = sum(row.coef * as_named(row.term, X) for row in model.terms_.itertuples())
    assert np.std(model.predict(X) - rebuilt) < 0.05  # Names give an area to one decimal.
    new = table(seed=1)[0]
    assert np.std(model.predict(new) - truth(new)) < 0.5


def test_a_step_is_named_where_it_is():
    X, noise = table()
    first = terms_only(ALL).fit(X, 5 * np.tanh((X["area"] - 60) / 15) + noise).terms_.iloc[0]
    column, sign, place = first["term"].split()
    assert (column, sign, first["kind"]) == ("area", ">", "step")
    assert float(place) == pytest.approx(60, abs=8)


def test_a_product_parts_classes_that_no_single_input_does():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1300, 6))
    y = (X[:, 1] > 0) ^ (X[:, 4] > 0)
    model = RVC(kernel=None, terms=ALL, sparsity=2).fit(X[:300], y[:300])
    assert model.score(X[300:], y[300:]) > 0.9
    assert {*re.findall(r"x\d", model.terms_["term"][0])} == {"x1", "x4"}


def test_products_are_seldom_offered_where_the_inputs_only_add():
    fits = [
        terms_only(ALL).fit(X, np.sqrt(X["area"]) + X["lift"] + noise)
        for X, noise in map(table, [400] * 10, range(10))
    ]
    assert sum("product" in set(fit.terms_["kind"]) for fit in fits) <= 2


def test_a_mistyped_cell_cannot_carry_a_prediction_away():
    X, noise = table()
    model = terms_only(ALL).fit(X, y := X["area"] + noise)
    assert model.predict(X[:1].assign(area=160.0)) == pytest.approx(160, abs=1)
    assert model.predict(X[:1].assign(area=1e9)) < y.max() + 0.3 * np.ptp(y)


@pytest.mark.parametrize(
    ("cycle", "period", "spacing"), [("daily", 1, 1 / 24), ("weekly", 7, 1), ("yearly", 365.25, 7)]
)
def test_a_trend_and_a_season_are_forecast(cycle, period, spacing):
    days = spacing * np.arange(300.0)
    truth = 10 * days / days[-1] + 3 * np.cos(2 * np.pi * days / period) + np.sin(4 * np.pi * days / period)
    y, hours = truth + np.random.default_rng(0).normal(0, 0.3, 300), 24 * days[:, None]
    model = terms_only(("linear", "seasons"), dates={0: 1 / 24}).fit(hours[:200], y[:200])
    assert np.abs(model.predict(hours[200:]) - truth[200:]).max() < 0.4
    found = model.terms_.set_index("kind")
    assert found.loc["trend", "coef"] == pytest.approx(10 / days[-1] * 365.25, rel=0.05)
    assert all(found.loc["season", "term"].str.startswith(cycle))
    assert sorted(found.loc["season", "coef"]) == pytest.approx([1, 3], abs=0.1)


def test_the_rate_of_a_random_walk_is_found_under_a_trend_and_noise():
    rng, days = np.random.default_rng(0), np.arange(600.0)
    walks = np.cumsum(rng.normal(0, 2, (400, 600)), axis=1) + days + rng.normal(0, 30, (400, 600))
    assert np.mean([drift_rate(days, walk, np.ones(600)) for walk in walks]) == pytest.approx(4, rel=0.15)


def test_forecasts_covary_as_a_random_walk_does():
    root = Drift(0, last=10.0, rate=2.0).root(np.array([[13.0], [5.0], [11.0], [13.0]]))
    ahead = np.array([3, 0, 1, 3])
    assert_allclose(root @ root.T, 2 * np.minimum.outer(ahead, ahead))


def test_a_charged_fit_of_the_noise_settles_on_a_wide_table():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(100, 200))
    y = 2 * X[:, 0] - X[:, 1] + 0.5 * rng.normal(size=100)
    model = terms_only("linear", sparsity=8, noise="varying").fit(X[:80], y[:80])
    assert set(model.terms_["term"]) == {"x0", "x1"}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"terms": ("linear", "cubic")}, "cubic"),
        ({"terms": 3}, "tuple of names"),
        ({"kernel": None}, "terms"),
        ({"terms": "seasons", "dates": {9: 1.0}}, "0 to 3"),
        ({"terms": "seasons", "dates": {0: 0}}, "dates"),
        ({"terms": "linear", "kernel": "precomputed"}, "precomputed"),
        ({"error_scale": 0}, "error_scale"),
        ({"nonnegative": True, "likelihood": "student"}, "Gaussian noise"),
    ],
)
def test_refusals(options, words):
    with pytest.raises(ValueError, match=words):
        RVR(**options).fit(*table(4))
