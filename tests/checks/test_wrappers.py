import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bayes_prml import RVR, SVC, SVR, BayesianPolynomialRegressor, PlattScaling, cross_check, load, save
from bayes_prml.checks import draw_posterior
from bayes_prml.tables.model import TableModel


def test_a_loaded_table_model_takes_the_raw_frame(moons, tmp_path):
    X, y = moons
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "kind": np.resize(["p", "q", "r"], len(y))})
    frame.loc[3, "a"] = np.nan
    save(TableModel(PlattScaling(SVC())).fit(frame, y), tmp_path / "model.npz")
    model = load(tmp_path / "model.npz")
    assert cross_check(model, frame[["kind", "b", "a"]], y).passed
    assert cross_check(model, frame.assign(b=frame["b"] + 1), y).status == "failed"


def test_a_table_models_terms_are_named_after_its_columns(curve):
    frame = pd.DataFrame(curve[0], columns=["dose"])
    model = TableModel(BayesianPolynomialRegressor(2)).fit(frame, curve[1])
    idata = draw_posterior(model, frame, curve[1], draws=5)
    assert list(idata.posterior["basis"].values) == ["constant", "p1(dose)", "p2(dose)"]


def test_nested_pipelines_with_named_columns_pass(curve):
    X, y = pd.DataFrame(curve[0], columns=["dose"]), curve[1]
    scaler = StandardScaler().set_output(transform="pandas")
    assert cross_check(make_pipeline(scaler, make_pipeline(SVR())).fit(X, y), X, y[:, None].tolist()).passed


def test_the_model_and_the_weights_are_left_unchanged(blobs):
    X, y = pd.DataFrame(blobs[0], columns=["a", "b"]), blobs[1]
    weights = np.ones(len(y))
    model = SVC(class_weight={"ash": 2.0}).fit(X, y, weights)
    before = pickle.dumps(model)
    assert cross_check(model, X, y, sample_weight=weights, random_state=np.random.RandomState(0)).passed
    assert pickle.dumps(model) == before
    assert np.all(weights == 1)


def test_bad_arguments_are_named(curve):
    X, y = curve
    model = SVR().fit(X, y)
    with pytest.raises(NotFittedError):
        cross_check(RVR(), X, y)
    with pytest.raises(TypeError, match="not Ridge"):
        cross_check(make_pipeline(StandardScaler(), Ridge()).fit(X, y), X, y)
    with pytest.raises(TypeError, match="RVR or RVC"):
        draw_posterior(model, X, y)
    with pytest.raises(ValueError, match="features"):
        cross_check(model, np.hstack([X, X]), y)
    with pytest.raises(ValueError, match="inconsistent numbers"):
        cross_check(model, X, y[1:])
    with pytest.raises(ValueError, match="NaN"):
        cross_check(model, X, y * np.nan)
    with pytest.raises(ValueError, match="draws"):
        draw_posterior(RVR().fit(X, y), X, y, draws=0)
