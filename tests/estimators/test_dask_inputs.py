"""Dask's collections give the model of the same rows in memory, or are refused. No cluster is started here."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from bayes_prml import RVC, RVR, SVC, SVR, PlattScaling

rng = np.random.default_rng(0)
X = rng.uniform(-3, 3, (240, 2))
Y = np.sin(X[:, 0]) + rng.normal(0, 0.1, 240)
TABLE = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": Y, "w": 1 + np.arange(240) % 2})
TABLE["side"] = np.where(Y > 0, "up", "down")
INPUTS = ["a", "b"]
routes = pytest.mark.parametrize("model", [RVR(solver="staged"), RVR()], ids=repr)


@routes
@pytest.mark.parametrize("name", ["X", "y", "sample_weight", "y_std"])
@pytest.mark.parametrize("lazily", [True, False])
def test_masked_cells_are_refused(model, name, lazily):
    given = {"X": X, "y": Y, "sample_weight": np.ones(240), "y_std": np.full(240, 0.1)}
    lazy = {key: da.from_array(values, chunks=100) for key, values in given.items()}
    masked = np.ma.array(given[name], copy=True)
    masked[150] = np.ma.masked
    # Only one chunk is masked, so the array's own description does not show it.
    pieces = [da.from_array(piece) for piece in (given[name][:100], masked[100:])]
    with pytest.raises(ValueError, match=f"{name} has masked cells"):
        clone(model).fit(**lazy | {name: da.concatenate(pieces) if lazily else masked})


def test_masked_cells_are_refused_at_prediction():
    with pytest.raises(ValueError, match="X has masked cells"):
        SVR().fit(X, Y).predict(da.ma.masked_greater(da.from_array(X), 2.9))


@pytest.mark.parametrize("name", ["y", "sample_weight", "y_std", "groups"])
def test_a_series_goes_by_position(name):
    given = {"y": Y, "sample_weight": TABLE["w"].to_numpy(), "y_std": np.abs(X[:, 1]) / 30}
    given = {"y": Y, "groups": np.arange(240) // 20} | ({name: given[name]} if name in given else {})
    model = RVR(solver="staged", gamma="learn" if name == "groups" else 0.5, cv=2)
    expected = clone(model).fit(X, **given).predict(X)
    given[name] = pd.Series(given[name], index=np.random.default_rng(1).permutation(240))
    np.testing.assert_array_equal(model.fit(da.from_array(X, chunks=100), **given).predict(X), expected)


@pytest.mark.parametrize(
    ("model", "target"),
    [(RVR(solver="staged"), "y"), (RVC(solver="staged"), "side"), (RVR(), "y"), (RVC(), "side")],
    ids=repr,
)
@pytest.mark.parametrize("step", ["read", "shuffle", "filter"])
def test_a_frame_gives_the_model_of_its_rows(model, target, step, tmp_path):
    dd.from_pandas(TABLE, npartitions=6).to_parquet(tmp_path, write_index=False)
    frame, table = dd.read_parquet(tmp_path), TABLE
    if step == "shuffle":
        frame = frame.shuffle("b", ignore_index=True)
    if step == "filter":
        frame, table = frame[frame["b"] > 0], table[table["b"] > 0]
    lazy, plain = (clone(model).fit(rows[INPUTS], rows[target], rows["w"]) for rows in (frame, table))
    assert lazy.feature_names_in_.tolist() == INPUTS
    assert lazy.log_evidence_ == pytest.approx(plain.log_evidence_)


def test_platt_scaling_takes_a_frame():
    frames = dd.from_pandas(TABLE, npartitions=3), TABLE
    lazy, plain = (PlattScaling(SVC()).fit(rows[INPUTS], rows["side"]) for rows in frames)
    assert lazy.slope_ == plain.slope_


@routes
@pytest.mark.parametrize(
    ("target", "message"),
    [
        (lambda y: y.repartition(npartitions=2), "differ in number"),
        (lambda y: y.map_partitions(lambda part: part[::-1]), "differ in their index"),
        (lambda y: y.to_dask_array(lengths=True), "is a Dask array"),
    ],
)
def test_rows_that_may_be_out_of_line_are_refused(model, target, message):
    frame = dd.from_pandas(TABLE, npartitions=3)
    with pytest.raises(ValueError, match=f"{message}.*one Dask DataFrame"):
        clone(model).fit(frame[INPUTS], target(frame["y"]))
