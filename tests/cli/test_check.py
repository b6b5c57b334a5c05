import json
import os
import tempfile
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
import xarray as xr

from bayes_prml import checks
from bayes_prml.checks import CheckResult
from bayes_prml.persistence.ownership import sign_draws
from bayes_prml.workflows import fit


@pytest.fixture
def fit_svr(run, tables, no_page):
    options = ("--target", "y", "--out", "out", "--model", "svm", "--folds", 2, "--check")
    return lambda *more: run("fit", tables / "values.csv", *options, *more)


def test_a_check_without_draws_passes_and_removes_older_draws(fit_svr):
    Path("out").mkdir()
    sign_draws("out/check.nc")
    result = fit_svr("--json").json
    assert result["check"]["status"] == "passed"
    assert sorted(os.listdir("out")) == ["model.npz", "report.html"]


def test_a_faulty_fit_exits_1_and_is_still_reported(fit_svr, monkeypatch, no_page):
    def spoiled(*arguments, fit_rows=fit.fit_rows):
        fitted = fit_rows(*arguments)
        machine = fitted.model.estimator_
        machine.record_ = replace(machine.record_, weights=0.7 * machine.record_.weights)
        return fitted

    monkeypatch.setattr(fit, "fit_rows", spoiled)
    ran = fit_svr()
    assert ran.code == 1
    assert "failed: " in ran.out
    assert no_page[0].check.status == "failed"
    assert Path("out/report.html").exists()


def test_an_inconclusive_check_exits_3(fit_svr, monkeypatch):
    row = {
        "quantity": "R-hat",
        "fitted": float("nan"),
        "reference": 1.4,
        "tolerance": 1.01,
        "verdict": "inconclusive",
    }
    monkeypatch.setattr(checks, "cross_check", lambda *_, **__: CheckResult(pd.DataFrame([row])))
    ran = fit_svr("--json")
    assert ran.code == 3
    assert json.loads(ran.out)["check"]["table"] == [row | {"fitted": None}]


@pytest.mark.slow
def test_demo_fits_checks_and_predicts_outside_the_current_folder(run, tmp_path_factory, monkeypatch):
    elsewhere = tmp_path_factory.mktemp("temporary")
    monkeypatch.setattr(tempfile, "tempdir", str(elsewhere))
    ran = run("demo")
    assert ran.code == 0, ran.err
    assert os.listdir() == []
    (report,) = elsewhere.glob("*/report.html")
    assert report.as_uri() in ran.out
    assert "passed" in ran.out
    assert "passed" in report.read_text(encoding="utf-8")
    with xr.open_dataset(report.with_name("check.nc"), group="observed_data", engine="h5netcdf") as observed:
        assert list(observed.sizes.values()) == [437]


def test_demo_keeps_a_users_file_of_the_same_name(run):
    Path("diabetes.csv").write_text("mine")
    run("demo", "--out", ".").refused("diabetes.csv")
    assert Path("diabetes.csv").read_text() == "mine"
