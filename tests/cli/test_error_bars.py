"""The likelihoods, the level of the intervals, and costs, from the command line."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from bayes_prml import load

FIT = ("fit", "t.csv", "--target", "y", "--out", "out", "--gamma", "0.3")


def write(draw, n=400):
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, n)
    (table := pd.DataFrame({"x": x, "y": draw(rng, x)})).to_csv("t.csv", index=False)
    return table


def test_prices_get_advice_and_then_intervals_that_hold(run):
    write(lambda rng, x: rng.lognormal(x, 0.5))
    plain = run(*FIT)
    assert "too narrow for the highest predictions" in plain.err
    assert "--transform log" in plain.err
    assert "Some lower bounds are negative" in Path("out/report.html").read_text(encoding="utf-8")
    logged = run(*FIT, "--transform", "log")
    assert ("Warning" in logged.err, "on a log scale" in logged.out) == (False, True)
    made = run("predict", "out", "t.csv", "--level", "0.8").table
    assert made["lower"].min() > 0
    ends = stats.lognorm.interval(0.8, 0.5, scale=np.exp(made["x"]))
    np.testing.assert_allclose(np.median(made[["lower", "upper"]].to_numpy().T / ends, axis=1), 1, atol=0.08)


def test_small_whole_numbers_are_offered_as_counts(run, no_page):
    for rate, task in [(1, "classification"), (8, "regression")]:
        write(lambda rng, x, rate=rate: rng.poisson(rate * np.exp(x / 2)))
        ran = run(*FIT, "--json")
        assert (ran.json["task"], "--likelihood negative_binomial" in ran.err) == (task, True)
        ran = run(*FIT, "--json", "--likelihood", "negative_binomial")
        assert (ran.json["task"], "--likelihood" in ran.err) == ("regression", False)
        assert ran.json["settings"]["dispersion"] < 0.15
        ends = run("predict", "out", "t.csv").table[["lower", "upper"]].to_numpy()
        assert (ends.min(), np.abs(ends % 1).max()) == (0, 0)


@pytest.mark.parametrize("model", ["rvm", "svm", "linear"])
def test_the_level_sets_every_interval(run, model):
    table = write(lambda rng, x: x + rng.normal(size=len(x)))
    found = run(*FIT[:-2], "--model", model, "--folds", "2", "--level", "0.5", "--json").json
    assert found["held_out"]["coverage"] == pytest.approx(0.5, abs=0.07)
    assert "The 50% intervals hold" in Path("out/report.html").read_text(encoding="utf-8")
    mean, std = load("out/model.npz").predict(table, return_std=True)
    np.testing.assert_allclose(
        run("predict", "out", "t.csv", "--level", "0.5").table["upper"], stats.norm.ppf(0.75, mean, std)
    )
    for one in found["coefficients"]["kept"] if model == "linear" else []:
        assert one["upper"] == pytest.approx(stats.norm.ppf(0.75, one["value"], one["std"]))


def test_a_degree_can_be_given(run, no_page):
    write(lambda rng, x: x + rng.normal(size=len(x)))
    assert run(*FIT[:-2], "--model", "polynomial", "--degree", "3", "--json").json["settings"]["degree"] == 3


def test_costs_lead_the_summary_and_the_comparison(run, no_page):
    write(lambda rng, x: np.where(rng.logistic(size=len(x)) < x - 3, "ill", "well"))
    Path("loss.csv").write_text("true,ill,well\nill,0,20\nwell,1,0\n")
    out = run(*FIT, "--loss", "loss.csv").out
    assert out.index("Expected cost") < out.index("Log loss") < out.index("AUC") < out.index("Error rate")
    for one in run("compare", "t.csv", "--target", "y", "--loss", "loss.csv", "--folds", "2", "--json").json[
        "models"
    ]:
        assert 0 < one["held_out"]["cost"] < 2
    run("predict", "out", "t.csv", "--level", "0.9").refused("--level")


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (
            ("--likelihood", "student", "--transform", "log"),
            "--likelihood student cannot be combined with --transform log",
        ),
        (("--likelihood", "poisson", "--noise", "varying"), "cannot be combined with --noise varying"),
        (("--likelihood", "poisson"), "is for counts"),
        (("--transform", "log"), "needs a positive target"),
        (("--transform", "log", "--model", "svm"), "--model auto or rvm only"),
        (("--transform", "log", "--task", "classification"), "for amounts"),
        (("--degree", "2"), "--model polynomial only"),
        (("--level", "95"), "write 90% as 0.9"),
        (("--loss", "t.csv"), "holds amounts"),
    ],
)
def test_refusals(run, flags, words):
    write(lambda rng, x: x + rng.normal(size=len(x)), 30)
    run(*FIT[:-2], *flags).refused(words)
