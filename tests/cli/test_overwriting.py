"""Only what this program wrote is replaced."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from bayes_prml import export, load, save
from bayes_prml.persistence.ownership import is_ours

LINE = ("--target", "y", "--columns", "x", "--folds", "2")


@pytest.mark.parametrize(
    ("command", "path"),
    [
        (("predict", "values", "t.csv", "--out", "train.csv"), "train.csv"),
        (("predict", "classes", "t.csv", "--reject-below", "0.5", "--out", "train.csv"), "train.csv"),
        (("export", "values", "--out", "main.c"), "main.c"),
        (("export", "values", "--out", "net.onnx"), "net.onnx"),
        (("fit", "t.csv", *LINE, "--model", "linear", "--out", "."), "model.npz"),
        (("fit", "t.csv", *LINE, "--model", "linear", "--out", "."), "report.html"),
        pytest.param(
            ("compare", "t.csv", *LINE, "--out", "index.html"), "index.html", marks=pytest.mark.slow
        ),
        pytest.param(
            ("fit", "t.csv", *LINE, "--model", "linear", "--check", "--out", "."),
            "check.nc",
            marks=pytest.mark.slow,
        ),
    ],
)
def test_anothers_file_needs_force_and_our_own_does_not(run, models, command, path):
    shutil.copytree(models, ".", dirs_exist_ok=True)
    shutil.copy("values.csv", "t.csv")
    Path(path).write_text(theirs := "id,prediction\n1,2\n")
    run(*command).refused(path, "did not write it", "--force")
    assert Path(path).read_text() == theirs
    assert (run(*command, "--force").code, is_ours(path)) == (0, True)


def test_anothers_draws_are_not_removed_as_stale(run, tables, no_page):
    xr.Dataset({"w": ("draw", [1.0])}).to_netcdf("check.nc", group="posterior", engine="h5netcdf")
    before = Path("check.nc").read_bytes()
    assert run("fit", tables / "values.csv", *LINE, "--model", "linear", "--out", ".").code == 0
    assert Path("check.nc").read_bytes() == before


@pytest.mark.parametrize(("write", "path"), [(save, "t.csv"), (save, "arrays.npz"), (export, "main.c")])
def test_python_needs_overwrite(models, write, path):
    pd.DataFrame({"x": [1]}).to_csv("t.csv")
    np.savez("arrays.npz", header=np.array("{}"))
    Path("main.c").write_text("int main(void) { return 0; }\n")
    model, before = load(models / "values" / "model.npz"), Path(path).read_bytes()
    with pytest.raises(ValueError, match="overwrite=True"):
        write(model, path)
    assert Path(path).read_bytes() == before
    write(model, path, overwrite=True)
    write(model, path)
    assert Path(path).read_bytes() != before


def test_the_models_of_earlier_releases_are_ours():
    saved = [*(Path(__file__).parents[1] / "persistence" / "saved").glob("v[12]/*.npz")]
    assert (
        [path for path in saved if is_ours(path)]
        == [path for path in saved if "header" in np.load(path)]
        != []
    )
