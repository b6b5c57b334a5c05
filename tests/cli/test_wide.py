"""An svmlight file that is too wide for a table."""

from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

from bayes_prml import load

FIT = ("fit", "wide.svm", "--target", "label", "--out", "out", "--json")


@pytest.fixture
def wide():
    """Write 150 cases, whose amounts follow the columns 1 and 2, among some 7,000 that are used."""
    rng = np.random.default_rng(0)
    signal = rng.normal(size=(150, 2))
    X = sparse.hstack([signal, sparse.random(150, 500_000, 1e-4, random_state=rng) / 10]).tocsr()
    y = 3 * signal[:, 0] - signal[:, 1] + rng.normal(0, 0.3, 150)

    def write(classes):
        dump_svmlight_file(X, np.sign(y) if classes else y, "wide.svm", zero_based=False)

    return write


@pytest.mark.parametrize("classes", [True, False])
@pytest.mark.parametrize("model", ["svm", "rvm", "linear"])
def test_fit_and_predict(run, wide, no_page, model, classes):
    wide(classes)
    found = run(*FIT, "--model", model, "--folds", 2).json
    assert len(found["inputs"]) > 5000
    assert found["held_out"]["error"] < found["held_out"]["baseline_error"] / 3
    Path("new.svm").write_text("0 1:2 999999:1\n0 1:-2 2:0.1\n")
    ran = run("predict", "out", "new.svm")
    assert np.sign(ran.table["prediction"]).tolist() == [1, -1]
    assert "Left out 1 column" in ran.err


@pytest.mark.slow
def test_the_default_names_the_columns_that_matter_and_is_checked(run, wide):
    wide(False)
    found = run(*FIT, "--check").json
    assert (found["model"], found["check"]["status"]) == ("linear", "passed")
    assert [each["input"] for each in found["coefficients"]["kept"]][:2] == ["1", "2"]
    assert load("out/model.npz").svmlight_indices_[:2].tolist() == [1, 2]
    assert Path("out/report.html").stat().st_size < 1e6
    Path("new.csv").write_text("1,2\n3,4\n")
    run("predict", "out", "new.csv").refused("svmlight")


def test_what_needs_a_table_is_refused(run, wide):
    wide(False)
    run(*FIT, "--model", "polynomial", "--drop", "3").refused("sparse", "--model polynomial and --drop")
    run("compare", "wide.svm", "--target", "label").refused("5,000 columns", "Only fit")
