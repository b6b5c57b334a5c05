import io
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from bayes_prml import RVR, SVC, load, save


@pytest.fixture
def values(models):
    return models / "values" / "model.npz", models / "values.csv"


@pytest.fixture
def classes(models):
    return models / "classes" / "model.npz", models / "classes.csv"


def test_values_come_with_their_95_percent_interval(run, values):
    table, given = run("predict", *values).table, pd.read_csv(values[1])
    mean, std = load(values[0]).predict(given, return_std=True)
    lower, upper = norm.interval(0.95, mean, std)
    pd.testing.assert_frame_equal(table, given.assign(prediction=mean, std=std, lower=lower, upper=upper))


def test_classes_come_with_their_probabilities(run, classes):
    table, given, model = run("predict", *classes).table, pd.read_csv(classes[1]), load(classes[0])
    assert list(table.columns) == [*given.columns, "prediction", "p_high", "p_low", "p_mid"]
    assert table["prediction"].tolist() == model.predict(given).tolist()
    np.testing.assert_allclose(table.iloc[:, -3:], model.predict_proba(given), atol=1e-14)


def test_every_row_is_echoed_as_written_and_oddities_are_named(run, values):
    rows = ["007,red,0,1.50", "008,purple,0,1", "009,red,,1", "010,red,0,500"]
    Path("new.csv").write_text("\n".join(["id,Colour,junk,x", *rows]))
    ran = run("predict", values[0], "new.csv")
    assert [line.rsplit(",", 4)[0] for line in ran.out.splitlines()[1:]] == rows
    assert ran.table["std"][3] > 3 * ran.table["std"][0]
    for words in ("'purple'", "1 gap in 'junk'", "(row 5) far outside"):
        assert words in ran.err


def test_a_file_standard_input_and_out_agree(run, values, monkeypatch):
    expected = run("predict", *values).out
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(values[1].read_bytes())))
    assert run("predict", values[0].parent, "-").out == expected
    assert run("predict", *values, "--out", "-").out == expected
    assert run("predict", *values, "--out", "new/p.csv").out == ""
    assert Path("new/p.csv").read_bytes().decode() == expected


def test_inputs_named_like_results_are_kept(run, values):
    run("predict", *values, "--out", "once.csv")
    ran = run("predict", values[0], "once.csv")
    assert ran.table.columns.is_unique
    np.testing.assert_allclose(ran.table["input_prediction"], ran.table["prediction"])
    assert "'input_std'" in ran.err


def test_loss_is_matched_by_class_name(run, classes):
    Path("loss.csv").write_text("true,mid,high,low\nlow,1,1,0\nhigh,50,0,50\nmid,0,1,1\n")
    table = run("predict", *classes, "--loss", "loss.csv").table
    low, mid, high = table["p_low"], table["p_mid"], table["p_high"]
    risks = pd.DataFrame({"low": mid + 50 * high, "mid": low + 50 * high, "high": low + mid})
    assert table["prediction"].equals(risks.idxmin(axis=1).astype(table["prediction"].dtype))
    assert (table["prediction"] != run("predict", *classes).table["prediction"]).any()


def test_uncertain_rows_are_left_undecided(run, classes, monkeypatch):
    monkeypatch.setattr("bayes_prml.tables.streaming.batches._MOST_ROWS", 50)
    ran = run("predict", *classes, "--reject-below", 0.8)
    uncertain = ran.table[["p_low", "p_mid", "p_high"]].max(axis=1) < 0.8
    assert 0 < uncertain.sum() < 120
    assert ran.table["rejected"].tolist() == ran.table["prediction"].isna().tolist() == uncertain.tolist()
    assert f"Rejected {uncertain.sum()} of 120 rows" in ran.err


def test_bad_requests_are_refused(run, values, classes):
    Path("lacking.csv").write_text("x,colour\n1,red\n")
    Path("loss.csv").write_text("true,low,high\nlow,0,1\nhigh,1,0\n")
    run("predict", values[0], "lacking.csv").refused("lacking.csv", "'junk'")
    run("predict", *values, "--reject-below", 0.5).refused("class probabilities")
    run("predict", *classes, "--reject-below", 90).refused("0.9")
    run("predict", *classes, "--loss", "loss.csv").refused("loss.csv", "'mid'")
    run("predict", *values, "--out", "p.xlsx").refused("p.csv")
    run("predict", *reversed(values)).refused("values.csv", "not a bayes-prml model")
    run("predict", "absent.npz", values[1]).refused("absent.npz")


def test_models_saved_from_python(run, tables):
    frame = pd.read_csv(tables / "values.csv")
    X = frame[["junk", "x"]]
    save(named := RVR().fit(X, frame["y"]), "named.npz")
    np.testing.assert_allclose(
        run("predict", "named.npz", tables / "values.csv").table["prediction"], named.predict(X)
    )

    save(nameless := SVC().fit(X.to_numpy(), frame["y"] > 0), "nameless.npz")
    run("predict", "nameless.npz", tables / "values.csv").refused("2 columns without names")
    X.to_csv("two.csv", index=False)
    assert run("predict", "nameless.npz", "two.csv").table["prediction"].tolist() == [
        *nameless.predict(X.to_numpy())
    ]

    Path("gap.csv").write_text("x,junk\n1,2\n3,\n")
    run("predict", "named.npz", "gap.csv").refused("'junk'", "row 3")
