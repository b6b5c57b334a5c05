import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss, root_mean_squared_error

from bayes_prml import RVR, SVR, PlattScaling, limits, load
from bayes_prml.evaluation.splits import plan_splits
from bayes_prml.tables.dataset import Rows
from bayes_prml.tables.encoding.encoder import ColumnEncoder
from bayes_prml.tables.model import TableModel
from bayes_prml.workflows import recipes

pytestmark = pytest.mark.usefixtures("no_page")
QUICK = ("--out", "out", "--gamma", "scale")


def test_the_plain_model_learns_its_widths_and_has_error_bars_that_grow(run, tables):
    plain = ("--model", "rvm", "--folds", 2, "--out", "out")
    run("fit", tables / "classes.csv", "--target", "kind", *plain)
    assert load("out/model.npz").estimator_.gamma == "learn_per_input"
    assert run("fit", tables / "values.csv", "--target", "y", *plain, "--json").json["chosen"] is None
    model = load("out/model.npz")
    assert isinstance(model.estimator_, RVR)
    assert (model.estimator_.gamma, model.estimator_.variance) == ("learn_per_input", "auto")
    x = np.linspace(-2.5, 2.5, 50)
    rows = pd.DataFrame({"x": x, "junk": 0.0, "colour": "red"})
    assert root_mean_squared_error(2 * np.sin(x) + 1.5, model.predict(rows)) < 0.3


def test_summary_is_short_and_holds_the_figures_of_the_json(run, tables):
    arguments = ("fit", tables / "values.csv", "--target", "y", *QUICK)
    ran, result = run(*arguments), run(*arguments, "--json").json
    held_out = result["held_out"]
    assert len(ran.out.splitlines()) < 12
    assert f"{held_out['error']:.3g}, against {held_out['baseline_error']:.3g}" in ran.out
    assert f"Vectors kept     {result['vectors']} " in ran.out
    assert result["vectors"] == len(load("out/model.npz").estimator_.relevance_)
    assert sorted(map(str, Path("out").iterdir())) == sorted(result["files"].values())
    assert all(path in ran.out for path in result["files"].values())
    assert "colour" in ran.err


def test_scores_equal_a_cross_validation_written_out(run, tables):
    result = run("fit", tables / "values.csv", "--target", "y", *QUICK, "--json").json
    frame = pd.read_csv(tables / "values.csv")
    X, y = pd.get_dummies(frame.drop(columns="y"), dtype=float).to_numpy(), frame["y"].to_numpy()
    mean, std, baseline = np.empty((3, len(y)))
    for split in plan_splits(Rows.of(y, y), stratify=False, folds=None, seed=0).splits:
        Z = X.copy()
        Z[:, :2] = (X[:, :2] - X[split.train, :2].mean(axis=0)) / X[split.train, :2].std(axis=0)
        model = RVR().fit(Z[split.train], y[split.train])
        mean[split.test], std[split.test] = model.predict(Z[split.test], return_std=True)
        baseline[split.test] = y[split.train].mean()
    expected = {
        "rows": len(y),
        "error": root_mean_squared_error(y, mean),
        "baseline_error": root_mean_squared_error(y, baseline),
        "coverage": np.mean(np.abs(y - mean) < 1.959964 * std),
        "level": 0.95,
    }
    assert result["held_out"] == pytest.approx(expected, rel=1e-4)


def test_class_scores_are_those_of_the_held_out_probabilities(run, tables, no_page):
    result = run("fit", tables / "classes.csv", "--target", "kind", *QUICK, "--json").json
    held_out, kinds = no_page[0].held_out, pd.read_csv(tables / "classes.csv")["kind"]
    assert (result["task"], result["classes"]) == ("classification", ["high", "low", "mid"])
    assert np.bincount(held_out.observed).tolist() == kinds.value_counts().sort_index().tolist()
    assert result["held_out"]["log_loss"] == pytest.approx(log_loss(held_out.observed, held_out.proba))
    assert result["held_out"]["baseline_error"] == pytest.approx(1 - kinds.value_counts(normalize=True).max())
    assert result["held_out"]["error"] < 0.25


@pytest.mark.parametrize("model", ["rvm", "svm"])
def test_no_search_or_encoding_sees_a_held_out_row(run, tables, monkeypatch, model):
    fitted, scored, searched = [], [], []
    method = "predict" if model == "svm" else "predict_distribution"
    fit, predict, search = ColumnEncoder.fit, getattr(TableModel, method), recipes.search_svm
    monkeypatch.setattr(ColumnEncoder, "fit", lambda m, X: fitted.append({*X.frame.index}) or fit(m, X))
    monkeypatch.setattr(
        TableModel, method, lambda m, X, **o: scored.append({*X.frame.index}) or predict(m, X, **o)
    )
    monkeypatch.setattr(
        recipes, "search_svm", lambda m, data, **o: searched.append(data.X) or search(m, data, **o)
    )
    ran = run("fit", tables / "values.csv", "--target", "y", "--out", "out", "--model", model, "--folds", 2)
    assert ran.code == 0
    del fitted[0]  # Reading the table describes its gaps and categories, and learns nothing for a model.
    fitted = [*dict.fromkeys(map(frozenset, fitted))]  # The SVM's search encodes the same rows for itself.
    assert [len(rows) for rows in fitted] == [60, 60, 120]
    assert scored == [fitted[2] - fitted[0], fitted[2] - fitted[1]]
    assert [len(X) for X in searched] == ([60, 60, 120] if model == "svm" else [])
    assert all(abs(X[:, 0].mean()) < 1e-12 for X in searched)


