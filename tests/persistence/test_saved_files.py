"""The files that earlier releases wrote still open, and predict what they did then."""

import json
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics.pairwise import rbf_kernel

from bayes_prml import load, save
from bayes_prml.persistence.model_file import FORMAT_VERSION
from bayes_prml.persistence.schema import ESTIMATORS, RECORDS

SAVED = Path(__file__).parent / "saved"
CASES = {
    listing.with_name(f"{name}.npz"): case
    for listing in sorted(SAVED.glob("v*/expected.json"))
    for name, case in json.loads(listing.read_text()).items()
}
CHILD = """
import json, sys
import numpy as np, pandas as pd
from bayes_prml import load
def answer(path, case):
    model, X = load(path), pd.DataFrame(case["rows"])
    return [np.array(getattr(model, c["method"])(X, **c["options"])).tolist() for c in case["calls"]]
print(json.dumps([answer(*job) for job in json.load(sys.stdin)]))
"""


def answers(model, case):
    X = pd.DataFrame(case["rows"])
    return [np.array(getattr(model, call["method"])(X, **call["options"])) for call in case["calls"]]


@pytest.mark.parametrize("path", CASES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_it_predicts_as_when_it_was_written(path):
    # A close fit factors a nearly singular kernel matrix when it is opened, which costs half of the digits.
    atol = np.sqrt(np.finfo(float).eps) if path.stem == "auto_little_noise" else 1e-12
    for found, call in zip(answers(load(path), CASES[path]), CASES[path]["calls"], strict=True):
        if found.dtype.kind == "f":
            # Another machine's matrix products round differently.
            np.testing.assert_allclose(found, call["result"], rtol=1e-9, atol=atol)
        else:
            assert found.tolist() == call["result"]


def test_a_new_process_predicts_to_the_last_bit(tmp_path):
    jobs, here = [], []
    for number, (path, case) in enumerate(CASES.items()):
        model = load(path)
        save(model, tmp_path / f"{number}.npz")
        jobs.append([str(tmp_path / f"{number}.npz"), case])
        here.append([answer.tolist() for answer in answers(model, case)])
    command = [sys.executable, "-c", CHILD]
    child = subprocess.run(command, input=json.dumps(jobs), capture_output=True, text=True, check=True)
    assert json.loads(child.stdout) == here


def test_the_current_format_has_a_file_of_every_kind():
    kinds = {type(load(path)).__name__ for path in CASES if path.parent.name == f"v{FORMAT_VERSION}"}
    assert kinds | {"ColumnEncoder"} == set(ESTIMATORS)


def as_saved(node, arrays):
    """Read a node of a file's header with NumPy alone."""
    match node:
        case {"array": name}:
            return arrays[name]
        case {"scalar": name}:
            return arrays[name][()]
        case {"float": text}:
            return float(text)
        case {"objects": items}:
            return np.array(items, dtype=object)
        case {"tuple": items}:
            return tuple(as_saved(item, arrays) for item in items)
        case {"dict": pairs}:
            return dict(pairs)
        case {"record": _, "fields": contents}:
            return {name: as_saved(value, arrays) for name, value in contents.items()}
    return node


def opened(path):
    with np.load(path) as file:
        return json.loads(file["header"].item())["model"], dict(file)


def assert_holds_version_1(model, node, arrays):
    assert type(model).__name__ == node["estimator"]
    for name, saved in (node["parameters"] | node["state"]).items():
        if isinstance(saved, dict) and "estimator" in saved:
            assert_holds_version_1(getattr(model, name), saved, arrays)
        elif name in ("columns", "columns_", "codings_"):
            for record, then in zip(getattr(model, name), as_saved(saved, arrays), strict=True):
                assert then.items() <= vars(record).items()
        elif not name.startswith("_"):
            assert type(getattr(model, name)) is type(as_saved(saved, arrays)), name
            np.testing.assert_array_equal(getattr(model, name), as_saved(saved, arrays), name, strict=True)


@pytest.mark.parametrize("path", sorted(SAVED.glob("v1/*.npz")), ids=lambda path: path.stem)
def test_version_1_keeps_every_argument_and_public_attribute_through_two_saves(path, tmp_path):
    save(migrated := load(path), tmp_path / "again.npz")
    for model in (migrated, load(tmp_path / "again.npz")):
        assert_holds_version_1(model, *opened(path))


def assert_holds_version_2(model, node, arrays):
    for name, saved in node["attributes"].items():
        if isinstance(saved, dict) and "estimator" in saved:
            assert_holds_version_2(getattr(model, name), saved, arrays)
        elif name == "screened_products_":
            np.testing.assert_array_equal(
                model.record_.diagnostics.products.means, as_saved(saved, arrays)["means"]
            )
        elif name not in ("columns_", "codings_", "choices_"):
            np.testing.assert_array_equal(getattr(model, name), as_saved(saved, arrays), name, strict=True)
    for name in ("noise_precision", "degrees_of_freedom", "dispersion"):
        if hasattr(model, f"{name}_"):
            assert getattr(model, f"{name}_") == as_saved(node["fitted"], arrays)[name]


@pytest.mark.parametrize("path", sorted(SAVED.glob("v2/*.npz")), ids=lambda path: path.stem)
def test_version_2_keeps_every_attribute_through_two_saves(path, tmp_path):
    save(migrated := load(path), tmp_path / "again.npz")
    for model in (migrated, load(tmp_path / "again.npz")):
        assert_holds_version_2(model, *opened(path))


def test_the_manual_names_every_field_of_the_schema():
    text = (Path(__file__).parents[2] / "docs" / "model-format.md").read_text(encoding="utf-8")
    names = [*ESTIMATORS, *RECORDS, *(field.name for record in RECORDS.values() for field in fields(record))]
    names += [name for layout in ESTIMATORS.values() for name in layout.attributes]
    assert [name for name in names if f"`{name}`" not in text] == []


def by_the_manuals_formula(record, X):
    """Return a sparse model's outputs and their variances, from the file's arrays alone."""
    (functions,) = record["functions"]
    if "columns" in functions:
        phi, means = X[:, functions["columns"]], functions["offsets"][functions["columns"]]
    else:
        scale = np.sqrt(functions["kernel"]["gamma"])
        phi, means = rbf_kernel(X * scale, functions["centres"] * scale, gamma=1), 0.0
    psi = np.column_stack([np.ones(len(X)), phi - means])
    return phi @ record["weights"][0] + record["intercept"][0], np.diag(psi @ record["covariance"] @ psi.T)


@pytest.mark.parametrize("name", ["rvr", "sparse_regressor", "rvc_binary"])
def test_the_manuals_formula_gives_the_predictions(name):
    path = SAVED / f"v{FORMAT_VERSION}" / f"{name}.npz"
    (node, arrays), X = opened(path), pd.DataFrame(CASES[path]["rows"])
    record = as_saved(node["fitted"], arrays)
    a, v = by_the_manuals_formula(record, X.to_numpy())
    if record["likelihood"] == "gaussian":
        expected = a, np.sqrt(v + 1 / record["parameters"]["noise_precision"])
        np.testing.assert_allclose(load(path).predict(X, return_std=True), expected)
    else:
        np.testing.assert_allclose(load(path).predict_proba(X)[:, 1], expit(a / np.sqrt(1 + np.pi * v / 8)))
