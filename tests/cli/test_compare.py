import json
import sys
from pathlib import Path

import pytest

from bayes_prml.workflows import recipes


def test_scores_are_those_of_fit_on_the_same_folds(run, tables, no_page):
    common = (tables / "values.csv", "--target", "y", "--folds", 2, "--json")
    compared = run("compare", *common).json
    assert [one["model"] for one in compared["models"]] == ["polynomial", "rvm", "svm", "auto"]
    assert list(Path().iterdir()) == []
    for one in compared["models"]:
        assert (
            one["held_out"] == run("fit", *common, "--out", "out", "--model", one["model"]).json["held_out"]
        )
        assert one["held_out"]["error"] < 0.5 * one["held_out"]["baseline_error"]


def test_classes_leave_out_the_polynomial_and_say_so(run, tables):
    ran = run("compare", tables / "classes.csv", "--target", "kind", "--folds", 2, "--out", "out")
    assert ran.code == 0
    for words in ("Log loss", "relevance vector machine", "support vector machine", "baseline"):
        assert words in ran.out
    assert "Left out the Bayesian polynomial" in ran.err
    assert "Left out the Bayesian polynomial" in Path("out/comparison.html").read_text(encoding="utf-8")


def test_one_models_refusal_leaves_the_others(run, tables, monkeypatch):
    polynomial = recipes.BayesianPolynomialRegressor
    monkeypatch.setattr(recipes, "BayesianPolynomialRegressor", lambda _: polynomial(50))
    result = run("compare", tables / "values.csv", "--target", "y", "--folds", 2, "--json").json
    assert [one["model"] for one in result["models"]] == ["rvm", "svm", "auto"]
    assert "terms" in result["left_out"]["polynomial"]


@pytest.mark.slow
def test_local_workers_give_the_serial_results(run, start, tables, figures):
    arguments = ("compare", tables / "values.csv", "--target", "y", "--folds", 2, "--json")
    out, err = start(*arguments, "--jobs", 2).communicate(timeout=300)
    assert out, err
    assert figures(json.loads(out)) == pytest.approx(figures(run(*arguments).json), rel=1e-9)


def test_without_dask_the_message_says_what_to_install(run, tables, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    ran = run("compare", tables / "values.csv", "--target", "y", "--scheduler", "unused://")
    ran.refused("pip install", "dask[distributed]")
