"""What must not be missed reaches the terminal, in the command line's own terms."""

import os
import shutil

import numpy as np
import pandas as pd
import pytest

from bayes_prml import checks, load
from bayes_prml.workflows import fit

QUICK = ("--target", "y", "--out", "out", "--gamma", "scale")


def test_a_baseline_that_wins_is_said_aloud(run, no_page):
    rng = np.random.default_rng(0)
    pd.DataFrame(rng.normal(size=(100, 50))).add_prefix("x").assign(y=rng.normal(size=100)).to_csv(
        "t.csv", index=False
    )
    ran = run("fit", "t.csv", *QUICK, "--json")
    assert "No better than always guessing the mean" in ran.err
    assert [warning.split(".")[0] for warning in ran.json["warnings"]] == [
        "No better than always guessing the mean"
    ]
    assert ran.json["held_out"]["coverage"] >= 0.9


def test_intervals_that_miss_are_said_aloud(run, no_page):
    rng, day = np.random.default_rng(0), np.arange(300)
    table = pd.DataFrame({"day": day, "x": rng.normal(size=300), "y": rng.normal(0, np.exp(day / 25))})
    table.to_csv("t.csv", index=False)
    ran = run("fit", "t.csv", "--target", "y", "--time", "day", "--model", "linear", "--out", "out", "--json")
    assert "Error bars are too narrow" in ran.err
    assert any("Error bars are too narrow" in warning for warning in ran.json["warnings"])


def test_a_sound_fit_raises_no_alarm(run, tables, no_page):
    result = run("fit", tables / "values.csv", "--target", "y", "--out", "out", "--json").json
    assert result["held_out"]["error"] == pytest.approx(0.3, rel=0.1)  # It is sound: only the noise is left.
    assert result["warnings"] == []


@pytest.mark.parametrize(
    ("module", "name", "step", "files"),
    [
        (checks, "cross_check", "The check failed", ["model.npz", "report.html"]),
        (fit, "render_fit", "Drawing the report failed", ["model.npz"]),
    ],
)
@pytest.mark.parametrize(("error", "code"), [(ZeroDivisionError, 70), (MemoryError, 2)])
def test_the_model_outlives_a_check_or_a_report_that_raises(
    run, tables, models, monkeypatch, no_page, module, name, step, files, error, code
):
    def fail(*_, **__):
        raise error

    shutil.copytree(models / "classes", "out")
    monkeypatch.setattr(module, name, fail)
    ran = run("fit", tables / "values.csv", *QUICK, *["--check"] * (module is checks))
    assert (ran.code, sorted(os.listdir("out"))) == (code, files)
    assert step in ran.err
    assert "is kept" in ran.err
    assert load("out/model.npz").target == "y"


def test_the_flags_for_headers_and_gaps(run, data_dir, no_page):
    folder, options = data_dir / "files", ("--target", "growth", "--out", "out", "--gamma", "scale", "--json")
    run("fit", folder / "no_header.data", *options).refused("row 1 holds values", "--no-header")
    for name, flags, same in [
        ("no_header.data", ("--no-header", "--names", "site,dose,temp,growth"), "clean.csv"),
        ("gaps_as_numbers.csv", ("--missing", "-200"), "gaps_empty.csv"),
    ]:
        assert (
            run("fit", folder / name, *options, *flags).json["held_out"]
            == run("fit", folder / same, *options).json["held_out"]
        )