def test_importance_is_by_the_tables_own_columns(run, tables):
    importance = run("fit", tables / "values.csv", "--target", "y", *QUICK, "--json").json["importance"]
    assert list(importance) == ["x", "junk", "colour"]
    # Shuffling adds twice a term's variance to the squared error: about 4.2 for x, 1 for the colour.
    assert importance["x"] == pytest.approx(np.sqrt(4.2 + 0.15) - np.sqrt(0.15), abs=0.3)
    assert importance["colour"] == pytest.approx(np.sqrt(1 + 0.15) - np.sqrt(0.15), abs=0.3)
    assert abs(importance["junk"]) < 0.1


def test_svr_states_its_held_out_error_as_the_deviation(run, tables):
    data = tables / "values.csv"
    result = run("fit", data, "--target", "y", "--out", "out", "--model", "svm", "--folds", 3, "--json").json
    assert isinstance(load("out/model.npz").estimator_, SVR)
    assert 0.88 < result["held_out"]["coverage"] <= 1
    predicted = run("predict", "out/model.npz", data).table
    assert list(predicted.columns[-4:]) == ["prediction", "std", "lower", "upper"]
    np.testing.assert_allclose(predicted["std"], result["held_out"]["error"])


def test_svc_is_calibrated_even_with_a_class_of_three_rows(run, tables):
    frame = pd.read_csv(tables / "classes.csv")
    frame.loc[:2, "kind"] = "rare"
    frame.to_csv("data.csv", index=False)
    result = run(
        "fit", "data.csv", "--target", "kind", "--out", "out", "--model", "svm", "--folds", 3, "--json"
    ).json
    model = load("out/model.npz").estimator_
    assert isinstance(model, PlattScaling)
    assert result["vectors"] == len(model.estimator_.support_)
    assert result["held_out"]["error"] < 0.3


def test_polynomial_finds_a_cubic(run, no_page):
    x = np.linspace(-2, 2, 80)
    pd.DataFrame({"x": x, "y": x**3 - x + np.random.default_rng(0).normal(0, 0.1, 80)}).to_csv(
        "d.csv", index=False
    )
    ran = run("fit", "d.csv", "--target", "y", "--out", "out", "--model", "polynomial")
    assert "3, chosen by the evidence" in ran.out
    evidence = no_page[0].evidence_by_degree
    assert max(evidence, key=evidence.get) == 3


def test_flags_choose_the_task_the_columns_and_the_width(run):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(40, 3)), columns=["a", "b", "c"])
    frame.assign(zone=rng.integers(1, 4, 40), stars=rng.integers(1, 4, 40)).to_csv("d.csv", index=False)
    arguments = ("fit", "d.csv", "--target", "stars", "--out", "out", "--json", "--gamma", "0.25")
    result = run(*arguments, "--drop", "a", "--drop", "c").json
    assert (result["task"], result["inputs"], result["classes"]) == (
        "classification",
        ["b", "zone"],
        [1, 2, 3],
    )
    assert result["settings"]["gamma"] == 0.25
    result = run(*arguments, "--task", "regression", "--columns", "a,zone", "--categorical", "zone").json
    assert (result["task"], result["inputs"]) == ("regression", ["a", "zone"])
    assert len(load("out/model.npz").encoder_.get_feature_names_out()) == 4


def test_flags_settle_an_ambiguous_file(run):
    rows = [f"0{day}/02/2020|{day},5|{day * day},25" for day in range(1, 10)]
    Path("d.txt").write_text("\n".join(["Été", "when|x|y", *rows]), encoding="cp850")
    reading = ("--encoding", "cp850", "--separator", "|", "--decimal", ",", "--header-row", 2)
    run("fit", "d.txt", "--target", "y", *QUICK, *reading).refused("when", "--day-first")
    assert run("fit", "d.txt", "--target", "y", *QUICK, *reading, "--day-first", "--json").json["rows"] == 9
    assert "training period" not in run("predict", "out", "d.txt", *reading, "--day-first").err
    assert "training period" in run("predict", "out", "d.txt", *reading, "--month-first").err


