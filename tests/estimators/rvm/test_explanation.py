"""`explain` and `summary`, against the predictions and a truth that is known."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy.special import logit

from bayes_prml import RVR, AutoRVC, AutoRVR, load, save
from bayes_prml.report import plot_explanation

rng = np.random.default_rng(0)
X = pd.DataFrame(
    rng.uniform(-1, 1, (400, 4)), columns=["up", "hill", "idle", "<b>down"], index=np.arange(400) + 7
)
X["shop"] = rng.choice([*"xyz"], 400)
PARTS = pd.DataFrame({"up": 2 * X["up"], "hill": -3 * X["hill"] ** 2, "<b>down": -X["<b>down"] / 2})
PARTS = PARTS.assign(shop=1.0 * (X["shop"] == "x"), idle=0.0)
Y = (PARTS.sum(axis=1) + rng.normal(0, 0.3, 400)).rename("y")
ODD = X[:6].assign(up=[np.nan, 50, 0, 0, 0, 0], shop=["x", "y", None, "new", "z", "z"])
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module")
def model():
    return AutoRVR().fit(X, Y)


def test_each_part_is_its_inputs_true_effect_and_the_parts_add_up(model):
    found = model.explain(X)
    assert [*found] == ["base", *X, "interactions"]
    assert found.index.equals(X.index)
    assert_allclose(found[[*X]].mean(), 0, atol=1e-9)
    assert (found[[*PARTS]] - (PARTS - PARTS.mean())).std().max() < 0.06
    assert_allclose(model.explain(ODD).sum(axis=1), model.predict(ODD))
    assert_allclose(model.explain(X[X.columns[::-1]])[[*found]], found)


def test_a_product_goes_to_the_interactions():
    found = AutoRVR().fit(X, Y + 3 * X["up"] * X["idle"]).explain(X)
    assert np.corrcoef(found["interactions"], X["up"] * X["idle"])[0, 1] > 0.95


def test_without_interactions_the_curves_are_the_whole_model():
    amount, odds = AutoRVR(interactions=False).fit(X, np.exp(Y)), AutoRVC(interactions=False).fit(X, Y > -1)
    assert_allclose(amount.explain(X).sum(axis=1), np.log(amount.predict_distribution(X).median()))
    assert_allclose(odds.explain(ODD).sum(axis=1), odds.decision_function(ODD))
    assert_allclose(odds.explain(ODD, label=False), -odds.explain(ODD))
    assert not odds.explain(ODD)["interactions"].any()
    assert not amount.explain(X)["interactions"].any()
    assert_allclose(odds.explain(X.assign(hill=0.3))["up"], odds.explain(X)["up"])


def test_past_two_classes_a_row_adds_up_to_the_log_odds_of_a_class():
    model = AutoRVC().fit(X, np.digitize(Y + rng.normal(size=400), [-1.5, 0]))
    chances = model.predict_proba(X)
    assert_allclose(model.explain(X).sum(axis=1), logit(chances.max(axis=1)))
    assert_allclose(model.explain(X, label=1).sum(axis=1), logit(chances[:, 1]))
    with pytest.raises(ValueError, match="no class '7'"):
        model.explain(X, label=7)


def test_the_summary_has_each_inputs_share_direction_and_freedom(model, tmp_path):
    table = model.summary().table
    assert table["direction"].to_dict() == {
        **{"up": "rises", "hill": "peaks", "shop": "by level", "<b>down": "falls", "idle": "flat"},
        "(interactions)": "",
    }
    assert_allclose(table.loc[[*PARTS], "share"], PARTS.var() / PARTS.var().sum(), atol=0.02)
    assert table.loc["<b>down", "edf"] < 2.5 < table.loc["hill", "edf"]
    save(model, tmp_path / "model.npz")
    assert str(load(tmp_path / "model.npz").summary()) == str(model.summary())


def test_a_wide_table_still_takes_one_screen():
    wide = rng.normal(size=(300, 60))
    lines = str(AutoRVR(interactions=False).fit(wide, wide.sum(axis=1)).summary()).splitlines()
    assert len(lines) <= 24
    assert max(map(len, lines)) <= 80
    assert lines[-1].startswith("(45 more)")


def test_a_notebook_shows_the_summary_and_names_stay_text(model):
    page = model._repr_mimebundle_()["text/html"]
    assert "&lt;b&gt;down" in page
    assert "<b>down" not in page
    assert "sk-container" in AutoRVR()._repr_mimebundle_()["text/html"]
    assert not hasattr(RVR(), "explain")


def test_the_bars_lead_from_the_base_to_the_prediction(model):
    ax = plot_explanation(model, ODD, 2, at_most=2, ax=Figure().subplots())
    first, *_, last = ax.patches
    assert first.get_x() == pytest.approx(model.explain(ODD)["base"].iloc[2])
    assert last.get_x() + last.get_width() == pytest.approx(model.predict(ODD)[2])
    assert [label.get_text() for label in ax.get_yticklabels()][2].endswith("other inputs")
    with pytest.raises(ValueError, match="among the 6 rows"):
        plot_explanation(model, ODD, 6)
