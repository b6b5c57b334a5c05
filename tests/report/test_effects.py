"""The pictures of each input's effect draw what the model predicts."""

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bayes_prml import RVR, SVC, SVR, AutoRVC, AutoRVR
from bayes_prml.evaluation.effects import Effects
from bayes_prml.report import plot_effects


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"junk": rng.normal(size=301), "area": rng.uniform(30, 150, 301)})
    X["district"] = rng.choice(["docks", "hill", "old town"], 301, p=[0.6, 0.2, 0.2])
    return X, pd.Series(2 * X["area"] + 40 * (X["district"] == "hill") + rng.normal(0, 10, 301), name="price")


def test_curves_and_levels_show_the_true_effects_in_the_columns_units(table):
    X, y = table
    curve, levels = plot_effects(AutoRVR().fit(X, y), X, y, ax=Figure().subplots(1, 2))
    assert (curve.get_xlabel(), curve.get_ylabel(), levels.get_ylabel()) == ("area", "price", "district")
    area, price = curve.lines[0].get_data()
    assert_allclose(price, 2 * area, atol=5)
    assert [label.get_text() for label in levels.get_yticklabels()] == ["docks", "hill", "old town"]
    assert_allclose(levels.lines[0].get_xdata() - 2 * X["area"].median(), [0, 40, 0], atol=5)


def test_the_band_of_a_number_is_the_posteriors_without_the_noise(table):
    X, y = table[0][["junk", "area"]], table[1]
    model = RVR(kernel=None, terms="linear").fit(X, y)
    effect = Effects(model, X).of("area", 0.9)
    rows = pd.DataFrame({"junk": X["junk"].median(), "area": effect.values})
    variance = model.predict(rows, return_std=True)[1] ** 2 - 1 / model.noise_precision_
    assert_allclose((effect.upper - effect.lower)[:, 0], 2 * 1.644854 * np.sqrt(variance), rtol=1e-5)


@pytest.mark.parametrize("cuts", [[200], [140, 240]])
def test_a_classifier_has_a_probability_for_each_class_inside_its_band(table, cuts):
    X, y = table[0], np.digitize(table[1], cuts)
    effect = Effects(model := AutoRVC(cv=2).fit(X, y), X).of("area", 0.95)
    rows = pd.DataFrame({"junk": X["junk"].median(), "area": effect.values, "district": "docks"})
    assert effect.labels == ((1,) if len(cuts) == 1 else (0, 1, 2))
    assert_allclose(effect.mean, model.predict_proba(rows)[:, list(effect.labels)])
    unsure = np.abs(effect.mean - 0.5) < 0.4
    assert np.all(((effect.lower < effect.mean) & (effect.mean < effect.upper))[unsure])


def test_a_date_is_forecast_at_its_own_spacing():
    X = pd.DataFrame({"month": pd.date_range("2020-01-01", periods=60, freq="MS")})
    y = np.arange(60) + np.random.default_rng(0).normal(size=60)
    effect = Effects(AutoRVR().fit(X, y), X).of("month", 0.95)
    assert effect.values.tolist() == pd.date_range("2020-01-01", periods=73, freq="MS").tolist()
    assert_allclose(effect.mean[60:, 0], np.arange(60, 73), atol=1.5)


def test_a_pipeline_on_an_array_is_drawn_by_position_and_without_a_band(table, ax):
    X, y = table[0][["junk", "area"]].to_numpy(), table[1]
    plot_effects(make_pipeline(StandardScaler(), SVR(C=1000)).fit(X, y), X, inputs=[1], ax=ax)
    assert ax.get_xlabel() == "x1"
    assert len(ax.collections) == 1  # the ticks where the rows lie


def test_refusals(table, ax):
    X, y = table[0][["junk", "area"]], table[1]
    model = RVR(kernel=None, terms="linear").fit(X, y)
    for options, words in [
        ({"inputs": ["size"]}, "no input"),
        ({"inputs": ["junk", "area"]}, "no fewer axes"),
        ({"level": 95}, "0.95"),
    ]:
        with pytest.raises(ValueError, match=words):
            plot_effects(model, X, ax=ax, **options)
    with pytest.raises(ValueError, match="PlattScaling"):
        plot_effects(SVC().fit(X, y > 200), X, ax=ax)


def test_the_strongest_interaction_is_found_and_an_additive_model_has_none():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(-1, 1, (200, 3)), columns=[*"abc"])
    y = 3 * X["b"] + X["a"] * X["c"] + X["a"] + X["c"] + rng.normal(0, 0.1, 200)
    pair = Effects(model := AutoRVR().fit(X, y), X).strongest_interaction([*"abc"])
    a, c = np.meshgrid(*pair.values)
    assert pair.names == ("a", "c")
    assert np.std(pair.mean - a * c - a - c) < 0.05
    assert len(plot_effects(model, X)) == 4
    assert len(plot_effects(AutoRVR(interactions=False).fit(X, y), X)) == 3
    pyplot.close("all")