def test_the_recorded_command_repeats_the_fit(run, tables, no_page):
    Path("my data.csv").write_bytes((tables / "values.csv").read_bytes())
    run("fit", "my data.csv", "--target", "y", *QUICK, "--seed", 3)
    program, *arguments = shlex.split(no_page[0].run.command)
    assert (program, run(*arguments).code) == ("bayes-prml", 0)
    run(*arguments[:-2])
    first, repeated, other_seed = (content.held_out.error.value for content in no_page)
    assert first == repeated != other_seed


def test_a_large_table_is_scored_on_one_split_and_saved_from_all_rows(run, no_page):
    x = np.random.default_rng(0).normal(size=2500)
    pd.DataFrame({"x": x, "y": np.sin(x)}).to_csv("d.csv", index=False)
    result = run("fit", "d.csv", "--target", "y", "--out", "out", "--model", "polynomial", "--json").json
    assert (result["rows"], result["held_out"]["rows"]) == (2500, 500)
    assert load("out/model.npz").estimator_.y_offset_ == pytest.approx(np.sin(x).mean(), abs=1e-12)


@pytest.mark.parametrize("model", ["rvm", "svm", "polynomial"])
@pytest.mark.parametrize(
    "text",
    [
        "x,y\n1,1.5\n2,2.5\n3,2.1\n4,4.5\n",
        "x,y\n1,7.5\n2,7.5\n3,7.5\n4,7.5\n",
        "x,y\n1,1.5\n1,2.5\n1,2.1\n4,4.5\n",
    ],
    ids=["four rows", "constant target", "input constant in a fold"],
)
def test_tiny_tables_give_finite_answers(run, model, text):
    Path("d.csv").write_text(text)
    result = run("fit", "d.csv", "--target", "y", "--out", "out", "--model", model, "--json").json
    assert None not in result["held_out"].values()
    assert np.isfinite(run("predict", "out", "d.csv").table.to_numpy()).all()


def test_a_class_of_one_row_is_fitted_but_not_scored(run):
    Path("d.csv").write_text("x,y\n1,a\n2,a\n3,a\n7,b\n8,b\n20,odd\n")
    result = run("fit", "d.csv", "--target", "y", "--out", "out", "--json").json
    assert (result["classes"], result["held_out"]["rows"]) == (["a", "b", "odd"], 5)
    assert "'odd'" in result["warnings"][0]
    run("fit", "d.csv", "--target", "y", "--out", "out", "--model", "svm").refused(
        "'b', 'odd'", "--model auto"
    )


def test_a_solvers_warning_reaches_the_terminal_and_the_page(run, tables, monkeypatch, no_page):
    monkeypatch.setattr(recipes, "RVR", lambda **options: RVR(**options, solver="reestimate", max_iter=1))
    ran = run("fit", tables / "values.csv", "--target", "y", *QUICK)
    assert ran.code == 0
    assert "still changing" in no_page[0].run.warnings[0]
    assert f"Warning: {no_page[0].run.warnings[0]}" in ran.err


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        ("x,y\n1,1.5\n2,2.5\n3,2\n", [], ["d.csv", "only 3 rows"]),
        ("x,y\n1,a\n2,b\n3,c\n4,d\n", [], ["d.csv", "'y'", "a class to themselves"]),
        ("x,y\n1,a\n2,a\n3,b\n4,b\n", ["--model", "polynomial"], ["d.csv", "holds classes"]),
        ("x,Yield\n1,1.5\n2,2.5\n", [], ["d.csv", "'Yield'"]),
        ("x,y\n1,a\n2,a\n3,a\n4,b\n5,b\n6,b\n", ["--model", "svm", "--folds", "2"], ["too few of 'a', 'b'"]),
        ("", [], ["d.csv", "empty"]),
        ("", ["--gamma", "-1"], ["--gamma"]),
        ("", ["--gamma", "nan"], ["--gamma"]),
        ("", ["--gamma", "[/wide]"], ["'[/wide]'"]),
        ("", ["--gamma", "1", "--model", "svm"], ["--gamma", "rvm only"]),
        ("", ["--jobs", "0"], ["--jobs"]),
        ("", ["--scheduler", " "], ["--scheduler is empty"]),
        ("", ["--folds", "1"], ["--folds"]),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(run, text, options, words):
    Path("d.csv").write_text(text)
    run("fit", "d.csv", "--target", "y", "--out", "out", *options).refused(*words)
    assert not Path("out").exists()


def test_past_the_rows_for_an_svm_only_the_svm_is_refused(run, no_page, monkeypatch):
    monkeypatch.setattr(limits, "TRAINING_ROWS", replace(limits.TRAINING_ROWS, most=39))
    x = np.arange(40.0)
    pd.DataFrame({"x": x, "y": np.sin(x / 5)}).to_csv("long.csv", index=False)
    words = "fit", "long.csv", "--target", "y", "--out", "out"
    run(*words, "--model", "svm").refused("more than 39 rows for an SVM", "--model auto")
    assert run(*words, "--gamma", "1").code == 0
    assert load("out/model.npz").estimator_.solver == "staged"
